"""Which of a store's runs are an agent's own. Several agents, and projects, may record in one place."""

from collections.abc import Collection

from ..analysis.running.journal.history import History


def why_not_own(history: History, name: str | None, tools: Collection[str] | None) -> str | None:
    """None if an agent of this name and these tools may resume the run. `tools` is None if not yet known.

    Instructions and unused tools may change while a run waits, so they tell nothing.
    """
    notes = history.header.get("notes", {})
    if "task" not in history.header.get("input", {}) or "labels" not in notes:
        return "it was not recorded by an Agent"
    owner = notes.get("agent")
    if owner != name:
        return f"it belongs to the agent {owner!r}" if owner else "it belongs to an agent with no name"
    if tools is None:
        return None
    called = {call.name for call in history.calls.values() if not call.is_model}
    lacking = sorted(each for each in called if each not in tools)
    return f"it calls {', '.join(lacking)}, which this agent does not have" if lacking else None
