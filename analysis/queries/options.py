"""The options of each query. One table gives both their checks and their JSON Schemas."""

from collections.abc import Collection, Mapping
from typing import Any

from ptclisp.hints import did_you_mean

from ...kernel.recording.vocabulary import fingerprint
from ..errors import EvidenceError
from ..store.scalars import instant, is_text, is_timestamp
from .collections import COLLECTIONS

MAX_LIMIT = 100
MAX_TAGS = 16
PUBLIC_TEXT_BYTES = 256
PRIVATE_TEXT_BYTES = 4_096

PAGING = ("limit", "cursor")
RUN_FILTERS = ("status", "run_id", "trace_id", "name", "model", "provider", "bundle", "tags", "from", "to")
RUNS_OPTIONS = (*RUN_FILTERS, "view", *PAGING)
COUNTERS_OPTIONS = (*RUN_FILTERS, "mission_name")
CATALOG_OPTIONS = (*(key for key in RUN_FILTERS if key != "bundle"), "correlation", "state", *PAGING)
READ_OPTIONS = (
    "collection",
    *dict.fromkeys(key for collection in COLLECTIONS.values() for key in collection.filters),
    *PAGING,
)

_CHOICES = {"view": ("summary", "full"), "collection": tuple(COLLECTIONS)}
_POSITIVE = ("input_sequence", "request_id")
_LABELS = ("name", "model", "provider")


def invalid(cause: str) -> EvidenceError:
    return EvidenceError("invalid_query", cause)


def not_one_of(key: str, value: Any, choices: Collection[str]) -> EvidenceError:
    return invalid(f"{key} must be one of: {', '.join(choices)}.{did_you_mean(str(value)[:64], choices)}")


def merged(options: Mapping[str, Any] | None, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A map and keyword arguments as one map. `from_` stands for `from`, and None for no value."""
    if options is not None and not isinstance(options, Mapping):
        raise invalid("the options must be a map.")
    given = {key.removesuffix("_"): value for key, value in keywords.items() if value is not None}
    return {**(options or {}), **given}


def checked(options: Mapping[str, Any], keys: Collection[str], text_bytes: int) -> dict[str, Any]:
    """The options in normal form, so that equal queries share their cursors."""
    normal = {}
    for key, value in options.items():
        if key not in keys:
            word = str(key)[:64]
            raise invalid(f"unknown key {word!r}.{did_you_mean(word, keys)} The keys are: {', '.join(keys)}.")
        if key != "cursor" or value is not None:  # a first page may pass the null cursor
            normal[key] = _value(key, value, text_bytes)
    return normal


def with_fingerprints(filters: dict[str, Any]) -> dict[str, Any]:
    """Labels are stored as fingerprints, so plain text is looked up by its own."""
    return filters | {key: fingerprint(filters[key]) for key in _LABELS if key in filters}


def schema(keys: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    """The shape of these options. Lengths in bytes and the form of timestamps are `checked`'s."""
    shape = {
        "type": "object",
        "properties": {key: _schema(key) for key in keys},
        "additionalProperties": False,
    }
    return shape | {"required": list(required)} if required else shape


def _value(key: str, value: Any, text_bytes: int) -> Any:
    if key in _CHOICES:
        if value not in _CHOICES[key]:
            raise not_one_of(key, value, _CHOICES[key])
    elif key == "limit":
        if type(value) is not int or not 1 <= value <= MAX_LIMIT:
            raise invalid(f"limit must be an integer from 1 to {MAX_LIMIT}; follow next_cursor for more.")
    elif key in _POSITIVE:
        if type(value) is not int or not 1 <= value < 2**63:
            raise invalid(f"{key} must be a positive integer.")
    elif key in ("from", "to"):
        if not is_text(value) or not is_timestamp(value):
            raise invalid(f"{key} must be a UTC timestamp such as 2026-09-01T00:00:00Z.")
        return instant(value)
    elif key == "tags":
        if (
            not isinstance(value, dict)
            or len(value) > MAX_TAGS
            or not all(map(is_text, [*value, *value.values()]))
        ):
            raise invalid(f"tags must be a map of up to {MAX_TAGS} strings, each of 1 to 256 bytes.")
    elif key == "cursor":
        if not is_text(value, 1_024):
            raise invalid("cursor must be the next_cursor of an earlier page.")
    elif not is_text(value, text_bytes):
        raise invalid(f"{key} must be a string of 1 to {text_bytes:,} bytes.")
    return value


def _schema(key: str) -> dict[str, Any]:
    if key in _CHOICES:
        return {"type": "string", "enum": list(_CHOICES[key])}
    if key == "limit":
        return {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT}
    if key in _POSITIVE:
        return {"type": "integer", "minimum": 1}
    if key == "tags":
        return {
            "type": "object",
            "maxProperties": MAX_TAGS,
            "propertyNames": {"type": "string", "maxLength": 256},
            "additionalProperties": {"type": "string"},
        }
    return {"type": ["string", "null"] if key == "cursor" else "string"}
