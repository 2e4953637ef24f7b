"""The text that tells a model how to write PTC-Lisp."""

from dataclasses import is_dataclass
from functools import cache
from textwrap import indent
from typing import Any

from .embedding import Data
from .errors import LispError
from .interop.data_shapes import shape
from .interop.host_data import share
from .interop.host_tools import Tools, named
from .interop.tool_overview import is_too_many, tool_overview
from .interop.tool_usage import value_usage as value_usage
from .interop.toolbox import Toolbox
from .library.declare import BUILTINS, SPECIAL_FORMS
from .runtime.tools import Tool

_RULES = """\
Write PTC-Lisp: a safe subset of Clojure. Send the program alone, with no Markdown fence.
- The last form's value is the result. (return v) ends early, (fail v) gives up, println records a line.
- Call a tool as (tool/name {:arg value}). Read given values as data/name. pmap overlaps tool calls.
- A data/name that was not given is an error; write (or data/days 7) for one that is optional.
- :user-id finds "user-id" and "user_id" too, so keywords work on JSON. A string key is exact.
- / gives floats; use quot for integers. 19.99M and (bigdec x) are exact decimals, for money.
- Text counts in code points: "\\r\\n" is two. (re-seq #"\\X" s) gives whole emoji and letters.
- Math, String, BigDecimal and java.time work, in UTC and English. Dates in data are ISO text: parse them.
- A finite sequence is a vector, built at once; only endless ones and lazy-seq are lazy.
- Maps and sets iterate in key order.
- There is no macro, eval or I/O.
- try catches a failed tool call too, but no limit. Outside try, nth past the end gives nil.
- (doc name) prints how to call a function, and (describe x) summarises a value's shape."""


@cache
def language_card() -> str:
    """The rules that differ from Clojure, and the names of the forms and functions that are not Java's."""
    every = dict.fromkeys(entry.name for entry in BUILTINS.values())
    names = [name for name in every if not name[0].isupper() and "." not in name]
    return f"{_RULES}\nForms: {' '.join(SPECIAL_FORMS)}\nFunctions: {' '.join(names)}"


def prompt(*, tools: Tools | None = None, data: Data | None = None) -> str:
    """For a model's prompt: the language card, each tool's usage and docstring, and the shape of the data.

    Of many tools it gives the groups, and says how a program finds the one that it needs.
    """
    sections = [language_card()]
    toolbox = Toolbox(named(tools))
    if toolbox:
        sections.append(f"Tools (? marks what may be left out):\n{_tools_text(toolbox)}")
    if data:
        lines = [f"data/{name} {_data_shape(name, value)}" for name, value in data.items()]
        sections.append("\n".join(["Data:", *lines]))
    return "\n\n".join(sections)


def _tools_text(toolbox: Toolbox) -> str:
    if is_too_many(toolbox, map(_tool_entry, toolbox.values())):
        return tool_overview(toolbox.descriptions())
    return "\n".join(map(_tool_entry, toolbox.values()))


def _tool_entry(tool: Tool) -> str:
    call, *notes = tool.usage.split("\n")
    return "\n".join([call, *indent(tool.doc, "  ").splitlines(), *notes])


def _data_shape(name: str, value: Any) -> str:
    is_record = is_dataclass(value) or hasattr(value, "model_dump") or hasattr(value, "_asdict")
    try:
        return shape(share(value), is_record)
    except LispError as error:
        raise error.reword(before=f"data/{name}: ") from None
