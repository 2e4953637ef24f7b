"""The members of the classes for dates and times. Most follow from the parts that a class has."""

import calendar
import datetime
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from ...runtime.budgets import Runtime
from ..classes import METHODS, TYPES, JavaClass, Rows
from ..java_time import current_millis
from ..kinds import ANY, BOOLEAN
from ..shortcuts import NAMES, Shortcut
from .adjusters import adjusted, end_of_month, with_part
from .amounts import period_between
from .basics import (
    DAY,
    EPOCH_ORDINAL,
    HOUR,
    MILLI,
    SECOND,
    Helper,
    date_of_ordinal,
    make_date,
    make_time,
    month_length,
    on_day,
    within,
    year_length,
)
from .fields import FIELDS, TemporalField, get_field, set_field
from .formatters import format_value
from .iso_texts import iso_parser
from .parsing import Parsed, date_in_year, parse_with, read_legacy_date
from .temporals import (
    FIRST_INSTANT,
    LAST_INSTANT,
    Date,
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
    ZonedDateTime,
)
from .units import UNITS, add, add_duration, add_period, adder, between, dates_until, truncated
from .zones import DEFAULT_ZONE, ZoneId, offset_of_seconds

_DOCS: dict[type[Temporal], str] = {
    LocalDate: """A day of the calendar.
        (str (.plusMonths (LocalDate/parse "2024-01-31") 1)) ; => "2024-02-29\"""",
    LocalTime: """A time of day.
        (str (.plusMinutes (LocalTime/parse "23:30") 45)) ; => "00:15\"""",
    LocalDateTime: """A date and time with no zone.
        (.getHour (LocalDateTime/parse "2024-02-29T08:15")) ; => 8""",
    OffsetDateTime: """A date and time at an offset from UTC.
        (str (.toInstant (OffsetDateTime/parse "2024-02-29T08:15+01:00"))) ; => "2024-02-29T07:15:00Z\"""",
    ZonedDateTime: """A date and time in a zone, whose clocks may change.
        (.getHour (.plusHours (ZonedDateTime/parse "2024-03-31T01:00+01:00[Europe/Paris]") 1)) ; => 3""",
    Instant: """A point in time.
        (str (Instant/parse "2024-01-01T12:00:00+02:00")) ; => "2024-01-01T10:00:00Z\"""",
    YearMonth: """A month of a year.
        (str (.atEndOfMonth (YearMonth/parse "2024-02"))) ; => "2024-02-29\"""",
    MonthDay: """A day that comes each year, such as a birthday.
        (str (.atYear (MonthDay/of 2 29) 2023)) ; => "2023-02-28\"""",
    Year: """A year.
        (Year/isLeap 2100) ; => false""",
}
_CLASSES = {kind: JavaClass(kind.__name__, [kind], doc) for kind, doc in _DOCS.items()}
TYPES["Temporal"] = frozenset(_DOCS) - {MonthDay}
TYPES["TemporalAccessor"] = frozenset({*_DOCS, Month, DayOfWeek, Parsed})


class Clock(Helper):
    """The runtime's clock. The content is its ZoneId."""

    __slots__ = ()


def _at_instant(kind: type[Temporal], instant: Instant, zone: ZoneId) -> Temporal:
    return kind.of(ZonedDateTime.at_instant(instant.epoch, zone))


def _now(rt: Runtime) -> Instant:
    return Instant(current_millis(rt) * MILLI)


def _statics(kind: type[Temporal]) -> Rows:
    return {
        "parse(String)": iso_parser(kind),
        "parse(String, DateTimeFormatter)": lambda rt, text, formatter: parse_with(rt, text, formatter, kind),
        "from(TemporalAccessor)": kind.of,
        "now()": lambda rt: _at_instant(kind, _now(rt), DEFAULT_ZONE),
        "now(ZoneId)": lambda rt, zone: _at_instant(kind, _now(rt), zone),
        "now(Clock)": lambda rt, clock: _at_instant(kind, _now(rt), clock.content),
        "ofInstant(Instant, ZoneId)": partial(_at_instant, kind),
    }


