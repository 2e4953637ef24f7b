"""Formatting"""

import math
import re

from ..errors import fault, wrong
from ..printer import as_text
from ..runtime import Runtime
from ..values import NUMBERS, Value
from .declare import Text, builtin, truthy
from .text import char, joined

_SPECIFIER = re.compile(r"%(?:([1-9]\d{0,3})\$)?([-#+ 0,(]*+)(\d{0,12})(?:\.(\d{1,12}))?(.?)", re.DOTALL)
_MAX_PRECISION = 1000


@builtin("format")
def format_(rt: Runtime, template: Text, *values: Value) -> str:
    """Fill in a template as Java does: %s %d %f %e %x %o %b %c %n, with flags, widths and precision.
    (format "%-4s|%,.2f" "ab" 1234.565) ; => "ab  |1,234.57"
    """
    pieces, start, following = [], 0, 0
    for match in _SPECIFIER.finditer(template):
        position, flags, width, precision, conversion = match.groups()
        size = int(width or 0)
        rt.reserve_text(size + 512, True)
        if conversion in ("%", "n"):
            text = "%" if conversion == "%" else "\n"
        elif conversion and conversion in "sSdfeExXobBcC":
            index = int(position) - 1 if position else following
            following += not position
            if index >= len(values):
                raise fault("has no value for {} in its template. Give one for each.", match[0])
            text = _converted(
                rt, values[index], conversion.lower(), flags, size, precision and int(precision)
            )
            text = text.upper() if conversion.isupper() else text
        else:
            raise fault("cannot use {}. It knows %s %d %f %e %x %o %b %c and %n; write %% for a %.", match[0])
        pieces += template[start : match.start()], text.ljust(size) if "-" in flags else text.rjust(size)
        start = match.end()
    return joined(rt, [*pieces, template[start:]])


def _converted(rt: Runtime, value: Value, conversion: str, flags: str, width: int, precision: Value) -> str:
    if conversion in "sb":
        text = as_text(rt, value if conversion == "s" else truthy(value))
        rt.charge(len(text) >> 4)
        return text[:precision]
    if value is None:
        return "null"
    if conversion == "c":
        return char(rt, value)
    if type(value) not in NUMBERS or (conversion in "dxo" and value % 1 != 0):
        raise wrong(f"{'a whole' if conversion in 'dxo' else 'a'} number for %{conversion}", value)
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
        digits = _decimal(abs(value), conversion, grouping, 6 if precision is None else precision)
    suffix = ")" * (prefix == "(")
    return prefix + (digits.rjust(width - len(prefix + suffix), "0") if "0" in flags else digits) + suffix


def _decimal(number: int | float, conversion: str, grouping: str, precision: int) -> str:
    """Java rounds the shortest digits of a float, halves upwards, where Python rounds its exact value."""
    import decimal

    if precision > _MAX_PRECISION:
        raise wrong(f"a precision of at most {_MAX_PRECISION}", precision)
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        text = format(decimal.Decimal(repr(number)), f"{grouping}.{precision}{conversion}")
    digits, _, exponent = text.partition("e")
    return f"{digits}e{int(exponent) if number else 0:+03}" if exponent else text
