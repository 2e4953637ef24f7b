"""BigDecimal, with RoundingMode and MathContext."""

import decimal
import functools
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from ...errors import wrong
from ...limits import MAX_INTEGER_DIGITS
from ...runtime.budgets import Runtime
from ...values import decimals
from ...values.decimals import EXACT, ROUNDINGS, Precision
from ...values.equality import compare
from ...values.types import Code, Opaque, Value
from ..arithmetic import bigdec, by_zero, rem
from ..classes import JavaClass
from .numbers import fitted


class RoundingMode(Opaque):
    __slots__ = ()
    kind = "java_object"


class MathContext(Opaque):
    """Its content is a `Precision`."""

    __slots__ = ()
    kind = "java_object"

    def __str__(self) -> str:
        return f"precision={self.content.digits} roundingMode={self.content.rounding}"


_HALF_UP = RoundingMode("HALF_UP")
_UNNECESSARY = RoundingMode("UNNECESSARY")


def _rounding(mode: Value) -> str:
    """The name of a mode, or of one of BigDecimal's numbered constants."""
    if type(mode) is RoundingMode:
        return mode.content
    if type(mode) is not int or not 0 <= mode < len(ROUNDINGS):
        raise wrong("a mode such as RoundingMode/HALF_UP", mode, "java_type_error")
    return list(ROUNDINGS)[mode]


def _mode_named(name: str) -> RoundingMode:
    if name not in ROUNDINGS:
        raise wrong(f"one of {', '.join(ROUNDINGS)}", name, "java_domain_error")
    return RoundingMode(name)


def _math_context(digits: int, mode: Value = _HALF_UP) -> MathContext:
    return MathContext(decimals.precision_of(digits, _rounding(mode)))


def _scale(number: Decimal) -> int:
    return -number.as_tuple().exponent  # type: ignore[operator]


@functools.lru_cache(maxsize=64)
def _unit(scale: int) -> Decimal:
    if abs(scale) >= MAX_INTEGER_DIGITS:
        raise decimals.too_long()
    return Decimal((0, (1,), -scale))


@functools.cache
def _quantizer(rounding: str) -> Callable[..., Decimal]:
    return Precision(MAX_INTEGER_DIGITS, rounding).context().quantize


def _set_scale(rt: Runtime, number: Decimal, scale: int, mode: Value = _UNNECESSARY) -> Decimal:
    if not -16 < scale < 16:
        rt.charge(abs(scale) >> 4)
    return decimals.applied(rt, _quantizer(_rounding(mode)), number, _unit(scale))


def _divide_to_scale(rt: Runtime, number: Decimal, divisor: Decimal, scale: int, mode: Value) -> Decimal:
    if not divisor:
        raise by_zero()
    digits = number.adjusted() - divisor.adjusted() - _unit(scale).adjusted() + 3
    rt.charge(max(digits, 0) >> 2)
    # This mode leaves a sign of what it cut in the spare digits, so rounding again gives the right answer.
    context = decimals.context_of(max(digits, 2), rounding=decimal.ROUND_05UP)
    return _set_scale(rt, decimals.applied(rt, context.divide, number, divisor), scale, mode)


def _divide(rt: Runtime, number: Decimal, divisor: Decimal) -> Decimal:
    if not divisor:
        raise by_zero()
    return decimals.applied(rt, decimals.ending_quotient, number, divisor)


def _divide_within(rt: Runtime, number: Decimal, divisor: Decimal, within: MathContext) -> Decimal:
    if not divisor or not within.content.digits:
        return _divide(rt, number, divisor)
    return _within("divide")(rt, number, divisor, within)


def _exact(name: str) -> Code:
    """A method is not bound by `with-precision`, as an operator is."""
    operation = getattr(EXACT, name)
    return lambda rt, x, y=None: decimals.applied(rt, operation, x, y)


def _within(name: str) -> Code:
    def calculate(rt: Runtime, *arguments: Any) -> Decimal:
        *numbers, within = arguments
        rt.charge(within.content.digits >> 2)
        return decimals.applied(rt, getattr(within.content.context(), name), *numbers)

    return calculate


def _paid(function: Callable[[Decimal], Value]) -> Code:
    def read(rt: Runtime, number: Decimal) -> Value:
        rt.charge(4 * decimals.weight(number))
        return function(number)

    return read


def _move_point(rt: Runtime, number: Decimal, places: int) -> Decimal:
    moved = decimals.applied(rt, EXACT.multiply, number, _unit(-places))
    return _set_scale(rt, moved, 0) if places and _scale(moved) < 0 else moved


def _power(rt: Runtime, number: Decimal, exponent: int, context: decimal.Context = EXACT) -> Decimal:
    if not -999_999_999 <= exponent <= 999_999_999 or (exponent < 0 and (context is EXACT or not number)):
        raise wrong("an exponent from 0 to 999,999,999", exponent, "arithmetic_error")
    if exponent and not number:  # Python would drop the scale
        return decimals.applied(rt, EXACT.multiply, Decimal(0), _unit(_scale(number) * exponent))
    rt.charge(min(abs(exponent) * decimals.weight(number), context.prec))
    return decimals.applied(rt, context.power, number, Decimal(exponent)) if exponent else Decimal(1)


