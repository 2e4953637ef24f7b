"""Changing one component for a run: by a source file, or by a descriptor that pins both hashes."""

import os
from pathlib import Path

from ptclisp import LispError
from ptclisp.engine import Component, referenced_namespaces
from ptclisp.hints import did_you_mean

from ... import preludes
from ..application import Application, source_hash
from ..errors import KernelError
from ..recording.vocabulary import digest
from ..schemas import A_DIGEST, FLAG, Schema, closed
from .files import PATH, Document, as_text, read_bytes, read_text

_CODE = "override_invalid"
SCHEMA = closed(
    {
        "target": {
            **closed(
                {"environment": {"enum": ["workflow", "mission"]}, "mission": {"type": "string"}},
                "environment",
            ),
            "if": {"properties": {"environment": {"const": "mission"}}},
            "then": {"required": ["mission"]},
            "else": {"maxProperties": 1},
        },
        "component_id": {"type": "string"},
        "base_source_hash": A_DIGEST,
        "source_hash": A_DIGEST,
        "path": PATH,
        "provenance": closed(
            {
                "run_id": {"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]{0,255}$"},
                "prompt_hash": A_DIGEST,
                "authored_at": {"type": "string", "format": "date-time"},
                "accept_widened_effect": FLAG,
            }
        ),
    },
    "target",
    "component_id",
    "base_source_hash",
    "source_hash",
    "path",
)


def load_override(path: str | os.PathLike[str], application: Application) -> Application:
    """The application with the descriptor's candidate in place."""
    document = Document(path, _CODE, _CODE)
    document.check(Schema(SCHEMA))
    descriptor = document.value
    mission = descriptor["target"].get("mission")
    name = descriptor["component_id"]
    if mission is not None and mission not in application.missions:
        hint = did_you_mean(mission, application.missions)
        raise document.fault(("target", "mission"), _CODE, f"the application has no mission {mission}.{hint}")
    components = application.resolved(mission)
    if name not in components:
        hint = did_you_mean(name, components)
        raise document.fault(("component_id",), _CODE, f"the target has no component {name}.{hint}")
    if descriptor["base_source_hash"] not in _hashes(components[name]):
        message = f"base_source_hash is stale: {name} has changed. Derive the candidate from it again."
        raise document.fault(("base_source_hash",), _CODE, message)
    file = document.existing("path")
    data = read_bytes(file, _CODE)
    candidate = Component(name, as_text(data, file), (), str(file))
    if descriptor["source_hash"] not in (digest(data), source_hash(candidate)):
        message = f"source_hash is not the hash of {file.name}. If you changed the file, hash it again."
        raise document.fault(("source_hash",), _CODE, message)
    return application.with_component(candidate, mission, descriptor.get("provenance"))


def _hashes(component: Component) -> set[str]:
    """Of its text, and of its file as `sha256sum` sees it: with any byte order mark and its own line ends."""
    hashes = {source_hash(component)}
    if component.file and os.path.isfile(component.file):
        file = Path(component.file)
        data = read_bytes(file, _CODE)
        if as_text(data, file) == component.source:
            hashes.add(digest(data))
    return hashes


def load_prelude(
    path: str | os.PathLike[str], application: Application, mission: str | None = None
) -> Application:
    """The application with this file in place of the component that has its namespace, or added.

    Without `mission`, that is wherever the namespace occurs, or else the workflow. The component comes
    to depend on whichever others it calls, shipped libraries included.
    """
    source = read_text(Path(path), "reference_missing")
    namespace = declared_namespace(source, path)
    needed = called(source) - {namespace}
    owners = {
        target: {
            preludes.namespace_of(item.source): item.id for item in application.resolved(target).values()
        }
        for target in ([None, *application.missions] if mission is None else [mission])
    }
    for target in [target for target in owners if namespace in owners[target]] or [mission]:
        ids = {name: name for name in preludes.names()} | owners[target]
        needs = tuple(ids[name] for name in needed if name in ids)
        component = Component(ids.get(namespace, namespace), source, needs, str(path))
        application = application.with_component(component, target)
    return application


def require_used(path: str | os.PathLike[str], application: Application) -> None:
    """Refuse a prelude that a run would never reach, or the run would pass for a trial of it."""
    namespace = declared_namespace(read_text(Path(path), "reference_missing"), path)
    used = _namespaces_in_use(application)
    if namespace not in used:
        hint = did_you_mean(namespace, used) or f" In use: {', '.join(sorted(used))}."
        message = (
            f"{path} declares the namespace {namespace}, which nothing in this application uses.{hint} "
            "To replace a component, declare its namespace; to add one, call it from another."
        )
        raise KernelError(_CODE, message)


def _namespaces_in_use(application: Application) -> set[str]:
    """Those that the entry depends on, and all those of the missions, where a program may call any."""
    workflow = application.resolved()
    entry = (application.entry or "").partition("/")[0]
    pending = [item.id for item in workflow.values() if preludes.namespace_of(item.source) == entry]
    reached: dict[str, Component] = {}
    while pending:
        component = workflow[pending.pop()]
        if component.id not in reached:
            reached[component.id] = component
            pending += component.dependencies
    components = list(reached.values())
    for mission in application.missions:
        components += application.resolved(mission).values()
    names = (preludes.namespace_of(item.source) for item in components)
    return {name for name in names if name}


def declared_namespace(source: str, path: str | os.PathLike[str]) -> str:
    namespace = preludes.namespace_of(source)
    if namespace is None:
        raise KernelError(_CODE, f"{path} declares no namespace. Begin it with (ns NAME).")
    return namespace


def called(source: str) -> set[str]:
    """The namespaces that a source names. One that cannot be read names none: compiling it says why."""
    try:
        return referenced_namespaces(source)
    except LispError:
        return set()
