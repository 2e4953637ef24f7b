"""The registry: start, note and finish runs, and read them back."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from ptclisp.hints import for_caller

from . import changes, files, prompts
from .attribution import with_trailers
from .errors import TelemetryError, check_choice, invalid
from .events import (
    CAPTURES,
    ENDINGS,
    FINISHED,
    MODEL_SOURCES,
    NOTE,
    OUTCOMES,
    STARTED,
    Json,
    checked_run_id,
    encode_event,
    is_run_id,
    known,
    moment,
)
from .git import Git
from .kernel_runs import describe
from .privacy import harness, without_paths
from .records import Record, distinct, read_directory, read_record
from .spending import checked_cost, checked_tokens, is_amount, totals

if TYPE_CHECKING:
    from ..kernel import RunResult

StrPath = str | os.PathLike[str]


class StartKeywords(TypedDict, total=False):
    """The keywords of `Registry.start`."""

    task_ref: str | None
    role: str | None
    provider: str | None
    model: str | None
    model_id: str | None
    model_source: str | None
    capture: str | None
    reconstructed_from: str | None
    run_id: str | None
    prompt: str | bytes | None
    prompt_external: str | None
    prompt_source: str | None
    agent_session_id: str | None
    provider_meta: Mapping[str, Any]


class Registry:
    """The runs under `root`, joined to the git worktree around `repo`. Nothing is created until a run starts.

    `repo` is the current directory unless given, and `root` is `telemetry/` at the top of that worktree.
    """

    def __init__(self, root: StrPath | None = None, repo: StrPath | None = None) -> None:
        files.check_system()
        self.directory = Path(repo or ".").resolve()
        if not self.directory.is_dir():
            raise TelemetryError(
                "invalid_path", f"{repo} is not a directory. Name the repository's worktree."
            )
        self.root = (self.base / "telemetry" if root is None else Path(root)).resolve()

    def __repr__(self) -> str:
        return f"<Registry {self.root}>"

    @cached_property
    def git(self) -> Git | None:
        return Git.around(self.directory)

    @property
    def base(self) -> Path:
        """The directory that recorded paths are relative to."""
        return self.git.top if self.git else self.directory

    @property
    def active(self) -> Path:
        """Holds the markers of live agent sessions, and files on their way into the registry."""
        return self.root / ".active"

    def path(self, run_id: str) -> Path:
        return self.root / "runs" / f"{checked_run_id(run_id)}.jsonl"

    def start(
        self,
        task: str | None = None,
        *,
        task_ref: str | None = None,
        role: str | None = None,
        provider: str | None = None,
        model: str | None = None,
        model_id: str | None = None,
        model_source: str | None = None,
        capture: str | None = None,
        reconstructed_from: str | None = None,
        run_id: str | None = None,
        prompt: str | bytes | None = None,
        prompt_external: str | None = None,
        prompt_source: str | None = None,
        agent_session_id: str | None = None,
        provider_meta: Mapping[str, Any] = {},
    ) -> str:
        """Open a run and return its id. With `reconstructed_from`, it is a reconstructed one."""
        run_id = new_run_id() if run_id is None else checked_run_id(run_id)
        capture = _capture(capture, reconstructed_from)
        text = os.fsencode(prompt) if isinstance(prompt, str) else prompt
        declared = {
            **{"task": task, "task_ref": task_ref, "role": role, "provider": provider},
            **{"reconstructed_from": reconstructed_from, "agent_session_id": agent_session_id},
            **_model(model, model_id, model_source),
        }
        _check_texts(declared | {"prompt_source": prompt_source, "prompt_external": prompt_external})
        # This moment's environment and branch say nothing of work that was done earlier.
        present = capture == "contemporaneous"
        fields: Json = (harness(os.environ) if present else {}) | known(declared) | {"capture": capture}
        fields["provider_meta"] = {**fields.get("provider_meta", {}), **provider_meta}
        fields["prompt"] = prompts.describe(text, prompt_external, prompt_source, self.base)
        fields = without_paths(fields, self.base) | (self.git.position() if present and self.git else {})

        line = encode_event(STARTED, run_id, fields)
        if text is not None:
            prompts.keep(self.root, fields["prompt"]["digest"], text)
        if not self._create(run_id, line):
            raise TelemetryError("run_exists", f"run {run_id} has already started. Give a new id, or none.")
        return run_id

    def restore(self, run_id: str, content: bytes) -> None:
        """Put back the file of a run that deleted it, saying that events may be missing."""
        text = "the record was deleted during the run, so any later notes and Kernel runs are missing"
        self._create(run_id, content + encode_event(NOTE, run_id, {"note": text, "events_lost": True}))

    def note(self, run_id: str, text: str) -> None:
        """Add a note to a run that has not finished."""
        _check_texts({"note": text})
        if not text or text.isspace():
            raise invalid("the note is empty. Say what happened.")
        self._note(run_id, {"note": without_paths(text, self.base)})

    def link(self, run_id: str, kernel_run: "RunResult | str") -> None:
        """Note a Kernel run: its id as it starts, or its result. The finish sums their tokens and cost."""
        facts = describe(kernel_run)
        text = f"Kernel run {facts['run_id']}: {facts.get('status', 'started')}"
        self._note(run_id, {"note": text, "kernel_run": facts})

    def finish(
        self,
        run_id: str,
        status: str | None = None,
        *,
        outcome: str | None = None,
        exit_code: int | None = None,
        tokens: Mapping[str, int | None] | None = None,
        cost: Mapping[str, Any] | None = None,
        duration_seconds: float | None = None,
        error: Mapping[str, str] | None = None,
        give_up: Callable[[], bool] = lambda: False,
    ) -> None:
        """Close a run with its commits and artifacts. `give_up` is asked before each artifact is hashed.

        The status follows `exit_code` unless it is given, and is otherwise `completed`. Only the last finish
        counts, so a second one repeats whatever the first declared and this one does not. Unless it gives
        `duration_seconds`, it amends a run that has ended, and takes in no later work.
        """
        check_choice("status", status, ENDINGS)
        check_choice("outcome", outcome, OUTCOMES)
        if exit_code is not None:
            if type(exit_code) is not int:
                raise invalid("exit_code must be a whole number.")
            status = status or ("failed" if exit_code else "completed")
        if not (duration_seconds is None or is_amount(duration_seconds)):
            raise invalid("duration_seconds must be a number, 0 or more.")
        declared = {
            **{"status": status, "outcome": outcome, "exit_code": exit_code, "error": dict(error or {})},
            **{"tokens": checked_tokens(tokens), "cost": checked_cost(cost)},
            "duration_seconds": None if duration_seconds is None else round(duration_seconds, 3),
        }
        declared = known(without_paths(declared, self.base))
        git = self.git or Git.around(self.directory)  # the run may have made the repository
        run = self.recorded(run_id)
        found: Json = {}
        excuse = None
        amending = run["status"] != "interrupted" and duration_seconds is None
        earlier = amending or run["capture"] == "reconstructed"
        try:
            found = changes.collect(git, run, self.root, give_up, earlier=earlier) if git else {}
            if found.get("artifacts", ()) is None:
                excuse = "artifacts are unknown (their hashing was cut short)"
        except TelemetryError as failure:  # a damaged repository must not cost the run its finish
            excuse = without_paths(f"commits and artifacts are unknown ({failure})", self.base)
        with self._open(run_id, appending=True) as (file, run, events):
            if excuse:
                files.append(file, encode_event(NOTE, run["run_id"], {"note": excuse}))
            whole = not any(event.get("events_lost") for event in events)
            fields = {"status": "completed", **totals(run["kernel_runs"] if whole else ())}
            fields |= _standing(events, status)
            if type(fields["tokens"]) is dict:
                declared["tokens"] = fields["tokens"] | declared.get("tokens", {})
            files.append(file, encode_event(FINISHED, run["run_id"], fields | declared | found))
        for marker, marked in self.sessions().items():
            if marked == run["run_id"]:
                marker.unlink(missing_ok=True)

    @contextmanager
    def record(
        self, task: str | None = None, *, outcome: str | None = None, **fields: Unpack[StartKeywords]
    ) -> Iterator[str]:
        """Record a block as one run, and give its id. An exception's class is recorded, but not its text."""
        check_choice("outcome", outcome, OUTCOMES)
        run_id = self.start(task, **fields)
        began = time.monotonic()
        ending: Json = {"status": "completed", "outcome": outcome}
        try:
            yield run_id
        except KeyboardInterrupt:
            ending = {"status": "aborted", "outcome": "killed"}
            raise
        except BaseException as error:
            if not (isinstance(error, SystemExit) and not error.code):
                cause = {"kind": type(error).__name__, "message": "the recorded block raised an exception"}
                ending = {"status": "failed", "outcome": "crashed", "error": cause}
            raise
        finally:
            self.finish(run_id, duration_seconds=time.monotonic() - began, **ending)

    def show(self, run_id: str) -> Json:
        """The folded run, with the commits that git's trailers give it. `latest` or a prefix will do."""
        run = self.recorded(self._find(run_id)) | {"commit_links": []}
        with suppress(TelemetryError):  # a damaged repository must not hide the record
            return with_trailers(self.git, run) if self.git else run
        return run

    def recorded(self, run_id: str) -> Json:
        """The fold of the run's events, with nothing asked of git."""
        with self._open(run_id) as (_, run, _):
            return run

    def runs(self) -> list[Json]:
        """Every run that folds, by id. `records` and `reconcile` also tell of the files that do not."""
        return [record.run for record in distinct(self.records())]

    def records(self) -> Iterator[Record]:
        """Every file, by name."""
        for name, content in read_directory(self.root / "runs"):
            yield read_record(name, content)

    def sessions(self) -> dict[Path, str]:
        """The marker of each live agent session, with the id of its run."""
        marked = {}
        for marker in self.active.glob("*.run"):
            try:
                marked[marker] = marker.read_text(errors="replace").strip()
            except FileNotFoundError:  # that session has just ended
                continue
        return marked

    def _find(self, reference: str) -> str:
        """The id that `latest`, or the beginning of one, stands for."""
        prefix = str(reference).strip().lower()
        if prefix == "latest":
            return self._latest()
        if is_run_id(prefix) or not prefix or prefix.strip("0123456789abcdef-"):
            return checked_run_id(reference)
        names = (path.stem for path in (self.root / "runs").glob(f"{prefix}*.jsonl"))
        matches = sorted(filter(is_run_id, names))
        if not matches:
            message = f"{self.root} has no run whose id begins with {prefix}. List its runs."
            raise TelemetryError("unknown_run", message)
        if len(matches) > 1:
            some = ", ".join(matches[:3])
            message = f"{len(matches):,} runs begin with {prefix}, among them {some}. Give more of the id."
            raise TelemetryError("ambiguous_run", message)
        return matches[0]

    def _latest(self) -> str:
        """The run that started last. Starts are kept to the second, so the last write breaks a tie."""
        starts = {
            record.run["run_id"]: moment(record.run["started_at"])
            for record in self.records()
            if record.run and not record.misnamed
        }
        if not starts:
            raise TelemetryError("unknown_run", f"{self.root} has no runs. Record one with wrap or start.")
        newest = max(filter(None, starts.values()), default=None)
        tied = [run_id for run_id, start in starts.items() if start == newest]
        return max(tied, key=lambda run_id: self.path(run_id).stat().st_mtime_ns)

    def _create(self, run_id: str, content: bytes) -> bool:
        """Give a run its file, unless it has one."""
        path = self.path(run_id)
        path.parent.mkdir(parents=True, exist_ok=True)
        return files.create(path, content, files.ignored_directory(self.active))

    def _note(self, run_id: str, fields: Json) -> None:
        with self._open(run_id, appending=True) as (file, run, _):
            if run["status"] != "interrupted":
                message = f"run {run['run_id']} has finished and takes no more notes. Start another."
                raise TelemetryError("run_finished", message)
            files.append(file, encode_event(NOTE, run["run_id"], fields))

    @contextmanager
    def _open(self, run_id: str, *, appending: bool = False) -> Iterator[tuple[FileIO, Json, list[Json]]]:
        path = self.path(run_id)
        if not os.path.lexists(path):
            message = f"{self.root} has no run {path.stem}. List its runs, or name another registry's root."
            raise TelemetryError("unknown_run", message)
        with files.locked(path, appending=appending) as file:
            record = read_record(path.name, file.readall())
            if record.fault or record.misnamed:
                fault = record.fault or "it holds another run"
                raise TelemetryError("unfoldable_run", f"{path}: {fault}. Restore the file from git.")
            yield file, record.run, record.events


