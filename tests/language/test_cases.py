"""The cases in cases/, and the examples in the declaration of every builtin and special form."""

import re
from pathlib import Path

import pytest

import ptclisp
from ptclisp.library import catalog
from ptclisp.library.classes import all_classes
from ptclisp.reference import reference

CASES = [
    pytest.param(line, id=f"{path.stem}:{number}")
    for path in sorted(Path(__file__).with_name("cases").glob("*.clj"))
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
    if not line.startswith(";")
]
ENTRIES = {entry.name: entry for entry in [*catalog().values(), *all_classes().values()]}


def run(program):
    limits = ptclisp.Limits(timeout_ms=20_000)
    return ptclisp.run(program, data={"rows": []}, tools={"echo": lambda **given: given}, limits=limits)


@pytest.mark.parametrize("line", CASES)
def test_case(line):
    program, arrow, expected = re.fullmatch(r"(.*) ; (=>|!!) (.*)", line).groups()
    if arrow == "=>":
        assert run(program).text == expected
        return
    reason, _, words = expected.partition(": ")
    with pytest.raises(ptclisp.LispError) as caught:
        run(program)
    assert (caught.value.reason, words in str(caught.value)) == (reason, True), str(caught.value)


def test_every_declaration_has_documentation_and_examples_that_hold():
    assert [
        name for name, entry in ENTRIES.items() if not (entry.doc and entry.examples and entry.usage)
    ] == []
    examples = [example.split(" ; => ") for entry in ENTRIES.values() for example in entry.examples]
    assert [[program, run(program).text] for program, _ in examples] == examples


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "functions.md"
    assert page.read_text("utf-8") == reference(), "run: python -m ptclisp.reference > docs/functions.md"
