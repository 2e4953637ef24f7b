"""The shape of each inspection record, as a table of its exact keys and a rule for each key."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from ptclisp.codec import encode

from ....kernel.recording.vocabulary import digest
from ....kernel.usage import MODEL_CAPABILITY
from ...errors import EvidenceError
from ..scalars import is_digest, is_text, is_timestamp
from .container import ENVELOPE_KEYS, MAX_NESTING, encode_record

Record = dict[str, Any]

_DECISION_CAPABILITY = "decision-request"
_BEFORE_ARGUMENTS = b',"payload":{"arguments":'


class Shape(NamedTuple):
    """`either` is a value that an identity may stand in for. `since` is the first schema with the type."""

    correlation: frozenset[str]
    payload: frozenset[str]
    environments: tuple[str, ...]
    either: str | None
    since: int


def _shape(
    correlation: str, payload: str, environments: str, either: str | None = None, since: int = 9
) -> Shape:
    keys = frozenset(payload.split())
    if environments:
        keys |= {"environment"}
    return Shape(frozenset(correlation.split()), keys, tuple(environments.split()), either, since)


_BOTH = "workflow mission"
_EXCHANGE = "capability_id request_id"
_SOURCE = "source source_hash source_bytes"
EXCEPTION_KEYS = ("exception_class", "message", "message_truncated", "stacktrace", "stacktrace_truncated")
_SHAPES = {
    "prelude-source": _shape("component_id", _SOURCE, _BOTH),
    "capability-input": _shape("capability_id", "name arguments", _BOTH),
    "capability-exception": _shape("capability_id", " ".join(("name", *EXCEPTION_KEYS)), _BOTH),
    "capability-output": _shape("capability_id", "name", _BOTH, "result"),
    "mcp-request": _shape(_EXCHANGE, "transport body", ""),
    "mcp-response": _shape(_EXCHANGE, "transport", "", "body"),
    "mcp-stderr": _shape(_EXCHANGE, "transport text truncated", ""),
    "evaluation-source": _shape("evaluation_id", f"program_kind {_SOURCE}", "mission"),
    "evaluation-analysis": _shape("evaluation_id", "prelude_calls", "mission"),
    "execution-prints": _shape("evaluation_id", "prints truncated", "workflow"),
    "execution-error": _shape("evaluation_id", "kind reason details", _BOTH),
    "explicit-failure-value": _shape("evaluation_id", "value", "workflow"),
    "run-result": _shape("", "result_hash value", ""),
    "run-input": _shape("", "input_hash value authority", "", since=11),
}


def check_record(record: Any, spelling: bytes | None = None, nesting: int = MAX_NESTING) -> None:
    """Refuse a record that breaks a rule of its own. The message names keys, and quotes no value.

    `spelling` is the record's `encode_record`, if that is at hand.
    """
    if type(record) is not dict or record.keys() != set(ENVELOPE_KEYS):
        raise malformed(f"a record has exactly the keys {', '.join(ENVELOPE_KEYS)}")
    kind = record["record_type"]
    correlation = record["correlation"]
    payload = record["payload"]
    _check_values({key: record[key] for key in ENVELOPE_KEYS})
    version = record["schema_version"]
    shape = _SHAPES.get(kind)
    if shape is None or version < shape.since:
        raise malformed(f"record_type is none of schema {version}'s")
    if correlation.keys() != shape.correlation:
        raise malformed(f"{kind} correlates by {', '.join(sorted(shape.correlation)) or 'nothing'}")
    environment = payload.get("environment")
    if shape.environments and (
        environment not in shape.environments
        or (kind == "execution-error" and environment == "mission" and version < 11)
    ):
        raise malformed(f"{kind} cannot be in this environment")
    keys = _payload_keys(kind, shape, payload, version)
    if payload.keys() != keys:
        raise malformed(f"the payload of this {kind} must have exactly {', '.join(sorted(keys))}")
    _check_values(correlation)
    _check_values(payload)
    if _nesting(record, nesting) > nesting:
        raise malformed(f"the record nests more than {nesting} deep")
    if rule := _broken_rule(kind, correlation, payload):
        raise malformed(rule)
    if "request_hash" in payload:
        # Requests are most of an artifact, so their bytes are cut from the record and not encoded again.
        text = spelling or encode_record(record)
        start = text.index(_BEFORE_ARGUMENTS) + len(_BEFORE_ARGUMENTS)
        arguments = memoryview(text)[start : text.rindex(b',"environment":"workflow"')]
        if payload["request_hash"] != digest(arguments):
            raise malformed("request_hash must be the hash of the arguments")


def malformed(rule: str) -> EvidenceError:
    return EvidenceError("malformed_source", rule)


def value_hash(value: Any) -> str:
    return digest(encode(value))


def _payload_keys(kind: str, shape: Shape, payload: Record, version: int) -> set[str]:
    keys = set(shape.payload)
    environment = payload.get("environment")
    name = payload.get("name")
    if environment == "mission" or (kind.startswith("mcp-") and "mission_name" in payload):
        keys.add("mission_name")
    if shape.either:
        keys.add(shape.either if shape.either in payload else shape.either + "_identity")
    decision = version >= 11 and name == _DECISION_CAPABILITY
    if kind == "capability-input" and environment == "workflow":
        if (version >= 10 and name == MODEL_CAPABILITY) or (decision and "request_hash" in payload):
            keys.add("request_hash")
    elif kind == "capability-output" and decision and "served_model" in payload:
        keys.add("served_model")
    return keys


def _check_values(fields: Record) -> None:
    for key, value in fields.items():
        if key in _RULES:
            is_sound, must_be = _RULES[key]
            if not is_sound(value):
                raise malformed(f"{key} must be {must_be}")


def _broken_rule(kind: str, correlation: Record, payload: Record) -> str | None:
    """The rules that relate one key to another."""
    if "source" in payload:
        source = payload["source"].encode()
        if (payload["source_hash"], payload["source_bytes"]) != (
            hashlib.sha256(source).hexdigest(),
            len(source),
        ):
            return "source_hash and source_bytes must be those of the source"
    for key in ("result_hash", "input_hash"):
        if key in payload and payload[key] != value_hash(payload["value"]):
            return f"{key} must be the hash of the value"
    if "body" in payload and not _is_message(kind, payload["body"], correlation["request_id"]):
        return "body must be a JSON-RPC 2.0 message with the record's request_id"
    if kind == "mcp-stderr" and payload["transport"] != "stdio":
        return "only stdio has stderr"
    if kind == "run-input" and type(payload["value"]) is not dict:
        return "a run's input must be an object"
    if "boundary_producer" in payload.get("details", ()) and not _is_producer(payload["details"]):
        return "boundary_producer has exactly complete? and distinct evaluation_ids"
    return None


def _is_message(kind: str, body: Record, request_id: int) -> bool:
    if body.get("jsonrpc") != "2.0" or type(body.get("id")) is not int or body["id"] != request_id:
        return False
    if kind == "mcp-request":
        return len(body) == 4 and is_text(body.get("method"), 128) and type(body.get("params")) is dict
    return ("result" in body) != ("error" in body)


def _is_producer(details: Record) -> bool:
    producer = details["boundary_producer"]
    if type(producer) is not dict or len(producer) != 2 or type(producer.get("complete?")) is not bool:
        return False
    ids = producer.get("evaluation_ids")
    return type(ids) is list and all(map(is_text, ids)) and len(set(ids)) == len(ids)


def _is_identity(value: Any) -> bool:
    return (
        type(value) is dict
        and len(value) == 3
        and value.get("encoding") == "ptc-deterministic-json-v1"
        and is_digest(value.get("sha256"), prefixed=True)
        and _is_positive(value.get("encoded_bytes"))
    )


def _is_call_list(calls: Any) -> bool:
    if type(calls) is not list or not all(type(call) is dict and len(call) == 2 for call in calls):
        return False
    pairs = [(call.get("ref"), call.get("component_id")) for call in calls]
    return all(is_text(ref, 1_024) and is_text(owner) for ref, owner in pairs) and pairs == sorted(set(pairs))


def _is_positive(value: Any) -> bool:
    return type(value) is int and value > 0


def _nesting(record: Record, most: int) -> int:
    depth = 0
    level = [record]
    while level and depth <= most:
        depth += 1
        level = [
            inner
            for each in level
            for inner in (each.values() if type(each) is dict else each)
            if type(inner) is dict or type(inner) is list
        ]
    return depth


Rule = tuple[Callable[[Any], bool], str]


def _typed(kind: type, words: str) -> Rule:
    return lambda value: type(value) is kind, words


def _bounded(size: int) -> Rule:
    return lambda value: value == "" or is_text(value, size), f"a string of at most {size:,} bytes"


def _one_of(*choices: str) -> Rule:
    return lambda value: value in choices, " or ".join(choices)


_RULES: dict[str, Rule] = {
    key: rule
    for keys, rule in {
        "run_id trace_id record_type component_id capability_id evaluation_id mission_name name kind reason "
        "served_model": (is_text, "a string of 1 to 256 bytes"),
        "schema_version sequence request_id": (_is_positive, "a positive integer"),
        "timestamp": (is_timestamp, "ISO 8601 in UTC"),
        "correlation payload arguments result details body": _typed(dict, "an object"),
        "truncated message_truncated stacktrace_truncated": _typed(bool, "a boolean"),
        "source": _typed(str, "a string"),
        "source_bytes": _typed(int, "an integer"),
        "result_identity body_identity": (_is_identity, "an identity: encoding, sha256 and encoded_bytes"),
        "exception_class": (lambda value: is_text(value, 1_024), "a string of 1 to 1,024 bytes"),
        "message": _bounded(4_096),
        "stacktrace": _bounded(65_536),
        "text": _bounded(1_048_576),
        "program_kind": _one_of("ptc-lisp"),
        "transport": _one_of("stdio", "streamable_http"),
        "authority": _one_of("normal", "private"),
        "prelude_calls": (_is_call_list, "distinct {ref, component_id} objects in sorted order"),
        "prints": (lambda value: type(value) is list and set(map(type, value)) <= {str}, "a list of strings"),
    }.items()
    for key in keys.split()
}
