"""What agent frameworks put around a tool: the context that they inject, and the exceptions that steer them.

Their classes are known by package and name, so that none of them is imported for a host that uses none.
"""

import sys
import typing
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from types import FunctionType
from typing import Any

# After these the framework asks someone, and then makes the same call again.
_PAUSES = {"langgraph.GraphInterrupt", "pydantic_ai.ApprovalRequired", "pydantic_ai.CallDeferred"}
_CONTROL_FLOW = _PAUSES | {
    "agents.InputGuardrailTripwireTriggered",
    "agents.MaxTurnsExceeded",
    "agents.OutputGuardrailTripwireTriggered",
    "agents.ToolInputGuardrailTripwireTriggered",
    "agents.ToolOutputGuardrailTripwireTriggered",
    "langgraph.GraphBubbleUp",
    "ptclisp.PassingThrough",
    "pydantic_ai.RunCancelled",
    "pydantic_ai.SkipToolExecution",
    "pydantic_ai.ToolRetriesExceeded",
    "pydantic_ai.UsageLimitExceeded",
}
# These hold words for the model. They fail the call, so that the model also hears of the program's writes.
_FOR_THE_MODEL = {
    "langchain_core.ToolException",
    "ptclisp.ToldFailure",
    "pydantic_ai.ModelRetry",
    "pydantic_ai.ToolFailed",
}
_TOOLS = {"agents.FunctionTool", "langchain_core.BaseTool", "pydantic_ai.Tool"}
_INJECTED = {
    "agents.RunContextWrapper",
    "langchain_core.InjectedToolArg",
    "langchain_core.RunnableConfig",
    "langchain_core._DirectlyInjectedToolArg",
    "pydantic_ai.RunContext",
}

_CONTEXT: ContextVar[Any] = ContextVar("tool_context", default=None)
# Whether the host has approved the call in hand. None outside the Kernel, which alone can tell.
IS_APPROVED: ContextVar[bool | None] = ContextVar("is_approved", default=None)


class ToldFailure(Exception):
    """A call failed, in words that are meant for the model."""


class PassingThrough(Exception):
    """Ends the program as a framework's own exception would. The reason is its `__cause__`."""


@contextmanager
def tool_context(context: Any) -> Iterator[None]:
    """Within this, tools get `context` for the parameters that their framework would fill.

    It is a `RunContext`, a `RunContextWrapper` or a `ToolRuntime`, or else a dict by parameter name.
    """
    token = _CONTEXT.set(_CONTEXT.get() if context is None else context)
    try:
        yield
    finally:
        _CONTEXT.reset(token)


@lru_cache(maxsize=128)
def class_names(kind: type) -> frozenset[str]:
    """Each class that it derives from, as `package.Name`."""
    return frozenset(f"{str(each.__module__).partition('.')[0]}.{each.__name__}" for each in kind.__mro__)


def is_foreign_tool(candidate: object) -> bool:
    return type(candidate) is not FunctionType and not class_names(type(candidate)).isdisjoint(_TOOLS)


def is_control_flow(error: BaseException | None) -> bool:
    return not class_names(type(error)).isdisjoint(_CONTROL_FLOW)


def is_pause(error: BaseException) -> bool:
    return not class_names(type(error)).isdisjoint(_PAUSES)


def is_for_the_model(error: BaseException) -> bool:
    return not class_names(type(error)).isdisjoint(_FOR_THE_MODEL)


def injection_mark(annotation: Any) -> Any:
    """The class or object in an annotation which says that a framework fills the parameter, or None."""
    origin = typing.get_origin(annotation)
    for part in (origin or annotation, *typing.get_args(annotation)):
        if not _names_of(part).isdisjoint(_INJECTED):
            return part
        if typing.get_origin(part) and (mark := injection_mark(part)) is not None:
            return mark
    return None


def injected_arguments(marks: Mapping[str, Any], optional: typing.Container[str] = ()) -> dict[str, Any]:
    """The value of each marked parameter. One that is `optional` is left out if there is none."""
    arguments = {}
    for name, mark in marks.items():
        value = _injected(name, mark)
        if value is not None:
            arguments[name] = value
        elif name not in optional:
            raise ToldFailure(
                f"Its parameter {name} is filled by a framework, and the host gave no context for it. "
                "That takes ptclisp.tool_context(...), or context= of a ProgramTool."
            )
    return arguments


def given_context(class_name: str) -> Any:
    """The host's context, if it is of that class."""
    context = _CONTEXT.get()
    return context if class_name in class_names(type(context)) else None


def run_context() -> Any:
    """Pydantic AI's `RunContext`: the one that the host gave, or else that of the run under way."""
    context = given_context("pydantic_ai.RunContext")
    runs = sys.modules.get("pydantic_ai._run_context")
    if context is None and runs:
        context = runs.get_current_run_context()
    if context is not None and context.tool_call_approved and IS_APPROVED.get() is False:
        # What was approved is one call of the program, and not all that it goes on to make.
        from dataclasses import replace

        return replace(context, tool_call_approved=False)
    return context


def runnable_config() -> Any:
    """LangChain's settings for the step under way."""
    configs = sys.modules.get("langchain_core.runnables.config")
    return configs.ensure_config() if configs else None


def outer_call_id() -> str | None:
    """Names the framework's call that a program serves. It is the same when that call is made again."""
    context = _CONTEXT.get() or run_context()
    step = (runnable_config() or {}).get("configurable", {}).get("checkpoint_ns")
    call_id = getattr(context, "tool_call_id", None)
    # One step may hold several calls, and a model may give the calls of two users one ID.
    scope = step or getattr(run_context(), "conversation_id", None)
    return "/".join(filter(None, [scope, call_id])) if step or call_id else None


def _names_of(mark: Any) -> frozenset[str]:
    return class_names(mark if isinstance(mark, type) else type(mark))


def _injected(name: str, mark: Any) -> Any:
    context = _CONTEXT.get()
    if isinstance(context, Mapping) and name in context:
        return context[name]
    names = _names_of(mark)
    if "pydantic_ai.RunContext" in names:
        return run_context()
    if "agents.RunContextWrapper" in names:
        return given_context("agents.RunContextWrapper")
    if "langchain_core.RunnableConfig" in names:
        return runnable_config()
    runtime = given_context("langgraph.ToolRuntime")
    if runtime is None or "langgraph.ToolRuntime" in names:
        return runtime
    if "langgraph.InjectedStore" in names:
        return runtime.store
    if "langchain_core.InjectedToolCallId" in names:
        return runtime.tool_call_id
    if "langgraph.InjectedState" not in names:
        return None
    field = getattr(mark, "field", None)
    if field is None:
        return runtime.state
    return runtime.state.get(field) if isinstance(runtime.state, Mapping) else getattr(runtime.state, field)
