"""The pretty-printer, tables, the lexer and indentation."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Error, Name, Number, String
from wcwidth import wcswidth

import ptclisp
from ptclisp.cli.pretty import pretty
from ptclisp.cli.repl.cursor import indentation, locate
from ptclisp.cli.repl.lexer import PtcLispLexer
from ptclisp.cli.tables import table
from ptclisp.compiler.program import Program
from ptclisp.runtime.evaluation import evaluate
from ptclisp.syntax.reader import is_complete
from ptclisp.values.printer import show

quick = settings(max_examples=80)
words = st.text("abc_", min_size=1, max_size=6)


def nested(text, keys):
    return st.recursive(
        st.none() | st.booleans() | st.integers(-9999, 9999) | text,
        lambda inner: st.lists(inner, max_size=6) | st.dictionaries(keys, inner, max_size=4),
        max_leaves=25,
    )


def value(source):
    return evaluate(Program(source)).value


def test_a_small_value_takes_one_line_and_a_large_one_is_broken_up():
    data = value('{:name "Ada" :tags #{:a :b} :scores (range 14)}')
    assert pretty(data, 80) == show(data)
    assert pretty(data, 24).splitlines() == [
        '{:name "Ada"',
        " :scores",
        "  [0 1 2 3 4 5 6 7 8 9",
        "   10 11 12 13]",
        " :tags #{:a :b}}",
    ]


def test_maps_in_a_list_are_a_table_led_by_what_names_them():
    assert pretty(value('[{:age 36 :name "Ada"} {:age 7 :name "王小明" :pet nil}]'), 80).splitlines() == [
        "name    age  pet",
        "──────  ───  ───",
        "Ada      36",
        "王小明    7  nil",
    ]


def test_a_program_in_a_map_keeps_its_lines():
    assert pretty({"program": "(inc\n  1)"}, 80) == '{"program"\n  "(inc\n    1)"}'


def test_a_table_says_what_it_leaves_out_and_never_cuts_an_id():
    rows = [{"id": f"cmd-{n:026d}", "kind": "same", "text": "word " * n, "more": "x" * n} for n in (20, 30)]
    *lines, same, hidden = table(rows, 54)
    assert lines[2] == f"{rows[0]['id']}  word word word word w…"
    assert (same, hidden) == ("in every row: kind=same", "no room for: more")
    assert table(rows, 54, whole=True) == []


@pytest.mark.parametrize(
    ("source", "mark"),
    [
        ("(range 500000)", "more items"),
        ("(for [n (range 50000)] {:n n})", "49,900 more rows"),
        ("(zipmap (range 50000) (range 50000))", "more keys"),
        ('(apply str (repeat 500000 "a "))', "more characters"),
        ("(reduce (fn [v _] [v v]) [1] (range 60))", "more item"),
    ],
)
def test_a_huge_value_is_bounded_and_says_so(source, mark):
    text = pretty(value(source), 80)
    assert len(text) < 60_000 and mark in text


@quick
@given(nested(words, words), st.integers(60, 160))
def test_layout_without_a_table_reads_back_as_the_value(data, width):
    text = pretty(data, width)
    if "─" not in text and "..." not in text:
        assert ptclisp.run(text).text == show(data)
    assert max(map(len, text.splitlines())) <= width
    assert re.sub(r"\x1b\[\d+m", "", pretty(data, width, color=True)) == text


@quick
@given(nested(st.text(), st.text()), st.integers(1, 120), st.integers(64, 2000))
def test_no_control_character_survives(data, width, chars):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", pretty(data, width, chars=chars))


@quick
@given(
    st.lists(st.dictionaries(words, st.text("a 王\n\x1b") | st.integers()), max_size=5), st.integers(20, 100)
)
def test_a_table_fits_its_width(rows, width):
    assert all(0 <= wcswidth(line) <= width for line in table(rows, width))


def test_the_lexer_is_a_pygments_plugin():
    tokens = {
        text: kind for kind, text in get_lexer_by_name("ptclisp").get_tokens('(map a/b 1.5 "x)" :k y2) ; c')
    }
    assert [tokens[text] for text in ("map", "a/b", "1.5", '"x)"', ":k", "y2", "; c")] == [
        Name.Builtin, Name.Function, Number.Float, String.Double, String.Symbol, Name, Comment.Single,
    ]  # fmt: skip


@quick
@given(st.text("()[]{}#\"\\;'a1: \n_") | st.text())
def test_the_lexer_takes_any_text(text):
    tokens = list(PtcLispLexer().get_tokens_unprocessed(text))
    assert "".join(part for _, _, part in tokens) == text and Error not in [kind for _, kind, _ in tokens]


@quick
@given(nested(st.text('a()[]";\\\n'), words), st.data())
def test_the_editor_and_the_reader_agree_on_what_is_open(data, draw):
    source = f"(f \\( {show(data)}) ; ("
    text = source[: draw.draw(st.integers(6, len(source)))]
    place = locate(text)
    if not text.endswith("-"):
        assert is_complete(text) == (not place.forms and not place.in_string)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("(inc 1)", 0),
        ("(map inc", 5),
        ("(map", 2),
        ("(defn f [x]", 2),
        ("(let [a 1", 6),
        ("(do\n  {:a (f 1)", 3),
        ("#(str %", 6),
        ('(str "a (', 0),
        ("(when x ; (", 2),
    ],
)
def test_indentation(text, column):
    assert indentation(text) == column


def test_one_row_is_a_table_too():
    assert pretty([{"model": "small", "calls": 2}], 80).splitlines() == [
        "model  calls",
        "─────  ─────",
        "small      2",
    ]


def test_a_column_that_never_varies_stays_while_there_is_room():
    rows = [{"id": n, "status": "ok", "cause": None, "note": "x" * 30} for n in range(4)]
    lines = pretty(rows, 30).splitlines()
    assert lines[0].split() == ["id", "status"] and "in every row: cause=nil" in lines[6]
