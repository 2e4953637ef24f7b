"""Random calls of the members of Java's date classes, around month ends, leap days and changes of the clocks."""

from ptclisp.library.classes import all_classes

IMPORTS = """(import '[java.time Clock DayOfWeek Duration Instant LocalDate LocalDateTime LocalTime Month MonthDay
OffsetDateTime Period Year YearMonth ZoneId ZoneOffset ZonedDateTime] '[java.util Date Locale]
'[java.time.temporal ChronoField ChronoUnit IsoFields TemporalAdjusters WeekFields]
'[java.time.format DateTimeFormatter FormatStyle ResolverStyle TextStyle] 'java.util.concurrent.TimeUnit)"""

DAYS = """2024-01-31 2024-02-28 2024-02-29 2023-02-28 2024-03-31 2023-12-31 2021-01-01 2021-01-03 2024-12-30 2000-02-29
1900-02-28 2024-03-10 2024-03-09 2024-11-03 2024-11-02 2024-10-27 2024-03-30 2024-04-07 2024-10-06 2018-11-04 1969-12-31
2024-09-15 2020-12-31 2023-05-30""".split()
TIMES = "00:00 00:30 01:30 01:45 02:00 02:15 02:30 03:00 12:00 13:05:09 23:59:59.999 08:15:30.123456789 17:45:00.5".split()
ZONES = "America/New_York Europe/Paris Europe/London Australia/Lord_Howe America/Sao_Paulo Asia/Kolkata UTC GMT+2".split()
OFFSETS = "Z +01:00 -05:00 +05:30 -09:30 +14:00".split()
INTEGERS = [
    0,
    1,
    1,
    2,
    2,
    3,
    5,
    7,
    11,
    12,
    13,
    23,
    24,
    28,
    29,
    30,
    31,
    53,
    59,
    60,
    365,
    366,
    2023,
    2024,
    -1,
    -2,
    -13,
    -30,
]
DATE_PATTERNS = """yyyy-MM-dd|dd/MM/yyyy|M/d/yy|MMMM d, yyyy|EEE, d MMM uuuu|yyyyMMdd|EEEE dd.MM.y|yyyy-DDD|YYYY-'W'ww-e
|QQQ yyyy|MMM yyyy|yyMMdd|d-MMM-yy|W w Y c|MM-dd|QQQQ EEEEE MMMMM|yyyy-MM[-dd]""".replace("\n", "").split("|")
TIME_PATTERNS = (
    "|| HH:mm|'T'HH:mm:ss| h:mm a| hh:mm|HHmmss| Hmm| HH:mm:ss.SSS| k K a|[ HH:mm]| h 'o''clock' a".split("|")
)
ZONE_PATTERNS = "||||X|XXX|xx|Z| VV| O| ZZZZ|[XXX]".split("|")
TEXTS = """2024-02-29 2023-02-29 2024-2-9 20240229 2024-W09-4 2024-13-01 2024-02 --02-29 2024 08:15 8:15 24:00 23:59:60
2024-02-29T08:15 2024-02-29T08:15:30 2024-02-29t08:15:30z 2024-02-29T08:15:30.25Z 2024-02-29T08:15Z 2024-02-30T08:15:30Z
2024-02-29T08:15:30+0100 2024-02-29T08:15:30-03:30 2024-02-29T08:15:30+19:00 2024-02-29T08:15:30.123456789+01:00
2024-03-31T02:30+01:00[Europe/Paris] 2024-10-27T02:30+01:00[Europe/Paris] 2024-07-01T00:00Z[UTC] PT1H30M P2DT-3.5S -PT0.25S
pt15m P PT P1Y2M3W4D -P1M P1DT 30/02/2024 31/04/2024 32/01/2024 MONDAY MARCH DAYS FULL +02:00 -0330 +5 Z UTC+01:00
Europe/Oslo Mars/Olympus""".split()
# What reads the clock, or gives what Java prints in its own way.
LEFT_OUT = {"now", "values", "systemDefault", "getDefault", "getAvailableZoneIds", "getRules", "datesUntil"}
COMPARED = """LocalDate LocalTime LocalDateTime OffsetDateTime ZonedDateTime Instant YearMonth MonthDay Year Duration Period
DayOfWeek Month ChronoUnit ChronoField ZoneId ZoneOffset ZoneRules TimeUnit""".split()
TEMPORALS = "LocalDate LocalDate LocalTime LocalDateTime OffsetDateTime ZonedDateTime ZonedDateTime Instant YearMonth Year".split()


def constant(rng, owner):
    return f"{owner}/{rng.choice(list(all_classes()[owner].constants))}"


def formatter(rng):
    if rng.random() < 0.25:
        return constant(rng, "DateTimeFormatter")
    if rng.random() < 0.1:
        return f"(.withLocale (DateTimeFormatter/ofLocalizedDate {constant(rng, 'FormatStyle')}) {constant(rng, 'Locale')})"
    pattern = rng.choice(DATE_PATTERNS) + rng.choice(TIME_PATTERNS) + rng.choice(ZONE_PATTERNS)
    made = f'(DateTimeFormatter/ofPattern "{pattern}" {constant(rng, "Locale")})'
    changes = [
        f"(.withZone {made} {value(rng, 'ZoneId')})",
        f"(.withResolverStyle {made} ResolverStyle/STRICT)",
    ]
    return rng.choice([made] * 8 + changes)


