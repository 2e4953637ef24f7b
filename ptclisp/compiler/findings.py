"""What a survey knows of a program's values, and what it notes for the checks.

A value that is known is held as itself: a constant, a function, or a map or vector whose parts may be any of
the classes here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import Site
from ..interop.contracts import Route


class Unknown:
    """Nothing is known of this value."""


UNKNOWN = Unknown()
# What a form gives if it ends the program, so that nothing after it is reached.
NEVER = Unknown()


class ResultPart(NamedTuple):
    """A tool's result, or the part of it at the end of `route`. `sites` has where each field is read."""

    tool: str
    route: Route = ()
    sites: tuple[Site | None, ...] = ()
    # The conditions under which it is read.
    guards: tuple["Guard", ...] = ()


class Many(NamedTuple):
    """A sequence of items that are all like `item`."""

    item: Any


class Guard(NamedTuple):
    """The code in hand runs only if this part is there, or only if it is not."""

    part: ResultPart
    is_present: bool


class Defined(NamedTuple):
    """What `def` gives a name, which may not be settled until the whole program has been seen."""

    name: str


@dataclass
class Box:
    """A local function of `letfn` or a named `fn`, which is used before it is made."""

    content: Any = UNKNOWN


class Invocation(NamedTuple):
    callee: Any
    given: int
    site: Site
    # The builtin that makes the call, unless the program does.
    through: str = ""


class ToolUse(NamedTuple):
    name: str
    arguments: Any
    site: Site


class DataUse(NamedTuple):
    name: str
    site: Site
    is_conditional: bool


@dataclass(eq=False)
class Region:
    """The top level, one function, or the body of a `try`: code that runs together, and what it does."""

    calls: list[Invocation] = field(default_factory=list)
    tools: list[ToolUse] = field(default_factory=list)
    data: list[DataUse] = field(default_factory=list)


class Made(NamedTuple):
    """A function that the program makes. `function` has its arities, and must never be run."""

    function: Any
    regions: list[Region]
    gives: Any = UNKNOWN


class Findings:
    def __init__(self) -> None:
        self.top = Region()
        self.regions = [self.top]
        # Where running starts.
        self.entries = [self.top]
        self.definitions: dict[str, list[Any]] = {}
        self.fields: list[ResultPart] = []
        # The parts of results, by tool and route, that the program does not take for granted.
        self.tested: set[tuple[str, Route]] = set()
        # Those whose kind it asks about.
        self.probed: set[tuple[str, Route]] = set()
        self.tested_data: set[str] = set()
        # Whether some function may be called under a `catch`.
        self.may_catch = False

    def meanings(self, callee: Any) -> list[Any]:
        """Each value that the program itself may give to a callee."""
        if type(callee) is Box:
            return [callee.content]
        return self.definitions.get(callee.name, []) if type(callee) is Defined else [callee]

    def called(self) -> list[Region]:
        """The entries, and the functions that they are seen to call with no `catch` on the way."""
        reached = dict.fromkeys(self.entries)
        pending = list(self.entries)
        while pending:
            for region in self._called_from(pending.pop()):
                if region not in reached:
                    reached[region] = None
                    pending.append(region)
        return list(reached)

    def _called_from(self, region: Region) -> Iterator[Region]:
        for call in region.calls:
            for meaning in self.meanings(call.callee):
                if type(meaning) is Made:
                    yield from meaning.regions

    def uncaught(self) -> list[Region]:
        """The code in which an error would end a program: this one, or a later one that calls it."""
        return self.called() if self.may_catch else self.regions
