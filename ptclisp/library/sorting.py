"""Sorting"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cmp_to_key, partial
from operator import attrgetter
from typing import Any, NamedTuple

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..values.access import caller
from ..values.equality import compare
from ..values.keys import box, box_all, sort, unbox, unbox_all
from ..values.maps import key_order
from ..values.orders import KeyPlace, comparison_of
from ..values.types import MAPS, NUMBERS, Keyword, Moment, Ordered, Set, Value, keyword
from .columns import results_of
from .combined import key_columns, rows_of
from .declare import BUILTINS, FnValue1, Items, builtin, truthy
from .kinds import REAL, SHORT_STR, SMALL_INT, STR
from .maps import hash_map
from .sequences import items_under
from .shortcuts import Shortcut

_ASCENDING = keyword("asc")
_DESCENDING = keyword("desc")
_LESS = BUILTINS["<"]
_GREATER = BUILTINS[">"]
_NAME = attrgetter("name")
_CONTENT = attrgetter("content")
# Longer texts are compared one pair at a time, between readings of the clock.
_SHORT_TEXT = 10_000
_ORDER = "-1 if {0} < {1} else 1 if {0} > {1} else 0"


@builtin(
    "compare",
    Shortcut([SHORT_STR, STR], _ORDER, gives=SMALL_INT),
    Shortcut([REAL, REAL], _ORDER, gives=SMALL_INT),
)
def compare_(rt: Runtime, x: Value, y: Value) -> int:
    """-1, 0 or 1. Orders numbers, strings, keywords, booleans, vectors or dates; nil comes first.
    (compare "a" "b") ; => -1
    """
    return compare(rt, x, y)


def _native(keys: Sequence[Value]) -> Iterable[Any] | None:
    """The keys, of which there are some, in a form that Python's own comparison orders rightly, if any."""
    kind = type(keys[0])
    if kind is int or kind is float:
        for key in keys:
            if type(key) is not int and type(key) is not float:
                return _native_with_nil(keys)
        return keys
    if kind is str:
        for key in keys:
            if type(key) is not str or len(key) >= _SHORT_TEXT:
                return _native_with_nil(keys)
        return keys
    for key in keys:
        if type(key) is not kind:
            return _native_with_nil(keys)
    if kind is list:
        return _native_vectors(keys)
    if kind is Keyword:
        return _native([*map(_NAME, keys)])
    if kind is bool or kind is Decimal:
        return keys
    if keys[0] is None:
        return [0] * len(keys)
    return map(_CONTENT, keys) if issubclass(kind, Moment) else None


def _native_with_nil(keys: Sequence[Value]) -> Iterable[Any] | None:
    present = [key for key in keys if key is not None]
    native = _native(present) if len(present) < len(keys) and type(present[0]) is not list else None
    if native is None:
        return None
    others = iter(native)
    return [() if key is None else (next(others),) for key in keys]


def _native_vectors(keys: Sequence[list[Value]]) -> Iterable[Any] | None:
    """Short vectors of one length."""
    size = len(keys[0])
    for key in keys:
        if len(key) != size:
            return None
    return _native_rows([*zip(*keys)]) if 0 < size <= 8 else None


def _native_rows(columns: Sequence[Sequence[Value]]) -> Iterable[Any] | None:
    """A tuple for each row, if each column has a native form."""
    natives = []
    for column in columns:
        native = None if type(column[0]) is list else _native(column)
        if native is None:
            return None
        natives.append(native)
    return zip(*natives)


def _sorted(rt: Runtime, comparator: Value, keys: list[Value], items: list[Value]) -> list[Value]:
    """The items in the order of their keys. Equal keys keep their order."""
    is_natural = comparator is _ASCENDING or comparator is _DESCENDING or comparator is BUILTINS["compare"]
    if not is_natural and (comparator is _LESS or comparator is _GREATER):
        is_natural = NUMBERS.issuperset(map(type, keys))
    if len(items) < 2 and (is_natural or type(comparator) is not Keyword):
        return items
    _make_room(rt, items)
    if not is_natural:
        ranks = map(cmp_to_key(_comparing(rt, comparator, 4 * len(keys))), keys)
        return sorted(items, key=partial(next, ranks))
    native = _native(keys) or map(cmp_to_key(_comparing(rt, _ASCENDING, 0)), keys)
    return _by_ranks(rt, native, items, comparator is _DESCENDING or comparator is _GREATER)


def _make_room(rt: Runtime, items: list[Value]) -> None:
    if len(items) > 32:
        rt.reserve(100 * len(items))


def _by_ranks(rt: Runtime, ranks: Iterable[Any], items: list[Value], is_descending: bool) -> list[Value]:
    if len(items) <= 64 * rt.stride:
        # Python asks for the key of each item once, from the first to the last.
        key = None if ranks is items else partial(next, iter(ranks))
        return sorted(items, key=key, reverse=is_descending)
    direction = -1 if is_descending else 1
    if ranks is items:
        return sort(rt, items[::direction])[::direction]
    listed = [*ranks]
    positions = sort(rt, [*range(len(items))[::direction]], listed.__getitem__)
    return [*map(items.__getitem__, positions[::direction])]