def _whole(bits: int, number: Decimal) -> int:
    integer = decimals.as_integer(number)
    if integer is None:
        raise wrong("a whole number", number, "arithmetic_error")
    return fitted(integer, bits)


def _new(rt: Runtime, source: Value) -> Decimal:
    """Unlike `bigdec`, Java's constructor keeps every digit of a float's binary value."""
    is_float = type(source) is float and decimals.is_finite(source)
    return bigdec(rt, Decimal.from_float(source) if is_float else source)


MODE = JavaClass(
    "RoundingMode",
    [RoundingMode],
    """How a decimal is rounded.
    (.setScale 2.5M 0 RoundingMode/HALF_EVEN) ; => 2M""",
)
MODE.constants.update({name: RoundingMode(name) for name in ROUNDINGS})
MODE.add_statics({"valueOf(String)": _mode_named})

CONTEXT = JavaClass(
    "MathContext",
    [MathContext],
    """A number of digits, and how to round to them.
    (.round 12.345M (MathContext. 3)) ; => 12.3M""",
)
CONTEXT.constants.update(
    {
        "DECIMAL32": MathContext(Precision(7, "HALF_EVEN")),
        "DECIMAL64": MathContext(Precision(16, "HALF_EVEN")),
        "DECIMAL128": MathContext(Precision(34, "HALF_EVEN")),
        "UNLIMITED": MathContext(Precision(0, "HALF_UP")),
    }
)
CONTEXT.add_statics({"new(int)": _math_context, "new(int, RoundingMode)": _math_context})

DECIMAL = JavaClass(
    "BigDecimal",
    [Decimal],
    """An exact decimal, as `19.99M` and `bigdec` give.
    (.setScale 2.345M 2 RoundingMode/HALF_UP) ; => 2.35M
    (.divide 10M 3M 2 RoundingMode/DOWN) ; => 3.33M""",
)
DECIMAL.constants.update({"ZERO": Decimal(0), "ONE": Decimal(1), "TWO": Decimal(2), "TEN": Decimal(10)})
DECIMAL.constants.update({f"ROUND_{name}": number for number, name in enumerate(ROUNDINGS)})
DECIMAL.add_statics(
    {
        "new(String)": _new,
        "new(Number)": _new,
        "new(Object, MathContext)": lambda rt, x, within: _within("plus")(rt, _new(rt, x), within),
        "valueOf(Number)": bigdec,
        "valueOf(int, int)": lambda rt, n, scale: _exact("multiply")(rt, Decimal(n), _unit(scale)),
    }
)
DECIMAL.add_methods(
    {
        "abs()": _exact("abs"),
        "add(BigDecimal)": _exact("add"),
        "add(BigDecimal, MathContext)": _within("add"),
        "divide(BigDecimal)": _divide,
        "divide(BigDecimal, MathContext)": _divide_within,
        "divide(BigDecimal, Object)": lambda rt, x, y, mode: _divide_to_scale(rt, x, y, _scale(x), mode),
        "divide(BigDecimal, int, Object)": _divide_to_scale,
        "intValueExact()": _paid(functools.partial(_whole, 32)),
        "longValueExact()": _paid(functools.partial(_whole, 64)),
        "max(BigDecimal)": lambda rt, x, y: x if compare(rt, x, y) >= 0 else y,
        "min(BigDecimal)": lambda rt, x, y: x if compare(rt, x, y) <= 0 else y,
        "movePointLeft(int)": lambda rt, number, places: _move_point(rt, number, -places),
        "movePointRight(int)": _move_point,
        "multiply(BigDecimal)": _exact("multiply"),
        "multiply(BigDecimal, MathContext)": _within("multiply"),
        "negate()": _exact("minus"),
        "pow(int)": _power,
        "pow(int, MathContext)": lambda rt, x, n, within: _power(rt, x, n, within.content.context()),
        "precision()": _paid(lambda number: len(number.as_tuple().digits)),
        "remainder(BigDecimal)": rem,
        "round(MathContext)": _within("plus"),
        "scale()": _paid(_scale),
        "setScale(int)": _set_scale,
        "setScale(int, Object)": _set_scale,
        "signum()": lambda number: (number > 0) - (number < 0),
        "stripTrailingZeros()": _exact("normalize"),
        "subtract(BigDecimal)": _exact("subtract"),
        "subtract(BigDecimal, MathContext)": _within("subtract"),
        "toBigInteger()": _paid(int),
        "toPlainString()": _paid(lambda number: f"{number:f}"),
        "unscaledValue()": _paid(lambda number: int(EXACT.scaleb(number, _scale(number)))),
    }
)
