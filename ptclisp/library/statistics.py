"""Statistics"""

import math
from decimal import Decimal

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values import decimals
from ..values.access import items_of
from ..values.types import NUMBERS, Value
from .arithmetic import add, multiply, subtract
from .declare import Items, builtin
from .folding import numbers_among
from .sorting import sort_naturally


def _at_share(rt: Runtime, coll: list[Value], share: Decimal) -> Value:
    numbers = sort_naturally(rt, numbers_among(rt, coll))
    if not numbers:
        return None
    if any(number != number for number in rt.pace(numbers)):
        return math.nan
    # In decimals, so that the 70th percentile of eleven items is one of them exactly.
    position = decimals.multiply(rt, share, len(numbers) - 1)
    index = int(position)
    below = numbers[index]
    if position == index:
        return below
    above = numbers[index + 1]
    if not (decimals.is_finite(below) and decimals.is_finite(above)):
        return add(rt, below, above)
    fraction = decimals.EXACT.normalize(decimals.subtract(rt, position, index))
    gap = subtract(rt, decimals.of(above), below)
    between = add(rt, below, multiply(rt, gap, fraction))
    return between if Decimal in (type(below), type(above)) else float(between)


def _share_and_items(rt: Runtime, x: Value, y: Value, whole: int) -> tuple[Decimal, list[Value]]:
    """Programs write the two in either order."""
    part, coll = (x, y) if type(x) in NUMBERS else (y, x)
    if type(part) not in NUMBERS or not 0 <= part <= whole:
        raise wrong(f"a collection, and a number from 0 to {whole}", part)
    return decimals.EXACT.divide(decimals.of(part), whole), items_of(rt, coll)


@builtin("median")
def median(rt: Runtime, coll: Items) -> Value:
    """The middle number, or the mean of the middle two. Like `avg`, it skips nil, and gives nil for none.
    (median [7 nil 1 2 4]) ; => 3.0
    """
    return _at_share(rt, coll, Decimal("0.5"))


@builtin("percentile")
def percentile(rt: Runtime, coll: Value, p: Value) -> Value:
    """The number that p percent lie below, on a line between its two neighbours, as SQL's `percentile_cont`
    finds it. p may come first.
    (percentile [10 20 30 40] 95) ; => 38.5
    """
    share, items = _share_and_items(rt, coll, p, 100)
    if 0 < share < Decimal("0.01"):
        meant = coll if type(coll) in NUMBERS else p
        raise wrong("a percentage such as 95 (quantile takes a share such as 0.95)", meant)
    return _at_share(rt, items, share)


@builtin("quantile")
def quantile(rt: Runtime, coll: Value, share: Value) -> Value:
    """`percentile`, for a share from 0 to 1.
    (quantile [10 20 30] 0.25) ; => 15.0
    """
    part, items = _share_and_items(rt, coll, share, 1)
    return _at_share(rt, items, part)


def _spread(rt: Runtime, coll: list[Value], lost_degrees: int) -> float | None:
    numbers = []
    for number in rt.pace(numbers_among(rt, coll), 2):
        numbers.append(float(number))
    if len(numbers) <= lost_degrees:
        return None
    if not all(map(math.isfinite, numbers)):
        return math.nan
    mean = math.fsum(rt.pace(numbers)) / len(numbers)
    squares = math.fsum((number - mean) * (number - mean) for number in rt.pace(numbers))
    return squares / (len(numbers) - lost_degrees)


@builtin("variance")
def variance(rt: Runtime, coll: Items) -> Value:
    """The variance of a sample, which divides by n - 1. It is nil for fewer than two numbers.
    (variance [1 2 3 4 5]) ; => 2.5
    """
    return _spread(rt, coll, 1)


@builtin("stddev stdev std-dev")
def stddev(rt: Runtime, coll: Items) -> Value:
    """The standard deviation of a sample: the root of its `variance`.
    (stddev [1 3 5]) ; => 2.0
    """
    spread = _spread(rt, coll, 1)
    return None if spread is None else math.sqrt(spread)


@builtin("stddev-pop")
def stddev_of_population(rt: Runtime, coll: Items) -> Value:
    """The standard deviation of a whole population, which divides by n.
    (stddev-pop [2 4 4 4 5 5 7 9]) ; => 2.0
    """
    spread = _spread(rt, coll, 0)
    return None if spread is None else math.sqrt(spread)
