"""Formatting"""

import decimal
import math
import re
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..values import decimals
from ..values.printer import as_text
from ..values.types import ABSENT, NUMBERS, Value
from .declare import UnreadText, builtin, truthy
from .text import char, joined

_SPECIFIER = re.compile(
    r"%(?:(?P<position>[1-9]\d{0,3})\$)?(?P<flags>[-#+ 0,(]*+)(?P<width>\d{0,12})"
    r"(?:\.(?P<precision>\d{1,12}))?(?P<conversion>.?)",
    re.DOTALL,
)
# The conversions that Python shares with Java: the types of their values, and the flags that they may have.
_NUMBER_FLAGS = ("", "-", "0", ",", "-,", "+", "+,")
_USUAL = {
    "s": ({str, int}, ("", "-")),
    "d": ({int}, _NUMBER_FLAGS),
    "f": ({float, int}, _NUMBER_FLAGS),
}
# The conversions that take no value.
_SIGNS = {"%": "%", "n": "\n"}
_EXACT_IN_FLOAT = 2**53
# With usual values, a template that costs less than this gives a text that needs no room set aside.
_MODEST_FUEL = 100
_NARROW = 100
_MAX_PRECISION = 1000
_MAX_SPECIFIERS = 10_000


class _Specifier:
    """One place in a template, with the text before it."""

    __slots__ = ("before", "conversion", "flags", "in_python", "index", "precision", "scale", "usual_kinds",
                 "width", "written")  # fmt: skip

    def __init__(self, before: str, match: re.Match[str], index: int) -> None:
        self.before = before
        self.written = match[0]
        self.index = index
        self.conversion = match["conversion"]
        self.flags = match["flags"]
        self.width = int(match["width"] or 0)
        self.precision = int(match["precision"]) if match["precision"] else None
        # For modest values of these types, `in_python` writes the text before and then what Java does.
        self.usual_kinds: Collection[type] = ()
        self.in_python: Callable[[Value], str] = str
        # Moves the last place that is written to the units.
        self.scale: float = 1
        kinds, flags = _USUAL.get(self.conversion, ((), ()))
        places = 6 if self.precision is None else self.precision
        if self.flags not in flags or self.width > _NARROW:
            return
        if self.conversion == "f" and places <= 12:
            self.scale = 10.0**places
            self._share(kinds, f".{places}f")
        elif self.precision is None:
            self._share(kinds, self.conversion)

    def _share(self, kinds: Collection[type], conversion: str) -> None:
        """`%` is the quicker, but cannot group digits."""
        self.usual_kinds = kinds
        width = self.width or ""
        if "," in self.flags:
            before = self.before.replace("{", "{{").replace("}", "}}")
            flags = self.flags.replace("-", "<").replace(",", "")
            self.in_python = f"{before}{{:{flags}{width},{conversion}}}".format
        else:
            self.in_python = f"{self.before.replace('%', '%%')}%{self.flags}{width}{conversion}".__mod__


class _Plan(NamedTuple):
    specifiers: list[_Specifier]
    tail: str
    # How many values it reads.
    needed: int
    # For all but the values that are unusual, which pay for themselves.
    fuel: int


@builtin("format")
def format_(rt: Runtime, template: UnreadText, *values: Value) -> str:
    """Fill in a template as Java does: %s %d %f %e %x %o %b %c %n, with flags, widths and precision.
    (format "%-4s|%,.2f" "ab" 1234.565) ; => "ab  |1,234.57"
    """
    specifiers, tail, needed, fuel = _recent_plan(template) if len(template) < 1000 else _plan(template)
    rt.fuel -= fuel
    if rt.fuel < 0:
        rt.refuel()
    if len(values) < needed:
        values += (ABSENT,) * (needed - len(values))
    pieces = []
    is_modest = fuel < _MODEST_FUEL
    for specifier in specifiers:
        value = values[specifier.index]
        if type(value) not in specifier.usual_kinds:
            is_usual = False
        elif type(value) is str:
            is_usual = len(value) < 200
        elif type(value) is int:
            is_usual = -_EXACT_IN_FLOAT < value < _EXACT_IN_FLOAT
        else:
            # Java rounds the shortest digits of a float, halves upwards, and Python its exact value. The two
            # agree unless the number is close to a half of the last place, or the places outrun its digits.
            scaled = value * specifier.scale
            is_usual = -1e12 < scaled < 1e12 and not 0.499 < scaled % 1.0 < 0.501
        if is_usual:
            pieces.append(specifier.in_python(value))
        else:
            pieces += specifier.before, _filled(rt, specifier, value)
            is_modest = False
    pieces.append(tail)
    return "".join(pieces) if is_modest else joined(rt, pieces)


def _filled(rt: Runtime, specifier: _Specifier, value: Value) -> str:
    conversion = specifier.conversion
    width = specifier.width
    if width > _NARROW:
        rt.reserve_text(width)
    if conversion in _SIGNS:
        text = _SIGNS[conversion]
    elif value is ABSENT:
        raise fault("has no value for {} in its template. Give one for each.", specifier.written)
    else:
        text = _converted(rt, value, conversion.lower(), specifier.flags, width, specifier.precision)
        text = text.upper() if conversion < "a" else text
    return text.ljust(width) if "-" in specifier.flags else text.rjust(width)


def _plan(template: str) -> _Plan:
    specifiers = []
    before = ""
    start = 0
    following = 0
    for count, match in enumerate(_SPECIFIER.finditer(template)):
        conversion = match["conversion"]
        if not conversion or conversion not in "sSdfeExXobBcC%n":
            raise fault("cannot use {}. It knows %s %d %f %e %x %o %b %c and %n; write %% for a %.", match[0])
        if count == _MAX_SPECIFIERS:
            raise fault(f"takes a template with at most {_MAX_SPECIFIERS:,} places. Use str/join.")
        before += template[start : match.start()]
        start = match.end()
        if conversion in _SIGNS and not match["width"]:
            before += _SIGNS[conversion]
            continue
        position = match["position"]
        index = int(position) - 1 if position else following
        following += not position and conversion not in _SIGNS
        specifiers.append(_Specifier(before, match, index))
        before = ""
    needed = max((specifier.index + 1 for specifier in specifiers), default=0)
    fuel = 4 * template.count("%") + (len(template) >> 4)
    return _Plan(specifiers, before + template[start:], needed, fuel)


_recent_plan = lru_cache(maxsize=128)(_plan)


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
