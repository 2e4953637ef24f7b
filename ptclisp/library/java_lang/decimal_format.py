"""DecimalFormat, for patterns such as `$#,##0.00` and `0.0%`."""

import re
from decimal import Decimal
from typing import NamedTuple

from ...errors import wrong
from ...limits import MAX_INTEGER_DIGITS
from ...runtime.budgets import Runtime
from ...values import decimals
from ...values.types import Opaque, Value
from ..classes import JavaClass

# Text around the digits may not hold the marks that Java gives other meanings to.
_AFFIX = r"[^#0-9,.;'‰¤E]{0,40}"
_PATTERN = rf"({_AFFIX})((?:[#,]{{0,20}}[0,]{{0,20}})(?<!,))(?:\.(?=[0#])(0{{0,20}})(#{{0,20}}))?({_AFFIX})"


class _Layout(NamedTuple):
    prefix: str
    least_whole_digits: int
    # How many digits stand between commas, or 0.
    group: int
    least_places: int
    most_places: int
    suffix: str


class DecimalFormat(Opaque):
    """Its content is a `_Layout`."""

    __slots__ = ()
    kind = "java_object"

    def __str__(self) -> str:
        return "java.text.DecimalFormat"


def _new(pattern: str) -> DecimalFormat:
    match = re.fullmatch(_PATTERN, pattern)
    if not match or not match[2] or pattern.count("%") > 1:
        raise wrong(
            'a pattern such as "$#,##0.00" or "0.0%". For others, use format', pattern, "java_domain_error"
        )
    prefix, whole, places, optional_places, suffix = match.groups("")
    _, comma, last_group = whole.rpartition(",")
    least_whole_digits = whole.count("0")
    if optional_places and not places:  # Java reads #.## as 0.##
        least_whole_digits = max(least_whole_digits, 1)
    group = len(last_group) if comma else 0
    return DecimalFormat(
        _Layout(prefix, least_whole_digits, group, len(places), len(places + optional_places), suffix)
    )


def _grouped(digits: str, size: int) -> str:
    if not size:
        return digits
    groups = [digits[max(end - size, 0) : end] for end in range(len(digits), 0, -size)]
    return ",".join(reversed(groups))


def _format(rt: Runtime, formatter: DecimalFormat, number: Value) -> str:
    layout = formatter.content
    if not decimals.is_finite(number):
        raise wrong("a finite number", number, "java_domain_error")
    if "%" in layout.prefix + layout.suffix:
        number = decimals.multiply(rt, number, 100) if type(number) is Decimal else number * 100
    # Unlike `format`, this rounds a float's binary value, and halves go to the even digit.
    exact = number if type(number) is Decimal else Decimal.from_float(number)
    context = decimals.Precision(MAX_INTEGER_DIGITS, "HALF_EVEN").context()
    rounded = decimals.applied(
        rt, context.quantize, exact.copy_abs(), Decimal((0, (1,), -layout.most_places))
    )
    whole, _, places = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(layout.least_whole_digits)
    places = places.rstrip("0").ljust(layout.least_places, "0")
    digits = _grouped(whole, layout.group) + (f".{places}" if places else "")
    sign = "-" if exact.is_signed() else ""
    return f"{sign}{layout.prefix}{digits or 0}{layout.suffix}"


FORMAT = JavaClass(
    "DecimalFormat",
    [DecimalFormat],
    """A layout for numbers, in English. Halves go to the even digit.
    (.format (java.text.DecimalFormat. "$#,##0.00") 1234.5) ; => "$1,234.50\"""",
)
FORMAT.add_statics({"new(String)": _new})
FORMAT.add_methods({"format(Number)": _format})
