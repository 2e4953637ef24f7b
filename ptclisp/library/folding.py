"""Reducing and aggregating"""

import contextlib
import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values import vectors
from ..values.access import caller, field_reader, items_of
from ..values.equality import compare
from ..values.keys import box_all
from ..values.lazy_seqs import all_items, forced, one_by_one
from ..values.types import MAPS, NUMBERS, PLAIN_NUMBERS, VECTORS, Code, LazySeq, Reduced, Value, View
from ..values.vectors import as_list, in_batches, length, section
from .arithmetic import add, divide, sized
from .declare import BUILTINS, Each, Fn1, Fn2, Items, KeyFn, Stream, Unread, builtin, lazily, transduced
from .lazy_steps import never_stops
from .text import join
from .transforming import map_

_PLUS = BUILTINS["+"]
_STR = BUILTINS["str"]
_INTEGER = frozenset({int})
# Setting up a `Counter` takes as long as counting this many.
_FEW_TO_COUNT = 40


@builtin("reduce")
def reduce(rt: Runtime, f: Value, init: Value, coll: Unread) -> Value:
    """Combine the items from left to right, starting from init or the first item. `reduced` stops early.
    (reduce + 0 [1 2 3]) ; => 6
    """
    if type(coll) is View:
        if not never_stops(f):
            return _fold(rt, caller(rt, f, 2, length(coll)), init, in_batches(rt, coll))
        coll = as_list(rt, coll)
    rt.charge(len(coll))
    if f is _PLUS and type(init) is int and (total := _sum_if_integers(rt, coll)) is not None:
        return sized(rt, init + total)
    if f is _PLUS and type(init) in PLAIN_NUMBERS and PLAIN_NUMBERS.issuperset(map(type, coll)):
        return _total(rt, coll, init)
    if f is _STR and coll:
        return join(rt, "", [init, *coll])
    return _fold(rt, caller(rt, f, 2, len(coll)), init, rt.pace(coll, 2))


@lazily("reduce")
def reduce_lazy(rt: Runtime, f: Value, init: Value, coll: LazySeq) -> Value:
    if never_stops(f):
        return reduce(rt, f, init, all_items(rt, coll))
    return _fold(rt, caller(rt, f, 2, 1000), init, one_by_one(rt, coll))


@lazily("reduce")
def reduce_lazy_from_first(rt: Runtime, f: Value, coll: LazySeq) -> Value:
    cell = forced(rt, coll)
    return caller(rt, f, 0)(rt) if cell.tail is None else reduce_lazy(rt, f, cell.head, cell.tail)


def _fold(rt: Runtime, f: Code, init: Value, coll: Iterable[Value]) -> Value:
    # Handed over rather than kept, so that f can find the value unshared and change it in place.
    held = [init]
    init = None
    for item in coll:
        held.append(f(rt, held.pop(), item))
        if type(held[0]) is Reduced:
            return held[0].value
    return held[0]


@builtin("reduce")
def reduce_from_first(rt: Runtime, f: Value, coll: Unread) -> Value:
    if type(coll) is View:
        return reduce(rt, f, vectors.item(rt, coll, 0), section(rt, coll, 1))
    rt.charge(len(coll))
    if f is _PLUS and (total := _sum_if_integers(rt, coll)) is not None:
        return total
    if not coll:
        return caller(rt, f, 0)(rt)
    return reduce(rt, f, coll[0], coll[1:])


@builtin("reduce-kv")
def reduce_kv(rt: Runtime, f: Value, init: Value, coll: Value) -> Value:
    """`reduce` over a map or vector, where f takes the result so far, a key and a value.
    (reduce-kv (fn [m k v] (assoc m v k)) {} {:a 1}) ; => {1 :a}
    """
    if coll is not None and type(coll) not in MAPS and type(coll) not in VECTORS:
        raise wrong("a map or a vector", coll)
    items = items_of(rt, coll)
    code = caller(rt, f, 3, len(items))
    paced = rt.pace(items, 2)
    # Handed over, as in `_fold`.
    held = [init]
    init = None
    for key, value in paced if type(coll) in MAPS else enumerate(paced):
        held.append(code(rt, held.pop(), key, value))
        if type(held[0]) is Reduced:
            return held[0].value
    return held[0]


