"""A call from Lisp to a capability or a runtime route, from its arguments to its envelope.

The order is the contract: the journal's answer if it has one, checks, approval and quotas, the start event,
the input record, the host's code, the exception and output records, the stop event. A call that is refused
before it starts, or that waits, leaves no pair.
"""

from time import monotonic
from typing import TYPE_CHECKING, Any

from ptclisp.codec import encode
from ptclisp.engine import is_control_flow, is_pause, restored, watched
from ptclisp.errors import LispError, Write

from ..capability import Capability, CapabilityError, invalid_arguments, run_closed
from ..crossing import MAX_DEPTH, EncodedJson, is_too_deep, keywords, lisp_to_json, with_member
from ..errors import RunError
from ..limits import exceeded
from ..recording import events
from ..recording.inspection import exception_fields, value_identity
from ..recording.vocabulary import error_class
from ..tool_table import Route
from ..usage import read_usage, usd
from .answers import PendingCall, Recalled
from .call import Call, Envelope
from .failures import FailedCall
from .invocation import perform

if TYPE_CHECKING:  # a scope gives its program these functions as tools
    from .scope import Scope

_KEPT_EXCEPTIONS = 16
# Decoded JSON can take many times its text, and the memory limit has to notice it arriving.
_JSON_BYTES_PER_UNIT = 4


def call_capability(scope: "Scope", capability: Capability, rt: Any, raw: Any) -> Any:
    try:
        arguments = _arguments(scope, capability, rt, raw)
        accepted = capability.accept(rt, raw, arguments.data)
        call = Call(scope, capability, arguments, rt.deadline)
        call.accepted = accepted
        envelope = rt.outside(_dispatch, scope, call)
        if call.outlasted:  # only a recalled answer gets here, since it came with no wait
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


def call_route(scope: "Scope", name: str, route: Route, rt: Any, raw: Any) -> Any:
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


def _arguments(scope: "Scope", capability: Capability, rt: Any, raw: Any) -> EncodedJson:
    name = capability.name
    try:
        spelled = capability.spelled(rt, raw)
        arguments = lisp_to_json(spelled, scope.run.limits["capability_argument_bytes"], snake_keys=True)
    except LispError as error:
        if error.reason == "size_exceeded":
            raise over_limit(scope, "argument_exceeded", "capability_argument_bytes", name) from None
        if error.reason not in ("not_json", "depth_exceeded"):
            raise
        raise invalid_arguments(name, [("$", "type")], error.public_message) from None
    if type(arguments.data) is not dict or is_too_deep(arguments.data):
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
    began = monotonic()
    try:
        recalled = run.journal.recall(call)
        if recalled is None:
            call.capability.screen(call)
            _require_leave(scope, call)
            call.capability.admit(call)
    except CapabilityError as error:
        run.journal.note(call, error.envelope(), {})
        raise
    envelope = run_closed().envelope()
    refusal = None
    try:
        refusal = _take_quota(scope, call)
        if refusal is None:
            _begin(scope, call, recalled)
        if refusal is None and not run.fault:
            envelope = _answer(scope, call, recalled)
    finally:
        envelope = refusal or envelope
        call.end(scope.deadline, envelope)
        stop = _settle(call, envelope, recalled)
        if refusal or call.id in scope.pending:
            run.journal.note(call, envelope, stop)
        if run.fault and run.evidence_lost:
            envelope = CapabilityError(run.fault.reason, kind=run.fault.kind).envelope()
        if envelope["status"] == "error":
            stop |= error_class(envelope["kind"], envelope["reason"])
        if call.id in scope.pending:
            run.emit(events.capability_stopped(call.facts, envelope["status"], _ms_since(began), stop))
            del scope.pending[call.id]
    if call.paused:
        raise scope.wait_for({call.strand: [call.paused]})
    return envelope


def _require_leave(scope: "Scope", call: Call) -> None:
    """Stop at a call that the host must first decide on."""
    if call.standing == "approved" or (call.standing == "new" and not _needs_approval(call)):
        return
    run = scope.run
    key = call.key or run.next_id("pending")
    in_doubt = call.standing == "in_doubt"
    pending = PendingCall(key, call.capability.name, call.arguments, in_doubt, scope.environment.mission)
    scope.require_open()
    run.journal.hold(pending)
    raise scope.wait_for({call.strand: [pending]})


