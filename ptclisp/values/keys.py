"""How a value is stored as the key of a map or set, and the order of keys.

Two values are the same key when they are equal, so 2, 2.0 and 2.00M are one key, kept as it was first
written. Python takes `True` for 1, cannot hash lists or dicts, gives large numbers colliding hashes, and
holds 0.1 apart from the decimal 0.1. Those keys are boxed. Every other key stands for itself.

A boxed vector is the tuple of its boxed items. Any other boxed tuple is a pair of a `_Tag` and its content.
"""

import math
from collections.abc import Callable, Collection
from decimal import Decimal
from itertools import chain
from operator import attrgetter
from typing import Any

from ..errors import LispError
from ..limits import MAX_DATA_NESTING
from ..runtime.budgets import STRIDE, Budget
from . import decimals
from .lazy_seqs import all_items
from .orders import comparison_of
from .types import (
    MAPS,
    NUMBERS,
    SEQUENCES,
    WORD_KEYS,
    Function,
    Keyword,
    Moment,
    Opaque,
    Ordered,
    Set,
    Table,
    Value,
)
from .versions import contents

PLAIN_INTEGERS = 2**61 - 1
_LEAST_PLAIN = -PLAIN_INTEGERS


class _Tag:
    """Opens a boxed key that is not a vector."""


class _Numeral(Opaque):
    """A decimal or a large float, which is the same key as its `content` and keeps its own spelling."""

    __slots__ = ("number",)

    def __init__(self, content: Any, number: float | Decimal) -> None:
        self.content = content
        self.number = number

    def __eq__(self, other: object) -> bool:
        return self.content == (other.content if type(other) is _Numeral else other)

    __hash__ = Opaque.__hash__


class _Entries(frozenset[tuple[Any, Any]]):
    """The entries of a boxed map. A frozenset's own order depends on addresses, so `pairs` keeps theirs."""

    __slots__ = ("pairs",)
    pairs: list[tuple[Any, Any]]


BOXED = frozenset({tuple, _Numeral})

_BOOL, _BIG, _FRACTION, _MAP, _SET = (_Tag() for _ in range(5))
# Keys of different kinds sort in this order. Words are keywords, nil and the booleans.
_NUMBERS, _NAN, _WORDS, _OBJECTS, _MAPS, _SETS, _VECTORS, _STRINGS = range(8)
_RUN_PER_STRIDE = (1 << 16) // STRIDE
_NAME = attrgetter("name")
_CONTENT = attrgetter("content")
# The types of which some values, or all, are boxed.
_BOXED_KINDS = NUMBERS | SEQUENCES | MAPS | {bool, Set}
_TAGGED_OR_BOXED = BOXED | {_Tag}
_NATIVE_PARTS = frozenset({str, int})
# To box or order this many parts takes so little time and memory that the step which asks for it pays.
FEW = 8


def too_nested() -> LispError:
    return LispError(
        "depth_exceeded", f"A value is nested more than {MAX_DATA_NESTING} levels deep. Keep it flatter."
    )


def as_dict(rt: Budget, mapping: Any) -> dict[Any, Value]:
    """The entries of a map by stored key, in a dict that will not change."""
    if type(mapping) is not Table:
        return mapping
    mapping.owner = None
    data = contents(rt, mapping)
    comparison = comparison_of(mapping)
    if comparison is None:
        return data
    rt.reserve(64 * len(data))
    ordered = Ordered((key, data[key]) for key in rt.pace(mapping.order.keys()))
    ordered.comparison = comparison
    return ordered


def is_flat(values: Collection[Value]) -> bool:
    """Whether these are few, and each is the usual kind of key that stands for itself.

    Python's `==` and `hash` are right for such values, and the tuple of them is the key of their vector.
    """
    if len(values) > FEW:
        return False
    for value in values:
        kind = type(value)
        if kind is str or kind is Keyword:
            continue
        if kind is int or kind is float:
            if not (value < PLAIN_INTEGERS and value > _LEAST_PLAIN):  # nor is NaN
                return False
        elif value is not None:
            return False
    return True


