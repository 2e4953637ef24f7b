"""Removing old runs from a store. A run goes with all of its files and its whole chain, or it stays."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from ..kernel.errors import KernelError
from ..kernel.recording.interrupts import holding_signals
from .evidence import Evidence, open_traces
from .reports.chains import status_of
from .running.journal.files import SUFFIX as JOURNAL_SUFFIX
from .running.journal.files import FileJournals
from .running.journal.history import History
from .running.journal.store import JournalStore
from .store.files import PRIVATE_SUFFIX, TRACE_SUFFIX
from .store.inspection.container import SUFFIX, UNSEALED_SUFFIX
from .store.publication.layout import COMPANIONS, DIRECTORIES, JOURNALS
from .store.traces.capture import Progress, is_run_reference

Kept = Literal["waiting", "running", "interrupted", "damaged"]

# For each folder, the longer of two suffixes that end alike stands first.
_DERIVED = {
    DIRECTORIES["result"]: (".private.json", ".json"),
    DIRECTORIES["inspection"]: (SUFFIX, UNSEALED_SUFFIX),
    DIRECTORIES["envelope"]: (".json",),
    COMPANIONS: (".json",),
}


class RunFile(NamedTuple):
    path: str
    info: os.stat_result


class StoredWork(NamedTuple):
    """A run, or a chain under the ID of its last run. The files of each kind are oldest first.

    `status` is None if no trace tells it. A run that was refused before it started has only an envelope.
    """

    run_ids: list[str]
    status: str | None
    last_active: datetime
    derived: list[RunFile]
    traces: list[RunFile]
    journals: list[RunFile]

    @property
    def run_id(self) -> str:
        return self.run_ids[-1]

    @property
    def files(self) -> list[RunFile]:
        return [*self.derived, *self.traces, *self.journals]

    @property
    def size(self) -> int:
        """A chain's journal has a name for each run, and counts once."""
        return sum({file.info.st_ino: file.info.st_size for file in self.files}.values())


class PrunePlan(NamedTuple):
    """Oldest first. `kept` are those that are old enough to go, each under its reason for staying."""

    removed: list[StoredWork]
    kept: dict[Kept, list[StoredWork]]
    total: int


class Pruner:
    """With `interrupted`, runs that were cut off go too, unless a write of theirs is in doubt."""

    def __init__(self, root: Path, journals: JournalStore, *, interrupted: bool = False) -> None:
        self._root = root
        self._journals = journals
        self._journal_directory = journals.directory if isinstance(journals, FileJournals) else None
        self._takes_interrupted = interrupted
        self._damaged: set[str] = set()

    def plan(self, before: datetime | None, keep: int | None, progress: Progress | None = None) -> PrunePlan:
        """Choose what ended `before` then, and is not among the newest `keep`. Nothing is changed."""
        everything = sorted(self._inventory(progress), key=lambda work: (work.last_active, work.run_id))
        old = everything
        if keep:
            # A run that was refused must not push out one that ran.
            ran = [at for at, work in enumerate(everything) if work.traces or work.journals]
            counted = ran or range(len(everything))
            old = everything[: counted[-keep]] if len(counted) >= keep else []
        if before:
            old = [work for work in old if work.last_active < before]
        unfinished = set(self._journals.unfinished())
        removed = []
        kept: defaultdict[Kept, list[StoredWork]] = defaultdict(list)
        for work in old:
            reason = None
            if work.status not in ("ok", "error") or not unfinished.isdisjoint(work.run_ids):
                with self._holding(work) as reason:
                    pass
            if reason:
                kept[reason].append(work)
            else:
                removed.append(work)
        return PrunePlan(removed, dict(kept), len(everything))

    def remove(self, work: StoredWork) -> Kept | None:
        """Remove it, or give the reason why it must stay after all. Raises OSError.

        A signal waits for the end. If the process is killed, the order leaves no artifact or result without
        its trace, no earlier run that would seem to wait, and the last trace, by which to find the rest.
        """
        with holding_signals(), self._holding(work) as reason:
            if reason:
                return reason
            _unlink([*work.derived, *work.traces[:-1], *work.journals])
            if self._journal_directory is None:
                with suppress(FileNotFoundError):
                    self._journals.remove(work.run_id)
            _unlink(work.traces[-1:])
        return None

    @contextmanager
    def _holding(self, work: StoredWork) -> Iterator[Kept | None]:
        """Why it must stay, if it must. Meanwhile nobody can resume it."""
        with ExitStack() as held:
            yield self._reason_to_keep(work, held)

    def _reason_to_keep(self, work: StoredWork, held: ExitStack) -> Kept | None:
        if not self._damaged.isdisjoint(work.run_ids):
            return "damaged"
        if work.status == "open" and any(map(_is_being_written, work.traces)):
            return "running"
        try:
            log = self._journals.claim(work.run_id)
        except FileNotFoundError:
            # Its journal may be in a database that we were not told of.
            return self._reason_without_journal(work)
        if log is None:
            return "running"
        held.callback(log.close)
        try:
            history = History.read(work.run_id, log.records)
        except KernelError:
            return "damaged"
        if history is None or not history.is_resumable:
            return None
        if history.status == "waiting" or history.pending():
            return "waiting"
        if history.status == "interrupted" and not self._takes_interrupted:
            return "interrupted"
        was_resumed_since = history.run_id not in work.run_ids and self._has_trace(history.run_id)
        return "running" if was_resumed_since else None

    def _reason_without_journal(self, work: StoredWork) -> Kept | None:
        if work.status == "open" and not self._takes_interrupted:
            return "interrupted"
        return "waiting" if work.status == "waiting" else None

    def _has_trace(self, run_id: str) -> bool:
        traces = self._root / DIRECTORIES["trace"]
        return any((traces / (run_id + suffix)).exists() for suffix in (TRACE_SUFFIX, PRIVATE_SUFFIX))

    def _inventory(self, progress: Progress | None) -> Iterator[StoredWork]:
        folder = self._root / DIRECTORIES["trace"]
        traces = _files(folder, (PRIVATE_SUFFIX, TRACE_SUFFIX))
        evidence = open_traces(folder, private=True, progress=progress) if traces else None
        directory = self._journal_directory
        journals = _files(directory, (JOURNAL_SUFFIX,)) if directory else {}
        derived: defaultdict[str, list[RunFile]] = defaultdict(list)
        for name, suffixes in _DERIVED.items():
            for run_id, files in _files(self._root / name, suffixes).items():
                # Any other name is one that somebody gave to `--output` or `--inspect`.
                if run_id in traces or run_id in journals or is_run_reference(run_id):
                    derived[run_id] += files
        self._damaged = {run_id for run_id in traces if not (evidence and run_id in evidence)}
        # A directory of journals that is not the store's own may serve other stores too.
        is_shared = directory != self._root.absolute() / JOURNALS
        own = [*traces, *derived, *(() if is_shared else journals)]
        for run_ids in _chains(list(dict.fromkeys(own)), evidence, journals):
            work = StoredWork(
                run_ids=run_ids,
                status=None,
                last_active=datetime.min,
                derived=[file for run_id in run_ids for file in derived.get(run_id, ())],
                traces=[file for run_id in run_ids for file in traces.get(run_id, ())],
                journals=[file for run_id in run_ids for file in journals.get(run_id, ())],
            )
            yield _dated(work, evidence)


