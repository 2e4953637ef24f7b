"""The shipped libraries. Each is one file, `ID.clj`, and depends on the libraries that it calls."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptclisp.engine import Component

# The locals of this layer are the host's, and do not count towards a program's memory.
HOLDS_PROGRAM_VALUES = False

_FOLDER = Path(__file__).parent


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _FOLDER.glob("*.clj")))


@cache
def load(name: str) -> "Component":
    """The library of that ID. Raises KeyError if none is shipped."""
    from ptclisp.engine import Component, referenced_namespaces

    if name not in names():
        raise KeyError(name)
    source = (_FOLDER / f"{name}.clj").read_text(encoding="utf-8")
    needs = sorted(referenced_namespaces(source).intersection(names()) - {namespace_of(source)})
    return Component(name, source, tuple(needs), f"<library {name}>")


def closure(selected: Iterable[str], replaced: Collection[str] = ()) -> "list[Component]":
    """These libraries and all that they need, but for the needs that are `replaced`."""
    found: dict[str, Component] = {}
    pending = list(selected)
    for name in pending:
        if name not in found:
            found[name] = load(name)
            pending += (needed for needed in found[name].dependencies if needed not in replaced)
    return list(found.values())


def namespace_of(source: str) -> str | None:
    """The name in a component's opening `ns` form."""
    match = re.match(r'(?:[\s,]|;.*)*+\(\s*ns\s+([^\s()"{;]+)', source)
    return match and match[1]
