"""Units of time: adding them, counting them and cutting to them."""

from collections.abc import Callable
from typing import Any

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
# The units, in nanoseconds, days and months. IsoFields has the last.
_ELAPSED = {
    "NANOS": 1,
    "MICROS": MICRO,
    "MILLIS": MILLI,
    "SECONDS": SECOND,
    "MINUTES": MINUTE,
    "HOURS": HOUR,
    "HALF_DAYS": 12 * HOUR,
}
_DAILY = {"DAYS": 1, "WEEKS": 7}
_MONTHLY = {
    "MONTHS": 1,
    "YEARS": 12,
    "DECADES": 120,
    "CENTURIES": 1200,
    "MILLENNIA": 12_000,
    "QUARTER_YEARS": 3,
}


class ChronoUnit(Enum):
    """`parts` are those of which a value needs one. A unit of the calendar has `days` or `months`."""

    __slots__ = ("days", "months", "nanos", "parts", "title")
    NAMES = [*_ELAPSED, *_DAILY, *_MONTHLY]

    def __init__(self, position: int) -> None:
        self.title = self.name.title().replace("_", "")
        self.days = _DAILY.get(self.name, 0)
        self.months = _MONTHLY.get(self.name, 0)
        self.nanos = _ELAPSED.get(self.name) or self.days * DAY or self.months * _MONTH
        if self.months:
            self.parts = frozenset({"year and month" if self.months % 12 else "year"})
        elif self.days:
            self.parts = frozenset({"date", "instant"} if self.days == 1 else {"date"})
        else:
            self.parts = frozenset({"time", "instant"})

    def __str__(self) -> str:
        return self.title


UNITS = {name: ChronoUnit(position) for position, name in enumerate(ChronoUnit.NAMES)}


class TimeUnit(Enum):
    """Java's older units of elapsed time."""

    __slots__ = ()
    NAMES = ["NANOSECONDS", "MICROSECONDS", "MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS"]
    _NANOS = (1, MICRO, MILLI, SECOND, MINUTE, HOUR, DAY)

    def convert(self, count: int, source: "TimeUnit") -> int:
        """As in Java, a result past 64 bits stops at the end of that range."""
        whole = quotient(count * self._NANOS[source.content], self._NANOS[self.content])
        return max(-(2**63), min(whole, 2**63 - 1))


def _lacking(unit: ChronoUnit, value: Temporal) -> LispError:
    advice = ""
    if "instant" in value.parts:
        advice = " Give it a zone first, with .atZone."
    elif "date" in value.parts:
        advice = " Count ChronoUnit/DAYS, or give it a time with .atStartOfDay."
    return unsupported(unit.title, value, advice)


def add(unit: ChronoUnit, value: Temporal, count: int) -> Temporal:
    """Days and months keep the time on the clock. Shorter units are elapsed time."""
    if unit.parts.isdisjoint(value.parts):
        raise _lacking(unit, value)
    if unit.days:
        return value.plus_days(count * unit.days)
    if unit.months:
        return value.plus_months(count * unit.months)
    return value.shifted(count * unit.nanos)


def adder(kind: type[Temporal], unit: ChronoUnit, sign: int) -> Callable[[Any, int], Temporal]:
    """What `add` does for a class that has the unit, forwards or backwards."""
    move = kind.plus_days if unit.days else kind.plus_months if unit.months else kind.shifted
    size = sign * (unit.days or unit.months or unit.nanos)
    return move if size == 1 else lambda value, count: move(value, count * size)


def add_period(value: Temporal, period: Period) -> Temporal:
    if "date" in value.parts:  # in one step, since the time in between may be one that the clocks skip
        return value.with_date(add_days(add_months(value.date, period.total_months), period.days))
    if period.months:
        value = add(UNITS["MONTHS"], value, period.total_months)
    elif period.years:
        value = add(UNITS["YEARS"], value, period.years)
    return add(UNITS["DAYS"], value, period.days) if period.days else value


def add_duration(value: Temporal, nanos: int) -> Temporal:
    if not nanos:
        return value
    if "fraction" not in value.parts:
        raise _lacking(UNITS["NANOS"], value)
    return value.shifted(nanos)


def between(unit: ChronoUnit, start: Temporal, end: Temporal) -> int:
    """The whole units from start to end."""
    if unit.days == 1 and type(start) is LocalDate and type(end) is LocalDate:
        return (end.date - start.date).days
    if type(end) is not type(start):
        end = start.of(end)
    if unit.parts.isdisjoint(start.parts):
        raise _lacking(unit, start)
    if not (unit.days or unit.months) or "year" not in start.parts:
        nanos = end.position - start.position
        return nanos // unit.nanos if nanos >= 0 else -(-nanos // unit.nanos)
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
    if type(end) is not type(start):
        end = start.of(end)
    if "fraction" not in start.parts:
        raise _lacking(UNITS["NANOS"], start)
    return Duration(end.position - start.position)


def exact_nanos(unit: ChronoUnit) -> int:
    if unit.nanos > DAY:
        message = "takes units of up to a day, but got {}."
        raise failure(message, unit.title, java_class="UnsupportedTemporalTypeException")
    return unit.nanos


def truncated(value: Temporal, unit: ChronoUnit) -> Temporal:
    time = value.time
    return value.with_time(time - time % exact_nanos(unit))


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
