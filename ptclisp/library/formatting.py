"""Formatting"""

import decimal
import math
import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..values import decimals
from ..values.printer import as_text
from ..values.types import NUMBERS, Value
from .declare import Text, builtin, truthy
from .text import char, joined

_SPECIFIER = re.compile(r"%(?:([1-9]\d{0,3})\$)?([-#+ 0,(]*+)(\d{0,12})(?:\.(\d{1,12}))?(.?)", re.DOTALL)
_MAX_PRECISION = 1000
_MAX_SPECIFIERS = 10_000


@builtin("format")
def format_(rt: Runtime, template: Text, *values: Value) -> str:
    """Fill in a template as Java does: %s %d %f %e %x %o %b %c %n, with flags, widths and precision.
    (format "%-4s|%,.2f" "ab" 1234.565) ; => "ab  |1,234.57"
    """
    specifiers, tail = (_parsed if len(template) < 1000 else _parsed.__wrapped__)(template)
    rt.charge(4 * len(specifiers))
    pieces = []
    for before, written, index, flags, width, precision, conversion in specifiers:
        if written in ("%s", "%d") and index < len(values):
            value = values[index]
            if (type(value) is int and value.bit_length() < 64) or (type(value) is str and written == "%s"):
                pieces += before, str(value)
                continue
        if width > 100:
            rt.reserve_text(width)
        if conversion in "%n":
            text = "%" if conversion == "%" else "\n"
        elif index >= len(values):
            raise fault("has no value for {} in its template. Give one for each.", written)
        else:
            text = _converted(rt, values[index], conversion.lower(), flags, width, precision)
            text = text.upper() if conversion < "a" else text
        pieces += before, text.ljust(width) if "-" in flags else text.rjust(width)
    pieces.append(tail)
    return joined(rt, pieces)


@lru_cache(maxsize=128)
def _parsed(template: str) -> tuple[list[tuple[Any, ...]], str]:
    specifiers = []
    start = 0
    following = 0
    for match in _SPECIFIER.finditer(template):
        position, flags, width, precision, conversion = match.groups()
        if not conversion or conversion not in "sSdfeExXobBcC%n":
            raise fault("cannot use {}. It knows %s %d %f %e %x %o %b %c and %n; write %% for a %.", match[0])
        if len(specifiers) == _MAX_SPECIFIERS:
            raise fault(f"takes a template with at most {_MAX_SPECIFIERS:,} places. Use str/join.")
        index = int(position) - 1 if position else following
        following += not position and conversion not in "%n"
        sizes = int(width or 0), precision and int(precision)
        specifiers.append((template[start : match.start()], match[0], index, flags, *sizes, conversion))
        start = match.end()
    return specifiers, template[start:]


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
        whole, prefix = (int(value) % 2**64, "") if -(2**63) <= value < 0 else (abs(int(value)), prefix)
        digits, prefix = (
            format(whole, conversion),
            prefix + ("0x" if conversion == "x" else "0") * ("#" in flags),
        )
    else:
        size = value.copy_abs() if type(value) is Decimal else abs(value)
        digits = _decimal(size, conversion, grouping, 6 if precision is None else precision)
    suffix = ")" * (prefix == "(")
    return prefix + (digits.rjust(width - len(prefix + suffix), "0") if "0" in flags else digits) + suffix


def _decimal(number: decimals.Number, conversion: str, grouping: str, precision: int) -> str:
    """Java rounds the shortest digits of a float, halves upwards, where Python rounds its exact value."""
    # The two agree unless those digits end just after the last place, or the places outrun them.
    modest = conversion == "f" and type(number) is float and precision < 7 and 1e-4 <= number < 1e8
    if modest and len(repr(number).partition(".")[2]) != precision + 1:
        return format(number, f"{grouping}.{precision}f")
    if precision > _MAX_PRECISION:
        raise wrong(
            f"a precision of at most {_MAX_PRECISION}", precision, java_class="IllegalFormatException"
        )
    with decimal.localcontext(decimals.EXACT, rounding=decimal.ROUND_HALF_UP):
        text = format(decimals.of(number), f"{grouping}.{precision}{conversion}")
    digits, _, exponent = text.partition("e")
    return f"{digits}e{int(exponent) if number else 0:+03}" if exponent else text
