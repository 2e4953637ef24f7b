"""Dates and times as values.

Each has a `date`, a `time` in nanoseconds since midnight, or both, and can be remade with another. Units,
fields, adjusters and formatters work through those alone, so they are written once for all classes. `parts`
says which of them mean something: the date of a YearMonth is its first day, but it has no "day".
"""

import datetime
from typing import Any, Self, final

from ...values.types import Inst, Moment, Opaque
from .basics import (
    DAY,
    EPOCH_ORDINAL,
    MILLI,
    SECOND,
    TWO_DIGITS,
    Enum,
    add_days,
    add_months,
    date_of_ordinal,
    failure,
    out_of_range,
    within,
)
from .zones import ZoneId, ZoneOffset, offset_of_seconds

DATE_PARTS = frozenset({"year", "month", "year and month", "day", "weekday", "date"})
TIME_PARTS = frozenset({"time", "fraction"})
INSTANT_PARTS = frozenset({"instant", "fraction"})

_FIRST_NANO = (1 - EPOCH_ORDINAL) * DAY
_END_NANO = (datetime.date.max.toordinal() + 1 - EPOCH_ORDINAL) * DAY
# For the classes without a year: a leap year, so that it has every day, which starts on a Monday.
_ANY_YEAR = 2024
# A second name for a slot is read much faster than a property.
_CONTENT: Any = vars(Opaque)["content"]


def nanos_of(date: datetime.date, time: int) -> int:
    """Since 1970 began, on the same clock."""
    return (date.toordinal() - EPOCH_ORDINAL) * DAY + time


