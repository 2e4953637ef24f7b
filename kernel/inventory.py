"""What a mission offers, for a workflow and for a model. Its data is given by type, never by value."""

from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from typing import Any

from ptclisp.codec import encode
from ptclisp.engine import Bundle, Export, is_too_many, shape, tool_overview

from .capability import ByToolName, Capability

_LIMITS = (
    "capability_argument_bytes",
    "capability_result_bytes",
    "evaluation_timeout_ms",
    "mission_capability_calls",
    "mission_capability_calls_per_name",
    "subordinate_source_bytes",
)


class ToolListing:
    """The parts that grow with the number of capabilities. They are worked out once, for every run."""

    def __init__(self, granted: Mapping[str, Capability]) -> None:
        self.granted = ByToolName(granted)

    @cached_property
    def visible(self) -> list[Capability]:
        return [item for _, item in sorted(self.granted.items()) if item.model_visible]

    @cached_property
    def descriptions(self) -> dict[str, str]:
        return {item.name: item.description for item in self.visible}

    @cached_property
    def overview(self) -> str | None:
        """What a model is told in place of the tools, if they are too many."""
        entries = (item.usage + item.description for item in self.visible)
        return tool_overview(self.descriptions) if is_too_many(self.visible, entries) else None

    @cached_property
    def entries(self) -> list[dict[str, Any]]:
        if self.overview:
            return [{"ref": "tool/*", "kind": "tool", "usage": self.overview.split("\n")}]
        return [_tool_entry(item) for item in self.visible]

    @cached_property
    def inventory_start(self) -> bytes:
        """An inventory's keys are in order, so its text begins with the capabilities."""
        return b'{"capabilities":%b,' % encode([item.describe() for item in self.visible])

    @cached_property
    def start_hash(self) -> Any:
        return sha256(self.inventory_start)

    @cached_property
    def each_descriptor(self) -> list[bytes]:
        """Every capability as a JSON object, with all that a stand-in needs."""
        return [encode(descriptor(item)) for _, item in sorted(self.granted.items())]

    @cached_property
    def descriptors(self) -> bytes:
        return b"[%b]" % b",".join(self.each_descriptor)

    @cached_property
    def descriptors_hash(self) -> str:
        return sha256(self.descriptors).hexdigest()


class Inventory:
    """The prompt-visible exports and capabilities, the data and the limits."""

    def __init__(
        self, bundle: Bundle, tools: ToolListing, data: Mapping[str, Any], limits: Mapping[str, int]
    ) -> None:
        exports = [export for _, export in sorted(bundle.exports.items()) if export.visibility == "prompt"]
        self._tools = tools
        self._namespaces = {export.namespace: bundle.namespaces[export.namespace] for export in exports}
        self._exports = [_export_entry(export, tools.granted) for export in exports]
        self._data = [{"ref": f"data/{name}", "type": shape(value)} for name, value in sorted(data.items())]
        rest = {
            "data": self._data,
            "exports": self._exports,
            "limits": {name: limits[name] for name in _LIMITS if name in limits},
            "namespaces": self._namespaces,
        }
        self._end = encode(rest).removeprefix(b"{")

    def text(self) -> str:
        return (self._tools.inventory_start + self._end).decode()

    def identity(self) -> tuple[str, int]:
        """The hash of the text and its bytes, without reading the capabilities again."""
        hashed = self._tools.start_hash.copy()
        hashed.update(self._end)
        return hashed.hexdigest(), len(self._tools.inventory_start) + len(self._end)

    def model_context(self) -> dict[str, Any]:
        """As one list of entries, without the limits and without empty fields."""
        data = [{**item, "kind": "data"} for item in self._data]
        entries = [*self._exports, *self._tools.entries, *data]
        return {
            "namespaces": self._namespaces,
            "entries": [{key: value for key, value in entry.items() if value} for entry in entries],
        }


def descriptor(capability: Capability) -> dict[str, Any]:
    described = capability.describe()
    return described if capability.input_schema else {**described, "input_schema": None}


def _tool_entry(capability: Capability) -> dict[str, Any]:
    described = capability.describe()
    return {
        "ref": f"tool/{capability.name}",
        "kind": "tool",
        "usage": capability.usage.split("\n"),
        "doc": described["description"],
        **{key: described[key] for key in ("effect", "input_schema", "output_schema")},
    }


def _export_entry(export: Export, granted: ByToolName) -> dict[str, Any]:
    return {
        "ref": export.ref,
        "kind": export.kind,
        "usage": export.usage,
        "doc": export.doc,
        "signature": export.signature,
        "effect": _effect(export, granted),
    }


def _effect(export: Export, granted: ByToolName) -> str | None:
    """A declaration can make an export less safe than its capabilities are, but never safer."""
    if not export.tools:
        return export.effect
    effects = {granted[name].effect for name in export.tools if name in granted}
    if "write" in {export.effect, *effects}:
        return "write"
    return "unknown" if "unknown" in effects else "read"
