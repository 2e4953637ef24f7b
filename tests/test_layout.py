"""Each folder imports only from those below it."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["ptclisp", "preludes", "kernel", "analysis", "agents", "telemetry", "cli"]


def imports(path):
    package = ".".join(path.parent.relative_to(ROOT).parts)
    package = package if package.startswith("ptclisp") else f"ptclisp.{package}"
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", LAYERS)
def test_imports_run_one_way(folder):
    above = tuple(f"ptclisp.{other}." for other in LAYERS[LAYERS.index(folder) + 1 :])
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    assert [
        (path.name, name) for path in paths for name in imports(path) if f"{name}.".startswith(above)
    ] == []


def test_the_language_touches_no_files_or_network():
    banned = {"io", "os", "pathlib", "shutil", "socket", "subprocess", "tempfile", "urllib"}
    names = {name for path in (ROOT / "ptclisp").rglob("*.py") for name in imports(path)}
    # That part of urllib works on text alone.
    found = {name.split(".")[0] for name in names if not name.startswith("urllib.parse.")}
    assert found & banned == set()


def test_no_two_classes_share_a_name():
    trees = [
        ast.parse(path.read_text("utf-8")) for folder in LAYERS for path in (ROOT / folder).rglob("*.py")
    ]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_upper_layers_reach_the_language_through_its_face():
    folders = tuple(f"ptclisp.{path.parent.name}." for path in (ROOT / "ptclisp").glob("*/__init__.py"))
    assert "ptclisp.values." in folders
    paths = [path for layer in LAYERS[1:] for path in (ROOT / layer).rglob("*.py")]
    inside = [(path.name, name) for path in paths for name in imports(path) if f"{name}.".startswith(folders)]
    assert inside == []


def test_the_face_holds_only_names_that_are_used():
    from ptclisp import engine

    used = {name for layer in LAYERS[1:] for path in (ROOT / layer).rglob("*.py") for name in imports(path)}
    assert [name for name in engine.__all__ if f"ptclisp.engine.{name}" not in used] == []
    assert all(getattr(engine, name) is not None for name in engine.__all__)


def test_the_language_has_no_import_circles():
    """Imports inside functions count too, and so do those for a type checker."""
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "ptclisp").rglob("*.py")
    }
    graph = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imports(path)} - {module}
        for module, path in modules.items()
    }
    # The one real recursion: an error shows the values at fault, and showing a value can fail.
    graph["ptclisp.errors"].remove("ptclisp.values.printer")
    TopologicalSorter(graph).prepare()  # its CycleError names the circle


def modules_after(code, directory):
    probe = f"import sys\n{code}\nprint(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", probe], cwd=directory, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_a_run_builds_no_parser_and_reading_evidence_loads_no_interpreter(tmp_path):
    def ptc(*commands):
        calls = "".join(f"\nassert main({command.split()}) == 0" for command in commands)
        return modules_after("from ptclisp.cli.main import main" + calls, tmp_path)

    running = ptc("init hello", "run hello")
    assert "ptclisp.compiler" in running
    assert "lark" not in running
    reading = ptc("runs --project hello", "show --project hello", "verify hello/.ptc")
    reading |= ptc("resume --project hello", "prune hello --keep 0 --yes")
    assert reading.isdisjoint({"ptclisp.compiler", "ptclisp.library", "ptclisp.syntax"})


def test_readers_of_traces_know_every_route():
    from ptclisp.kernel import core
    from ptclisp.kernel.recording.vocabulary import ROUTE_NAMES

    assert set(core.ROUTES) == ROUTE_NAMES