@builtin("reductions")
def reductions(rt: Runtime, f: Fn2, init: Value, coll: Each) -> Value:
    """Each result on the way of `reduce`.
    (reductions + [1 2 3]) ; => [1 3 6]
    """
    results = [init]
    for item in coll:
        if type(results[-1]) is Reduced:
            break
        results.append(f(rt, results[-1], item))
    results[-1] = unreduced(rt, results[-1])
    return results


@builtin("reductions")
def reductions_from_first(rt: Runtime, f: Value, coll: Items) -> Value:
    if not coll:
        return [caller(rt, f, 0)(rt)]
    return reductions(rt, caller(rt, f, 2, len(coll)), coll[0], rt.pace(coll[1:], 2))


@builtin("reduced")
def reduced(rt: Runtime, x: Value) -> Value:
    """Makes `reduce` stop, with x as its result.
    (reduce (fn [_ x] (when (even? x) (reduced x))) nil [1 2 4]) ; => 2
    """
    return Reduced(x)


@builtin("unreduced")
def unreduced(rt: Runtime, x: Value) -> Value:
    """x, unwrapped if `reduced` wrapped it.
    (unreduced (reduced 1)) ; => 1
    """
    return x.value if type(x) is Reduced else x


@builtin("transduce")
def transduce(rt: Runtime, transducer: Value, f: Value, init: Value, coll: Value) -> Value:
    """`reduce` over the items that a transducer gives, then call f on the result alone.
    (transduce (map :n) + [{:n 2} {:n 5}]) ; => 7
    """
    items = transduced(rt, transducer, coll)
    return caller(rt, f, 1)(rt, BUILTINS["reduce"].entry(rt, 3)(rt, f, init, items))


@builtin("transduce")
def transduce_from_nothing(rt: Runtime, transducer: Value, f: Value, coll: Value) -> Value:
    return transduce(rt, transducer, f, caller(rt, f, 0)(rt), coll)


@builtin("some")
def some(rt: Runtime, pred: Fn1, coll: Stream) -> Value:
    """The first true value of pred, or nil.
    (some :id [{} {:id 7}]) ; => 7
    """
    for item in coll:
        if (verdict := pred(rt, item)) is not False and verdict is not None:
            return verdict
    return None


@builtin("every?")
def every(rt: Runtime, pred: Fn1, coll: Stream) -> bool:
    """Whether pred is true of all the items.
    (every? pos? [1 2]) ; => true
    """
    for item in coll:
        verdict = pred(rt, item)
        if verdict is False or verdict is None:
            return False
    return True


@builtin("not-any?")
def not_any(rt: Runtime, pred: Fn1, coll: Stream) -> bool:
    """Whether pred is true of no item.
    (not-any? neg? [1 2]) ; => true
    """
    return some(rt, pred, coll) is None


@builtin("not-every?")
def not_every(rt: Runtime, pred: Fn1, coll: Stream) -> bool:
    """Whether pred is false of some item.
    (not-every? pos? [1 0]) ; => true
    """
    return not every(rt, pred, coll)


@builtin("frequencies")
def frequencies(rt: Runtime, coll: Items) -> Value:
    """How often each value occurs.
    (frequencies [:a :b :a]) ; => {:a 2 :b 1}
    """
    if len(coll) < _FEW_TO_COUNT:
        tally: dict[Any, int] = {}
        for key in box_all(rt, coll):
            tally[key] = tally.get(key, 0) + 1
        return tally
    if type(coll[0]) is str:
        # Only text equals text, so it is enough to look at the distinct values afterwards.
        with contextlib.suppress(TypeError):
            if set(map(type, counts := Counter(rt.pace(coll)))) == {str}:
                return dict(counts)
    return dict(Counter(rt.pace(box_all(rt, coll))))


@builtin("group-by")
def group_by(rt: Runtime, key: KeyFn, coll: Items) -> Value:
    """The items with each key, in their order.
    (group-by odd? [1 2 3]) ; => {false [2] true [1 3]}
    """
    groups: defaultdict[Any, list[Value]] = defaultdict(list)
    for name, item in zip(box_all(rt, map_(rt, key, rt.pace(coll))), rt.pace(coll, 2)):
        groups[name].append(item)
    return dict(groups)


def numbers_among(rt: Runtime, values: list[Value]) -> list[Value]:
    """The values that are not nil, which must be numbers."""
    rt.charge(len(values) >> 2)
    return _numbers(values, set(map(type, values)))


