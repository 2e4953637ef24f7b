"""Formatting"""

import decimal
import math
import re
from decimal import Decimal
from functools import lru_cache

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..values import decimals
from ..values.printer import as_text
from ..values.types import NUMBERS, Value
from .declare import Text, builtin, truthy
from .text import char, joined

_SPECIFIER = re.compile(
    r"%(?:(?P<position>[1-9]\d{0,3})\$)?(?P<flags>[-#+ 0,(]*+)(?P<width>\d{0,12})"
    r"(?:\.(?P<precision>\d{1,12}))?(?P<conversion>.?)",
    re.DOTALL,
)
# The conversions that Python shares with Java: the type of their values, and the flags that they may have.
_NUMBER_FLAGS = ("", "-", "0", ",", "-,")
_USUAL = {"s": (str, ("", "-")), "d": (int, _NUMBER_FLAGS), "f": (float, _NUMBER_FLAGS)}
_NARROW = 100
_MAX_PRECISION = 1000
_MAX_SPECIFIERS = 10_000


class _Specifier:
    """One place in a template, with the text before it."""

    __slots__ = ("before", "conversion", "flags", "in_python", "index", "precision", "usual_kind", "width",
                 "written")  # fmt: skip

    def __init__(self, before: str, match: re.Match[str], index: int) -> None:
        self.before = before
        self.written = match[0]
        self.index = index
        self.conversion = match["conversion"]
        self.flags = match["flags"]
        self.width = int(match["width"] or 0)
        self.precision = int(match["precision"]) if match["precision"] else None
        # For values of this type, Python's own `format` writes what Java does.
        self.usual_kind: type | None = None
        self.in_python = ""
        kind, flags = _USUAL.get(self.conversion, (None, ()))
        if self.flags in flags and self.width <= _NARROW and (self.precision is None or kind is float):
            self.usual_kind = kind
            self.in_python = self._in_python()

    def _in_python(self) -> str:
        alignment = "<" if "-" in self.flags else "0" if "0" in self.flags else ">"
        padding = f"{alignment}{self.width}" if self.width else ""
        grouping = "," if "," in self.flags else ""
        places = "" if self.precision is None else f".{self.precision}f"
        return padding + grouping + places


@builtin("format")
def format_(rt: Runtime, template: Text, *values: Value) -> str:
    """Fill in a template as Java does: %s %d %f %e %x %o %b %c %n, with flags, widths and precision.
    (format "%-4s|%,.2f" "ab" 1234.565) ; => "ab  |1,234.57"
    """
    specifiers, tail = (_parsed if len(template) < 1000 else _parsed.__wrapped__)(template)
    rt.charge(4 * len(specifiers))
    pieces = []
    for specifier in specifiers:
        pieces.append(specifier.before)
        value: Value = values[specifier.index] if specifier.index < len(values) else None
        kind = type(value)
        is_usual = kind is specifier.usual_kind and (
            kind is str
            or (kind is int and value.bit_length() < 64)
            or (kind is float and _rounds_as_in_java(value, specifier.precision))
        )
        pieces.append(format(value, specifier.in_python) if is_usual else _filled(rt, specifier, values))
    pieces.append(tail)
    return joined(rt, pieces)


def _filled(rt: Runtime, specifier: _Specifier, values: tuple[Value, ...]) -> str:
    conversion = specifier.conversion
    width = specifier.width
    if width > _NARROW:
        rt.reserve_text(width)
    if conversion in "%n":
        text = "%" if conversion == "%" else "\n"
    elif specifier.index >= len(values):
        raise fault("has no value for {} in its template. Give one for each.", specifier.written)
    else:
        value = values[specifier.index]
        text = _converted(rt, value, conversion.lower(), specifier.flags, width, specifier.precision)
        text = text.upper() if conversion < "a" else text
    return text.ljust(width) if "-" in specifier.flags else text.rjust(width)


@lru_cache(maxsize=128)
def _parsed(template: str) -> tuple[list[_Specifier], str]:
    specifiers = []
    start = 0
    following = 0
    for match in _SPECIFIER.finditer(template):
        conversion = match["conversion"]
        if not conversion or conversion not in "sSdfeExXobBcC%n":
            raise fault("cannot use {}. It knows %s %d %f %e %x %o %b %c and %n; write %% for a %.", match[0])
        if len(specifiers) == _MAX_SPECIFIERS:
            raise fault(f"takes a template with at most {_MAX_SPECIFIERS:,} places. Use str/join.")
        position = match["position"]
        index = int(position) - 1 if position else following
        following += not position and conversion not in "%n"
        specifiers.append(_Specifier(template[start : match.start()], match, index))
        start = match.end()
    return specifiers, template[start:]


def _rounds_as_in_java(number: float, precision: int | None) -> bool:
    """Java rounds the shortest digits of a float, halves upwards, where Python rounds its exact value.

    The two agree unless the number is close to a half of the last place, or the places outrun its digits.
    """
    if precision is None or precision > 12:
        return False
    scaled = abs(number) * 10**precision
    return scaled < 1e12 and not 0.499 < scaled % 1 < 0.501


def _converted(rt: Runtime, value: Value, conversion: str, flags: str, width: int, precision: Value) -> str:
    if conversion in "sb":
        text = as_text(rt, value if conversion == "s" else truthy(value))
        rt.charge(len(text) >> 4)
        return text[:precision]
    if not flags and conversion == "d" and type(value) is int and value.bit_length() < 64:
        return str(value)
    if value is None:
        return "null"
    if conversion == "c":
        return char(rt, value)
    if type(value) not in NUMBERS or (conversion in "dxo" and decimals.as_integer(value) is None):
        raise wrong(
            f"{'a whole' if conversion in 'dxo' else 'a'} number for %{conversion}",
            value,
            java_class="IllegalFormatException",
        )
    if type(value) is float and not math.isfinite(value):
        return as_text(rt, value)
    negative = value < 0 or (type(value) is float and math.copysign(1, value) < 0)
    prefix = (
        "(" if negative and "(" in flags else "-" if negative else next((s for s in "+ " if s in flags), "")
    )
    grouping = "," * ("," in flags)
    rt.charge(16 + (abs(int(value)).bit_length() >> 2))
    if conversion == "d":
        digits = format(abs(int(value)), grouping)
    elif conversion in "xo":
        # Java writes a negative long in two's complement.
        is_negative_long = -(2**63) <= value < 0
        digits = format(int(value) % 2**64 if is_negative_long else abs(int(value)), conversion)
        prefix = "" if is_negative_long else prefix
        if "#" in flags:
            prefix += "0x" if conversion == "x" else "0"
    else:
        size = value.copy_abs() if type(value) is Decimal else abs(value)
        digits = _decimal(size, conversion, grouping, 6 if precision is None else precision)
    suffix = ")" * (prefix == "(")
    return prefix + (digits.rjust(width - len(prefix + suffix), "0") if "0" in flags else digits) + suffix


def _decimal(number: decimals.Number, conversion: str, grouping: str, precision: int) -> str:
    """Java rounds the shortest digits of a float, halves upwards."""
    if precision > _MAX_PRECISION:
        raise wrong(
            f"a precision of at most {_MAX_PRECISION}", precision, java_class="IllegalFormatException"
        )
    with decimal.localcontext(decimals.EXACT, rounding=decimal.ROUND_HALF_UP):
        text = format(decimals.of(number), f"{grouping}.{precision}{conversion}")
    digits, _, exponent = text.partition("e")
    return f"{digits}e{int(exponent) if number else 0:+03}" if exponent else text