def _needs_approval(call: Call) -> bool:
    try:
        return call.capability.needs_approval(call)
    except Exception as error:  # a rule that cannot decide must not let the call through
        name = call.capability.name
        message = f"The approval function of {name} raised {type(error).__name__}, so the call waits."
        call.run.warn("approval_function_failed", None, message)
        call.run.exceptions.append((name, error))
        return True


def _take_quota(scope: "Scope", call: Call) -> Envelope | None:
    """The refusal, if there is none left."""
    kind = scope.environment.kind
    name = call.capability.name
    limit = scope.run.charge((f"{kind}_capability_calls_per_name", name), (f"{kind}_capability_calls", None))
    return over_limit(scope, "capability_quota", limit, name).envelope() if limit else None


def _begin(scope: "Scope", call: Call, recalled: Recalled | None) -> None:
    run = scope.run
    call.id = run.next_id("capability")
    if recalled:
        run.recalled.add(call.id)
    started = events.capability_started(scope.environment.where, call.id, call.capability.name, call.facts)
    call.facts = started.data
    scope.begin(started, call.id, call.cancel)
    if run.inspection and not run.fault:
        request = {"request_hash": call.arguments_hash} if call.is_model else {}
        rest = encode(call.where | request).removeprefix(b"{")  # its keys sort after this one
        call.record(("capability-input", {}, b'{"arguments":%b,%b' % (call.encoded_arguments, rest)))


def _answer(scope: "Scope", call: Call, recalled: Recalled | None) -> Envelope:
    effect = call.capability.effect
    scope.effects.add(effect)
    write = _note_write(scope, call) if effect == "write" else None
    exception = None
    if recalled:
        envelope = recalled.answer()
        call.result_bytes = len(encode(envelope))
    else:
        envelope, exception = perform(call)
        if exception is not None and is_control_flow(exception):
            _escape(scope, call, exception)
            envelope = run_closed().envelope()
            exception = None
        if envelope["status"] == "error":
            envelope |= call.error_facts
        known = envelope["status"] == "ok" or (call.answered and envelope["kind"] == "provider_error")
        if call.dispatched and effect == "write" and not known:
            envelope |= {"retryable?": False, "mutation_state": "indeterminate"}
    if write is not None and envelope["status"] == "ok":
        scope.writes[write] = scope.writes[write]._replace(in_doubt=False)
    elif write is not None and envelope["kind"] == "capability_denied" and "mutation_state" not in envelope:
        scope.writes[write] = scope.writes[write]._replace(times=0)
    _keep_output(call, envelope, exception)
    return envelope


def _escape(scope: "Scope", call: Call, exception: BaseException) -> None:
    """The tool raised an exception that steers its framework. The host gets it once the run has stopped."""
    run = scope.run
    key = call.key or call.id
    run.escapes[key] = exception
    if is_pause(exception):
        call.paused = PendingCall(key, call.capability.name, call.arguments, False, scope.environment.mission)
        run.journal.hold(call.paused)
    else:
        run.cancel()


def _settle(call: Call, envelope: Envelope, recalled: Recalled | None) -> dict[str, Any]:
    """The facts of the stop event, but for an error's class."""
    usage = {}
    if call.is_model:
        usage = {"usage_observation": "not_expected"} if recalled else model_usage(call, envelope)
    facts = recalled.stop if recalled else call.capability.settle(call, envelope)
    if call.cost_basis:
        call.run.cost_bases[call.id] = call.cost_basis
    return {**usage, **facts}


def _note_write(scope: "Scope", call: Call) -> int:
    """Note a write for the report of a later error, and give its place among the scope's.

    A model may be shown that report, so it must replay, and how far a failing `pmap` got does not.
    """
    write = Write(call.capability.name, in_doubt=not call.strand, times=None if call.strand else 1)
    with scope.run.lock:
        scope.writes.append(write)
        return len(scope.writes) - 1


def _keep_output(call: Call, envelope: Envelope, exception: BaseException | None) -> None:
    run = call.run
    if exception is not None and len(run.exceptions) < _KEPT_EXCEPTIONS:
        run.exceptions.append((call.capability.name, exception))
    if run.inspection:
        fields = exception_fields(exception, run.redact) if exception is not None else None
        raised = [("capability-exception", {}, call.where | fields)] if fields else []
        if call.capability.digest_results and envelope["status"] == "ok":
            output = call.where | {"result_identity": value_identity(envelope)}
        else:
            output = with_member(encode(call.where), "result", call.encoded(envelope))
        call.record(*raised, ("capability-output", {}, output))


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
