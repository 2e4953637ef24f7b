"""The closed vocabulary of canonical events. Text from outside it is refused or becomes a fingerprint."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from ptclisp.hints import did_you_mean

from ..errors import KernelError

NAME = r"[a-z][a-z0-9._-]{0,127}"
# The tools that the Kernel itself serves. They are named here so that reading a trace loads no interpreter.
ROUTE_NAMES = frozenset(
    {
        "cap-describe",
        "cap-list",
        "kernel-agent-config-failure",
        "kernel-agent-conversation",
        "kernel-agent-protocol-error",
        "kernel-check-source",
        "kernel-eval",
        "kernel-llm-provider-failure",
        "kernel-mission-inventory",
        "kernel-mission-model-context",
        "kernel-result-contract",
        "kernel-result-contract-failure",
        "kernel-runtime-limit-failure",
        "runtime-remaining",
        "runtime-usage",
        "workflow-annotate",
    }
)
LABEL = r"[A-Za-z0-9][A-Za-z0-9._:/@+-]{0,255}"
DIGEST = r"sha256:[0-9a-f]{64}"
LABELS = ("name", "model", "provider")
MAX_USER_LABELS = 16
_USER_LABEL_KEY = r"[A-Za-z][A-Za-z0-9._-]{0,63}"
_USER_LABEL_CHARS = 256
TAGS = {
    "cohort": ("baseline", "candidate"),
    "environment": ("development", "test", "staging", "production"),
    "mode": ("agent", "deterministic", "direct", "wrapper", "repl"),
    "stage": ("started", "planning", "executing", "validating", "completed", "failed"),
    "suite": ("unit", "integration", "e2e", "conformance", "privacy"),
}

_KINDS = """
    capability_denied capability_unavailable event_sink_error inspection_sink_error invalid_annotation
    invalid_result limit_exceeded protocol_error provider_error result_exceeded timeout
"""
_REASONS = """
    authentication_failed denied domain_error internal invalid_request invalid_result not_found
    payment_required rate_limited timeout tool_calling_unsupported transport_error unavailable
    usage_unavailable structured_output_unsupported

    exception exit throw provider_exit provider_timeout provider_heap_exceeded provider_result_limit
    invalid_provider_return output_schema_mismatch output_validation_unavailable
    input_validation_unavailable resolver_unavailable event_sink_error inspection_sink_error

    argument_exceeded capability_quota live_provider_tasks protocol_errors run_closed run_deadline
    stale_evaluation llm_cost_microusd llm_total_tokens llm_request_timeout llm_output_authorization_invalid
    reservation_held reservation_bound_exceeded reservation_attestation_unavailable

    ambiguous_arguments capability_absent model_alias_required unknown_mission unknown_model_alias
    invalid_arguments invalid_model_alias invalid_workflow_annotation invalid_agent_config_failure
    invalid_agent_protocol_error invalid_llm_provider_failure invalid_result_contract_failure
    invalid_runtime_limit_failure invalid_capability_description_request invalid_capability_list_request
    invalid_kernel_check_source_request invalid_kernel_eval_request invalid_mission_inventory_request
    invalid_mission_model_context_request invalid_result_contract_request invalid_runtime_remaining_request
    invalid_runtime_usage_request
"""
_FAILURE_KINDS = """
    invalid-agent-config invalid-input invalid-prompt invalid-transcript mission-unavailable transcript-limit
    turn-limit model-program-failed non-retryable-evaluation evaluation-unavailable llm-provider-error
    protocol-error provider-error capability-error capability-unavailable assertion-failed unknown-action
"""
KINDS, REASONS, FAILURE_KINDS = (frozenset(words.split()) for words in (_KINDS, _REASONS, _FAILURE_KINDS))
_ACTION_KINDS = (
    "tool-call",
    "protocol-error",
    "provider-error",
    "max-calls",
    "model-output-truncated",
)
_ACTION_KEYS = {"turn", "max_turns", "kind"}
_PHASE_KEYS = {"phase", "phase_turn", "mission"}


def digest(data: bytes | memoryview) -> str:
    return "sha256:" + sha256(data).hexdigest()


def fingerprint(text: str) -> str:
    """What a label is stored as. A text that is already a fingerprint is kept."""
    return text if re.fullmatch(DIGEST, text) else digest(text.encode(errors="replace"))


def safe_labels(labels: Mapping[str, Any]) -> dict[str, Any]:
    """Labels as `run-started` holds them."""
    safe: dict[str, Any] = {}
    for key, value in labels.items():
        if key == "tags":
            safe[key] = safe_tags(value)
        elif key not in LABELS:
            raise _bad_label(f"There is no label {key}.{did_you_mean(key, [*LABELS, 'tags'])}")
        elif isinstance(value, str) and re.fullmatch(LABEL, value):
            safe[key] = fingerprint(value)
        else:
            raise _bad_label(f"The label {key} must be 1 to 256 letters, digits and . _ : / @ + -")
    return safe


def safe_tags(tags: Mapping[str, str]) -> dict[str, str]:
    for key, value in tags.items():
        if key not in TAGS:
            raise _bad_label(f"There is no tag {key}.{did_you_mean(key, TAGS)} The tags: {', '.join(TAGS)}.")
        if value not in TAGS[key]:
            hint = did_you_mean(str(value), TAGS[key])
            raise _bad_label(f"The tag {key} must be one of {', '.join(TAGS[key])}.{hint}")
    return dict(tags)


def label_fingerprint(key: str, value: str | None = None) -> str:
    """What the key of a user's label is stored as, or its value. Equal values of two keys stay unrelated."""
    return fingerprint(f"label:{key}" if value is None else f"label:{key}={value}")


