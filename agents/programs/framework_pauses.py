"""A program that a tool has paused with its framework's own exception, such as LangGraph's interrupt.

The framework asks someone, and then repeats its whole call. Run from its start, the program would repeat
its writes, so it is resumed.
"""

import threading
from collections.abc import Mapping
from typing import NamedTuple

from ptclisp.engine import outer_call_id

from ...analysis.running.journal.decisions import Decisions
from .conversations import HeldConversation
from .kernel import ProgramKernel
from .sessions import ProgramEnding, ProgramResult, ProgramSessions


class _OuterCall(NamedTuple):
    conversation: str | None
    call_id: str | None
    program: str


class _Pause(NamedTuple):
    """The framework is asked about one call at a time: `asked`, the first of `exceptions`."""

    run_id: str
    exceptions: Mapping[str, BaseException]
    answers_given: int
    answers_spent: int  # by calls that have ended

    @property
    def asked(self) -> str:
        return next(iter(self.exceptions))


class FrameworkPauses:
    """A framework tells nobody when it gives a call up, so past `most` the oldest is forgotten."""

    def __init__(self, sessions: ProgramSessions, most: int) -> None:
        self._sessions = sessions
        self._most = most
        self._lock = threading.Lock()
        self._paused: dict[_OuterCall, _Pause] = {}

    def execute(self, kernel: ProgramKernel, conversation: HeldConversation, program: str) -> ProgramResult:
        outer = _OuterCall(conversation.name, outer_call_id(), str(program))
        with self._lock:
            earlier = self._paused.pop(outer, None)
        if earlier is None:
            ending = self._sessions.execute(kernel, conversation, program, outer.call_id)
            pause = _Pause(ending.result.run_id or "", ending.pauses, answers_given=0, answers_spent=0)
        else:
            _pass_over_spent_answers(earlier)
            run = self._sessions.find(earlier.run_id)
            ending = self._sessions.resume(kernel, conversation, run, Decisions(approve=[earlier.asked]))
            pause = _next_pause(earlier, ending)
        # With no ID, another user's call could be taken for this one.
        if not pause.exceptions or outer.call_id is None:
            return result_of(ending, conversation)
        self._keep(outer, pause)
        raise pause.exceptions[pause.asked]

    def forget(self, conversation: str | None) -> None:
        with self._lock:
            for outer in list(self._paused):
                if conversation in (None, outer.conversation):
                    self._sessions.release(self._paused.pop(outer).run_id)

    def _keep(self, outer: _OuterCall, pause: _Pause) -> None:
        with self._lock:
            self._paused[outer] = pause
            if len(self._paused) > self._most:
                oldest = self._paused.pop(next(iter(self._paused)))
                self._sessions.release(oldest.run_id)


def result_of(ending: ProgramEnding, conversation: HeldConversation) -> ProgramResult:
    """Raises a framework's exception. A wait for the host holds up the conversation until it is resumed."""
    for exception in ending.pauses.values():
        raise exception
    if ending.result.pending:
        conversation.waiting = ending.result.run_id
    return ending.result


def _next_pause(earlier: _Pause, ending: ProgramEnding) -> _Pause:
    pending = {call.id for call in ending.result.pending}
    known = {**earlier.exceptions, **ending.pauses}
    exceptions = {key: exception for key, exception in known.items() if key in pending}
    given = earlier.answers_given + 1
    spent = earlier.answers_spent if earlier.asked in exceptions else given
    return _Pause(ending.result.run_id or "", exceptions, given, spent)


def _pass_over_spent_answers(pause: _Pause) -> None:
    """LangGraph gives a step's answers in the order of its interrupts. The calls that had the first ones
    are not made again, so a later call would get an answer that was meant for another.
    """
    if not type(pause.exceptions[pause.asked]).__module__.startswith("langgraph."):
        return
    from langgraph.types import interrupt

    for _ in range(pause.answers_spent):
        interrupt(None)
