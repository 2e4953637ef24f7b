"""Dates and times as values.

Each has a `date`, a `time` in nanoseconds since midnight, or both, and can be remade with another. Units,
fields, adjusters and formatters work through those alone, so they are written once for all classes. `parts`
says which of them mean something: the date of a YearMonth is its first day, but it has no "day".
"""

import datetime
from typing import Any, Self

from ...values.types import Inst, Moment, Opaque
from .basics import (
    DAY,
    EPOCH_ORDINAL,
    HOUR,
    MILLI,
    MINUTE,
    SECOND,
    Enum,
    add_days,
    date_of_ordinal,
    failure,
    out_of_range,
    within,
)
from .zones import ZoneId, offset_of_seconds

DATE_PARTS = frozenset({"year", "month", "year and month", "day", "weekday", "date"})
TIME_PARTS = frozenset({"time", "fraction"})
INSTANT_PARTS = frozenset({"instant", "fraction"})

_FIRST_NANO = (1 - EPOCH_ORDINAL) * DAY
_END_NANO = (datetime.date.max.toordinal() + 1 - EPOCH_ORDINAL) * DAY
# For the classes without a year: a leap year, so that it has every day, which starts on a Monday.
_ANY_YEAR = 2024
_TWO_DIGITS = [f"{number:02}" for number in range(60)]


def nanos_of(date: datetime.date, time: int) -> int:
    """Since 1970 began, on the same clock."""
    return (date.toordinal() - EPOCH_ORDINAL) * DAY + time


def _date_at(nanos: int) -> datetime.date:
    return date_of_ordinal(nanos // DAY + EPOCH_ORDINAL)


def _time_text(time: int, with_seconds: bool = False) -> str:
    """Java leaves out zero seconds, and writes a fraction in groups of three digits."""
    text = f"{_TWO_DIGITS[time // HOUR]}:{_TWO_DIGITS[time // MINUTE % 60]}"
    if with_seconds or time % MINUTE:
        text += f":{_TWO_DIGITS[time // SECOND % 60]}"
    if time % SECOND:
        text += f".{time % SECOND:09}".removesuffix("000").removesuffix("000")
    return text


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

    # What `isBefore` compares. A second name for a slot is read much faster than a property.
    position: Any = vars(Opaque)["content"]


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


class LocalDate(Temporal):
    __slots__ = ("date",)
    parts = DATE_PARTS

    def __init__(self, date: datetime.date) -> None:
        self.content = self.date = date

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
        return cls(within("a number", number, 1, len(cls.NAMES)) - 1)

    @property
    def number(self) -> int:
        return self.content + 1

    def plus(self, count: int) -> Self:
        return type(self)((self.content + count) % len(self.NAMES))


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
        return cls(other.date.month - 1)

    @property
    def date(self) -> datetime.date:
        return datetime.date(_ANY_YEAR, self.number, 1)


class DayOfWeek(Cyclic):
    __slots__ = ()
    parts = frozenset({"weekday"})
    NAMES = ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls(other.date.weekday())

    @property
    def date(self) -> datetime.date:
        return datetime.date(_ANY_YEAR, 1, self.number)


class LocalTime(Temporal):
    __slots__ = ("time",)
    parts = TIME_PARTS

    def __init__(self, time: int) -> None:
        self.content = self.time = time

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
        self.content = nanos_of(date, time)

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls(other.date, other.time)

    def with_date(self, date: datetime.date) -> Self:
        return type(self)(date, self.time)

    def with_time(self, time: int) -> Self:
        return type(self)(self.date, time)

    def shifted(self, nanos: int) -> Self:
        days, time = divmod(self.time + nanos, DAY)
        return type(self)(add_days(self.date, days), time)

    def __str__(self) -> str:
        return f"{self.date.isoformat()}T{_time_text(self.time)}"

    def as_argument(self) -> str:
        return f"{self.date.isoformat()}T{_time_text(self.time, with_seconds=True)}"


class Instant(Temporal, Inst):
    """Its date and time are those of UTC."""

    __slots__ = ("epoch",)
    parts = INSTANT_PARTS

    def __init__(self, epoch: int) -> None:
        if not _FIRST_NANO <= epoch < _END_NANO:
            raise out_of_range()
        self.content = self.epoch = epoch

    @classmethod
    def _taken_from(cls, other: Temporal) -> Self:
        return cls(other.epoch)

    @property
    def date(self) -> datetime.date:
        return _date_at(self.epoch)

    @property
    def time(self) -> int:
        return self.epoch % DAY

    @property
    def millis(self) -> int:
        return self.epoch // MILLI

    def with_date(self, date: datetime.date) -> Self:
        return type(self)(nanos_of(date, self.time))

    def with_time(self, time: int) -> Self:
        return self.shifted(time - self.time)

    def shifted(self, nanos: int) -> Self:
        return type(self)(self.epoch + nanos)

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
        self.epoch = nanos_of(date, time) - offset * SECOND
        self.content = self.epoch, offset, zone.content

    @classmethod
    def at_instant(cls, epoch: int, zone: ZoneId) -> Self:
        offset = zone.offset_at(epoch)
        local = epoch + offset * SECOND
        return cls(_date_at(local), local % DAY, offset, zone)

    @classmethod
    def at_local(cls, date: datetime.date, time: int, zone: ZoneId, preferred: int | None = None) -> Self:
        """A skipped time moves on by the gap. A repeated one is the first, or at the preferred offset."""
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
        text = f"{self.date.isoformat()}T{_time_text(self.time)}{offset}"
        return text if self.zone == offset else f"{text}[{self.zone}]"

    def as_argument(self) -> str:
        time = _time_text(self.time, with_seconds=True)
        return f"{self.date.isoformat()}T{time}{offset_of_seconds(self.offset)}"


Zoned.position = vars(Zoned)["epoch"]


class OffsetDateTime(Zoned):
    __slots__ = ()

    @classmethod
    def at_instant(cls, epoch: int, zone: ZoneId) -> Self:
        return super().at_instant(epoch, offset_of_seconds(zone.offset_at(epoch)))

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
