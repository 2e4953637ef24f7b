import csv
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptclisp.agents import Agent
from ptclisp.agents.experiments import Case, read_cases, run_experiment, write_cases
from ptclisp.kernel import KernelError

TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


def read(name, content):
    Path(name).write_bytes(content.encode())
    return [case.as_json() for case in read_cases(name)]


@settings(max_examples=50)
@given(input=st.dictionaries(TEXT, JSON, max_size=3), expect=JSON, delimiter=st.sampled_from(",;\t"))
def test_any_json_comes_back_from_both_formats(tmp_path_factory, input, expect, delimiter):
    folder = tmp_path_factory.mktemp("cases")
    write_cases(folder / "c.jsonl", [Case("a", input, expect)])
    with open(folder / "c.csv", "w", newline="") as file:
        rows = [["id", "input", "expect"], ["a", json.dumps(input), json.dumps(expect)]]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    for name in ("c.jsonl", "c.csv"):
        (case,) = read_cases(folder / name)
        assert (case.id, case.input, case.expect) == ("a", input, expect)


@pytest.mark.parametrize(
    "content",
    [
        'id,input,expect\n007,"Où, et quand?",TRUE\n',
        "\ufeffID;Input;Expect;\r\n\r\n007;Où, et quand?;true;\r\n;;;\r\n",
        "Our cases\n\nexpect\tid\tinput\nTrue\t 007 \tOù, et quand?",
        'sep=,\nid, input, expect\n007, "Où, et quand?", true',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(content):
    assert read("my cases.CSV", content) == [{"id": "007", "input": "Où, et quand?", "expect": True}]


def test_columns_may_name_the_keys_of_the_input_and_the_expectation():
    assert read("c.csv", "id,input.sku,input.count,expect.cents,note\na,0042,3,1.5,rush\nb,X,,,\n") == [
        {"id": "a", "input": {"sku": "0042", "count": 3}, "expect": {"cents": 1.5}, "note": "rush"},
        {"id": "b", "input": {"sku": "X"}},
    ]


@pytest.mark.parametrize("answer, passed", [("42", 1), ('"42"', 1), ("43", 0)])
def test_a_cell_is_a_number_or_its_text(answer, passed):
    Path("c.csv").write_text("id,input,expect\na,How many?,42\n")
    assert run_experiment(Agent([f"(return {answer})"]), "c.csv").arms[0].passed == passed


@pytest.mark.parametrize(
    "name, content, words",
    [
        ("c.jsonl", '{"id": 1, "input": "a"}\n\n{"id": 2,', "c.jsonl:3: this is not valid JSON"),
        ("c.jsonl", "[1]", "c.jsonl:1: a case is an object"),
        ("c.jsonl", '{"id": 1, "task": "a"}', "it has no input. Its keys: id, task"),
        ("c.jsonl", '{"id": null, "input": "a"}', "its id must be text"),
        ("c.csv", "name,question\na,b", "no row names the columns"),
        ("c.csv", "id,input,input\na,b,c", "two columns are named input"),
        ("c.csv", "id,input\na,b,c", "c.csv:2: the row has more cells"),
        ("c.csv", 'id,input\na,"b\nc,d', "c.csv:2: this is not valid CSV"),
        ("c.csv", "id;input;expect\na;b;1,5", "c.csv:2: expect holds 1,5, which may be a number"),
        ("c.csv", "id;input.n\na;1.200", "input.n holds 1.200, whose point may mark thousands"),
        ("c.csv", "id,input\na,{task: 1}", "input begins as JSON does"),
    ],
)
def test_a_bad_file_is_refused_at_its_line(name, content, words):
    with pytest.raises(KernelError, match=words):
        read(name, content)
