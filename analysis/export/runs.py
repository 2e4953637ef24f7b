"""What both formats are made from: the sanitized runs, each with its steps joined to their events."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from ...kernel.usage import MODEL_CAPABILITY, ModelCall, model_call, resolved_models
from ..evidence import Evidence
from ..reports.timeline import Step, timeline
from ..store.traces.capture import Trace
from ..store.traces.events import Event


class ExportedStep(NamedTuple):
    """A step of the timeline. `start` is None if it was dropped, and `stop` if the step never ended.

    `call` is there for a model call that was routed to an installation.
    """

    facts: Step
    start: Event | None
    stop: Event | None
    call: ModelCall | None


def selected(evidence: Evidence, filters: Mapping[str, Any]) -> list[Trace]:
    """Oldest first. A private trace never leaves, even if the capture was granted it."""
    traces = (evidence.trace(run.run_id) for run in reversed(evidence.summaries(**filters)))
    return [trace for trace in traces if not trace.private]


def steps(events: list[Event]) -> list[ExportedStep]:
    by_sequence = {event["sequence"]: event for event in events}
    found = []
    models = None
    for facts in timeline(events):
        start = by_sequence[facts.sequence]
        stop = by_sequence.get(facts.stop_sequence)
        call = None
        data = (stop or start)["data"]
        if facts.is_call and data.get("name") == MODEL_CAPABILITY:
            if models is None:
                models = resolved_models(events[0]["data"].get("connector_snapshots"))
            call = model_call(data, models)
        found.append(ExportedStep(facts, None if start is stop else start, stop, call))
    return found


def moment(event: Event | None) -> datetime | None:
    return datetime.fromisoformat(event["timestamp"]) if event else None


def integer(value: Any) -> int | None:
    return value if type(value) is int and -(2**63) <= value < 2**63 else None
