"""Evaluating source against a continuation: its definitions and history change only if all goes well."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ptclisp.engine import Program
from ptclisp.errors import LispError

from ..crossing import clip
from ..limits import exceeded
from ..recording import events
from ..recording.inspection import source_identity
from .answers import PendingCall
from .failures import FailedCall, only_printed, unchecked
from .run import EMPTY, Run
from .scope import APPROVAL_REQUIRED, Scope

_EFFECTS = {"continued": "committed_with_history", "returned": "committed_without_history"}
_LIMIT_OUTCOMES = ("timeout", "memory_exceeded", "history_exceeded", "result_exceeded")


class Evaluation(NamedTuple):
    """How one program ended. `value` is a Lisp value: the result, or what was given to `fail`.

    `retryable` says that running a corrected program would repeat no effect other than a read.
    `capability_failure` says that `value` is the very envelope with which a capability refused.
    `unchecked_failures` are its calls that failed unnoticed, and `inherited_failures` those of earlier
    programs whose definitions or values it names. `printed_failures` may have been checked by a print alone.
    """

    outcome: str
    evaluation_id: str | None = None
    duration_ms: int = 0
    value: Any = None
    prints: Sequence[str] = ()
    prints_truncated: bool = False
    error: LispError | None = None
    retryable: bool = False
    capability_activity: bool = False
    capability_failure: bool = False
    unchecked_failures: Sequence[FailedCall] = ()
    inherited_failures: Sequence[FailedCall] = ()
    printed_failures: Sequence[FailedCall] = ()
    pending: Sequence[PendingCall] = ()  # if the outcome is "waiting"

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def continuation_effect(self) -> str:
        return _EFFECTS.get(self.outcome, "preserved")

    @property
    def kind(self) -> str | None:
        if self.error is None:
            return None
        return self.error.reason if self.outcome == "evaluation_error" else self.outcome


def refusal(run: Run, where: Mapping[str, str], limit: str) -> Evaluation:
    """A program that a limit keeps from starting."""
    run.emit(events.limit_exceeded(limit, {"limit": limit, "limit_value": run.limits[limit]}, where))
    return Evaluation("limit_exceeded", error=LispError(limit, exceeded(limit, run.limits)))


def is_oversized(source: str, max_bytes: int) -> bool:
    _, is_clipped = clip(source, max_bytes)
    return is_clipped


def advance(
    scope: Scope,
    source: str,
    name: str,
    data: Mapping[str, Any],
    parent: Scope | None = None,
    export: Callable[[Any], Any] | None = None,
) -> Evaluation:
    """Run one admitted program, with its events and records. `export` may refuse its value as too large."""
    run = scope.run
    environment = scope.environment
    in_mission = environment.mission is not None
    scope.parent = parent
    parent_id = parent.id if parent else None
    identity = {"program_kind": "ptc-lisp", **source_identity(source)} if in_mission else {}
    started = events.evaluation_started(environment.where, scope.id, parent_id=parent_id, program=identity)
    if parent:
        parent.begin(started, scope.id, scope.cancel)
    else:
        run.emit(started)
    result = None
    try:
        if in_mission and not run.fault:
            payload = {**environment.where, **identity, "source": source}
            run.record("evaluation-source", {"evaluation_id": scope.id}, payload)
        if parent:
            run.journal.begin_program(scope, source)
        result = _transact(scope, source, name, data, export)
        return result
    finally:
        has_failed = result and result.error and not result.pending and scope.open and not run.fault
        if in_mission:
            status = result.outcome if result and scope.open else "interrupted"
            facts: dict[str, Any] = {"continuation": run.continuation(environment.mission)}
            if result and result.error and status == "evaluation_error":  # any other status says why
                facts["reason"] = result.error.reason
            scope.end(status, **facts)
        else:
            reason = "interrupted" if result is None else result.error and result.error.reason
            scope.end("error" if reason else "ok", reason=reason)
        if parent:
            run.journal.end_program(result if has_failed else None)
            del parent.pending[scope.id]


def _transact(
    scope: Scope, source: str, name: str, data: Mapping[str, Any], export: Callable[[Any], Any] | None
) -> Evaluation:
    run = scope.run
    environment = scope.environment
    state = run.states.get(environment.mission, EMPTY)
    outcome = None
    phase = "compilation"
    try:
        run.require_sound()
        program = Program(
            source,
            name,
            environment.bundle,
            state.definitions,
            scope.limits,
            environment.declared_tools,
            data,
        )
        if run.inspection and environment.mission is not None:
            calls = [{"ref": ref, "component_id": component} for ref, component in program.prelude_calls]
            payload = {**environment.where, "prelude_calls": calls}
            run.record("evaluation-analysis", {"evaluation_id": scope.id}, payload)
        run.require_sound()
        phase = "execution"
        outcome = scope.evaluate(program, data, state)
        run.require_sound()
        scope.require_open()
        sizes = outcome.state.sizes()
        _require_room(scope, *sizes)
        value = export(outcome.value) if export else outcome.value
    except LispError as cause:
        # A cancelled program stops as if its time had run out.
        error = LispError(run.fault.reason, run.fault.message) if run.fault and not scope.open else cause
        if outcome is not None:
            error.prints = outcome.prints
            error.prints_truncated = outcome.prints_truncated
        elif breach := scope.breach(error, phase):
            run.emit(events.limit_exceeded(error.reason, breach, environment.where))
        return _failure(scope, error, export)
    doubts = run.doubts[environment.mission]
    own = unchecked(scope.failures)
    inherited = unchecked(doubts.behind(source, outcome.state))
    doubts.commit(source, state, outcome.state, own + inherited)
    run.commit(environment.mission, outcome.state, sizes)
    return Evaluation(
        "returned" if outcome.signal == "return" else "continued",
        scope.id,
        scope.elapsed_ms(),
        value,
        outcome.prints,
        outcome.prints_truncated,
        retryable=scope.effects <= {"read"},
        capability_activity=bool(scope.effects),
        unchecked_failures=own,
        inherited_failures=inherited,
        printed_failures=only_printed(scope.failures) if outcome.signal and outcome.prints else (),
    )


def _require_room(scope: Scope, memory: int, history: int) -> None:
    run = scope.run
    for size, limit, reason, advice in (
        (memory, "evaluation_memory_bytes", "memory_exceeded", "Define less: filter or aggregate first."),
        (
            history,
            "evaluation_history_bytes",
            "history_exceeded",
            "End with a smaller value, such as a count.",
        ),
    ):
        if size > run.limits[limit]:
            facts = {"limit": limit, "limit_value": run.limits[limit]}
            run.emit(events.limit_exceeded(reason, facts, scope.environment.where))
            raise LispError(
                reason, f"Nothing from this program was kept. {advice} {exceeded(limit, run.limits)}"
            )


def _failure(scope: Scope, error: LispError, export: Callable[[Any], Any] | None) -> Evaluation:
    safe = scope.effects <= {"read"}
    failure = Evaluation(
        error.reason if error.reason in _LIMIT_OUTCOMES else "evaluation_error",
        scope.id,
        scope.elapsed_ms(),
        prints=error.prints,
        prints_truncated=error.prints_truncated,
        error=error,
        retryable=safe,
        capability_activity=bool(scope.effects),
        unchecked_failures=unchecked(scope.failures),
    )
    if error.reason == APPROVAL_REQUIRED and scope.waiting:
        if scope.parent:
            scope.parent.wait_for(scope.waiting)
        return failure._replace(outcome="waiting", retryable=False, pending=scope.pending_calls())
    if error.reason != "explicit_failure":
        return failure
    try:
        value = export(error.raw) if export else error.raw
    except LispError as oversized:
        return failure._replace(outcome="result_exceeded", error=oversized, retryable=False)
    # A program that chose to fail is done, unless it only passed on what a capability told it.
    relayed = error.raw is not None and error.raw is scope.last_refusal
    return failure._replace(
        outcome="failed", value=value, retryable=safe and relayed, capability_failure=relayed
    )
