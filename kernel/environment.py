"""An environment: the frozen code, data and granted capabilities of the workflow or of one mission."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ptclisp.codec import encode
from ptclisp.engine import Bundle, CallObserver, compile_bundle
from ptclisp.errors import LispError

from .capability import Capability
from .errors import KernelError
from .inventory import Inventory
from .recording.inspection import source_identity
from .tool_table import GrantedTools, Route, ToolTable
from .usage import MODEL_CAPABILITY

# The cached properties that depend on an environment's data.
_FROM_DATA = ("_inventory", "inventory", "model_context", "projection")


class Environment:
    """`mission` is None for the workflow's. Nothing here changes, so runs share it."""

    def __init__(
        self,
        mission: str | None,
        bundle: Bundle,
        data: Mapping[str, Any],
        capabilities: Iterable[Capability],
        routes: Mapping[str, Route],
        limits: Mapping[str, int],
        gives_values: bool = False,
    ) -> None:
        self.mission = mission
        self.bundle = bundle
        self.data = data
        self._limits = limits
        self._all_routes = routes
        # Whether a call gives its value and a failure raises, in place of envelopes.
        self.gives_values = gives_values
        self.prelude = bundle.projection()
        self.kind = "workflow" if mission is None else "mission"
        self.title = "the workflow" if mission is None else f"the mission {mission}"
        # The keys by which an event or record says where it happened.
        self.where = {"environment": self.kind} | ({} if mission is None else {"mission_name": mission})
        self.routes = {name: route for name, route in routes.items() if mission is None or route.in_missions}
        self.capabilities: dict[str, Capability] = {}
        for capability in capabilities:
            self._grant(capability)
        # A workflow's own calls are left to be answered.
        envelopes = None if mission is None else not gives_values
        self.tools = GrantedTools(self.routes, self.capabilities, envelopes)
        # What a program is checked against.
        self.declared_tools = ToolTable(self.tools, lambda name, granted: _not_callable)

    def widened(self, capabilities: Iterable[Capability] = (), data: Mapping[str, Any] = {}) -> "Environment":
        """Only more capabilities cost time for each one that is here already."""
        added = list(capabilities)
        if not added and not data:
            return self
        data = {**self.data, **data}
        if added:
            granted = [*self.capabilities.values(), *added]
            return Environment(
                self.mission, self.bundle, data, granted, self._all_routes, self._limits, self.gives_values
            )
        widened = copy.copy(self)
        widened.data = data
        for name in _FROM_DATA:
            vars(widened).pop(name, None)
        return widened

    def observed_by(self, observer: CallObserver) -> "Environment":
        bundle = compile_bundle(self.bundle.components, observer)
        granted = self.capabilities.values()
        return Environment(
            self.mission, bundle, self.data, granted, self._all_routes, self._limits, self.gives_values
        )

    def missing_tools(self) -> set[str]:
        """Those that the components call, and that are not granted here."""
        called = {name for export in self.bundle.exports.values() for name in export.tools}
        return called - {*self.capabilities, *self.routes}

    def require_tools(self, withheld: Sequence[str] = ()) -> None:
        """Refuse code that calls a tool which is not granted here, before any of it runs.

        `withheld` are the providers that are selected for missions, and that this one does not name.
        """
        granted = self.tools.by_name
        try:
            self.bundle.require_tools(granted, unlisted=self.routes)
        except LispError as error:
            message = f"Code in {self.title} needs a provider or a capability.\n{error}"
            if self.mission is None and self.missing_tools() == {MODEL_CAPABILITY}:
                message = (
                    "The workflow asks a model, and none is selected. Install one in the host file, and add "
                    '"providers": {"workflow": [{"name": ALIAS}]} to the manifest. In Python, give models=.'
                )
            elif withheld:
                message += (
                    f'\nA mission gets only the providers that it names under "missions.{self.mission}.'
                    f'providers". It does not name {", ".join(withheld)}.'
                )
            raise KernelError("capability_requirement_missing", message) from error

    @cached_property
    def _inventory(self) -> Inventory:
        return Inventory(self.bundle, self.tools.listing, self.data, self._limits)

    @cached_property
    def inventory(self) -> str:
        return self._inventory.text()

    @cached_property
    def model_context(self) -> str:
        convention = {"calls": "values"} if self.gives_values else {}
        return encode(self._inventory.model_context() | convention).decode()

    @property
    def model_context_hash(self) -> str:
        return self.projection["model_context_hash"]

    @cached_property
    def projection(self) -> dict[str, Any]:
        """What `run-started` says of a mission."""
        facts: dict[str, Any] = {"prelude": self.prelude}
        facts["inventory_hash"], facts["inventory_bytes"] = self._inventory.identity()
        context = source_identity(self.model_context)
        facts["model_context_hash"] = context["source_hash"]
        facts["model_context_bytes"] = context["source_bytes"]
        return facts

    def _grant(self, capability: Capability) -> None:
        name = capability.name
        held = self.capabilities.get(name)
        joined = capability if held is None else held.join(capability)
        if joined is None or name in self._all_routes:
            clash = (
                "belongs to the Kernel" if name in self._all_routes else f"is granted to {self.title} twice"
            )
            message = f"The capability name {name} {clash}. Choose another."
            raise KernelError("selection_invalid", message)
        self.capabilities[name] = joined


def _not_callable(rt: Any, arguments: Any) -> Any:
    raise AssertionError("Only an evaluation's scope has tools that can be called.")