def field(rng):
    method = rng.choice("dayOfWeek weekOfMonth weekOfYear weekOfWeekBasedYear weekBasedYear".split())
    weeks = rng.choice([constant(rng, "WeekFields"), f"(WeekFields/of {constant(rng, 'Locale')})"])
    iso = rng.choice("QUARTER_OF_YEAR DAY_OF_QUARTER WEEK_BASED_YEAR WEEK_OF_WEEK_BASED_YEAR".split())
    return rng.choice([constant(rng, "ChronoField"), f"IsoFields/{iso}", f"(.{method} {weeks})"])


def value(rng, kind):
    """An expression for a value of the class that a signature names."""
    day = rng.choice(DAYS)
    local = f'(LocalDateTime/parse "{day}T{rng.choice(TIMES)}")'
    makers = {
        "int": lambda: str(rng.choice(INTEGERS)),
        "boolean": lambda: rng.choice(["true", "false"]),
        "String": lambda: f'"{rng.choice(TEXTS)}"',
        "LocalDate": lambda: f'(LocalDate/parse "{day}")',
        "LocalTime": lambda: f'(LocalTime/parse "{rng.choice(TIMES)}")',
        "LocalDateTime": lambda: local,
        "OffsetDateTime": lambda: f"(.atOffset {local} {value(rng, 'ZoneOffset')})",
        "ZonedDateTime": lambda: f"(.atZone {local} {value(rng, 'ZoneId')})",
        "Instant": lambda: f"(.toInstant {local} {value(rng, 'ZoneOffset')})",
        "YearMonth": lambda: f'(YearMonth/parse "{day[:7]}")',
        "MonthDay": lambda: f'(MonthDay/parse "-{day[4:]}")',
        "Year": lambda: f"(Year/of {day[:4]})",
        "Duration": lambda: (
            f"(Duration/of{rng.choice(['Days', 'Hours', 'Minutes', 'Millis'])} {rng.choice(INTEGERS)})"
        ),
        "Period": lambda: (
            f"(Period/of {rng.randint(-1, 2)} {rng.randint(-2, 14)} {rng.choice([0, 1, 31, -1])})"
        ),
        "ZoneId": lambda: f'(ZoneId/of "{rng.choice(ZONES)}")',
        "ZoneOffset": lambda: f'(ZoneOffset/of "{rng.choice(OFFSETS)}")',
        "ZoneRules": lambda: f"(.getRules {value(rng, 'ZoneId')})",
        "Temporal": lambda: value(rng, rng.choice(TEMPORALS)),
        "TemporalAccessor": lambda: value(rng, rng.choice([*TEMPORALS, "Month", "DayOfWeek", "MonthDay"])),
        "TemporalField": lambda: field(rng),
        "TemporalAdjuster": lambda: call(
            rng, rng.choice(list(all_classes()["TemporalAdjusters"].statics.values()))
        ),
        "DateTimeFormatter": lambda: formatter(rng),
    }
    return makers[kind]() if kind in makers else constant(rng, kind)


def call(rng, member, overload=None):
    overload = overload or rng.choice(member.overloads)
    return f"({' '.join([member.name, *(value(rng, kind) for kind in overload.parameters)])})"


def comparable_rows():
    for name in COMPARED:
        owner = all_classes()[name]
        for short, member in [*owner.statics.items(), *owner.methods.items()]:
            for overload in member.overloads:
                is_its_own = member.name[0] != "." or overload.parameters[0] == name
                if is_its_own and short not in LEFT_OUT:
                    yield member, overload


def programs(rng, rounds):
    """Each round calls every row once, and adds programs that measure, format and parse."""
    rows = list(comparable_rows())
    for _ in range(rounds):
        for member, overload in rows:
            made = call(rng, member, overload)
            yield f"(compare {made} 0)" if member.name == ".compareTo" else made
        for _ in range(150):
            kind = rng.choice(TEMPORALS)
            yield f"(.until {value(rng, kind)} {value(rng, kind)} {value(rng, 'ChronoUnit')})"
            yield f"(Period/between {value(rng, 'LocalDate')} {value(rng, 'LocalDate')})"
            yield f"(.format {formatter(rng)} {value(rng, rng.choice([kind, 'ZonedDateTime']))})"
            yield f"(let [f {formatter(rng)}] ({kind.replace('Instant', 'LocalDate')}/parse (.format f {value(rng, 'ZonedDateTime')}) f))"
            yield f"({rng.choice([kind, 'Duration', 'Period'])}/parse {value(rng, 'String')})"
            yield f"(.get {value(rng, kind)} {field(rng)})"
            yield f"(.with {value(rng, kind)} {value(rng, 'TemporalAdjuster')})"
            yield f"(apply str (sort (distinct [{' '.join(value(rng, kind) for _ in range(4))}])))"
