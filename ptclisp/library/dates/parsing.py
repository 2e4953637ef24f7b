"""Text to dates and times."""

import datetime
import re
from collections.abc import Callable
from typing import Any, TypeVar

from ...errors import LispError
from ...runtime.budgets import Runtime
from .basics import (
    MAX_TEXT,
    MILLI,
    add_days,
    date_of_ordinal,
    failure,
    make_date,
    make_time,
    nanos_of_fraction,
    on_day,
    unreadable,
    within,
    year_length,
)
from .fields import FIELDS
from .formatters import FORMATTERS, INSTANT_PATTERN, DateTimeFormatter, Settings, iso
from .layouts import Reader
from .locales import CUSTOMS
from .temporals import (
    DATE_PARTS,
    INSTANT_PARTS,
    TIME_PARTS,
    Date,
    Instant,
    LocalDate,
    LocalDateTime,
    LocalTime,
    MonthDay,
    OffsetDateTime,
    Temporal,
    Year,
    YearMonth,
    ZonedDateTime,
)
from .zones import offset_named

T = TypeVar("T", bound=Temporal)
Fields = dict[str, Any]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
# The parts that a field gives alone, where the fields do not make a whole date.
_LONE_PARTS = {"YEAR": "year", "MONTH_OF_YEAR": "month", "DAY_OF_MONTH": "day"}
# Fields that must agree with the date or time that the others give.
_CHECKED = frozenset({"DAY_OF_WEEK", "QUARTER_OF_YEAR", "AMPM_OF_DAY", "DAY_OF_YEAR"})


class Parsed(Temporal):
    """Whatever a text said. Its content is that text."""

    __slots__ = ("date", "epoch", "offset", "parts", "settings", "time", "zone")

    def __init__(self, text: str, fields: Fields, settings: Settings) -> None:
        self.content = text
        self.settings = settings
        self.parts = frozenset()
        self._resolve_date(fields, settings)
        self._resolve_time(fields, settings)
        for name in _CHECKED.intersection(fields):
            field = FIELDS[name]
            if field.part in self.parts and field.read(self) != fields[name]:
                raise _contradiction()
        self._resolve_place(fields, settings)

    def _resolve_date(self, fields: Fields, settings: Settings) -> None:
        if "YEAR_OF_ERA" in fields and not settings.is_strict:  # a strict formatter would need the era too
            year_of_era = fields["YEAR_OF_ERA"]
            if fields.setdefault("YEAR", year_of_era) != year_of_era:
                raise _contradiction()
        year = fields.get("YEAR")
        month = fields.get("MONTH_OF_YEAR")
        day = fields.get("DAY_OF_MONTH")
        self.parts = DATE_PARTS
        if year is not None and month is not None and day is not None:
            is_smart = not settings.is_strict and 28 < day <= 31 and 1 <= month <= 12
            self.date = on_day(year, month, day) if is_smart else make_date(year, month, day)
        elif year is not None and "DAY_OF_YEAR" in fields:
            self.date = date_in_year(year, fields["DAY_OF_YEAR"])
        elif "Y" in fields and "w" in fields and ("e" in fields or "DAY_OF_WEEK" in fields):
            self.date = _date_in_week(fields, settings)
        else:
            # A leap year and a long month stand for those not given, so that any day fits.
            self.date = make_date(
                2024 if year is None else year, fields.get("MONTH_OF_YEAR", 1), fields.get("DAY_OF_MONTH", 1)
            )
            self.parts = frozenset(part for name, part in _LONE_PARTS.items() if name in fields)
            if year is not None and month is not None:
                self.parts |= {"year and month"}
            elif not self.parts and "DAY_OF_WEEK" in fields:
                self.date = add_days(self.date, fields["DAY_OF_WEEK"] - 1)
                self.parts = frozenset({"weekday"})

    def _resolve_time(self, fields: Fields, settings: Settings) -> None:
        hour = _hour(fields, settings)
        if hour is None:
            return
        minute = fields.get("MINUTE_OF_HOUR", 0)
        second = fields.get("SECOND_OF_MINUTE", 0)
        nano = fields.get("NANO_OF_SECOND", 0)
        if hour == 24 and not (minute or second or nano or settings.is_strict):
            hour = 0
            self.date = add_days(self.date, 1) if "date" in self.parts else self.date
        self.time = make_time(hour, minute, second, nano)
        self.parts |= TIME_PARTS

    def _resolve_place(self, fields: Fields, settings: Settings) -> None:
        self.zone = fields.get("zone", settings.zone)
        if self.zone:
            self.parts |= {"zone"}
        offset = fields.get("offset")
        if offset:
            self.offset = offset.fixed
            self.parts |= {"offset"}
        if (offset or self.zone) and LocalDateTime.parts <= self.parts:
            self.epoch = ZonedDateTime.at_local(self.date, self.time, offset or self.zone).epoch
            self.parts |= INSTANT_PARTS


