"""Amounts of time: a Duration is elapsed time, and a Period is a stretch of the calendar."""

import re
from datetime import date

from ...values.types import Moment
from .basics import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Helper,
    add_months,
    failure,
    month_length,
    month_number,
    nanos_of_fraction,
    quotient,
    unreadable,
)

_NUMBER = r"([-+]?[0-9]{1,19})"
_DURATION = re.compile(
    rf"([-+]?)P(?=.)(?:{_NUMBER}D)?(?:T(?=.)(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}(?:[.,]([0-9]{{0,9}}))?S)?)?",
    re.IGNORECASE,
)
_PERIOD = re.compile(
    rf"([-+]?)P(?=.)(?:{_NUMBER}Y)?(?:{_NUMBER}M)?(?:{_NUMBER}W)?(?:{_NUMBER}D)?", re.IGNORECASE
)
_MOST_NANOS = 2**63 * SECOND
_LEAST_NANOS = -_MOST_NANOS


def _overflow() -> Exception:
    return failure("would give an amount of time that is too large.", java_class="ArithmeticException")


class Duration(Moment):
    """Nanoseconds."""

    __slots__ = ()

    def __init__(self, nanos: int) -> None:
        if not _LEAST_NANOS <= nanos < _MOST_NANOS:
            raise _overflow()
        self.content = nanos

    def whole(self, unit: int) -> int:
        """Java counts a second or more from the whole seconds, which it rounds down."""
        if self.content >= 0:
            return self.content // unit
        nanos = self.content if unit < SECOND else self.content // SECOND * SECOND
        return quotient(nanos, unit)

    def __str__(self) -> str:
        minutes, nanos = divmod(abs(self.content), MINUTE)
        seconds = f"{nanos // SECOND}.{nanos % SECOND:09}".rstrip("0").rstrip(".")
        amounts = {"H": str(minutes // 60), "M": str(minutes % 60), "S": seconds}
        sign = "-" if self.content < 0 else ""
        written = [sign + amount + unit for unit, amount in amounts.items() if amount != "0"]
        return "PT" + ("".join(written) or "0S")

    def as_argument(self) -> str:
        """ISO 8601 has one sign, in front."""
        return f"-{Duration(-self.content)}" if self.content < 0 else str(self)


class Period(Helper):
    __slots__ = ("days", "months", "years")

    def __init__(self, years: int = 0, months: int = 0, days: int = 0) -> None:
        self.years = years
        self.months = months
        self.days = days
        self.content = years, months, days
        if abs(years) >= 2**31 or abs(months) >= 2**31 or abs(days) >= 2**31:
            raise _overflow()

    @property
    def total_months(self) -> int:
        return self.years * 12 + self.months

    def times(self, factor: int) -> "Period":
        return Period(self.years * factor, self.months * factor, self.days * factor)

    def plus(self, other: "Period") -> "Period":
        return Period(self.years + other.years, self.months + other.months, self.days + other.days)

    def normalized(self) -> "Period":
        return _in_years(self.total_months, self.days)

    def __str__(self) -> str:
        written = [f"{amount}{unit}" for amount, unit in zip(self.content, "YMD") if amount]
        return "P" + ("".join(written) or "0D")


def _in_years(months: int, days: int) -> Period:
    years = quotient(months, 12)
    return Period(years, months - 12 * years, days)


def period_between(start: date, end: date) -> Period:
    months = month_number(end) - month_number(start)
    days = end.day - start.day
    if months > 0 and days < 0:
        months -= 1
        days = (end - add_months(start, months)).days
    elif months < 0 and days > 0:
        months += 1
        days -= month_length(end.year, end.month)
    return _in_years(months, days)


def parse_duration(text: str) -> Duration:
    match = _DURATION.fullmatch(text)
    if match is None:
        raise unreadable(text, 'a duration such as "PT1H30M"')
    sign, days, hours, minutes, seconds, fraction = match.groups("0")
    nanos = int(days) * DAY + int(hours) * HOUR + int(minutes) * MINUTE + int(seconds) * SECOND
    nanos += nanos_of_fraction(fraction) * (-1 if seconds.startswith("-") else 1)
    return Duration(-nanos if sign == "-" else nanos)


def parse_period(text: str) -> Period:
    match = _PERIOD.fullmatch(text)
    if match is None:
        raise unreadable(text, 'a period such as "P1Y2M10D"')
    sign, years, months, weeks, days = match.groups("0")
    return Period(int(years), int(months), int(weeks) * 7 + int(days)).times(-1 if sign == "-" else 1)
