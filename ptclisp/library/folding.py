"""Reducing and aggregating"""

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from operator import countOf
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
from .builtin_loops import fold_loop
from .columns import at_once, results_of
from .combined import key_columns, rows_of
from .declare import (
    BUILTINS,
    Builtin,
    Each,
    Fn1,
    Fn2,
    FnValue1,
    Items,
    Stream,
    Unread,
    builtin,
    lazily,
    transduced,
)
from .lazy_steps import never_stops
from .text import join, joined

_PLUS = BUILTINS["+"]
_STR = BUILTINS["str"]
_EXTREMES = {BUILTINS["max"]: max, BUILTINS["min"]: min}
# Setting up a `Counter`, or a pass in C, takes as long as counting this many.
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
    if f is _PLUS and (total := _total(rt, coll, init)) is not None:
        return sized(rt, total)
    if f is _STR and coll:
        rt.charge(len(coll))
        return join(rt, "", [init, *coll])
    code = caller(rt, f, 2, len(coll))
    if type(f) is Builtin and f.fast and not f.may_change:
        return fold_loop(f)(rt, code, init, rt.pace(coll, 3))
    return _fold(rt, code, init, rt.pace(coll, 3))


def _total(rt: Runtime, numbers: list[Value], total: Value) -> Value:
    """The sum, starting from `total`, or None unless all are integers and floats."""
    if type(total) is not int and type(total) is not float:
        return None
    paced = rt.pace(numbers, 2)
    if (
        len(numbers) > _FEW_TO_COUNT
        and type(total) is int
        and countOf(map(type, numbers), int) == len(numbers)
    ):
        return sum(paced, total)
    # Not Python's sum, which rounds floats differently from one version to the next.
    for number in paced:
        if type(number) is not int and type(number) is not float:
            return None
        total += number
    return total


def applied_to_all(rt: Runtime, f: Value, arguments: list[Value]) -> Value:
    """What a call with many arguments gives, if it folds plain numbers or strings. Otherwise None."""
    if f is _PLUS and not rt.precision:
        # A sum that is too large is left to `+`, whose error it is. So is 0.0, which may have lost its sign.
        try:
            total = _total(rt, arguments, 0)
        except OverflowError:
            return None
        if type(total) is int:
            return total if total.bit_length() < 64 else None
        return total or None
    if f is _STR and countOf(map(type, arguments), str) == len(arguments):
        return joined(rt, arguments)
    if type(f) is not Builtin or f not in _EXTREMES:
        return None
    for x in rt.pace(arguments):
        if type(x) is not int and (type(x) is not float or x != x):
            return None
    # Of two that are equal, the later.
    return _EXTREMES[f](arguments[::-1])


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
    for item in coll:
        # Handed over rather than kept, so that f can find the value unshared and change it in place.
        init = f(rt, init, (init := None) or item)
        if type(init) is Reduced:
            return init.value
    return init


@builtin("reduce")
def reduce_from_first(rt: Runtime, f: Value, coll: Unread) -> Value:
    if type(coll) is View:
        return reduce(rt, f, vectors.item(rt, coll, 0), section(rt, coll, 1))
    # A float sum of zero takes the long way, since starting from 0 loses the sign of -0.0.
    if f is _PLUS and ((total := _total(rt, coll, 0)) or type(total) is int):
        return sized(rt, total)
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
    for key, value in paced if type(coll) in MAPS else enumerate(paced):
        init = code(rt, init, (init := None) or key, value)  # handed over, as in `_fold`
        if type(init) is Reduced:
            return init.value
    return init


@builtin("reductions")
def reductions(rt: Runtime, f: Fn2, init: Value, coll: Each) -> Value:
    """Each result on the way of `reduce`.
    (reductions + [1 2 3]) ; => [1 3 6]
    """
    results = [init]
    for item in coll:
        if type(init) is Reduced:
            break
        init = f(rt, init, item)
        results.append(init)
    if type(init) is Reduced:
        results[-1] = init.value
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
            tally[key] = tally[key] + 1 if key in tally else 1
        return tally
    if type(coll[0]) is str:
        # Only text equals text, so it is enough to look at the distinct values afterwards.
        with contextlib.suppress(TypeError):
            if set(map(type, counts := Counter(rt.pace(coll)))) == {str}:
                return dict(counts)
    return dict(Counter(rt.pace(box_all(rt, coll))))


