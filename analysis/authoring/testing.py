"""Running a file's examples in a real Kernel, whose capabilities are recorded traces or stated fakes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ptclisp.engine import Bundle, Component, Mismatch, State, compile_bundle, judge
from ptclisp.errors import LispError

from ...kernel import Application, Capability, Kernel, KernelError, Mission
from ...kernel.core import ROUTES
from ...kernel.documents.project import load_project, nearest_project
from ...kernel.limits import CATALOG
from ...kernel.recording.vocabulary import NAME
from ...preludes import namespace_of
from ..errors import EvidenceError
from ..store.publication.layout import DIRECTORIES
from .coverage import Coverage
from .examples import ExampleForm, Group
from .files import Workspace, is_shipped, is_test, replaced_prelude, shipped_examples
from .statements import Fake, Stated, Traces, fake_program, read_statements
from .suite import Suite, UnusableFile, problem

if TYPE_CHECKING:
    from ..evidence import Evidence


# Each holds for one example. The quotas are wide enough to page through a large directory.
_LIMITS = {name: limit.ceiling for name, limit in CATALOG.items() if limit.default and not limit.host_only}
_LIMITS |= {name: 1_000_000 for name in CATALOG if "capability_calls" in name}
_LIMITS |= {"evaluation_memory_bytes": 256_000_000, "evaluation_history_bytes": 768_000_000}
# `open` and `read` alone are no sign of a snapshot provider: other tools have those names too.
_QUERY = re.compile(r"(?P<profile>analysis-)(?:runs|open|read|counters)|(?P<alias>.+\.)(?:runs|counters)")


class ExampleResult(NamedTuple):
    """One example, or a step before one that failed. `fault` is None if it passed."""

    name: str | None
    step: ExampleForm
    fault: Mismatch | LispError | None
    prints: Sequence[str] = ()


class FileResult(NamedTuple):
    """With a `replacement`, these are a shipped prelude's examples, and they were run on that file."""

    path: Path
    results: list[ExampleResult]
    problem: UnusableFile | None = None
    replacement: Path | None = None


