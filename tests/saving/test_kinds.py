"""No kind of value is left without a saved form, and what earlier releases saved still loads."""

import ast
import json
from pathlib import Path

from saved_values import CASES, TOOLS, after, answer

from ptclisp import Session
from ptclisp.library.classes import all_classes
from ptclisp.saving import state  # noqa: F401
from ptclisp.saving.java import CALLS
from ptclisp.saving.kinds import LOADERS, SAVERS
from ptclisp.saving.sequences import STEPS
from ptclisp.values import types

HERE = Path(__file__).parent
NEVER_HELD = {
    # Only their subclasses have instances.
    *["Cell", "Cyclic", "Enum", "Function", "Helper", "Inst", "Moment", "Temporal", "Zoned"],
    # These never reach a program.
    *["Comparison", "ComponentOwner", "Mapped", "Returned", "_Numeral"],
}


def with_subclasses(kind):
    return {kind}.union(*map(with_subclasses, kind.__subclasses__()))


def test_every_class_of_value_has_a_saved_form():
    all_classes()
    roots = [kind for kind in vars(types).values() if getattr(kind, "__module__", "") == types.__name__]
    classes = set().union(*(with_subclasses(root) for root in roots if isinstance(root, type)))
    ours = {kind for kind in classes if kind.__module__.startswith("ptclisp.")}
    assert {kind.__name__ for kind in ours - {*SAVERS, *CALLS}} == NEVER_HELD


def test_every_lazy_step_has_a_saved_form():
    steps = {
        ast.unparse(node.args[2])
        for path in (HERE.parents[1] / "ptclisp").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "later"
    }
    # The step of a `for` is saved as the body that goes on with it.
    assert steps - {step.function.__name__ for step in STEPS.values()} == {"_gather"}


def test_the_cases_use_every_kind_of_entry():
    entries = []
    for case in CASES:
        session = after(case.programs)
        entries += json.loads(session.save())["values"]
    of_components = {"component", "component-cell"}
    of_large_values = {"items", "items-with", "map-with", "map-without", "slice"}
    assert set(LOADERS) - {entry[0] for entry in entries} == of_components | of_large_values
    assert set(STEPS) - {entry[2] for entry in entries if entry[0] == "lazy-seq"} == set()


def test_states_of_version_1_still_load():
    """The sample is what a release wrote. Never write it again: add a line for a new kind."""
    samples = [json.loads(line) for line in (HERE / "samples/version-1.jsonl").read_text().splitlines()]
    for sample in samples:
        session = Session.load(json.dumps(sample["saved"]), tools=TOOLS)
        assert answer(session, sample["question"]) == sample["answer"]
    kinds = {entry[0] for sample in samples for entry in sample["saved"]["values"]}
    assert set(LOADERS) - kinds == {"component", "component-cell"}
