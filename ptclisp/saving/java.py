"""The saved forms of dates and other Java objects: the calls that a program would write to make them."""

from collections.abc import Callable
from typing import Any

from ..library.dates import adjusters, amounts, fields, formatters, locales, parsing, temporals, units, zones
from ..library.dates.temporal_classes import Clock
from ..library.java_lang.decimal_format import DecimalFormat
from ..library.java_lang.encodings import Base64
from ..library.java_lang.money import MathContext, RoundingMode
from ..library.output import StringBuilder, Writer
from .kinds import SavedForm

_WEEK_FIELDS = {
    "DAY_OF_WEEK": ".dayOfWeek",
    "WEEK_BASED_YEAR": ".weekBasedYear",
    "WEEK_OF_MONTH": ".weekOfMonth",
    "WEEK_OF_WEEK_BASED_YEAR": ".weekOfWeekBasedYear",
    "WEEK_OF_YEAR": ".weekOfYear",
}


def _call(member: str, *arguments: Any) -> SavedForm:
    return SavedForm("java", [member, *arguments])


def _constant(name: str) -> SavedForm:
    return SavedForm("builtin", [name])


def _from_text(value: Any) -> SavedForm:
    return _call(f"{type(value).__name__}/parse", str(value))


def _by_name(constant: Any) -> SavedForm:
    return _constant(f"{type(constant).__name__}/{constant.name}")


def _week_fields(weeks: fields.Weeks) -> SavedForm:
    return _call("WeekFields/of", temporals.DayOfWeek(weeks.first_day), weeks.least_days)


def _field(field: fields.TemporalField) -> SavedForm:
    if field.weeks:
        return _call(_WEEK_FIELDS[field.name], _week_fields(field.weeks))
    return _constant(f"{'IsoFields' if field.name in fields.QUARTER_FIELDS else 'ChronoField'}/{field.name}")


def _builder(settings: formatters.Settings) -> SavedForm:
    builder = _call(".appendPattern", _call("DateTimeFormatterBuilder."), settings.pattern)
    if settings.ignores_case:
        builder = _call(".parseCaseInsensitive", builder)
    for name, number in reversed(settings.defaults):
        field = fields.TemporalField(name, None if name in fields.FIELDS else fields.ISO_WEEKS)
        builder = _call(".parseDefaulting", builder, field, number)
    return builder


def _formatter(settings: formatters.Settings) -> SavedForm:
    locale = locales.Locale(settings.locale)
    if settings.is_iso:
        names = {known.content.pattern: name for name, known in formatters.FORMATTERS.items()}
        formatter = _constant(f"DateTimeFormatter/{names[settings.pattern]}")
    elif settings.style:
        formatter = _call(".withLocale", _call("DateTimeFormatter/ofLocalizedDate", settings.style), locale)
    elif settings.ignores_case or settings.defaults:
        formatter = _call(".toFormatter", _builder(settings), locale)
    else:
        formatter = _call("DateTimeFormatter/ofPattern", settings.pattern, locale)
    style = formatters.ResolverStyle.named("STRICT" if settings.is_strict else "SMART")
    formatter = _call(".withResolverStyle", formatter, style)
    return _call(".withZone", formatter, settings.zone) if settings.zone else formatter


def _base64(coder: Base64) -> SavedForm:
    encoder = _call("Base64/getEncoder" if coder.content.last_digits == b"+/" else "Base64/getUrlEncoder")
    return encoder if coder.content.is_padded else _call(".withoutPadding", encoder)


def _math_context(context: MathContext) -> SavedForm:
    return _call("MathContext.", context.content.digits, RoundingMode(context.content.rounding))


def _decimal_format(formatter: DecimalFormat) -> SavedForm:
    layout = formatter.content
    whole = ("0" * layout.least_whole_digits).rjust(layout.group + 1, "#")
    if layout.group:
        whole = f"{whole[: -layout.group]},{whole[-layout.group :]}"
    places = ("0" * layout.least_places).ljust(layout.most_places, "#")
    number = f"{whole}.{places}" if places else whole
    return _call("DecimalFormat.", layout.prefix + number + layout.suffix)


CALLS: dict[type, Callable[[Any], SavedForm]] = {
    temporals.Instant: _from_text,
    temporals.LocalDate: _from_text,
    temporals.LocalDateTime: _from_text,
    temporals.LocalTime: _from_text,
    temporals.MonthDay: _from_text,
    temporals.OffsetDateTime: _from_text,
    temporals.YearMonth: _from_text,
    temporals.ZonedDateTime: _from_text,
    temporals.Date: lambda date: _call("Date.", date.millis),
    temporals.Year: lambda year: _call("Year/of", year.date.year),
    temporals.DayOfWeek: _by_name,
    temporals.Month: _by_name,
    formatters.ResolverStyle: _by_name,
    locales.FormatStyle: _by_name,
    locales.TextStyle: _by_name,
    units.ChronoUnit: _by_name,
    units.TimeUnit: _by_name,
    amounts.Duration: _from_text,
    amounts.Period: lambda period: _call("Period/of", period.years, period.months, period.days),
    zones.ZoneId: lambda zone: _call("ZoneId/of", zone.content),
    zones.ZoneOffset: lambda offset: _call("ZoneOffset/of", offset.content),
    zones.ZoneRules: lambda rules: _call(".getRules", rules.content),
    Clock: lambda clock: _call("Clock/system", clock.content),
    fields.TemporalField: _field,
    fields.WeekFields: lambda weeks: _week_fields(weeks.content),
    adjusters.TemporalAdjuster: lambda rule: _call(f"TemporalAdjusters/{rule}", *rule.arguments),
    locales.Locale: lambda locale: _call("Locale.", locale.content),
    formatters.DateTimeFormatter: lambda formatter: _formatter(formatter.content),
    formatters.DateTimeFormatterBuilder: lambda builder: _builder(builder.content),
    parsing.Parsed: lambda parsed: _call(".parse", _formatter(parsed.settings), parsed.content),
    Base64: _base64,
    DecimalFormat: _decimal_format,
    MathContext: _math_context,
    RoundingMode: lambda mode: _constant(f"RoundingMode/{mode.content}"),
    StringBuilder: lambda builder: _call("StringBuilder.", str(builder)),
    Writer: lambda writer: _constant(writer.content),
}
