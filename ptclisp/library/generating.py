"""Making sequences"""

import itertools
import math
from collections.abc import Callable, Iterator
from decimal import Decimal

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values import decimals
from ..values.access import caller, items_of
from ..values.equality import compare
from ..values.printer import endless_error
from ..values.types import Endless, Value
from .arithmetic import add, sized
from .declare import AnyNum, Count, Index, Items, builtin
from .kinds import (
    INT,
    LIST,
)
from .shortcuts import Shortcut


def first_items(rt: Runtime, endless: Endless, count: int) -> list[Value]:
    rt.reserve(8 * max(count, 0))
    items = []
    for item in itertools.islice(endless.start(rt), max(count, 0)):
        rt.charge(2)
        items.append(item)
    return items


def aligned(rt: Runtime, colls: tuple[Value, ...]) -> list[list[Value]]:
    """The collections as lists of one length, that of the shortest. One with an end bounds the endless."""
    columns = []
    for coll in colls:
        columns.append(coll if type(coll) is Endless else items_of(rt, coll))
    count = min((len(column) for column in columns if type(column) is list), default=None)
    if count is None:
        raise endless_error()
    rt.reserve(8 * count * len(columns))
    for index, column in enumerate(columns):
        columns[index] = first_items(rt, column, count) if type(column) is Endless else column[:count]
    return columns


def _endless(rt: Runtime, start: Callable[[Runtime], Iterator[Value]]) -> Endless:
    rt.charge(8)  # for the closure
    return Endless(start)


@builtin("range", Shortcut([INT], "[*range(max({0}, 0))]", when="{0} < 32", gives=LIST))
def range_(rt: Runtime, start: AnyNum, end: AnyNum, step: AnyNum = 1) -> Value:
    """The numbers from start, or 0, up to but not including end. With no end, it must be bounded by `take`.
    (range 1 10 4) ; => [1 5 9]
    """
    if Decimal in (type(start), type(end), type(step)):
        return _decimal_range(rt, start, end, step)
    if step == 0 and start != end:
        return repeat_forever(rt, start)
    if not (start < end if step > 0 else start > end):
        return []
    if abs(end) == math.inf:
        return _endless(rt, lambda rt: (sized(rt, number) for number in itertools.count(start, step)))
    if type(start) is int and type(step) is int:
        stop = math.ceil(end) if step > 0 else math.floor(end)
        rt.reserve(-((start - stop) // step) * (40 + max(abs(start), abs(stop)).bit_length() // 7))
        return list(range(start, stop, step))
    numbers = []
    while start < end if step > 0 else start > end:
        rt.charge(1)
        numbers.append(start)
        start += step
    return numbers


def _decimal_range(rt: Runtime, start: Value, end: Value, step: Value) -> Value:
    direction = compare(rt, end, start)
    if step == 0 and direction:
        return repeat_forever(rt, start)

    def numbers(rt: Runtime) -> Iterator[Value]:
        number = start
        while compare(rt, end, number) == (1 if step > 0 else -1):
            yield number
            number = add(rt, number, step)

    if not decimals.is_finite(end) and direction == (1 if step > 0 else -1):
        return _endless(rt, numbers)
    items = []
    for number in numbers(rt):
        rt.charge(2)
        items.append(number)
    return items


@builtin("range")
def range_from_zero(rt: Runtime, end: AnyNum = math.inf) -> Value:
    return range_(rt, 0, end)


@builtin("repeat")
def repeat(rt: Runtime, n: Index, x: Value) -> Value:
    """x, n times over. With no n, it must be bounded by `take`, `zipmap` or a `map` over another collection.
    (repeat 2 :a) ; => [:a :a]
    """
    rt.reserve(8 * max(n, 0))
    return [x] * max(n, 0)


@builtin("repeat")
def repeat_forever(rt: Runtime, x: Value) -> Value:
    return _endless(rt, lambda rt: itertools.repeat(x))


@builtin("repeatedly")
def repeatedly(rt: Runtime, n: Count, f: Value) -> Value:
    """The results of calling f n times.
    (repeatedly 2 (constantly 7)) ; => [7 7]
    """
    return first_items(rt, repeatedly_forever(rt, f), n)


@builtin("repeatedly")
def repeatedly_forever(rt: Runtime, f: Value) -> Value:
    return _endless(rt, lambda rt: (caller(rt, f, 0)(rt) for _ in itertools.count()))


@builtin("iterate")
def iterate(rt: Runtime, f: Value, x: Value) -> Value:
    """x, (f x), (f (f x)) and so on. It must be bounded by `take`, `take-while` or `nth`.
    (take 4 (iterate #(* 2 %) 1)) ; => [1 2 4 8]
    """

    def start(rt: Runtime) -> Iterator[Value]:
        value = x
        while True:
            yield value
            value = caller(rt, f, 1)(rt, value)

    return _endless(rt, start)


@builtin("cycle")
def cycle(rt: Runtime, coll: Items) -> Value:
    """The items over and over. It must be bounded as `repeat` must.
    (take 3 (cycle [:a :b])) ; => [:a :b :a]
    """
    return _endless(rt, lambda rt: itertools.chain.from_iterable(itertools.repeat(coll))) if coll else []


@builtin("combinations")
def combinations(rt: Runtime, coll: Items, n: Index) -> Value:
    """Every choice of n items, in their order.
    (combinations [1 2 3] 2) ; => [[1 2] [1 3] [2 3]]
    """
    if n < 0:
        raise wrong("a size of 0 or more", n)
    if n > len(coll):
        return []
    count = 1
    for taken in range(min(n, len(coll) - n, 64)):  # 64 steps pass any memory limit
        count = count * (len(coll) - taken) // (taken + 1)
    rt.reserve(count * (72 + 8 * n))
    choices = []
    for choice in itertools.combinations(coll, n):
        rt.charge(1)
        choices.append(list(choice))
    return choices
