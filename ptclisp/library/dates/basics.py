"""What all of the date classes rest on: lengths of time, the calendar, enums and errors."""

import calendar
from datetime import date
from typing import ClassVar, Self

from ...errors import LispError, fault
from ...values.types import Moment, Opaque, Value

# In nanoseconds.
MICRO = 1000
MILLI = 1000 * MICRO
SECOND = 1000 * MILLI
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
_LAST_ORDINAL = date.max.toordinal()
# Longer text is no date, and is refused unread.
MAX_TEXT = 1000


def failure(message: str, *values: Value, java_class: str = "DateTimeException") -> LispError:
    error = fault(message, *values, reason="java_domain_error")
    error.java_class = java_class
    return error


def unreadable(text: str, expected: str, *values: Value) -> LispError:
    return failure(f"cannot read {{}} as {expected}.", text, *values, java_class="DateTimeParseException")


def unsupported(what: str, value: Value, advice: str = "") -> LispError:
    message = f"cannot use {what} with {{}}.{advice}"
    return failure(message, value, java_class="UnsupportedTemporalTypeException")


def out_of_range() -> LispError:
    return failure("would leave the years 1 to 9999.")


def within(name: str, value: int, least: int, most: int) -> int:
    if not least <= value <= most:
        raise failure(f"expects {name} from {least} to {most}, but got {{}}.", value)
    return value


def quotient(dividend: int, divisor: int) -> int:
    """Division as Java does it, towards zero."""
    if dividend >= 0 and divisor > 0:
        return dividend // divisor
    whole = abs(dividend) // abs(divisor)
    return whole if (dividend < 0) == (divisor < 0) else -whole


def remainder(dividend: int, divisor: int) -> int:
    return dividend - divisor * quotient(dividend, divisor)


def make_date(year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except (ValueError, OverflowError):
        raise failure("found no date with the year {}, month {} and day {}.", year, month, day) from None


def make_time(hour: int, minute: int, second: int = 0, nano: int = 0) -> int:
    """The nanoseconds since midnight."""
    if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60 and 0 <= nano < SECOND):
        raise failure(
            "found no time with the hour {}, minute {}, second {} and nano {}.", hour, minute, second, nano
        )
    return hour * HOUR + minute * MINUTE + second * SECOND + nano


def month_length(year: int, month: int) -> int:
    return 29 if month == 2 and calendar.isleap(year) else calendar.mdays[month]  # type: ignore[attr-defined]


def year_length(year: int) -> int:
    return 366 if calendar.isleap(year) else 365


def day_of_year(day: date) -> int:
    return day.toordinal() - date(day.year, 1, 1).toordinal() + 1


def date_of_ordinal(ordinal: int) -> date:
    if not 1 <= ordinal <= _LAST_ORDINAL:
        raise out_of_range()
    return date.fromordinal(ordinal)


def add_days(day: date, count: int) -> date:
    return date_of_ordinal(day.toordinal() + count)


def month_number(day: date) -> int:
    """The months since the year 0 began."""
    return day.year * 12 + day.month - 1


def on_day(year: int, month: int, day: int) -> date:
    """A day that the month lacks becomes its last."""
    if not 1 <= year <= 9999:
        raise out_of_range()
    return date(year, month, day if day <= 28 else min(day, month_length(year, month)))


def add_months(day: date, count: int) -> date:
    months = day.month - 1 + count
    return on_day(day.year + months // 12, months % 12 + 1, day.day)


def months_between(start: date, end: date) -> int:
    """Whole months. A month counts once its day of the month is reached."""
    return quotient((month_number(end) - month_number(start)) * 32 + end.day - start.day, 32)


def nanos_of_fraction(digits: str | None) -> int:
    return int(digits.ljust(9, "0")) if digits else 0


class Helper(Opaque):
    """A Java object that has no order. Its content is plain data, so it serves as a key."""

    __slots__ = ()
    kind = "java_object"


class Enum(Moment):
    """A constant of a Java enum, by its position among `NAMES`."""

    __slots__ = ()
    NAMES: ClassVar[list[str]]

    @classmethod
    def constants(cls) -> dict[str, Self]:
        return {name: cls(position) for position, name in enumerate(cls.NAMES)}

    @classmethod
    def named(cls, name: str) -> Self:
        if name not in cls.NAMES:
            message = f"expects one of {' '.join(cls.NAMES)}, but got {{}}."
            raise failure(message, name, java_class="IllegalArgumentException")
        return cls(cls.NAMES.index(name))

    @property
    def name(self) -> str:
        return self.NAMES[self.content]

    def __str__(self) -> str:
        return self.name
