"""A run held open, so that its user can evaluate one form after another."""

from typing import Any

from ptclisp.engine import State

from ..environment import Environment
from ..errors import KernelError, RunError
from ..recording import events
from .caller import following_caller
from .continuation import Evaluation, advance, is_oversized, refusal
from .missions import evaluate_in_mission
from .run import EMPTY, Run
from .scope import Scope


class KernelSession:
    """One environment of a Kernel, from `Kernel.session`. Use it from one thread at a time.

    It lasts until it is closed. The deadline, the quotas and the event budget apply to each form anew.
    """

    def __init__(self, run: Run, environment: Environment, is_profile: bool) -> None:
        self._run = run
        self.environment = environment
        self._is_profile = is_profile
        self.run_id = run.id
        self.private = run.private

    @property
    def state(self) -> State:
        """The definitions and history committed so far."""
        return self._run.states.get(self.environment.mission, EMPTY)

    @property
    def fault(self) -> RunError | None:
        """What stopped the last form from outside its program, such as a route that ends a run."""
        return self._run.fault

    @property
    def fault_reason(self) -> str | None:
        """Once it is closed: why its evidence or its providers failed, if they did."""
        return self._run.fault.reason if self._run.fault else None

    @property
    def event_count(self) -> int:
        return self._run.events.count

    @property
    def exceptions(self) -> list[tuple[str, BaseException]]:
        """What capabilities raised during the last form, by name."""
        return self._run.exceptions

    @property
    def escapes(self) -> dict[str, BaseException]:
        """What tools raised during the last form to steer their own frameworks, by the key of the call."""
        return self._run.escapes

    @property
    def warnings(self) -> list[str]:
        """What providers had to tell the operator during the last form."""
        return self._run.warnings

    def evaluate(self, source: str, name: str = "<repl>") -> Evaluation:
        """An interrupt ends this form alone. Raises RunError once the evidence can no longer be written."""
        run = self._run
        if run.closed:
            raise KernelError("session_closed", "The session is closed. Open another.")
        run.renew()
        source = source.encode(errors="replace").decode()
        run.journal.form(source, name)
        with following_caller(run):
            evaluation = self._evaluate(source, name)
        run.require_evidence()
        return evaluation

    def _evaluate(self, source: str, name: str) -> Evaluation:
        run = self._run
        environment = self.environment
        if environment.mission is not None:
            return evaluate_in_mission(run, environment, source, run.deadline, name=name)
        if is_oversized(source, run.limits["entry_source_bytes"]):
            return refusal(run, environment.where, "entry_source_bytes")
        scope = Scope(run, environment, "repl", "evaluation_timeout_ms", run.deadline)
        return advance(scope, source, name, environment.data)

    def restore(self, state: State) -> None:
        """Go on from this state. No journal keeps the change, so it is not for a session that may resume."""
        self._run.commit(self.environment.mission, state, state.sizes())

    def usage(self) -> dict[str, Any]:
        """`used` counts the whole session. `limit` holds for one form, and the last left `remaining`."""
        run = self._run
        kind = self.environment.kind

        def quota(limit: str, subject: str | None = None) -> dict[str, int]:
            allowed = run.limits[limit]
            used = run.counts[limit, subject]
            remaining = allowed - run.spent[limit, subject]
            return {"used": used, "limit": allowed, "remaining": remaining}

        return {
            "remaining_ms": run.remaining_ms(),
            "evaluations": quota("subordinate_evaluations"),
            "source_checks": quota("subordinate_source_checks"),
            "mission_calls": quota("mission_capability_calls"),
            "capability_calls": {
                name: quota(f"{kind}_capability_calls_per_name", name)
                for name in self.environment.capabilities
            },
            "continuation": run.continuation(self.environment.mission),
        }

    def close(self, reason: str | None = None) -> None:
        """End the trace, as an error if there is a `reason`. Raises RunError if closing itself fails."""
        run = self._run
        if run.closed:
            return
        reported = run.fault = run.fault if run.evidence_lost else None
        run.release()
        reason = run.fault.reason if run.fault else reason
        with run.lock:
            usage = run.usage()
            if self._is_profile:
                usage = self.usage() | {k: usage[k] for k in ("events_dropped", "llm_budget", "llm_spend")}
            code = run.fault.code if run.fault else None
            run.stop(events.run_failed(usage, reason, code) if reason else events.run_succeeded(usage))
        if run.fault and run.fault is not reported:
            raise run.fault

    def __enter__(self) -> "KernelSession":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(None if kind is None else "interrupted" if kind is KeyboardInterrupt else "aborted")
