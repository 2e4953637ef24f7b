"""A run's events as steps: each start joined to its stop, and placed under the evaluation that made it."""

from collections.abc import Iterable

from ...kernel.environment import ROUTES
from ...kernel.usage import MODEL_CAPABILITY
from ..queries.pages import Json
from ..store.scalars import duration_ms, text_or_none

_SPANS = {"evaluation": "evaluation_id", "capability": "capability_id"}
# Each event that stands alone: its kind of step, and the key that names it.
_MOMENTS = {
    "workflow-annotation": ("annotation", "annotation_type"),
    "limit-exceeded": ("limit", "reason"),
    "events-dropped": ("dropped", ""),
    "run-stopped": ("end", ""),
}
GOOD_STATUSES = ("ok", "continued", "returned")


def timeline(events: Iterable[Json]) -> list[Json]:
    """The steps of one run's `activity`, in the order in which they began. Each has:

    kind         evaluation, model, call, annotation, limit, dropped, end, or event for an unknown type
    id, name     the evaluation's or call's ID, or None; the environment, mission, capability or type
    mission_name, parent, depth     `parent` is the ID of the evaluation around it
    sequence, stop_sequence, start_ms, duration_ms      the stop and the duration are None without a stop
    status       as recorded; `open` for a start with no stop; None where there is none to record
    failed, routine     routine steps are the Kernel's own routes, when they succeeded
    data         the event's data, with a stop's laid over its start's
    """
    steps: list[Json] = []
    running: dict[tuple[str, str | None], Json] = {}
    evaluations: dict[str | None, Json] = {}
    current: dict[str | None, Json] = {}  # the evaluation under way in each mission, and in the workflow
    began = None
    for event in events:
        kind = event["type"]
        data = event["data"]
        began = began or event["timestamp"]
        if kind == "run-started":
            continue
        span, _, edge = kind.rpartition("-")
        is_span = span in _SPANS and edge in ("started", "stopped")
        key = span, text_or_none(data.get(_SPANS[span])) if is_span else None
        step = running.pop(key, None) if edge == "stopped" else None
        if step is None:
            step = _step(event, span if is_span else None, key[1], began)
            mission = step["mission_name"]
            if step["kind"] == "evaluation":
                parent = evaluations.get(text_or_none(data.get("parent_evaluation_id")))
                evaluations[step["id"]] = current[mission] = step
            else:
                parent = None if kind in ("run-stopped", "events-dropped") else current.get(mission)
                parent = parent or (mission and current.get(None))
            if parent and parent["id"]:
                step |= {"parent": parent["id"], "depth": parent["depth"] + 1}
            steps.append(step)
        if is_span and edge == "started":
            running[key] = step
        elif is_span:
            _stop(step, event, began)
            if current.get(step["mission_name"]) is step:
                del current[step["mission_name"]]
    return steps


def amid_parallel_calls(steps: list[Json]) -> set[int]:
    """The sequences of the steps inside an evaluation of which two calls were under way at once."""
    busy_until: dict[str, int] = {}
    racing = set()
    for step in steps:
        if step["kind"] in ("call", "model") and (parent := step["parent"]):
            if step["sequence"] < busy_until.get(parent, 0):
                racing.add(parent)
            busy_until[parent] = max(busy_until.get(parent, 0), step["stop_sequence"] or 0)
    inside = [step for step in steps if step["parent"] in racing]
    racing |= {step["id"] for step in inside if step["kind"] == "evaluation" and step["id"]}
    return {step["sequence"] for step in steps if step["parent"] in racing}


def _step(event: Json, span: str | None, identifier: str | None, began: str) -> Json:
    data = event["data"]
    mission = text_or_none(data.get("mission_name"))
    if span == "evaluation":
        kind = span
        name = mission or text_or_none(data.get("environment"))
    elif span:
        name = text_or_none(data.get("name"))
        kind = "model" if name == MODEL_CAPABILITY else "call"
    else:
        kind, key = _MOMENTS.get(event["type"], ("event", ""))
        name = text_or_none(data.get(key)) if key else None
    status = "open" if span else text_or_none(data.get("outcome")) if kind == "end" else None
    return {
        "kind": kind,
        "id": identifier,
        "name": name or event["type"],
        "mission_name": mission,
        "parent": None,
        "depth": 0,
        "sequence": event["sequence"],
        "stop_sequence": None,
        "start_ms": duration_ms(began, event["timestamp"]),
        "duration_ms": None,
        "status": status,
        "failed": kind == "limit" or (kind == "end" and status != "ok"),
        "routine": False,
        "data": data,
    }


def _stop(step: Json, event: Json, began: str) -> None:
    data = event["data"]
    status = text_or_none(data.get("status"))
    lasted = data.get("duration_ms")
    if type(lasted) is not int or lasted < 0:
        lasted = max(0, duration_ms(began, event["timestamp"]) - step["start_ms"])
    step |= {
        "stop_sequence": event["sequence"],
        "duration_ms": lasted,
        "status": status,
        "failed": status is not None and status not in GOOD_STATUSES,
        "routine": status == "ok" and step["kind"] == "call" and step["name"] in ROUTES,
        "data": step["data"] | data,
    }
