"""What to run: code, input, missions and requests. It holds no authority."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.engine import Component
from ptclisp.hints import did_you_mean

from .. import preludes
from .errors import KernelError
from .problems import Problems
from .providers import Selection

if TYPE_CHECKING:
    from .documents.contracts import Contract

CALL_CONVENTIONS = ("envelopes", "values")


class Mission(NamedTuple):
    """A confined environment for subordinate programs. A string among `components` is a shipped library.

    With `calls="values"`, a call gives its value and a failure raises. Otherwise it gives an envelope.
    """

    components: Sequence[Component | str] = ()
    data: Mapping[str, Any] = {}
    providers: Sequence[str] = ()
    calls: str = "envelopes"


class Application(NamedTuple):
    """A manifest as a value. `components` are the workflow's; only sessions can do without an `entry`."""

    entry: str | None = None
    components: Sequence[Component | str] = ()
    missions: Mapping[str, Mission] = {}
    input: Mapping[str, Any] = {}
    limits: Mapping[str, int] = {}
    labels: Mapping[str, Any] = {}
    policy: str = "normal"
    providers: Sequence[Selection] = ()
    input_contract: "Contract | None" = None
    result_contract: "Contract | None" = None
    overrides: Sequence[dict[str, Any]] = ()
    run_id: str | None = None
    trace_id: str | None = None

    def with_tags(self, tags: Mapping[str, str]) -> "Application":
        if not tags:
            return self
        return self._replace(labels={**self.labels, "tags": {**self.labels.get("tags", {}), **tags}})

    def mission(self, name: str) -> Mission:
        if name not in self.missions:
            declared = ", ".join(sorted(self.missions)) or "none"
            message = f"There is no mission {name}.{did_you_mean(name, self.missions)} Declared: {declared}."
            raise KernelError("mission_undeclared", message)
        return self.missions[name]

    def resolved(self, mission: str | None = None) -> dict[str, Component]:
        """The workflow's components or a mission's, by ID, with the libraries and all that they need."""
        selected = self.components if mission is None else self.mission(mission).components
        if isinstance(selected, str | Component):
            raise _invalid("The components must be a list. Put [ ] around the one that is given.")
        own = [item for item in selected if not isinstance(item, str)]
        names = [item for item in selected if isinstance(item, str)]
        _check_libraries(names)
        ids = {item.id for item in own}
        names += (name for item in own for name in item.dependencies if name not in ids)
        # A component that is named as a library is, ID and namespace, stands in for it.
        forks = {item.id for item in own if preludes.namespace_of(item.source) == item.id}
        libraries = _libraries([name for name in names if name in preludes.names()], forks)
        components = dict(libraries)
        for item in own:
            if item.id in components:
                clash = "a selected library's" if item.id in libraries else "given twice"
                raise _invalid(f"The component ID {item.id} is {clash}. Choose another.")
            components[item.id] = item
        for item in own:
            for needed in item.dependencies:
                if needed not in components:
                    hint = did_you_mean(needed, [*components, *preludes.names()])
                    raise _invalid(f"{item.id} depends on {needed}, which is not a component here.{hint}")
        return components

    def with_component(
        self, component: Component, mission: str | None = None, provenance: Mapping[str, Any] | None = None
    ) -> "Application":
        """Replace the component of that ID, or add it. Every run's trace records the change.

        A replacement keeps the dependencies of the component that it replaces, and may declare more.
        """
        components = self.resolved(mission)
        base = components.get(component.id)
        needs = sorted({*(base.dependencies if base else ()), *component.dependencies})
        components = (
            _libraries([n for n in needs if n not in components and n in preludes.names()]) | components
        )
        components[component.id] = Component(component.id, component.source, tuple(needs), component.file)

        target = (
            {"environment": "workflow"} if mission is None else {"environment": "mission", "mission": mission}
        )
        earlier = [o for o in self.overrides if (o["target"], o["component_id"]) == (target, component.id)]
        override = {
            **(provenance or {}),
            "target": target,
            "component_id": component.id,
            "base_source_hash": earlier[0]["base_source_hash"] if earlier else base and source_hash(base),
            "source_hash": source_hash(component),
        }
        changed = self._replace(overrides=[*(o for o in self.overrides if o not in earlier), override])
        if mission is None:
            return changed._replace(components=list(components.values()))
        replaced = self.missions[mission]._replace(components=list(components.values()))
        return changed._replace(missions={**self.missions, mission: replaced})


def source_hash(component: Component) -> str:
    return f"sha256:{component.source_hash}"


def _check_libraries(names: list[str]) -> None:
    problems = Problems()
    shipped = preludes.names()
    for name in names:
        if names.count(name) > 1:
            problems.add(_invalid(f"The library {name} is selected twice. Remove one."))
        if name not in shipped:
            hint = did_you_mean(name, shipped) or (
                f" A file's name ends in .clj. The libraries: {', '.join(shipped)}."
            )
            problems.add(_invalid(f"There is no shipped library {name}.{hint}"))
    problems.raise_any()


def _libraries(names: list[str], forks: Collection[str] = ()) -> dict[str, Component]:
    return {component.id: component for component in preludes.closure(names, forks)}


def _invalid(message: str) -> KernelError:
    return KernelError("bundle_invalid", message)
