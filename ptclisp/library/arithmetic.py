"""Numbers"""

import math
import operator
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from ..errors import LispError, fault, wrong
from ..limits import MAX_INTEGER_BITS, MAX_INTEGER_DIGITS
from ..runtime.budgets import Runtime
from ..values import decimals
from ..values.decimals import Number
from ..values.equality import equal
from ..values.types import COLLECTIONS, NUMBERS, SEQUENCES, Value
from .declare import BUILTINS, AnyNum, Num, builtin, documented
from .kinds import (
    ANY,
    BOOLEAN,
    FLOAT,
    INT,
    NUMBER,
    REAL,
    SHORT_STR,
    SMALL_INT,
    WORD,
)
from .shortcuts import NAMES, Shortcut, fitting

_INTEGER = frozenset({int})
# A loop over fewer arguments than this is over too soon to need the clock.
_FEW = 100

NAMES.update(SLOW_TO_COMPARE=COLLECTIONS | SEQUENCES | {str}, math=math)


def sized(rt: Runtime, number: Any) -> Any:
    """Pay for a large integer, and refuse one so large that arithmetic on it could not be interrupted."""
    if type(number) is int and (bits := number.bit_length()) > 63:
        if bits > MAX_INTEGER_BITS:
            raise too_many_digits()
        rt.charge(bits >> 5)
    return number


def too_many_digits() -> LispError:
    return fault(f"would give an integer of over {MAX_INTEGER_DIGITS:,} digits.", reason="memory_exceeded")


def by_zero() -> LispError:
    error = fault("cannot divide by zero. Test the divisor with zero? first.", reason="arithmetic_error")
    error.java_message = "Divide by zero"
    return error


def _between(sign: str) -> list[Shortcut]:
    result = f"{{0}} {sign} {{1}}"
    return [
        fitting([INT, INT], result),
        Shortcut([FLOAT, REAL], result, gives=FLOAT),
        Shortcut([SMALL_INT, FLOAT], result, gives=FLOAT),
        Shortcut([REAL] * 3, f"{result} {sign} {{2}}", gives=NUMBER),
        Shortcut([REAL] * 4, f"{result} {sign} {{2}} {sign} {{3}}", gives=NUMBER),
    ]


# These three check their arguments in the loop that works on them, since `apply` may give thousands.
@builtin("+ +'", *_between("+"))
def add(rt: Runtime, *numbers: Value) -> Number:
    """The sum. Integers grow as needed, and a decimal among the numbers makes the result one.
    (+ 1 2 3.5) ; => 6.5
    (+ 0.10M 0.20M) ; => 0.30M
    """
    if not numbers:
        return 0
    total = numbers[0]
    if type(total) not in NUMBERS:
        raise wrong("a number", total)
    for number in numbers[1:] if len(numbers) < _FEW else rt.pace(list(numbers[1:])):
        if (type(number) is int or type(number) is float) and type(total) is not Decimal:
            total += number
        elif type(number) in NUMBERS:
            total = decimals.add(rt, total, number)
        else:
            raise wrong("a number", number)
    return sized(rt, total) if type(total) is int else total


@builtin("- -'", *_between("-"), Shortcut([REAL], "-{0}", gives=REAL))
def subtract(rt: Runtime, x: Value, *more: Value) -> Number:
    """x less the others, or x negated.
    (- 10 3 2) ; => 5
    """
    if type(x) not in NUMBERS:
        raise wrong("a number", x)
    if not more:
        return decimals.negate(rt, x) if type(x) is Decimal else sized(rt, -x)
    for number in more if len(more) < _FEW else rt.pace(list(more)):
        if (type(number) is int or type(number) is float) and type(x) is not Decimal:
            x -= number
        elif type(number) in NUMBERS:
            x = decimals.subtract(rt, x, number)
        else:
            raise wrong("a number", number)
    return sized(rt, x) if type(x) is int else x


@builtin("* *'", *_between("*"))
def multiply(rt: Runtime, *numbers: Value) -> Number:
    """The product.
    (* 2 3 4) ; => 24
    """
    if not numbers:
        return 1
    product = sized(rt, numbers[0])
    if type(product) not in NUMBERS:
        raise wrong("a number", product)
    for number in numbers[1:] if len(numbers) < _FEW else rt.pace(list(numbers[1:])):
        if (type(number) is int or type(number) is float) and type(product) is not Decimal:
            product = sized(rt, product * number)
        elif type(number) in NUMBERS:
            product = decimals.multiply(rt, product, number)
        else:
            raise wrong("a number", number)
    return product


