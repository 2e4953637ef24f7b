"""The time that an evaluation spends computing, as against waiting for its calls."""

import threading
from time import monotonic

# This much of every wait counts as computing, so that a loop of calls which never ends is stopped too.
CALL_SECONDS = 0.0005


class Stopwatch:
    """`deadline` is when the allowance runs out if the program computes from now on. Each wait moves it."""

    __slots__ = ("_paused_at", "deadline", "ran_out")

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.ran_out = False
        self._paused_at: float | None = None

    def pause(self) -> None:
        self._paused_at = monotonic()

    def resume(self) -> None:
        if self._paused_at is None:
            return
        waited = monotonic() - self._paused_at
        self._paused_at = None
        if waited > CALL_SECONDS:
            self.deadline += waited - CALL_SECONDS


class Baton:
    """The lock of `pmap` workers. Its holder alone runs Lisp, so the stopwatch runs only while it is held."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch
        self._lock = threading.Lock()

    def acquire(self) -> None:
        self._lock.acquire()
        self._stopwatch.resume()

    def release(self) -> None:
        self._stopwatch.pause()
        self._lock.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()
