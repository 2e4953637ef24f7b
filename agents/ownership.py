"""Which of a store's runs are an agent's own. Several agents, and projects, may record in one place."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ..analysis.running.journal.history import History
from ..kernel import Capability, Contract, McpServer
from ..kernel.recording.vocabulary import digest

_UNNAMED = "unnamed-"


def name_from(
    settings: Mapping[str, Any],
    tools: Iterable[Capability],
    servers: Iterable[McpServer],
    output: Contract | None,
) -> str:
    """For an agent that was given none. It digests what makes one agent differ from another."""
    models = [settings["model"], settings["fallback"]]
    parts = [
        settings["instructions"],
        [model if isinstance(model, str) else str(getattr(model, "model_name", "")) for model in models],
        sorted([tool.name, bool(tool.approval)] for tool in tools),
        sorted(server.name or "" for server in servers),
        sorted(settings["approval"]),
        [Path(path).name for path in settings["preludes"]],
        output and output.document,
    ]
    return _UNNAMED + digest(repr(parts).encode())[-12:]


def why_not_own(history: History, name: str, tools: Collection[str] | None) -> str | None:
    """None if an agent of this name and these tools may resume the run. `tools` is None if not yet known.

    A name that the host gave outlasts any change to the instructions, or to tools that the run did not use.
    """
    notes = history.header.get("notes", {})
    if "task" not in history.header.get("input", {}) or "agent" not in notes:
        return "it was not recorded by an Agent"
    owner = notes["agent"]
    if owner != name and owner.startswith(_UNNAMED):
        return (
            "it belongs to an agent with no name, and with other instructions, models, tools or output. "
            f'If this is that agent after a change, give it name="{owner}"'
        )
    if owner != name:
        return f"it belongs to the agent {owner!r}. Use that one"
    if tools is None:
        return None
    called = {call.name for call in history.calls.values() if not call.is_model}
    lacking = sorted(each for each in called if each not in tools)
    return (
        f"it calls {', '.join(lacking)}, which this agent does not have. Use the one that began it"
        if lacking
        else None
    )
