"""A call from Lisp to a capability or a runtime route, from its arguments to its envelope.

The order is the contract: checks and quotas, the start event, the input record, the host's code, the
exception and output records, the stop event. A call that is refused before it starts leaves no pair.
"""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING, Any, cast

from ptclisp.codec import encode
from ptclisp.engine import STRAND, Raised, bytes_held, exact_parts, restored, watched
from ptclisp.errors import LispError, Write

from ..capability import Capability, CapabilityError, invalid_arguments, run_closed
from ..crossing import MAX_DEPTH, host_to_json, is_too_deep, keywords, lisp_to_json
from ..errors import RunError
from ..limits import WORD_BYTES, exceeded
from ..recording import events
from ..recording.inspection import exception_fields, value_identity
from ..recording.vocabulary import digest, error_class
from ..usage import MODEL_CAPABILITY, read_usage, usd
from .failures import FailedCall

if TYPE_CHECKING:
    from asyncio import Task

    from .routes import Route
    from .scope import Scope

Envelope = dict[str, Any]

_KEPT_EXCEPTIONS = 16
# Decoded JSON can take many times its text, and the memory limit has to notice it arriving.
_JSON_BYTES_PER_UNIT = 4
# It never takes more than this many times, so most results need no measuring.
_MOST_GROWTH = 100


class Call:
    """One capability call, as its provider sees it. `facts` go on both of its canonical events."""

    def __init__(self, scope: "Scope", capability: Capability, arguments: Any, deadline: float) -> None:
        self.run = scope.run
        self.environment = scope.environment
        self.require_open = scope.require_open
        self.capability = capability
        self.arguments = arguments
        timeout_ms = capability.timeout_ms
        self.deadline = deadline if timeout_ms is None else min(deadline, monotonic() + timeout_ms / 1000)
        self.id = ""
        self.facts: dict[str, Any] = {}
        # `error_facts` join an error envelope, and `admission` is the capability's own, from `admit`.
        self.error_facts: dict[str, Any] = {}
        self.admission: Any = None
        self.accepted: Any = None  # what the capability's `accept` returned
        self.exact: dict[str, Any] | None = None  # what the result's JSON loses
        self.timeout_reason = "provider_timeout"
        self.dispatched = self.ended = False
        # Set by a provider whose error is the far side's whole answer, so that a write's outcome is known.
        self.answered = False
        self.outlasted: str | None = None  # "program" or "pmap", if its time ran out during this call
        self._caller_deadline = deadline
        self.prepaid = False  # a model's reply that an earlier run paid for
        self.cost_basis: str | None = None  # what a model's cost rests on, unless its provider reported it
        self.result_bytes = 0
        self.reply: SimpleQueue[tuple[Envelope, BaseException | None]] = SimpleQueue()
        self._cancelled = False
        self._task: Task[Any] | None = None

    def seconds_left(self) -> float:
        return max(0, self.deadline - monotonic())

    def timed_out(self) -> CapabilityError:
        return CapabilityError(self.timeout_reason, kind="timeout", retryable=True)

    def wait(self, value: Awaitable[Any]) -> Any:
        """Unlike a thread, a coroutine can be cancelled at the deadline."""
        result = self.run.waits().result(self.cancellable(value), cast(Any, self))
        if type(result) is Raised:
            raise result.error
        return result

    async def cancellable(self, value: Awaitable[Any]) -> Any:
        """Await `value`, for as long as the evaluation that made this call goes on."""
        from asyncio import current_task

        self._task = task = current_task()
        if task and self._cancelled:
            task.cancel()
        try:
            return await value
        finally:
            self._task = None

    def cancel(self) -> None:
        """The evaluation has ended. Answer its waiting thread, and stop the work if it is a coroutine."""
        self._cancelled = True
        self.reply.put((run_closed().envelope(), None))
        if task := self._task:
            with suppress(RuntimeError):  # its loop has closed meanwhile
                task.get_loop().call_soon_threadsafe(task.cancel)

    def end(self, scope: "Scope", envelope: Envelope) -> None:
        self.ended = True
        # A `pmap` watches the deadline too. If it wakes first, its calls are cancelled before they time out.
        unanswered = envelope.get("kind") == "timeout" or envelope.get("reason") == "run_closed"
        if unanswered and not self.outlasted and monotonic() >= self._caller_deadline:
            self.outlasted = "pmap" if self._caller_deadline < scope.deadline else "program"

    def record(self, *records: tuple[str, dict[str, Any], dict[str, Any]]) -> None:
        """Write (type, correlation, payload) records of this call side by side, unless it was abandoned."""
        with self.run.lock:
            for kind, correlation, payload in () if self.ended else records:
                self.run.record(kind, {"capability_id": self.id, **correlation}, payload)


