"""Tools, as the language sees them."""

from collections.abc import Callable, Mapping
from typing import Any

from .errors import LispError
from .hints import one_of
from .runtime import Runtime
from .values import MAPS, Code, Function, Keyword, Value


class Tool:
    """`call(rt, arguments)` gets one Lisp map and gives a Lisp value.

    It should convert its arguments first, and then do anything slow inside `rt.outside`.
    """

    __slots__ = ("call", "doc", "name", "usage")

    def __init__(
        self, name: str, call: Callable[[Runtime, Value], Value], doc: str = "", usage: str = ""
    ) -> None:
        self.name, self.call, self.doc, self.usage = name, call, doc, usage


def unknown_tool(name: str, granted: Any) -> LispError:
    advice = one_of(f"tool/{name}", (f"tool/{other}" for other in granted), "Granted")
    return LispError("unknown_tool", f"tool/{name} is not granted here.{advice}")


class ToolCaller(Function):
    """The value of `tool/name`. It holds no authority: it finds the tool in the evaluation that calls it."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def label(self) -> str:
        return f"tool/{self.name}"

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        return self._call

    def _call(self, rt: Runtime, *given: Value) -> Value:
        tools: Mapping[str, Tool] = rt.tools
        if (tool := tools.get(self.name)) is None:
            raise unknown_tool(self.name, tools)
        if len(given) == 1 and (given[0] is None or type(given[0]) in MAPS):
            arguments = given[0] or {}
        elif len(given) % 2 == 0 and all(type(key) is Keyword for key in given[::2]):
            arguments = dict(zip(given[::2], given[1::2]))
        else:
            usage = tool.usage or f"({self.label} {{:name value}})"
            message = f"{self.label} takes one map of named arguments, but got {{}}. Write {usage}."
            raise LispError("type_error", message, given[0] if len(given) == 1 else list(given))
        rt.charge(8)
        try:
            return tool.call(rt, arguments)
        except LispError as error:
            error.from_host = True
            raise
