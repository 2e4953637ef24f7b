"""Fields, such as the hour of the day or the week of the year: reading them and setting them."""

from collections.abc import Callable
from datetime import date
from functools import cache
from typing import NamedTuple

from .basics import (
    DAY,
    EPOCH_ORDINAL,
    HOUR,
    MICRO,
    MILLI,
    MINUTE,
    SECOND,
    Helper,
    day_of_year,
    month_length,
    month_number,
    unsupported,
    within,
    year_length,
)
from .temporals import Temporal


class DateField(NamedTuple):
    """`part` is what a value needs to have it. `move` changes it by some steps, where it can be set."""

    part: str
    read: Callable[[Temporal], int]
    move: Callable[[Temporal, int], Temporal] | None = None
    least: int = 1
    most: Callable[[Temporal], int] = lambda value: 9999


def _by_days(days: int) -> Callable[[Temporal, int], Temporal]:
    return lambda value, steps: value.plus_days(steps * days)


def _by_months(months: int) -> Callable[[Temporal, int], Temporal]:
    return lambda value, steps: value.plus_months(steps * months)


def _of_clock(unit: int, whole: int) -> DateField:
    """How many of a unit have passed in a larger one. Setting a fraction of a second clears what is finer."""

    def read(value: Temporal) -> int:
        return value.time % whole // unit

    def move(value: Temporal, steps: int) -> Temporal:
        finer = value.time % unit if unit < SECOND else 0
        return value.with_time(value.time + steps * unit - finer)

    return DateField(
        "fraction" if whole == SECOND else "time", read, move, 0, lambda value: whole // unit - 1
    )


def _day_of_quarter(value: Temporal) -> int:
    day = value.date
    return (day - date(day.year, day.month - (day.month - 1) % 3, 1)).days + 1


