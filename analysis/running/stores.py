"""Where recorded runs go: a directory or memory for the evidence, and a store for the journals."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING

from ptclisp.codec import encode

from ...kernel import KernelError, MemorySink
from ...kernel.documents.project import Artifacts
from ...kernel.errors import needs_extra
from ..errors import EvidenceError
from ..run_names import ambiguity, runs_named
from ..store.files import StrPath
from ..store.labels import LabelTexts, write_labels
from ..store.publication.artifacts import Destinations, Reservation, RunFiles
from ..store.publication.destinations import DestinationError
from ..store.publication.layout import DIRECTORIES, JOURNALS, LABEL_TEXTS, prepare_root, private_directory
from ..store.publication.sparing import BRIEFLY_OPEN
from .journal.files import FileJournals
from .journal.history import History, JournalRun
from .journal.store import JournalLog, JournalStore, MemoryJournals

if TYPE_CHECKING:
    from ..evidence import Evidence

# A listing holds a journal for a moment, and a database takes one to notice that a process has died.
_CLAIM_ATTEMPTS = 10
_CLAIM_PAUSE_SECONDS = 0.02


def open_store(
    directory: StrPath | None = None, *, journal: StrPath | JournalStore | None = None
) -> "RunStore":
    """A place to record runs: a directory, which the first run makes, or else memory.

    The journals are kept with the rest, unless `journal` is a `postgresql://` URL, another directory, or a
    `JournalStore` of your own.
    """
    if directory is None:
        return MemoryRunStore(MemoryJournals() if journal is None else open_journals(journal))
    if os.fspath(directory) == "":
        raise KernelError("invalid_arguments", "the store's directory is empty text. Name a path.")
    root = Path(directory).absolute()
    return DirectoryRunStore(root, open_journals(root / JOURNALS if journal is None else journal))


def open_journals(place: StrPath | JournalStore) -> JournalStore:
    if not isinstance(place, str | os.PathLike):
        return place
    text = os.fspath(place)
    if text.startswith(("postgresql://", "postgres://")):
        try:
            from .journal.postgres import PostgresJournals
        except ImportError:
            message = f"a journal in PostgreSQL {needs_extra('postgres')}"
            raise KernelError("journal_unavailable", message) from None
        return PostgresJournals(text)
    if not text or "://" in text:
        raise KernelError("invalid_arguments", "a journal is kept in a directory, or at a postgresql:// URL.")
    return FileJournals(Path(text))


class RunStore:
    """What every store can do with its journals. This one keeps no evidence."""

    def __init__(self, journals: JournalStore) -> None:
        self.journals = journals

    def evidence(self, run_id: str | None = None) -> "Evidence":
        """The traces and private records of every run, or of just one."""
        raise EvidenceError("source_unavailable", "this store keeps no evidence.")

    def find(self, run: str) -> JournalRun:
        """The state of the chain that this run belongs to. `run` is an ID, the start of one, or `latest`."""
        return self._history(run).summary()

    def unfinished(self, only: Callable[[History], bool] | None = None) -> list[JournalRun]:
        """The runs that wait or were cut off, and have not been resumed. None of them is under way."""
        found = []
        with _reaching_journals():
            for run_id in self.journals.unfinished():
                # One journal that is gone or damaged must not hide the others.
                with suppress(FileNotFoundError, KernelError):
                    history = History.read(run_id, self.journals.read(run_id))
                    if history and history.is_unfinished and (only is None or only(history)):
                        found.append(history.summary())
        return found

    def run_ids(self) -> list[str]:
        """Of every run that has a journal here, oldest first."""
        with _reaching_journals():
            return self.journals.run_ids()

    def history(self, run: str) -> History:
        history = self._history(run)
        with _reaching_journals():
            history.read_attachments(lambda digest: self.journals.attachment(digest))
        return history

    def latest_recording(self) -> str | None:
        """The newest run that is not itself a replay, or a second try would replay the first."""
        for run_id in reversed(self.run_ids()):
            with _reaching_journals(), suppress(FileNotFoundError):
                history = History.read(run_id, self.journals.read(run_id)[:1])
                if history and "replay_of" not in history.header:
                    return run_id
        return None

    def _history(self, run: str) -> History:
        with _reaching_journals():
            try:
                run_id = run
                records = self.journals.read(run_id)
            except FileNotFoundError:
                run_id = resolve_run(run, self.run_ids())
                records = self.journals.read(run_id)
        return _begun(run_id, History.read(run_id, records))

    def prepare(self) -> None:
        """Make the directories that a run is about to need."""
        if isinstance(self.journals, FileJournals):
            private_directory(self.journals.directory)

    def reserve(self, run_id: str, private: bool) -> Reservation:
        return Reservation()

    def keep_labels(self, run_id: str, document: bytes) -> None:
        """Keep the plain text of a reserved run's name and labels, if its trace is kept here."""

    @contextmanager
    def new_journal(self, run_id: str) -> Iterator[JournalLog]:
        self.prepare()
        with _reaching_journals():
            try:
                log = self.journals.create(run_id)
            except FileExistsError:
                message = f"the store has a run {run_id} already. Give each run an ID of its own."
                raise DestinationError("destination_exists", message) from None
        try:
            yield log
        except BaseException:
            with suppress(OSError):
                if not self.journals.read(run_id):  # the run was refused
                    self.journals.remove(run_id)
            raise
        finally:
            with suppress(OSError):
                log.close()

    @contextmanager
    def claimed(self, run: str) -> Iterator[tuple[JournalLog, History]]:
        """Hold the journal of a run that can be resumed, so that nobody else can resume it."""
        with _reaching_journals():
            try:
                run_id = run
                log = self._claim(run_id)
            except FileNotFoundError:
                run_id = resolve_run(run, self.run_ids())
                log = self._claim(run_id)
        try:
            history = _begun(run_id, History.read(run_id, log.records))
            _require_resumable(history.run_id if run == "latest" else run_id, history)
            self.prepare()
            yield log, history
        finally:
            with suppress(OSError):
                log.close()

    def add_notes(self, run_id: str, notes: Mapping[str, object]) -> None:
        """Keep more notes with a run that waits. They replace any of the same name."""
        with self.claimed(run_id) as (log, _), _reaching_journals():
            log.append(encode({"type": "notes", "notes": notes}))
            log.sync()

    def _claim(self, run_id: str) -> JournalLog:
        for _ in range(_CLAIM_ATTEMPTS):
            if log := self.journals.claim(run_id):
                return log
            sleep(_CLAIM_PAUSE_SECONDS)
        raise KernelError("run_busy", f"{run_id} is being run or resumed elsewhere. Wait for that to end.")


