"""Running the workflow's entry, and judging what it returns."""

from collections.abc import Sequence
from typing import Any

from ptclisp.convert import to_python
from ptclisp.engine import Keyword, Program, is_strict_json, lookup
from ptclisp.errors import LispError, picklable

from ..crossing import MAX_MESSAGE_BYTES, bounded_prints, clip, lisp_to_json
from ..errors import RunError
from ..limits import exceeded
from ..recording import events
from ..recording.interrupts import interruptible
from ..recording.vocabulary import digest, failure_class
from ..schemas import pointer
from ..usage import terminal_usage
from .answers import PendingCall
from .run import EMPTY, Run
from .scope import APPROVAL_REQUIRED, Scope


class RunResult:
    """How a run ended.

    `encoded` is the value's deterministic JSON, which `result_hash` covers. Both are None if the run
    failed or its value is not JSON. `exceptions` holds the first few that capabilities raised, by name.
    `pending` holds the calls at which it stopped, if its error is `approval_required`.
    `escapes` holds what tools raised to steer their own frameworks, which made it wait or cancelled it.
    """

    def __init__(self, run: Run) -> None:
        self.run_id = run.id
        self.trace_id = run.trace_id
        self.private = run.private
        self.exceptions = run.exceptions
        self.escapes = run.escapes
        self._model_events = run.model_events
        self.warnings = run.warnings
        self._cost_bases = run.cost_bases
        self.warning_codes: Sequence[tuple[str, str | None]] = ()
        self.error: RunError | None = None
        self.pending: Sequence[PendingCall] = ()
        self.encoded: bytes | None = None
        self.result_hash: str | None = None
        self._strict = False  # whether inspection may keep the value: its record is never coerced
        self.prints: Sequence[str] = ()
        self.prints_truncated = False
        self.usage: dict[str, Any] = {}
        self._value: Any = None

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def value(self) -> Any:
        """The workflow's result as plain data. Raises the run's error if it failed."""
        if self.error:
            raise self.error
        return self._value

    @property
    def llm_usage(self) -> dict[str, Any]:
        return terminal_usage(self._model_events)

    @property
    def model_calls(self) -> list[dict[str, Any]]:
        """The data of each model call's last event, with a `cost_basis` if its cost is an estimate."""
        events = (event["data"] for event in self._model_events)
        latest = {data["capability_id"]: data for data in events if "capability_id" in data}
        bases = self._cost_bases
        return [data | ({"cost_basis": bases[key]} if key in bases else {}) for key, data in latest.items()]

    def __getstate__(self) -> dict[str, Any]:
        exceptions = [(name, picklable(error)) for name, error in self.exceptions]
        escapes = {key: picklable(error) for key, error in self.escapes.items()}
        return {**vars(self), "exceptions": exceptions, "escapes": escapes}

    def __repr__(self) -> str:
        return f"<RunResult {self.run_id} {self.error.reason if self.error else 'ok'}>"

    def _fail(self, error: RunError) -> None:
        self.error = error
        self._value = None
        self.encoded = None
        self.result_hash = None


def run_workflow(run: Run, program: Program, data: dict[str, Any]) -> RunResult:
    """Evaluate the entry and end the run, which has started.

    An interrupt closes the trace too, and carries the result on its way out, as `run_result`.
    """
    result = RunResult(run)
    try:
        if not run.fault:
            with interruptible():
                _evaluate(run, program, data, result)
    except BaseException as error:
        reason = "internal_error" if isinstance(error, Exception) else "interrupted"
        result._fail(_failed(reason, "The run was stopped."))
        vars(error)["run_result"] = result
        raise
    finally:
        run.release()
        if result._strict and result.result_hash and not run.fault:
            run.record("run-result", {}, {"result_hash": result.result_hash, "value": result._value})
        if run.fault:
            result._fail(run.fault)
        with run.lock:  # or an abandoned worker's event could be dropped between the two counts of drops
            result.usage = run.usage()
            result.warning_codes = sorted(run.warning_codes)
            run.stop(_ending(result))
        if run.fault:
            result._fail(run.fault)
    return result


def _ending(result: RunResult) -> events.Event:
    error = result.error
    if error:
        return events.run_failed(result.usage, error.reason, error.code, error.facts)
    return events.run_succeeded(result.usage, result.result_hash)


def _evaluate(run: Run, program: Program, data: dict[str, Any], result: RunResult) -> None:
    scope = Scope(run, run.workflow, "workflow", "workflow_timeout_ms", run.deadline)
    where = run.workflow.where
    correlation = {"evaluation_id": scope.id}
    run.emit(events.evaluation_started(where, scope.id))
    status = "error"
    try:
        try:
            run.require_sound()
            outcome = scope.evaluate(program, data, EMPTY)
        except LispError as cause:
            outcome = cause
            error = run.fault or _diagnose(scope, cause)
        else:
            error = _accept(run, outcome.value, result)
            if error and outcome.returned_tool == "kernel-eval":
                product, producer = scope.last_product
                known = product is outcome.value
                ids = [producer] if known and producer else []
                error.details["boundary_producer"] = {"complete?": known, "evaluation_ids": ids}
        result.prints, result.prints_truncated = bounded_prints(outcome.prints, outcome.prints_truncated)
        if result.prints or result.prints_truncated:
            payload = {**where, "prints": result.prints, "truncated": result.prints_truncated}
            run.record("execution-prints", correlation, payload)
        if error:
            result._fail(error)
            result.pending = scope.pending_calls() if error.reason == APPROVAL_REQUIRED else ()
            _record_failure(scope, error)
        elif not run.fault:
            status = "ok"
    finally:
        scope.end(status)


