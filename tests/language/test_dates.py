"""Dates at the host's edge, under limits, and beside real Clojure. Single cases are in cases/dates.clj."""

import datetime
import os
import random
import re
import shutil
import subprocess
import sys

import pytest
import random_dates
from hypothesis import given, settings
from hypothesis import strategies as st

import ptclisp
from ptclisp import Limits, LispError
from ptclisp.library.classes import all_members

AMPLE = Limits(timeout_ms=60_000)
READ_ONLY = re.compile("EPOCH_DAY|INSTANT_SECONDS|PROLEPTIC_MONTH|OFFSET_SECONDS|CLOCK_HOUR|ALIGNED")
# Java reads these only with .getLong.
WIDE = re.compile("EPOCH_DAY|INSTANT_SECONDS|PROLEPTIC_MONTH|NANO_OF_DAY")
# Prints each program's text; or "!" where java.time refuses, and "?" where Java has no such method.
DRIVER = f"""
{random_dates.IMPORTS}
(Locale/setDefault Locale/US)
(doseq [line (line-seq (java.io.BufferedReader. *in*))]
  (println (try (str (eval (read-string line)))
                (catch java.time.DateTimeException _ "!")
                (catch Throwable _ "?"))))
"""


def outcome(program):
    try:
        return ptclisp.run(f"(str {program})", limits=AMPLE).value
    except LispError as error:
        return "!" if error.reason == "java_domain_error" else error.message


@pytest.mark.skipif(not shutil.which("clojure"), reason="the clojure command is not installed")
def test_dates_agree_with_clojure(tmp_path):
    rng = random.Random(int(os.environ.get("PTC_DATE_SEED", 0)))
    programs = list(random_dates.programs(rng, int(os.environ.get("PTC_DATE_ROUNDS", 1))))
    driver = tmp_path / "driver.clj"
    driver.write_text(DRIVER)
    done = subprocess.run(
        ["clojure", driver], input="\n".join(programs), capture_output=True, text=True, check=True
    )
    expected = {
        program: text for program, text in zip(programs, done.stdout.splitlines(), strict=True) if text != "?"
    }
    assert sum(text != "!" for text in expected.values()) > len(programs) / 2
    differences = [
        (program, outcome(program), text) for program, text in expected.items() if outcome(program) != text
    ]
    assert [difference for difference in differences if not is_intended(*difference)] == []


def is_intended(program, ours, theirs):
    """docs/dates.md lists these."""
    if ours == "!":
        is_outside_our_years = re.match(r"[-+]|0000|0$|\d{5}", theirs) and "(.get" not in program
        return is_outside_our_years or (program.startswith("(.with ") and READ_ONLY.search(program))
    if theirs == "!":
        return program.startswith("(.get ") and WIDE.search(program)
    # Before version 18, Java cut each instant to milliseconds before it subtracted them.
    return "ChronoUnit/MILLIS" in program and ".toInstant" in program and abs(int(ours) - int(theirs)) == 1


def test_every_member_ends_well_on_extreme_arguments():
    session = ptclisp.Session(limits=Limits(timeout_ms=200, memory_bytes=20_000_000))
    ptclisp.run("LocalDate/MIN", limits=AMPLE)
    session.run('(def huge (reduce * (range 1 1000))) (def long-text (format "%500000s" "1"))')
    extremes = {
        "int": ["huge", "(- huge)", "1e300", "##NaN", "2.0", "0", "9223372036854775807", "9999", "1"],
        "String": [
            "long-text",
            '""',
            '"[[[[[[[[[[[[d"',
            '"../../etc/passwd"',
            '"٢٠٢٤-٠١-٠١"',
            '"0000-01-01"',
        ],
        "Duration": ["(Duration/ofSeconds 9223372036854775807)", "Duration/ZERO"],
        "Period": ["(Period/ofDays 2147483647)", "Period/ZERO", "(Period/ofDays 1)"],
        "ZonedDateTime": [
            f'(.atZone LocalDateTime/{end} (ZoneId/of "Asia/Tokyo"))' for end in ("MIN", "MAX")
        ],
        "Clock": ["(Clock/systemUTC)"],
        "DateTimeFormatterBuilder": ['(.appendPattern (DateTimeFormatterBuilder.) "d")'],
        "Date": ["(Date. 0)"],
        "Parsed": ['(.parse (DateTimeFormatter/ofPattern "yyyy XXX") "2024 Z")'],
        "Stream": ["[1]"],
        "bytes": ["[]", "[-1 0 300]", "(.getBytes long-text)", "[[1]]"],
        "Base64": ["(Base64/getEncoder)", "(.withoutPadding (Base64/getUrlEncoder))"],
        "BigDecimal": ["0M", "-2.5M", "1e3999M", "1e-3999M", "(bigdec huge)"],
        "Collection": ["{}", "(range)"],
        "List": ["[1]", "(range)"],
        "Map": ["{1 2}"],
        "Matcher": ['(re-matcher #"(a)(b)?" "a")', '(doto (re-matcher #"(.)" long-text) .find)'],
        "Class": ['(class (ex-info "late" {}))'],
        "DecimalFormat": ['(DecimalFormat. "#,#.00%")'],
        "Throwable": ['(ex-info "late" {})'],
        "Comparable": [":a", "true"],
        "MathContext": [
            "(MathContext. 4000)",
            "(MathContext. 1 RoundingMode/UNNECESSARY)",
            "(MathContext. 0)",
        ],
        "Number": ["huge", "1e300", "##NaN", "##-Inf", "1e3999M", "-1"],
        "Object": ["huge", "nil", "long-text", "RoundingMode/UP", "4", "(range)"],
        "RoundingMode": ["RoundingMode/UP", "RoundingMode/UNNECESSARY"],
        "StringBuilder": ["(StringBuilder.)", "(StringBuilder. long-text)"],
        "StringWriter": ["(StringWriter.)", "*out*"],
        "TemporalAdjusters": ["(TemporalAdjusters/dayOfWeekInMonth huge DayOfWeek/MONDAY)"],
        **{kind: [f"{kind}/MIN", f"{kind}/MAX"] for kind in ("LocalDate", "LocalDateTime", "Instant")},
    }
    rng = random.Random(0)

    def argument(kind):
        return rng.choice(extremes[kind]) if kind in extremes else random_dates.value(rng, kind)

    reasons = set()
    for name, member in all_members().items():
        for overload in member.overloads * 4:
            program = f"(count (str ({name} {' '.join(map(argument, overload.parameters))})))"
            try:
                session.run(program)
            except LispError as error:
                assert error.reason != "internal_error", (program, error.__cause__)
                reasons.add(error.reason)
    assert "java_domain_error" in reasons


