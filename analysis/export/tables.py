"""The four tables of a dataset, and the rows that one run adds to each."""

import hashlib
from collections.abc import Sequence
from typing import Any

from ptclisp.codec import encode

from ..extras import needing_extra
from ..reports.costs import Amount
from ..reports.overview import overview
from ..store.scalars import text_or_none
from ..store.traces.capture import Trace
from ..store.traces.columns import columns
from ..store.traces.events import Event
from ..store.traces.queries import run_item
from ..store.traces.reading import decode_lines, event_lines
from .runs import ExportedStep, integer, moment, steps

with needing_extra("export"):
    import pyarrow as pa

Row = tuple[Any, ...]
# Microseconds in UTC are the one kind of time that DuckDB, pandas and Spark all read as it is.
_TEXT = pa.string()
_COUNT = pa.int64()
_FLAG = pa.bool_()
_TIME = pa.timestamp("us", "UTC")


def _schema(*groups: tuple[Any, str]) -> pa.Schema:
    return pa.schema([(name, kind) for kind, names in groups for name in names.split()])


_CALL = (
    (_TEXT, "run_id capability_id evaluation_id environment mission_name status error_kind error_reason"),
    (_TIME, "started_at stopped_at"),
    (_COUNT, "duration_ms"),
)
SCHEMAS = {
    "runs": _schema(
        (_TEXT, "run_id trace_id status terminal_reason name model provider bundle"),
        (pa.map_(_TEXT, _TEXT), "tags"),
        (_TIME, "started_at stopped_at"),
        (_FLAG, "complete truncated"),
        (_COUNT, "duration_ms events errors evaluations capability_calls llm_calls"),
        (_COUNT, "input_tokens output_tokens cost_microusd"),
        (_TEXT, "spend_state result_hash events_hash"),
    ),
    "events": _schema(
        (_TEXT, "run_id"),
        (_COUNT, "sequence"),
        (_TIME, "occurred_at"),
        (_TEXT, "type environment mission_name evaluation_id capability_id name status data"),
    ),
    "capability_calls": _schema(*_CALL, (_TEXT, "name")),
    "model_calls": _schema(
        *_CALL,
        (_TEXT, "alias installation_revision resolved_model finish_reason usage_state"),
        (_COUNT, "input_tokens output_tokens cache_creation_tokens cache_read_tokens cost_microusd"),
    ),
}
_EVENT_KEYS = ("environment", "mission_name", "evaluation_id", "capability_id", "name", "status")
_USAGE_KEYS = ("input", "output", "cache_creation", "cache_read", "total_cost")


def events_hash(content: bytes, count: int | None = None) -> str:
    """Of the first `count` events, or all. Line endings, blank lines and a byte order mark do not count."""
    return "sha256:" + hashlib.sha256(b"\n".join(map(bytes.strip, event_lines(content)[:count]))).hexdigest()


class Rows:
    """Rows that wait to be written, by table."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[Row]] = {name: [] for name in SCHEMAS}

    def add(self, trace: Trace) -> None:
        trace = trace._replace(held=trace.content)
        run_id = trace.run.run_id
        events = decode_lines(trace.content)
        self.waiting["runs"].append(_run_row(trace, events))
        self.waiting["events"] += map(_event_row, events)
        for step in steps(events):
            if step.facts.is_call:
                row = _call_row(run_id, step)
                self.waiting["capability_calls"].append((*row, text_or_none(step.facts.data.get("name"))))
                if step.call:
                    self.waiting["model_calls"].append(row + _usage_row(step))

    def take(self, name: str) -> pa.Table:
        schema = SCHEMAS[name]
        rows = self.waiting[name]
        self.waiting[name] = []
        return pa.table(columns(rows, len(schema)), schema=schema)


def _run_row(trace: Trace, events: Sequence[Event]) -> Row:
    run = trace.run
    item = run_item(trace)
    glance = overview(trace, item)
    return (
        run.run_id,
        run.trace_id,
        run.status,
        text_or_none(item["terminal_reason"]),
        run.name,
        run.model,
        run.provider,
        run.bundle,
        list(run.tags),
        moment(events[0]),
        moment(events[-1] if item["complete"] else None),
        item["complete"],
        run.truncated,
        run.duration_ms,
        run.total.events,
        run.total.errors,
        run.total.evaluations,
        glance.capability_calls,
        run.llm_calls,
        _storable(glance.cost.input_tokens),
        _storable(glance.cost.output_tokens),
        _storable(glance.cost.microusd),
        run.spend_state,
        item["result_hash"],
        events_hash(trace.content),
    )


def _storable(amount: Amount) -> int | None:
    """A column has no mark for a lower bound, so it holds exact figures alone."""
    return integer(amount.value)


def _event_row(event: Event) -> Row:
    data = event["data"]
    return (
        event["run_id"],
        integer(event["sequence"]),
        moment(event),
        event["type"],
        *[value if type(value) is str else None for value in map(data.get, _EVENT_KEYS)],
        encode(data),
    )


def _call_row(run_id: str, step: ExportedStep) -> Row:
    facts, start, stop, _ = step
    data = stop["data"] if stop else facts.data
    return (
        run_id,
        facts.id,
        facts.parent,
        text_or_none(data.get("environment")),
        data.get("mission_name"),
        facts.status,
        text_or_none(data.get("kind") or data.get("kind_fingerprint")),
        text_or_none(data.get("reason") or data.get("reason_fingerprint")),
        moment(start),
        moment(stop),
        integer(facts.duration_ms),
    )


def _usage_row(step: ExportedStep) -> Row:
    assert step.call
    alias, revision, model, _, usage, expected = step.call
    state = "reported" if usage is not None else "missing" if expected else "not_expected"
    finish = text_or_none(step.facts.data.get("finish_reason"))
    return alias, revision, model, finish, state, *map((usage or {}).get, _USAGE_KEYS)
