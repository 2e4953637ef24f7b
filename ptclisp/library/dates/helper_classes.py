"""The members of the classes that go with dates: enums, units, fields, zones, locales and formatters."""

from functools import partial
from operator import attrgetter

from ...runtime.budgets import Runtime
from ...values.types import Set, View
from ...values.vectors import length
from ..classes import TYPES, JavaClass
from .adjusters import RULES, TemporalAdjuster, adjusted
from .amounts import Duration
from .basics import Enum, month_length, within
from .fields import (
    CHRONO_FIELDS,
    ISO_WEEKS,
    QUARTER_FIELDS,
    SUNDAY_WEEKS,
    TemporalField,
    WeekFields,
    Weeks,
    get_field,
)
from .formatters import (
    FORMATTERS,
    DateTimeFormatter,
    DateTimeFormatterBuilder,
    ResolverStyle,
    Settings,
    built,
    format_value,
    localized_date,
    of_pattern,
    with_locale,
)
from .locales import CUSTOMS, DEFAULT_LOCALE, FormatStyle, Locale, TextStyle, display_name, locale_named
from .parsing import Parsed, parse_with
from .temporal_classes import READING, compare_to
from .temporals import Cyclic, DayOfWeek, Instant, Month
from .units import ChronoUnit, TimeUnit, add, between
from .zones import (
    DEFAULT_ZONE,
    UTC_OFFSET,
    ZoneId,
    ZoneOffset,
    ZoneRules,
    offset_named,
    offset_of_parts,
    offset_of_seconds,
    region_names,
    zone_named,
)


def _enum(kind: type[Enum], doc: str) -> JavaClass:
    made = JavaClass(kind.__name__, [kind], doc)
    made.constants.update(kind.constants())
    made.add_statics({"valueOf(String)": kind.named, "values()": lambda: list(made.constants.values())})
    made.add_methods(
        {
            "name()": attrgetter("name"),
            "ordinal()": attrgetter("content"),
            f"compareTo({made.name})": compare_to,
        }
    )
    return made


def _cyclic(kind: type[Cyclic], doc: str) -> JavaClass:
    made = _enum(kind, doc)
    made.add_statics({"of(int)": kind.numbered, "from(TemporalAccessor)": kind.of})
    made.add_methods(
        {
            **READING,
            "getValue()": lambda value: value.content + 1,
            "getDisplayName(TextStyle, Locale)": display_name,
            "plus(int)": kind.plus,
            "minus(int)": lambda value, count: value.plus(-count),
        }
    )
    return made


_cyclic(
    DayOfWeek,
    """A day of the week. Monday's value is 1.
    (= DayOfWeek/THURSDAY (.getDayOfWeek (LocalDate/parse "2024-02-29"))) ; => true""",
)
_cyclic(
    Month,
    """A month. January's value is 1.
    (.getDisplayName (Month/of 2) TextStyle/SHORT Locale/US) ; => "Feb\"""",
).add_methods(
    {
        "length(boolean)": lambda month, is_leap: month_length(2024 if is_leap else 2023, month.number),
        "maxLength()": lambda month: month_length(2024, month.number),
        "minLength()": lambda month: month_length(2023, month.number),
        "firstMonthOfQuarter()": lambda month: month.plus(-(month.content % 3)),
    }
)

_unit = _enum(
    ChronoUnit,
    """A unit to count or add.
    (.between ChronoUnit/DAYS (LocalDate/parse "2024-02-01") (LocalDate/parse "2024-03-01")) ; => 29""",
)
_quarters = _unit.constants.pop("QUARTER_YEARS")
_unit.add_methods(
    {
        "between(Temporal, Temporal)": between,
        "addTo(Temporal, int)": add,
        "getDuration()": lambda unit: Duration(unit.nanos),
    }
)

_time_unit = _enum(
    TimeUnit,
    """Converts a count from one unit to another.
    (.toMinutes TimeUnit/HOURS 2) ; => 120""",
)
_time_unit.add_methods({"convert(int, TimeUnit)": TimeUnit.convert})
for _name, _target in zip(
    ["Nanos", "Micros", "Millis", "Seconds", "Minutes", "Hours", "Days"], TimeUnit.constants().values()
):
    _time_unit.add_methods({f"to{_name}(int)": lambda unit, count, to=_target: to.convert(count, unit)})

TYPES["TemporalField"] = frozenset({TemporalField})
_field = JavaClass(
    "ChronoField",
    [TemporalField],
    """A field for `.get` and `.with`.
    (.get (LocalDate/parse "2024-02-29") ChronoField/DAY_OF_YEAR) ; => 60""",
)
_field.constants.update({name: TemporalField(name) for name in CHRONO_FIELDS})
_field.add_methods({"getFrom(TemporalAccessor)": lambda named, value: get_field(value, named)})