def _comparing(rt: Runtime, comparator: Value, calls: int) -> Callable[[Value, Value], Any]:
    """A comparison for `cmp_to_key`."""
    if comparator is _ASCENDING or comparator is _DESCENDING:
        sign = 1 if comparator is _ASCENDING else -1
        return lambda a, b: rt.charge(4) or sign * compare(rt, a, b)
    if type(comparator) is Keyword:
        raise wrong("a comparison such as > or :desc (sort-by takes a key)", comparator)
    code = caller(rt, comparator, 2, calls)

    def order(a: Value, b: Value) -> Value:
        rt.fuel = room = rt.fuel - 4
        if room < 0:
            rt.refuel()
        verdict = code(rt, a, b)
        if type(verdict) is bool:
            return -verdict
        if type(verdict) not in NUMBERS:
            raise wrong("its comparison to give a boolean or a number", verdict)
        return verdict

    return order


@builtin("sort")
def sort_(rt: Runtime, comparator: Value, coll: Items) -> Value:
    """The items in order. A comparator is `:asc`, `:desc`, or a function that gives a boolean or number.
    (sort > [1 3 2]) ; => [3 2 1]
    """
    return _sorted(rt, comparator, coll, coll)


@builtin("sort")
def sort_naturally(rt: Runtime, coll: Items) -> Value:
    return _sorted(rt, _ASCENDING, coll, coll)


@builtin("sort-by")
def sort_by(rt: Runtime, key: FnValue1, comparator: Value, coll: Items) -> Value:
    """The items in the order of their keys. Items with equal keys keep their order.
    (sort-by :n :desc [{:n 1} {:n 2}]) ; => [{:n 2} {:n 1}]
    """
    columns = key_columns(rt, key, coll) if comparator is _ASCENDING and len(coll) > 1 else None
    if columns is None:
        return _sorted(rt, comparator, results_of(rt, key, coll, True), coll)
    ranks = _native_rows(columns)
    if ranks is None:
        return _sorted(rt, comparator, rows_of(rt, columns), coll)
    _make_room(rt, coll)
    return _by_ranks(rt, ranks, coll, False)


@builtin("sort-by")
def sort_by_naturally(rt: Runtime, key: FnValue1, coll: Items) -> Value:
    return sort_by(rt, key, _ASCENDING, coll)


class ByComparator(NamedTuple):
    """The `Comparison` of a sorted map or set."""

    comparator: Value

    def ordered(self, rt: Runtime, entries: dict[Any, Value]) -> Ordered:
        stored = list(entries)
        rt.reserve(100 * len(stored))
        in_order = _sorted(rt, self.comparator, unbox_all(rt, stored), stored)
        result = Ordered((key, entries[key]) for key in rt.pace(in_order))
        result.comparison = self
        return result

    def rank(self, rt: Runtime) -> Callable[[Any], Any]:
        ranked = cmp_to_key(_comparing(rt, self.comparator, 16))
        return lambda key: ranked(unbox(rt, key))


@builtin("sorted-map-by")
def sorted_map_by(rt: Runtime, comparator: Value, *pairs: Value) -> Value:
    """A map in the order of a comparator.
    (keys (sorted-map-by > 1 :a 2 :b)) ; => [2 1]
    """
    return ByComparator(comparator).ordered(rt, hash_map(rt, *pairs))


@builtin("sorted-set-by")
def sorted_set_by(rt: Runtime, comparator: Value, *items: Value) -> Value:
    """A set in the order of a comparator.
    (vec (sorted-set-by > 1 2)) ; => [2 1]
    """
    return Set(ByComparator(comparator).ordered(rt, dict.fromkeys(rt.pace(box_all(rt, list(items))))))


@builtin("subseq")
def subseq(rt: Runtime, coll: Value, test: Value, key: Value, *more: Value) -> Value:
    """The items of a map or set whose keys pass a test like `>=`, or nil. Another test and key may follow.
    (subseq (sorted-set 1 5 9) > 1 <= 9) ; => [5 9]
    """
    mapping = coll.members if type(coll) is Set else coll
    if type(mapping) not in MAPS:
        raise wrong("a map or a set", coll)
    if len(more) not in (0, 2):
        raise fault("takes one test and key, or two of each.", reason="arity_error")
    order = key_order(rt, mapping)
    rank = (comparison_of(mapping) or ByComparator(_ASCENDING)).rank(rt)
    start = KeyPlace(0, 0)
    stop = KeyPlace(len(order.runs), 0)
    for check, bound in zip((test, *more[::2]), (key, *more[1::2])):
        takes_lower, takes_equal, takes_higher = (truthy(caller(rt, check, 2)(rt, x, 0)) for x in (-1, 0, 1))
        wanted = rank(box(rt, bound))
        if not takes_lower:
            start = max(start, order.place_of(wanted, rank, bisect_left if takes_equal else bisect_right))
        if not takes_higher:
            stop = min(stop, order.place_of(wanted, rank, bisect_right if takes_equal else bisect_left))
    return items_under(rt, coll, order.between(start, stop)) or None


@builtin("rsubseq")
def rsubseq(rt: Runtime, coll: Value, test: Value, key: Value, *more: Value) -> Value:
    """`subseq`, from last to first.
    (first (rsubseq (sorted-map 0 :low 100 :high) <= 40)) ; => [0 :low]
    """
    items = subseq(rt, coll, test, key, *more)
    return items and items[::-1]
