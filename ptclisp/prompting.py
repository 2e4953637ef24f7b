"""The text that tells a model how to write PTC-Lisp."""

from textwrap import indent

from .embedding import Data
from .host_data import share
from .library.declare import BUILTINS, SPECIAL_FORMS
from .toolbox import Toolbox, Tools, named
from .values import MAPS, Value

_RULES = """\
Write PTC-Lisp: a safe, eager subset of Clojure. Send the program alone, with no Markdown fence.
- The last form's value is the result. (return v) ends early, (fail v) gives up, println records a line.
- Call a tool as (tool/name {:arg value}). Read given values as data/name. pmap overlaps tool calls.
- A data/name that was not given is an error; write (or data/days 7) for one that is optional.
- :user-id finds "user-id" and "user_id" too, so keywords work on JSON. A string key is exact.
- / gives floats; use quot for integers. 19.99M and (bigdec x) are exact decimals, for money.
- Every sequence is a vector. Maps and sets iterate in key order.
- There is no try, atom, macro, eval, I/O or randomness. Bound (range) and iterate directly with take.
- (doc name) prints how to call a function, and (describe x) summarises a value's shape."""


def language_card() -> str:
    """The rules that differ from Clojure, and the name of every form and function."""
    names = dict.fromkeys(entry.name for entry in BUILTINS.values())
    return f"{_RULES}\nForms: {' '.join(SPECIAL_FORMS)}\nFunctions: {' '.join(names)}"


def _shape(value: Value, depth: int = 0) -> str:
    """The types in a value, taking a vector's first item for all. No value is shown."""
    if type(value) is list:
        return f"[{_shape(value[0], depth + 1) if value and depth < 4 else ':any'}]"
    # A map with many keys is keyed by data, which is no more to be shown than its values.
    if type(value) in MAPS and depth < 4 and len(value) <= 30 and all(type(key) is str for key in value):
        return "{" + ", ".join(f"{key} {_shape(item, depth + 1)}" for key, item in value.items()) + "}"
    return {str: ":string", int: ":int", float: ":float", bool: ":bool", dict: ":map"}.get(
        type(value), ":any"
    )


def prompt(*, tools: Tools | None = None, data: Data | None = None) -> str:
    """For a model's prompt: the language card, each tool's usage and docstring, and the shape of the data."""
    sections = [language_card()]
    if toolbox := Toolbox(named(tools)):
        lines = (
            line for tool in toolbox.values() for line in [tool.usage, *indent(tool.doc, "  ").splitlines()]
        )
        sections.append("\n".join(["Tools (? marks what may be left out):", *lines]))
    if data:
        sections.append(
            "\n".join(["Data:", *(f"data/{name} {_shape(share(x))}" for name, x in data.items())])
        )
    return "\n\n".join(sections)
