"""Java's dates and times"""

import datetime
import re
import time
from collections.abc import Callable
from typing import Any

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..values.types import Moment, Value
from .declare import Index, Text, builtin, documented
from .java import unreadable

_EPOCH = datetime.date(1970, 1, 1).toordinal()
_DAYS = range(1 - _EPOCH, datetime.date.max.toordinal() - _EPOCH + 1)
_SECOND, _MILLI = 10**9, 10**6
_DAY = 86_400 * _SECOND
_DATE = r"([0-9]{4})-([0-9]{2})-([0-9]{2})"
_INSTANT = re.compile(
    rf"({_DATE})[Tt]([01][0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9])(?:\.([0-9]{{0,9}}))?"
    r"(?:[Zz]|([+-])(0[0-9]|1[0-8]):([0-5][0-9]))"
)


def _calendar(day: int) -> datetime.date:
    return datetime.date.fromordinal(day + _EPOCH)


def _in_range(day: int) -> None:
    if day not in _DAYS:
        raise fault("would leave the years 1 to 9999.", reason="java_domain_error")


class LocalDate(Moment):
    """Days since 1970."""

    __slots__ = ()

    def __str__(self) -> str:
        return _calendar(self.content).isoformat()


class Instant(Moment):
    """Nanoseconds since 1970."""

    __slots__ = ()

    def __str__(self) -> str:
        return _timestamp(self.content)


class Date(Moment):
    """Milliseconds since 1970."""

    __slots__ = ()

    def __str__(self) -> str:
        return _timestamp(self.content * _MILLI)


