"""Counting, as a trial runs, how its programs fare with the functions that they are offered."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ptclisp.engine import CallObserver, FunctionCall
from ptclisp.errors import LispError

from .records import Ergonomics, FunctionUse

# A program that chose to `fail`, or that waits, ran as it was written.
_RAN = ("continued", "returned", "failed", "waiting")
_LONGEST_NAME = 80


class ErgonomicsTally:
    """Of one run. `functions` are the public ones of its missions."""

    def __init__(self, functions: Collection[str]) -> None:
        self.counts = Ergonomics()
        self._functions = functions
        self._lock = threading.Lock()
        self._is_correcting = False
        self._last_misuse: LispError | None = None

    @contextmanager
    def counting(self) -> Iterator[None]:
        token = _TALLY.set(self)
        try:
            yield
        finally:
            _TALLY.reset(token)

    def add_call(self, call: FunctionCall) -> None:
        if call.ref not in self._functions:
            return
        with self._lock:
            if call.caller is None:
                self._use(call.ref).calls += 1
            else:
                self._use(call.ref).indirect_calls += 1

    def add_misuse(self, call: FunctionCall, error: LispError) -> None:
        with self._lock:
            self._last_misuse = error
            if call.caller is None and call.ref in self._functions:
                self._use(call.ref).misuses += 1

    def add_program(self, outcome: str, error: LispError | None) -> None:
        has_run = outcome in _RAN
        with self._lock:
            self.counts.programs += 1
            if not self._is_correcting:
                self.counts.first_attempts += 1
                self.counts.ran_first_time += has_run
            self._is_correcting = not has_run
            if error and not has_run:
                self._add_error(error)

    def _add_error(self, error: LispError) -> None:
        _count(self.counts.errors, error.reason)
        for name in dict.fromkeys(error.unknown_names):
            _count(self.counts.unknown_names, name[:_LONGEST_NAME])
        # A call that is sure to have the wrong count is refused before it is made, so no observer sees it.
        for problem in () if error is self._last_misuse else error.problems:
            ref = problem.message.partition(" ")[0]
            if problem.reason == "arity_mismatch" and ref in self._functions:
                self._use(ref).calls += 1
                self._use(ref).misuses += 1

    def _use(self, ref: str) -> FunctionUse:
        return self.counts.functions.setdefault(ref, FunctionUse())


_TALLY: ContextVar[ErgonomicsTally | None] = ContextVar("ergonomics", default=None)


class TallyingObserver(CallObserver):
    """An arm is compiled once, with one observer, so each call is handed to the tally of its own trial."""

    def entered(self, call: FunctionCall) -> None:
        tally = _TALLY.get()
        if tally and not call.at_load:
            tally.add_call(call)

    def raised(self, call: FunctionCall, error: LispError, is_misuse: bool) -> None:
        tally = _TALLY.get()
        if tally and is_misuse:
            tally.add_misuse(call, error)

    def evaluated(self, outcome: str, error: LispError | None) -> None:
        if tally := _TALLY.get():
            tally.add_program(outcome, error)


def _count(counts: dict[str, int], name: str) -> None:
    counts[name] = counts.get(name, 0) + 1