def new_run_id() -> str:
    import uuid

    return str(uuid.uuid4())


def _capture(capture: str | None, source: str | None) -> str:
    check_choice("capture", capture, CAPTURES)
    sourced = bool(source and str(source).strip())
    option = for_caller(python="reconstructed_from=", command="--reconstructed-from")
    if capture == "reconstructed" and not sourced:
        raise invalid(f"a reconstructed run must say what it rests on. Give {option}.")
    if capture == "contemporaneous" and sourced:
        raise invalid(f"a run with {option} is not contemporaneous. Leave out one of the two.")
    return "reconstructed" if sourced else "contemporaneous"


def _model(model: str | None, model_id: str | None, source: str | None) -> Json:
    check_choice("model_source", source, MODEL_SOURCES)
    if not (model or model_id):
        return {}
    return {"model": model, "model_id": model_id or model, "model_source": source or MODEL_SOURCES[0]}


def _check_texts(fields: Json) -> None:
    for name, value in fields.items():
        if value is not None and not isinstance(value, str):
            raise invalid(f"{name} must be a string, not {type(value).__name__}.")


def _standing(events: list[Json], status: str | None) -> Json:
    """What the last finish said, for the next to repeat. A change of status withdraws how the run ended."""
    last = next((event for event in reversed(events) if event.get("kind") == FINISHED), {})
    keys = ["tokens", "cost", "duration_seconds", "commits", "artifacts", "provider_meta", "ledger_links"]
    if status in (None, last.get("status")):
        keys += ["status", "outcome", "exit_code", "error"]
    return {key: last[key] for key in keys if key in last}
