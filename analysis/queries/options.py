"""The options of each query. Each is stated once, as the JSON Schema that it is checked against."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from ptclisp.hints import did_you_mean

from ...kernel.recording.vocabulary import fingerprint
from ..errors import EvidenceError
from ..store.scalars import instant, is_text, is_timestamp
from .collections import COLLECTIONS

MAX_LIMIT = 100
MAX_TAGS = 16
PUBLIC_TEXT_BYTES = 256
PRIVATE_TEXT_BYTES = 4_096
_CURSOR_BYTES = 1_024
_MAX_INTEGER = 2**63 - 1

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

_LABELS = ("name", "model", "provider")


def invalid(cause: str) -> EvidenceError:
    return EvidenceError("invalid_query", cause)


def not_one_of(key: str, value: Any, choices: Collection[str]) -> EvidenceError:
    return invalid(f"{key} must be one of: {', '.join(choices)}.{did_you_mean(str(value)[:64], choices)}")


class QueryOption(NamedTuple):
    """An option's value is checked against its `schema`, the one that capabilities publish.

    `must_be` ends the sentence that refuses a value. `read` gives the normal form of one that fits the
    schema, or None for what a schema cannot rule out.
    """

    schema: dict[str, Any]
    must_be: str = ""
    read: Callable[[Any], Any] = lambda value: value


def _choice(*words: str) -> QueryOption:
    return QueryOption({"type": "string", "enum": list(words)})


def _moment(text: str) -> str | None:
    return instant(text) if is_timestamp(text) else None


_TEXT = QueryOption({"type": "string"}, "a string of 1 to {text_bytes:,} bytes")
_POSITIVE = QueryOption({"type": "integer", "minimum": 1}, "a positive integer")
_MOMENT = QueryOption({"type": "string"}, "a UTC timestamp such as 2026-09-01T00:00:00Z", _moment)
# Any other option is `_TEXT`.
_OPTIONS = {
    "view": _choice("summary", "full"),
    "collection": _choice(*COLLECTIONS),
    "limit": QueryOption(
        {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT},
        f"an integer from 1 to {MAX_LIMIT}; follow next_cursor for more",
    ),
    "input_sequence": _POSITIVE,
    "request_id": _POSITIVE,
    "from": _MOMENT,
    "to": _MOMENT,
    "tags": QueryOption(
        {
            "type": "object",
            "maxProperties": MAX_TAGS,
            "propertyNames": {"type": "string", "maxLength": PUBLIC_TEXT_BYTES},
            "additionalProperties": {"type": "string"},
        },
        f"a map of up to {MAX_TAGS} strings, each of 1 to {PUBLIC_TEXT_BYTES} bytes",
    ),
    "cursor": QueryOption({"type": ["string", "null"]}, "the next_cursor of an earlier page"),
}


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
    shape: dict[str, Any] = {
        "type": "object",
        "properties": {key: _OPTIONS.get(key, _TEXT).schema for key in keys},
        "additionalProperties": False,
    }
    return shape | {"required": list(required)} if required else shape


def _value(key: str, value: Any, text_bytes: int) -> Any:
    option = _OPTIONS.get(key, _TEXT)
    if "enum" in option.schema:
        if value not in option.schema["enum"]:
            raise not_one_of(key, value, option.schema["enum"])
        return value
    fits = _fits(value, option.schema, _CURSOR_BYTES if key == "cursor" else text_bytes)
    normal = option.read(value) if fits else None
    if normal is None:
        raise invalid(f"{key} must be {option.must_be.format(text_bytes=text_bytes)}.")
    return normal


def _fits(value: Any, shape: dict[str, Any], text_bytes: int) -> bool:
    """The few keywords that `_OPTIONS` uses. Importing a whole validator would outlast most queries."""
    if shape["type"] == "integer":
        return type(value) is int and shape["minimum"] <= value <= shape.get("maximum", _MAX_INTEGER)
    if shape["type"] == "object":
        return (
            isinstance(value, dict)
            and len(value) <= shape["maxProperties"]
            and all(_fits(name, shape["propertyNames"], text_bytes) for name in value)
            and all(_fits(item, shape["additionalProperties"], text_bytes) for item in value.values())
        )
    return is_text(value, text_bytes)
