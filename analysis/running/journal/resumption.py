"""Going on with a run that waits or was cut off: its answers again, and then live.

The hard case is a `pmap` that failed. Its other items were stopped wherever they happened to be, and with
answers that come at once they will be somewhere else. Two rules keep that from repeating or losing a write:

- An item that gets further makes no call, if the journal goes on in a strand that encloses it.
- What an item does not reach is stale once an enclosing strand has gone past it, and matches nothing later.

Where a mission's program failed, the journal marks the place. The program then gets nothing from beyond the
mark and leaves nothing before it, and if a limit stopped it, it is stopped again however fast it now runs.
"""

import sys
import threading
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.errors import LispError

from ....kernel import Kernel, KernelError, PendingCall, RunError
from ....kernel.capability import run_closed
from ....kernel.environment import Environment
from ....kernel.execution.answers import Recalled
from ....kernel.execution.call import Call, Envelope, current_strand
from ....kernel.execution.run import Run
from ....kernel.recording.clock import timestamp
from ....kernel.usage import read_usage
from .decisions import Decisions
from .history import FailedProgram, History, KeptCall, Status, Strand, lineage
from .recall import Unserved, answer_again, is_cut_off_within, place_of, refuse_again
from .recorder import TURN_GAUGE, Recorder
from .store import JournalLog

if TYPE_CHECKING:
    from ....kernel.execution.continuation import Evaluation
    from ....kernel.execution.scope import Scope
    from ..recorded import RecordedRun

# How long an item waits for the failure that stopped it last time, or for its turn in a mission.
_CUT_OFF_SECONDS = 10


class _Failing(NamedTuple):
    scope: "Scope"
    failure: FailedProgram


