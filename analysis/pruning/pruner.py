"""Removing old runs from a store. A run goes with all of its files and its whole chain, or it stays."""

import os
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from ...kernel.errors import KernelError
from ...kernel.recording.interrupts import holding_signals
from ..running.journal.files import FileJournals
from ..running.journal.history import History
from ..running.journal.store import JournalStore
from ..store.files import PRIVATE_SUFFIX, TRACE_SUFFIX
from ..store.publication.layout import DIRECTORIES
from ..store.traces.capture import Progress
from .inventory import RunFile, StoredWork, stored_work

Kept = Literal["waiting", "running", "interrupted", "damaged"]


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

    def plan(self, before: datetime | None, keep: int | None, progress: Progress | None = None) -> PrunePlan:
        """Choose what ended `before` then, and is not among the newest `keep`. Nothing is changed."""
        stored = stored_work(self._root, self._journal_directory, progress)
        everything = sorted(stored, key=lambda work: (work.last_active, work.run_id))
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
                with ExitStack() as held:
                    reason = self._reason_to_keep(work, held)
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
        with holding_signals(), ExitStack() as held:
            if reason := self._reason_to_keep(work, held):
                return reason
            _unlink([*work.derived, *work.traces[:-1], *work.journals])
            if self._journal_directory is None:
                with suppress(FileNotFoundError):
                    self._journals.remove(work.run_id)
            _unlink(work.traces[-1:])
        return None

    def remove_unused_attachments(self) -> None:
        """Once runs have been removed. Raises OSError."""
        if isinstance(self._journals, FileJournals):
            self._journals.remove_unused_attachments()

    def _reason_to_keep(self, work: StoredWork, held: ExitStack) -> Kept | None:
        """`held` takes its journal, so that nobody resumes it meanwhile."""
        if work.is_damaged:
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