def call_capability(scope: "Scope", capability: Capability, rt: Any, raw: Any) -> Any:
    try:
        arguments = _arguments(scope, capability, rt, raw)
        accepted = capability.accept(rt, raw, arguments)
        call = Call(scope, capability, arguments, rt.deadline)
        call.accepted = accepted
        envelope = rt.outside(_dispatch, scope, call)
        if call.outlasted:  # only a replay gets here, since its answer came with no wait
            if call.outlasted == "program":
                scope.run_out()
            raise rt.timed_out()
        rt.charge(call.result_bytes // _JSON_BYTES_PER_UNIT)
    except CapabilityError as error:
        envelope = error.envelope()
    if envelope["status"] == "error":
        _note_refusal(scope, envelope, counted=True)
        scope.run.require_sound()
        return _failed_call(scope, rt, capability.name, envelope)
    scope.run.require_sound()
    if "exact" in envelope:
        envelope = {"status": "ok", "value": restored(envelope["value"], envelope["exact"])}
    return envelope["value"] if scope.environment.gives_values else keywords(envelope)


def _failed_call(scope: "Scope", rt: Any, name: str, envelope: Envelope) -> Any:
    """Raise the failure, or give its envelope, as the environment's convention has it."""
    if scope.environment.gives_values:
        raise _call_error(name, envelope)
    if scope.parent is None:  # no workflow is there to be told whether the program checks it
        scope.last_refusal = keywords(envelope)
    else:
        failure = FailedCall(name, envelope)
        scope.failures.append(failure)
        scope.last_refusal = watched(keywords(envelope), failure, rt.owner)
    return scope.last_refusal


def _call_error(name: str, envelope: Envelope) -> LispError:
    """Its reason tells a limit and the end of the run, which no program can mend, from a tool's failure."""
    if envelope["kind"] in ("limit_exceeded", "result_exceeded"):
        reason = "limit_exceeded"
    elif envelope["reason"] == "run_closed":
        reason = "run_closed"
    else:
        reason = "tool_error"
    said = envelope.get("message") or envelope.get("details") or ""
    if type(said) is not str:
        said = encode(said).decode()
    if envelope.get("mutation_state") == "indeterminate":
        said += " It may have made its change even so."
    words = f" {envelope['kind']}/{envelope['reason']}. {said.strip()}"
    error = LispError(reason, f"tool/{name} failed.").reword(private=words.rstrip())
    error.raw = keywords(envelope)
    return error


def call_route(scope: "Scope", name: str, route: "Route", rt: Any, raw: Any) -> Any:
    """A route gives its value bare, and an envelope only to refuse. It uses no quota and leaves no record."""
    run = scope.run
    began = monotonic()
    call_id = run.next_id("capability")
    started = events.capability_started(scope.environment.where, call_id, name)
    scope.begin(started, call_id)
    fault = {"kind": "capability_unavailable", "reason": "run_closed"}
    result = refusal = None
    try:
        run.require_sound()
        result = route.serve(scope, rt, raw)
        fault = {}
    except CapabilityError as error:
        refusal = error.envelope()
        fault = error_class(error.kind, error.reason)
        _note_refusal(scope, refusal, counted=route.in_missions)
    finally:
        status = "error" if fault else "ok"
        run.emit(events.capability_stopped(started.data, status, _ms_since(began), fault))
        del scope.pending[call_id]
    run.require_sound()
    return result if refusal is None else _failed_call(scope, rt, name, refusal)


def _ms_since(began: float) -> int:
    return int((monotonic() - began) * 1000)


def over_limit(scope: "Scope", reason: str, limit: str, name: str) -> CapabilityError:
    run = scope.run
    details = {"limit": limit, "limit_value": run.limits[limit], "name": name}
    run.emit(events.limit_exceeded(reason, details, scope.environment.where))
    return CapabilityError(reason, details, kind="limit_exceeded", message=exceeded(limit, run.limits))


def _arguments(scope: "Scope", capability: Capability, rt: Any, raw: Any) -> dict[str, Any]:
    name = capability.name
    try:
        spelled = capability.spelled(rt, raw)
        arguments, _ = lisp_to_json(spelled, scope.run.limits["capability_argument_bytes"], snake_keys=True)
    except LispError as error:
        if error.reason == "size_exceeded":
            raise over_limit(scope, "argument_exceeded", "capability_argument_bytes", name) from None
        if error.reason not in ("not_json", "depth_exceeded"):
            raise
        raise invalid_arguments(name, [("$", "type")], error.public_message) from None
    if type(arguments) is not dict or is_too_deep(arguments):
        raise invalid_arguments(name, [("$", "type")], f"They must be one map, at most {MAX_DEPTH} deep.")
    return arguments


def _note_refusal(scope: "Scope", envelope: Envelope, counted: bool) -> None:
    run = scope.run
    if counted:
        words = error_class(envelope["kind"], envelope["reason"]).values()
        run.count_refusal("/".join((scope.environment.kind, *words)))
    if envelope["kind"] == "protocol_error" and run.charge(("protocol_errors", None)):
        facts = {"limit": "protocol_errors", "limit_value": run.limits["protocol_errors"]}
        run.emit(events.limit_exceeded("protocol_errors", facts, scope.environment.where))
        message = f"Too many capability calls were malformed: {exceeded('protocol_errors', run.limits)}"
        run.abort(
            RunError(
                "runtime_limit_exceeded",
                message,
                kind="limit_exceeded",
                reason="protocol_errors",
                details=facts,
            )
        )


def _dispatch(scope: "Scope", call: Call) -> Envelope:
    run = scope.run
    capability = call.capability
    kind = scope.environment.kind
    name = capability.name
    where = {**scope.environment.where, "name": name}
    began = monotonic()
    is_model = name == MODEL_CAPABILITY and kind == "workflow"
    envelope = run_closed().envelope()
    try:
        capability.admit(call)
    except CapabilityError as error:
        if run.tape:
            run.tape.note(call, error.envelope(), {})
        raise
    try:
        if limit := run.charge(
            (f"{kind}_capability_calls_per_name", name), (f"{kind}_capability_calls", None)
        ):
            return (envelope := over_limit(scope, "capability_quota", limit, name).envelope())
        call.id = run.next_id("capability")
        started = events.capability_started(scope.environment.where, call.id, name, call.facts)
        call.facts = started.data
        scope.begin(started, call.id, call.cancel)
        if run.inspection and not run.fault:
            request = {"request_hash": digest(encode(call.arguments))} if is_model else {}
            call.record(("capability-input", {}, {**where, "arguments": call.arguments, **request}))
        if not run.fault:
            scope.effects.add(capability.effect)
            write = _note_write(scope, name) if capability.effect == "write" else None
            envelope, exception = _perform(scope, call)
            if envelope["status"] == "error":
                envelope |= call.error_facts
            known = envelope["status"] == "ok" or (call.answered and envelope["kind"] == "provider_error")
            if call.dispatched and capability.effect == "write" and not known:
                envelope |= {"retryable?": False, "mutation_state": "indeterminate"}
            if write is not None and envelope["status"] == "ok":
                scope.writes[write] = scope.writes[write]._replace(in_doubt=False)
            _keep_output(call, where, envelope, exception)
    finally:
        call.end(scope, envelope)
        stop = (model_usage(call, envelope) if is_model else {}) | capability.settle(call, envelope)
        if call.cost_basis:
            run.cost_bases[call.id] = call.cost_basis
        if run.tape:
            run.tape.note(call, envelope, stop)
        if run.fault and run.evidence_lost:
            envelope = CapabilityError(run.fault.reason, kind=run.fault.kind).envelope()
        if envelope["status"] == "error":
            stop |= error_class(envelope["kind"], envelope["reason"])
        if call.id in scope.pending:
            run.emit(events.capability_stopped(call.facts, envelope["status"], _ms_since(began), stop))
            del scope.pending[call.id]
    return envelope


def _note_write(scope: "Scope", name: str) -> int:
    """Note a write for the report of a later error, and give its place among the scope's.

    A model may be shown that report, so it must replay, and how far a failing `pmap` got does not.
    """
    with scope.run.lock:
        scope.writes.append(Write(name, in_doubt=not STRAND.get(), times=None if STRAND.get() else 1))
        return len(scope.writes) - 1


def _perform(scope: "Scope", call: Call) -> tuple[Envelope, BaseException | None]:
    if call.capability.inline:
        call.dispatched = True
        return _invoke(call)
    tasks = call.run.tasks
    if not tasks.take(call.deadline):
        message = f"No worker came free in time: {exceeded('live_provider_tasks', call.run.limits)}"
        return CapabilityError("live_provider_tasks", kind="limit_exceeded", message=message).envelope(), None
    if not scope.open:
        tasks.give_back()
        return run_closed().envelope(), None

    def work() -> tuple[Envelope, BaseException | None]:
        try:
            return _invoke(call)
        except BaseException:  # such as SystemExit, which must not end the worker in silence
            return CapabilityError("exit").envelope(), None
        finally:
            tasks.give_back()

    call.dispatched = True
    call.run.workers.start(work, call.reply)
    try:
        return call.reply.get(timeout=call.seconds_left())
    except Empty:
        return call.timed_out().envelope(), None


def _invoke(call: Call) -> tuple[Envelope, BaseException | None]:
    """Run the host's code, and make an envelope of whatever it does."""
    try:
        try:
            value = call.capability.invoke(call)
            if isinstance(value, Awaitable):
                value = call.wait(value)
        except CapabilityError as error:
            envelope = copy_result(call, error.envelope())
            words = {key: call.run.redact(envelope[key]) for key in ("details", "message") if key in envelope}
            return envelope | words, None
        value = copy_result(call, value)
        call.capability.check_result(value)
        exact = {"exact": call.exact} if call.exact else {}
        return {"status": "ok", "value": value, **exact}, None
    except CapabilityError as error:
        return error.envelope(), None
    except Exception as error:
        return CapabilityError("exception").envelope(), error


def copy_result(call: Call, value: Any) -> Any:
    """The host's value as JSON data that the host no longer holds."""
    limits = call.run.limits
    is_exact = call.capability.keeps_exact_values
    try:
        value, encoded, original = host_to_json(value, limits["capability_result_bytes"], is_exact)
        call.result_bytes = len(encoded)
    except LispError as error:
        if error.reason != "size_exceeded":
            raise CapabilityError(
                "invalid_provider_return", call.run.redact(error.public_message), kind="invalid_result"
            ) from None
        raise _too_large(limits) from None
    if is_too_deep(value, call.capability.result_depth):
        message = f"The result is nested more than {call.capability.result_depth} deep."
        raise CapabilityError("invalid_provider_return", message, kind="invalid_result")
    room = limits["provider_heap_words"] * WORD_BYTES
    if len(encoded) * _MOST_GROWTH > room and bytes_held(value) > room:
        raise CapabilityError("provider_heap_exceeded", exceeded("provider_heap_words", limits))
    value = call.run.redact.result(value, encoded)
    if original is not None and is_exact:
        call.exact = exact_parts(original, value)
        if call.exact and len(encoded) + len(encode(call.exact)) > limits["capability_result_bytes"]:
            raise _too_large(limits)
    return value


def _too_large(limits: Mapping[str, int]) -> CapabilityError:
    message = exceeded("capability_result_bytes", limits)
    return CapabilityError("provider_result_limit", message, kind="result_exceeded")


def _keep_output(
    call: Call, where: dict[str, Any], envelope: Envelope, exception: BaseException | None
) -> None:
    run = call.run
    if exception is not None and len(run.exceptions) < _KEPT_EXCEPTIONS:
        run.exceptions.append((call.capability.name, exception))
    if run.inspection:
        fields = exception_fields(exception, run.redact) if exception is not None else None
        raised = [("capability-exception", {}, where | fields)] if fields else []
        digested = call.capability.digest_results and envelope["status"] == "ok"
        output = {"result_identity": value_identity(envelope)} if digested else {"result": envelope}
        call.record(*raised, ("capability-output", {}, where | output))


def model_usage(call: Call, envelope: Envelope) -> dict[str, Any]:
    """What a model's reply, or its error, says in `tokens`. What it does not say stays unknown."""
    reply = envelope.get("value", envelope)
    usage: dict[str, Any] | None = read_usage(reply.get("tokens")) if type(reply) is dict else None
    if not usage:
        return {"usage_observation": "missing" if call.dispatched and not call.prepaid else "not_expected"}
    if call.prepaid:
        usage["total_cost"] = 0
    if "total_cost" in usage:
        usage["total_cost"] = usd(usage["total_cost"])
    return {"usage": usage, "usage_observation": "reported"}
