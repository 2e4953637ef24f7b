"""Making sequences"""

import itertools
import math
from decimal import Decimal
from typing import Any

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values import decimals, vectors
from ..values.access import caller, items_of
from ..values.equality import compare
from ..values.lazy_seqs import Computed, all_items, before, first_items, forced, later
from ..values.types import ABSENT, Keyword, LazySeq, Value, View
from .arithmetic import add
from .declare import BUILTINS, END, AnyNum, Count, Index, Items, builtin, truthy
from .kinds import INT, LIST, SMALL_INT
from .lazy_steps import as_lazy, joined, mapped_across
from .shortcuts import Shortcut


def leading(rt: Runtime, source: LazySeq, count: int) -> list[Value]:
    """The first items. Those of a plain `range` or `repeat` need no cells."""
    if source.tail is source:
        return repeat(rt, count, source.head)
    step, state = source.pending or (None, [])
    if step is _count:
        start, stride = state
        if type(start) is int and type(stride) is int:
            return range_(rt, start, start + stride * count, stride)
    return first_items(rt, source, count)


def aligned(rt: Runtime, colls: tuple[Value, ...]) -> list[list[Value]]:
    """The collections as lists of one length, that of the shortest. A lazy one is read no further."""
    columns: list[Any] = []
    count = END
    has_lazy = False
    for coll in colls:
        if type(coll) is LazySeq:
            has_lazy = True
        elif type(coll) is View:  # copied only once the length is known
            count = min(count, vectors.length(coll))
        else:
            coll = coll if type(coll) is list else items_of(rt, coll)
            count = len(coll) if len(coll) < count else count
        columns.append(coll)
    if count == END:
        count = len(all_items(rt, mapped_across(rt, BUILTINS["vector"], columns)))
    for index, column in enumerate(columns) if has_lazy else ():
        if type(column) is LazySeq:
            columns[index] = leading(rt, column, count)
            count = len(columns[index])
    rt.reserve(8 * count * len(columns))
    cut = []
    for column in columns:
        if type(column) is View:
            cut.append(vectors.as_list(rt, vectors.section(rt, column, 0, count)))
        else:
            cut.append(column if len(column) == count else column[:count])
    return cut


def _count(rt: Runtime, start: Value, step: Value) -> Computed:
    is_small = type(start) is int and type(step) is int and (start + step).bit_length() < 63
    return start, later(rt, True, _count, start + step if is_small else add(rt, start, step), step)


_SHORT_RANGES = [
    Shortcut([INT], "[*range({0})]", when="0 <= {0} < 32", gives=LIST),
    Shortcut(
        [SMALL_INT, SMALL_INT], "rt.charge(12) or [*range({0}, {1})]", when="{1} - {0} < 16", gives=LIST
    ),
]


