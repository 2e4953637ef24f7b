"""Exact decimals, and how they meet integers and floats.

A decimal is Python's own `Decimal`, always finite and within `MAX_INTEGER_DIGITS`. Its operators and its
`str` follow the thread's context, which is the host's to set, so every operation here names one of ours.
"""

import decimal
import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from ..errors import LispError, fault, wrong
from ..limits import MAX_INTEGER_DIGITS
from ..runtime.budgets import FREE, Budget

Number = int | float | Decimal

# The digits that a result keeps when it cannot be exact: those of IEEE 754's decimal128.
_ROUNDED_DIGITS = 34
# A decimal with no more digits than this costs as little as any other, and so does such an integer.
_SHORT_DIGITS = 38
_SHORT_BITS = 64
_SHORT_WEIGHT = 6
# From here on every float is whole, and its shortest digits may spell a different integer.
_SPARSE_FLOATS = 2**53
_SPELLING = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"

TOO_LONG = f"a decimal of over {MAX_INTEGER_DIGITS:,} digits"


# Java's names, in the order of its numbers for them. UNNECESSARY refuses to round.
ROUNDINGS = {
    "UP": decimal.ROUND_UP,
    "DOWN": decimal.ROUND_DOWN,
    "CEILING": decimal.ROUND_CEILING,
    "FLOOR": decimal.ROUND_FLOOR,
    "HALF_UP": decimal.ROUND_HALF_UP,
    "HALF_DOWN": decimal.ROUND_HALF_DOWN,
    "HALF_EVEN": decimal.ROUND_HALF_EVEN,
    "UNNECESSARY": decimal.ROUND_HALF_UP,
}


@lru_cache(maxsize=256)
def context_of(
    digits: int, *traps: type[decimal.DecimalException], rounding: str = decimal.ROUND_HALF_UP
) -> decimal.Context:
    # A field that is left out would be taken from `decimal.DefaultContext`, which a host may have changed.
    return decimal.Context(
        prec=digits,
        rounding=rounding,
        Emin=1 - MAX_INTEGER_DIGITS,
        Emax=MAX_INTEGER_DIGITS - 1,
        capitals=1,
        clamp=0,
        flags=[],
        traps=[decimal.InvalidOperation, decimal.Overflow, decimal.Subnormal, *traps],
    )


EXACT = context_of(MAX_INTEGER_DIGITS, decimal.Inexact)
_ROUNDED = context_of(_ROUNDED_DIGITS)
# Gives what `EXACT` gives, but raises unless that is short. So what it gives need not be weighed.
_SHORT = context_of(_SHORT_DIGITS, decimal.Rounded, decimal.Clamped).copy()
_SHORT.Emin = -_SHORT_DIGITS
_SHORT.Emax = _SHORT_DIGITS


class Precision(NamedTuple):
    """Java's MathContext, in which 0 digits stands for all."""

    digits: int
    # One of `ROUNDINGS`.
    rounding: str

    def context(self) -> decimal.Context:
        if not self.digits:
            return EXACT
        traps = [decimal.Inexact] if self.rounding == "UNNECESSARY" else []
        return context_of(self.digits, *traps, rounding=ROUNDINGS[self.rounding])


def precision_of(digits: Any, rounding: str) -> Precision:
    if type(digits) is not int or not 0 <= digits <= MAX_INTEGER_DIGITS:
        raise wrong(f"a precision of 0 to {MAX_INTEGER_DIGITS:,} digits", digits)
    return Precision(digits, rounding)


def bounded(source: str | int | Decimal) -> Decimal | None:
    """The decimal that a program may hold for this finite one or its text; None if it is too long."""
    try:
        number = EXACT.create_decimal(source)
    except decimal.DecimalException:
        return None
    return number or number.copy_abs()  # Java has no negative zero


def is_spelling(text: str) -> bool:
    is_plain = text.replace(".", "", 1).isdigit() and text.isascii()
    return is_plain or re.fullmatch(_SPELLING, text) is not None


def text_of(number: Decimal) -> str:
    return EXACT.to_sci_string(number)


def weight(number: Decimal) -> int:
    """The fuel for one use. Both the digits that it stores and those that its exponent implies take time."""
    return (number.__sizeof__() >> 5) + (abs(number.adjusted()) >> 4)


def of(number: Number) -> Decimal:
    """A finite number as a decimal. A float stands for the digits that it prints as, so 0.1 is 0.1M."""
    if type(number) is Decimal:
        return number
    return Decimal(repr(number) if type(number) is float else number)


def as_integer(value: Any, rt: Budget = FREE) -> int | None:
    """The integer that a whole number of any kind equals, and None for any other value."""
    kind = type(value)
    if kind is int:
        return value
    if kind is float:
        return int(value) if value.is_integer() else None
    if kind is Decimal and value == value.to_integral_value(context=EXACT):
        rt.charge(weight(value))
        return int(value)
    return None


def plain(number: Decimal) -> int | float:
    """For JSON data: an integer if it is written as one or floats that large are whole, else a float."""
    nearest = float(number)
    if abs(nearest) >= _SPARSE_FLOATS or number.as_tuple().exponent >= 0:  # type: ignore[operator]
        return int(number.to_integral_value(context=EXACT))
    return nearest


