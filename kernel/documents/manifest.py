"""`ptc.json`: the application manifest."""

import os
from functools import cache
from typing import Any

from ptclisp.engine import Component
from ptclisp.hints import did_you_mean

from ..application import CALL_CONVENTIONS, Application, Mission
from ..errors import KernelError
from ..limits import CATALOG
from ..providers import Selection
from ..recording.vocabulary import LABEL, LABELS, TAGS
from ..schemas import A_NAME, NAMES, Place, Schema, closed, integer, pointer
from .contracts import Contract, load_contract
from .files import PATH, REFERENCE, Document, read_text

_ID = {"type": "string", "pattern": "^[ -~]{1,256}$"}
_COMPONENTS = {
    "type": "array",
    "maxItems": 256,
    "items": {
        **closed({"id": A_NAME, "path": PATH, "dependencies": NAMES, "library": A_NAME}),
        "if": {"required": ["library"]},
        "then": {"maxProperties": 1},
        "else": {"required": ["id", "path"]},
    },
}
_SELECTIONS = {"type": "array", "items": closed({"name": A_NAME, "config": {"type": "object"}}, "name")}
SCHEMA = closed(
    {
        "$schema": {"type": "string"},
        "version": {"const": 1},
        "workflow": closed({"components": _COMPONENTS, "entry": {"type": "string"}}, "components", "entry"),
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
    "version",
    "workflow",
)


def load_manifest(path: str | os.PathLike[str]) -> Application:
    """Read a manifest and every file that it names. Raises KernelError."""
    document = Document(path, "application_not_found")
    document.check(_schema())
    manifest = document.value
    source = manifest.get("input", {})
    policy = manifest.get("events", {}).get("policy", "normal")
    application = Application(
        entry=manifest["workflow"]["entry"],
        components=_components(document, manifest["workflow"], "workflow"),
        missions={name: _mission(document, name) for name in manifest.get("missions", {})},
        input=load_input(document.existing("input", "path"), policy == "private")
        if "path" in source
        else source.get("value", {}),
        limits={name: int(value) for name, value in manifest.get("limits", {}).items()},
        labels=manifest.get("labels", {}),
        policy=policy,
        run_id=manifest.get("events", {}).get("run_id"),
        trace_id=manifest.get("events", {}).get("trace_id"),
        providers=_selections(document),
        input_contract=_contract(document, "input_schema"),
        result_contract=_contract(document, "result_schema"),
    )
    for name in (None, *application.missions):
        try:
            application.resolved(name)
        except KernelError as error:
            place = ("workflow", "components") if name is None else ("missions", name, "components")
            located = document.fault(place, error.code, error.message)
            raise KernelError(error.code, located.message, located.pointer) from None
    return application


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


def _components(document: Document, owner: dict[str, Any], *place: str) -> list[Component | str]:
    components: list[Component | str] = []
    for index, item in enumerate(owner.get("components", ())):
        if "library" in item:
            components.append(item["library"])
        else:
            file = document.existing(*place, "components", index, "path")
            source = read_text(file, "reference_missing")
            components.append(Component(item["id"], source, tuple(item.get("dependencies", ())), str(file)))
    return components


def _mission(document: Document, name: str) -> Mission:
    mission = document.value["missions"][name]
    selected = [item["name"] for item in document.value.get("providers", {}).get("mission", ())]
    for index, provider in enumerate(mission.get("providers", ())):
        if provider not in selected:
            hint = did_you_mean(provider, selected) or f' Add {{"name": "{provider}"}} there.'
            problem = f"names {provider}, which /providers/mission does not select.{hint}"
            raise _violation(document, ("missions", name, "providers", index), problem)
    components = _components(document, mission, "missions", name)
    return Mission(**{**mission, "components": components})


def _selections(document: Document) -> list[Selection]:
    selections: dict[tuple[str, str], Selection] = {}
    for environment, items in document.value.get("providers", {}).items():
        for index, item in enumerate(items):
            if (environment, item["name"]) in selections:
                raise _violation(
                    document, ("providers", environment, index), f"selects {item['name']} again."
                )
            selections[environment, item["name"]] = Selection(
                item["name"], environment, item.get("config", {})
            )
    return list(selections.values())


def _contract(document: Document, key: str) -> Contract | None:
    if key not in document.value.get("contracts", {}):
        return None
    return load_contract(document.existing("contracts", key, "path"))


def _violation(document: Document, place: Place, problem: str) -> KernelError:
    return document.fault(place, "schema_violation", f"{pointer(place)} {problem}")