class DirectoryRunStore(RunStore):
    """Laid out as a project's artifact root is, so the same commands read it."""

    def __init__(self, root: Path, journals: JournalStore) -> None:
        super().__init__(journals)
        self.root = root

    def evidence(self, run_id: str | None = None) -> "Evidence":
        from ..evidence import open_traces
        from ..store.traces.capture import is_run_reference

        runs = [run_id] if run_id and is_run_reference(run_id) else None
        inspection = self.root / DIRECTORIES["inspection"]
        return open_traces(
            self.root / DIRECTORIES["trace"], inspection=inspection, labels=self.root / LABEL_TEXTS, runs=runs
        )

    def prepare(self) -> None:
        is_new = not self.root.exists()
        prepare_root(self.root)
        if is_new:
            keep_out_of_git(self.root)
        super().prepare()

    def reserve(self, run_id: str, private: bool) -> Reservation:
        artifacts = Artifacts(self.root, trace=True, inspection=True, result=False, envelope=False)
        destinations = Destinations().with_defaults(artifacts, run_id, private)
        is_beside = getattr(self.journals, "directory", None) == self.root / JOURNALS
        return RunFiles(destinations, run_id, private, artifacts, has_journal=is_beside)

    def keep_labels(self, run_id: str, document: bytes) -> None:
        keep_labels_in(self.root, run_id, document)


