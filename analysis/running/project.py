"""One whole run: load, reserve every destination, execute, publish. `ptc run` is a thin layer over this."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from ptclisp.hints import for_caller

from ...kernel import KernelError, PendingCall, Project, RunResult, Sink
from ...kernel.recording.interrupts import holding_signals
from ...kernel.recording.sinks import both
from ..store.files import StrPath
from ..store.publication.artifacts import Destinations
from ..store.publication.layout import DIRECTORIES, prepare_root
from .assembly import (
    HostKeywords,
    Input,
    check_host_keywords,
    input_warnings,
    open_project,
)
from .envelope import Envelope
from .home_store import hosted_journal
from .journal.decisions import Decisions
from .journal.recorder import Recorder
from .journal.store import JournalStore
from .project_notes import Changes
from .project_plan import ProjectPlanner
from .project_store import ProjectStore
from .recorded import RecordedRun, ReplayReport
from .recording import Live, Observer, checked_labels, record

if TYPE_CHECKING:
    from .fixtures import FixtureRecorder


class ProjectRun(NamedTuple):
    """A run that started.

    `errors` holds the run's own failure and those of publication, the one that decides the exit status
    first. `result` is the Kernel's, so a value outlives a file that could not be written. `private` is
    true when the value is to be kept off screens and logs. `replayed` sums up a replay that did not diverge,
    and `replay` has the whole report.
    """

    result: RunResult
    errors: list[KernelError]
    private: bool
    paths: dict[str, Path]
    envelope: dict[str, Any]
    warnings: Sequence[str] = ()
    replayed: str | None = None
    replay: ReplayReport | None = None
    resumed_from: str | None = None
    is_resumable: bool = False

    @property
    def run_id(self) -> str:
        return self.result.run_id

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def pending(self) -> Sequence[PendingCall]:
        return self.result.pending

    @property
    def is_waiting(self) -> bool:
        """It stopped only for its `pending` calls, and has a journal from which it can go on."""
        return bool(self.pending) and len(self.errors) == 1 and self.is_resumable

    @property
    def exit_status(self) -> int:
        return self.errors[0].exit_status if self.errors else 0

    @property
    def value(self) -> Any:
        """The workflow's value. Raises the first error, if there is one."""
        if self.errors:
            raise self.errors[0]
        return self.result.value

    def __repr__(self) -> str:
        return f"<ProjectRun {self.run_id} {self.errors[0].code if self.errors else 'ok'}>"


def run_project(
    path: StrPath,
    *,
    input: Input | None = None,
    private_input: Input | None = None,
    tags: Mapping[str, str] | None = None,
    labels: Mapping[str, str] = {},
    preludes: Sequence[StrPath] = (),
    override: StrPath | None = None,
    trace_dir: StrPath | None = None,
    inspect: StrPath | None = None,
    output: StrPath | None = None,
    private_output: StrPath | None = None,
    envelope: StrPath | None = None,
    record_fixtures: StrPath | None = None,
    replay: StrPath | None = None,
    replay_dir: StrPath | None = None,
    live: Live | None = None,
    writes: bool = False,
    resume: str | None = None,
    approve: Iterable[str] = (),
    deny: Mapping[str, str] = {},
    answers: Mapping[str, Any] = {},
    journal: StrPath | JournalStore | None = None,
    observe: Observer | None = None,
    mission: str | None = None,
    events: Sink | None = None,
    inspection: Sink | None = None,
    **host: Unpack[HostKeywords],
) -> ProjectRun:
    """Run a project, a manifest, or a directory that holds one. The options are those of `ptc run`.

    `host_config` and `env_file` replace the project's. Other keywords (`capabilities`,
    `mission_capabilities`, `installations`, `ceilings`, `models`) go to `Kernel`. In a replay the recording
    answers for all of them, and other `ceilings` are refused. `events` and `inspection` are sinks that get
    what the run writes, beside any files.
    `replay`, `live` and `writes` are as in `replay_run`, `resume` and its decisions as in `resume_run`, and
    `journal` as in `open_store`, in place of the host file's. A continuation keeps the tags, labels,
    preludes and override that its run began with.
    `observe` is given the run's id as it starts, and again with its result.
    A refusal raises KernelError, and then no workflow code has run. A run that fails is returned.
    An interrupt is raised again once the files of the run that it stopped are written.
    """
    check_host_keywords(host, replaying=replay is not None and live is None)
    destinations = Destinations(trace_dir, inspect, output, private_output)
    destinations.check(envelope, record_fixtures)
    decisions = Decisions(approve, deny, answers)
    has_input = input is not None or private_input is not None
    _check_modes(has_input, record_fixtures, replay, live, writes, resume, decisions)
    changes = Changes(tags, preludes, override, mission)

    with Envelope("run", envelope) as report, ExitStack() as held:
        project = _open_project(path, report)
        labels = checked_labels(labels)
        if journal is None and replay_dir is None:
            journal = _hosts_journal(project, host, is_optional=replay is not None and live is None)
        store = ProjectStore(project, destinations, report, replay_dir, journal)
        planner = ProjectPlanner(project, store, report.run_ref, held, changes, labels, host)
        if replay is not None:
            plan = planner.replay(replay, replay_dir, live, writes)
        elif resume is not None:
            plan = planner.resume(resume, decisions)
        else:
            plan = planner.afresh(input, private_input)

        held.enter_context(holding_signals())
        with ExitStack() as recording:
            fixtures = _fixture_recorder(record_fixtures, recording)
            records = both(fixtures, inspection)
            done = record(
                plan.kernel,
                store,
                plan.input,
                report.run_ref,
                plan.recorder,
                events,
                records,
                observe,
                planner.labels,
            )

        report.provider_activity = bool(plan.kernel.providers)
        errors = [*_result_faults(done.result), *done.errors, *(fixtures.failures if fixtures else ())]
        warnings = input_warnings(private_input if input is None else input, project)
        warnings |= planner.warnings | _warnings(store, plan.recorder, fixtures)
        errors = _publish_envelope(report, done, errors, warnings, store.has_private_result)
        if done.interrupt:
            raise done.interrupt

    paths = done.paths | ({"envelope": report.paths[0]} if report.paths else {})
    summary = done.replay.summary if done.replay and (done.replay.same or live) else None
    return ProjectRun(
        done.result,
        errors,
        store.has_private_result,
        paths,
        report.document,
        list(warnings.values()),
        summary,
        done.replay,
        done.resumed_from,
        plan.is_resumable,
    )


