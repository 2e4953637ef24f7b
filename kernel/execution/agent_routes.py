"""The routes by which an agent loop reports: a count of bad replies, and the ways in which it ends a run.

A loop is Lisp, and anyone may write one. So these take only closed words into the trace, and take from
the Kernel's own books whatever it can know for itself.
"""

import re
from typing import Any, TypeGuard

from ptclisp.engine import lookup
from ptclisp.errors import LispError
from ptclisp.hints import one_of

from ..crossing import MAX_MESSAGE_BYTES, clip, keywords, lisp_to_json
from ..errors import RunError, Subject
from ..limits import CATALOG, exceeded
from ..recording.inspection import exception_fields
from ..recording.vocabulary import failure_class
from ..schemas import pointer
from ..usage import MODEL_CAPABILITY
from .routes import malformed, result_faults, route
from .run import Run
from .scope import Scope

_MAX_REQUEST_BYTES = 262_144
_MAX_TURNS = 128
_MAX_TRANSCRIPT_CHARS = 1_000_000

_LAST_TURNS = {
    "turn_limit_exceeded": "Raise max_turns.",
    "intermediate_result": "Its last program ran but did not return. Raise max_turns, or narrow the task.",
    "evaluation_error": "Its last program failed. Raise max_turns, or simplify the task.",
    "unchecked_failures": (
        "Its last program returned a value without checking calls that had failed. "
        "Mend those calls or raise the limit that refused them, or raise max_turns."
    ),
    "protocol_error": (
        "Its last reply held no usable tool call, which more turns seldom cure. "
        "Check that the model can call tools, and that its max_tokens is not too low."
    ),
}
_OUTPUT_SETTINGS = {
    "application_limit": '"limits.llm_request_output_tokens" in the manifest',
    "installation_param": '"params.max_tokens" in the installation',
}
_PROVIDER_FAILURES = {
    "authentication_failed": ("llm_authentication_failed", "Its credential was refused. Check the key."),
    "payment_required": ("llm_payment_required", "The account has no credit. Check its billing."),
    "rate_limited": ("llm_rate_limited", "The provider is limiting requests. Try again later."),
    "not_found": ("llm_model_not_found", "The provider has no such model. Check the installation."),
    "tool_calling_unsupported": ("llm_tool_calling_unsupported", "It cannot call tools. Install another."),
    "invalid_request": ("llm_request_invalid", "The request was refused as invalid."),
    "usage_unavailable": ("llm_usage_unavailable", "It did not report the usage that its host promised."),
    "refused": ("llm_refused", "The model, or its provider's filter, declined the task. Reword it."),
    "empty_reply": ("llm_empty_reply", "It replied with nothing. Try again, or try another model."),
    "context_exceeded": (
        "llm_context_exceeded",
        "The conversation no longer fits the model's context. Set the option shorten, lower "
        "max_observation_chars or the model's max_tokens, or use a model with a longer context.",
    ),
    "denied": ("llm_access_denied", "The account may not use this model."),
    **dict.fromkeys(
        ("timeout", "provider_timeout", "llm_request_timeout"), ("llm_timeout", "It did not answer in time.")
    ),
    **dict.fromkeys(
        ("unavailable", "transport_error"),
        ("llm_provider_unavailable", "The provider could not be reached. Try again later."),
    ),
}


@route("kernel-agent-protocol-error")
def _count_protocol_error(scope: Scope, rt: Any, arguments: Any) -> Any:
    """Count one reply in which a model gave no usable program."""
    with scope.run.lock:
        scope.run.counts["agent_protocol_errors", None] += 1
    return keywords({"status": "ok"})


@route("kernel-agent-conversation", is_silent=True)
def _keep_conversation(scope: Scope, rt: Any, arguments: Any) -> Any:
    """Hand the host the :messages so far, for a later run, and any :answer as it is. Nothing is recorded."""
    scope.run.conversation = arguments
    return keywords({"status": "ok"})


