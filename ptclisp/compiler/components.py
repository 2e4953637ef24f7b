"""Components, and the frozen bundles that they are compiled into."""

import hashlib
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..codec import encode
from ..errors import LispError
from ..hints import did_you_mean, one_of
from ..syntax.reader import Form, ListForm, Name, VectorForm, read
from ..values.types import keyword
from .exports import Component, Export, compile_component
from .problems import as_one


def bundle_hash(entries: Iterable[tuple[str, str, Iterable[str]]]) -> str:
    """The digest of each component's id, source hash and direct dependencies."""
    ordered = sorted(entries, key=lambda entry: entry[0])
    digest = hashlib.sha256(b"ptc.frozen-bundle.v2\0" + len(ordered).to_bytes(4, "big"))
    for component_id, source_hash, dependencies in ordered:
        name = component_id.encode()
        payload = encode({"dependencies": sorted(set(dependencies)), "source_hash": source_hash})
        digest.update(b"\1" + len(name).to_bytes(4, "big") + name + len(payload).to_bytes(8, "big") + payload)
    return digest.hexdigest()


class Bundle:
    """Compiled components. Nothing in it changes, so any number of evaluations can share it."""

    def __init__(self, components: list[Component]) -> None:
        self.components = components
        self.exports: dict[str, Export] = {}
        # Private definitions too, for `source`.
        self.definitions: dict[str, Export] = {}
        self.namespaces: dict[str, str] = {}
        owners: dict[str, str] = {}
        # A bundle with any of these serves only to check other code against.
        self.problems: list[LispError] = []
        for component in components:
            space, doc, definitions = compile_component(component, self.definitions, owners, self.problems)
            self.namespaces[space] = doc
            owners[space] = component.id
            self.definitions.update((export.ref, export) for export in definitions)
            self.exports.update((export.ref, export) for export in definitions if export.public)
        self.hash = bundle_hash((c.id, c.source_hash, c.dependencies) for c in components)

    def projection(self) -> dict[str, Any]:
        """How a trace records the bundle."""
        index = {component.id: number for number, component in enumerate(self.components)}
        return {
            "component_ids": list(index),
            "dependency_indices": [sorted({index[name] for name in c.dependencies}) for c in self.components],
            "hash": self.hash,
        }

    def require_tools(self, granted: Collection[str], unlisted: Collection[str] = ()) -> None:
        """A refusal names the granted tools, but for those that are `unlisted`."""
        for export in self.exports.values():
            for name in sorted(export.tools):
                if name not in granted:
                    listed = (f"tool/{other}" for other in granted if other not in unlisted)
                    advice = one_of(f"tool/{name}", listed, "Granted")
                    message = f"{export.ref} needs tool/{name}, which is not granted here.{advice}"
                    raise LispError("missing_tool", message).passed(export.tool_sites[name])


def compile_bundle(components: Iterable[Component]) -> Bundle:
    bundle = draft_bundle(components)
    if bundle.problems:
        raise as_one(bundle.problems, in_order=True)
    return bundle


def draft_bundle(components: Iterable[Component]) -> Bundle:
    """A bundle that may have `problems` in its definitions."""
    by_id: dict[str, Component] = {}
    for component in components:
        if by_id.setdefault(component.id, component) is not component:
            raise LispError("duplicate_component", f"Two components have the id {component.id}. Rename one.")
    for component in by_id.values():
        for name in component.dependencies:
            if name not in by_id:
                message = f"{component.id} depends on {name}, which is not among the components."
                raise LispError("missing_dependency", message + (did_you_mean(name, by_id) or " Add it."))
    graph = TopologicalSorter({name: component.dependencies for name, component in by_id.items()})
    try:
        graph.prepare()
    except CycleError as error:
        cycle = " needs ".join(reversed(error.args[1]))
        raise LispError(
            "dependency_cycle", f"{cycle}. Move what they share to a component of its own."
        ) from None
    order: list[Component] = []
    while ready := sorted(graph.get_ready()):
        order += map(by_id.__getitem__, ready)
        graph.done(*ready)
    return Bundle(order)


def referenced_namespaces(source: str, file: str = "<component>") -> set[str]:
    """The namespaces that a source requires, or names before a `/` outside `(program ...)`."""
    found = set()
    pending = read(source, file)
    while pending:
        form = pending.pop()
        if type(form) is Name and "/" in form.text[1:]:
            found.add(form.text.partition("/")[0])
        elif isinstance(form, Form) and form:
            head = form[0] if type(form) is ListForm else None
            if head is keyword("require"):
                specs = [spec[0] if type(spec) is VectorForm and spec else spec for spec in form[1:]]
                found.update(spec.text for spec in specs if type(spec) is Name)
            elif type(head) is not Name or head.text not in ("program", "comment"):
                pending += form
    return found
