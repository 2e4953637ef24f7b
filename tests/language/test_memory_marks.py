"""Memory is counted in the frames of marked code, so code without the mark would hold values for free."""

import importlib
import sys
from pathlib import Path

import pytest

import ptclisp
from ptclisp.runtime.memory import is_marked

ROOT = Path(__file__).parents[2]
PACKAGES = {path.parent.name for path in ROOT.glob("*/__init__.py")}
UPPER_LAYERS = sorted(PACKAGES - {"ptclisp", "tests", "docs", "examples"})


def test_every_module_of_the_language_is_marked():
    paths = [path.relative_to(ROOT).with_suffix("") for path in (ROOT / "ptclisp").rglob("*.py")]
    names = [".".join(path.parts).removesuffix(".__init__") for path in paths]
    assert len(names) > 50
    assert [name for name in names if not is_marked(vars(importlib.import_module(name)))] == []


@pytest.mark.parametrize("layer", UPPER_LAYERS)
def test_the_layers_above_are_the_hosts(layer):
    assert not is_marked(vars(importlib.import_module(f"ptclisp.{layer}")))


def test_all_code_between_a_program_and_its_tool_is_marked():
    frames = []

    def look():
        frame = sys._getframe(1)
        while frame.f_code.co_name != "evaluate":
            frames.append((frame.f_code.co_filename, is_marked(frame.f_globals)))
            frame = frame.f_back

    program = (
        "(defn f [i] (when (= i 4999) (update-vals {1 2} (fn [_] (tool/look))))) (dotimes [i 5000] (f i))"
    )
    ptclisp.run(program, tools={"look": look}, limits=ptclisp.Limits(timeout_ms=60_000))
    assert {"<hot code>", "<builtin update-vals>"} <= {file for file, _ in frames}
    assert [file for file, marked in frames if not marked] == []


def test_what_the_host_holds_is_not_counted():
    held = [str(number) for number in range(200_000)]
    limits = ptclisp.Limits(memory_bytes=1_000_000, timeout_ms=60_000)
    program = "(dotimes [_ 50] (range 10000)) (tool/size)"
    assert ptclisp.run(program, tools={"size": lambda: len(held)}, limits=limits).value == 200_000