def box(rt: Budget, value: Value, depth: int = 0, tally: Any = None) -> Any:
    """The key that `value` is stored under. `tally[0]` counts the items of the whole key so far."""
    kind = type(value)
    if kind is str or kind is Keyword:
        return value
    if kind is int:
        if value < PLAIN_INTEGERS and value > _LEAST_PLAIN:
            return value
        rt.charge(2 + (value.bit_length() >> 8))
        return _BIG, hex(value)
    if kind is list and not depth and is_flat(value):
        return tuple(value)
    if kind is dict and not depth and is_flat(value) and is_flat(value.values()):
        rt.charge(4 * len(value))
        return _MAP, _entries([*value.items()])
    if kind is bool:
        return _BOOL, value
    if kind is float:
        is_large = abs(value) >= PLAIN_INTEGERS and math.isfinite(value)
        return _Numeral(box(rt, int(value)), value) if is_large else value
    if kind is Decimal:
        return _Numeral(_decimal_key(rt, value), value)
    if depth > MAX_DATA_NESTING:
        raise too_nested()
    if kind not in _BOXED_KINDS:
        return value
    parts = []
    tally = tally or [0]
    depth += 1
    if kind in SEQUENCES:
        for item in rt.pace(value if kind is list else all_items(rt, value), 2):
            parts.append(item if type(item) in WORD_KEYS else box(rt, item, depth, tally))
        boxed: Any = tuple(parts)
    else:
        data = value if kind is dict else as_dict(rt, value.members if kind is Set else value)
        for key, item in rt.pace(list(data.items()), 4):
            if type(key) in BOXED:  # boxed again, so that its depth and size count towards this one's
                key = box(rt, unbox(rt, key), depth, tally)
            parts.append((key, item if type(item) in WORD_KEYS else box(rt, item, depth, tally)))
        boxed = _SET if kind is Set else _MAP, _entries(parts)
    tally[0] += len(parts)
    if tally[0] > 10_000:
        rt.met_text(10 * tally[0])  # a tuple is hashed anew at each use, as slowly as a long text is compared
    return boxed


def _entries(pairs: list[tuple[Any, Any]]) -> _Entries:
    entries = _Entries(pairs)
    entries.pairs = pairs
    return entries


def _decimal_key(rt: Budget, number: Decimal) -> Any:
    """The key of the integer or float that equals this decimal, or else one that only its equals have."""
    rt.charge(decimals.weight(number))
    whole = decimals.as_integer(number)
    if whole is not None:
        return box(rt, whole)
    nearest = float(number)
    if math.isfinite(nearest) and decimals.of(nearest) == number:
        return nearest
    return _FRACTION, decimals.text_of(decimals.EXACT.normalize(number))


def unbox(rt: Budget, key: Any) -> Value:
    if type(key) is not tuple:
        return key.number if type(key) is _Numeral else key
    if not key or type(key[0]) is not _Tag:
        rt.charge(len(key))
        items = []
        for part in key:
            items.append(unbox(rt, part) if type(part) in BOXED else part)
        return items
    tag, content = key
    if tag is _MAP or tag is _SET:
        rt.charge(2 * len(content))
        entries = {stored: unbox(rt, item) for stored, item in content.pairs}
        return entries if tag is _MAP else Set(entries)
    return int(content, 16) if tag is _BIG else content


def _stand_for_themselves(values: list[Value], kinds: set[type]) -> bool:
    if int not in kinds:
        return kinds.isdisjoint(_BOXED_KINDS)
    if len(kinds & _BOXED_KINDS) > 1:
        return False
    integers = values if len(kinds) == 1 else [value for value in values if type(value) is int]
    return min(integers) > -PLAIN_INTEGERS and max(integers) < PLAIN_INTEGERS


def _parts_of_short(rt: Budget, vectors: list[Any]) -> list[Any] | None:
    """The items of all these vectors, if each is short."""
    if max(map(len, vectors)) > FEW:
        return None
    rt.reserve(64 * len(vectors))
    return list(chain.from_iterable(vectors))


def box_all(rt: Budget, values: list[Value]) -> list[Any]:
    if is_flat(values):
        return values
    kinds = {*map(type, values)}
    if kinds <= WORD_KEYS or _stand_for_themselves(values, kinds):
        return values
    parts = _parts_of_short(rt, values) if len(values) > FEW and kinds == {list} else None
    if parts and _stand_for_themselves(parts, {*map(type, parts)}):
        return list(map(tuple, values))
    keys = []
    for value in rt.pace(values):
        keys.append(box(rt, value))
    return keys


def unbox_all(rt: Budget, keys: list[Any]) -> list[Value]:
    for key in keys:
        if type(key) in BOXED:
            break
    else:
        return keys
    parts = _parts_of_short(rt, keys) if len(keys) > FEW and {*map(type, keys)} == {tuple} else None
    if parts and _TAGGED_OR_BOXED.isdisjoint(map(type, parts)):
        return list(map(list, rt.pace(keys, 2)))
    values = []
    for key in rt.pace(keys):
        values.append(unbox(rt, key))
    return values


