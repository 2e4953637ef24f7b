"""Units of time: adding them, counting them and cutting to them."""

from typing import NamedTuple

from ...errors import LispError
from ...runtime.budgets import Runtime
from .amounts import Duration, Period
from .basics import (
    DAY,
    HOUR,
    MICRO,
    MILLI,
    MINUTE,
    SECOND,
    Enum,
    add_days,
    add_months,
    failure,
    months_between,
    quotient,
    unsupported,
)
from .temporals import LocalDate, Temporal, Zoned

# The mean month of the Gregorian calendar.
_MONTH = 31_556_952 * SECOND // 12


class Unit(NamedTuple):
    """`parts` are those of which a value needs one. A unit of the calendar has `days` or `months`."""

    title: str
    parts: frozenset[str]
    nanos: int
    days: int = 0
    months: int = 0


def _elapsed(title: str, nanos: int) -> Unit:
    return Unit(title, frozenset({"time", "instant"}), nanos)


def _monthly(title: str, months: int) -> Unit:
    part = "year and month" if months % 12 else "year"
    return Unit(title, frozenset({part}), months * _MONTH, months=months)


UNITS = {
    "NANOS": _elapsed("Nanos", 1),
    "MICROS": _elapsed("Micros", MICRO),
    "MILLIS": _elapsed("Millis", MILLI),
    "SECONDS": _elapsed("Seconds", SECOND),
    "MINUTES": _elapsed("Minutes", MINUTE),
    "HOURS": _elapsed("Hours", HOUR),
    "HALF_DAYS": _elapsed("HalfDays", 12 * HOUR),
    "DAYS": Unit("Days", frozenset({"date", "instant"}), DAY, days=1),
    "WEEKS": Unit("Weeks", frozenset({"date"}), 7 * DAY, days=7),
    "MONTHS": _monthly("Months", 1),
    "YEARS": _monthly("Years", 12),
    "DECADES": _monthly("Decades", 120),
    "CENTURIES": _monthly("Centuries", 1200),
    "MILLENNIA": _monthly("Millennia", 12_000),
    "QUARTER_YEARS": _monthly("QuarterYears", 3),  # IsoFields has this one
}


class ChronoUnit(Enum):
    __slots__ = ("unit",)
    NAMES = list(UNITS)

    def __init__(self, position: int) -> None:
        self.content = position
        self.unit = UNITS[self.name]

    def __str__(self) -> str:
        return self.unit.title


class TimeUnit(Enum):
    """Java's older units of elapsed time."""

    __slots__ = ()
    NAMES = ["NANOSECONDS", "MICROSECONDS", "MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS"]
    _NANOS = (1, MICRO, MILLI, SECOND, MINUTE, HOUR, DAY)

    def convert(self, count: int, source: "TimeUnit") -> int:
        """As in Java, a result past 64 bits stops at the end of that range."""
        whole = quotient(count * self._NANOS[source.content], self._NANOS[self.content])
        return max(-(2**63), min(whole, 2**63 - 1))


def _lacking(unit: Unit, value: Temporal) -> LispError:
    advice = ""
    if "instant" in value.parts:
        advice = " Give it a zone first, with .atZone."
    elif "date" in value.parts:
        advice = " Count ChronoUnit/DAYS, or give it a time with .atStartOfDay."
    return unsupported(unit.title, value, advice)


def add(unit: Unit, value: Temporal, count: int) -> Temporal:
    """Days and months keep the time on the clock. Shorter units are elapsed time."""
    if unit.parts.isdisjoint(value.parts):
        raise _lacking(unit, value)
    if unit.days:
        return value.with_date(add_days(value.date, count * unit.days))
    if unit.months:
        return value.with_date(add_months(value.date, count * unit.months))
    return value.shifted(count * unit.nanos)


def add_period(value: Temporal, period: Period) -> Temporal:
    if "date" in value.parts:  # in one step, since the time in between may be one that the clocks skip
        return value.with_date(add_days(add_months(value.date, period.total_months), period.days))
    if period.months:
        value = add(UNITS["MONTHS"], value, period.total_months)
    elif period.years:
        value = add(UNITS["YEARS"], value, period.years)
    return add(UNITS["DAYS"], value, period.days) if period.days else value


def add_duration(value: Temporal, nanos: int) -> Temporal:
    return add(UNITS["NANOS"], value, nanos) if nanos else value


def between(unit: Unit, start: Temporal, end: Temporal) -> int:
    """The whole units from start to end."""
    if unit.days == 1 and type(start) is LocalDate and type(end) is LocalDate:
        return (end.date - start.date).days
    end = start.of(end)
    if unit.parts.isdisjoint(start.parts):
        raise _lacking(unit, start)
    if not (unit.days or unit.months) or "year" not in start.parts:
        return quotient(end.position - start.position, unit.nanos)
    if isinstance(start, Zoned):
        end = start.at_instant(end.epoch, start.zone)
    last = end.date
    if "time" in start.parts:  # the last day counts only if it is whole
        if last > start.date and end.time < start.time:
            last = add_days(last, -1)
        elif last < start.date and end.time > start.time:
            last = add_days(last, 1)
    if unit.days:
        return quotient((last - start.date).days, unit.days)
    return quotient(months_between(start.date, last), unit.months)


def duration_between(start: Temporal, end: Temporal) -> Duration:
    return Duration(between(UNITS["NANOS"], start, end))


def exact_nanos(unit: Unit) -> int:
    if unit.nanos > DAY:
        message = "takes units of up to a day, but got {}."
        raise failure(message, unit.title, java_class="UnsupportedTemporalTypeException")
    return unit.nanos


def truncated(value: Temporal, unit: ChronoUnit) -> Temporal:
    return value.with_time(value.time - value.time % exact_nanos(unit.unit))


_ONE_DAY = Period(days=1)


def dates_until(rt: Runtime, start: LocalDate, end: LocalDate, step: Period = _ONE_DAY) -> list[Temporal]:
    """Each date is counted from the start, so that a short month does not move the later ones."""
    forwards = step.total_months >= 0 and step.days >= 0
    backwards = step.total_months <= 0 and step.days <= 0
    if forwards == backwards or (end.date < start.date if forwards else end.date > start.date):
        message = "cannot get from {} to {} in steps of {}."
        raise failure(message, start, end, step, java_class="IllegalArgumentException")
    dates: list[Temporal] = []
    date = start
    while date.date < end.date if forwards else date.date > end.date:
        rt.charge(4)
        dates.append(date)
        date = add_period(start, step.times(len(dates)))
    return dates
