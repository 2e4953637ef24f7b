"""The tool objects of Pydantic AI, LangChain and OpenAI's Agents SDK, as functions of keyword arguments.

Each is called through its framework, so that its own validation, guards and callbacks still apply. But
where the framework would hand back an error's text as a result, the call fails: a program would compute
with that text.
"""

import copy
import inspect
import json
import uuid
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any, NamedTuple

from .frameworks import (
    ToldFailure,
    class_names,
    given_context,
    injected_arguments,
    injection_mark,
    is_control_flow,
    run_context,
)

_DISABLED = "This tool is not available now."


class ForeignTool(NamedTuple):
    """`definition` is the author's own function, if there is one whose annotation describes the result."""

    call: Callable[..., Any]
    description: str
    schema: dict[str, Any]
    definition: Callable[..., Any] | None
    only_reads: bool = False
    approval: bool | Callable[..., Any] = False


def adapted(foreign: Any) -> ForeignTool:
    (kind,) = class_names(type(foreign)) & _ADAPTERS.keys()
    return _ADAPTERS[kind](foreign)


def _of_pydantic_ai(tool: Any) -> ForeignTool:
    import asyncio

    from pydantic import ValidationError

    schema = tool.function_schema
    needs_context = schema.takes_ctx or tool.prepare or tool.args_validator

    async def call(**arguments: Any) -> Any:
        context = run_context()
        if needs_context and context is None:
            raise ToldFailure("It needs a RunContext, which only the run of a Pydantic AI agent has.")
        if tool.prepare and await tool.prepare_tool_def(context) is None:
            raise ToldFailure(_DISABLED)
        try:
            checked = schema.validator.validate_python(arguments)
        except ValidationError as error:
            raise _refused(error) from error
        if tool.args_validator:
            await _settled(tool.args_validator(context, **checked))
        result = await asyncio.wait_for(schema.call(checked, context), tool.timeout)
        return result.return_value if "pydantic_ai.ToolReturn" in class_names(type(result)) else result

    return ForeignTool(
        call,
        tool.description or "",
        schema.json_schema,
        tool.function,
        only_reads=bool(tool.annotations and tool.annotations.read_only),
        approval=tool.requires_approval,
    )


