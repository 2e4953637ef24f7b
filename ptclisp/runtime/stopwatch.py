"""The time that an evaluation spends computing, as against waiting for its calls or for a processor."""

import threading
from time import monotonic, thread_time

# This much of every wait counts as computing, so that a loop of calls which never ends is stopped too.
CALL_SECONDS = 0.0005


class Stopwatch:
    """Counts the processor time of the one thread that runs Lisp, so the host's other work costs nothing.

    A thread's clock is slow to read, and never runs ahead of the wall's. So callers watch the wall for
    `deadline`, the earliest that the allowance can run out, and only then ask `is_spent`.
    """

    __slots__ = ("_brief_waits", "_left", "_paused_at", "_started_at", "_used", "deadline", "ran_out")

    def __init__(self, seconds: float) -> None:
        self.ran_out = False
        self._left = seconds
        self._begin(monotonic(), thread_time())

    def is_spent(self) -> bool:
        self._paused_at = monotonic()
        self._go_on()
        self.ran_out = self._left <= 0
        return self.ran_out

    def stop(self) -> None:
        """This thread stops computing, and any thread may `start`."""
        self._paused_at = monotonic()
        self._settle(thread_time())

    def start(self) -> None:
        now = monotonic()
        self._left -= min(now - self._paused_at, CALL_SECONDS)
        self._begin(now, thread_time())

    def pause(self) -> None:
        """As `stop`, for a call after which this same thread will `resume`. Most such calls are brief."""
        self._paused_at = monotonic()
        if self._paused_at - self._started_at > CALL_SECONDS:
            self._go_on()

    def resume(self) -> None:
        waited = monotonic() - self._paused_at
        if waited <= CALL_SECONDS:
            self._brief_waits += waited
        else:
            # The thread's clock now holds the tool's work too. The wall's stands in for the little before.
            self._left -= self._paused_at - self._started_at
            self.start()

    def _go_on(self) -> None:
        """Stop and begin again, with one reading of the thread's clock."""
        used = thread_time()
        self._settle(used)
        self._begin(self._paused_at, used)

    def _settle(self, used: float) -> None:
        spent = max(used - self._used, self._brief_waits)
        self._left -= min(spent, self._paused_at - self._started_at)

    def _begin(self, now: float, used: float) -> None:
        self._started_at = self._paused_at = now
        self._used = used
        self._brief_waits = 0.0
        self.deadline = now + self._left


class Baton:
    """The lock of `pmap` workers. Its holder alone runs Lisp, so the stopwatch runs only while it is held."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch
        self._lock = threading.Lock()

    def acquire(self) -> None:
        self._lock.acquire()
        self._stopwatch.start()

    def release(self) -> None:
        self._stopwatch.stop()
        self._lock.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()
