"""The tools of one `run`, and the record of their calls."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

from .convert import from_python, to_arguments
from .errors import LispError
from .runtime import Runtime
from .tools import Tool
from .values import Value

Tools = Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]]

_RECORDED_CALLS, _RECORDED_BYTES = 10_000, 32_000_000
_SCALARS = {str, int, float, bool, type(None)}


class ToolCall(NamedTuple):
    name: str
    # None once the record has grown large.
    arguments: dict[str, Any] | None
    duration_ms: float
    error: str | None


def named(tools: Tools | None) -> Mapping[str, Callable[..., Any]]:
    """A list of functions is named after them, with `-` for `_`."""
    if tools is None or type(tools) is dict or isinstance(tools, Mapping):
        return tools or {}  # type: ignore[return-value]
    functions = {}
    for function in tools:
        name = getattr(getattr(function, "func", function), "__name__", "").replace("_", "-")
        if not name or name == "<lambda>" or name in functions:
            raise TypeError(f"{function!r} has no name of its own. Give the tools as a dict of names.")
        functions[name] = function
    return functions


class Toolbox(Mapping[str, Tool]):
    """Functions become tools when a program asks for them. `-` in a name also finds `_`."""

    def __init__(self, functions: Mapping[str, Callable[..., Any]], waits: Any = None) -> None:
        self.functions, self.waits = functions, waits
        self.calls: list[ToolCall] = []
        self._room = _RECORDED_BYTES
        self._tools: dict[str, Tool] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.functions)

    def __len__(self) -> int:
        return len(self.functions)

    def get(self, name: str, default: Any = None) -> Any:  # type: ignore[override]
        return self._tools.get(name) or super().get(name, default)

    def __getitem__(self, name: str) -> Tool:
        if name not in self._tools:
            from .host_tools import describe_function

            function = self.functions[name if name in self.functions else name.replace("-", "_")]
            about = describe_function(function)
            call = partial(self._call, name, function, about.arguments)
            self._tools[name] = Tool(name, call, about.doc, f"(tool/{name} {about.usage}")
        return self._tools[name]

    def _call(self, name: str, function: Any, bind: Any, rt: Runtime, given: Value) -> Value:
        label = f"tool/{name}"
        try:
            plain, size = to_arguments(given, rt.limits.memory_bytes // 4, rt)
            arguments = bind(plain, label)
        except LispError as error:
            if error.reason == "type_error":
                raise error.reword(after=f" Write {self[name].usage.partition(' -> ')[0]}.") from None
            raise error.reword(before=f"{label}: ") from None
        self._room -= size
        if self._room < 0:
            plain = None
        elif not _SCALARS.issuperset(map(type, plain.values())):
            plain = to_arguments(given, size, rt)[0]  # the tool may change its own
        started, problem = perf_counter(), None
        try:
            result = rt.outside(_attempt, function, arguments)
            if type(result) is not dict and isinstance(result, Awaitable):
                result = rt.outside(self._waits().result, result, rt)
            if type(result) is Raised:
                raise _tool_error(label, result.error) from result.error
            try:
                return from_python(result, rt)
            except LispError as error:
                raise error.reword(before=f"{label}: ") from None
            except Exception as error:  # a record's own code, such as `model_dump`
                raise _tool_error(label, error) from error
        except LispError as error:
            problem = error.message
            raise
        finally:
            if len(self.calls) < _RECORDED_CALLS:
                self.calls.append(ToolCall(name, plain, (perf_counter() - started) * 1000, problem))

    def _waits(self) -> Any:
        if self.waits is None:
            from .waiting import Waits

            self.waits = Waits(None)
        return self.waits

    def close(self) -> None:
        """Cancel the async calls that are still under way."""
        self._tools.clear()
        if self.waits:
            self.waits.close()


class Raised(NamedTuple):
    """A tool's own exception, kept apart from those of the evaluation around it."""

    error: Exception


def _attempt(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    try:
        return function(**arguments)
    except Exception as error:
        return Raised(error)


def _tool_error(label: str, cause: Exception) -> LispError:
    problem = f"{cause} was not found" if isinstance(cause, KeyError) else str(cause)
    return LispError("tool_error", f"{label} failed").reword(
        private=f": {problem[:2000]}" if problem else "."
    )
