"""One evaluation in progress: where it runs, until when, and what its calls have done so far."""

from collections.abc import Callable, Mapping
from functools import partial
from time import monotonic, sleep, time_ns
from typing import Any

from ptclisp.engine import Outcome, Program, Runtime, State, evaluate, note_writes
from ptclisp.errors import LispError, Write
from ptclisp.limits import Limits

from ..capability import Capability
from ..environment import Environment
from ..limits import COMPUTE_LIMITS, WORD_BYTES
from ..recording import events
from ..tool_table import Route, ToolTable
from .answers import PendingCall
from .dispatch import call_capability, call_route
from .failures import FailedCall
from .run import Run

APPROVAL_REQUIRED = "approval_required"

# Calls that wait for the host, by their place among `pmap` items.
WaitingCalls = Mapping[tuple[int, ...], list[PendingCall]]

# Counted in naps, not by the clock, so that a pause of the whole process uses up only one.
_PATIENCE_NAPS = 500


class Scope:
    def __init__(
        self, run: Run, environment: Environment, prefix: str, timeout: str, deadline: float
    ) -> None:
        """`timeout` names the limit on this evaluation's time, and `deadline` is that of its caller."""
        self.run = run
        self.environment = environment
        self.id = run.next_id(f"{prefix}-evaluation")
        self.began = monotonic()
        self.deadline = min(deadline, self.began + run.limits[timeout] / 1000)
        self.timeout = timeout
        self.heap = "workflow_heap_words" if environment.mission is None else "evaluation_heap_words"
        source = "entry_source_bytes" if environment.mission is None else "subordinate_source_bytes"
        self.compute = COMPUTE_LIMITS[timeout]
        self.limits = Limits(
            timeout_ms=max(1, round((self.deadline - self.began) * 1000)),
            compute_ms=run.limits[self.compute],
            memory_bytes=run.limits[self.heap] * WORD_BYTES,
            source_bytes=run.limits[source],
            parallel_workers=run.limits["live_provider_tasks"],
            parallel_timeout_ms=run.limits["parallel_timeout_ms"],
        )
        self.runtime = Runtime(self.limits)
        self.runtime.deadline = self.deadline
        self.runtime.clock = lambda: run.journal.read(environment.mission, "clock", time_ns() // 1_000_000)
        self.runtime.seed = partial(run.journal.read, environment.mission, "seed")
        self.open = True
        self.parent: Scope | None = None
        self.pending: dict[str, Callable[[], object] | None] = {}
        # The effects of the capabilities that it has called, and the last error envelope from one.
        self.effects: set[str] = set()
        self.last_refusal: Any = None
        self.writes: list[Write] = []
        self.waiting: dict[tuple[int, ...], list[PendingCall]] = {}
        self.failures: list[FailedCall] = []
        # What the last `kernel-eval` gave, with the mission evaluation's ID if that succeeded.
        self.last_product: tuple[Any, str | None] = None, None
        # The agent loop that each `pmap` worker is running.
        self.invocations: dict[int, str] = {}

    def evaluate(self, program: Program, data: Mapping[str, Any], state: State) -> Outcome:
        """Once a call waits, so does the evaluation, whatever else becomes of it."""
        self.run.evaluations[self.id] = self.cancel
        try:
            self.run.require_sound()
            tools = ToolTable(self.environment.tools, self._connect)
            outcome = evaluate(program, data, tools, self.limits, state, self.runtime)
            self.run.journal.require_within_limits()
        except LispError as error:
            if self.waiting and error.reason != APPROVAL_REQUIRED:
                raise self.wait_for({}) from None
            made = [write for write in self.writes if write.times != 0]
            made += [Write(name, times=None) for name in self.run.journal.writes_behind(self.environment)]
            note_writes(error, sorted(made, key=lambda write: write.name))
            raise
        finally:
            del self.run.evaluations[self.id]
            self.runtime.tools = {}  # or a cycle through this scope would keep its values alive
        if self.waiting:
            raise self.wait_for({})
        return outcome

    def wait_for(self, calls: WaitingCalls) -> LispError:
        """Note calls that wait for the host, and give the error that stops the program at them."""
        with self.run.lock:
            for strand, pending in calls.items():
                self.waiting.setdefault(strand, []).extend(pending)
        return LispError(APPROVAL_REQUIRED, "The program stopped at a call that waits for approval.")

    def pending_calls(self) -> list[PendingCall]:
        return [call for strand in sorted(self.waiting) for call in self.waiting[strand]]

    def elapsed_ms(self) -> int:
        return int((monotonic() - self.began) * 1000)

    def reading(self, gauge: str, value: Any) -> Any:
        """`value` differs from one run to the next, so a resumed or replayed run gets the journal's."""
        return self.run.journal.read(self.environment.mission, gauge, value)

    def gauges(self, values: dict[str, Any], *varying: str) -> dict[str, Any]:
        return values | {name: self.reading(name, values[name]) for name in varying}

    def _connect(self, name: str, granted: Route | Capability) -> Callable[..., Any]:
        if isinstance(granted, Route):
            if granted.is_silent:
                return partial(granted.serve, self)
            return partial(call_route, self, name, granted)
        return partial(call_capability, self, granted)

    def begin(self, started: events.Event, key: str, cancel: Callable[[], object] | None = None) -> None:
        """Emit the start of a call or a child evaluation, which is `pending` under `key` until its stop."""
        with self.run.lock:
            self.run.require_sound()
            self.require_open()
            self.pending[key] = cancel
            self.run.emit(started)

    def require_open(self) -> None:
        if not self.open:
            raise LispError("run_closed", "The evaluation that began this work has ended.")

    def run_out(self) -> None:
        """Bring the deadline forward to now, here and wherever it came from."""
        with self.run.lock:
            deadline = self.deadline
            now = monotonic()
            if self.run.deadline == deadline:
                self.run.deadline = now
            for scope in (self, self.parent):
                if scope and scope.deadline == deadline:
                    scope.deadline = scope.runtime.deadline = now

    def cancel(self) -> None:
        """Stop the program and all that it waits for. It can start nothing afterwards."""
        with self.run.lock:
            self.open = False
            self.runtime.shared.ended = True
            for cancel in filter(None, list(self.pending.values())):
                cancel()

    def end(self, status: str, **facts: Any) -> None:
        # When one `pmap` worker fails, others may be in mid-call. Let them write their stops first.
        self.cancel()
        for _ in range(_PATIENCE_NAPS):
            if not self.pending:
                break
            sleep(0.001)
        parent_id = self.parent.id if self.parent else None
        stopped = events.evaluation_stopped(
            self.environment.where, self.id, status, self.elapsed_ms(), parent_id=parent_id, facts=facts
        )
        self.run.emit(stopped)

    def breach(self, error: LispError, phase: str) -> dict[str, Any] | None:
        """The facts of the limit that `error` reports, if it reports one."""
        limits = self.run.limits
        if error.reason == "memory_exceeded":
            return {"limit": self.heap, "limit_value": limits[self.heap]}
        if error.reason != "timeout" or not self.open:
            return None
        if self.runtime.shared.stopwatch.ran_out:
            name = self.compute
        elif monotonic() < self.deadline:
            name = "parallel_timeout_ms"
        else:
            name = "run_duration_ms" if self.deadline == self.run.deadline else self.timeout
        return {"limit": name, "limit_ms": limits[name], "phase": phase}