def _check_modes(
    has_input: bool,
    record_fixtures: StrPath | None,
    replay: StrPath | None,
    live: Live | None,
    writes: bool,
    resume: str | None,
    decisions: Decisions,
) -> None:
    if replay is not None and (has_input or (record_fixtures is not None and live != "model")):
        message = for_caller(
            python="a replay has its run's input and calls no model. Drop the input or record_fixtures=.",
            command="--replay has its run's input and calls no model. Drop the input or --record-fixtures.",
        )
    elif resume is not None and (has_input or replay is not None):
        message = (
            "a resumed run has the input that it began with, and is no replay. Drop the one or the other."
        )
    elif replay is None and (live or writes):
        message = "only a replay has a part that is live. Name the run to replay."
    elif resume is None and any(decisions):
        message = "a decision is about a run that waits. Name the run to resume."
    else:
        return
    raise KernelError("conflicting_arguments", message)


def _open_project(path: StrPath, report: Envelope) -> Project:
    report.document["execution"] = {"state": "not_started"}
    project = open_project(path)
    if project.artifacts:
        prepare_root(project.artifacts.root)
        if project.artifacts.envelope:
            report.keep_in(project.artifacts.root / DIRECTORIES["envelope"])
    return project


def _hosts_journal(project: Project, host: HostKeywords, is_optional: bool) -> str | None:
    """A replay with nothing live needs no host file, and so gets on without one that cannot be used."""
    with suppress(KernelError) if is_optional else nullcontext():
        return hosted_journal(project, host.get("host_config"), host.get("env_file"))
    return None


def _fixture_recorder(path: StrPath | None, held: ExitStack) -> "FixtureRecorder | None":
    if path is None:
        return None
    from .fixtures import FixtureRecorder

    return held.enter_context(FixtureRecorder(path))


def _result_faults(result: RunResult) -> list[KernelError]:
    if result.error or result.encoded is not None:
        return []
    message = (
        "the workflow's value is not JSON data. Return nil, booleans, finite numbers, strings, "
        "keywords, and vectors and maps of those."
    )
    return [KernelError("result_invalid", message)]


def _warnings(
    store: ProjectStore, recorder: Recorder | None, fixtures: "FixtureRecorder | None"
) -> dict[str, str]:
    """By code."""
    warnings = {}
    if fixtures and not fixtures.failures and not fixtures.path.exists():
        warnings["no_fixtures_recorded"] = f"no model call was recorded, so {fixtures.path} was not written."
    if recorder and recorder.input_fault:
        problem = f"its input cannot be kept. {recorder.input_fault}"
        warnings["replay_unavailable"] = f"this run cannot be replayed or resumed: {problem}"
    if store.files.unsealed:
        warnings["inspection_unsealed"] = f"the records so far are kept, unsealed, in {store.files.unsealed}"
    return warnings


def _publish_envelope(
    report: Envelope, done: RecordedRun, errors: list[KernelError], warnings: Iterable[str], private: bool
) -> list[KernelError]:
    """Gives the errors, behind any of the envelope's own."""
    report.document["execution"] = _execution(done.result, report)
    for code, provider in done.result.warning_codes:
        report.warn(code, provider)
    for code in warnings:
        report.warn(code)
    shown: dict[str, Any] = {"result_class": "private" if private else "normal"}
    if not errors and not private:
        shown["value"] = done.result.value
    return [*report.publish(shown, errors), *errors]


def _execution(result: RunResult, report: Envelope) -> dict[str, Any]:
    return {
        "state": "finished",
        "outcome": "error" if result.error else "ok",
        "diagnostic": result.error and report.diagnostic(result.error),
        "usage": {**result.usage, **result.llm_usage},
    }