JavaClass(
    "IsoFields",
    [],
    """Quarters, and the weeks of ISO 8601.
    (.get (LocalDate/parse "2024-12-30") IsoFields/WEEK_OF_WEEK_BASED_YEAR) ; => 1""",
).constants.update(
    {name: TemporalField(name) for name in QUARTER_FIELDS},
    WEEK_OF_WEEK_BASED_YEAR=TemporalField("WEEK_OF_WEEK_BASED_YEAR", ISO_WEEKS),
    WEEK_BASED_YEAR=TemporalField("WEEK_BASED_YEAR", ISO_WEEKS),
    QUARTER_YEARS=_quarters,
)

_weeks = JavaClass(
    "WeekFields",
    [WeekFields],
    """The fields of weeks that start on a given day.
    (.get (LocalDate/parse "2024-03-03") (.dayOfWeek WeekFields/SUNDAY_START)) ; => 1""",
)
_weeks.constants.update(ISO=WeekFields(ISO_WEEKS), SUNDAY_START=WeekFields(SUNDAY_WEEKS))
_weeks.add_statics(
    {
        "of(Locale)": lambda locale: WeekFields(CUSTOMS[locale.content].weeks),
        "of(DayOfWeek, int)": lambda day, least: WeekFields(Weeks(day.content, within("days", least, 1, 7))),
    }
)
_weeks.add_methods(
    {
        "dayOfWeek()": lambda weeks: TemporalField("DAY_OF_WEEK", weeks.content),
        "weekOfMonth()": lambda weeks: TemporalField("WEEK_OF_MONTH", weeks.content),
        "weekOfYear()": lambda weeks: TemporalField("WEEK_OF_YEAR", weeks.content),
        "weekOfWeekBasedYear()": lambda weeks: TemporalField("WEEK_OF_WEEK_BASED_YEAR", weeks.content),
        "weekBasedYear()": lambda weeks: TemporalField("WEEK_BASED_YEAR", weeks.content),
        "getFirstDayOfWeek()": lambda weeks: DayOfWeek(weeks.content.first_day),
    }
)

TYPES["TemporalAdjuster"] = frozenset({TemporalAdjuster})
_adjusters = JavaClass(
    "TemporalAdjusters",
    [TemporalAdjuster],
    """Rules for `.with`.
    (str (.with LocalDate/EPOCH (TemporalAdjusters/next DayOfWeek/MONDAY))) ; => "1970-01-05\"""",
)
_adjusters.add_statics({rule: partial(TemporalAdjuster, rule) for rule in RULES})
_adjusters.add_methods({"adjustInto(Temporal)": lambda adjuster, value: adjusted(value, adjuster)})


def _available_zones(rt: Runtime) -> Set:
    rt.charge(len(region_names()))
    return Set(dict.fromkeys(sorted(region_names())))


_zone = JavaClass(
    "ZoneId",
    [ZoneId, ZoneOffset],
    """A time zone. The default is UTC on every machine.
    (str (.atZone Instant/EPOCH (ZoneId/of "Asia/Tokyo"))) ; => "1970-01-01T09:00+09:00[Asia/Tokyo]\"""",
)
_zone.add_statics(
    {
        "of(String)": zone_named,
        "systemDefault()": lambda: DEFAULT_ZONE,
        "getAvailableZoneIds()": _available_zones,
    }
)
_zone.add_methods({"getId()": attrgetter("content"), "getRules()": ZoneRules})

_offset = JavaClass(
    "ZoneOffset",
    [ZoneOffset],
    """A zone at a fixed offset from UTC.
    (.getTotalSeconds (ZoneOffset/of "-05:00")) ; => -18000""",
)
_offset.constants["UTC"] = UTC_OFFSET
_offset.add_statics(
    {
        "of(String)": offset_named,
        "ofHours(int)": offset_of_parts,
        "ofHoursMinutes(int, int)": offset_of_parts,
        "ofTotalSeconds(int)": offset_of_seconds,
    }
)
_offset.add_methods({"getTotalSeconds()": attrgetter("fixed")})


def _is_daylight_saving(rules: ZoneRules, instant: Instant) -> bool:
    """Ahead of the year's lowest offset. The database's own flag marks the winter in Ireland."""
    zone = rules.content
    halves = [instant.with_date(instant.date.replace(month=month, day=2)) for month in (1, 7)]
    return zone.offset_at(instant.epoch) > min(zone.offset_at(half.epoch) for half in halves)


