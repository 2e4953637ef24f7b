"""DateTimeFormatter: its settings, its constants, and writing a value with it."""

from functools import lru_cache
from typing import Any, NamedTuple

from ...runtime.budgets import Runtime
from .basics import Enum, Helper, failure, unsupported
from .fields import TemporalField
from .layouts import MAX_PATTERN, Layout, layout_of
from .locales import CUSTOMS, DEFAULT_LOCALE, FormatStyle, Locale
from .temporals import Instant, LocalDateTime, Temporal, ZonedDateTime
from .zones import ZoneId


class ResolverStyle(Enum):
    __slots__ = ()
    NAMES = ["STRICT", "SMART"]


class Settings(NamedTuple):
    pattern: str
    locale: str = DEFAULT_LOCALE
    zone: ZoneId | None = None
    is_strict: bool = False
    is_iso: bool = False
    ignores_case: bool = False
    # Fields and their values, for a text that lacks them.
    defaults: tuple[tuple[str, int], ...] = ()
    # Set where the pattern is the locale's own for dates.
    style: FormatStyle | None = None


class DateTimeFormatter(Helper):
    """The content is its `Settings`. Layouts stay in a cache of bounded size, which no value holds on to."""

    __slots__ = ("_layout_key", "is_plain")
    content: Settings

    def __init__(self, settings: Settings) -> None:
        self.content = settings
        self._layout_key = settings.pattern, settings.locale, settings.is_iso, settings.ignores_case
        lacks_era = settings.is_strict and "y" in settings.pattern
        # Whether the fields of a text mean what they say, with nothing added or left out.
        self.is_plain = not (settings.zone or settings.defaults or lacks_era)

    def changed(self, **settings: Any) -> "DateTimeFormatter":
        return DateTimeFormatter(self.content._replace(**settings))

    def layout(self, rt: Runtime) -> Layout:
        pattern, locale, is_iso, ignores_case = self._layout_key
        rt.charge(len(pattern))  # it may have to be compiled
        return layout_of(pattern, locale, is_iso, ignores_case)

    def __str__(self) -> str:
        return self.content.pattern


class DateTimeFormatterBuilder(Helper):
    """The content is the `Settings` so far. Java's changes in place, but each step here gives a new one."""

    __slots__ = ()
    content: Settings

    def changed(self, **settings: Any) -> "DateTimeFormatterBuilder":
        return DateTimeFormatterBuilder(self.content._replace(**settings))

    def appended(self, pattern: str) -> "DateTimeFormatterBuilder":
        """What is past the limit is cut, and then refused when the formatter is made."""
        return self.changed(pattern=(self.content.pattern + pattern[: MAX_PATTERN + 1])[: MAX_PATTERN + 1])

    def defaulting(self, named: TemporalField, number: int) -> "DateTimeFormatterBuilder":
        defaults = {named.name: number, **dict(self.content.defaults)}
        return self.changed(defaults=tuple(defaults.items()))

    def __str__(self) -> str:
        return self.content.pattern


def built(rt: Runtime, builder: DateTimeFormatterBuilder, locale: Locale | None = None) -> DateTimeFormatter:
    settings = builder.content
    if not settings.pattern:
        raise failure("got a builder with no pattern. Each step gives a new builder, so chain them with ->.")
    formatter = of_pattern(rt, settings.pattern, locale)
    return formatter.changed(ignores_case=settings.ignores_case, defaults=settings.defaults)


def of_pattern(rt: Runtime, pattern: str, locale: Locale | None = None) -> DateTimeFormatter:
    rt.charge(len(pattern))
    return _of_pattern(pattern, locale.content if locale else DEFAULT_LOCALE)


@lru_cache(maxsize=256)
def _of_pattern(pattern: str, locale: str) -> DateTimeFormatter:
    layout_of(pattern, locale, False, False)  # refuses a bad pattern here, as Java does
    return DateTimeFormatter(Settings(pattern, locale))


def localized_date(style: FormatStyle) -> DateTimeFormatter:
    return with_locale(DateTimeFormatter(Settings("", style=style)), Locale(DEFAULT_LOCALE))


def with_locale(formatter: DateTimeFormatter, locale: Locale) -> DateTimeFormatter:
    settings = formatter.content
    if settings.is_iso:
        return formatter
    pattern = CUSTOMS[locale.content].dates[settings.style.content] if settings.style else settings.pattern
    return formatter.changed(locale=locale.content, pattern=pattern)


_DATE = "uuuu-MM-dd"
_TIME = "HH:mm[:ss[{fraction}]]"
INSTANT_PATTERN = f"{_DATE}'T'HH:mm:ss[{{fraction}}]{{offset}}"
_ISO_PATTERNS = {
    "BASIC_ISO_DATE": "uuuuMMdd[XXXX]",
    "ISO_LOCAL_DATE": _DATE,
    "ISO_OFFSET_DATE": _DATE + "{offset}",
    "ISO_DATE": _DATE + "[{offset}]",
    "ISO_LOCAL_TIME": _TIME,
    "ISO_OFFSET_TIME": _TIME + "{offset}",
    "ISO_TIME": _TIME + "[{offset}]",
    "ISO_LOCAL_DATE_TIME": f"{_DATE}'T'{_TIME}",
    "ISO_OFFSET_DATE_TIME": f"{_DATE}'T'{_TIME}{{offset}}",
    "ISO_ZONED_DATE_TIME": f"{_DATE}'T'{_TIME}{{offset}}[{{region}}]",
    "ISO_DATE_TIME": f"{_DATE}'T'{_TIME}[{{offset}}[{{region}}]]",
    "ISO_ORDINAL_DATE": "uuuu-DDD[{offset}]",
    "ISO_INSTANT": INSTANT_PATTERN,
}


def iso(pattern: str) -> DateTimeFormatter:
    return DateTimeFormatter(Settings(pattern, is_strict=True, is_iso=True, ignores_case=True))


FORMATTERS = {name: iso(pattern) for name, pattern in _ISO_PATTERNS.items()}
# British weeks are those of ISO.
FORMATTERS["ISO_WEEK_DATE"] = iso("YYYY-'W'ww-e[{offset}]").changed(locale="en_GB")
FORMATTERS["RFC_1123_DATE_TIME"] = iso("[EEE, ]d MMM uuuu HH:mm[:ss] {gmt}").changed(is_strict=False)


def format_value(rt: Runtime, value: Temporal, formatter: DateTimeFormatter) -> str:
    settings = formatter.content
    layout = formatter.layout(rt)
    if "instant" in value.parts:
        if settings.pattern == INSTANT_PATTERN:
            return str(Instant.of(value))
        if settings.zone:
            value = ZonedDateTime.at_instant(value.epoch, settings.zone)
    elif settings.zone and "zone" in layout.needs and type(value) is LocalDateTime:
        offset, _ = settings.zone.offsets_for(value.date, value.time)
        value = ZonedDateTime(value.date, value.time, offset, settings.zone)
    if not layout.needs <= value.parts:
        lacking = min(layout.needs - value.parts)
        advice = " Give it a zone first, with .atZone." if type(value) is Instant else ""
        raise unsupported(f"a pattern that needs the {lacking}", value, advice)
    return layout.write(value)
