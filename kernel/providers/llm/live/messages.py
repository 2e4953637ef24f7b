"""Between provider-neutral requests and replies, and pydantic-ai's messages."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from ptclisp.codec import JsonError, decode, encode

from ....capability import CapabilityError
from .reasoning import earlier_reply

_RESULT = "result"


def conversation(request: Mapping[str, Any], origin: str) -> list[ModelMessage]:
    """`origin` names the model that is asked, which is given back its own reasoning and no other's."""
    if not request.get("messages"):
        raise _invalid('"messages" needs at least one message.')
    history: list[ModelMessage] = []
    asking: list[Any] = [SystemPromptPart(request["system"])] if request.get("system") else []
    called: dict[str, str] = {}
    for index, message in enumerate(request["messages"]):
        place = f"messages[{index}]"
        role = message["role"]
        content = message.get("content")
        if role == "tool":
            answered = message.get("tool_call_id")
            if type(answered) is not str or answered not in called:
                raise _invalid(f'{place} needs the "tool_call_id" of a call in an earlier assistant message.')
            text = content if type(content) is str else encode(content).decode()
            asking.append(ToolReturnPart(called[answered], text, answered))
        elif type(content) is not str and not (content is None and role == "assistant"):
            raise _invalid(f'{place} needs a string as its "content".')
        elif role == "assistant":
            calls = _tool_calls(message.get("tool_calls") or [], place)
            called |= {call.tool_call_id: call.tool_name for call in calls}
            try:
                earlier = earlier_reply(content or "", calls, message.get("provider_state"), origin)
            except ValueError as error:
                raise _invalid(f"{place} {error}") from None
            if not earlier.parts:  # providers refuse an empty message, even one that they wrote
                continue
            if asking:
                history.append(ModelRequest(asking))
            history.append(earlier)
            asking = []
        else:
            asking.append((UserPromptPart if role == "user" else SystemPromptPart)(str(content)))
    return [*history, ModelRequest(asking)] if asking else history


def parameters(
    request: Mapping[str, Any], structured_mode: str, profile: Mapping[str, Any]
) -> ModelRequestParameters:
    if "schema" in request:
        return _structured(request["schema"], structured_mode, profile)
    tools = []
    for index, tool in enumerate(request.get("tools", ())):
        match tool.get("function", tool):
            case {"name": str(name), **rest} if type(rest.get("parameters", {})) is dict:
                schema = rest.get("parameters", {"type": "object", "properties": {}})
                described = str(rest.get("description") or "")
                strict = rest.get("strict") is True
                tools.append(
                    ToolDefinition(
                        name=name, description=described, parameters_json_schema=schema, strict=strict
                    )
                )
            case _:
                raise _invalid(f'tools[{index}] needs a "name", and a JSON Schema as its "parameters".')
    return ModelRequestParameters(function_tools=tools)


def reply(response: ModelResponse, structured: bool) -> dict[str, Any]:
    if structured and response.tool_calls:  # the schema went as a tool, whose arguments are the answer
        given = response.tool_calls[0].args
        text = given if type(given) is str else encode(given or {}).decode()
        ending = "stop" if response.finish_reason == "tool_call" else response.finish_reason
        response = ModelResponse([TextPart(text)], finish_reason=ending)
    texts = [part.content for part in response.parts if isinstance(part, TextPart)]
    calls = [
        {"id": part.tool_call_id, "name": part.tool_name, **_arguments(part.args)}
        for part in response.parts
        if isinstance(part, ToolCallPart)
    ]
    answer: dict[str, Any] = {"content": "".join(texts) if texts or not calls else None}
    if calls:
        answer["tool_calls"] = calls
    if reason := response.finish_reason:
        # Some providers say "stop" after a tool call too.
        answer["finish_reason"] = (
            "tool_calls" if reason == "tool_call" or (calls and reason == "stop") else reason
        )
    if refusal := (response.provider_details or {}).get("refusal"):
        answer["refusal"] = str(refusal)
    return answer


def whole_characters(reply: dict[str, Any]) -> dict[str, Any]:
    """A reply that was cut inside an emoji holds half of it, which is not text and becomes U+FFFD."""
    units = json.dumps(reply, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return json.loads(units.decode("utf-16", "replace"))


def token_counts(usage: RequestUsage, wrote: bool) -> dict[str, int]:
    """The SDK gives 0 for a count that was not reported. No prompt, and nothing written, is that short."""
    counts = {
        "input": usage.input_tokens,
        "output": usage.output_tokens,
        "cache_creation": usage.cache_write_tokens,
        "cache_read": usage.cache_read_tokens,
    }
    reported = {key: count for key, count in counts.items() if count}
    return {"output": 0, **reported} if "input" in reported and not wrote else reported


def _structured(schema: dict[str, Any], mode: str, profile: Mapping[str, Any]) -> ModelRequestParameters:
    """The provider enforces the schema where it can. Elsewhere the SDK chooses a tool or the prompt."""
    shape = OutputObjectDefinition(schema, name=_RESULT)
    if mode == "json_schema" and profile.get("supports_json_schema_output"):
        return ModelRequestParameters(output_mode="native", output_object=shape)
    if mode == "json_object" or schema.get("type") != "object":  # a tool's arguments are always an object
        return ModelRequestParameters(output_mode="prompted", output_object=shape)
    tool = ToolDefinition(
        name=_RESULT, description="Give the answer.", parameters_json_schema=schema, kind="output"
    )
    return ModelRequestParameters(output_mode="auto", output_object=shape, output_tools=[tool])


def _tool_calls(calls: Any, place: str) -> list[ToolCallPart]:
    parts = []
    for call in calls if type(calls) is list else [None]:
        match call:
            case {"id": str(id), "name": str(name), "args": dict(args) | str(args)} | {
                "id": str(id),
                "function": {"name": str(name), "arguments": dict(args) | str(args)},
            }:
                parts.append(ToolCallPart(name, args, id))
            case _:
                raise _invalid(f'{place} needs "tool_calls" to be a list of maps of "id", "name" and "args".')
    return parts


def _arguments(given: Any) -> dict[str, Any]:
    try:
        value = decode(given or "{}") if type(given) is str else given or {}
    except JsonError:
        return {"args": {}, "args_error": "invalid_json"}
    if type(value) is not dict:
        return {"args": {}, "args_error": "not_an_object"}
    return {"args": value}


def _invalid(problem: str) -> CapabilityError:
    return CapabilityError("invalid_request", problem)