@builtin(
    "/",
    Shortcut([REAL, REAL], "{0} / {1}", when="{1}", gives=FLOAT),
    Shortcut([REAL] * 3, "{0} / {1} / {2}", when="{1} and {2}", gives=FLOAT),
)
def divide(rt: Runtime, x: AnyNum, *more: AnyNum) -> Number:
    """Divide, giving a float, or a decimal if either is one. Dividing by 0 is an error. See also `quot`.
    (/ 6 4) ; => 1.5
    (/ 0.30M 3) ; => 0.10M
    """
    result: Any = x if more else 1
    for divisor in more or (x,):
        is_decimal = type(result) is Decimal or type(divisor) is Decimal
        if divisor:
            result = decimals.divide(rt, result, divisor) if is_decimal else result / divisor
        elif is_decimal or type(divisor) is int:
            raise by_zero()
        else:
            result = float(result) * math.copysign(math.inf, divisor)
    return result


@builtin("inc inc'", fitting([INT], "{0} + 1"), Shortcut([FLOAT], "{0} + 1", gives=FLOAT))
def inc(rt: Runtime, x: AnyNum) -> Number:
    """x plus one.
    (inc 1) ; => 2
    """
    return decimals.add(rt, x, 1) if type(x) is Decimal else sized(rt, x + 1)


@builtin("dec dec'", fitting([INT], "{0} - 1"), Shortcut([FLOAT], "{0} - 1", gives=FLOAT))
def dec(rt: Runtime, x: AnyNum) -> Number:
    """x less one.
    (dec 1) ; => 0
    """
    return decimals.subtract(rt, x, 1) if type(x) is Decimal else sized(rt, x - 1)


def _dividing(result: str, when: str) -> Shortcut:
    """The long way gives an integer too, so a loop that divides its counter keeps that type."""
    return Shortcut([INT, SMALL_INT], result, when, gives=SMALL_INT, or_else=INT)


@builtin("quot", _dividing("{0} // {1} if {0} >= 0 else -(-{0} // {1})", "{0:SMALL_INT} and {1} > 0"))
def quot(rt: Runtime, x: AnyNum, y: AnyNum) -> Number:
    """Divide, cutting towards zero.
    (quot -7 2) ; => -3
    """
    if not y:
        raise by_zero()
    if type(x) is int and type(y) is int:
        return sized(rt, x) and sized(rt, abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1))
    if type(x) is Decimal or type(y) is Decimal:
        if decimals.is_finite(x) and decimals.is_finite(y):
            return decimals.quot(rt, x, y)
        return quot(rt, float(x), float(y))
    return float(trunc(rt, x / y))


@builtin("rem", _dividing("{0} % {1}", "{0} >= 0 and {1} > 0"))
def rem(rt: Runtime, x: AnyNum, y: AnyNum) -> Number:
    """What `quot` leaves, with the sign of x.
    (rem -7 2) ; => -1
    """
    times = quot(rt, x, y)
    if type(x) is Decimal or type(y) is Decimal:
        return subtract(rt, x, multiply(rt, times, y))
    return sized(rt, x - times * y)


@builtin("mod Math/floorMod Math/floor-mod", _dividing("{0} % {1}", "{1}"))
def mod(rt: Runtime, x: AnyNum, y: AnyNum) -> Number:
    """The modulus, with the sign of y.
    (mod -7 2) ; => 1
    """
    left = rem(rt, x, y)
    return add(rt, left, y) if left and (x > 0) != (y > 0) else left


@builtin("abs Math/abs", Shortcut([REAL], "abs({0})", gives=REAL))
def abs_(rt: Runtime, x: AnyNum) -> Number:
    """The absolute value.
    (abs -4) ; => 4
    """
    return x.copy_abs() if type(x) is Decimal else sized(rt, abs(x))


