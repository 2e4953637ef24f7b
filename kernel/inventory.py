"""What a mission offers, for a workflow and for a model. Its data is given by type, never by value."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ptclisp.components import Export

    from .environment import Environment

_LIMITS = (
    "capability_argument_bytes",
    "capability_result_bytes",
    "evaluation_timeout_ms",
    "mission_capability_calls",
    "mission_capability_calls_per_name",
    "subordinate_source_bytes",
)
_SCALAR_TYPES = {str: ":string", int: ":int", float: ":float", bool: ":bool"}
_SAMPLE, _MAX_FIELDS, _MAX_DEPTH = 32, 16, 3


def inventory(environment: "Environment", limits: Mapping[str, int]) -> dict[str, Any]:
    """The prompt-visible exports and capabilities, the data and the limits."""
    exports = [
        export for _, export in sorted(environment.bundle.exports.items()) if export.visibility == "prompt"
    ]
    capabilities = [item for _, item in sorted(environment.capabilities.items()) if item.model_visible]
    return {
        "namespaces": {
            export.namespace: environment.bundle.namespaces[export.namespace] for export in exports
        },
        "exports": [
            {
                "ref": export.ref,
                "kind": export.kind,
                "usage": export.usage,
                "doc": export.doc,
                "signature": export.signature,
                "effect": _effect(export, environment),
            }
            for export in exports
        ],
        "capabilities": [capability.describe() for capability in capabilities],
        "data": [
            {"ref": f"data/{name}", "type": _type_of([value], _MAX_DEPTH)}
            for name, value in sorted(environment.data.items())
        ],
        "limits": {name: limits[name] for name in _LIMITS if name in limits},
    }


def model_context(environment: "Environment") -> dict[str, Any]:
    """The inventory as one list of entries, without the limits and without empty fields."""
    full = inventory(environment, {})
    tools = [
        {
            "ref": f"tool/{item['name']}",
            "kind": "tool",
            "doc": item["description"],
            **{key: item[key] for key in ("effect", "input_schema", "output_schema")},
        }
        for item in full["capabilities"]
    ]
    entries = [*full["exports"], *tools, *({**item, "kind": "data"} for item in full["data"])]
    return {
        "namespaces": full["namespaces"],
        "entries": [{key: value for key, value in entry.items() if value} for entry in entries],
    }


def _effect(export: "Export", environment: "Environment") -> str | None:
    """A declaration can make an export less safe than its capabilities are, but never safer."""
    if not export.tools:
        return export.effect
    effects = {
        environment.capabilities[name].effect for name in export.tools if name in environment.capabilities
    }
    return "write" if "write" in {export.effect, *effects} else "unknown" if "unknown" in effects else "read"


def _type_of(values: list[Any], depth: int) -> str:
    """The one type, in signature syntax, that a sample of values has."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if kinds == {int, float}:
        kinds = {float}
    if len(kinds) != 1:
        return ":any"
    kind, optional = kinds.pop(), "?" * (len(present) < len(values))
    if kind is list:
        items = [item for value in present for item in value[:_SAMPLE]][:_SAMPLE]
        return f"[{_type_of(items, depth - 1) if depth > 0 else ':any'}]{optional}"
    if kind is not dict:
        return _SCALAR_TYPES.get(kind, ":any") + optional
    keys = {key for value in present for key in value}
    # Many keys, or ones that are not names, are likely to be data themselves.
    names = all(type(key) is str and len(key) <= 64 and key.replace("-", "_").isidentifier() for key in keys)
    if depth <= 0 or not names or not 0 < len(keys) <= _MAX_FIELDS:
        return ":map" + optional
    fields = (f"{key} {_type_of([value.get(key) for value in present], depth - 1)}" for key in sorted(keys))
    return "{" + ", ".join(fields) + "}" + optional
