"""Where an agent's runs are kept."""

import threading
from collections import deque
from contextlib import suppress

from ..analysis.running.journal.store import JournalStore
from ..analysis.running.stores import RunStore, open_store
from ..analysis.store.files import StrPath
from ..kernel import KernelError

# How many ended runs an agent with no files can still replay.
_RECENT_RUNS = 16


class Keeping:
    """An agent may live as long as its server. So with no directory, a run's evidence lives only as long as
    the host holds the run, and a journal in memory only while its run is unfinished or recent.
    """

    def __init__(self, record: StrPath | None, journal: StrPath | JournalStore | None) -> None:
        self.store = open_store(record, journal=journal)
        self._has_directory = record is not None
        self._forgets = record is None and journal is None
        self._recent: deque[tuple[str, bool]] = deque()
        self._lock = threading.Lock()

    def store_for_a_run(self) -> RunStore:
        return self.store if self._has_directory else open_store(journal=self.store.journals)

    def note_stop(self, run_id: str, is_done: bool) -> None:
        """Unless it `is_done`, the run may be resumed meanwhile, so its journal is asked before it goes."""
        if not self._forgets:
            return
        with self._lock:
            self._recent.append((run_id, is_done))
            if len(self._recent) <= _RECENT_RUNS:
                return
            oldest, was_done = self._recent.popleft()
            with suppress(
                KernelError, FileNotFoundError
            ):  # it never began, or went with the rest of its chain
                if was_done or not self.store.history(oldest).is_unfinished:
                    self.store.journals.remove(oldest)