@builtin("range", *_SHORT_RANGES)
def range_(rt: Runtime, start: AnyNum, end: AnyNum, step: AnyNum = 1) -> Value:
    """The numbers from start, or 0, up to but not including end. With no end, they are lazy.
    (range 1 10 4) ; => [1 5 9]
    """
    if type(start) is int and type(end) is int and type(step) is int and step:
        count = -((start - end) // step)
        if count <= 0:
            return []
        rt.reserve(count * (40 + (abs(start) | abs(end)).bit_length() // 7))
        return [*range(start, end, step)]
    if Decimal in (type(start), type(end), type(step)):
        return _decimal_range(rt, start, end, step)
    if step == 0 and start != end:
        return repeat_forever(rt, start)
    if not (start < end if step > 0 else start > end):
        return []
    if abs(end) == math.inf:
        return later(rt, True, _count, start, step)
    if type(start) is int and type(step) is int:
        return range_(rt, start, math.ceil(end) if step > 0 else math.floor(end), step)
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
    forwards = 1 if step > 0 else -1
    if not decimals.is_finite(end) and direction == forwards:
        return later(rt, True, _count, start, step)
    numbers = []
    while compare(rt, end, start) == forwards:
        rt.charge(2)
        numbers.append(start)
        start = add(rt, start, step)
    return numbers


@builtin("range")
def range_from_zero(rt: Runtime, end: AnyNum = math.inf) -> Value:
    return range_(rt, 0, end)


@builtin("repeat")
def repeat(rt: Runtime, n: Index, x: Value) -> Value:
    """x, n times over. With no n, it is lazy and has no end.
    (repeat 2 :a) ; => [:a :a]
    """
    if n <= 0:
        return []
    rt.reserve(8 * n)
    return [x] * n


@builtin("repeat")
def repeat_forever(rt: Runtime, x: Value) -> Value:
    rt.charge(2)
    cell = LazySeq(x, None, is_endless=True)
    cell.tail = cell
    return cell


@builtin("repeatedly")
def repeatedly(rt: Runtime, n: Count, f: Value) -> Value:
    """The results of calling f n times. With no n, it is lazy: f is called as each item is first read.
    (repeatedly 2 (constantly 7)) ; => [7 7]
    """
    rt.reserve(8 * max(n, 0))
    code = caller(rt, f, 0, n)
    results = []
    for _ in range(n):
        rt.charge(2)
        results.append(code(rt))
    return results


@builtin("repeatedly")
def repeatedly_forever(rt: Runtime, f: Value) -> Value:
    return later(rt, True, _call_again, f)


def _call_again(rt: Runtime, f: Value) -> Computed:
    return caller(rt, f, 0)(rt), later(rt, True, _call_again, f)


@builtin("iterate")
def iterate(rt: Runtime, f: Value, x: Value) -> Value:
    """x, (f x), (f (f x)) and so on, lazily and without end.
    (take 4 (iterate #(* 2 %) 1)) ; => [1 2 4 8]
    """
    return before(x, later(rt, True, _iterate_on, f, x))


def _iterate_on(rt: Runtime, f: Value, previous: Value) -> Computed:
    x = caller(rt, f, 1)(rt, previous)
    return x, later(rt, True, _iterate_on, f, x)


@builtin("iteration")
def iteration(rt: Runtime, step: Value, *options: Value) -> Value:
    """Pages, lazily. `(step key)` gives one, starting from `:initk`. While `:somef` holds of it, `:vf` gives
    the item, and `:kf` the next key or nil.
    (iteration #(do {:rows [%] :next ({1 2} %)}) :initk 1 :vf :rows :kf :next) ; => [[1] [2]]
    """
    given = {
        "initk": None,
        "somef": BUILTINS["some?"],
        "vf": BUILTINS["identity"],
        "kf": BUILTINS["identity"],
    }
    if len(options) == 1 and type(options[0]) is dict:
        options = tuple(itertools.chain.from_iterable(options[0].items()))
    for option, value in itertools.zip_longest(options[::2], options[1::2], fillvalue=ABSENT):
        if type(option) is not Keyword or option.name not in given or value is ABSENT:
            raise wrong("a value after each of :initk, :somef, :vf and :kf", option)
        given[option.name] = value
    first_key = given.pop("initk")
    return later(rt, False, _next_page, first_key, step, *given.values())


def _next_page(rt: Runtime, key: Value, step: Value, somef: Value, vf: Value, kf: Value) -> LazySeq | None:
    page = caller(rt, step, 1)(rt, key)
    if not truthy(caller(rt, somef, 1)(rt, page)):
        return None
    item = caller(rt, vf, 1)(rt, page)
    next_key = caller(rt, kf, 1)(rt, page)
    if next_key is None:
        return as_lazy(rt, [item])
    return before(item, later(rt, False, _next_page, next_key, step, somef, vf, kf))


@builtin("cycle")
def cycle(rt: Runtime, coll: Value) -> Value:
    """The items over and over, lazily.
    (take 3 (cycle [:a :b])) ; => [:a :b :a]
    """
    once = as_lazy(rt, coll)
    return [] if forced(rt, once).tail is None else joined(rt, repeat_forever(rt, once))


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
