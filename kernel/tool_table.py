"""An environment's tools as the language sees them. Each is made when a program first names it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from ptclisp.engine import Tool, ToolContract

from .capability import ByToolName, Capability
from .inventory import ToolListing


class Route(NamedTuple):
    """A tool that the Kernel itself serves, as `serve(scope, rt, arguments)`.

    One that `is_silent` leaves no event, since the names of the routes in a trace are a closed set.
    """

    serve: Callable[..., Any]
    doc: str
    in_missions: bool
    is_silent: bool = False


# Gives the function that calls this route or capability.
Connect = Callable[[str, Route | Capability], Callable[..., Any]]


class GrantedTools:
    """What runs share of the tools, whatever their data. Without `envelopes`, calls have no contracts."""

    def __init__(
        self, routes: Mapping[str, Route], capabilities: Mapping[str, Capability], envelopes: bool | None
    ) -> None:
        self.by_name = ByToolName({**routes, **capabilities})
        self.listing = ToolListing(capabilities)
        self._envelopes = envelopes
        self._contracts: dict[str, ToolContract] = {}

    def contract(self, capability: Capability) -> ToolContract | None:
        if self._envelopes is not None and capability.name not in self._contracts:
            described = capability.describe()
            schemas = described["input_schema"], described["output_schema"]
            self._contracts[capability.name] = ToolContract(*schemas, gives_envelopes=self._envelopes)
        return self._contracts.get(capability.name)

    @cached_property
    def descriptions(self) -> dict[str, str]:
        return {
            name: granted.doc if type(granted) is Route else granted.description
            for name, granted in self.by_name.items()
        }


class ToolTable(Mapping[str, Tool]):
    def __init__(self, granted: GrantedTools, connect: Connect) -> None:
        self._granted = granted
        self._connect = connect
        self._tools: dict[str, Tool] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._granted.by_name)

    def __len__(self) -> int:
        return len(self._granted.by_name)

    def __contains__(self, name: Any) -> bool:
        return name in self._granted.by_name

    def __getitem__(self, name: str) -> Tool:
        if name not in self._tools:
            key = self._granted.by_name.key_for(name)
            if key is None:
                raise KeyError(name)
            self._tools[name] = self._made(key)
        return self._tools[name]

    def descriptions(self, with_hidden: bool) -> Mapping[str, str]:
        return self._granted.descriptions if with_hidden else self._granted.listing.descriptions

    def _made(self, name: str) -> Tool:
        granted = self._granted.by_name[name]
        call = self._connect(name, granted)
        if type(granted) is Route:
            return Tool(name, call, granted.doc)
        doc = granted.description
        if self._granted.listing.overview:  # then no prompt has said it
            doc = f"{doc}\nEffect: {granted.effect}".lstrip()
        return Tool(name, call, doc, granted.usage, self._granted.contract(granted))