def compare_to(value: Any, other: Any) -> int:
    return (value.content > other.content) - (value.content < other.content)


def _is_before(value: Temporal, other: Temporal) -> bool:
    return value.position < other.position


def _is_after(value: Temporal, other: Temporal) -> bool:
    return value.position > other.position


def _comparisons(name: str) -> Rows:
    return {
        f"isBefore({name})": _is_before,
        f"before({name})": _is_before,
        f"isAfter({name})": _is_after,
        f"after({name})": _is_after,
        f"isEqual({name})": lambda value, other: value.position == other.position,
        f"compareTo({name})": compare_to,
    }


READING: Rows = {
    "get(TemporalField)": get_field,
    "getLong(TemporalField)": get_field,
    "isSupported(TemporalField)": lambda value, named: named.field.part in value.parts,
}
_ARITHMETIC: Rows = {
    "plus(int, ChronoUnit)": lambda value, count, unit: add(unit, value, count),
    "minus(int, ChronoUnit)": lambda value, count, unit: add(unit, value, -count),
    "plus(Duration)": lambda value, duration: add_duration(value, duration.content),
    "minus(Duration)": lambda value, duration: add_duration(value, -duration.content),
    "plus(Period)": add_period,
    "minus(Period)": lambda value, period: add_period(value, period.times(-1)),
    "until(Temporal, ChronoUnit)": lambda start, end, unit: between(unit, start, end),
    "with(TemporalAdjuster)": adjusted,
    "with(TemporalAccessor)": with_part,
    "with(TemporalField, int)": lambda value, named, number: set_field(named, value, number),
}


def _adding(kind: type[Temporal], *names: str) -> Rows:
    """Such as plusDays and minusDays."""
    rows: dict[str, Callable[..., Temporal]] = {}
    for name in names:
        unit = UNITS[name]
        rows[f"plus{unit.title}(int)"] = adder(kind, unit, 1)
        rows[f"minus{unit.title}(int)"] = adder(kind, unit, -1)
    return rows


def _field(name: str, getter: str, setter: str) -> Rows:
    return {f"{getter}()": FIELDS[name].read, f"{setter}(int)": partial(set_field, TemporalField(name))}


_MONTHS = Month.ALL
_WEEKDAYS = DayOfWeek.ALL
# The units that every class with a part can add, and its other methods.
_UNITS_BY_PART = {
    "year": ["YEARS"],
    "year and month": ["MONTHS"],
    "date": ["DAYS", "WEEKS"],
    "time": ["HOURS", "MINUTES"],
    "fraction": ["SECONDS", "NANOS"],
}
_BY_PART: dict[str, Rows] = {
    "year": {
        **_field("YEAR", "getYear", "withYear"),
        "isLeapYear()": lambda value: calendar.isleap(value.date.year),
        "lengthOfYear()": lambda value: year_length(value.date.year),
    },
    "month": {
        **_field("MONTH_OF_YEAR", "getMonthValue", "withMonth"),
        "getMonth()": lambda value: _MONTHS[value.date.month - 1],
    },
    "year and month": {
        "lengthOfMonth()": lambda value: month_length(value.date.year, value.date.month),
    },
    "day": _field("DAY_OF_MONTH", "getDayOfMonth", "withDayOfMonth"),
    "date": {
        **_field("DAY_OF_YEAR", "getDayOfYear", "withDayOfYear"),
        "getDayOfWeek()": lambda value: _WEEKDAYS[value.date.weekday()],
    },
    "time": {
        **_field("HOUR_OF_DAY", "getHour", "withHour"),
        **_field("MINUTE_OF_HOUR", "getMinute", "withMinute"),
        **_field("SECOND_OF_MINUTE", "getSecond", "withSecond"),
    },
    "fraction": {
        **_field("NANO_OF_SECOND", "getNano", "withNano"),
        "truncatedTo(ChronoUnit)": truncated,
    },
    "offset": {
        "getOffset()": lambda value: offset_of_seconds(value.offset),
        "toInstant()": lambda value: Instant(value.epoch),
        "toEpochSecond()": lambda value: value.epoch // SECOND,
        "toLocalDateTime()": lambda value: LocalDateTime(value.date, value.time),
    },
}