def _ordering(sign: str, holds: Callable[[Any, Any], bool], words: str, example: str) -> None:
    def compare(rt: Runtime, x: Value, *more: Value) -> bool:
        for y in more:
            if type(x) not in NUMBERS or type(y) not in NUMBERS:
                culprit = y if type(x) in NUMBERS else x
                raise wrong(
                    "numbers" if culprit is None else "numbers (compare orders other values)", culprit
                )
            if not (holds(x, y) if type(x) is type(y) else holds(*decimals.comparable(rt, x, y))):
                return False
            x = y
        return True

    two = Shortcut([NUMBER] * 2, f"{{0}} {sign} {{1}}", gives=BOOLEAN)
    three = Shortcut([NUMBER] * 3, f"{{0}} {sign} {{1}} {sign} {{2}}", gives=BOOLEAN)
    builtin(sign, two, three)(documented(compare, f"Whether each number is {words} the next.\n{example}"))


_ordering("<", operator.lt, "less than", "(< 1 2 3) ; => true")
_ordering("<=", operator.le, "at most", "(<= 1 1 2) ; => true")
_ordering(">", operator.gt, "greater than", "(> 3 3) ; => false")
_ordering(">=", operator.ge, "at least", "(>= 3 3) ; => true")


def _same(sign: str) -> list[Shortcut]:
    pairs = [(INT, INT), (ANY, WORD), (WORD, ANY), (NUMBER, NUMBER)]
    # Such as two dates, or two decimals.
    alike = "type({0}) is type({1}) and type({0}) not in SLOW_TO_COMPARE"
    identity = "is" if sign == "==" else "is not"
    return [
        *(Shortcut(pair, f"{{0}} {sign} {{1}}", gives=BOOLEAN) for pair in pairs),
        Shortcut([ANY, BOOLEAN], f"{{0}} {identity} {{1}}", gives=BOOLEAN),
        Shortcut([ANY, ANY], f"{{0}} {sign} {{1}}", when=alike, gives=BOOLEAN),
    ]


@builtin("= ==", *_same("=="))
def equals(rt: Runtime, x: Value, *more: Value) -> bool:
    """Whether all are equal. Collections compare by content, and 1 equals 1.0.
    (= [1 {:a 2}] [1 {:a 2.0}]) ; => true
    """
    for y in more if len(more) < _FEW else rt.pace(list(more)):  # noqa: SIM110 (quicker than a generator)
        if not equal(rt, x, y):
            return False
    return True


@builtin("not=", *_same("!="))
def not_equals(rt: Runtime, x: Value, *more: Value) -> bool:
    """Whether any two differ.
    (not= 1 2) ; => true
    """
    return not (equal(rt, x, more[0]) if len(more) == 1 else equals(rt, x, *more))


def _extreme(rt: Runtime, x: Value, more: tuple[Value, ...], better: Callable[[Any, Any], bool]) -> Value:
    if len(more) > 2 and type(x) is int and _INTEGER.issuperset(map(type, more)):
        best = max(more) if better is operator.gt else min(more)
        return x if better(x, best) else best
    for y in more:
        if type(x) is type(y) and type(x) in NUMBERS:
            is_better = better(x, y)
        elif type(x) in NUMBERS and type(y) in NUMBERS:
            is_better = better(*decimals.comparable(rt, x, y))
        else:
            raise wrong("numbers (use apply for a collection)", y if type(x) in NUMBERS else x)
        if not is_better and x == x:
            x = y
    return x


def _extremes(sign: str) -> list[Shortcut]:
    """Of two that are equal, the later. NaN fails both tests, and takes the long way."""
    of_two = f"{{0}} if {{0}} {sign} {{1}} else {{1}}"
    of_three = f"r if (r := {of_two}) {sign} {{2}} else {{2}}"
    return [
        Shortcut([INT, INT], of_two, gives=INT),
        Shortcut([NUMBER, NUMBER], of_two, when="{0} < {1} or {0} >= {1}", gives=NUMBER),
        Shortcut([INT, INT, INT], of_three, gives=INT),
    ]


@builtin("max Math/max", *_extremes(">"))
def max_(rt: Runtime, x: Value, *more: Value) -> Value:
    """The greatest number.
    (apply max [3 9 4]) ; => 9
    """
    return _extreme(rt, x, more, operator.gt)


@builtin("min Math/min", *_extremes("<"))
def min_(rt: Runtime, x: Value, *more: Value) -> Value:
    """The least number.
    (min 3 9 4) ; => 3
    """
    return _extreme(rt, x, more, operator.lt)


def _rounded(rt: Runtime, x: Number, to_integer: Callable[[Any], int]) -> Number:
    return sized(rt, to_integer(x)) if decimals.is_finite(x) else x