def in_order(rt: Budget, entries: dict[Any, Value]) -> list[Any]:
    """The stored keys of a map, in the order in which it prints and iterates."""
    keys = [*entries]
    count = len(keys)
    if count < 2 or type(entries) is Ordered:
        return keys
    kind = type(keys[0])
    if count > FEW:
        rt.charge(count)
        is_mixed = len({*map(type, keys)}) > 1
    else:
        is_mixed = False
        for key in keys:
            if type(key) is not kind:
                is_mixed = True
    if is_mixed or not (kind is str or kind is Keyword or kind is int):
        return _in_rank_order(rt, keys)
    if count > FEW:
        return sort(rt, keys, _NAME if kind is Keyword else None)
    if kind is Keyword:
        keys.sort(key=_NAME)
    else:
        keys.sort()
    return keys


def _in_rank_order(rt: Budget, keys: list[Any]) -> list[Any]:
    """Python compares the usual kinds of key as `rank` would, without a rank for each."""
    rt.charge(len(keys))
    kinds = {*map(type, keys)}
    if kinds == WORD_KEYS:
        words = []
        texts = []
        for key in rt.pace(keys):
            (texts if type(key) is str else words).append(key)
        return sort(rt, words, _NAME) + sort(rt, texts)
    if len(kinds) == 1 and isinstance(keys[0], Moment):
        return sort(rt, keys, _CONTENT)
    parts = _parts_of_short(rt, keys) if kinds == {tuple} else None
    if parts and _NATIVE_PARTS.issuperset(map(type, parts)):
        try:
            return sort(rt, keys)
        except TypeError:  # a string met a number
            pass
    ranks = []
    for key in rt.pace(keys, 4):
        ranks.append(rank(rt, key))
    return [keys[index] for index in sort(rt, list(range(len(keys))), ranks.__getitem__)]


def rank(rt: Budget, key: Any) -> tuple[Any, ...]:
    """A tuple that Python sorts as the key should be sorted: its kind first, then its place in that kind."""
    kind = type(key)
    if kind is int or kind is float:
        return (_NUMBERS, key, 0) if key == key else (_NAN,)
    if kind is str:
        return _STRINGS, key
    if kind is Keyword or key is None:
        return (_WORDS, "nil") if key is None else (_WORDS, key.name, 0)
    if kind is _Numeral:
        is_fraction = type(key.content) is tuple and key.content[0] is _FRACTION
        return _fraction_rank(rt, key.number) if is_fraction else rank(rt, key.content)
    if isinstance(key, Opaque):
        return _OBJECTS, kind.__name__, key.content if isinstance(key, Moment) else str(key.content)
    if kind is not tuple:
        # Nothing else about a function is the same on every run. Those of one name tie, and the sort leaves
        # them in the order in which they were added.
        return (_OBJECTS, "Function", key.label) if isinstance(key, Function) else (_OBJECTS, kind.__name__)
    rt.charge(2 * len(key))
    if not key or type(key[0]) is not _Tag:
        return _VECTORS, [rank(rt, part) for part in key]
    tag, content = key
    if tag is _MAP or tag is _SET:
        entries = sorted((rank(rt, name), rank(rt, item)) for name, item in content)
        return (_SETS if tag is _SET else _MAPS), entries
    value = unbox(rt, key)
    return (_WORDS, str(value).lower()) if tag is _BOOL else (_NUMBERS, value, 0)


def _fraction_rank(rt: Budget, number: Decimal) -> tuple[Any, ...]:
    """Just before or after the nearest plain number, so that no decimal is compared with a float."""
    rt.charge(decimals.weight(number))
    nearest = decimals.plain(number)
    return _NUMBERS, nearest, 1 if number > decimals.of(nearest) else -1, number


def sort(rt: Budget, items: list[Any], key: Callable[[Any], Any] | None = None) -> list[Any]:
    """Python's own sort, in steps between which the clock is read."""
    step = _RUN_PER_STRIDE * rt.stride
    if len(items) <= step:
        return sorted(items, key=key)
    runs = [items[start : start + step] for start in range(0, len(items), step)]
    while True:
        for run in runs:
            rt.check_time()
            run.sort(key=key)  # merges in linear time when the run is two sorted halves
        if len(runs) == 1:
            return runs[0]
        runs = [sum(runs[index : index + 2], []) for index in range(0, len(runs), 2)]
