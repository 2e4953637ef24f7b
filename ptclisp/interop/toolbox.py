"""The tools of one `run`, and the record of their calls."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import cached_property
from time import perf_counter
from typing import Any

from ..errors import LispError, ToolCall, Write
from ..runtime.budgets import Runtime
from ..runtime.tools import Raised, Tool
from ..values.types import Value
from .frameworks import is_control_flow
from .function_contracts import contract_for
from .host_data import from_python, record_copy
from .host_tools import FunctionTool, ToolLike, tool
from .parameters import SHORT

_RECORDED_CALLS = 10_000
_RECORDED_BYTES = 32_000_000
_UNFINISHED = "The program ended during this call."
# The fields of a `ToolCall` that are known at its end.
_DURATION = ToolCall._fields.index("duration_ms")
_ERROR = ToolCall._fields.index("error")


class Toolbox(Mapping[str, Tool]):
    """Functions become tools when a program asks for them. `-` in a name also finds `_`."""

    __slots__ = ("_tools", "calls", "functions", "room", "unrecorded", "waits")

    def __init__(self, functions: Mapping[str, ToolLike], waits: Any = None) -> None:
        self.functions = functions
        self.waits = waits
        # The fields of each `ToolCall`. Those are made when a host asks for them.
        self.calls: list[list[Any]] = []
        # The calls of each tool that came after the record was full.
        self.unrecorded: dict[str, int] = {}
        # The bytes of arguments that may still be recorded.
        self.room = _RECORDED_BYTES
        self._tools: dict[str, _HostTool] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.functions)

    def __len__(self) -> int:
        return len(self.functions)

    def get(self, name: str, default: Any = None) -> Any:  # type: ignore[override]
        if name not in self._tools:
            if name not in self.functions and name.replace("-", "_") not in self.functions:
                return default
            self._tools[name] = _HostTool(self, self._adapted(name))
        return self._tools[name]

    def _adapted(self, name: str) -> FunctionTool:
        spelled = name if name in self.functions else name.replace("-", "_")
        return tool(self.functions[spelled], name=name)

    def __contains__(self, name: Any) -> bool:
        return self.get(name) is not None

    def __getitem__(self, name: str) -> Tool:
        if name not in self:
            raise KeyError(name)
        return self.get(name)

    def descriptions(self, with_hidden: bool = True) -> dict[str, str]:
        """For a search, which reads no tool's annotations."""
        return {name: tool(function).description for name, function in self.functions.items()}

    def recorded(self) -> list[ToolCall]:
        return list(map(ToolCall._make, self.calls))

    def writes(self) -> list[Write]:
        """The calls so far of tools that are not known to only read."""
        called = {call.name for call in self.recorded()} | self.unrecorded.keys()
        writers = {name for name in called if self._adapted(name).effect == "write"}
        calls = (call for call in self.recorded() if call.name in writers)
        writes = [Write(call.name, call.arguments, in_doubt=call.error is not None) for call in calls]
        writes += [Write(name, times=count) for name, count in self.unrecorded.items() if name in writers]
        return writes

    def started_waits(self) -> Any:
        if self.waits is None:
            from .waiting import Waits

            self.waits = Waits(None)
        return self.waits

    def close(self) -> None:
        """Cancel the async calls that are still under way."""
        self._tools.clear()
        if self.waits:
            self.waits.close()


class _HostTool(Tool):
    """Calls one function for a toolbox, and records each call there."""

    def __init__(self, box: Toolbox, adapted: FunctionTool) -> None:
        self.box = box
        self.tool = adapted
        self.name = adapted.name
        self.doc = adapted.description
        self.function = adapted.invoke if adapted.parameters.injected else adapted.function
        self.parameters = adapted.parameters
        self.approval = adapted.approval
        self.contract = contract_for(self.parameters)
        if not self.parameters.is_plain:
            _ = self.tool.checker  # annotations that cannot be read are refused before any call

    @property
    def label(self) -> str:
        return f"tool/{self.name}"

    @cached_property
    def usage(self) -> str:  # type: ignore[override]
        from .tool_usage import usage

        return usage(self.name, self.tool.input_schema, self.tool.output_schema)

    def call(self, rt: Runtime, given: Value) -> Value:  # type: ignore[override]
        box = self.box
        arguments = recorded = self.parameters.simple_keywords(given)
        if arguments is not None:
            box.room -= SHORT * len(arguments)
        else:
            arguments, recorded = self.converted(rt, given)
        if self.approval:
            self.require_leave(rt, arguments)
        # It is on record from its start, since a `pmap` that fails does not wait for its other calls.
        entry = [self.name, recorded if box.room >= 0 else None, 0.0, _UNFINISHED]
        if len(box.calls) < _RECORDED_CALLS:
            box.calls.append(entry)
        else:
            box.unrecorded[self.name] = box.unrecorded.get(self.name, 0) + 1
        problem = None
        started = perf_counter()
        try:
            result = rt.outside(_attempt, self.function, arguments)
            return (type(result) is dict and record_copy(result)) or self.imported(rt, result)
        except LispError as error:
            problem = error.message
            raise
        finally:
            entry[_DURATION] = (perf_counter() - started) * 1000
            entry[_ERROR] = problem

    def require_leave(self, rt: Runtime, arguments: dict[str, Any]) -> None:
        """Nothing is recorded here, so there is no way to wait for an approval and go on."""
        try:
            verdict = self.tool.needs_approval(arguments)
            if isinstance(verdict, Awaitable):
                verdict = rt.outside(self.box.started_waits().result, verdict, rt)
            if type(verdict) is Raised:
                raise verdict.error
            is_needed = bool(verdict)
        except Exception as error:
            if isinstance(error, LispError) and error.reason in ("timeout", "cancelled"):
                raise
            raise _tool_error(f"The approval function of {self.label}", error) from error
        if is_needed:
            message = (
                f"{self.label} needs approval, and was not called. Only a recorded run can wait for one."
            )
            raise LispError("approval_required", message)

    def converted(self, rt: Runtime, given: Value) -> tuple[Any, Any]:
        """The keyword arguments, and plain data for the record. They share nothing that a tool can change."""
        try:
            plain, size = self.tool.exported(rt, given, rt.limits.memory_bytes // 4)
        except LispError as error:
            raise error.reword(before=f"{self.label}: ") from None
        try:
            arguments = self.tool.keywords(plain, rt)
        except LispError as error:
            if error.reason == "type_error":
                from .tool_usage import call_text

                error.reword(after=f" Write {call_text(self.name, self.tool.input_schema)}.")
            raise
        self.box.room -= size
        return arguments, plain

    def imported(self, rt: Runtime, result: Any) -> Value:
        if type(result) is not dict and isinstance(result, Awaitable):
            result = rt.outside(self.box.started_waits().result, result, rt)
        if type(result) is Raised:
            raise _tool_error(self.label, result.error) from result.error
        try:
            return from_python(result, rt, is_result=True)
        except LispError as error:
            raise error.reword(before=f"{self.label}: ") from None
        except Exception as error:  # a record's own code, such as `model_dump`
            raise _tool_error(self.label, error) from error


def _attempt(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    try:
        return function(**arguments)
    except Exception as error:
        return Raised(error)


def _tool_error(label: str, cause: Exception) -> LispError:
    if is_control_flow(cause):  # it ends the program, and is raised to the host in this error's place
        return LispError("tool_error", f"{label} raised {type(cause).__name__}.").final()
    problem = f"{cause} was not found" if isinstance(cause, KeyError) else str(cause)
    return LispError("tool_error", f"{label} failed").reword(
        private=f": {problem[:2000]}" if problem else "."
    )
