"""How a value is stored as the key of a map or set, and the order of keys.

Python takes `True`, `1` and `1.0` for one key, cannot hash lists or dicts, and gives large integers
colliding hashes. Those keys are boxed in tuples. Every other key stands for itself.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from .errors import LispError
from .limits import MAX_DATA_NESTING
from .runtime import STRIDE, Budget
from .values import MAPS, Keyword, Moment, Opaque, Ordered, Set, Table, Value, View
from .vectors import as_list
from .versions import contents

PLAIN_INTEGERS = 2**61 - 1


class _Tag:
    """Opens a boxed key that is not a vector."""


_BOOL, _FLOAT, _BIG, _MAP, _SET = (_Tag() for _ in range(5))
_RUN = 1 << 16
_NATIVE_ORDER = {str: None, int: None, Keyword: attrgetter("name")}


def too_nested() -> LispError:
    return LispError(
        "depth_exceeded", f"A value is nested more than {MAX_DATA_NESTING} levels deep. Keep it flatter."
    )


def as_dict(rt: Budget, mapping: Any) -> dict[Any, Value]:
    """The entries of a map by stored key, in a dict that will not change."""
    if type(mapping) is not Table:
        return mapping
    mapping.owner = None
    return contents(rt, mapping)


def box(rt: Budget, value: Value, depth: int = 0, tally: Any = None) -> Any:
    """The key that `value` is stored under. `tally[0]` counts the items of the whole key so far."""
    kind = type(value)
    if kind is str or kind is Keyword:
        return value
    if kind is int:
        return value if -PLAIN_INTEGERS < value < PLAIN_INTEGERS else (_BIG, hex(value))
    if kind is bool or kind is float:
        return _BOOL if kind is bool else _FLOAT, value
    if depth > MAX_DATA_NESTING:
        raise too_nested()
    parts, tally, depth = [], tally or [0], depth + 1
    if kind is list or kind is View:
        for item in rt.pace(as_list(rt, value), 2):
            parts.append(box(rt, item, depth, tally))
        boxed: Any = tuple(parts)
    elif kind is Set or kind in MAPS:
        # Stored keys are boxed again, so that their depth and size count towards this one's.
        for key, item in rt.pace(list(as_dict(rt, value.members if kind is Set else value).items()), 4):
            parts.append((box(rt, unbox(rt, key), depth, tally), box(rt, item, depth, tally)))
        boxed = _SET if kind is Set else _MAP, frozenset(parts)
    else:
        return value
    tally[0] += len(parts)
    if tally[0] > 10_000:
        rt.met_text(10 * tally[0])  # a tuple is hashed anew at each use, as slowly as a long text is compared
    return boxed


def unbox(rt: Budget, key: Any) -> Value:
    if type(key) is not tuple:
        return key
    if not key or type(tag := key[0]) is not _Tag:
        rt.charge(len(key))
        return [unbox(rt, part) if type(part) is tuple else part for part in key]
    if tag is _MAP or tag is _SET:
        rt.charge(2 * len(key[1]))
        entries = {stored: unbox(rt, item) for stored, item in key[1]}
        return entries if tag is _MAP else Set(entries)
    return int(key[1], 16) if tag is _BIG else key[1]


def box_all(rt: Budget, values: list[Value]) -> list[Any]:
    kinds = set(map(type, values))
    if kinds <= {str, Keyword} or (kinds == {int} and max(max(values), -min(values)) < PLAIN_INTEGERS):
        return values
    keys = []
    for value in rt.pace(values):
        keys.append(box(rt, value))
    return keys


def unbox_all(rt: Budget, keys: list[Any]) -> list[Value]:
    if tuple not in map(type, keys):
        return keys
    values = []
    for key in rt.pace(keys):
        values.append(unbox(rt, key))
    return values


def in_order(rt: Budget, entries: dict[Any, Value]) -> list[Any]:
    """The stored keys of a map, in the order in which it prints and iterates."""
    keys = list(entries)
    if len(keys) < 2 or type(entries) is Ordered:
        return keys
    rt.charge(len(keys))
    kinds = {*map(type, keys)}
    if len(kinds) == 1 and (kind := kinds.pop()) in _NATIVE_ORDER:
        return sort(rt, keys, _NATIVE_ORDER[kind])
    ranks = []
    for key in rt.pace(keys, 4):
        ranks.append(_rank(rt, key))
    return [keys[index] for index in sort(rt, list(range(len(keys))), ranks.__getitem__)]


def _rank(rt: Budget, key: Any) -> tuple[Any, ...]:
    """Numbers come first, then keywords with nil and the booleans, then maps, vectors and strings."""
    kind = type(key)
    if kind is int:
        return 0, key
    if kind is str:
        return 7, key
    if kind is Keyword or key is None:
        return (2, "nil") if key is None else (2, key.name, 0)
    if kind is not tuple:
        content = key.content if isinstance(key, Opaque) else id(key)
        return 3, kind.__name__, content if isinstance(key, Moment) else str(content)
    rt.charge(2 * len(key))
    if not key or type(tag := key[0]) is not _Tag:
        return 6, [_rank(rt, part) for part in key]
    if tag is _MAP or tag is _SET:
        return 4 + (tag is _SET), sorted((_rank(rt, name), _rank(rt, item)) for name, item in key[1])
    value = unbox(rt, key)
    return (2, str(value).lower()) if tag is _BOOL else (0, value, 0) if value == value else (1,)


def sort(rt: Budget, items: list[Any], key: Callable[[Any], Any] | None = None) -> list[Any]:
    """Python's own sort, in steps between which the clock is read."""
    step = _RUN // STRIDE * rt.stride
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