def _numbers(values: list[Value], kinds: set[type]) -> list[Value]:
    if not kinds <= NUMBERS | {type(None)}:
        raise wrong(
            "numbers", next(x for x in values if x is not None and type(x) not in NUMBERS), "arithmetic_error"
        )
    return [x for x in values if x is not None] if type(None) in kinds else values


@builtin("sum")
def sum_(rt: Runtime, coll: Items) -> Value:
    """The sum of the items that are not nil.
    (sum [1 nil 2]) ; => 3
    """
    total = _sum_if_integers(rt, coll)
    if total is not None:
        return total
    kinds = set(map(type, coll))
    numbers = _numbers(coll, kinds)
    if Decimal not in kinds:
        return _total(rt, numbers, 0)
    # Starting from a decimal keeps floats that come first from being added as floats.
    return functools.reduce(functools.partial(add, rt), rt.pace(numbers), Decimal(0))


def _sum_if_integers(rt: Runtime, values: list[Value]) -> int | None:
    return sized(rt, sum(rt.pace(values))) if _INTEGER.issuperset(map(type, values)) else None


def _total(rt: Runtime, numbers: list[Value], start: Value) -> Value:
    # Not Python's sum, which rounds floats differently from one version to the next.
    return sized(rt, functools.reduce(operator.add, rt.pace(numbers), start))


@builtin("avg")
def avg(rt: Runtime, coll: Items) -> Value:
    """The mean of the items that are not nil, or nil if there are none.
    (avg [1 nil 2]) ; => 1.5
    """
    numbers = numbers_among(rt, coll)
    return divide(rt, sum_(rt, numbers), len(numbers)) if numbers else None


@builtin("sum-by")
def sum_by(rt: Runtime, key: KeyFn, coll: Each) -> Value:
    """The `sum` of each item's key.
    (sum-by :n [{:n 1} {} {:n 2}]) ; => 3
    """
    return sum_(rt, map_(rt, key, coll))


@builtin("avg-by")
def avg_by(rt: Runtime, key: KeyFn, coll: Each) -> Value:
    """The `avg` of each item's key.
    (avg-by :n [{:n 1} {} {:n 2}]) ; => 1.5
    """
    return avg(rt, map_(rt, key, coll))


def _best_by(rt: Runtime, key: Value, x: Value, more: tuple[Value, ...], sign: int) -> Value:
    items = [x, *more] if more else items_of(rt, x)
    code = field_reader(key) if type(key) is str else caller(rt, key, 1, len(items))
    best = best_key = None
    for item in rt.pace(items, 4):
        found = code(rt, item)
        if found is not None and (best_key is None or compare(rt, found, best_key) == sign):
            best = item
            best_key = found
    return best


@builtin("max-by")
def max_by(rt: Runtime, key: Value, coll: Value, *more: Value) -> Value:
    """The first item with the greatest key, skipping nil keys. Takes a collection, or several items.
    (max-by :n [{:n 1} {:n 3}]) ; => {:n 3}
    """
    return _best_by(rt, key, coll, more, 1)


@builtin("min-by")
def min_by(rt: Runtime, key: Value, coll: Value, *more: Value) -> Value:
    """The first item with the least key, skipping nil keys. Takes a collection, or several items.
    (min-by count ["abc" "d"]) ; => "d"
    """
    return _best_by(rt, key, coll, more, -1)


def _best_key(rt: Runtime, f: Value, items: list[Value], pick: Callable[..., Any]) -> Value:
    if len(items) == 1:
        return items[0]
    keys = map_(rt, caller(rt, f, 1, len(items)), rt.pace(items, 2))
    if strays := [key for key in keys if type(key) not in NUMBERS]:
        raise wrong("its function to give numbers", strays[0])
    if not PLAIN_NUMBERS.issuperset(map(type, keys)):
        keys = list(map(functools.cmp_to_key(functools.partial(compare, rt)), keys))
    return items[pick(reversed(range(len(keys))), key=keys.__getitem__)]


@builtin("max-key")
def max_key(rt: Runtime, f: Value, x: Value, *more: Value) -> Value:
    """The last argument for which f gives the greatest number.
    (apply max-key val {:a 1 :b 2}) ; => [:b 2]
    """
    return _best_key(rt, f, [x, *more], max)


@builtin("min-key")
def min_key(rt: Runtime, f: Value, x: Value, *more: Value) -> Value:
    """The last argument for which f gives the least number.
    (min-key abs -3 2) ; => 2
    """
    return _best_key(rt, f, [x, *more], min)