class Resumption(Recorder):
    """Appends to the journal of the chain. Nothing is written until the run starts."""

    def __init__(
        self, kernel: Kernel, log: JournalLog, run_id: str, history: History, decisions: Decisions
    ) -> None:
        super().__init__(kernel, log, run_id)
        if history.private and not kernel.private:
            message = (
                f"{history.run_id} is a private run. Resume it with a Kernel that has private_input=True."
            )
            raise KernelError("run_not_resumable", message)
        self.history = history
        self.resumed_from = history.run_id
        self._first_run_id = history.chain[0]
        self._decided = decisions.records(history, kernel)
        for record in self._decided:
            history.add(record)
        for kept in history.calls.values():
            self._occurrences[kept.mission, kept.name, kept.arguments_hash, kept.strand] += 1
        # By position, so that new wording in a prompt does not strand a run.
        self._unserved = Unserved(history, models_by_position=True)
        self._approved_items = {
            key: kept for key, kept in history.calls.items() if kept.strand and kept.standing == "approved"
        }
        self._forms = list(reversed(history.forms))
        self._reached: dict[Strand, int] = {}
        self._after_failure: set[Strand] = set()  # where a program has failed since the last call
        # The programs under way that failed in an earlier run, and the marks of those that are over.
        self._failing: dict[Strand, _Failing] = {}
        self._marks: dict[Strand, int] = {}
        self._turn_begun = threading.Condition(self._lock)
        self._in_recorded_turn: set[Strand] = set()
        self._may_have_pending = True
        self._answered: set[str] = set()
        self._recalled_ids: set[str] = set()

    def start(self, run: Run, input: Mapping[str, Any]) -> Mapping[str, Any]:
        self._run = run
        self._attempt(self.log.add_run, run.id)
        self._append({"type": "resumed", "run_id": run.id, "started": timestamp().decode()})
        for record in self._decided:
            self._append(record)
        for answer in self.history.model_answers:
            spent = answer.get("spent", {})
            if spent.get("usage_observation", "not_expected") != "not_expected":
                run.budget.inherit(answer["held"], read_usage(spent.get("usage")) or {})
        return {"resumed_from": {"run_id": self.resumed_from}}

    def read(self, mission: str | None, gauge: str, value: Any) -> Any:
        strand = current_strand()
        with self._lock:
            stale_before = self._stale_before(strand)
            recorded = self._unserved.take_reading(mission, gauge, strand, stale_before, self._bound(strand))
            if recorded is not None:
                return recorded
            return value if self._failing_around(strand) else super().read(mission, gauge, value)

    def await_turn(self, mission: str | None) -> None:
        strand = current_strand()
        with self._turn_begun:
            turn = self._unserved.take_reading(mission, TURN_GAUGE, strand, self._stale_before(strand))
            if turn is not None:
                self._in_recorded_turn.add(strand)
                self._turn_begun.wait_for(lambda: self._turns[mission] >= turn, _CUT_OFF_SECONDS)

    def begin_program(self, scope: "Scope", source: str) -> None:
        super().begin_program(scope, source)
        strand = current_strand()
        with self._lock:
            if failure := self.history.failures.get(self._programs[strand]):
                self._failing[strand] = _Failing(scope, failure)
            elif any(strand in lineage(kept.strand) for kept in self._approved_items.values()):
                # Another item's recalled failure comes at once, and would drop a call that was approved.
                scope.runtime.shared.finishes_items = True

    def require_within_limits(self) -> None:
        failing = self._failing_around(current_strand())
        if failing and failing.failure.limit:
            limit = failing.failure.limit
            failing.scope.runtime.shared.stopwatch.ran_out = limit["reason"] == "timeout"
            raise LispError(limit["reason"], limit["message"])

    def end_program(self, failure: "Evaluation | None") -> None:
        strand = current_strand()
        with self._lock:
            if failing := self._failing.pop(strand, None):
                self._marks[strand] = failing.failure.position
            # A failure that the journal goes on past comes of a change, which may yet be undone.
            is_new = failing is None and self._later_call(strand) is None
        super().end_program(failure if is_new else None)

    def recall(self, call: Call) -> Recalled | None:
        with self._lock:
            kept = self._take(call)
            overtaken_by = self._later_call(call.strand)
            is_failing = self._failing_around(call.strand) is not None
            if kept is None and overtaken_by is None and not is_failing:
                overtaken_by = self._go_live(call.strand)
            self._after_failure.discard(call.strand)
            if kept:
                self._approved_items.pop(kept.key, None)
        is_overtaken = overtaken_by is not None or is_failing or bool(self._forms)
        if kept is None:
            self.require_within_limits()
            super().recall(call)
        else:
            call.key = kept.key
            call.standing = kept.standing
        if kept and kept.is_digested:  # only a read may be, so it is safe to ask again
            return None
        if kept and kept.is_refused:
            self._answered.add(call.key)
            refuse_again(call, kept)
            self._answered.discard(call.key)
        elif kept and kept.ending and not kept.is_cut_off:
            self._answered.add(call.key)
            call.capability.skip(call, kept.ending["envelope"])
            return answer_again(call, kept)
        if is_overtaken:
            self._answered.add(call.key)
            return Recalled(partial(self._stop_at, call, overtaken_by))
        return None

    def note(self, call: Call, envelope: Envelope, ending: Mapping[str, Any]) -> None:
        if call.key in self._answered:
            self._recalled_ids.add(call.id)
        else:
            super().note(call, envelope, ending)

    def writes_behind(self, environment: Environment) -> list[str]:
        """Only at the journal's end, where a model that is not told of them might ask for them again."""
        strand = current_strand()
        with self._lock:
            self._after_failure.add(strand)
            behind = [] if self._later_call(strand) else self._left_within(strand)
        writers = {name for name, each in environment.capabilities.items() if each.effect == "write"}
        return [
            kept.name
            for kept in behind
            if kept.mission == environment.mission and kept.name in writers and kept.was_sent
        ]

    def hold(self, call: PendingCall) -> None:
        kept = self.history.calls.get(call.id)
        if kept is None or kept.standing != "waiting":
            super().hold(call)

    def form(self, source: str, name: str) -> None:
        if self._forms:
            self._reached[()] = self._forms.pop().position
        else:
            self._reached[()] = sys.maxsize
            super().form(source, name)

    def status_after(self, reason: str | None) -> Status:
        """A failure before the journal's end was reached comes of a change, which may yet be undone."""
        status = super().status_after(reason)
        return "interrupted" if status == "failed" and self._later_call(()) else status

    def concluded(self, done: "RecordedRun") -> "RecordedRun":
        earlier = self.history.model_calls()
        new = [call for call in done.model_calls if call["capability_id"] not in self._recalled_ids]
        return super().concluded(done)._replace(resumed_from=self.resumed_from, model_calls=earlier + new)

    def _begin_turn(self, mission: str | None, strand: Strand) -> None:
        if strand in self._in_recorded_turn:
            self._in_recorded_turn.remove(strand)
            self._turns[mission] += 1
        else:
            super()._begin_turn(mission, strand)
        self._turn_begun.notify_all()

    def _take(self, call: Call) -> KeptCall | None:
        stale_before = self._stale_before(call.strand)
        while kept := self._unserved.take(call, before=self._bound(call.strand)):
            if kept.position > stale_before:
                self._reached[call.strand] = kept.position
                return kept
        return None

    def _go_live(self, strand: Strand) -> KeptCall | None:
        """The journal has no more for this strand. Gives a call within it that should have come first."""
        if strand in self._after_failure:
            self._reached[strand] = sys.maxsize
        return next(iter(self._left_within(strand)), None)

    def _left_within(self, strand: Strand) -> list[KeptCall]:
        return [
            kept
            for kept in self._unserved.calls()
            if strand in lineage(kept.strand) and kept.position > self._stale_before(kept.strand)
        ]

    def _stale_before(self, strand: Strand) -> int:
        *enclosing, _ = lineage(strand)
        reached = [self._reached.get(each, 0) for each in enclosing]
        return max(*reached, *(self._marks.get(each, 0) for each in lineage(strand)), 0)

    def _failing_around(self, strand: Strand) -> _Failing | None:
        return next(filter(None, map(self._failing.get, lineage(strand))), None)

    def _bound(self, strand: Strand) -> int:
        failing = self._failing_around(strand)
        return failing.failure.position if failing else sys.maxsize

    def _later_call(self, strand: Strand) -> KeptCall | None:
        """A recorded call that is still to come in this strand, or in one that encloses it."""
        for each in reversed(lineage(strand)):
            kept = self._unserved.last(each)
            if kept and kept.position > self._stale_before(each):
                return kept
        return None

    def _stop_at(self, call: Call, later: KeptCall | None) -> Envelope:
        if call.strand and is_cut_off_within(call, _CUT_OFF_SECONDS):
            return run_closed().envelope()
        from ..replay.difference import difference

        name = call.capability.name
        message = (
            f"The run cannot be resumed: it now calls {place_of(call.environment.mission, name)} where "
            f"{self.resumed_from} did not. The call was not made. Put back the code and data that the run "
            f"had, and resume {self.run_id}."
        )
        with self._lock:
            same_strand = [kept for kept in self._unserved.calls() if later and kept.strand == later.strand]
        recorded = {kept.name: self.history.arguments(kept) for kept in same_strand[:1]}
        explained = f"{message}\n{difference(recorded, {name: call.arguments})}"
        code = "resume_diverged"
        call.run.abort(RunError(code, message, kind=code, reason=code, details={"message": explained}))
        return run_closed().envelope()
