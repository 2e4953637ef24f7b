"""A query's value as JSON, CSV or bare text, its parameters, and the thresholds that fail a job."""

import csv
import io
import json
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptclisp.analysis.export.spreadsheet import csv_of_rows

ROWS = '[{:tool "a" :failed 1} {:tool "b, é" :failed 7 :note nil}]'


def table(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize(
    ("format", "form", "printed"),
    [
        ("json", ROWS, '[{"failed":1,"tool":"a"},{"failed":7,"note":null,"tool":"b, é"}]\n'),
        ("json", '"text"', '"text"\n'),
        ("csv", ROWS, 'tool,note,failed\r\na,,1\r\n"b, é",,7\r\n'),
        ("csv", '[["x" "y"] [1.50M true]]', "x,y\r\n1.50,true\r\n"),
        ("csv", "{:n -2 :tags [:a 1.5M]}", 'n,tags\r\n-2,"[""a"",1.5]"\r\n'),
        ("csv", "[1 2]", "value\r\n1\r\n2\r\n"),
        ("csv", "[]", ""),
        ("raw", '"two\\nlines\\n"', "two\nlines\n"),
        ("raw", '["a b" :c 3 nil {:d 1}]', 'a b\nc\n3\n\n{"d":1}\n'),
        ("raw", "nil", ""),
    ],
)
def test_stdout_is_the_last_value_in_the_format(repl, format, form, printed):
    done = repl("--format", format, "-e", '(def x 1) (println "working")', "-e", form)
    assert done == (0, printed, "working\n")


def test_piped_forms_make_one_document(repl):
    assert repl("--format", "json", stdin="(def x 1)\n[x\n 2]\n").out == "[1,2]\n"


def test_columns_choose_and_order_and_head_an_empty_report(repl):
    def run(form, columns="tool, failed"):
        return repl("--format", "csv", "--columns", columns, "-e", form)

    assert table(run(ROWS).out) == [["tool", "failed"], ["a", "1"], ["b, é", "7"]]
    assert run("[]").out == "tool,failed\r\n"
    assert run('(vec {"a" 1})').out == "tool,failed\r\na,1\r\n"
    assert "Did you mean failed?" in run(ROWS, "tool,faild").err
    assert "another number of cells" in run("[[1]]").err


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\uff1d1"])
def test_a_formula_stays_text_in_a_cell_and_in_a_header(repl, text):
    done = repl("--format", "csv", "--params", json.dumps({"t": text}), "-e", "[{data/t data/t} {data/t -1}]")
    assert table(done.out) == [["'" + text], ["'" + text], ["-1"]]


@given(
    st.lists(st.lists(st.text(st.sampled_from("=+-@'\",;\r\n\t aé1")), min_size=1, max_size=3), max_size=3)
)
def test_any_text_is_read_back_and_none_is_a_formula(rows):
    for row, read in zip(rows, table(csv_of_rows(rows)), strict=True):
        for text, cell in zip(row, read, strict=True):
            assert cell in (text, "'" + text)
            assert not cell.lstrip().startswith(("=", "+", "-", "@"))


def test_an_output_file_has_the_format_or_that_of_its_name(repl):
    assert repl("--output", "-", "-e", "{:a 1}").out == '{"a":1}\n'
    assert repl("--output", "-", "--format", "csv", "-e", "{:a 1}").out == "a\r\n1\r\n"
    assert not Path("-").exists()
    repl("--output", "a.csv", "-e", "{:a 1}")
    assert repl("--private-output", "b.txt", "--format", "csv", "-e", "{:a 1}").out == ""
    assert Path("a.csv").read_bytes() == Path("b.txt").read_bytes() == b"a\r\n1\r\n"
    assert stat.S_IMODE(Path("b.txt").stat().st_mode) == 0o600


def test_private_values_reach_stdout_only_when_that_is_allowed(repl, evidence):
    arguments = [*evidence.operator, "--output", "-", "-e", "1"]
    assert repl(*arguments)[:2] == (1, "")
    assert repl(*arguments, "--private-unattended")[:2] == (0, "1\n")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--format", "csv", "-e", "[{:a 1} 2]"], 1, "mixed"),
        (["--format", "json", "-e", "inc"], 1, "result_invalid"),
        (["--format", "csv", "-e", "(for [n (range 20000)] {(str n) n})"], 1, "result_limit_exceeded"),
        (["--columns", "a", "-e", "1"], 2, "needs --format csv"),
        (["--format", "jsonl", "--output", "-", "-e", "1"], 2, "both write to stdout"),
        (["--private-output", "-", "-e", "1"], 2, "takes a file"),
        (["--fail-if", " ", "-e", "1"], 2, "empty value"),
    ],
)
def test_what_cannot_be_written_prints_nothing(repl, arguments, status, words):
    done = repl(*arguments)
    assert (done.status, done.out) == (status, "") and words in done.err


def test_a_terminal_gets_no_control_characters(terminal):
    screen = terminal("--format", "raw", "-e", '"a\\u001b[2Jb"', wait=False)
    assert screen.finish("") == 0
    assert screen.raw == "a\\u001B[2Jb\r\n"


def test_a_default_gives_way_to_a_parameter_and_hides_no_misspelling(repl):
    query = "-e", "(or data/max-days 7)"
    assert repl(*query).out == "7\n"
    assert repl(*query, "--param", "max_days=30") == (0, "30\n", "")
    misspelt = repl(*query, "--param", "max-dyas=30")
    assert misspelt[:2] == (2, "") and "Did you mean max-days?" in misspelt.err
    assert "has no effect" in repl(*query, "--param", "colour=red").err
    assert repl(*query, "--params", '{"colour": "red"}') == (0, "7\n", "")


@pytest.mark.parametrize("recorded", [[], ["--trace", "session.jsonl"]])
@pytest.mark.parametrize("query", [ROWS, f"(return {ROWS})"])
def test_a_threshold_fails_after_the_whole_report(repl, recorded, query):
    checks = ["(filter #(> (:failed %) 50) *1)", "(filter #(> (:failed %) data/most) *1)", "(= 2 (count *1))"]
    flags = [word for check in checks for word in ("--fail-if", check)]
    done = repl("--format", "csv", "--output", "out", "--param", "most=5", "-e", query, *flags, *recorded)
    assert done.status == 9 and len(table(done.out)) == 3
    assert Path("out").read_bytes() == done.out.encode()
    assert "threshold/crossed" in done.err and ':tool "b, é"' in done.err
    assert [check in done.err for check in checks] == [False, True, True]


def test_a_threshold_that_holds_back_or_is_broken(repl):
    assert repl("-e", "(def most (atom 0)) (swap! most + 5) 3", "--fail-if", "(> *1 @most)") == (0, "3\n", "")
    broken = repl("-e", "3", "--fail-if", "(> *1 nil)")
    assert broken[:2] == (1, "3\n") and "<fail-if>:1:1" in broken.err


def test_a_threshold_shows_no_private_value(repl):
    done = repl("--params", '{"a": "SECRET"}', "-e", "data/a", "--private-output", "out", "--fail-if", "*1")
    assert done.status == 9 and "SECRET" not in done.out + done.err


def test_a_run_takes_a_dash_for_stdout_too(ptc, write_project):
    write_project("(return 1)")
    assert ptc("run", "app", "--output", "-")[:2] == (0, "1\n")
    assert ptc("run", "app", "--private-output", "-")[:2] == (2, "")
    assert not Path("-").exists()
