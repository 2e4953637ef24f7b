"""An environment: the frozen code, data and granted capabilities of the workflow or of one mission."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ptclisp.codec import encode
from ptclisp.engine import Bundle, CallObserver, Tool, ToolContract, compile_bundle
from ptclisp.errors import LispError

from .capability import ByToolName, Capability
from .errors import KernelError
from .inventory import inventory, model_context
from .recording.inspection import source_identity
from .usage import MODEL_CAPABILITY


class Route(NamedTuple):
    """A tool that the Kernel itself serves, as `serve(scope, rt, arguments)`."""

    serve: Callable[..., Any]
    doc: str
    in_missions: bool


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

    def widened(self, capabilities: Iterable[Capability] = (), data: Mapping[str, Any] = {}) -> "Environment":
        granted = [*self.capabilities.values(), *capabilities]
        data = {**self.data, **data}
        return Environment(
            self.mission, self.bundle, data, granted, self._all_routes, self._limits, self.gives_values
        )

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
        granted = {*self.capabilities, *self.routes}
        try:
            self.bundle.require_tools(ByToolName.fromkeys(granted), unlisted=self.routes)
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
    def declared_tools(self) -> ByToolName:
        """What a program is checked against. A workflow's own calls are left to be answered."""
        tools = ByToolName({name: Tool(name, _not_callable) for name in [*self.routes, *self.capabilities]})
        for name, capability in self.capabilities.items() if self.mission is not None else ():
            described = capability.describe()
            schemas = described["input_schema"], described["output_schema"]
            tools[name].contract = ToolContract(*schemas, gives_envelopes=not self.gives_values)
        return tools

    @cached_property
    def inventory(self) -> str:
        return encode(inventory(self.bundle, self.capabilities, self.data, self._limits)).decode()

    @cached_property
    def model_context(self) -> str:
        convention = {"calls": "values"} if self.gives_values else {}
        return encode(model_context(self.bundle, self.capabilities, self.data) | convention).decode()

    @property
    def model_context_hash(self) -> str:
        return self.projection["model_context_hash"]

    @cached_property
    def projection(self) -> dict[str, Any]:
        """What `run-started` says of a mission."""
        facts: dict[str, Any] = {"prelude": self.prelude}
        for name, text in (("inventory", self.inventory), ("model_context", self.model_context)):
            facts[f"{name}_hash"], facts[f"{name}_bytes"] = source_identity(text).values()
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
