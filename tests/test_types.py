"""A type checker passes a user's correct program, and flags each slip, against the package as installed."""

import inspect
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from ptclisp.analysis.queries import keywords, options
from ptclisp.kernel.capability import Capability, CapabilityKeywords
from ptclisp.telemetry.registry import Registry, StartKeywords

ROOT = Path(__file__).parent.parent
FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]

PROGRAM = """\
import ptclisp
from ptclisp.agents import Agent, ProgramTool
from ptclisp.agents.experiments import Arm, run_experiment
from ptclisp.analysis import export_parquet, open_traces, run_project
from ptclisp.kernel import Application, Capability, Kernel, KernelError, MemorySink
from ptclisp.telemetry import Registry

def price(title: str) -> int:
    return 1

try:
    result = ptclisp.run("1", tools=[ptclisp.tool(price, effect="read")], limits=ptclisp.Limits(compute_ms=5))
    print(result.value, result.text.upper(), result.tool_calls[0].name)
    result.valeu  # slip
except ptclisp.LispError as error:
    print(error.reason, error.tool_calls[0].duration_ms, error.prints[0].strip())
    error.tool_calls[0].args  # slip
ptclisp.rnu("1")  # slip
ptclisp.run("1", tool=[price])  # slip
ptclisp.tool(price, effect="reed")  # slip
ptclisp.Limits(timeout=5)  # slip
ptclisp.compile("1").run(dta={})  # slip
ptclisp.Session(data={"n": 1}).run("1").prints.append("more")
ptclisp.Session().run("1").printed  # slip

async def later() -> None:
    (await ptclisp.run_async("1")).txt  # slip

agent = Agent(["(return [1])"], tools=[price, ptclisp.tool(price, approval=True)], output=list[int])
agent.run_sync("Count.", on_event=lambda event: print(event.kind)).output.append(2)
Agent("anthropic:claude-haiku-4-5", output=int | str).run_sync("Count.").output
agent.run_sync("Count.").output.upper()  # slip
agent.run_sync("Count.", histroy=None)  # slip
Agent("anthropic:claude-haiku-4-5", instruction="Count.")  # slip
agent.resume_sync("latest", aprove=[])  # slip

programs = ProgramTool([price], record=".ptc")
print(programs.run_sync("1", conversation="a").upper(), programs.execute_sync("1").pending)
ProgramTool([price], recrod=".ptc")  # slip
programs.run_sync("1", conversaton="a")  # slip
programs.execute_sync("1").txt  # slip

print(run_experiment(agent, "cases.jsonl", {"now": Arm()}, repeat=2).arms[0].name.upper())
run_experiment(agent, "cases.jsonl", repeats=2)  # slip
run_experiment(agent, "cases.jsonl").winer  # slip
Arm(modle="x")  # slip

sink = MemorySink()
kernel = Kernel(Application("main/run"), capabilities=[Capability.of(price, effect="read")], events=sink)
print(kernel.run({"n": 1}).run_id.upper())
Kernel(Application(), capabilites=[])  # slip
Capability.of(price, efect="read")  # slip
kernel.run().okay  # slip
try:
    kernel.run()
except KernelError as refusal:
    print(refusal.phase.upper(), refusal.exit_status + 1)
    refusal.status  # slip

with open_traces(sink) as evidence:
    evidence.runs(status="error", from_="2026-09-01T00:00:00Z", limit=5)
    evidence.items("id", "turns", mission_name="default")
    evidence.runs(staus="error")  # slip
    evidence.read("id", colection="turns")  # slip
    evidence.run("id")  # slip
    export_parquet(evidence, "out", tag={})  # slip
open_traces("traces", inspect="inspection")  # slip
run_project("shop", host_config="host.json", resume="latest").exit_status
run_project("shop", host_confg="host.json")  # slip
run_project("shop").stat  # slip
Registry().record("task", modle="m")  # slip
from ptclisp.kernel import Kernal  # slip
"""


def test_pyright_flags_the_slips_and_nothing_else(tmp_path):
    pytest.importorskip("pyright")
    for package, folder in FOLDERS.items():  # the layout that the wheel installs
        target = tmp_path.joinpath("site", *package.split("."))
        ignored = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(ROOT / folder, target, ignore=ignored, dirs_exist_ok=True)
    (tmp_path / "user.py").write_text(PROGRAM)
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"include": ["user.py"], "extraPaths": ["site"]}))

    command = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    lines = PROGRAM.splitlines()
    findings = json.loads(done.stdout)["generalDiagnostics"]
    flagged = {lines[each["range"]["start"]["line"]] for each in findings if each["severity"] == "error"}
    assert flagged == {line for line in lines if line.endswith("# slip")}


@pytest.mark.parametrize(
    ("declared", "taken"),
    [
        (keywords.RunFilters, options.RUN_FILTERS),
        (keywords.RunsKeywords, options.RUNS_OPTIONS),
        (keywords.CountersKeywords, options.COUNTERS_OPTIONS),
        (keywords.CatalogKeywords, options.CATALOG_OPTIONS),
        (keywords.ReadKeywords, options.READ_OPTIONS),
    ],
)
def test_a_query_declares_the_options_that_it_takes(declared, taken):
    assert {name.removesuffix("_") for name in declared.__annotations__} == set(taken)


@pytest.mark.parametrize(
    ("declared", "function"), [(CapabilityKeywords, Capability), (StartKeywords, Registry.start)]
)
def test_keywords_that_are_passed_on_are_declared(declared, function):
    parameters = inspect.signature(function).parameters.values()
    assert set(declared.__annotations__) == {
        each.name for each in parameters if each.kind is each.KEYWORD_ONLY
    }
