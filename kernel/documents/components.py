"""A manifest's list of components, and what their source says that the list need not."""

import re
from typing import Any, NamedTuple

from ptclisp.engine import Component

from ... import preludes
from ..problems import Problems
from ..recording.vocabulary import NAME
from ..schemas import A_NAME, NAMES, Place, closed, pointer
from .files import PATH, Document, read_text
from .overrides import called

SCHEMA = {
    "type": "array",
    "maxItems": 256,
    "items": {
        **closed({"id": A_NAME, "path": PATH, "dependencies": NAMES, "library": A_NAME}),
        "type": ["string", "object"],
        "description": "A .clj file, the name of a shipped library, or an object that says more.",
        "minLength": 1,
        "maxLength": PATH["maxLength"],
        "if": {"required": ["library"]},
        "then": {"maxProperties": 1},
        "else": {"required": ["path"]},
    },
}


class _Listed(NamedTuple):
    """One of the project's own files. `component` has the dependencies that the manifest states."""

    component: Component
    states_dependencies: bool


def read_components(document: Document, place: Place, problems: Problems) -> list[Component | str] | None:
    """Those listed at `place`, or None if any is at fault. A string is a shipped library."""
    before = len(problems.found)
    listed: list[_Listed | str] = []
    for index in document.members(*place):
        if document.is_sound(*place, index):
            with problems.noting():
                listed.append(_read_one(document, (*place, index)))
    if len(problems.found) > before or not document.is_sound(*place):
        return None
    own = [item.component for item in listed if isinstance(item, _Listed)]
    ids = {preludes.namespace_of(component.source): component.id for component in own}
    return [_with_dependencies(item, ids) if isinstance(item, _Listed) else item for item in listed]


def _read_one(document: Document, place: Place) -> _Listed | str:
    item: Any = document.get(*place)
    if type(item) is str:
        if not item.endswith(".clj"):
            return item
        file = document.existing(*place)
        item = {}
    elif "library" in item:
        return item["library"]
    else:
        file = document.existing(*place, "path")
    source = read_text(file, "reference_missing")
    # A file with no namespace is left for the compiler, which says so in its place.
    name = item.get("id") or preludes.namespace_of(source) or "main"
    if not re.fullmatch(NAME, name):
        message = f'{pointer(place)}: the namespace of {file.name} cannot be its ID. Give it an "id".'
        raise document.fault(place, "required_property_missing", message)
    component = Component(name, source, tuple(item.get("dependencies", ())), str(file))
    return _Listed(component, "dependencies" in item)


def _with_dependencies(listed: _Listed, ids: dict[str | None, str]) -> Component:
    """A component gets the shipped libraries that it calls. A stated list bounds only the project's own."""
    component = listed.component
    needs = list(component.dependencies)
    for namespace in sorted(called(component.source)):
        if namespace in ids:
            needed = None if listed.states_dependencies else ids[namespace]
        else:
            is_shipped = namespace in preludes.names() and namespace not in ids.values()
            needed = namespace if is_shipped else None
        if needed and needed != component.id and needed not in needs:
            needs.append(needed)
    return component._replace(dependencies=tuple(needs))
