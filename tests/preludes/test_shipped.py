from pathlib import Path

import pytest

from ptclisp import preludes

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", preludes.names())
def test_each_prelude_has_examples_and_passes_them(ptc, name):
    finished = ptc("test", name)
    assert finished.status == 0, finished.out + finished.err


@pytest.mark.parametrize("command", ["check", "test"])
def test_the_example_projects(ptc, command):
    finished = ptc(command, EXAMPLES)
    assert finished.status == 0, finished.out


def test_a_swapped_prelude_is_the_one_tested(ptc):
    terse = EXAMPLES / "preludes/terse-analysis.clj"
    assert ptc("test", "analysis", "--prelude", terse).status == 0
    Path("mine.clj").write_text(terse.read_text().replace('"limit" 5', '"limit" 2'))
    report = ptc("test", "analysis", "--prelude", "mine.clj", "--json").json
    assert [failure["actual"] for failure in report["failures"]] == ['["error" "error"]']
