"""A Pydantic AI agent's tools as capabilities. Each call goes through the agent's own tool manager."""

import asyncio
import copy
from collections.abc import Mapping
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext, ToolDefinition, ToolDenied, ToolReturn
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError
from pydantic_ai.messages import ToolCallPart, UserContent, is_multi_modal_content
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

from ptclisp.convert import to_arguments
from ptclisp.engine import PassingThrough, ToldFailure, is_control_flow

from ...kernel import Capability, CapabilityError
from ...kernel.capability import capability_name
from ...kernel.execution.call import Call

_FILE_SHOWN = "A file, which you are shown with this program's result."


class NestedCalls:
    """The calls of one program. `content` is what they had for the model beside their values."""

    def __init__(
        self, context: RunContext[Any], toolset: AbstractToolset[Any], tools: Mapping[str, ToolsetTool[Any]]
    ) -> None:
        assert context.tool_manager is not None
        self._context = context
        # The copy shares the sets in which the agent counts each tool's retries.
        self._manager = replace(context.tool_manager, toolset=toolset, tools=dict(tools))
        is_sequential = self._manager.get_parallel_execution_mode() == "sequential"
        is_sequential |= any(tool.tool_def.sequential for tool in tools.values())
        self._turn = asyncio.Lock() if is_sequential else nullcontext()
        self._under_way = 0
        self.content: list[UserContent] = []
        self.asked_for_retry: set[str] = set()  # by the names of capabilities

    async def make(self, name: str, call: Call) -> Any:
        try:
            async with self._turn:
                result = await self._counted(ToolCallPart(name, call.accepted, call.key), call)
        except ToolRetryError as error:
            self.asked_for_retry.add(call.capability.name)
            raise ToldFailure(str(error)) from error
        except ToolFailedError as error:
            raise ToldFailure(str(error)) from error
        except Exception as error:
            if is_control_flow(error):
                raise
            raise PassingThrough from error  # as it would from a direct call, it ends the agent's run
        if isinstance(result, ToolDenied):
            raise CapabilityError("denied", result.message, kind="capability_denied")
        return self._value_of(result)

    async def _counted(self, part: ToolCallPart, call: Call) -> Any:
        """The agent counts a call once it has succeeded, but checks its limit only for direct ones."""
        if limits := self._context.usage_limits:
            projected = copy.copy(self._context.usage)
            projected.tool_calls += self._under_way + 2  # this call, and that of the program
            limits.check_before_tool_call(projected)
        is_approved = call.standing == "approved"
        metadata = self._context.tool_call_metadata if is_approved else None
        self._under_way += 1
        try:
            return await self._manager.handle_call(part, approved=is_approved, metadata=metadata)
        finally:
            self._under_way -= 1

    def _value_of(self, result: Any) -> Any:
        if isinstance(result, ToolReturn):
            content = result.content or ()
            self.content += [content] if isinstance(content, str) else content
            result = result.return_value
        if type(result) is list and any(map(is_multi_modal_content, result)):
            return [self._value_of(item) for item in result]
        if is_multi_modal_content(result):
            self.content.append(result)
            return _FILE_SHOWN
        return result


NESTED_CALLS: ContextVar[NestedCalls] = ContextVar("nested_calls")


class FoldedTool(Capability):
    """It holds nothing of any run, so a Kernel that has it serves them all."""

    keeps_exact_values = True

    def __init__(self, definition: ToolDefinition) -> None:
        only_reads = definition.annotations is not None and definition.annotations.read_only
        super().__init__(
            capability_name(definition.name),
            dict,  # `invoke` takes its place
            description=definition.description or "",
            input_schema=definition.parameters_json_schema,
            output_schema=definition.return_schema or None,
            effect="read" if only_reads else "write",
            inline=True,
        )
        self._tool_name = definition.name

    def accept(self, rt: Any, given: Any, arguments: dict[str, Any]) -> Any:
        """The program's own values, since JSON would round a decimal. The agent validates them."""
        exact, _ = to_arguments(self.spelled(rt, given), rt.limits.memory_bytes, rt)
        return exact

    def check_result(self, value: Any) -> None:
        """The schema only describes the result."""

    def invoke(self, call: Call) -> Any:
        return NESTED_CALLS.get().make(self._tool_name, call)