class Duration(Moment):
    """Nanoseconds."""

    __slots__ = ()

    def __str__(self) -> str:
        minutes, nanos = divmod(abs(self.content), 60 * _SECOND)
        seconds = f"{nanos // _SECOND}.{nanos % _SECOND:09}".rstrip("0").rstrip(".")
        parts = zip((str(minutes // 60), str(minutes % 60), seconds), "HMS")
        return "PT" + ("".join("-" * (self.content < 0) + n + unit for n, unit in parts if n != "0") or "0S")


def _timestamp(nanos: int) -> str:
    day, nanos = divmod(nanos, _DAY)
    seconds, nanos = divmod(nanos, _SECOND)
    fraction = f".{nanos:09}".removesuffix("000").removesuffix("000").removesuffix(".000")
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{_calendar(day).isoformat()}T{clock}{fraction}Z"


def _content(value: Value, kind: type[Moment]) -> int:
    if type(value) is not kind:
        made = {Date: "java.util.Date.", Duration: "Duration/between"}.get(kind, f"{kind.__name__}/parse")
        raise wrong(f"a value from {made}", value, "java_type_error")
    return value.content


def _epoch_day(text: str) -> int | None:
    try:
        return datetime.date.fromisoformat(text).toordinal() - _EPOCH if re.fullmatch(_DATE, text) else None
    except ValueError:
        return None


@builtin("LocalDate/parse")
def date_parse(rt: Runtime, s: Text) -> Value:
    """The date written as year-month-day. `str` writes it back, and `compare` and `sort` order dates.
    (str (LocalDate/parse "2024-02-29")) ; => "2024-02-29"
    """
    if (day := _epoch_day(s)) is None:
        raise unreadable(s, 'a date such as "2024-02-29"')
    return LocalDate(day)


@builtin("Instant/parse")
def instant_parse(rt: Runtime, s: Text) -> Value:
    """The instant written in ISO 8601, with `Z` or an offset.
    (str (Instant/parse "2024-01-01T12:00:00+02:00")) ; => "2024-01-01T10:00:00Z"
    """
    if not (match := _INSTANT.fullmatch(s)) or (day := _epoch_day(match[1])) is None:
        raise unreadable(s, 'an instant such as "2024-02-29T12:00:00Z"')
    hour, minute, second, fraction, sign, offset_hour, offset_minute = match.groups()[4:]
    offset = int(sign + "1") * (int(offset_hour) * 60 + int(offset_minute)) if sign else 0
    seconds = (int(hour) * 60 + int(minute) - offset) * 60 + int(second)
    nanos = day * _DAY + seconds * _SECOND + int((fraction or "").ljust(9, "0"))
    _in_range(nanos // _DAY)
    return Instant(nanos)


@builtin("Instant/ofEpochMilli")
def instant_of(rt: Runtime, millis: Index) -> Value:
    """The instant this many milliseconds after 1970 began.
    (str (Instant/ofEpochMilli 0)) ; => "1970-01-01T00:00:00Z"
    """
    _in_range(millis * _MILLI // _DAY)
    return Instant(millis * _MILLI)


@builtin("System/currentTimeMillis")
def current_millis(rt: Runtime) -> int:
    """The milliseconds since 1970 began. This is the only clock.
    (pos? (System/currentTimeMillis)) ; => true
    """
    return rt.clock() if rt.clock else time.time_ns() // _MILLI


@builtin("java.util.Date. Date.")
def legacy_date(rt: Runtime, when: Value = None) -> Value:
    """A Date: now, at some milliseconds since 1970, or from text such as "Mon Mar 04 10:00:00 GMT 2019".
    (.getTime (java.util.Date. 5)) ; => 5
    """
    millis = current_millis(rt) if when is None else when
    if type(when) is str:
        from email.utils import parsedate_to_datetime

        try:
            moment = parsedate_to_datetime(when[:100])
        except ValueError:
            raise unreadable(when, "a Date (Instant/parse reads ISO 8601)") from None
        millis = int(moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()) * 1000
    if type(millis) is not int:
        raise wrong("milliseconds or a string", when, "java_type_error")
    _in_range(millis * _MILLI // _DAY)
    return Date(millis)


@builtin("Duration/between")
def between(rt: Runtime, start: Value, end: Value) -> Value:
    """The time from one instant to another.
    (str (Duration/between (Instant/ofEpochMilli 0) (Instant/ofEpochMilli 61000))) ; => "PT1M1S"
    """
    return Duration(_content(end, Instant) - _content(start, Instant))


@builtin(".plusDays")
def plus_days(rt: Runtime, date: Value, n: Index) -> Value:
    """The date n days later.
    (str (.plusDays (LocalDate/parse "2024-02-28") 2)) ; => "2024-03-01"
    """
    _in_range(day := _content(date, LocalDate) + n)
    return LocalDate(day)


@builtin(".minusDays")
def minus_days(rt: Runtime, date: Value, n: Index) -> Value:
    """The date n days earlier.
    (str (.minusDays (LocalDate/parse "2024-03-01") 1)) ; => "2024-02-29"
    """
    return plus_days(rt, date, -n)


_SAMPLES = {
    LocalDate: '(LocalDate/parse "1970-02-03")',
    Instant: '(Instant/parse "1970-01-01T00:00:02Z")',
    Date: "(java.util.Date. 5)",
    Duration: "(Duration/between (Instant/ofEpochMilli 0) (Instant/ofEpochMilli 90000000))",
}


def _reading(names: str, kind: Any, read: Callable[[int], int], doc: str, result: int) -> None:
    def method(rt: Runtime, x: Value) -> int:
        return read(_content(x, kind))

    builtin(names)(documented(method, f"{doc}\n({names.split()[0]} {_SAMPLES[kind]}) ; => {result}"))


def _whole(unit: int) -> Callable[[int], int]:
    return lambda nanos: abs(nanos) // unit * (-1 if nanos < 0 else 1)


_reading(".toEpochDay", LocalDate, int, "The days from 1970-01-01 to a date.", 33)
_reading(".getYear", LocalDate, lambda day: _calendar(day).year, "A date's year.", 1970)
_reading(".getMonthValue", LocalDate, lambda day: _calendar(day).month, "A date's month, from 1.", 2)
_reading(".getDayOfMonth", LocalDate, lambda day: _calendar(day).day, "A date's day of the month.", 3)
_reading(
    ".toEpochMilli", Instant, lambda nanos: nanos // _MILLI, "An instant in milliseconds since 1970.", 2000
)
_reading(".getEpochSecond", Instant, lambda nanos: nanos // _SECOND, "An instant in seconds since 1970.", 2)
_reading(".getTime", Date, int, "A Date in milliseconds since 1970.", 5)
_reading(".toDays", Duration, _whole(_DAY), "A duration's whole days.", 1)
_reading(".toHours", Duration, _whole(3600 * _SECOND), "A duration's whole hours.", 25)
_reading(".toMinutes", Duration, _whole(60 * _SECOND), "A duration's whole minutes.", 1500)
_reading(
    ".toSeconds .getSeconds", Duration, lambda nanos: nanos // _SECOND, "A duration's whole seconds.", 90000
)
_reading(".toMillis", Duration, _whole(_MILLI), "A duration's whole milliseconds.", 90000000)


@builtin(".isBefore .before")
def is_before(rt: Runtime, x: Value, y: Value) -> bool:
    """Whether x is earlier than y, which is of the same type.
    (.isBefore (Instant/ofEpochMilli 0) (Instant/ofEpochMilli 1)) ; => true
    """
    if not isinstance(x, Moment):
        raise wrong("a date or an instant", x, "java_type_error")
    return x.content < _content(y, type(x))


@builtin(".isAfter .after")
def is_after(rt: Runtime, x: Value, y: Value) -> bool:
    """Whether x is later than y, which is of the same type.
    (.isAfter (Instant/ofEpochMilli 0) (Instant/ofEpochMilli 1)) ; => false
    """
    return is_before(rt, y, x)