def _rounding(of_float: str) -> list[Shortcut]:
    return [
        Shortcut([FLOAT], of_float, when="-1e15 < {0} < 1e15", gives=SMALL_INT),
        Shortcut([SMALL_INT], "{0}", gives=SMALL_INT),
    ]


@builtin("floor", *_rounding("math.floor({0})"))
def floor(rt: Runtime, x: AnyNum) -> Number:
    """The nearest integer downwards.
    (floor -1.5) ; => -2
    """
    return _rounded(rt, x, math.floor)


@builtin("ceil", *_rounding("math.ceil({0})"))
def ceil(rt: Runtime, x: AnyNum) -> Number:
    """The nearest integer upwards.
    (ceil 2.1) ; => 3
    """
    return _rounded(rt, x, math.ceil)


@builtin("trunc", *_rounding("math.trunc({0})"))
def trunc(rt: Runtime, x: AnyNum) -> Number:
    """The nearest integer towards zero.
    (trunc -1.5) ; => -1
    """
    return _rounded(rt, x, math.trunc)


@builtin("bigint biginteger")
def bigint(rt: Runtime, x: Value) -> Value:
    """The integer that a text spells, however long, or a number without its fraction.
    (mod (bigint "3214282912345698765432161182") 97) ; => 1
    """
    if type(x) is not str:
        return BUILTINS["trunc"].entry(rt, 1)(rt, x)
    rt.charge(len(x) >> 4)
    if not re.fullmatch(r"[+-]?[0-9]+", x):
        raise wrong("the text of an integer", x, java_class="NumberFormatException")
    return trunc(rt, BUILTINS["bigdec"].entry(rt, 1)(rt, x))


@builtin("round", *_rounding("(r := math.trunc({0})) + math.trunc(2 * ({0} - r))"))
def round_(rt: Runtime, x: AnyNum) -> Number:
    """The nearest integer, with halves going away from zero. To keep places, use `format`.
    (round -2.5) ; => -3
    """
    if type(x) is Decimal:
        return sized(rt, int(x.to_integral_value(ROUND_HALF_UP, decimals.EXACT)))
    return _rounded(rt, x, lambda x: math.trunc(x) + math.trunc(2 * (x - math.trunc(x))))


def _integer(x: Value, bits: int) -> int:
    if type(x) not in NUMBERS:
        if type(x) is str and len(x) == 1:
            return ord(x)
        raise wrong("a number or one character (parse-long reads text)", x)
    if x == x and not -(1 << bits - 1) - 1 < x < 1 << bits - 1:
        raise fault(f"cannot fit {{}} in {bits} bits. Use trunc.", x, reason="arithmetic_error")
    return int(x) if x == x else 0


def _cutting(bits: int) -> list[Shortcut]:
    bound = 1 << bits - 1
    return [
        Shortcut([REAL], "int({0})", when=f"{-bound} < {{0}} < {bound}", gives=INT),
        Shortcut([SHORT_STR], "ord({0})", when="len({0}) == 1", gives=SMALL_INT),
    ]


@builtin("int", *_cutting(32))
def int_(rt: Runtime, x: Value) -> int:
    """A number cut to a 32-bit integer, or a character's code.
    (int 9.9) ; => 9
    """
    return _integer(x, 32)


@builtin("long", *_cutting(64))
def long(rt: Runtime, x: Value) -> int:
    """A number cut to a 64-bit integer, or a character's code.
    (long 1e10) ; => 10000000000
    """
    return _integer(x, 64)


@builtin("double float", Shortcut([REAL], "float({0})", gives=FLOAT))
def double(rt: Runtime, x: Num) -> float:
    """The number as a float.
    (double 2) ; => 2.0
    """
    return float(x)


@builtin("bigdec")
def bigdec(rt: Runtime, x: Value) -> Decimal:
    """A number, or the text of one, as an exact decimal. A float gives the digits that it prints as.
    (* 3 (bigdec "19.99")) ; => 59.97M
    """
    if type(x) is str:
        if len(x) > 40:
            rt.charge(len(x) >> 4)
        if not decimals.is_spelling(x):
            raise wrong('the text of a number, such as "19.99"', x, java_class="NumberFormatException")
        number = decimals.bounded(x)
    elif type(x) in NUMBERS and decimals.is_finite(x):
        number = decimals.bounded(repr(x) if type(x) is float else x)
    else:
        raise wrong("a finite number or its text", x)
    if number is None:
        raise decimals.too_long()
    rt.charge(decimals.weight(number))
    return number


