"""The order among the items of one `pmap`, for the few things that must not be left to chance."""

import threading
from collections.abc import Callable
from time import monotonic

from ..errors import LispError
from ..runtime.budgets import Runtime

APPROVAL = "approval_required"


class ItemOrder:
    """Which items have ended, and how. A worker notes that while it holds the lock of the workers."""

    def __init__(self, rt: Runtime) -> None:
        self._outer_keeper = rt.keeper
        self._wait_outer_turn = rt.wait_turn
        # How many of the first items have all ended, and the ones beyond those that have.
        self._leading = 0
        self._ahead: set[int] = set()
        self._changed = threading.Condition()
        self._closed = False
        # The first item, by position, that failed and that waits for approval; and their errors.
        self.first_failed = self.first_waiting = 1 << 62
        self.failure: LispError | None = None
        self.wait: LispError | None = None

    def end(self, index: int, error: LispError | None = None) -> None:
        if error is not None and error.reason == APPROVAL:
            if index < self.first_waiting:
                self.first_waiting = index
                self.wait = error
        elif error is not None and index < self.first_failed:
            self.first_failed = index
            self.failure = error
        with self._changed:
            self._ahead.add(index)
            while self._leading in self._ahead:
                self._ahead.remove(self._leading)
                self._leading += 1
            self._changed.notify_all()

    def close(self) -> None:
        """Wake the workers that still wait, once the evaluation has ended."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def await_first(self, rt: Runtime, count: int) -> None:
        """Let the other workers run until this many of the first items have ended."""
        while self._leading < count:
            rt.outside(self._sleep, count, rt.deadline)

    def _sleep(self, count: int, deadline: float) -> None:
        seconds = min(max(deadline - monotonic(), 0), 1e6)
        with self._changed:
            self._changed.wait_for(lambda: self._leading >= count or self._closed, seconds)

    def turn_of(self, index: int) -> Callable[[Runtime, object], None]:
        """What this item does before it touches a cell that it did not make."""

        def wait_turn(rt: Runtime, keeper: object) -> None:
            self.await_first(rt, index)
            if self.wait is not None and self.first_waiting < index:
                raise LispError.from_snapshot(self.wait.snapshot())
            if keeper is not self._outer_keeper and self._wait_outer_turn is not None:
                self._wait_outer_turn(rt, keeper)

        return wait_turn
