import json
import random
from importlib.resources import files

import lark
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_programs import mangled, wild

import ptclisp
from ptclisp.syntax.reader import Form, ListForm, MapForm, SetForm, ShortFn, VectorForm, is_complete, read
from ptclisp.syntax.tables import build_table, stock_parser

STOCK = stock_parser()
KINDS = {"list": ListForm, "short_fn": ShortFn, "vector": VectorForm, "map": MapForm, "set": SetForm}


def outline(form):
    """Brackets with their offsets, and leaves as they print."""
    if isinstance(form, Form):
        return type(form), form.at, [outline(item) for item in form]
    return repr(getattr(form, "text", form))


def stock_outline(tree):
    parts = tree.children
    match tree.data:
        case "no_items":
            return []
        case "push":
            return [*stock_outline(parts[0]), stock_outline(parts[1])]
        case "first" | "drop":
            return stock_outline(parts[0])
        case "last" | "meta":
            return stock_outline(parts[-1])
        case "quote" | "deref":
            return ListForm, parts[0].start_pos, [repr(f"clojure.core/{tree.data}"), stock_outline(parts[1])]
        case kind if kind in KINDS:
            return KINDS[kind], parts[0].start_pos, stock_outline(parts[1])
    (leaf,) = read(parts[0])
    return outline(leaf)


def test_the_reader_agrees_with_stock_lark():
    accepted = 0
    for seed in range(3000):
        rng = random.Random(seed)
        text = mangled(rng, wild(rng)) if seed % 2 else wild(rng)
        try:
            expected = stock_outline(STOCK.parse(text))
        except lark.UnexpectedInput:
            with pytest.raises(ptclisp.LispError, match="parse_error"):
                read(text)
        else:
            accepted += 1
            assert [outline(form) for form in read(text)] == expected, text
    assert 1500 < accepted < 3000


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12
)


@settings(max_examples=200)
@given(VALUES)
def test_what_prints_reads_back(value):
    printed = ptclisp.run("data/x", data={"x": value}).text
    again = ptclisp.run(printed)
    assert (again.value, again.text) == (value, printed)


@pytest.mark.parametrize("text", ["(a", '"a', '(a "b)', "[1 ; ]", "'", '#"a', "(a #_"])
def test_an_open_form_is_incomplete(text):
    assert not is_complete(text)


@pytest.mark.parametrize("text", ["", "(a)", "a)", "(a]", "(12px", '"(" \\('])
def test_a_closed_or_hopeless_form_is_complete(text):
    assert is_complete(text)


def test_nothing_after_a_stray_character_is_scanned():
    """Each of these digits could start a number that only the last letter spoils."""
    with pytest.raises(ptclisp.LispError, match="1:1: parse_error: There are no macros"):
        read("~" + "1" * 900_000 + "a")


def test_a_byte_order_mark_and_crlf_change_nothing():
    assert ptclisp.run('\ufeff; note\r\n(str "a\r\nb"\r\n 1)\r\n').value == "a\nb1"
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run("\ufeff(nope)\r\n")
    assert caught.value.position[:3] == ("<program>", 1, 2)


def test_the_saved_table_is_the_one_that_lark_builds():
    saved = json.loads((files("ptclisp.syntax") / "table.json").read_text("utf-8"))
    assert saved == build_table(), "run: python -m ptclisp.syntax.tables > ptclisp/syntax/table.json"
