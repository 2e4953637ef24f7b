"""PTC-Lisp: a bounded Clojure subset that runs inside a Python process."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .embedding import Compiled, Result, Session, compile, run, run_async
    from .errors import LispError
    from .host_tools import FunctionTool, tool
    from .limits import Limits
    from .prompting import prompt
    from .toolbox import ToolCall

__all__ = [
    "Compiled",
    "FunctionTool",
    "Limits",
    "LispError",
    "Result",
    "Session",
    "ToolCall",
    "compile",
    "prompt",
    "run",
    "run_async",
    "tool",
]

# The locals of this package and of those in it count towards a program's memory.
HOLDS_PROGRAM_VALUES = True

_HOMES = {
    "FunctionTool": "host_tools",
    "tool": "host_tools",
    "Limits": "limits",
    "LispError": "errors",
    "ToolCall": "toolbox",
    "prompt": "prompting",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the parts that need no interpreter start without it, and without its libraries.
    if name not in __all__:
        raise AttributeError(f"module 'ptclisp' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES.get(name, 'embedding')}", __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