JavaClass(
    "ZoneRules",
    [ZoneRules],
    """What `.getRules` gives for a zone.
    (str (.getOffset (.getRules (ZoneId/of "Asia/Tokyo")) Instant/EPOCH)) ; => "+09:00\"""",
).add_methods(
    {
        "getOffset(Instant)": lambda rules, instant: offset_of_seconds(
            rules.content.offset_at(instant.epoch)
        ),
        "getOffset(LocalDateTime)": lambda rules, local: offset_of_seconds(
            rules.content.offsets_for(local.date, local.time)[0]
        ),
        "isDaylightSavings(Instant)": _is_daylight_saving,
    }
)

_formatter = JavaClass(
    "DateTimeFormatter",
    [DateTimeFormatter],
    """Writes and reads dates by a pattern.
    (.format (LocalDate/parse "2024-02-29") (DateTimeFormatter/ofPattern "EEE d MMM")) ; => "Thu 29 Feb\"""",
)
_formatter.constants.update(FORMATTERS)
_formatter.add_statics(
    {
        "ofPattern(String)": of_pattern,
        "ofPattern(String, Locale)": of_pattern,
        "ofLocalizedDate(FormatStyle)": localized_date,
    }
)
_formatter.add_methods(
    {
        "format(TemporalAccessor)": lambda rt, formatter, value: format_value(rt, value, formatter),
        "parse(String)": lambda rt, formatter, text: parse_with(rt, text, formatter),
        "withLocale(Locale)": with_locale,
        "withZone(ZoneId)": lambda formatter, zone: formatter.changed(zone=zone),
        "withResolverStyle(ResolverStyle)": lambda formatter, style: formatter.changed(
            is_strict=style.name == "STRICT"
        ),
    }
)
_builder = JavaClass(
    "DateTimeFormatterBuilder",
    [DateTimeFormatterBuilder],
    """Makes a formatter that ignores case, or that has defaults. Each step gives a new builder.
    (Year/parse "24" (.toFormatter (.appendPattern (DateTimeFormatterBuilder.) "yy"))) ; => 2024""",
)
_builder.add_statics({"new()": lambda: DateTimeFormatterBuilder(Settings(""))})
_builder.add_methods(
    {
        "appendPattern(String)": DateTimeFormatterBuilder.appended,
        "optionalStart()": lambda builder: builder.appended("["),
        "optionalEnd()": lambda builder: builder.appended("]"),
        "parseCaseInsensitive()": lambda builder: builder.changed(ignores_case=True),
        "parseDefaulting(ChronoField, int)": DateTimeFormatterBuilder.defaulting,
        "toFormatter()": built,
        "toFormatter(Locale)": built,
    }
)
JavaClass(
    "Parsed",
    [Parsed],
    """What a formatter's `.parse` gives, for `from` and `.get`.
    (str (YearMonth/from (.parse (DateTimeFormatter/ofPattern "MMM yy") "Feb 24"))) ; => "2024-02\"""",
).add_methods(READING)

_locale = JavaClass(
    "Locale",
    [Locale],
    """A kind of English. The default is US on every machine.
    (.getDisplayName Month/SEPTEMBER TextStyle/SHORT Locale/UK) ; => "Sept\"""",
)
_locale.constants.update(ENGLISH=Locale("en"), US=Locale("en_US"), UK=Locale("en_GB"), ROOT=Locale(""))
_locale.add_statics(
    {
        "getDefault()": lambda: Locale(DEFAULT_LOCALE),
        "forLanguageTag(String)": locale_named,
        "new(String)": locale_named,
        "new(String, String)": locale_named,
    }
)
_enum(
    TextStyle,
    """The length of a name.
    (.getDisplayName DayOfWeek/MONDAY TextStyle/FULL Locale/ENGLISH) ; => "Monday\"""",
)
_enum(
    FormatStyle,
    """The length of a locale's own form of a date.
    (.format (DateTimeFormatter/ofLocalizedDate FormatStyle/LONG) LocalDate/EPOCH) ; => "January 1, 1970\"""",
)
_enum(
    ResolverStyle,
    """Whether a formatter refuses 30 February, or reads it as the month's last day.
    (str ResolverStyle/STRICT) ; => "STRICT\"""",
)

JavaClass(
    "Stream",
    [list, View],
    """What `.datesUntil` gives is a vector, which has the methods that read a stream.
    (.count (.datesUntil (LocalDate/parse "2024-02-01") (LocalDate/parse "2024-03-01"))) ; => 29""",
).add_methods(
    {"count()": length, **dict.fromkeys(["iterator()", "toArray()", "toList()"], lambda items: items)}
)
