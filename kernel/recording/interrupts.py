"""Keeping Ctrl-C, SIGTERM and SIGHUP from landing in the middle of a write.

Python runs a signal's handler between any two steps of the main thread. An exception raised there could
leave a record counted but not written, or an artifact half sealed. So whoever records a run holds these
signals, the run lets them through while it works or waits, and each write holds them again.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from ..system import POSIX

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP) if POSIX else (signal.SIGTERM,)
_STOP_SIGNALS = (signal.SIGINT, *ENDING_SIGNALS)


class Terminated(KeyboardInterrupt):
    """Stops a run as Ctrl-C does, but asks for the process to end: no prompt may go on after it."""


class _Gate(threading.local):
    """Handlers see the main thread's, so a write on another thread holds nothing back."""

    closed = False
    waiting: int | None = None


_gate = _Gate()


@contextmanager
def holding_signals() -> Iterator[None]:
    """Hold the stop signals until the block ends, or reaches an `interruptible` part.

    The host's handlers are called as before, only later. A signal that would have killed the process
    stops the run first, and kills it when the block ends.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    installed = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    # `nohup` ignores a signal, and None is a handler set outside Python, which could not be put back.
    handlers = {number: each for number, each in installed.items() if each not in (signal.SIG_IGN, None)}
    fatal: list[int] = []

    def receive(number: int, frame: FrameType | None) -> None:
        handler = handlers[signal.Signals(number)]
        if _gate.closed:
            _gate.waiting = number
        elif callable(handler):
            handler(number, frame)
        else:
            fatal.append(number)
            raise Terminated

    with Uninterrupted():
        try:
            for number in handlers:
                signal.signal(number, receive)
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            for number in fatal:
                signal.raise_signal(number)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let the stop signals through, first any that has been held."""
    closed = _gate.closed
    try:
        _open_gate()
        yield
    finally:
        _gate.closed = closed


class Uninterrupted:
    """Hold the stop signals for one write. It is a class because every event pays for it."""

    __slots__ = ("_closed",)

    def __enter__(self) -> None:
        self._closed = _gate.closed
        _gate.closed = True

    def __exit__(self, *_: object) -> None:
        if not self._closed:
            _open_gate()


def _open_gate() -> None:
    _gate.closed = False
    number = _gate.waiting
    if number is not None:
        _gate.waiting = None
        signal.raise_signal(number)