def safe_user_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """A user's own labels, as the `user_labels` of `run-started` holds them."""
    if not isinstance(labels, Mapping) or len(labels) > MAX_USER_LABELS:
        raise _bad_label(f'Labels are a map of up to {MAX_USER_LABELS} texts, such as "customer": "acme".')
    for key, value in labels.items():
        if not (isinstance(key, str) and re.fullmatch(_USER_LABEL_KEY, key)):
            raise _bad_label("A label's key is a letter, and then up to 63 letters, digits and . _ -")
        if not (isinstance(value, str) and 0 < len(value) <= _USER_LABEL_CHARS and _is_one_line(value)):
            raise _bad_label(f"The label {key} must be one line of 1 to {_USER_LABEL_CHARS} characters.")
    return {label_fingerprint(key): label_fingerprint(key, value) for key, value in labels.items()}


def _is_one_line(text: str) -> bool:
    """No control characters, and no bytes that were not UTF-8."""
    return not re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", text)


def error_class(kind: str, reason: str | None) -> dict[str, str]:
    """The keys that a failed call adds to its `capability-stopped` event."""
    keys = {}
    for key, word, known in (("kind", kind, KINDS), ("reason", reason, REASONS)):
        if word in known:
            keys[key] = word
        elif word is not None:
            keys[f"{key}_fingerprint"] = fingerprint(f"capability-{key}:{word}")
    return keys


def failure_class(kind: str) -> dict[str, str]:
    """The key that the `kind` of an explicit failure adds to `run-stopped`."""
    if (word := kind.replace("_", "-")) in FAILURE_KINDS:
        return {"failure_kind": word}
    return {"failure_kind_fingerprint": fingerprint(f"failure-kind:{kind}")}


def failure_name(ending: Mapping[str, Any]) -> Any:
    """What people are told that a run failed with, from the data of its `run-stopped`.

    It is the code that `ptc run` gave. Only `workflow_failed`, which says nothing, yields to the reason.
    """
    if "failure_code" in ending:
        return ending["failure_code"]
    if ending.get("reason") == "runtime_limit_exceeded" and ending.get("limit") == "agent_turns":
        return "turn_limit_exceeded"
    return ending.get("reason")


def failure_keys(reason: str, code: str | None, facts: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a failed `run-stopped`. The code is among them only if the rest would not tell it."""
    keys = {**facts, "reason": reason}
    if code not in (None, "workflow_failed", failure_name(keys)):
        keys["failure_code"] = code
    return keys


def is_annotation(annotation_type: str, data: Any) -> bool:
    """Whether a workflow may put this in the trace. The Kernel itself adds an action's `invocation`."""
    if type(data) is not dict:
        return False
    if annotation_type == "progress":
        return data.keys() == {"stage"} and data["stage"] in TAGS["stage"]
    if annotation_type != "agent-action" or data.keys() not in (_ACTION_KEYS, _ACTION_KEYS | _PHASE_KEYS):
        return False
    if "phase" in data and not (
        _within(data["phase"], 0, 7)
        and _within(data["phase_turn"], 0, 127)
        and type(data["mission"]) is str
        and re.fullmatch(NAME, data["mission"])
    ):
        return False
    return (
        data["kind"] in _ACTION_KINDS
        and _within(data["max_turns"], 1, 128)
        and _within(data["turn"], 0, data["max_turns"] - 1)
    )


def _within(value: Any, low: int, high: int) -> bool:
    return type(value) is int and low <= value <= high


def _bad_label(message: str) -> KernelError:
    return KernelError("schema_violation", message, "/labels")