def _time_text(time: int, with_seconds: bool = False) -> str:
    """Java leaves out zero seconds, and writes a fraction in groups of three digits."""
    seconds = time // SECOND
    hour = TWO_DIGITS[seconds // 3600]
    minute = TWO_DIGITS[seconds // 60 % 60]
    if fraction := time % SECOND:
        text = f"{hour}:{minute}:{TWO_DIGITS[seconds % 60]}.{fraction:09}"
        return text.removesuffix("000").removesuffix("000")
    if with_seconds or seconds % 60:
        return f"{hour}:{minute}:{TWO_DIGITS[seconds % 60]}"
    return f"{hour}:{minute}"


class Temporal(Moment):
    __slots__ = ()
    parts: frozenset[str]
    date: Any
    time: Any
    # With the part "instant": nanoseconds since 1970. With "offset": seconds. With "zone": a ZoneId.
    epoch: Any
    offset: Any
    zone: Any

    @classmethod
    def of(cls, other: "Temporal") -> Self:
        """The part of another value that this class holds."""
        if type(other) is cls:
            return other
        if not cls.parts <= other.parts:
            lacking = min(cls.parts - other.parts, key=_PART_ORDER.index)
            raise failure(f"cannot take the {cls.__name__} of {{}}, which has no {lacking}.", other)
        return cls._taken_from(other)

    @classmethod
    def _taken_from(cls, other: "Temporal") -> Self:
        return cls(other.date)

    def with_date(self, date: datetime.date) -> Self:
        return type(self)(date)

    def with_time(self, time: int) -> Self:
        raise NotImplementedError

    def shifted(self, nanos: int) -> Self:
        """Later by this much elapsed time."""
        raise NotImplementedError

    def plus_days(self, count: int) -> Self:
        return self.with_date(add_days(self.date, count))

    def plus_months(self, count: int) -> Self:
        return self.with_date(add_months(self.date, count))

    # What `isBefore` compares.
    position = _CONTENT


_PART_ORDER = [
    "date",
    "year",
    "month",
    "day",
    "weekday",
    "year and month",
    "time",
    "offset",
    "zone",
    "instant",
    "fraction",
]


@final
class LocalDate(Temporal):
    __slots__ = ()
    parts = DATE_PARTS
    date = _CONTENT

    def plus_days(self, count: int) -> "LocalDate":
        return LocalDate(add_days(self.date, count))

    def plus_months(self, count: int) -> "LocalDate":
        return LocalDate(add_months(self.date, count))

    def __str__(self) -> str:
        return self.date.isoformat()


class YearMonth(Temporal):
    __slots__ = ("date",)
    parts = frozenset({"year", "month", "year and month"})

    def __init__(self, date: datetime.date) -> None:
        self.content = self.date = datetime.date(date.year, date.month, 1)

    def __str__(self) -> str:
        return self.date.isoformat()[:7]


class Year(Temporal):
    __slots__ = ("date",)
    parts = frozenset({"year"})

    def __init__(self, date: datetime.date) -> None:
        self.content = self.date = datetime.date(date.year, 1, 1)

    def __str__(self) -> str:
        return str(self.date.year)


class MonthDay(Temporal):
    __slots__ = ("date",)
    parts = frozenset({"month", "day"})

    def __init__(self, date: datetime.date) -> None:
        self.content = self.date = datetime.date(_ANY_YEAR, date.month, date.day)

    def __str__(self) -> str:
        return f"--{self.date.isoformat()[5:]}"


class Cyclic(Enum, Temporal):
    """An enum that is counted from 1, and starts again after its last constant."""

    __slots__ = ()

    @classmethod
    def numbered(cls, number: int) -> Self:
        return cls.ALL[within("a number", number, 1, len(cls.ALL)) - 1]

    @property
    def number(self) -> int:
        return self.content + 1

    def plus(self, count: int) -> Self:
        return self.ALL[(self.content + count) % len(self.ALL)]


class Month(Cyclic):
    __slots__ = ()
    parts = frozenset({"month"})
    NAMES = [
        "JANUARY",
        "FEBRUARY",
        "MARCH",
        "APRIL",
        "MAY",
        "JUNE",
        "JULY",
        "AUGUST",
        "SEPTEMBER",
        "OCTOBER",
        "NOVEMBER",
        "DECEMBER",
    ]

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls.ALL[other.date.month - 1]

    @property
    def date(self) -> datetime.date:
        return datetime.date(_ANY_YEAR, self.number, 1)


class DayOfWeek(Cyclic):
    __slots__ = ()
    parts = frozenset({"weekday"})
    NAMES = ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls.ALL[other.date.weekday()]

    @property
    def date(self) -> datetime.date:
        return datetime.date(_ANY_YEAR, 1, self.number)


class LocalTime(Temporal):
    __slots__ = ()
    parts = TIME_PARTS
    time = _CONTENT

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls(other.time)

    def with_time(self, time: int) -> Self:
        return type(self)(time)

    def shifted(self, nanos: int) -> Self:
        return type(self)((self.time + nanos) % DAY)

    def __str__(self) -> str:
        return _time_text(self.time)

    def as_argument(self) -> str:
        return _time_text(self.time, with_seconds=True)


class LocalDateTime(Temporal):
    __slots__ = ("date", "time")
    parts = DATE_PARTS | TIME_PARTS

    def __init__(self, date: datetime.date, time: int) -> None:
        self.date = date
        self.time = time
        self.content = (date.toordinal() - EPOCH_ORDINAL) * DAY + time

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls(other.date, other.time)

    def with_date(self, date: datetime.date) -> Self:
        return type(self)(date, self.time)

    def with_time(self, time: int) -> Self:
        return type(self)(self.date, time)

    def shifted(self, nanos: int) -> Self:
        time = self.time + nanos
        if 0 <= time < DAY:
            return type(self)(self.date, time)
        return type(self)(add_days(self.date, time // DAY), time % DAY)

    def __str__(self) -> str:
        return f"{self.date.isoformat()}T{_time_text(self.time)}"

    def as_argument(self) -> str:
        return f"{self.date.isoformat()}T{_time_text(self.time, with_seconds=True)}"


class Instant(Temporal, Inst):
    """Its date and time are those of UTC."""

    __slots__ = ()
    parts = INSTANT_PARTS
    epoch = _CONTENT

    def __init__(self, epoch: int) -> None:
        if not _FIRST_NANO <= epoch < _END_NANO:
            raise out_of_range()
        self.content = epoch

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls(other.epoch)

    @property
    def date(self) -> datetime.date:
        return date_of_ordinal(self.epoch // DAY + EPOCH_ORDINAL)

    @property
    def time(self) -> int:
        return self.epoch % DAY

    @property
    def millis(self) -> int:
        return self.epoch // MILLI

    def with_date(self, date: datetime.date) -> Self:
        return type(self)(nanos_of(date, self.time))

    def with_time(self, time: int) -> Self:
        return type(self)(self.epoch - self.epoch % DAY + time)

    def shifted(self, nanos: int) -> Self:
        return type(self)(self.epoch + nanos)

    def plus_days(self, count: int) -> Self:
        return type(self)(self.epoch + count * DAY)

    def __str__(self) -> str:
        return f"{self.date.isoformat()}T{_time_text(self.time, with_seconds=True)}Z"


FIRST_INSTANT = Instant(_FIRST_NANO)
LAST_INSTANT = Instant(_END_NANO - 1)


class Zoned(Temporal):
    """A date and time in a zone. They are ordered by instant, and equal only in the same zone."""

    __slots__ = ("date", "epoch", "offset", "time", "zone")
    parts = DATE_PARTS | TIME_PARTS | INSTANT_PARTS | {"offset"}

    def __init__(self, date: datetime.date, time: int, offset: int, zone: ZoneId) -> None:
        self.date = date
        self.time = time
        self.offset = offset
        self.zone = zone
        self.epoch = ((date.toordinal() - EPOCH_ORDINAL) * 86_400 - offset) * SECOND + time
        self.content = self.epoch, offset, zone.content

    @classmethod
    def at_instant(cls, epoch: int, zone: ZoneId) -> Self:
        offset = zone.fixed
        if offset is None:
            offset = zone.offset_at(epoch)
        if cls is OffsetDateTime and type(zone) is not ZoneOffset:
            zone = offset_of_seconds(offset)
        days, time = divmod(epoch + offset * SECOND, DAY)
        return cls(date_of_ordinal(days + EPOCH_ORDINAL), time, offset, zone)

    @classmethod
    def at_local(cls, date: datetime.date, time: int, zone: ZoneId, preferred: int | None = None) -> Self:
        """A skipped time moves on by the gap. A repeated one is the first, or at the preferred offset."""
        if zone.fixed is not None:
            return cls(date, time, zone.fixed, zone)
        before, after = zone.offsets_for(date, time)
        if before < after:
            return cls.at_instant(nanos_of(date, time) - before * SECOND, zone)
        return cls(date, time, after if preferred == after else before, zone)

    def with_date(self, date: datetime.date) -> Self:
        return self.at_local(date, self.time, self.zone, self.offset)

    def with_time(self, time: int) -> Self:
        return self.at_local(self.date, time, self.zone, self.offset)

    def shifted(self, nanos: int) -> Self:
        return self.at_instant(self.epoch + nanos, self.zone)

    def __str__(self) -> str:
        offset = offset_of_seconds(self.offset)
        text = f"{self.date.isoformat()}T{_time_text(self.time)}{offset.content}"
        return text if type(self.zone) is ZoneOffset else f"{text}[{self.zone}]"

    def as_argument(self) -> str:
        time = _time_text(self.time, with_seconds=True)
        return f"{self.date.isoformat()}T{time}{offset_of_seconds(self.offset)}"


Zoned.position = vars(Zoned)["epoch"]


class OffsetDateTime(Zoned):
    __slots__ = ()

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls(other.date, other.time, other.offset, offset_of_seconds(other.offset))


class ZonedDateTime(Zoned):
    __slots__ = ()
    parts = Zoned.parts | {"zone"}

    @classmethod
    def of(cls, other: Temporal) -> Self:
        placed = other if "zone" in other.parts and "instant" in other.parts else OffsetDateTime.of(other)
        return cls.at_instant(placed.epoch, placed.zone)


class Date(Inst):
    """Java's older class for an instant, in milliseconds."""

    __slots__ = ()

    def __init__(self, millis: int) -> None:
        self.content = Instant(millis * MILLI).millis

    @property
    def millis(self) -> int:
        return self.content

    position = millis

    @property
    def instant(self) -> Instant:
        return Instant(self.content * MILLI)

    def __str__(self) -> str:
        return str(self.instant)

    def __repr__(self) -> str:
        return f'#inst "{str(self)[:19]}.{self.content % 1000:03}-00:00"'
