"""What a mission offers, for a workflow and for a model. Its data is given by type, never by value."""

from collections.abc import Mapping
from typing import Any

from ptclisp.engine import Bundle, Export, shape

from .capability import ByToolName, Capability

Granted = Mapping[str, Capability]

_LIMITS = (
    "capability_argument_bytes",
    "capability_result_bytes",
    "evaluation_timeout_ms",
    "mission_capability_calls",
    "mission_capability_calls_per_name",
    "subordinate_source_bytes",
)


def inventory(
    bundle: Bundle, granted: Granted, data: Mapping[str, Any], limits: Mapping[str, int]
) -> dict[str, Any]:
    """The prompt-visible exports and capabilities, the data and the limits."""
    exports = [export for _, export in sorted(bundle.exports.items()) if export.visibility == "prompt"]
    capabilities = [item for _, item in sorted(granted.items()) if item.model_visible]
    return {
        "namespaces": {export.namespace: bundle.namespaces[export.namespace] for export in exports},
        "exports": [
            {
                "ref": export.ref,
                "kind": export.kind,
                "usage": export.usage,
                "doc": export.doc,
                "signature": export.signature,
                "effect": _effect(export, granted),
            }
            for export in exports
        ],
        "capabilities": [capability.describe() for capability in capabilities],
        "data": [{"ref": f"data/{name}", "type": shape(value)} for name, value in sorted(data.items())],
        "limits": {name: limits[name] for name in _LIMITS if name in limits},
    }


def model_context(bundle: Bundle, granted: Granted, data: Mapping[str, Any]) -> dict[str, Any]:
    """The inventory as one list of entries, without the limits and without empty fields."""
    full = inventory(bundle, granted, data, {})
    tools = [
        {
            "ref": f"tool/{item['name']}",
            "kind": "tool",
            "usage": granted[item["name"]].usage.split("\n"),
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


def _effect(export: Export, granted: Granted) -> str | None:
    """A declaration can make an export less safe than its capabilities are, but never safer."""
    if not export.tools:
        return export.effect
    granted = ByToolName(granted)
    effects = {granted[name].effect for name in export.tools if name in granted}
    if "write" in {export.effect, *effects}:
        return "write"
    return "unknown" if "unknown" in effects else "read"