def _contradiction() -> LispError:
    return failure("found fields that contradict each other.")


def date_in_year(year: int, day: int) -> datetime.date:
    return add_days(make_date(year, 1, 1), within("a day of the year", day, 1, year_length(year)) - 1)


def _date_in_week(fields: Fields, settings: Settings) -> datetime.date:
    weeks = CUSTOMS[settings.locale].weeks
    week = within("a week", fields["w"], 1, 53)
    weekday = (
        within("a day", fields["e"], 1, 7) - 1 if "e" in fields else weeks.weekday(fields["DAY_OF_WEEK"])
    )
    date = date_of_ordinal(weeks.ordinal_of(fields["Y"], week, weekday))
    if settings.is_strict and weeks.year_and_week(date)[1] != week:
        raise _contradiction()
    return date


def _hour(fields: Fields, settings: Settings) -> int | None:
    if "HOUR_OF_DAY" in fields:
        return fields["HOUR_OF_DAY"]
    least = 1 if settings.is_strict else 0
    if "CLOCK_HOUR_OF_DAY" in fields:
        return within("an hour", fields["CLOCK_HOUR_OF_DAY"], least, 24) % 24
    if "AMPM_OF_DAY" not in fields:
        return None
    half = 12 * fields["AMPM_OF_DAY"]
    if "CLOCK_HOUR_OF_AMPM" in fields:
        return half + within("an hour", fields["CLOCK_HOUR_OF_AMPM"], least, 12) % 12
    return half + within("an hour", fields["HOUR_OF_AMPM"], 0, 11) if "HOUR_OF_AMPM" in fields else None


def _resolved(text: str, groups: tuple[str | None, ...], reader: Reader, settings: Settings) -> Temporal:
    """An error if the text has the right shape, but names no date or time."""
    fields: Fields = {}
    for name, read, written in zip(reader.fields, reader.reads, groups):
        if written is not None:
            value = read(written)
            if fields.setdefault(name, value) != value:
                raise _contradiction()
    parsed = Parsed(text, dict(settings.defaults) | fields if settings.defaults else fields, settings)
    if settings.pattern != INSTANT_PATTERN:
        return parsed
    # Only the instant counts, so any date and time are those of the formatter's zone.
    return ZonedDateTime.at_instant(parsed.epoch, settings.zone) if settings.zone else Instant(parsed.epoch)


_DATE_FIELDS = frozenset({"YEAR", "MONTH_OF_YEAR", "DAY_OF_MONTH"})
_LOCAL_FIELDS = _DATE_FIELDS | {"HOUR_OF_DAY"}
_PLACED_FIELDS = _LOCAL_FIELDS | {"offset"}
# The plain fields that each class needs, and how it is made of a date, a time and an offset.
_OF_PLAIN_FIELDS: dict[type[Temporal], tuple[frozenset[str], Callable[..., Any]]] = {
    LocalDate: (_DATE_FIELDS, lambda date, time, offset: LocalDate(date)),
    YearMonth: (_DATE_FIELDS - {"DAY_OF_MONTH"}, lambda date, time, offset: YearMonth(date)),
    LocalTime: (_LOCAL_FIELDS - _DATE_FIELDS, lambda date, time, offset: LocalTime(time)),
    LocalDateTime: (_LOCAL_FIELDS, lambda date, time, offset: LocalDateTime(date, time)),
    OffsetDateTime: (_PLACED_FIELDS, OffsetDateTime.at_local),
    ZonedDateTime: (_PLACED_FIELDS, ZonedDateTime.at_local),
}