def is_finite(number: Number) -> bool:
    return type(number) is not float or math.isfinite(number)


def comparable(rt: Budget, x: Any, y: Any) -> tuple[Any, Any]:
    """Two numbers, in forms that Python's operators compare rightly."""
    if type(x) is not Decimal and type(y) is not Decimal:
        return x, y
    if type(y) is int and y.bit_length() < _SHORT_BITS:
        return x, y
    if not is_finite(x):
        return x, 0
    if not is_finite(y):
        return 0, y
    return _for_comparing(rt, x), _for_comparing(rt, y)


def _for_comparing(rt: Budget, number: Number) -> Decimal:
    # A large float equals one integer exactly, and must equal the same decimal as that integer does.
    is_sparse = type(number) is float and abs(number) >= _SPARSE_FLOATS
    result = of(int(number) if is_sparse else number)
    rt.charge(weight(result))
    return result


def _operation(name: str, on_floats: Callable[[float, float], float]) -> Callable[[Budget, Any, Any], Any]:
    briefly = getattr(_SHORT, name)
    exactly = getattr(EXACT, name)
    roughly = getattr(_ROUNDED, name)

    def calculate(rt: Budget, x: Any, y: Any) -> Any:
        other = y if type(x) is Decimal else x
        is_cheap = type(other) is Decimal or (type(other) is int and other.bit_length() < _SHORT_BITS)
        if is_cheap and not rt.precision:
            try:
                number = briefly(x, y)
            except decimal.DecimalException:
                pass
            else:
                rt.charge(_SHORT_WEIGHT)
                return number or number.copy_abs()
        has_float = type(x) is float or type(y) is float
        if has_float and not (is_finite(x) and is_finite(y)):
            return on_floats(float(x), float(y))
        if has_float:
            return applied(rt, roughly, of(x), of(y))
        return applied(rt, getattr(rt.precision, name) if rt.precision else exactly, of(x), of(y))

    return calculate


def applied(rt: Budget, operation: Callable[..., Decimal], x: Decimal, y: Decimal | None = None) -> Decimal:
    """Pay for an operation of a context on one decimal or two, and give its faults our words."""
    rt.charge(weight(x) if y is None else weight(x) + weight(y))
    try:
        number = operation(x) if y is None else operation(x, y)
        return number or number.copy_abs()
    except decimal.DecimalException as error:
        if type(error) is decimal.Inexact and getattr(operation, "__self__", None) is not EXACT:
            advice = "Give a scale and a mode, as in (.divide x y 2 RoundingMode/HALF_UP)."
            if operation is not ending_quotient:
                advice = "Give a mode such as RoundingMode/HALF_UP."
            raise fault(f"would have to round. {advice}", reason="arithmetic_error") from None
        raise too_long() from None


def too_long() -> LispError:
    return fault(
        f"would give {TOO_LONG}. Round along the way, or use (double x) for an approximate result.",
        reason="memory_exceeded",
    )


# Each takes two numbers, of which at least one is a decimal.
add = _operation("add", operator.add)
_subtract = _operation("subtract", operator.sub)
multiply = _operation("multiply", operator.mul)


def negate(rt: Budget, number: Decimal) -> Decimal:
    return applied(rt, (rt.precision or EXACT).minus, number)


def subtract(rt: Budget, x: Any, y: Any) -> Any:
    # Clojure adds the negated number, and so `with-precision` rounds that first.
    if rt.precision and type(x) is not float and type(y) is not float:
        return add(rt, x, negate(rt, y) if type(y) is Decimal else -y)
    return _subtract(rt, x, y)


def divide(rt: Budget, x: Number, divisor: Number) -> Number:
    """Exact if the quotient's digits end, and otherwise rounded. The divisor is not zero."""
    if (type(x) is float or type(divisor) is float) and not (is_finite(x) and is_finite(divisor)):
        return float(x) / float(divisor)
    if rt.precision:
        rt.charge(rt.precision.prec >> 2)
    return applied(rt, rt.precision.divide if rt.precision else _quotient, of(x), of(divisor))


def ending_quotient(x: Decimal, divisor: Decimal) -> Decimal:
    """Raises `decimal.Inexact` if its digits do not end."""
    # Each digit of the divisor adds less than four to a quotient that ends: 2 ** 4 is more than 10.
    # Counting characters is quicker than counting digits, and room to spare changes no quotient.
    digits = len(EXACT.to_sci_string(x)) + 4 * len(EXACT.to_sci_string(divisor))
    return context_of(min(digits, MAX_INTEGER_DIGITS), decimal.Inexact).divide(x, divisor)


def _quotient(x: Decimal, divisor: Decimal) -> Decimal:
    try:
        return ending_quotient(x, divisor)
    except decimal.Inexact:
        return _ROUNDED.divide(x, divisor)


def quot(rt: Budget, x: Number, divisor: Number) -> Decimal:
    """The quotient of two finite numbers, cut towards zero."""
    return applied(rt, EXACT.divide_int, of(x), of(divisor))