@builtin("group-by")
def group_by(rt: Runtime, key: FnValue1, coll: Items) -> Value:
    """The items with each key, in their order.
    (group-by odd? [1 2 3]) ; => {false [2] true [1 3]}
    """
    columns = key_columns(rt, key, coll)
    names = _boxed_rows(rt, columns) if columns else box_all(rt, results_of(rt, key, coll, True))
    if len(coll) < _FEW_TO_COUNT:
        rt.charge(2 * len(coll))
        few: dict[Any, list[Value]] = {}
        for name, item in zip(names, coll):
            if name in few:
                few[name].append(item)
            else:
                few[name] = [item]
        return few
    groups: defaultdict[Any, list[Value]] = defaultdict(list)
    for name, item in zip(names, rt.pace(coll, 3)):
        groups[name].append(item)
    return dict(groups)


def _boxed_rows(rt: Runtime, columns: list[list[Value]]) -> Iterable[Any]:
    """The key of each row's vector. That of parts which stand for themselves is their tuple."""
    for column in columns:
        if box_all(rt, column) is not column:
            return box_all(rt, rows_of(rt, columns))
    return zip(*columns)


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
    total = _total(rt, coll, 0)
    if total is not None:
        return sized(rt, total)
    kinds = set(map(type, coll))
    numbers = _numbers(coll, kinds)
    if Decimal not in kinds:
        return sized(rt, _total(rt, numbers, 0))
    # Starting from a decimal keeps floats that come first from being added as floats.
    return functools.reduce(functools.partial(add, rt), rt.pace(numbers), Decimal(0))


@builtin("avg")
def avg(rt: Runtime, coll: Items) -> Value:
    """The mean of the items that are not nil, or nil if there are none.
    (avg [1 nil 2]) ; => 1.5
    """
    numbers = numbers_among(rt, coll)
    return divide(rt, sum_(rt, numbers), len(numbers)) if numbers else None


@builtin("sum-by")
def sum_by(rt: Runtime, key: FnValue1, coll: Items) -> Value:
    """The `sum` of each item's key.
    (sum-by :n [{:n 1} {} {:n 2}]) ; => 3
    """
    return sum_(rt, results_of(rt, key, coll, True))


@builtin("avg-by")
def avg_by(rt: Runtime, key: FnValue1, coll: Items) -> Value:
    """The `avg` of each item's key.
    (avg-by :n [{:n 1} {} {:n 2}]) ; => 1.5
    """
    return avg(rt, results_of(rt, key, coll, True))


def _best_by(rt: Runtime, key: Value, x: Value, more: tuple[Value, ...], sign: int) -> Value:
    items = [x, *more] if more else items_of(rt, x)
    keys = at_once(rt, key, items)
    if keys and PLAIN_NUMBERS.issuperset(map(type, keys)):
        return (max if sign > 0 else min)(items, key=functools.partial(next, iter(keys)))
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


def _best_key(rt: Runtime, f: Value, items: list[Value], is_greatest: bool) -> Value:
    if len(items) == 1:
        return items[0]
    keys = results_of(rt, f, items)
    for key in keys:
        if type(key) is not int and type(key) is not float:
            keys = _comparable(rt, keys)
            break
    # From the end, so that the last of equals wins.
    backwards = functools.partial(next, reversed(keys))
    return (max if is_greatest else min)(items[::-1], key=backwards)


def _comparable(rt: Runtime, keys: list[Value]) -> list[Any]:
    for key in keys:
        if type(key) not in NUMBERS:
            raise wrong("its function to give numbers", key)
    return [*map(functools.cmp_to_key(functools.partial(compare, rt)), keys)]


@builtin("max-key")
def max_key(rt: Runtime, f: Value, x: Value, *more: Value) -> Value:
    """The last argument for which f gives the greatest number.
    (apply max-key val {:a 1 :b 2}) ; => [:b 2]
    """
    return _best_key(rt, f, [x, *more], True)


@builtin("min-key")
def min_key(rt: Runtime, f: Value, x: Value, *more: Value) -> Value:
    """The last argument for which f gives the least number.
    (min-key abs -3 2) ; => 2
    """
    return _best_key(rt, f, [x, *more], False)