for _kind, _class in _CLASSES.items():
    _class.add_statics(_statics(_kind))
    _class.add_methods({**READING, **_comparisons(_class.name), "format(DateTimeFormatter)": format_value})
    if _kind in TYPES["Temporal"]:
        _class.add_methods(_ARITHMETIC)
    for _part, _rows in _BY_PART.items():
        if _part in _kind.parts:
            _class.add_methods({**_adding(_kind, *_UNITS_BY_PART.get(_part, ())), **_rows})
    if LocalDateTime.parts <= _kind.parts:
        _class.add_methods(
            {
                "toLocalDate()": lambda value: LocalDate(value.date),
                "toLocalTime()": lambda value: LocalTime(value.time),
            }
        )

# Comparing is what programs do to dates in their innermost loops.
NAMES["DATED"] = frozenset(_DOCS)
for _name, _sign in {"isBefore": "<", "isAfter": ">"}.items():
    METHODS[_name].fast = [
        Shortcut(
            [ANY, ANY],
            f"{{0}}.position {_sign} {{1}}.position",
            when="type({0}) is type({1}) and type({0}) in DATED",
            gives=BOOLEAN,
        )
    ]


def _number(month: int | Month) -> int:
    return month if isinstance(month, int) else month.number


def _date(year: int, month: int | Month, day: int) -> datetime.date:
    return make_date(year, _number(month), day)


def _date_time(year: int, month: int | Month, day: int, *time: int) -> LocalDateTime:
    return LocalDateTime(_date(year, month, day), make_time(*time))


# The ways to give a time by numbers, and a month.
_TIMES = ["int, int", "int, int, int", "int, int, int, int"]
_A_MONTH = ["int", "Month"]

_CLASSES[LocalDate].constants.update(
    MIN=LocalDate(datetime.date.min),
    MAX=LocalDate(datetime.date.max),
    EPOCH=LocalDate(datetime.date(1970, 1, 1)),
)
_CLASSES[LocalDate].add_statics(
    {
        "of(int, int, int)": lambda year, month, day: LocalDate(make_date(year, month, day)),
        "of(int, Month, int)": lambda year, month, day: LocalDate(make_date(year, month.number, day)),
        "ofEpochDay(int)": lambda days: LocalDate(date_of_ordinal(days + EPOCH_ORDINAL)),
        "ofYearDay(int, int)": lambda year, day: LocalDate(date_in_year(year, day)),
    }
)
_CLASSES[LocalDate].add_methods(
    {
        **{
            f"atTime({time})": lambda day, *time: LocalDateTime(day.date, make_time(*time)) for time in _TIMES
        },
        "atTime(LocalTime)": lambda day, time: LocalDateTime(day.date, time.time),
        "atStartOfDay()": lambda day: LocalDateTime(day.date, 0),
        "atStartOfDay(ZoneId)": lambda day, zone: ZonedDateTime.at_local(day.date, 0, zone),
        "toEpochDay()": FIELDS["EPOCH_DAY"].read,
        "until(LocalDate)": lambda start, end: period_between(start.date, end.date),
        "datesUntil(LocalDate)": dates_until,
        "datesUntil(LocalDate, Period)": dates_until,
    }
)

_CLASSES[LocalTime].constants.update(
    MIN=LocalTime(0), MAX=LocalTime(DAY - 1), MIDNIGHT=LocalTime(0), NOON=LocalTime(12 * HOUR)
)
_CLASSES[LocalTime].add_statics(
    {
        **{f"of({time})": lambda *time: LocalTime(make_time(*time)) for time in _TIMES},
        "ofSecondOfDay(int)": lambda seconds: LocalTime(within("seconds", seconds, 0, 86_399) * SECOND),
        "ofNanoOfDay(int)": lambda nanos: LocalTime(within("nanoseconds", nanos, 0, DAY - 1)),
    }
)
_CLASSES[LocalTime].add_methods(
    {
        "atDate(LocalDate)": lambda time, day: LocalDateTime(day.date, time.time),
        "toSecondOfDay()": FIELDS["SECOND_OF_DAY"].read,
        "toNanoOfDay()": attrgetter("time"),
    }
)