@pytest.mark.parametrize(
    ("program", "limits", "reason"),
    [
        (
            "(.datesUntil LocalDate/MIN LocalDate/MAX)",
            Limits(timeout_ms=60_000, memory_bytes=2_000_000),
            "memory_exceeded",
        ),
        ("(.datesUntil LocalDate/MIN LocalDate/MAX)", Limits(timeout_ms=50, memory_bytes=10**9), "timeout"),
        (
            '(dotimes [i 1e9] (DateTimeFormatter/ofPattern (str "d MMM " i)))',
            Limits(timeout_ms=50),
            "timeout",
        ),
    ],
)
def test_limits_stop_work_on_dates(program, limits, reason):
    with pytest.raises(LispError) as caught:
        ptclisp.run(program, limits=limits)
    assert caught.value.reason == reason


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.dates(), st.times(), st.datetimes(), st.timedeltas(datetime.timedelta(-9999), datetime.timedelta(9999))
)
def test_pythons_values_pass_through_a_program_and_back(day, time, moment, span):
    received = []

    def keep(day: datetime.date, time: datetime.time, moment: datetime.datetime, span: datetime.timedelta):
        received.extend([day, time, moment, span])

    program = """(tool/keep {:day (LocalDate/parse data/day) :time (LocalTime/parse data/time)
                             :moment (LocalDateTime/parse data/moment) :span (Duration/parse data/span)})"""
    data = {"day": day, "time": time, "moment": moment, "span": span}
    ptclisp.run(program, data=data, tools=[keep], limits=AMPLE)
    assert received == list(data.values())


def test_a_tool_gets_a_zoned_time_as_an_aware_datetime():
    def book(at: datetime.datetime) -> datetime.datetime:
        return at + datetime.timedelta(hours=1)

    program = """(let [at (.atZone (LocalDateTime/of 2024 7 1 9 0) (ZoneId/of "Europe/Paris"))]
                   [at (OffsetDateTime/parse (tool/book {:at at}))])"""
    result = ptclisp.run(program, tools=[book], limits=AMPLE)
    assert result.value == ["2024-07-01T09:00+02:00[Europe/Paris]", "2024-07-01T10:00+02:00"]


def test_a_failure_names_javas_exception_and_keeps_values_private():
    with pytest.raises(LispError) as caught:
        ptclisp.run('(LocalDate/parse (str "sec" "ret"))', limits=AMPLE)
    assert caught.value.java_class == "DateTimeParseException"
    assert "secret" in caught.value.message
    assert "secret" not in caught.value.public_message


def test_dates_load_on_first_use_and_ignore_the_hosts_zone():
    script = """
import sys, ptclisp
limits = ptclisp.Limits(timeout_ms=60_000)
ptclisp.run('(.length (.trim " a "))', limits=limits)
print("ptclisp.library.dates" in sys.modules)
print(ptclisp.run("(LocalDateTime/ofInstant Instant/EPOCH (ZoneId/systemDefault))", limits=limits).value)
"""
    environment = {**os.environ, "TZ": "Asia/Tokyo"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["False", "1970-01-01T00:00"]
