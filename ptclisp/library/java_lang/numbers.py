"""The members of Integer, Long, Double and Math that have no builtin of their own."""

import math
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from ...errors import fault, wrong
from ...runtime.budgets import Runtime
from ...values import decimals
from ...values.equality import compare
from ...values.printer import as_text
from ...values.types import NUMBERS, Code, Keyword, Value
from ..arithmetic import add, multiply, subtract
from ..classes import JavaClass

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def fitted(number: int, bits: int) -> int:
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise fault(f"cannot fit {{}} in {bits} bits.", number, reason="arithmetic_error")
    return number


def _in_radix(bits: int, number: int, radix: int = 10) -> str:
    if not 2 <= radix <= 36:
        raise wrong("a radix from 2 to 36", radix, "java_domain_error")
    digits = ""
    rest = abs(fitted(number, bits))
    while rest:
        rest, digit = divmod(rest, radix)
        digits = _DIGITS[digit] + digits
    return ("-" if number < 0 else "") + (digits or "0")


def _unsigned(bits: int, number: int) -> int:
    return fitted(number, bits) % (1 << bits)


def _whole_class(name: str, bits: int, example: str) -> None:
    made = JavaClass(
        name, [], f"Integers of {bits} bits. Parsing is among Java's numbers and strings.\n{example}"
    )
    made.add_statics(
        {
            "bitCount(int)": lambda n: _unsigned(bits, n).bit_count(),
            "compare(Number, Number)": compare,
            "max(int, int)": max,
            "min(int, int)": min,
            "signum(int)": lambda n: (n > 0) - (n < 0),
            "sum(int, int)": lambda rt, x, y: fitted(x + y, bits),
            "toBinaryString(int)": lambda n: f"{_unsigned(bits, n):b}",
            "toHexString(int)": lambda n: f"{_unsigned(bits, n):x}",
            "toOctalString(int)": lambda n: f"{_unsigned(bits, n):o}",
            "toString(int)": partial(_in_radix, bits),
            "toString(int, int)": partial(_in_radix, bits),
        }
    )


def _narrowed(bits: int) -> Code:
    """Java's cast: a float stops at the ends of the range, and any other number wraps round."""
    half = 1 << bits - 1

    def narrow(rt: Runtime, number: Value) -> int:
        if type(number) is float:
            return int(max(-half, min(number, half - 1))) if number == number else 0
        if type(number) is Decimal:
            rt.charge(decimals.weight(number))
        return (int(number) + half) % (2 * half) - half

    return narrow


NUMBER = JavaClass("Number", NUMBERS, "Any number.\n(.intValue 2.9M) ; => 2")
NUMBER.add_methods(
    {
        "compareTo(Number)": compare,
        "doubleValue()": float,
        "floatValue()": float,
        "intValue()": _narrowed(32),
        "longValue()": _narrowed(64),
    }
)
COMPARABLE = JavaClass("Comparable", [bool, Keyword], "A keyword or boolean.\n(.compareTo :a :b) ; => -1")
COMPARABLE.add_methods({"compareTo(Comparable)": compare})

_whole_class("Integer", 32, '(Integer/toBinaryString 5) ; => "101"')
_whole_class("Long", 64, '(Long/toString 255 16) ; => "ff"')

DOUBLE = JavaClass(
    "Double", [], "Floats. Parsing is among Java's numbers and strings.\n(Double/isFinite 1.5) ; => true"
)
DOUBLE.constants.update({"MIN_VALUE": math.ulp(0.0), "MIN_NORMAL": sys.float_info.min})
DOUBLE.add_statics(
    {
        "compare(Number, Number)": compare,
        "isFinite(Number)": decimals.is_finite,
        "toString(Number)": lambda rt, x: as_text(rt, float(x)),
    }
)


def _exactly(operation: Callable[..., Value]) -> Code:
    return lambda rt, x, y: fitted(operation(rt, x, y), 64)


def _log1p(x: Value) -> float:
    if x > -1 or x != x:
        return math.log1p(x)
    return -math.inf if x == -1 else math.nan


def _unbounded(function: Callable[[float], float], sign: Callable[[float], float]) -> Callable[..., float]:
    """Java gives an infinity where Python raises."""

    def apply(x: Value) -> float:
        try:
            return function(x)
        except OverflowError:
            return math.copysign(math.inf, sign(x))

    return apply


MATH = JavaClass(
    "Math", [], "Its other functions are among the arithmetic.\n(Math/multiplyExact 6 7) ; => 42"
)
MATH.add_statics(
    {
        "addExact(int, int)": _exactly(add),
        "copySign(Number, Number)": math.copysign,
        "cosh(Number)": _unbounded(math.cosh, abs),
        "expm1(Number)": _unbounded(math.expm1, abs),
        "log1p(Number)": _log1p,
        "multiplyExact(int, int)": _exactly(multiply),
        "sinh(Number)": _unbounded(math.sinh, float),
        "subtractExact(int, int)": _exactly(subtract),
        "tanh(Number)": math.tanh,
        "toIntExact(int)": lambda n: fitted(n, 32),
    }
)
