"""A program that a tool has paused with its framework's own exception, such as LangGraph's interrupt.

The framework asks someone, and then repeats its whole call, perhaps in another process. Run from its start,
the program would repeat its writes, so it is resumed. All that this takes is in its journal.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ptclisp import tool_context
from ptclisp.engine import outer_call_id, run_context

from ...analysis.running.journal.decisions import Decisions
from ...analysis.running.journal.history import JournalRun
from .agent_calls import asked_of_agent, is_approval_to_begin, require_answered
from .conversations import HeldConversation
from .graph_steps import GraphStep
from .kernel import ProgramKernel
from .sessions import PROGRESS_LOST, ProgramEnding, ProgramResult, ProgramSessions


class _OuterCall(NamedTuple):
    conversation: str | None
    step: str | None
    call_id: str
    program: str


class _Pause(NamedTuple):
    """The framework is asked about one of the `calls` at a time: the first."""

    calls: Sequence[str] = ()
    answers_before: int = 0  # those of its graph's step that other calls took


class _Visit(NamedTuple):
    """How a call was left, when its graph's step had that many `answers`."""

    result: ProgramResult
    answers: int
    was_resumed: bool


class FrameworkPauses:
    """A framework tells nobody when it gives a call up, so past `most` the oldest is forgotten."""

    def __init__(self, sessions: ProgramSessions, most: int) -> None:
        self._sessions = sessions
        self._most = most
        self._lock = threading.Lock()
        self._paused: dict[_OuterCall, _Visit] = {}
        self._ended: dict[_OuterCall, _Visit] = {}

    def execute(
        self, kernel: ProgramKernel, conversation: HeldConversation, program: str, labels: Mapping[str, str]
    ) -> ProgramResult:
        call_id = outer_call_id()
        if call_id is None:  # another user's call could be taken for this one
            ending = self._sessions.execute(kernel, conversation, program, labels=labels)
            return result_of(ending, conversation)
        step = GraphStep.current()
        outer = _OuterCall(conversation.name, step.name if step else None, call_id, str(program))
        run = self._unfinished(outer, step)
        if run is not None:
            return self._go_on(kernel, conversation, outer, step, run)
        if step and (earlier := self._earlier_result(outer, step)):
            return earlier
        context = run_context()
        is_approved = not step and bool(context and context.tool_call_approved)
        if is_approved and not is_approval_to_begin(context):
            return ProgramResult(PROGRESS_LOST, "failed")
        taken = step.answers_taken if step else 0
        ending = self._sessions.execute(kernel, conversation, program, call_id, labels, is_approved)
        return self._leave(conversation, outer, step, ending, _Pause(_paused_calls(ending), taken))

    def forget(self, conversation: str | None) -> None:
        with self._lock:
            for visits in (self._paused, self._ended):
                for outer in list(visits):
                    if conversation in (None, outer.conversation):
                        self._release(visits.pop(outer))

    def _unfinished(self, outer: _OuterCall, step: GraphStep | None) -> JournalRun | None:
        """Looking reads the end of every journal, so it is done only for a call that may be a repeat."""
        context = run_context()
        may_be_repeated = step.may_be_repeated if step else context and context.tool_call_approved
        with self._lock:
            was_paused = self._paused.pop(outer, None) is not None
        if not was_paused and not may_be_repeated:
            return None
        return self._sessions.waiting_for(outer.conversation, outer.call_id, outer.program)

    def _earlier_result(self, outer: _OuterCall, step: GraphStep) -> ProgramResult | None:
        """None unless the step has come this far before. An answer that the host's own code has taken, before
        it sent the program, shows no such thing.
        """
        answers = step.answers
        if not answers:
            return None
        with self._lock:
            visit = self._ended.get(outer)
            visits = [*self._ended.items(), *self._paused.items()]
        if visit and visit.answers < answers:  # it ended, and something else in the step was interrupted
            return visit.result
        has_resumed_another = any(
            other.step == step.name and each.was_resumed and each.answers == answers for other, each in visits
        )
        if has_resumed_another or step.answers_taken < answers:
            return ProgramResult(PROGRESS_LOST, "failed")
        return None

    def _go_on(
        self,
        kernel: ProgramKernel,
        conversation: HeldConversation,
        outer: _OuterCall,
        step: GraphStep | None,
        run: JournalRun,
    ) -> ProgramResult:
        pause = _Pause(**run.notes.get("pause", {}))
        if step:
            step.pass_over(pause.answers_before)
            pause = pause._replace(answers_before=step.answers_taken)
        elif context := run_context():
            require_answered(context, run, _first_call(run, pause))
        ending, pause = self._try_first(kernel, conversation, step, run, pause)
        # An exception is not kept, so the next call in line is made again to raise its own.
        with tool_context(_unapproved(run_context())):
            while ending.result.run_id and pause.calls and pause.calls[0] not in ending.pauses:
                run = self._sessions.find(ending.result.run_id)
                ending, pause = self._try_first(kernel, conversation, step, run, pause)
        return self._leave(conversation, outer, step, ending, pause, was_resumed=True)

    def _try_first(
        self,
        kernel: ProgramKernel,
        conversation: HeldConversation,
        step: GraphStep | None,
        run: JournalRun,
        pause: _Pause,
    ) -> tuple[ProgramEnding, _Pause]:
        first = _first_call(run, pause)
        ending = self._sessions.resume(kernel, conversation, run, Decisions(approve=first))
        if first and first[0] in ending.pauses:
            return ending, pause._replace(calls=_paused_calls(ending, pause.calls))
        return ending, _Pause(_paused_calls(ending, pause.calls[1:]), step.answers if step else 0)

    def _leave(
        self,
        conversation: HeldConversation,
        outer: _OuterCall,
        step: GraphStep | None,
        ending: ProgramEnding,
        pause: _Pause,
        was_resumed: bool = False,
    ) -> ProgramResult:
        visit = _Visit(ending.result._replace(exceptions=()), step.answers if step else 0, was_resumed)
        if ending.result.run_id and pause.calls:
            self._sessions.add_notes(ending.result.run_id, {"pause": pause._asdict()})
            self._keep(self._paused, outer, visit)
            exception = ending.pauses[pause.calls[0]]
            if not step and (context := run_context()):
                exception = asked_of_agent(context, exception, ending.result.run_id)
            raise exception
        if step and not ending.result.pending:
            self._keep(self._ended, outer, visit)
        return result_of(ending, conversation)

    def _keep(self, visits: dict[_OuterCall, _Visit], outer: _OuterCall, visit: _Visit) -> None:
        with self._lock:
            visits[outer] = visit
            if len(visits) > self._most:
                self._release(visits.pop(next(iter(visits))))

    def _release(self, visit: _Visit) -> None:
        if visit.result.run_id:
            self._sessions.release(visit.result.run_id)


def result_of(ending: ProgramEnding, conversation: HeldConversation) -> ProgramResult:
    """Raises a framework's exception. A wait for the host holds up the conversation until it is resumed."""
    for exception in ending.pauses.values():
        raise exception
    if ending.result.pending:
        conversation.waiting = ending.result.run_id
    return ending.result


def _first_call(run: JournalRun, pause: _Pause) -> list[str]:
    """A call in doubt is not made: its process died after it had been given its answer."""
    return [call.id for call in run.pending if call.id in pause.calls[:1] and not call.in_doubt]


def _paused_calls(ending: ProgramEnding, earlier: Sequence[str] = ()) -> list[str]:
    """Those that still wait for the framework, the earlier ones first."""
    waiting = [call.id for call in ending.result.pending if not call.in_doubt]
    newly = [key for key in waiting if key in ending.pauses and key not in earlier]
    return [key for key in earlier if key in waiting] + newly


def _unapproved(context: Any) -> Any:
    """Pydantic AI's context, without the approval that was given for another call."""
    return context and replace(context, tool_call_approved=False)