class Tester:
    """`traces` serve files that state none, in place of the project's. Each directory is captured once."""

    def __init__(
        self,
        workspace: Workspace,
        traces: Traces | None = None,
        timeout_ms: int = 10_000,
        coverage: Coverage | None = None,
    ) -> None:
        self.workspace = workspace
        self._traces = traces
        self._limits = _LIMITS | {"evaluation_timeout_ms": timeout_ms, "run_duration_ms": timeout_ms + 1_000}
        self._coverage = coverage
        self._captures: dict[Traces, Evidence] = {}
        self._stack = ExitStack()

    def close(self) -> None:
        self._stack.close()

    def run(self, path: Path) -> FileResult:
        return self._run_file(self.workspace, path)

    def run_inherited(self, outcomes: Sequence[FileResult]) -> Iterator[FileResult]:
        """Try each file among these that replaces a shipped prelude on that prelude's examples.

        An expression that the user's own examples state too is left to them, so a change can be meant.
        """
        restated = {_wording(result.step) for outcome in outcomes for result in outcome.results}
        for outcome in outcomes:
            path = outcome.path
            if outcome.problem or is_test(path) or is_shipped(path):
                continue
            name = replaced_prelude(self.workspace.text(path))
            if name is None:
                continue
            for shipped in shipped_examples(name):
                inherited = self._run_file(self.workspace.swapping(path), shipped)
                results = [each for each in inherited.results if _wording(each.step) not in restated]
                yield inherited._replace(results=results, replacement=path)

    def _run_file(self, workspace: Workspace, path: Path) -> FileResult:
        results: list[ExampleResult] = []
        try:
            suite = Suite(workspace, path)
            has_examples = any(step.expected is not None for group in suite.groups for step in group.steps)
            # A component must compile even if it has no examples. A script without any is not run.
            if has_examples or suite.namespace:
                components = suite.components()
                bundle = compile_bundle(components)
                subject = workspace.subject(path)
                if self._coverage and subject:
                    self._coverage.include(subject, bundle)
                for group in suite.groups:
                    if subject == path or not suite.is_private(group):
                        results += self._run_group(suite, group, components, bundle)
        except (LispError, KernelError) as error:
            return FileResult(path, results, problem(error, path))
        except EvidenceError as error:
            return FileResult(
                path, results, problem(KernelError(error.code, error.message, phase="application"), path)
            )
        return FileResult(path, results)

    def _run_group(
        self, suite: Suite, group: Group, components: list[Component], bundle: Bundle
    ) -> Iterator[ExampleResult]:
        stated = read_statements(group.steps, suite.path)
        faults = list[LispError]()
        kernel, fakes = self._kernel(suite, group, components, bundle, stated, faults)
        if self._coverage:
            kernel = self._coverage.observing(kernel)
        bundle = kernel.workflow.bundle
        own = {
            each.name: each.value for each in bundle.definitions.values() if each.namespace == suite.namespace
        }
        with kernel.session(state=State(own)) as session:
            for step, source in suite.code(group):
                if step.is_statement:
                    if step.head == "fake":
                        name, program = fake_program(step, suite.path, bundle, session.state.definitions)
                        fakes[name].state(program, session.state)
                    continue
                faults.clear()
                outcome = session.evaluate(source, str(suite.path))
                if step.expected is not None:
                    fault = faults[0] if faults else judge(step.expected, outcome.value, outcome.error)
                    yield ExampleResult(group.name, step, fault, outcome.prints)
                elif fault := faults[0] if faults else outcome.error:
                    yield ExampleResult(group.name, step, fault, outcome.prints)
                    return  # the examples after it would fail for its sake

    def _kernel(
        self,
        suite: Suite,
        group: Group,
        components: list[Component],
        bundle: Bundle,
        stated: Stated,
        faults: list[LispError],
    ) -> tuple[Kernel, dict[str, Fake]]:
        tools = _tools(bundle) | set(
            re.findall(rf"\btool/({NAME})", " ".join(step.text for step in group.steps))
        )
        project = suite.workspace.manifest(suite.path)
        wanted = dict(stated.missions)
        if any(name.startswith("kernel-") for name in tools):
            for name, mission in project.missions.items():
                spaces = [namespace_of(item.source) or "" for item in project.resolved(name).values()]
                wanted.setdefault(name, (spaces, dict(mission.data)))
        missions = {}
        for name, (spaces, data) in wanted.items():
            found = suite.workspace.components(suite.path, spaces)
            missions[name] = Mission(found, data)
            if absent := set(spaces) - {item.id for item in found}:
                message = (
                    f"the mission {name} names {min(absent)}, which no file here or shipped prelude provides."
                )
                raise KernelError("bundle_invalid", message)
            tools |= _tools(compile_bundle(found))
        tools -= ROUTES.keys()
        real = self._evidence(stated.traces or self._traces, suite.path, tools - set(stated.faked))
        fakes = {name: Fake(name, faults) for name in sorted(tools - real.keys())}
        granted = [*real.values(), *fakes.values()]
        application = Application(
            components=components, missions=missions, input=project.input, limits=self._limits
        )
        kernel = Kernel(
            application,
            capabilities=granted,
            mission_capabilities=dict.fromkeys(missions, granted),
            ceilings=self._limits,
        )
        return kernel, fakes

    def _evidence(self, traces: Traces | None, path: Path, tools: set[str]) -> dict[str, Capability]:
        """Those of `tools` that traces answer: `analysis-runs` and its kin, or `ALIAS.runs` and its."""
        prefixes = {found["profile"] or found["alias"] for found in map(_QUERY.fullmatch, tools) if found}
        if not (prefixes or "analysis-catalog" in tools):
            return {}
        traces = traces or _project_traces(path)
        if not traces:
            return {}
        from ..capabilities import analysis_capabilities, catalog_capability
        from ..catalog import open_catalog
        from ..evidence import open_traces
        from ..explore import explore_capabilities

        for folder in filter(None, traces):
            self.workspace.watched.add(folder)
            if not folder.exists():
                raise EvidenceError(
                    "source_unavailable", f"there is no evidence at {folder}. Check the path."
                )
        if prefixes and traces not in self._captures:
            self._captures[traces] = self._stack.enter_context(
                open_traces(traces.directory, inspection=traces.inspection)
            )
        granted = [
            each for prefix in prefixes for each in analysis_capabilities(self._captures[traces], prefix)
        ]
        if "analysis-" in prefixes:
            granted += explore_capabilities(self._captures[traces])
        if "analysis-catalog" in tools and traces.inspection:
            granted.append(catalog_capability(open_catalog(traces.directory, traces.inspection)))
        return {each.name: each for each in granted if each.name in tools}


def _wording(step: ExampleForm) -> str:
    return " ".join(step.text.split())


def _project_traces(path: Path) -> Traces | None:
    file = nearest_project(path.parent) or nearest_project(Path())
    artifacts = file and load_project(file).artifacts
    folder = artifacts and artifacts.root / DIRECTORIES["trace"]
    return Traces(folder) if folder and folder.is_dir() else None


def _tools(bundle: Bundle) -> set[str]:
    return {name for export in bundle.definitions.values() for name in export.tools}