def _of_langchain(tool: Any) -> ForeignTool:
    from langchain_core.messages.tool import ToolMessage, ToolOutputMixin
    from langchain_core.tools import BaseTool, ToolException
    from langchain_core.tools.base import get_all_basemodel_annotations
    from langchain_core.utils.function_calling import convert_to_openai_function
    from pydantic import ValidationError

    raising = tool.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})
    whole = tool.get_input_schema()
    annotations = get_all_basemodel_annotations(whole)
    marks = {name: injection_mark(each) for name, each in annotations.items()}
    marks = {name: mark for name, mark in marks.items() if mark is not None}
    optional = {name for name in marks if not whole.model_fields[name].is_required()}
    # LangChain fills this one itself, from a whole tool call, and then answers with a message.
    call_ids = [name for name, mark in marks.items() if "InjectedToolCallId" in repr(mark)]
    marks = {name: mark for name, mark in marks.items() if name not in call_ids}

    def request(arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = arguments | injected_arguments(marks, optional)
        if call_ids:
            return {"type": "tool_call", "id": _call_id(), "name": tool.name, "args": arguments}
        return arguments

    def failure(error: Exception) -> Exception:
        is_refusal = isinstance(error, ValidationError)
        handler = tool.handle_validation_error if is_refusal else tool.handle_tool_error
        if isinstance(handler, bool | None):
            return _refused(error) if is_refusal else ToldFailure(str(error))
        return ToldFailure(handler(error) if callable(handler) else handler)

    def value(result: Any) -> Any:
        if isinstance(result, ToolMessage):
            return result.content
        if isinstance(result, ToolOutputMixin):
            kind = type(result).__name__
            raise TypeError(f"It gave a {kind}, which only a graph can obey. Give it to the graph itself.")
        return result

    def call(**arguments: Any) -> Any:
        try:
            return value(raising.invoke(request(arguments)))
        except (ToolException, ValidationError) as error:
            raise failure(error) from error

    async def call_async(**arguments: Any) -> Any:
        try:
            return value(await raising.ainvoke(request(arguments)))
        except (ToolException, ValidationError) as error:
            raise failure(error) from error

    if hasattr(tool, "coroutine"):
        is_async = tool.coroutine is not None
        definition = tool.coroutine or tool.func
    else:
        is_async = type(tool)._arun is not BaseTool._arun
        definition = tool._run
    if call_ids or tool.response_format != "content":
        definition = None
    schema = convert_to_openai_function(tool)["parameters"]
    if not isinstance(tool.args_schema, dict):
        # LangChain drops an argument that it does not know, and takes a hidden one from anybody.
        schema = schema | {"additionalProperties": False}
    return ForeignTool(call_async if is_async else call, tool.description, schema, definition)


def _of_openai(tool: Any) -> ForeignTool:

    # By name, since a type checker would take these for our own folder of agents.
    sdk = import_module("agents")
    tools = import_module("agents.tool")
    contexts = import_module("agents.tool_context")

    raising = tools.set_function_tool_failure_error_function(copy.copy(tool), None)
    raising.timeout_behavior = "raise_exception"

    async def guard(guardrails: Any, data: Any, tripwire: Callable[..., Exception]) -> None:
        for guardrail in guardrails or ():
            verdict = await guardrail.run(data)
            if verdict.behavior["type"] == "raise_exception":
                raise tripwire(guardrail, verdict)
            if verdict.behavior["type"] == "reject_content":
                raise ToldFailure(verdict.behavior["message"])

    async def invoke(context: Any) -> Any:
        try:
            text = context.tool_arguments
            return await tools.invoke_function_tool(function_tool=raising, context=context, arguments=text)
        except Exception as error:
            if is_control_flow(error):
                raise
            explain = tools.maybe_invoke_function_tool_failure_error_function
            words = await explain(function_tool=tool, context=context, error=error)
            if words is None:
                raise
            raise ToldFailure(words) from error

    def context_for(arguments: dict[str, Any]) -> Any:
        outer = given_context("agents.RunContextWrapper") or sdk.RunContextWrapper(None)
        return contexts.ToolContext(
            outer.context,
            outer.usage,
            tool_name=tool.name,
            tool_call_id=_call_id(),
            tool_arguments=json.dumps(arguments, default=str),  # a decimal goes as its digits
            agent=getattr(outer, "agent", None),
            run_config=getattr(outer, "run_config", None),
        )

    async def needs_approval(context: Any) -> bool:
        """The SDK's own verdict: it asks, whatever the rule says, if validation would change an argument."""
        judge = import_module("agents.util._approvals").evaluate_function_tool_approval
        verdict = await judge(tool, context, context.tool_arguments, context.tool_call_id)
        return verdict.outcome != "invoke"

    def rule(**arguments: Any) -> Awaitable[bool]:
        return needs_approval(context_for(defaults | arguments))

    async def call(**arguments: Any) -> Any:
        context = context_for(arguments)
        agent = context.agent
        is_enabled = tool.is_enabled(context, agent) if callable(tool.is_enabled) else tool.is_enabled
        if not await _settled(is_enabled):
            raise ToldFailure(_DISABLED)
        before = sdk.ToolInputGuardrailData(context, agent)
        await guard(tool.tool_input_guardrails, before, sdk.ToolInputGuardrailTripwireTriggered)
        result = await invoke(context)
        after = sdk.ToolOutputGuardrailData(context, agent, result)
        await guard(tool.tool_output_guardrails, after, sdk.ToolOutputGuardrailTripwireTriggered)
        return result

    definition = getattr(tool, "__wrapped__", None)
    defaults = _defaults_of(definition)
    # OpenAI's strict schemas require every argument, though the tool does not.
    required = [name for name in tool.params_json_schema.get("required", ()) if name not in defaults]
    schema = tool.params_json_schema | {"required": required}
    approval = rule if callable(tool.needs_approval) else bool(tool.needs_approval)
    return ForeignTool(call, tool.description, schema, definition, approval=approval)


def _defaults_of(definition: Callable[..., Any] | None) -> dict[str, Any]:
    parameters = inspect.signature(definition).parameters.values() if definition else ()
    return {
        each.name: each.default
        for each in parameters
        if each.default is not each.empty and type(each.default).__name__ != "FieldInfo"
    }


def _refused(error: Any) -> ToldFailure:
    problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    return ToldFailure(f"Its arguments are not valid. {'; '.join(problems)}")


async def _settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _call_id() -> str:
    return f"call_{uuid.uuid4().hex}"


_ADAPTERS: dict[str, Callable[[Any], ForeignTool]] = {
    "agents.FunctionTool": _of_openai,
    "langchain_core.BaseTool": _of_langchain,
    "pydantic_ai.Tool": _of_pydantic_ai,
}
