"""PTC-Lisp: a bounded Clojure subset that runs inside a Python process."""

from typing import TYPE_CHECKING

from .lazy import exports

if TYPE_CHECKING:
    from .embedding import Compiled as Compiled
    from .embedding import Result as Result
    from .embedding import Session as Session
    from .embedding import compile as compile
    from .embedding import run as run
    from .embedding import run_async as run_async
    from .errors import LispError as LispError
    from .errors import PtcError as PtcError
    from .errors import ToolCall as ToolCall
    from .interop.frameworks import tool_context as tool_context
    from .interop.host_tools import FunctionTool as FunctionTool
    from .interop.host_tools import tool as tool
    from .limits import Limits as Limits
    from .prompting import prompt as prompt

# The locals of this package and of those in it count towards a program's memory.
HOLDS_PROGRAM_VALUES = True

_MODULES = {
    ".embedding": "Compiled Result Session compile run run_async",
    ".errors": "LispError PtcError ToolCall",
    ".interop.frameworks": "tool_context",
    ".interop.host_tools": "FunctionTool tool",
    ".limits": "Limits",
    ".prompting": "prompt",
}
if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__, __getattr__, __dir__ = exports(__name__, _MODULES)
