"""Tools, as the language sees them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..errors import LispError
from ..hints import one_of
from ..values.settling import settled
from ..values.types import MAPS, Code, Function, Keyword, Value
from .budgets import Runtime


class Tool:
    """`call(rt, arguments)` gets one Lisp map and gives a Lisp value.

    It should convert its arguments first, and then do anything slow inside `rt.outside`.
    """

    __slots__ = ("call", "contract", "doc", "name", "usage")

    def __init__(
        self,
        name: str,
        call: Callable[[Runtime, Value], Value],
        doc: str = "",
        usage: str = "",
        contract: Any = None,
    ) -> None:
        self.name = name
        self.call = call
        self.doc = doc
        self.usage = usage
        # A `ToolContract`, if a program's use of this tool is to be checked before it runs.
        self.contract = contract


def unknown_tool(name: str, granted: Any) -> LispError:
    advice = one_of(f"tool/{name}", (f"tool/{other}" for other in granted), "Granted")
    error = LispError("unknown_tool", f"tool/{name} is not granted here.{advice}")
    error.unknown_name = f"tool/{name}"
    return error


class ToolCaller(Function):
    """The value of `tool/name`. It holds no authority: it finds the tool in the evaluation that calls it."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def label(self) -> str:
        return f"tool/{self.name}"

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        return self._call if count == 1 else self._call_with_pairs

    def _call_with_pairs(self, rt: Runtime, *given: Value) -> Value:
        paired = len(given) % 2 == 0 and all(type(key) is Keyword for key in given[::2])
        return self._call(rt, dict(zip(given[::2], given[1::2])) if paired else list(given))

    def _call(self, rt: Runtime, arguments: Value) -> Value:
        if (tool := rt.tools.get(self.name)) is None:
            raise unknown_tool(self.name, rt.tools)
        if type(arguments) not in MAPS and arguments is not None:
            usage = tool.usage.partition("\n")[0] or f"({self.label} {{:name value}})"
            message = f"{self.label} takes one map of named arguments, but got {{}}. Write {usage}."
            raise LispError("type_error", message, arguments)
        arguments = settled(rt, arguments)
        rt.fuel -= 32  # which pays for a small result too
        try:
            return tool.call(rt, arguments or {})
        except LispError as error:
            error.from_host = True
            error.tool = self.name
            raise


class Raised(NamedTuple):
    """A tool's own exception, kept apart from those of the evaluation around it."""

    error: Exception
