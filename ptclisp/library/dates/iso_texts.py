"""Each class's `parse` of one argument.

Python's own parser reads the usual shapes of ISO text as Java does. It takes others too, which Java refuses,
so the shape is checked first. Any other text goes to the class's formatter, which says what is wrong with it.
"""

import datetime
from collections.abc import Callable
from typing import Any

from ...errors import LispError
from ...runtime.budgets import Runtime
from .basics import MICRO, SECOND
from .parsing import ISO_FORMS, parse_with
from .temporals import (
    Instant,
    LocalDate,
    LocalDateTime,
    LocalTime,
    OffsetDateTime,
    Temporal,
    YearMonth,
    ZonedDateTime,
)
from .zones import offset_named

Parser = Callable[[Runtime, str], Temporal]

_read_date = datetime.date.fromisoformat
_read_date_and_time = datetime.datetime.fromisoformat
_read_time = datetime.time.fromisoformat
_EPOCH = datetime.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=datetime.UTC)

# A text's shape is its bytes, with each digit as 0.
_AS_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_LONGEST = len("2024-02-29T12:30:00.000000+01:00")
_TIMES = [b"00:00", b"00:00:00", *(b"00:00:00." + b"0" * places for places in range(1, 7))]
_LOCALS = [b"0000-00-00T" + time for time in _TIMES]
# An Instant must have its seconds.
_TO_THE_SECOND = _LOCALS[1:]
_IN_UTC = frozenset(shape + b"Z" for shape in _TO_THE_SECOND)


def _with_offsets(shapes: list[bytes]) -> dict[bytes, int]:
    """Each with the position of its offset."""
    return {shape + offset: len(shape) for shape in shapes for offset in (b"Z", b"+00:00", b"-00:00")}


def _date(rt: Runtime, text: str) -> LocalDate:
    # Of the forms that Python reads, only the usual one has its hyphens here.
    if len(text) == 10 and text[4] == "-" == text[7]:
        try:
            return LocalDate(_read_date(text))
        except ValueError:
            pass
    return parse_with(rt, text, ISO_FORMS[LocalDate], LocalDate)


def _year_month(rt: Runtime, text: str) -> YearMonth:
    if len(text) == 7 and text[4] == "-":
        try:
            return YearMonth(_read_date(text + "-01"))
        except ValueError:
            pass
    return parse_with(rt, text, ISO_FORMS[YearMonth], YearMonth)


def _time(rt: Runtime, text: str) -> LocalTime:
    try:
        # From 3.14 on, Python reads 24:00.
        if len(text) <= _LONGEST and text.encode().translate(_AS_SHAPE) in _TIMES and text < "24":
            clock = _read_time(text)
            seconds = clock.hour * 3600 + clock.minute * 60 + clock.second
            return LocalTime(seconds * SECOND + clock.microsecond * MICRO)
    except ValueError:
        pass
    return parse_with(rt, text, ISO_FORMS[LocalTime], LocalTime)


def _date_and_time(kind: Any, shapes: dict[bytes, int]) -> Parser:
    def parse(rt: Runtime, text: str) -> Temporal:
        try:
            if len(text) <= _LONGEST and "T24" not in text:
                end = shapes[text.encode().translate(_AS_SHAPE)]
                clock = _read_date_and_time(text[:end])
                elapsed = clock - _EPOCH
                time = elapsed.seconds * SECOND + elapsed.microseconds * MICRO
                if kind is LocalDateTime:
                    return LocalDateTime(clock.date(), time)
                zone: Any = offset_named(text[end:])
                if kind is Instant:
                    return Instant((elapsed.days * 86_400 - zone.fixed) * SECOND + time)
                return kind(clock.date(), time, zone.fixed, zone)
        except (KeyError, ValueError, LispError):
            pass
        return parse_with(rt, text, ISO_FORMS[kind], kind)

    return parse


_any_instant = _date_and_time(Instant, _with_offsets(_TO_THE_SECOND))


def _instant(rt: Runtime, text: str) -> Temporal:
    """Python subtracts two times quickly only if both are in UTC, as nearly all instants are."""
    try:
        if len(text) <= _LONGEST and text.encode().translate(_AS_SHAPE) in _IN_UTC and "T24" not in text:
            elapsed = _read_date_and_time(text) - _UTC_EPOCH
            nanos = (elapsed.days * 86_400 + elapsed.seconds) * SECOND
            return Instant(nanos if len(text) == 20 else nanos + elapsed.microseconds * MICRO)
    except ValueError:
        pass
    return _any_instant(rt, text)


_PARSERS: dict[type[Temporal], Parser] = {
    LocalDate: _date,
    YearMonth: _year_month,
    LocalTime: _time,
    LocalDateTime: _date_and_time(LocalDateTime, {shape: len(shape) for shape in _LOCALS}),
    OffsetDateTime: _date_and_time(OffsetDateTime, _with_offsets(_LOCALS)),
    ZonedDateTime: _date_and_time(ZonedDateTime, _with_offsets(_LOCALS)),
    Instant: _instant,
}


def iso_parser(kind: type[Temporal]) -> Parser:
    return _PARSERS.get(kind) or (lambda rt, text: parse_with(rt, text, ISO_FORMS[kind], kind))
