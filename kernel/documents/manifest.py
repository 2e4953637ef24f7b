"""`ptc.json`: the application manifest."""

import os
from functools import cache
from typing import Any

from ptclisp.engine import Component

from ... import preludes
from ..application import CALL_CONVENTIONS, Application, Mission
from ..errors import KernelError
from ..limits import CATALOG
from ..problems import Problems
from ..providers import Selection
from ..recording.vocabulary import LABEL, LABELS, TAGS
from ..schemas import A_NAME, NAMES, Place, Schema, closed, integer, pointer
from . import components
from .contracts import Contract, load_contract
from .files import PATH, REFERENCE, Document

_ID = {"type": "string", "pattern": "^[ -~]{1,256}$"}
_COMPONENTS = components.SCHEMA
_SELECTIONS = {
    "type": "array",
    "items": {
        **closed({"name": A_NAME, "config": {"type": "object"}}, "name"),
        **A_NAME,
        "type": ["string", "object"],
    },
}
SCHEMA = closed(
    {
        "$schema": {"type": "string"},
        "version": {"const": 1},
        "workflow": closed({"components": _COMPONENTS, "entry": {"type": "string"}}, "entry"),
        "input": {
            **closed({"value": {"type": "object"}, "path": PATH}),
            "minProperties": 1,
            "maxProperties": 1,
        },
        "missions": {
            "type": "object",
            "propertyNames": A_NAME,
            "maxProperties": 64,
            "additionalProperties": closed(
                {
                    "components": _COMPONENTS,
                    "data": {"type": "object"},
                    "providers": NAMES,
                    "calls": {"enum": list(CALL_CONVENTIONS)},
                }
            ),
        },
        "contracts": closed({"input_schema": REFERENCE, "result_schema": REFERENCE}),
        "providers": closed({"workflow": _SELECTIONS, "mission": _SELECTIONS}),
        "limits": closed(
            {
                name: integer(limit.minimum, limit.maximum)
                for name, limit in CATALOG.items()
                if not limit.host_only
            }
        ),
        "events": closed({"policy": {"enum": ["normal", "private"]}, "run_id": _ID, "trace_id": _ID}),
        "labels": closed(
            {
                **{label: {"type": "string", "pattern": f"^{LABEL}$"} for label in LABELS},
                "tags": closed({tag: {"enum": list(values)} for tag, values in TAGS.items()}),
            }
        ),
    },
    "workflow",
)


def load_manifest(path: str | os.PathLike[str]) -> Application:
    """Read a manifest and every file that it names. Raises KernelError, with all the `problems` found."""
    problems = Problems()
    application = draft_manifest(path, problems)
    problems.raise_any()
    return application


def draft_manifest(path: str | os.PathLike[str], problems: Problems) -> Application:
    """The parts of the application that are sound, for further checks. The rest go to `problems`."""
    document = Document(path, "application_not_found")
    for error in document.faults(_schema()):
        problems.add(error)
    policy = document.get("events", "policy", default="normal")
    entry = document.get("workflow", "entry")
    workflow = _environment(document, ("workflow", "components"), problems, entry)
    limits = {name: document.get("limits", name) for name in document.members("limits")}
    return Application(
        entry=None if workflow is None else entry,
        components=workflow or [],
        missions={name: _mission(document, name, problems) for name in document.members("missions")},
        input=_input(document, problems),
        limits={name: int(value) for name, value in limits.items() if value is not None},
        labels=document.get("labels", default={}),
        policy=policy,
        run_id=document.get("events", "run_id"),
        trace_id=document.get("events", "trace_id"),
        providers=_selections(document, problems),
        input_contract=_contract(document, "input_schema", problems),
        result_contract=_contract(document, "result_schema", problems),
    )


def load_input(path: str | os.PathLike[str], private: bool = False, stream: bool = False) -> dict[str, Any]:
    """Read a file that holds a run's input. A fault in a `private` one is placed, but not quoted."""
    document = Document(path, "reference_missing", private=private, stream=stream)
    if type(document.value) is not dict:
        raise document.fault(
            (), "input_invalid", 'the input must be a JSON object, such as {"items": [...]}.'
        )
    return document.value


@cache
def _schema() -> Schema:
    return Schema(SCHEMA)


def _environment(
    document: Document, place: Place, problems: Problems, entry: str | None = None
) -> list[Component | str] | None:
    """The workflow's components or a mission's, or None if they are at fault. An entry brings its library."""
    listed = components.read_components(document, place, problems)
    if listed is None:
        return None
    namespace, _, _ = (entry or "").partition("/")
    provided = {each if isinstance(each, str) else preludes.namespace_of(each.source) for each in listed}
    if namespace in preludes.names() and namespace not in provided:
        listed.append(namespace)
    try:
        Application(components=listed).resolved()
    except KernelError as error:
        for problem in error.problems:
            problems.add(document.fault(place, problem.code, problem.message))
        return None
    return listed


def _mission(document: Document, name: str, problems: Problems) -> Mission:
    place = ("missions", name)
    return Mission(
        components=_environment(document, (*place, "components"), problems) or [],
        data=document.get(*place, "data", default={}),
        providers=document.get(*place, "providers", default=[]),
        calls=document.get(*place, "calls", default="envelopes"),
    )


def _input(document: Document, problems: Problems) -> dict[str, Any]:
    if document.get("input", "path"):
        # A policy that is at fault may have been meant to be private.
        private = not document.is_sound("events") or document.get("events", "policy") == "private"
        with problems.noting():
            return load_input(document.existing("input", "path"), private)
    return document.get("input", "value", default={})


def _selections(document: Document, problems: Problems) -> list[Selection]:
    """Those under `providers`, and then any that only a mission names, which have no config."""
    selections: dict[tuple[str, str], Selection] = {}
    for environment in document.members("providers"):
        for index in document.members("providers", environment):
            place = ("providers", environment, index)
            item = document.get(*place)
            if item is None:
                continue
            name = item if isinstance(item, str) else item["name"]
            config = {} if isinstance(item, str) else item.get("config", {})
            if (environment, name) in selections:
                message = f"{pointer(place)} selects {name} again."
                problems.add(document.fault(place, "schema_violation", message))
            selections[environment, name] = Selection(name, environment, config)
    if document.is_sound("providers", "mission"):
        for mission in document.members("missions"):
            for name in document.get("missions", mission, "providers", default=()):
                selections.setdefault(("mission", name), Selection(name, "mission", {}))
    return list(selections.values())


def _contract(document: Document, key: str, problems: Problems) -> Contract | None:
    if document.get("contracts", key):
        with problems.noting():
            return load_contract(document.existing("contracts", key, "path"))
    return None
