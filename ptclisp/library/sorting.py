"""Sorting"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from decimal import Decimal
from functools import cmp_to_key
from itertools import chain
from typing import Any, NamedTuple

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..values.access import caller
from ..values.equality import compare
from ..values.keys import box, box_all, sort, unbox, unbox_all
from ..values.maps import key_order
from ..values.orders import KeyPlace, comparison_of
from ..values.types import MAPS, NUMBERS, PLAIN_NUMBERS, Keyword, Moment, Ordered, Set, Value, keyword
from .declare import BUILTINS, Items, KeyFn, builtin, truthy
from .kinds import REAL, SHORT_STR, SMALL_INT, STR
from .maps import hash_map
from .sequences import items_under
from .shortcuts import Shortcut
from .transforming import map_

_ASCENDING = keyword("asc")
_DESCENDING = keyword("desc")
_SELF_ORDERED = ({bool}, {Decimal})
_VECTORS = {list}
_TEXTS = ({str}, {Keyword})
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


def _native(keys: list[Value]) -> list[Any] | None:
    """The keys in a form that Python's own comparison orders rightly, if there is one."""
    kinds = {*map(type, keys)}
    if kinds <= PLAIN_NUMBERS:
        return keys
    if kinds in _TEXTS:
        texts = keys if str in kinds else [key.name for key in keys]
        # Long texts are compared one pair at a time, between readings of the clock.
        return texts if max(map(len, texts)) < 10_000 else None
    if kinds in _SELF_ORDERED:
        return keys
    if len(kinds) == 1 and isinstance(keys[0], Moment):
        return [key.content for key in keys]
    if kinds == _VECTORS:
        return _native_vectors(keys)
    if type(None) in kinds and list not in kinds:
        present = _native([key for key in keys if key is not None])
        if present is not None:
            others = iter(present)
            return [() if key is None else (next(others),) for key in keys]
    return None


def _native_vectors(keys: list[list[Value]]) -> list[Any] | None:
    """Short vectors of one length as tuples, if each column has a native form."""
    size = len(keys[0])
    if not 0 < size <= 8 or len({*map(len, keys)}) > 1:
        return None
    parts = [*chain.from_iterable(keys)]
    columns = []
    for index in range(size):
        column = None if type(parts[index]) is list else _native(parts[index::size])
        if column is None:
            return None
        columns.append(column)
    return [*zip(*columns)]


def _positions(rt: Runtime, comparator: Value, keys: list[Value]) -> list[int]:
    """Where each place in the sorted result comes from. Equal keys keep their order."""
    rt.reserve(100 * len(keys))
    positions = list(range(len(keys)))
    natural = comparator is _ASCENDING or comparator is _DESCENDING or comparator is BUILTINS["compare"]
    descending = comparator is _DESCENDING or comparator is BUILTINS[">"]
    if natural or ((descending or comparator is BUILTINS["<"]) and set(map(type, keys)) <= NUMBERS):
        native = _native(keys)
        if native is None:
            native = list(map(cmp_to_key(_comparing(rt, _ASCENDING, 0)), keys))
        if descending:
            return sort(rt, positions[::-1], native.__getitem__)[::-1]
        return sort(rt, positions, native.__getitem__)
    ranks = list(map(cmp_to_key(_comparing(rt, comparator, 4 * len(keys))), keys))
    return sorted(positions, key=ranks.__getitem__)


def _comparing(rt: Runtime, comparator: Value, calls: int) -> Callable[[Value, Value], Any]:
    """A comparison for `cmp_to_key`."""
    if comparator is _ASCENDING or comparator is _DESCENDING:
        sign = 1 if comparator is _ASCENDING else -1
        return lambda a, b: rt.charge(4) or sign * compare(rt, a, b)
    if type(comparator) is Keyword:
        raise wrong("a comparison such as > or :desc (sort-by takes a key)", comparator)
    code = caller(rt, comparator, 2, calls)

    def order(a: Value, b: Value) -> Value:
        rt.charge(4)
        verdict = code(rt, a, b)
        if type(verdict) in NUMBERS:
            return verdict
        if type(verdict) is not bool:
            raise wrong("its comparison to give a boolean or a number", verdict)
        return -verdict

    return order


@builtin("sort")
def sort_(rt: Runtime, comparator: Value, coll: Items) -> Value:
    """The items in order. A comparator is `:asc`, `:desc`, or a function that gives a boolean or number.
    (sort > [1 3 2]) ; => [3 2 1]
    """
    return list(map(coll.__getitem__, _positions(rt, comparator, coll)))


@builtin("sort")
def sort_naturally(rt: Runtime, coll: Items) -> Value:
    if not coll or (type(coll[0]) is not list and _native(coll) is coll):
        return sort(rt, coll)
    return sort_(rt, _ASCENDING, coll)


@builtin("sort-by")
def sort_by(rt: Runtime, key: KeyFn, comparator: Value, coll: Items) -> Value:
    """The items in the order of their keys. Items with equal keys keep their order.
    (sort-by :n :desc [{:n 1} {:n 2}]) ; => [{:n 2} {:n 1}]
    """
    return list(map(coll.__getitem__, _positions(rt, comparator, map_(rt, key, rt.pace(coll, 2)))))


@builtin("sort-by")
def sort_by_naturally(rt: Runtime, key: KeyFn, coll: Items) -> Value:
    keys = map_(rt, key, rt.pace(coll, 2))
    native = _native(keys) if len(keys) < 1000 else None
    if native is not None:
        return list(map(coll.__getitem__, sorted(range(len(keys)), key=native.__getitem__)))
    return list(map(coll.__getitem__, _positions(rt, _ASCENDING, keys)))


class ByComparator(NamedTuple):
    """The `Comparison` of a sorted map or set."""

    comparator: Value

    def ordered(self, rt: Runtime, entries: dict[Any, Value]) -> Ordered:
        stored = list(entries)
        positions = _positions(rt, self.comparator, unbox_all(rt, stored))
        result = Ordered((stored[index], entries[stored[index]]) for index in rt.pace(positions))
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