def _placed(kind: type[Zoned], local: Temporal, zone: ZoneId) -> Zoned:
    return kind.at_local(local.date, local.time, zone)


def _moving(kind: type[Zoned]) -> Callable[[Temporal, ZoneId], Zoned]:
    at_instant = kind.at_instant
    return lambda value, zone: at_instant(value.epoch, zone)


def _of_epoch_second(seconds: int, nanos: int = 0) -> Instant:
    return Instant(seconds * SECOND + nanos)


_CLASSES[LocalDateTime].constants.update(
    MIN=LocalDateTime(datetime.date.min, 0), MAX=LocalDateTime(datetime.date.max, DAY - 1)
)
_CLASSES[LocalDateTime].add_statics(
    {
        **{f"of(int, {month}, int, {time})": _date_time for month in _A_MONTH for time in _TIMES},
        "of(LocalDate, LocalTime)": lambda day, time: LocalDateTime(day.date, time.time),
        "ofEpochSecond(int, int, ZoneOffset)": lambda seconds, nanos, offset: _at_instant(
            LocalDateTime, _of_epoch_second(seconds, make_time(0, 0, 0, nanos)), offset
        ),
    }
)
_CLASSES[LocalDateTime].add_methods(
    {
        "atZone(ZoneId)": partial(_placed, ZonedDateTime),
        "atOffset(ZoneOffset)": partial(_placed, OffsetDateTime),
        "toInstant(ZoneOffset)": lambda local, offset: Instant(local.content - offset.fixed * SECOND),
        "toEpochSecond(ZoneOffset)": lambda local, offset: local.content // SECOND - offset.fixed,
    }
)


def _zoned_statics(kind: type[Zoned], zone: str) -> Rows:
    def of_numbers(*arguments: Any) -> Zoned:
        *numbers, place = arguments
        return _placed(kind, _date_time(*numbers), place)

    return {
        f"of(LocalDateTime, {zone})": partial(_placed, kind),
        f"of(LocalDate, LocalTime, {zone})": lambda day, time, place: kind.at_local(
            day.date, time.time, place
        ),
        f"of(int, int, int, int, int, int, int, {zone})": of_numbers,
    }


def _at_overlap(value: Zoned, choose: Callable[..., int]) -> Zoned:
    offset = choose(value.zone.offsets_for(value.date, value.time))
    return value.at_local(value.date, value.time, value.zone, offset)


_CLASSES[OffsetDateTime].add_statics(_zoned_statics(OffsetDateTime, "ZoneOffset"))
_CLASSES[OffsetDateTime].add_methods(
    {
        "withOffsetSameInstant(ZoneOffset)": _moving(OffsetDateTime),
        "withOffsetSameLocal(ZoneOffset)": partial(_placed, OffsetDateTime),
        "atZoneSameInstant(ZoneId)": _moving(ZonedDateTime),
        "atZoneSimilarLocal(ZoneId)": lambda value, zone: ZonedDateTime.at_local(
            value.date, value.time, zone, value.offset
        ),
        "toZonedDateTime()": ZonedDateTime.of,
    }
)
_CLASSES[ZonedDateTime].add_statics(_zoned_statics(ZonedDateTime, "ZoneId"))
_CLASSES[ZonedDateTime].add_methods(
    {
        "getZone()": attrgetter("zone"),
        "withZoneSameInstant(ZoneId)": _moving(ZonedDateTime),
        "withZoneSameLocal(ZoneId)": lambda value, zone: value.at_local(
            value.date, value.time, zone, value.offset
        ),
        "withEarlierOffsetAtOverlap()": lambda value: _at_overlap(value, max),
        "withLaterOffsetAtOverlap()": lambda value: _at_overlap(value, min),
        "toOffsetDateTime()": OffsetDateTime.of,
    }
)