CHRONO_FIELDS = {
    "NANO_OF_SECOND": _of_clock(1, SECOND),
    "NANO_OF_DAY": _of_clock(1, DAY),
    "MICRO_OF_SECOND": _of_clock(MICRO, SECOND),
    "MILLI_OF_SECOND": _of_clock(MILLI, SECOND),
    "MILLI_OF_DAY": _of_clock(MILLI, DAY),
    "SECOND_OF_MINUTE": _of_clock(SECOND, MINUTE),
    "SECOND_OF_DAY": _of_clock(SECOND, DAY),
    "MINUTE_OF_HOUR": _of_clock(MINUTE, HOUR),
    "MINUTE_OF_DAY": _of_clock(MINUTE, DAY),
    "HOUR_OF_AMPM": _of_clock(HOUR, 12 * HOUR),
    "CLOCK_HOUR_OF_AMPM": DateField("time", lambda value: value.time // HOUR % 12 or 12),
    "HOUR_OF_DAY": _of_clock(HOUR, DAY),
    "CLOCK_HOUR_OF_DAY": DateField("time", lambda value: value.time // HOUR or 24),
    "AMPM_OF_DAY": _of_clock(12 * HOUR, DAY),
    "DAY_OF_WEEK": DateField(
        "weekday", lambda value: value.date.isoweekday(), _by_days(1), 1, lambda value: 7
    ),
    "DAY_OF_MONTH": DateField(
        "day",
        lambda value: value.date.day,
        _by_days(1),
        most=lambda value: month_length(value.date.year, value.date.month),
    ),
    "DAY_OF_YEAR": DateField(
        "date",
        lambda value: day_of_year(value.date),
        _by_days(1),
        most=lambda value: year_length(value.date.year),
    ),
    "EPOCH_DAY": DateField("date", lambda value: value.date.toordinal() - EPOCH_ORDINAL),
    "ALIGNED_WEEK_OF_MONTH": DateField("date", lambda value: (value.date.day + 6) // 7),
    "ALIGNED_WEEK_OF_YEAR": DateField("date", lambda value: (day_of_year(value.date) + 6) // 7),
    "MONTH_OF_YEAR": DateField("month", lambda value: value.date.month, _by_months(1), 1, lambda value: 12),
    "PROLEPTIC_MONTH": DateField("year and month", lambda value: month_number(value.date)),
    "YEAR_OF_ERA": DateField("year", lambda value: value.date.year, _by_months(12)),
    "YEAR": DateField("year", lambda value: value.date.year, _by_months(12)),
    "INSTANT_SECONDS": DateField("instant", lambda value: value.epoch // SECOND),
    "OFFSET_SECONDS": DateField("offset", lambda value: value.offset),
}
QUARTER_FIELDS = {
    "QUARTER_OF_YEAR": DateField(
        "month", lambda value: (value.date.month + 2) // 3, _by_months(3), 1, lambda value: 4
    ),
    "DAY_OF_QUARTER": DateField("date", _day_of_quarter, _by_days(1), 1, lambda value: 92),
}


class Weeks(NamedTuple):
    """A way to count weeks: their first day, from Monday as 0, and the days that a first week must have."""

    first_day: int
    least_days: int

    def weekday(self, ordinal: int) -> int:
        """From 0. The ordinal 1 is a Monday."""
        return (ordinal - 1 - self.first_day) % 7

    def first_week(self, start: int) -> int:
        """The ordinal on which week 1 begins, in a month or year that begins on `start`."""
        decisive = start + self.least_days - 1
        return decisive - self.weekday(decisive)

    def week_since(self, start: int, day: date) -> int:
        return (day.toordinal() - self.first_week(start)) // 7 + 1

    def year_and_week(self, day: date) -> tuple[int, int]:
        """A week belongs to the year that has the last `least_days` of it."""
        today = day.toordinal()
        decisive = today - self.weekday(today) + 7 - self.least_days
        year = day.year
        if decisive < _new_year(year):
            year -= 1
        elif day.month == 12 and decisive >= _new_year(year + 1):
            year += 1
        return year, (decisive - _new_year(year)) // 7 + 1

    def ordinal_of(self, year: int, week: int, weekday: int) -> int:
        """The day in a week of a week-based year. A week that the year lacks is its last."""
        start = self.first_week(_new_year(year))
        weeks = (self.first_week(_new_year(year + 1)) - start) // 7
        return start + 7 * (min(week, weeks) - 1) + weekday


def _new_year(year: int) -> int:
    """The ordinal of the first of January, also in the years 0 and 10000, which `date` lacks."""
    past = year - 1
    return past * 365 + past // 4 - past // 100 + past // 400 + 1


ISO_WEEKS = Weeks(0, 4)
SUNDAY_WEEKS = Weeks(6, 1)


@cache
def week_fields(weeks: Weeks) -> dict[str, DateField]:
    def move_year(value: Temporal, steps: int) -> Temporal:
        day = value.date
        today = day.toordinal()
        year, week = weeks.year_and_week(day)
        ordinal = weeks.ordinal_of(year + steps, week, weeks.weekday(today))
        return value.plus_days(ordinal - today)

    def week_of_month(value: Temporal) -> int:
        return weeks.week_since(value.date.replace(day=1).toordinal(), value.date)

    def week_of_year(value: Temporal) -> int:
        return weeks.week_since(_new_year(value.date.year), value.date)

    def day_of_week(value: Temporal) -> int:
        return weeks.weekday(value.date.toordinal()) + 1

    return {
        "DAY_OF_WEEK": DateField("weekday", day_of_week, _by_days(1), 1, lambda value: 7),
        "WEEK_OF_MONTH": DateField("date", week_of_month, _by_days(7), 0, lambda value: 6),
        "WEEK_OF_YEAR": DateField("date", week_of_year, _by_days(7), 0, lambda value: 54),
        "WEEK_OF_WEEK_BASED_YEAR": DateField(
            "date", lambda value: weeks.year_and_week(value.date)[1], _by_days(7), 1, lambda value: 53
        ),
        "WEEK_BASED_YEAR": DateField("date", lambda value: weeks.year_and_week(value.date)[0], move_year),
    }


FIELDS = CHRONO_FIELDS | QUARTER_FIELDS


class WeekFields(Helper):
    """The content is a `Weeks`."""

    __slots__ = ()


class TemporalField(Helper):
    """A field as a program holds it."""

    __slots__ = ("name", "weeks")

    def __init__(self, name: str, weeks: Weeks | None = None) -> None:
        self.name = name
        self.weeks = weeks
        self.content = name, weeks

    @property
    def field(self) -> DateField:
        return (week_fields(self.weeks) if self.weeks else FIELDS)[self.name]

    def __str__(self) -> str:
        return self.name.title().replace("_", "")


def get_field(value: Temporal, named: TemporalField) -> int:
    field = named.field
    if field.part not in value.parts:
        raise unsupported(str(named), value)
    return field.read(value)


def set_field(named: TemporalField, value: Temporal, number: int) -> Temporal:
    field = named.field
    if field.part not in value.parts:
        raise unsupported(str(named), value)
    if field.move is None:
        raise unsupported(str(named), value, " This field can only be read.")
    return field.move(value, within(named, number, field.least, field.most(value)) - field.read(value))
