"""What all of the date classes rest on: lengths of time, the calendar, enums and errors."""

import calendar
from datetime import date
from typing import Any, ClassVar, Self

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
_from_ordinal = date.fromordinal
# Longer text is no date, and is refused unread.
MAX_TEXT = 1000
# Looking these up is several times quicker than formatting them.
TWO_DIGITS = [f"{number:02}" for number in range(100)]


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


def within(name: object, value: int, least: int, most: int) -> int:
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
    return (hour * 3600 + minute * 60 + second) * SECOND + nano


def month_length(year: int, month: int) -> int:
    return 29 if month == 2 and calendar.isleap(year) else calendar.mdays[month]  # type: ignore[attr-defined]


def year_length(year: int) -> int:
    return 366 if calendar.isleap(year) else 365


def day_of_year(day: date) -> int:
    return day.toordinal() - date(day.year, 1, 1).toordinal() + 1


def date_of_ordinal(ordinal: int) -> date:
    try:
        return _from_ordinal(ordinal)
    except (ValueError, OverflowError):
        raise out_of_range() from None


def add_days(day: date, count: int) -> date:
    try:
        return _from_ordinal(day.toordinal() + count)
    except (ValueError, OverflowError):
        raise out_of_range() from None


def month_number(day: date) -> int:
    """The months since the year 0 began."""
    return day.year * 12 + day.month - 1


def on_day(year: int, month: int, day: int) -> date:
    """A day that the month lacks becomes its last."""
    if not 1 <= year <= 9999:
        raise out_of_range()
    if day > 28 and day > (last := month_length(year, month)):
        day = last
    return date(year, month, day)


def add_months(day: date, count: int) -> date:
    months = day.month - 1 + count
    return on_day(day.year + months // 12, months % 12 + 1, day.day)


def months_between(start: date, end: date) -> int:
    """Whole months. A month counts once its day of the month is reached."""
    months = (end.year - start.year) * 12 + end.month - start.month
    return quotient(months * 32 + end.day - start.day, 32)


def nanos_of_fraction(digits: str | None) -> int:
    return int(digits.ljust(9, "0")) if digits else 0


class Helper(Opaque):
    """A Java object that has no order. Its content is plain data, so it serves as a key."""

    __slots__ = ()
    kind = "java_object"


class Enum(Moment):
    """A constant of a Java enum, by its position among `NAMES`.

    Each exists once, so sets and maps hash and compare it at the speed of identity.
    """

    __slots__ = ("name",)
    NAMES: ClassVar[list[str]] = []
    ALL: ClassVar[list[Any]]

    def __init_subclass__(cls) -> None:
        cls.ALL = [object.__new__(cls) for _ in cls.NAMES]
        for position, constant in enumerate(cls.ALL):
            constant.content = position
            constant.name = cls.NAMES[position]

    def __new__(cls, position: int) -> Self:
        return cls.ALL[position]

    __eq__ = object.__eq__  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __reduce__(self) -> Any:
        return type(self), (self.content,)

    @classmethod
    def constants(cls) -> dict[str, Self]:
        return dict(zip(cls.NAMES, cls.ALL))

    @classmethod
    def named(cls, name: str) -> Self:
        if name not in cls.NAMES:
            message = f"expects one of {' '.join(cls.NAMES)}, but got {{}}."
            raise failure(message, name, java_class="IllegalArgumentException")
        return cls.ALL[cls.NAMES.index(name)]

    def __str__(self) -> str:
        return self.name
