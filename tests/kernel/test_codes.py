"""One root for our errors, and one table for what their codes mean."""

import ast
import importlib
import pickle
import re
from pathlib import Path

import pytest

import ptclisp
from ptclisp.cli.refusal import Refusal
from ptclisp.kernel import KernelError
from ptclisp.kernel.codes import CODES, meaning_of
from ptclisp.telemetry import TelemetryError

ROOT = Path(__file__).parents[2]
SOURCES = [
    path
    for folder in ("ptclisp", "kernel", "analysis", "agents", "telemetry", "cli")
    for path in (ROOT / folder).rglob("*.py")
]
CODED = {"KernelError", "RunError", "DestinationError", "EnvelopeError"}


def nodes(kind):
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, kind):
                yield path, node


def test_every_code_that_is_raised_is_in_the_table():
    raised = {
        call.args[0].value
        for _, call in nodes(ast.Call)
        if getattr(call.func, "id", None) in CODED and isinstance(call.args[0], ast.Constant)
    }
    assert len(raised) > 30
    assert {code for code in raised if meaning_of(code).phase == "internal"} == {"internal_error"}


def test_no_code_is_listed_twice():
    names = " ".join(CODES.values()).split()
    assert len(names) == len(set(names))


def test_the_manual_lists_every_exit_status():
    manual = (ROOT / "docs/commands.md").read_text("utf-8")
    listed = set(map(int, re.findall(r"(?m)^\| (\d+) \|", manual)))
    assert {meaning.exit_status for meaning in CODES} <= listed


@pytest.mark.parametrize(
    ("code", "phase", "status"),
    [
        ("invalid_json", "application", 3),
        ("workflow_failed", "execution", 5),
        ("run_timeout", "execution", 6),
        ("trace_directory_missing", "destination", 7),
        ("trace_publication_failed", "publication", 7),
        ("envelope_publication_failed", "publication", 74),
    ],
)
def test_phase_and_status_follow_from_the_code(code, phase, status):
    error = KernelError(code, "why")
    assert (error.phase, error.exit_status) == (phase, status)


def test_a_fault_of_any_file_takes_the_phase_that_read_it(tmp_path):
    from ptclisp.kernel import load_host

    (tmp_path / "host.json").write_bytes(b"\xc3(")
    with pytest.raises(KernelError) as caught:
        load_host(tmp_path / "host.json", {})
    assert (caught.value.phase, caught.value.code) == ("host", "application_unavailable")


def test_every_error_class_has_the_one_root():
    strays = []
    for path, definition in nodes(ast.ClassDef):
        if definition.name.endswith(("Error", "Refusal")) and not definition.name.startswith("_"):
            parts = path.relative_to(ROOT).with_suffix("").parts
            module = importlib.import_module("ptclisp." + ".".join(parts).removeprefix("ptclisp."))
            kind = getattr(module, definition.name)
            if issubclass(kind, Exception) and not issubclass(kind, ptclisp.PtcError):
                strays.append(definition.name)
    assert strays == []


@pytest.mark.parametrize(
    "error",
    [KernelError("run_timeout", "why"), TelemetryError("invalid_field", "why"), Refusal("docs/gone", "why")],
)
def test_errors_survive_pickling(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