@builtin(
    "pow Math/pow",
    Shortcut(
        [REAL, SMALL_INT], "math.pow({0}, {1})", when="0 <= {1} < 20 and -1e15 < {0} < 1e15", gives=FLOAT
    ),
    Shortcut([REAL, REAL], "math.pow({0}, {1})", when="0.5 <= {0} <= 2 and -1000 < {1} < 1000", gives=FLOAT),
)
def pow_(rt: Runtime, base: Num, exponent: Num) -> float:
    """The power, as a float.
    (pow 2 10) ; => 1024.0
    """
    if abs(base) == 1 and not math.isfinite(exponent):
        return math.nan
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and exponent % 1:
            return math.nan
        return -math.inf if str(base)[0] == "-" and exponent % 2 == 1 else math.inf


def _real(names: str, function: Callable[[float], float], doc: str, safe: str = "") -> None:
    """`safe` tests that Python's function of this name will not raise."""

    def apply(rt: Runtime, x: Num) -> float:
        try:
            return function(x)
        except ValueError:
            return -math.inf if x == 0 else math.nan
        except OverflowError:
            return math.inf if x > 0 else math.nan

    shortcut = Shortcut([REAL], f"math.{function.__name__}({{0}})", when=safe, gives=FLOAT)
    builtin(names, *([shortcut] if safe else []))(documented(apply, doc))


_real("sqrt Math/sqrt", math.sqrt, "The square root.\n(sqrt 9) ; => 3.0", "{0} >= 0")
_real("Math/cbrt", math.cbrt, "The cube root.\n(Math/cbrt 8) ; => 2.0")
_real("Math/exp", math.exp, "e to this power.\n(Math/exp 0) ; => 1.0", "{0} < 700")
_real("Math/log", math.log, "The natural logarithm.\n(Math/log 1) ; => 0.0", "{0} > 0")
_real("Math/log10", math.log10, "The logarithm to base 10.\n(Math/log10 100) ; => 2.0", "{0} > 0")
_real("Math/sin", math.sin, "The sine of an angle in radians.\n(Math/sin 0) ; => 0.0")
_real("Math/cos", math.cos, "The cosine of an angle in radians.\n(Math/cos 0) ; => 1.0")
_real("Math/tan", math.tan, "The tangent of an angle in radians.\n(Math/tan 0) ; => 0.0")
_real("Math/asin", math.asin, "The arc sine.\n(Math/asin 0) ; => 0.0")
_real("Math/acos", math.acos, "The arc cosine.\n(Math/acos 1) ; => 0.0")
_real("Math/atan", math.atan, "The arc tangent.\n(Math/atan 0) ; => 0.0")
_real("Math/toDegrees", math.degrees, "Radians as degrees.\n(Math/toDegrees Math/PI) ; => 180.0")
_real(
    "Math/signum",
    lambda x: math.copysign(x != 0, x) if x == x else x,
    "The sign, as -1.0, 0.0 or 1.0.\n(Math/signum -3) ; => -1.0",
)
_real(
    "Math/rint",
    lambda x: round(float(x), 0),
    "The nearest whole float, with halves going to the even one.\n(Math/rint 2.5) ; => 2.0",
)
_real("Math/toRadians", math.radians, "Degrees as radians.\n(Math/toRadians 0) ; => 0.0")


@builtin("Math/hypot")
def hypot(rt: Runtime, x: Num, y: Num) -> float:
    """The distance to the point x, y.
    (Math/hypot 3 4) ; => 5.0
    """
    return math.hypot(x, y)


@builtin(
    "Math/floorDiv Math/floor-div", Shortcut([SMALL_INT, SMALL_INT], "{0} // {1}", when="{1}", gives=INT)
)
def floor_div(rt: Runtime, x: AnyNum, y: AnyNum) -> Number:
    """Divide, rounding downwards.
    (Math/floorDiv -7 2) ; => -4
    """
    return quot(rt, subtract(rt, x, mod(rt, x, y)), y)


@builtin("Math/atan2")
def atan2(rt: Runtime, y: Num, x: Num) -> float:
    """The angle of the point x, y.
    (Math/atan2 0 1) ; => 0.0
    """
    return math.atan2(y, x)