def _accept(run: Run, value: Any, result: RunResult) -> RunError | None:
    limit = run.limits["terminal_result_bytes"]
    try:
        try:
            result._value, result.encoded = lisp_to_json(value, limit)
            result.result_hash = digest(result.encoded)
            result._strict = run.inspection is not None and is_strict_json(value)
        except LispError as error:
            if error.reason == "size_exceeded":
                raise
            result._value = to_python(value, 64 * limit)
    except LispError as error:
        if error.reason != "size_exceeded":
            return _failed(error.reason, "The workflow's result cannot be read.", cause=error)
        facts = {"limit": "terminal_result_bytes", "limit_value": limit}
        run.emit(events.limit_exceeded("terminal_result_exceeded", facts))
        return RunError(
            "result_limit_exceeded",
            f"The workflow's result is too large: {exceeded('terminal_result_bytes', run.limits)}",
            kind="limit_exceeded",
            reason="terminal_result_exceeded",
            details=facts,
        )
    if run.result_contract is None:
        return None
    faults = run.result_contract.faults(result._value) if result.encoded else []
    if result.encoded and not faults:
        return None
    summary = "The workflow's result does not satisfy the result contract."
    problems = " ".join(map(str, faults)) or "It is not JSON data."
    place = pointer(faults[0].declared_path) if faults else None
    return RunError(
        "result_contract_failed",
        f"{summary} See {place or 'its root'}.",
        kind="workflow_failed",
        reason="result_contract_failed",
        details={"message": f"{summary} {problems}"},
        pointer=place,
    )


def _waiting(calls: list[PendingCall]) -> RunError:
    names = ", ".join(dict.fromkeys(call.name for call in calls))
    count = "a call" if len(calls) == 1 else f"{len(calls)} calls"
    message = f"The run waits for a decision on {count} to {names}."
    if any(call.in_doubt for call in calls):
        message += " One that is in doubt was begun, and may have made its change."
    return RunError(APPROVAL_REQUIRED, message, kind=APPROVAL_REQUIRED, reason=APPROVAL_REQUIRED)


def _diagnose(scope: Scope, cause: LispError) -> RunError:
    if scope.waiting:
        return _waiting(scope.pending_calls())
    run = scope.run
    details = {"message": clip(cause.message, MAX_MESSAGE_BYTES)[0]}
    if position := cause.position:
        details |= {"line": position.line, "column": position.column, "function": cause.stack[0].function}
    if breach := scope.breach(cause, "execution"):
        run.emit(events.limit_exceeded(cause.reason, breach))
        limit = breach["limit"]
        message = exceeded(limit, run.limits)
        if limit == "run_duration_ms" and run.limits["workflow_timeout_ms"] <= run.limits[limit]:
            message += ' Raise "limits.workflow_timeout_ms" with it.'
        code = "run_timeout" if limit == "run_duration_ms" else "runtime_limit_exceeded"
        return RunError(
            code,
            message,
            kind="limit_exceeded",
            reason=cause.reason,
            details=details | breach,
            cause=cause,
        )
    error = _failed(cause.reason, "The workflow failed.", cause=cause, details=details)
    kind = lookup(cause.raw, "kind")
    if type(kind) in (Keyword, str, int):
        error.facts = failure_class(kind.name if type(kind) is Keyword else str(kind))
        error.details |= error.facts
    said = _explanation(cause.raw) or _explanation(lookup(cause.raw, "reason"))
    if said and said not in cause.message:
        error.explanation = clip(said, MAX_MESSAGE_BYTES)[0]
    if error.facts.get("failure_kind") == "non-retryable-evaluation":
        error.explanation = _why_not_retried(run)
    return error


def _why_not_retried(run: Run) -> str:
    """The agent's loop fails with a kind alone, at a line of its own source, which tells a person little."""
    text = (
        "A model's program failed after a call that may have changed something, so the agent stopped. "
        'Give a tool that changes nothing the effect "read", and the model may correct such a program.'
    )
    return f"{text}\n{run.last_mission_error['report']}" if run.last_mission_error else text


def _explanation(failure: Any) -> str | None:
    """What an envelope or a `result/error` has to say. A report shows only the start of the whole value."""
    texts = (lookup(failure, key) for key in ("message", "details", "reason"))
    return next((text for text in texts if type(text) is str), None)


def _record_failure(scope: Scope, error: RunError) -> None:
    run = scope.run
    if not run.inspection:
        return
    where = run.workflow.where
    correlation = {"evaluation_id": scope.id}
    if error.details:
        details = error.details
        # Schema 10 has no record for a mission's error. The details of a truncated reply are a closed set.
        if run.last_mission_error and error.reason != "model_output_truncated":
            details = details | {"last_mission_error": run.last_mission_error}
        payload = {**where, "kind": error.kind, "reason": error.reason, "details": details}
        run.record("execution-error", correlation, payload)
    # Inside `pmap`, a `fail` has another reason but keeps its value.
    if error.cause and (error.reason == "explicit_failure" or error.cause.raw is not None):
        try:
            value, _ = lisp_to_json(error.cause.raw, run.limits["terminal_result_bytes"])
        except LispError:
            return  # the record is defined only for JSON within the limit
        run.record("explicit-failure-value", correlation, {**where, "value": value})


def _failed(reason: str, message: str, **more: Any) -> RunError:
    return RunError("workflow_failed", message, kind="workflow_failed", reason=reason, **more)