_CLASSES[Instant].constants.update(EPOCH=Instant(0), MIN=FIRST_INSTANT, MAX=LAST_INSTANT)
_CLASSES[Instant].add_statics(
    {
        "ofEpochMilli(int)": lambda millis: Instant(millis * MILLI),
        "ofEpochSecond(int)": _of_epoch_second,
        "ofEpochSecond(int, int)": _of_epoch_second,
    }
)
_CLASSES[Instant].add_methods(
    {
        **_adding(Instant, "MILLIS"),
        "toEpochMilli()": lambda instant: instant.epoch // MILLI,
        "getEpochSecond()": FIELDS["INSTANT_SECONDS"].read,
        "atZone(ZoneId)": _moving(ZonedDateTime),
        "atOffset(ZoneOffset)": _moving(OffsetDateTime),
    }
)

_CLASSES[YearMonth].add_statics(
    {f"of(int, {month})": lambda year, month: YearMonth(_date(year, month, 1)) for month in _A_MONTH}
)
_CLASSES[YearMonth].add_methods(
    {
        "atDay(int)": lambda month, day: LocalDate(make_date(month.date.year, month.date.month, day)),
        "atEndOfMonth()": lambda month: LocalDate(end_of_month(month.date)),
        "isValidDay(int)": lambda month, day: 1 <= day <= end_of_month(month.date).day,
    }
)

_CLASSES[MonthDay].add_statics(
    {f"of({month}, int)": lambda month, day: MonthDay(_date(2024, month, day)) for month in _A_MONTH}
)
_CLASSES[MonthDay].add_methods(
    {
        "atYear(int)": lambda day, year: LocalDate(on_day(year, day.date.month, day.date.day)),
        "isValidYear(int)": lambda day, year: day.date.day <= month_length(year, day.date.month),
    }
)

_CLASSES[Year].add_statics(
    {"of(int)": lambda year: Year(make_date(year, 1, 1)), "isLeap(int)": calendar.isleap}
)
_CLASSES[Year].add_methods(
    {
        **{
            f"atMonth({month})": lambda year, month: YearMonth(_date(year.date.year, month, 1))
            for month in _A_MONTH
        },
        "atDay(int)": lambda year, day: LocalDate(date_in_year(year.date.year, day)),
        "atMonthDay(MonthDay)": lambda year, day: LocalDate(
            on_day(year.date.year, day.date.month, day.date.day)
        ),
        "getValue()": FIELDS["YEAR"].read,
        "isLeap()": lambda year: calendar.isleap(year.date.year),
        "length()": lambda year: year_length(year.date.year),
    }
)

_date_class = JavaClass(
    "Date",
    [Date],
    """An instant in milliseconds, which `#inst` writes. Its text is that of an Instant.
    (.getTime (java.util.Date. 5)) ; => 5""",
)
_date_class.add_statics(
    {
        "new()": lambda rt: Date(current_millis(rt)),
        "new(int)": Date,
        "new(String)": read_legacy_date,
        "from(Instant)": lambda instant: Date(instant.millis),
    }
)
_date_class.add_methods(
    {
        **_comparisons("Date"),
        "getTime()": attrgetter("millis"),
        "toInstant()": attrgetter("instant"),
    }
)

_clock_class = JavaClass(
    "Clock",
    [Clock],
    """The program's clock, in a zone, for `now`.
    (str (.getZone (Clock/systemUTC))) ; => "Z\"""",
)
_clock_class.add_statics(
    {
        "systemUTC()": lambda: Clock(offset_of_seconds(0)),
        "systemDefaultZone()": lambda: Clock(DEFAULT_ZONE),
        "system(ZoneId)": Clock,
    }
)
_clock_class.add_methods(
    {
        "instant()": lambda rt, clock: _now(rt),
        "millis()": lambda rt, clock: current_millis(rt),
        "getZone()": attrgetter("content"),
    }
)
