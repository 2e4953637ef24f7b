"""One whole run: load, reserve every destination, execute, publish. `ptc run` is a thin layer over this."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.hints import for_caller

from ...kernel import KernelError, RunResult, Sink, load_project
from ...kernel.recording.interrupts import holding_signals
from ...kernel.recording.sinks import both
from ..store.files import StrPath
from ..store.publication.artifacts import Destinations, RunFiles
from ..store.publication.destinations import check_directory
from ..store.publication.layout import DIRECTORIES, prepare_root
from .assembly import Input, check_host_keywords, input_warnings, load_application, load_kernel
from .envelope import Envelope
from .replay import companion
from .replay.recorder import Recorder

if TYPE_CHECKING:
    from .fixtures import FixtureRecorder


class ProjectRun(NamedTuple):
    """A run that started.

    `errors` holds the run's own failure and those of publication, the one that decides the exit status
    first. `result` is the Kernel's, so a value outlives a file that could not be written. `private` is
    true when the value is to be kept off screens and logs. `replayed` sums up a replay that did not diverge.
    """

    result: RunResult
    errors: list[KernelError]
    private: bool
    paths: dict[str, Path]
    envelope: dict[str, Any]
    warnings: Sequence[str] = ()
    replayed: str | None = None

    @property
    def run_id(self) -> str:
        return self.result.run_id

    @property
    def ok(self) -> bool:
        return not self.errors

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
    observe: Callable[[str, RunResult | None], object] | None = None,
    mission: str | None = None,
    events: Sink | None = None,
    inspection: Sink | None = None,
    **host: Any,
) -> ProjectRun:
    """Run a project, a manifest, or a directory that holds one. The options are those of `ptc run`.

    `host_config` and `env_file` replace the project's. Other keywords (`capabilities`,
    `mission_capabilities`, `installations`, `ceilings`, `models`) go to `Kernel`. In a replay the recording
    answers for all of them, and other `ceilings` are refused. `events` and `inspection` are sinks that get
    what the run writes, beside any files.
    `observe` is given the run's id as it starts, and again with its result.
    A refusal raises KernelError, and then no workflow code has run. A run that fails is returned.
    An interrupt is raised again once the files of the run that it stopped are written.
    """
    check_host_keywords(host, replaying=replay is not None)
    destinations = Destinations(trace_dir, inspect, output, private_output)
    destinations.check(envelope, record_fixtures)
    if replay is not None and (input, private_input, record_fixtures) != (None, None, None):
        message = for_caller(
            python="a replay has its run's input and calls no model. Drop the input or record_fixtures=.",
            command="--replay has its run's input and calls no model. Drop the input or --record-fixtures.",
        )
        raise KernelError("conflicting_arguments", message)
    with Envelope("run", envelope) as report, ExitStack() as stack:
        run_id = report.run_ref
        report.document["execution"] = {"state": "not_started"}
        project = load_project(path)
        if project.artifacts:
            prepare_root(project.artifacts.root)
            if project.artifacts.envelope:
                report.keep_in(project.artifacts.root / DIRECTORIES["envelope"])
        if replay_dir is not None:
            check_directory(Path(replay_dir), companion.ROLE, private=True)
        changes: dict[str, Any] = {
            "tags": tags,
            "preludes": preludes,
            "override": override,
            "mission": mission,
        }
        if replay is None:
            playback = None
            kernel = load_kernel(project, input=input, private_input=private_input, **changes, **host)
        else:
            from .replay.playback import Playback
            from .replay.recording import open_recording

            recording = stack.enter_context(open_recording(Path(replay), project, replay_dir))
            playback = Playback(recording, load_application(project, **changes))
            kernel = playback.kernel
        kernel.check_input()
        report.document["artifact_class"] = "private" if kernel.private else "normal"

        destinations = destinations.with_defaults(project.artifacts, run_id, kernel.private)
        stack.enter_context(holding_signals())
        interrupt = None
        with RunFiles(destinations, run_id, kernel.private, project.artifacts) as files:
            report.document["artifact_state"] = files.states
            tape = playback or (Recorder(kernel) if files.inspection else None)
            with _recorder(record_fixtures, files.inspection) as recorder:
                if observe:
                    observe(run_id, None)
                trace = both(files if files.trace else None, events)
                records = both(recorder or files.inspection, inspection)
                try:
                    result = kernel.run(events=trace, inspection=records, run_id=run_id, tape=tape)
                except (KeyboardInterrupt, SystemExit) as error:
                    if "run_result" not in vars(error):  # it came before the run had started
                        raise
                    interrupt = error
                    result = vars(error)["run_result"]
                if observe:
                    observe(run_id, result)
            report.provider_activity = bool(kernel.providers)
            report.document["execution"] = _execution(result, report)
            whole = not (result.error and result.error.reason == "inspection_sink_error")
            errors = [*_failure(result), *files.publish(result.encoded, records_whole=whole)]
            errors += recorder.failures if recorder else []

        paths, replayed = files.paths, None
        warnings = input_warnings(private_input if input is None else input, project)
        if recorder and not recorder.failures and not recorder.path.exists():
            message = f"no model call was recorded, so {recorder.path} was not written."
            warnings["no_fixtures_recorded"] = message
        if tape and files.inspection and "inspection" in paths:
            try:
                contents, digest = tape.contents(result), files.inspection.digest(run_id)
                paths[companion.ROLE] = companion.write(project, replay_dir, contents, digest)
            except KernelError as error:
                # Nobody asked for a file beside a bare manifest, whose directory may well be read-only.
                if error.code == "input_invalid" or (replay_dir is None and not project.artifacts):
                    warnings["replay_unavailable"] = f"this run cannot be replayed: {error.message}"
                else:
                    errors.append(error)
        if files.unsealed:
            warnings["inspection_unsealed"] = f"the records so far are kept, unsealed, in {files.unsealed}"
        if playback and not interrupt:
            divergence, replayed = playback.verdict(result)
            errors = [divergence, *errors] if divergence else errors

        for code, provider in (*result.warning_codes, *((code, None) for code in warnings)):
            report.warn(code, provider)
        private = destinations.private_output is not None
        shown: dict[str, Any] = {"result_class": "private" if private else "normal"}
        if not errors and not private:
            shown["value"] = result.value
        errors = [*report.publish(shown, errors), *errors]
        if interrupt:
            raise interrupt
    paths |= {"envelope": report.paths[0]} if report.paths else {}
    return ProjectRun(result, errors, private, paths, report.document, list(warnings.values()), replayed)


def _recorder(
    path: StrPath | None, inspection: Sink | None
) -> "AbstractContextManager[FixtureRecorder | None]":
    if path is None:
        return nullcontext()
    from .fixtures import FixtureRecorder

    return FixtureRecorder(path, inspection)


def _failure(result: RunResult) -> list[KernelError]:
    if result.error:
        return [result.error]
    if result.encoded is None:
        message = (
            "the workflow's value is not JSON data. Return nil, booleans, finite numbers, strings, "
            "keywords, and vectors and maps of those."
        )
        return [KernelError("result_invalid", message)]
    return []


def _execution(result: RunResult, report: Envelope) -> dict[str, Any]:
    return {
        "state": "finished",
        "outcome": "error" if result.error else "ok",
        "diagnostic": result.error and report.diagnostic(result.error),
        "usage": {**result.usage, **result.llm_usage},
    }
