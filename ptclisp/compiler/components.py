"""Components, and the frozen bundles that they are compiled into."""

import hashlib
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from ..codec import encode
from ..errors import LispError
from ..hints import did_you_mean, one_of
from ..syntax.reader import Form, ListForm, Name, VectorForm, read
from ..values.types import keyword
from .exports import Component, Export, compile_component
from .observing import CallObserver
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

    def __init__(self, components: list[Component], observer: CallObserver | None = None) -> None:
        self.components = components
        self.observer = observer
        self.exports: dict[str, Export] = {}
        # Private definitions too, for `source`.
        self.definitions: dict[str, Export] = {}
        self.namespaces: dict[str, str] = {}
        owners: dict[str, str] = {}
        # A bundle with any of these serves only to check other code against.
        self.problems: list[LispError] = []
        for component in components:
            space, doc, definitions = compile_component(
                component, self.definitions, owners, self.problems, observer
            )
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


def compile_bundle(components: Iterable[Component], observer: CallObserver | None = None) -> Bundle:
    """An `observer` is told of every call of the bundle's functions. It changes no hash."""
    bundle = draft_bundle(components, observer)
    if bundle.problems:
        raise as_one(bundle.problems, in_order=True)
    return bundle


def draft_bundle(components: Iterable[Component], observer: CallObserver | None = None) -> Bundle:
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
    return Bundle(order, observer)


def referenced_namespaces(source: str, file: str = "<component>") -> set[str]:
    """The namespaces that a source requires, or names before a `/` in code that it may evaluate itself."""
    named = set()
    required = set()
    aliases = set()
    pending = read(source, file)
    while pending:
        form = pending.pop()
        if type(form) is Name and "/" in form.text[1:]:
            named.add(form.text.partition("/")[0])
        elif isinstance(form, Form) and form:
            head = form[0] if type(form) is ListForm else None
            word = head.text.removeprefix("clojure.core/") if type(head) is Name else None
            if head is keyword("require") or word == "require":
                for space, *options in map(_required, form[1:]):
                    if type(space) is Name:
                        required.add(space.text)
                    for option, alias in pairwise(options):
                        if option is keyword("as") and type(alias) is Name:
                            aliases.add(alias.text)
            elif word not in ("program", "comment", "quote"):
                pending += form
    return (named - aliases) | required


def _required(spec: Any) -> list[Any]:
    """The namespace that one argument of `require` names, and then its options."""
    if type(spec) is ListForm and len(spec) == 2:
        _, spec = spec  # it is quoted
    return list(spec) if type(spec) is VectorForm and spec else [spec]