@route("kernel-agent-config-failure")
def _bad_option(scope: Scope, rt: Any, arguments: Any) -> None:
    """End the run: :option breaks :rule, or the option :unknown is not among those :known."""
    invalid = "invalid_agent_config_failure"
    match _request(arguments, invalid):
        case {"unknown": str(unknown), "known": list(known)}:
            message = "The agent was given an option that it does not have."
            hint = one_of(unknown, list(map(str, known)), "Its options")
            explained = f"The agent has no option {unknown[:80]}.{hint}"
        case {"option": str(option), "rule": str(rule)} if re.fullmatch("[a-z_]{1,40}", option):
            message = f"The agent's option {option} is not valid."
            explained = f"The agent's option {option} {rule}."
        case _:
            raise malformed(invalid, "Give :option and :rule, or :unknown and :known.")
    code = "invalid_agent_config"
    scope.run.abort(_ending(code, code, message, failure_class(code), explained))


@route("kernel-runtime-limit-failure")
def _limit_reached(scope: Scope, rt: Any, arguments: Any) -> None:
    """End the run at a :limit: agent_turns, max_transcript_chars, subordinate_evaluations or max_tokens."""
    run = scope.run
    invalid = "invalid_runtime_limit_failure"
    request = _request(arguments, invalid)
    limit = request.get("limit")
    value = request.get("limit_value")
    evaluations = "subordinate_evaluations"
    if limit == "agent_turns" and _counts_to(value, _MAX_TURNS):
        error = _out_of_turns(value, str(request.get("reason")).replace("-", "_"))
    elif limit == "max_transcript_chars" and _counts_to(value, _MAX_TRANSCRIPT_CHARS):
        message = (
            f"The agent's next request is longer than its max_transcript_chars ({value}). "
            "Raise that option, set the option shorten, or lower max_observation_chars."
        )
        error = _over_limit("transcript-limit", limit, value, message)
    elif limit == evaluations and run.spent[evaluations, None] >= run.limits[evaluations]:
        message = f"The agent could not run its program: {exceeded(evaluations, run.limits)}"
        error = _over_limit("evaluation-unavailable", limit, run.limits[evaluations], message)
    elif limit == "max_tokens" and (stop := _truncated_call(run, request.get("model"))):
        error = _truncation(stop)
    else:
        raise malformed(invalid, "That is not a limit which this run can have reached.")
    run.abort(error)


@route("kernel-llm-provider-failure")
def _model_failed(scope: Scope, rt: Any, arguments: Any) -> None:
    """End the run with :error, the envelope of a failed model call."""
    invalid = "invalid_llm_provider_failure"
    match _request(arguments, invalid).get("error"):
        case {"status": "error", "kind": str(), "reason": str()} as envelope:
            scope.run.abort(_provider_failure(scope.run, envelope))
        case _:
            raise malformed(invalid, "Give the error envelope of llm/request as :error.")


@route("kernel-result-contract-failure")
def _contract_unmet(scope: Scope, rt: Any, arguments: Any) -> None:
    """End the run: after :turns, the model's last :value still breaks the result contract."""
    turns = lookup(arguments, "turns")
    faults = result_faults(scope.run, lookup(arguments, "value"))
    if not (faults and _counts_to(turns, _MAX_TURNS)):
        raise malformed(
            "invalid_result_contract_failure", "Give :turns and a :value that the contract refuses."
        )
    code = "result_contract_failed"
    constraint = faults[0].constraint
    message = f"In {_turns(turns)}, the model returned no value that satisfies the result contract."
    facts = {"failure_kind": "result-contract", "agent_turns": turns}
    # Where a schema is `false`, the last step of its path is a name of the author's, not a keyword.
    facts["constraint"] = constraint if re.fullmatch("[A-Za-z_]{1,32}", constraint) else "schema"
    error = _ending(code, code, message, facts, f"{message} {' '.join(map(str, faults))}")
    error.pointer = pointer(faults[0].declared_path)
    scope.run.abort(error)


def _out_of_turns(turns: int, reason: str) -> RunError:
    advice = _LAST_TURNS.get(reason, _LAST_TURNS["turn_limit_exceeded"])
    message = f"The model returned no answer in {_turns(turns)}. {advice}"
    if reason == "unchecked_failures":  # the trace's reasons are a closed set
        reason = "evaluation_error"
    known = {"limit_reason": reason} if reason in _LAST_TURNS else {}
    return _over_limit("turn-limit", "agent_turns", turns, message, "turn_limit_exceeded", **known)


