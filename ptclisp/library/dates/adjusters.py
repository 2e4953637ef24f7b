"""What `.with` takes: a rule such as the last day of the month, or a value that replaces a part."""

from collections.abc import Callable
from datetime import date

from .basics import Helper, add_days, add_months, month_length, on_day, unsupported
from .fields import TemporalField, get_field, set_field
from .temporals import (
    DayOfWeek,
    Instant,
    LocalDate,
    LocalDateTime,
    LocalTime,
    Month,
    MonthDay,
    OffsetDateTime,
    Temporal,
    Year,
    YearMonth,
    Zoned,
)


def end_of_month(day: date) -> date:
    return day.replace(day=month_length(day.year, day.month))


def _next(day: date, weekday: DayOfWeek, least: int = 0) -> date:
    return add_days(day, (weekday.content - day.weekday() - least) % 7 + least)


def _previous(day: date, weekday: DayOfWeek, least: int = 0) -> date:
    return add_days(day, -((day.weekday() - weekday.content - least) % 7 + least))


def _in_month(day: date, count: int, weekday: DayOfWeek) -> date:
    """A negative count goes back from the month's end."""
    if count < 0:
        return add_days(_previous(end_of_month(day), weekday), 7 * (count + 1))
    return add_days(_next(day.replace(day=1), weekday), 7 * (count - 1))


# Each takes the date, and then the arguments of its signature.
RULES: dict[str, Callable[..., date]] = {
    "firstDayOfMonth()": lambda day: day.replace(day=1),
    "lastDayOfMonth()": end_of_month,
    "firstDayOfNextMonth()": lambda day: add_months(day.replace(day=1), 1),
    "firstDayOfYear()": lambda day: date(day.year, 1, 1),
    "lastDayOfYear()": lambda day: date(day.year, 12, 31),
    "firstDayOfNextYear()": lambda day: add_months(date(day.year, 1, 1), 12),
    "firstInMonth(DayOfWeek)": lambda day, weekday: _in_month(day, 1, weekday),
    "lastInMonth(DayOfWeek)": lambda day, weekday: _in_month(day, -1, weekday),
    "dayOfWeekInMonth(int, DayOfWeek)": _in_month,
    "next(DayOfWeek)": lambda day, weekday: _next(day, weekday, 1),
    "nextOrSame(DayOfWeek)": _next,
    "previous(DayOfWeek)": lambda day, weekday: _previous(day, weekday, 1),
    "previousOrSame(DayOfWeek)": _previous,
}


class TemporalAdjuster(Helper):
    __slots__ = ("arguments", "rule")

    def __init__(self, rule: str, *arguments: int | DayOfWeek) -> None:
        self.rule = rule
        self.arguments = arguments
        self.content = rule, arguments

    def __str__(self) -> str:
        return self.rule.partition("(")[0]


def adjusted(value: Temporal, adjuster: TemporalAdjuster) -> Temporal:
    if "date" not in value.parts:
        raise unsupported(str(adjuster), value)
    return value.with_date(RULES[adjuster.rule](value.date, *adjuster.arguments))


_YEAR = TemporalField("YEAR")
_MONTH = TemporalField("MONTH_OF_YEAR")
_ONE_FIELD = {DayOfWeek: TemporalField("DAY_OF_WEEK"), Month: _MONTH, Year: _YEAR}


def with_part(value: Temporal, part: Temporal) -> Temporal:
    kind = type(part)
    if not part.parts <= value.parts:
        raise unsupported(f"this {kind.__name__}", value)
    if kind is type(value):
        return part
    if kind in _ONE_FIELD:
        return set_field(_ONE_FIELD[kind], value, get_field(part, _ONE_FIELD[kind]))
    if kind is LocalDate:
        return value.with_date(part.date)
    if kind is LocalTime:
        return value.with_time(part.time)
    if kind is YearMonth:
        return value.with_date(on_day(part.date.year, part.date.month, value.date.day))
    if kind is MonthDay:
        return value.with_date(on_day(value.date.year, part.date.month, part.date.day))
    if kind is Instant and isinstance(value, Zoned):
        return value.at_instant(part.epoch, value.zone)
    if kind is OffsetDateTime and isinstance(value, Zoned):
        return value.at_local(part.date, part.time, value.zone, part.offset)
    if kind is LocalDateTime and isinstance(value, Zoned):
        return value.at_local(part.date, part.time, value.zone, value.offset)
    raise unsupported(f"this {kind.__name__}", value)
