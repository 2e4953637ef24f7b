"""Where journals are kept. A store knows nothing of what their records say.

A chain of runs, each resuming the last, has one journal, which goes by the ID of any of them. Every
method raises OSError if the store cannot be reached.
"""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol


class JournalLog:
    """One journal, held by one run until `close`. This one keeps nothing."""

    records: Sequence[bytes] = ()  # those that it had when it was claimed
    path: Path | None = None

    def append(self, record: bytes) -> None:
        """Keep one record, so that it outlives this process. One thread calls this at a time."""

    def attach(self, digest: str, content: bytes) -> bool:
        """Keep one copy for all of the store's journals, under its SHA-256. False if the store cannot."""
        return False

    def sync(self) -> None:
        """Make what has been appended outlive the machine."""

    def add_run(self, run_id: str) -> None:
        """Go by this ID too, and count as unfinished."""

    def finish(self) -> None:
        """Stop counting as unfinished."""

    def close(self) -> None:
        """Let go of it. The death of the process must do the same."""


class JournalStore(Protocol):
    def create(self, run_id: str) -> JournalLog:
        """A new journal. Raises FileExistsError if the ID is taken."""
        ...

    def claim(self, run_id: str) -> JournalLog | None:
        """A journal to go on with, or None while another holds it."""
        ...

    def read(self, run_id: str) -> Sequence[bytes]:
        """Its whole records. This and `claim` raise FileNotFoundError for an unknown ID."""
        ...

    def attachment(self, digest: str) -> bytes:
        """What a log has attached. Raises FileNotFoundError."""
        raise FileNotFoundError(digest)

    def run_ids(self) -> list[str]:
        """Oldest first."""
        ...

    def unfinished(self) -> list[str]:
        """One ID for each journal that is neither finished nor held, oldest first."""
        ...

    def remove(self, run_id: str) -> None:
        """Drop a journal under all of its IDs."""
        ...


class _MemoryLog(JournalLog):
    def __init__(self, logs: dict[str, "_MemoryLog"], attachments: dict[str, bytes]) -> None:
        self.lines: list[bytes] = []
        self.held = threading.Lock()
        self.is_finished = False
        self._logs = logs
        self._attachments = attachments

    def append(self, record: bytes) -> None:
        self.lines.append(record)

    def attach(self, digest: str, content: bytes) -> bool:
        self._attachments[digest] = content
        return True

    def add_run(self, run_id: str) -> None:
        if self._logs.setdefault(run_id, self) is not self:
            raise FileExistsError(run_id)
        self.is_finished = False

    def finish(self) -> None:
        self.is_finished = True

    def close(self) -> None:
        self.held.release()


class MemoryJournals:
    def __init__(self) -> None:
        self._logs: dict[str, _MemoryLog] = {}
        self._attachments: dict[str, bytes] = {}

    def create(self, run_id: str) -> JournalLog:
        log = _MemoryLog(self._logs, self._attachments)
        log.held.acquire()
        log.add_run(run_id)
        return log

    def claim(self, run_id: str) -> JournalLog | None:
        log = self._find(run_id)
        if not log.held.acquire(blocking=False):
            return None
        log.records = list(log.lines)
        return log

    def read(self, run_id: str) -> Sequence[bytes]:
        return list(self._find(run_id).lines)

    def attachment(self, digest: str) -> bytes:
        if digest not in self._attachments:
            raise FileNotFoundError(digest)
        return self._attachments[digest]

    def run_ids(self) -> list[str]:
        return list(self._logs)

    def unfinished(self) -> list[str]:
        ids = {log: run_id for run_id, log in list(self._logs.items())}
        return [run_id for log, run_id in ids.items() if not log.is_finished and not log.held.locked()]

    def remove(self, run_id: str) -> None:
        removed = self._find(run_id)
        for name, log in list(self._logs.items()):
            if log is removed:
                del self._logs[name]

    def _find(self, run_id: str) -> _MemoryLog:
        if run_id not in self._logs:
            raise FileNotFoundError(run_id)
        return self._logs[run_id]