def parse_with(rt: Runtime, text: str, formatter: DateTimeFormatter, kind: type[T] = Parsed) -> T:
    reader = formatter.layout(rt).reader
    match = reader.regex.fullmatch(text) if len(text) <= MAX_TEXT else None
    if match and formatter.is_plain and kind in _OF_PLAIN_FIELDS:
        needed, make = _OF_PLAIN_FIELDS[kind]
        if needed <= reader.plain_fields:
            try:
                date, time, offset = reader.read_plain(match)
                return make(date, time, offset)
            except (ValueError, OverflowError, LispError):
                pass  # such as 30 February or 24:00, which `Parsed` resolves or refuses
    cause = ""
    try:
        parsed = _resolved(text, match.groups(), reader, formatter.content) if match else None
    except LispError:
        parsed = None
        cause = ": there is no such date, time or zone"
    if parsed is not None:
        try:
            return parsed if kind is Parsed else kind.of(parsed)  # type: ignore[return-value]
        except LispError:
            cause = f": that lacks a field which {kind.__name__} needs"
    if kind in ISO_FORMS and formatter is ISO_FORMS[kind]:
        raise unreadable(text, f'ISO text such as "{_SAMPLES[kind]}"{cause or _advice(text)}')
    raise unreadable(text, f"the pattern {{}}{cause}", str(formatter))


def _advice(text: str) -> str:
    for kind, shape in _SHAPES.items():
        if re.fullmatch(shape, text, re.ASCII):
            return f". Use {kind.__name__}/parse"
    return ". For other forms, add a DateTimeFormatter"


ISO_FORMS: dict[type[Temporal], DateTimeFormatter] = {
    LocalDate: FORMATTERS["ISO_LOCAL_DATE"],
    LocalTime: FORMATTERS["ISO_LOCAL_TIME"],
    LocalDateTime: FORMATTERS["ISO_LOCAL_DATE_TIME"],
    OffsetDateTime: FORMATTERS["ISO_OFFSET_DATE_TIME"],
    ZonedDateTime: FORMATTERS["ISO_ZONED_DATE_TIME"],
    Instant: FORMATTERS["ISO_INSTANT"],
    YearMonth: iso("uuuu-MM"),
    MonthDay: iso("--MM-dd"),
    Year: iso("[+]u"),
}
_SAMPLES = {
    LocalDate: "2024-02-29",
    LocalTime: "12:30",
    LocalDateTime: "2024-02-29T12:30",
    OffsetDateTime: "2024-02-29T12:30+01:00",
    ZonedDateTime: "2024-02-29T12:30+01:00[Europe/Paris]",
    Instant: "2024-02-29T12:30:00Z",
    YearMonth: "2024-02",
    MonthDay: "--02-29",
    Year: "2024",
}
# The usual shapes, by which to suggest the right class.
_DATE = r"\d\d\d\d-\d\d-\d\d"
_TIME = r"(?!24)\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"
_SHAPES = {
    LocalDate: _DATE,
    LocalTime: _TIME,
    YearMonth: r"\d\d\d\d-\d\d",
    LocalDateTime: f"{_DATE}T{_TIME}",
    OffsetDateTime: rf"{_DATE}T{_TIME}(?:Z|[+-](?:0\d|1[0-7]):[0-5]\d)",
}

_INST = re.compile(
    r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:T(\d\d)(?::(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?)?)?)?)?(Z|[+-]\d\d:\d\d)?",
    re.ASCII,
)


def read_inst(text: str) -> Date:
    match = _INST.fullmatch(text)
    if match is None:
        raise unreadable(text, 'a timestamp such as "2024-02-29T12:30:00Z"')
    year, month, day, hour, minute, second, fraction, offset = match.groups()
    date = make_date(int(year), int(month or 1), int(day or 1))
    time = make_time(int(hour or 0), int(minute or 0), int(second or 0), nanos_of_fraction(fraction))
    return Date(OffsetDateTime.at_local(date, time, offset_named(offset or "Z")).epoch // MILLI)


def read_legacy_date(text: str) -> Date:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(text[:100])
    except (ValueError, OverflowError):
        raise unreadable(text, "a Date (Instant/parse reads ISO 8601)") from None
    elapsed = moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH
    return Date(elapsed // datetime.timedelta(milliseconds=1))
