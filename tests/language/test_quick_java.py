"""The quick ways of dates, numbers and Java's members give what the general ways do."""

import datetime
import decimal
import random
import urllib.parse

import pytest
from engines import ENGINES, engine

import ptclisp

AMPLE = ptclisp.Limits(timeout_ms=60_000)


def value_of(program, **data):
    return ptclisp.run(program, data=data, limits=AMPLE).value


def attempts(expression, texts):
    """What the expression gives for each `text`, or nil where it fails."""
    return value_of(
        f"(mapv (fn [text] (try (str {expression}) (catch Exception _ nil))) data/texts)", texts=texts
    )


def garbled(rng, text):
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        at = rng.randrange(len(text))
        other = rng.choice([*"0123456789-+:.,TZWtz /", "", "24", "00", "60", "٢", "\0"])
        text = text[:at] + other + text[at + rng.choice([1, len(other)]) :]
    return text


DATES = ["2024-02-29", "2023-02-28", "1969-12-31", "0001-01-01", "9999-12-31"]
TIMES = ["00:00", "23:59", "24:00:00", "08:15:30", "23:59:59.999", "12:00:00.000001", "01:02:03.123456789"]
OFFSETS = ["Z", "Z", "+00:00", "-00:00", "+05:30", "-18:00", "+18:01", "+01:60"]


@pytest.mark.parametrize(
    ("kind", "formatter", "template"),
    [
        ("LocalDate", "DateTimeFormatter/ISO_LOCAL_DATE", "{0}"),
        ("YearMonth", '(DateTimeFormatter/ofPattern "uuuu-MM")', "{0:.7}"),
        ("LocalTime", "DateTimeFormatter/ISO_LOCAL_TIME", "{1}"),
        ("LocalDateTime", "DateTimeFormatter/ISO_LOCAL_DATE_TIME", "{0}T{1}"),
        ("OffsetDateTime", "DateTimeFormatter/ISO_OFFSET_DATE_TIME", "{0}T{1}{2}"),
        ("ZonedDateTime", "DateTimeFormatter/ISO_ZONED_DATE_TIME", "{0}T{1}{2}"),
        ("Instant", "DateTimeFormatter/ISO_INSTANT", "{0}T{1}{2}"),
    ],
)
def test_iso_text_is_read_as_its_formatter_reads_it(kind, formatter, template):
    rng = random.Random(0)
    texts = [garbled(rng, template.format(*map(rng.choice, [DATES, TIMES, OFFSETS]))) for _ in range(2000)]
    quick = attempts(f"({kind}/parse text)", texts)
    general = attempts(f"({kind}/from (.parse {formatter} text))", texts)
    assert dict(zip(texts, quick)) == dict(zip(texts, general))
    assert 100 < quick.count(None) < 1900


@pytest.mark.parametrize("style", ["SMART", "STRICT"])
@pytest.mark.parametrize(
    ("pattern", "sample"),
    [
        ("dd/MM/yyyy", "29/02/2024"),
        ("M/d/uu", "4/30/24"),
        ("MMM d, u", "Feb 28, 2023"),
        ("MMMM uuuu", "March 2024"),
        ("uuuu-MM-dd HH:mm:ss.SSS", "2024-12-31 23:59:59.120"),
        ("uuuuMMdd H", "20240131 23"),
        ("dd/MMM/uuuu:HH:mm:ss Z", "30/Apr/2024:20:00:00 -0130"),
        ("H:mm n", "20:00 5"),
        ("d mm", "30 59"),
        ("u y MM dd", "2024 2024 01 01"),
    ],
)
def test_a_pattern_gives_what_its_fields_resolve_to(pattern, sample, style):
    rng = random.Random(0)
    texts = [garbled(rng, sample) for _ in range(200)]
    formatter = f'(.withResolverStyle (DateTimeFormatter/ofPattern "{pattern}") ResolverStyle/{style})'
    for kind in ["LocalDate", "YearMonth", "LocalTime", "LocalDateTime", "OffsetDateTime", "ZonedDateTime"]:
        quick = attempts(f"({kind}/parse text {formatter})", texts)
        general = attempts(f"({kind}/from (.parse {formatter} text))", texts)
        assert dict(zip(texts, quick)) == dict(zip(texts, general)), kind


def test_iso_weeks_are_pythons():
    days = [
        datetime.date(year, 12, 24) + datetime.timedelta(n) for year in range(1995, 2030) for n in range(16)
    ]
    expression = "(.format (LocalDate/parse text) DateTimeFormatter/ISO_WEEK_DATE)"
    assert attempts(expression, list(map(str, days))) == [f"{day:%G-W%V-%u}" for day in days]