def _files(folder: Path, suffixes: tuple[str, ...]) -> dict[str, list[RunFile]]:
    """By run ID. A hidden file is some writer's, and a link or a directory is not ours."""
    found: defaultdict[str, list[RunFile]] = defaultdict(list)
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            suffix = next((each for each in suffixes if entry.name.endswith(each)), None)
            if suffix and not entry.name.startswith(".") and entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    found[entry.name.removesuffix(suffix)].append(RunFile(entry.path, entry.stat()))
    return dict(found)


def _chains(
    run_ids: list[str], evidence: Evidence | None, journals: dict[str, list[RunFile]]
) -> list[list[str]]:
    """Runs belong together if their traces say so, or if they share a journal."""
    lasts = {run_id: evidence.chains.last_of(run_id) if evidence else run_id for run_id in run_ids}
    inodes = {run_id: file.info.st_ino for run_id, (file,) in journals.items()}
    inode_of_chain = {lasts[run_id]: inodes[run_id] for run_id in run_ids if run_id in inodes}
    groups: defaultdict[int | str, list[str]] = defaultdict(list)
    for run_id, last in lasts.items():
        groups[inode_of_chain.get(last, last)].append(run_id)

    def started(run_id: str) -> str:
        return evidence.trace(run_id).run.started if evidence and run_id in evidence else ""

    return [sorted(group, key=started) for group in groups.values()]


def _dated(work: StoredWork, evidence: Evidence | None) -> StoredWork:
    """A trace tells when its run ended, even in a copy. Without one, the files' own times must do."""
    run = evidence.trace(work.run_id).run if evidence and work.run_id in evidence else None
    if run and run.duration_ms is not None:
        started = datetime.fromisoformat(run.started[:26].rstrip(".")).replace(tzinfo=UTC)
        last_active = started + timedelta(milliseconds=run.duration_ms)
    else:
        last_active = datetime.fromtimestamp(max(file.info.st_mtime for file in work.files), UTC)
    return work._replace(status=run and status_of(run), last_active=last_active)


def _is_being_written(trace: RunFile) -> bool:
    """Its writer holds a lock on it for as long as it lives."""
    import fcntl

    with suppress(FileNotFoundError), open(trace.path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _unlink(files: list[RunFile]) -> None:
    for file in files:
        with suppress(FileNotFoundError):
            os.unlink(file.path)
