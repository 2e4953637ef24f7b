"""Structured output: a request's `schema`, and the reply that must satisfy it."""

import re
from collections.abc import Mapping
from typing import Any

from ptclisp.codec import JsonError, decode

from ...capability import CapabilityError
from ...schemas import Schema
from .model import Model

# A model that is only asked for JSON, and not held to it, often writes a Markdown block.
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


def requested_schema(request: Mapping[str, Any], model: Model) -> Schema | None:
    """Refuses, before anything is spent, a request that no reply could satisfy."""
    if "schema" not in request:
        return None
    if not model.structured:
        message = (
            'The installation\'s "structured_output_mode" is "unsupported". Change it, or drop "schema".'
        )
        raise CapabilityError("structured_output_unsupported", message)
    if request.get("tools"):
        raise CapabilityError("invalid_request", 'Give "schema" or "tools", not both.')
    try:
        return Schema(request["schema"], formats=False)
    except ValueError:
        raise CapabilityError("invalid_request", '"schema" must be self-contained JSON Schema.') from None


def structured_reply(reply: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """The reply with `structured_output` in place of `content`."""
    if reply.get("finish_reason") == "content_filter":
        raise CapabilityError("refused", reply.get("refusal") or "The model declined to answer.")
    try:
        value = reply["structured_output"] if "structured_output" in reply else _decoded(reply.get("content"))
    except JsonError:
        cut = reply.get("finish_reason") == "length"
        cause = "was cut off by its output limit" if cut else "is not JSON"
        raise CapabilityError("invalid_result", f"The reply {cause}.") from None
    for fault in schema.faults(value):
        raise CapabilityError("invalid_result", f"The reply does not satisfy the schema: {fault}")
    return {**{key: item for key, item in reply.items() if key != "content"}, "structured_output": value}


def _decoded(content: Any) -> Any:
    text = content.strip() if type(content) is str else ""
    fenced = _FENCED.fullmatch(text)
    return decode(fenced[1] if fenced else text)