def test_an_enum_constant_is_one_key_however_it_was_reached():
    program = """
    (count (set [DayOfWeek/MONDAY (DayOfWeek/of 1) (DayOfWeek/valueOf "MONDAY") (.plus DayOfWeek/SUNDAY 1)
                 (.getFirstDayOfWeek WeekFields/ISO) (.getDayOfWeek (LocalDate/of 2024 1 1))]))"""
    assert value_of(program) == 1


def test_decimals_of_any_length_are_exact():
    rng = random.Random(0)
    exact = decimal.Context(prec=1000)

    def number():
        digits = rng.randrange(10 ** rng.choice([0, 1, 3, 19, 37, 38, 39, 60])) * rng.choice([1, -1, 1000])
        return decimal.Decimal(f"{digits}e{rng.choice([0, 0, -2, -2, 3, -37, -39, 38, -90])}")

    for sign, operation in {"+": exact.add, "-": exact.subtract, "*": exact.multiply}.items():
        pairs = [rng.sample([number(), rng.choice([number(), 0, -7, 2**63, 2**70])], 2) for _ in range(500)]
        results = [operation(*pair) for pair in pairs]
        found = value_of(f"(mapv (fn [[x y]] [(str ({sign} x y)) (< x y)]) data/pairs)", pairs=pairs)
        assert found == [[str(n or n.copy_abs()), x < y] for n, (x, y) in zip(results, pairs)]


@pytest.mark.parametrize("charset", ["UTF-8", "ISO-8859-1", "US-ASCII", "UTF-16BE"])
def test_urls_are_decoded_as_python_decodes_them(charset):
    rng = random.Random(0)
    parts = [*"ax+ \\\n'é", "%25", "%2B", "%5c", "%C3", "%A9", "%ff", "%00", "\\x41", "\\N", "41"]
    texts = ["".join(rng.choices(parts, k=rng.randrange(rng.choice([5, 40])))) for _ in range(500)]
    decoded = attempts(f'(java.net.URLDecoder/decode text "{charset}")', texts)
    assert decoded == [urllib.parse.unquote_plus(text, charset) for text in texts]


NUMBERS = """0 1 -1 2 -7 999 -999 576460752303423487 9223372036854775807 0.0 -0.0 0.5 -0.5 2.5 -2.5 1.05 699.9 710.0
    0.49999999999999994 1e15 1e308 ##Inf ##-Inf ##NaN 1.50M nil""".split()
WORDS = ['""', '"a"', '"aba"', ":a", "nil", "1", "3", "-1", "true", "false", '["a" :a nil 1 true]', "[]"]
MOMENTS = """LocalDate/MIN LocalDate/MAX LocalDate/EPOCH Instant/EPOCH Instant/MAX LocalTime/MIN Duration/ZERO
    DayOfWeek/MONDAY Month/JANUARY 0 true false""".split()
MOMENTS += [f'(OffsetDateTime/parse "2024-01-01T{time}")' for time in ("01:00+01:00", "00:00Z", "00:01Z")]


@pytest.mark.parametrize(
    ("names", "counts", "arguments"),
    [
        ("inc dec floor ceil trunc round Math/round Math/floor Math/ceil", [1], NUMBERS),
        ("sqrt Math/exp Math/log Math/log10", [1], NUMBERS),
        ("quot pow Math/floorDiv", [2], NUMBERS),
        ("+ - * /", [2, 3, 4], NUMBERS),
        (".indexOf .lastIndexOf .contains .substring", [2, 3], WORDS),
        ("boolean number? map? coll? sequential? seqable? decimal?", [1], [*WORDS, "{}", "1M", "(range 3)"]),
        ("= not= .isBefore .isAfter", [2], MOMENTS),
    ],
)
def test_shortcuts_agree_with_their_builtins(names, counts, arguments):
    rng = random.Random(0)
    for name in names.split():
        for count in counts:
            rows = " ".join(f"[{' '.join(rng.choices(arguments, k=count))}]" for _ in range(250))
            parameters = " ".join("abcd"[:count])
            call = f"(try (pr-str ({name} {parameters})) (catch Exception error (ex-message error)))"
            answers = []
            for way in ENGINES:
                with engine(way):
                    answers.append(value_of(f"(mapv (fn [[{parameters}]] {call}) [{rows}])"))
            assert answers == [answers[0]] * len(ENGINES), name
