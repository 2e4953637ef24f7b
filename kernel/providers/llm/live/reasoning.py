"""A model's reasoning, as the JSON that a reply gives out and the next request brings back.

Providers refuse a conversation, or think worse in it, unless their signed or encrypted reasoning comes
back unchanged and in its place among the text and the tool calls. `provider_state` lists the parts of the
reply in order. A tool call is listed by its id alone, since the message holds the rest.
"""

from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from pydantic_ai.messages import ModelResponse, ModelResponsePart, TextPart, ThinkingPart, ToolCallPart


class _Part(BaseModel):
    kind: Literal["thinking", "text", "tool-call"]
    content: str = ""
    tool_call_id: str | None = None
    signature: str | None = None
    id: str | None = None
    provider_name: str | None = None
    provider_details: dict[str, Any] | None = None


class _State(BaseModel):
    origin: str
    provider_name: str | None = None
    parts: list[_Part]


def reasoning_fields(response: ModelResponse, origin: str) -> dict[str, Any]:
    """`reasoning` and `provider_state`, where the reply has them. `origin` names the model."""
    parts = [
        _Part.model_validate({**vars(part), "kind": part.part_kind})
        for part in response.parts
        if isinstance(part, ThinkingPart | TextPart | ToolCallPart)
    ]
    fields: dict[str, Any] = {}
    if thoughts := [part.content for part in parts if part.kind == "thinking" and part.content]:
        fields["reasoning"] = "\n\n".join(thoughts)
    if any(part.kind == "thinking" or part.provider_details for part in parts):
        state = _State(origin=origin, provider_name=response.provider_name, parts=parts)
        fields["provider_state"] = state.model_dump(mode="json", exclude_defaults=True)
    return fields


def earlier_reply(text: str, calls: list[ToolCallPart], given: Any, origin: str) -> ModelResponse:
    """An assistant's message, with the reasoning that `given`, its `provider_state`, holds.

    Reasoning is left out if another model wrote it, or if the message is no longer the one that it led
    to. Raises ValueError for a state that no reply gave.
    """
    plain = ModelResponse([TextPart(text), *calls] if text.strip() else calls)
    if given is None:
        return plain
    try:
        state = _State.model_validate(given)
    except ValidationError:
        raise ValueError('needs the "provider_state" of the reply unchanged, or none.') from None
    said = "".join(part.content for part in state.parts if part.kind == "text")
    called = [part.tool_call_id for part in state.parts if part.kind == "tool-call"]
    unchanged = said == text and called == [call.tool_call_id for call in calls]
    if state.origin != origin or not unchanged or not plain.parts:
        return plain
    waiting = iter(calls)
    parts: list[ModelResponsePart] = []
    for part in state.parts:
        marks = part.model_dump(include={"id", "provider_name", "provider_details"})
        if part.kind == "thinking":
            parts.append(ThinkingPart(part.content, signature=part.signature, **marks))
        elif part.kind == "text":
            parts.append(TextPart(part.content, **marks))
        else:
            parts.append(replace(next(waiting), **marks))
    return ModelResponse(parts, provider_name=state.provider_name)