class TraceStore(RunStore):
    """Keeps only traces, and those only if it has a directory."""

    def __init__(self, directory: StrPath | None) -> None:
        super().__init__(MemoryJournals())
        self._directory = directory

    def reserve(self, run_id: str, private: bool) -> Reservation:
        return RunFiles(Destinations(trace_dir=self._directory), run_id, private, None)


class _HeldRun(Reservation):
    def __init__(self, private: bool) -> None:
        self.private = private
        self.trace = MemorySink()
        self.private_records = MemorySink()
        self.events = self.trace
        self.records = self.private_records
        self.labels: bytes | None = None
        self.is_closed = False

    def close(self) -> None:
        self.is_closed = True


class MemoryRunStore(RunStore):
    """Keeps every run for as long as it lives itself."""

    def __init__(self, journals: JournalStore) -> None:
        super().__init__(journals)
        self._runs: dict[str, _HeldRun] = {}

    def evidence(self, run_id: str | None = None) -> "Evidence":
        runs = dict(self._runs)
        if run_id is not None and run_id not in runs:
            raise EvidenceError("not_found", f"this store holds no run {run_id}.")
        return _held_evidence(runs if run_id is None else {run_id: runs[run_id]})

    def reserve(self, run_id: str, private: bool) -> Reservation:
        self._runs[run_id] = _HeldRun(private)
        return self._runs[run_id]

    def keep_labels(self, run_id: str, document: bytes) -> None:
        self._runs[run_id].labels = document


def _held_evidence(runs: Mapping[str, _HeldRun]) -> "Evidence":
    from ..evidence import Evidence
    from ..store.ceilings import OPERATOR
    from ..store.inspection.capture import Inspection
    from ..store.inspection.held import HeldArtifacts
    from ..store.traces.capture import capture_lines

    # In this order, no record of a run that is under way can be newer than its trace.
    under_way = [run_id for run_id, run in runs.items() if not run.is_closed]
    shelf = HeldArtifacts(
        {run_id: list(run.private_records.lines) for run_id, run in runs.items()}, under_way
    )
    lines = [line for run in runs.values() for line in list(run.trace.lines)]
    snapshot = capture_lines(lines, any(run.private for run in runs.values()), OPERATOR)
    inspection = Inspection(shelf, shelf.members(), snapshot, False, OPERATOR)
    return Evidence(snapshot, inspection, OPERATOR, LabelTexts(lambda run_id: runs[run_id].labels))


def keep_labels_in(root: Path, run_id: str, document: bytes) -> None:
    directory = root / LABEL_TEXTS
    private_directory(directory)
    try:
        with BRIEFLY_OPEN:
            write_labels(directory, run_id, document)
    except OSError as error:
        message = f"the run's labels cannot be written in {directory}: {error.strerror}."
        raise DestinationError("invalid_destination", message) from None


def keep_out_of_git(directory: Path) -> None:
    with suppress(OSError), open(directory / ".gitignore", "x") as ignored:
        ignored.write("*\n")


def resolve_run(run: str, run_ids: list[str]) -> str:
    """The one of these, which are oldest first, that an ID, the start of one, or `latest` names."""
    if run == "latest" and run_ids:
        return run_ids[-1]
    found = runs_named(run, run_ids)
    if not found:
        raise KernelError("run_not_found", f"no journal here is of a run whose ID begins with {run[:64]!r}.")
    if len(found) > 1:
        raise KernelError("run_ambiguous", ambiguity(run, found))
    return found[0]


def _begun(run_id: str, history: History | None) -> History:
    if history is None:
        raise KernelError("run_not_found", f"{run_id} has not begun, so its journal is empty.")
    return history


def _require_resumable(run_id: str, history: History) -> None:
    if run_id != history.run_id:
        problem = f"was resumed already, and the last run of its chain is {history.run_id}"
    elif history.status in ("done", "failed"):
        problem = f"has ended ({history.status}), so there is nothing to resume"
    elif not history.is_resumable:
        problem = "is a replay. Resume the run that it replayed"
    else:
        return
    raise KernelError("run_not_resumable", f"{run_id} {problem}.")


@contextmanager
def _reaching_journals() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KernelError("journal_unavailable", f"the journals cannot be reached: {error}") from None