def _truncated_call(run: Run, alias: Any) -> dict[str, Any] | None:
    with run.lock:
        stops = [event["data"] for event in run.model_events]
    return next(
        (s for s in reversed(stops) if (s.get("finish_reason"), s.get("alias")) == ("length", alias)), None
    )


def _truncation(stop: dict[str, Any]) -> RunError:
    code = "model_output_truncated"
    facts = {"alias": stop["alias"]}
    message = f"The reply of {stop['alias']} was cut short before it held a whole program."
    if cap := stop.get("output_limit"):
        facts |= {"limit": "max_tokens", "limit_value": cap["value"], "limit_bindings": cap["bindings"]}
        settings = " and ".join(_OUTPUT_SETTINGS.get(binding, "the limit") for binding in cap["bindings"])
        message += f" The request allowed {cap['value']} tokens. Raise {settings}."
    else:
        message += " Allow the model more output, or ask for less."
    error = _ending(code, code, message, facts, kind="limit_exceeded")
    error.subject = Subject(stop["alias"], "execution")
    return error


def _provider_failure(run: Run, envelope: dict[str, Any]) -> RunError:
    snapshots = run.model_events[0]["data"]["connector_snapshots"]
    declarations = {snapshot["provider"]: snapshot["declaration"] for snapshot in snapshots}
    alias = envelope.get("model")
    reason = envelope["reason"]
    details = envelope.get("details")
    declared = declarations.get(alias) if type(alias) is str else None
    code, advice = _PROVIDER_FAILURES.get(reason, ("llm_provider_failed", ""))
    if reason == "not_found" and declared and _has_written_replies(declared):
        code = "replay_fixture_missing"
        advice = "No reply was recorded or scripted for this request."
    limit = details.get("limit") if envelope["kind"] == "limit_exceeded" and type(details) is dict else None
    if type(limit) is str and (limit in CATALOG or limit == "max_calls"):
        code = "capability_quota_exceeded" if reason == "capability_quota" else "runtime_limit_exceeded"
        advice = f"It was refused at the limit {limit}."
    message = f"The agent's call to {alias if declared else 'its model'} failed. {advice}".rstrip()
    said = envelope.get("message") or (details if type(details) is str else "")
    raised = [error for name, error in run.exceptions if name == MODEL_CAPABILITY]
    if reason == "exception" and raised:
        fields = exception_fields(raised[-1], run.redact)
        said = f"{type(raised[-1]).__name__}: {fields['message']}"
    explained = f"{message}\n{envelope['kind']}/{reason}: {said}".removesuffix(": ")
    error = _ending(code, "llm_provider_failed", message, failure_class("llm-provider-error"), explained)
    error.subject = Subject(declared["name"], "execution") if declared else None
    return error


def _has_written_replies(declaration: dict[str, Any]) -> bool:
    source = declaration["source"]
    revision = declaration["installation_revision"]
    return source in ("llm_replay", "llm_script") or (source, revision) == ("llm_host", "scripted")


def _over_limit(
    failure: str, limit: str, value: int, message: str, code: str = "runtime_limit_exceeded", **more: str
) -> RunError:
    facts = {**failure_class(failure), "limit": limit, "limit_value": value, **more}
    return _ending(code, "runtime_limit_exceeded", message, facts, kind="limit_exceeded")


def _ending(
    code: str,
    reason: str,
    message: str,
    facts: dict[str, Any],
    explained: str = "",
    kind: str = "workflow_failed",
) -> RunError:
    """`explained` is the message with run-time values in it, for whoever may see those."""
    details = facts | ({"message": clip(explained, MAX_MESSAGE_BYTES)[0]} if explained else {})
    return RunError(code, message, kind=kind, reason=reason, facts=facts, details=details)


def _request(arguments: Any, invalid: str) -> dict[str, Any]:
    try:
        request, _ = lisp_to_json(arguments, _MAX_REQUEST_BYTES, snake_keys=True)
    except LispError as error:
        raise malformed(invalid, error.public_message) from None
    return request if type(request) is dict else {}


def _counts_to(value: Any, most: int) -> TypeGuard[int]:
    return type(value) is int and 1 <= value <= most


def _turns(count: int) -> str:
    return "1 turn" if count == 1 else f"{count} turns"
