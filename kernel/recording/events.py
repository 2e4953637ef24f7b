"""The canonical events: a constructor for each type, so that its keys are spelt in one place.

`where` is an environment's `environment`, with its `mission_name` if it has one. No constructor takes a
value that a program computed: only closed words, counts and digests belong in a trace.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .vocabulary import failure_keys

Facts = Mapping[str, Any]

_NOTHING: Facts = {}


class Event(NamedTuple):
    """What happened. The log adds the run's IDs, a sequence number and the time."""

    type: str
    data: dict[str, Any]


def run_started(facts: Facts) -> Event:
    return Event("run-started", dict(facts))


def run_succeeded(usage: Facts, result_hash: str | None = None) -> Event:
    data = {"outcome": "ok", "reason": None, "usage": usage}
    if result_hash:
        data["result_hash"] = result_hash
    return Event("run-stopped", data)


def run_failed(usage: Facts, reason: str, code: str | None = None, facts: Facts = _NOTHING) -> Event:
    """`code` and `facts` are those of the run's error, if it has one."""
    return Event("run-stopped", {**failure_keys(reason, code, facts), "outcome": "error", "usage": usage})


def evaluation_started(
    where: Facts, evaluation_id: str, *, parent_id: str | None = None, program: Facts = _NOTHING
) -> Event:
    """`program` is the kind, hash and size of a mission's source."""
    data = {**where, **program, "evaluation_id": evaluation_id}
    if parent_id is not None:
        data["parent_evaluation_id"] = parent_id
    return Event("evaluation-started", data)


def evaluation_stopped(
    where: Facts,
    evaluation_id: str,
    status: str,
    duration_ms: int,
    *,
    parent_id: str | None = None,
    facts: Facts = _NOTHING,
) -> Event:
    """`facts` are a mission's `continuation`, and the `reason` of a program's or a form's error."""
    data = {**where, **facts, "evaluation_id": evaluation_id, "status": status, "duration_ms": duration_ms}
    if parent_id is not None:
        data["parent_evaluation_id"] = parent_id
    return Event("evaluation-stopped", data)


def capability_started(where: Facts, capability_id: str, name: str, route: Facts = _NOTHING) -> Event:
    """`route` is the `alias` and `installation_revision` of a model call."""
    return Event("capability-started", {**route, **where, "capability_id": capability_id, "name": name})


def capability_stopped(call: Facts, status: str, duration_ms: int, facts: Facts = _NOTHING) -> Event:
    """`call` is the data of its start. `facts` are an error's class, and a model's usage."""
    return Event("capability-stopped", {**facts, **call, "status": status, "duration_ms": duration_ms})


def limit_exceeded(reason: str, limit: Facts, where: Facts = _NOTHING) -> Event:
    """`limit` names the limit and its value. One that ends the whole run has no `where`."""
    return Event("limit-exceeded", {**where, **limit, "reason": reason})


def workflow_annotation(annotation_type: str, data: Any) -> Event:
    fields = {"annotation_type": annotation_type, "data": data, "provenance": "workflow"}
    return Event("workflow-annotation", fields)


def events_dropped(counts: Mapping[str, int]) -> Event:
    return Event("events-dropped", {"counts": counts})
