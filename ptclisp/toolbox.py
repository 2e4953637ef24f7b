"""The tools of one `run`, and the record of their calls."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from time import perf_counter
from typing import Any, NamedTuple

from .convert import to_arguments
from .errors import LispError
from .host_data import from_python, record_copy
from .host_tools import describe_function
from .runtime import Runtime
from .tools import Tool
from .values import SCALARS, Keyword, Value

Tools = Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]]

_RECORDED_CALLS, _RECORDED_BYTES = 10_000, 32_000_000
# An argument of up to this many characters is passed as it is, and counted as this many bytes.
_SHORT = 1000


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

    __slots__ = ("_tools", "calls", "functions", "room", "waits")

    def __init__(self, functions: Mapping[str, Callable[..., Any]], waits: Any = None) -> None:
        self.functions, self.waits = functions, waits
        # The fields of each `ToolCall`. Those are made when a host asks for them.
        self.calls: list[tuple[Any, ...]] = []
        # The bytes of arguments that may still be recorded.
        self.room = _RECORDED_BYTES
        self._tools: dict[str, Tool] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.functions)

    def __len__(self) -> int:
        return len(self.functions)

    def get(self, name: str, default: Any = None) -> Any:  # type: ignore[override]
        if tool := self._tools.get(name):
            return tool
        spelled = name if name in self.functions else name.replace("-", "_")
        if spelled not in self.functions:
            return default
        tool = self._tools[name] = _HostTool(self, name, self.functions[spelled])
        return tool

    def __contains__(self, name: Any) -> bool:
        return self.get(name) is not None

    def __getitem__(self, name: str) -> Tool:
        if (tool := self.get(name)) is None:
            raise KeyError(name)
        return tool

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

    __slots__ = ("about", "box", "function", "unchanged")

    def __init__(self, box: Toolbox, name: str, function: Callable[..., Any]) -> None:
        self.box, self.name, self.function = box, name, function
        self.about = about = describe_function(function)
        self.doc, self.usage = about.doc, f"(tool/{name} {about.usage}"
        self.unchanged: dict[Any, frozenset[type]] = about.unchanged

    @property
    def label(self) -> str:
        return f"tool/{self.name}"

    def call(self, rt: Runtime, given: Value) -> Value:  # type: ignore[override]
        box, unchanged = self.box, self.unchanged
        # A few numbers and short strings of the right types need nothing but their Python names.
        arguments = recorded = {}
        for key, value in given.items() if type(given) is dict else ():
            name = key.others[-1] if type(key) is Keyword else key
            if type(value) not in unchanged.get(name, ()) or (type(value) is str and len(value) > _SHORT):
                break
            arguments[name] = value
        count = len(arguments)
        complete = count == len(unchanged) or arguments.keys() >= self.about.required
        if complete and type(given) is dict and count == len(given):
            box.room -= _SHORT * count
        else:
            arguments, recorded = self.converted(rt, given)
        started, problem = perf_counter(), None
        try:
            result = rt.outside(_attempt, self.function, arguments)
            return (type(result) is dict and record_copy(result)) or self.imported(rt, result)
        except LispError as error:
            problem = error.message
            raise
        finally:
            if len(box.calls) < _RECORDED_CALLS:
                spent = (perf_counter() - started) * 1000
                box.calls.append((self.name, recorded if box.room >= 0 else None, spent, problem))

    def converted(self, rt: Runtime, given: Value) -> tuple[Any, Any]:
        """The keyword arguments, and a copy for the record, since the tool may change its own."""
        try:
            plain, size = to_arguments(given, rt.limits.memory_bytes // 4, rt)
            arguments = self.about.arguments(plain, self.label)
        except LispError as error:
            if error.reason == "type_error":
                raise error.reword(after=f" Write {self.usage.partition(' -> ')[0]}.") from None
            raise error.reword(before=f"{self.label}: ") from None
        self.box.room -= size
        if self.box.room >= 0 and not SCALARS.issuperset(map(type, plain.values())):
            plain = to_arguments(given, size, rt)[0]
        return arguments, plain

    def imported(self, rt: Runtime, result: Any) -> Value:
        if type(result) is not dict and isinstance(result, Awaitable):
            result = rt.outside(self.box.started_waits().result, result, rt)
        if type(result) is Raised:
            raise _tool_error(self.label, result.error) from result.error
        try:
            return from_python(result, rt)
        except LispError as error:
            raise error.reword(before=f"{self.label}: ") from None
        except Exception as error:  # a record's own code, such as `model_dump`
            raise _tool_error(self.label, error) from error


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
