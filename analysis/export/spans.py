"""A run as OpenTelemetry spans, named by the GenAI conventions. What they do not name is under `ptc.`."""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from ...kernel.execution.routes import ROUTES
from ..queries.pages import Json
from ..store.scalars import text_or_none
from ..store.traces.capture import Trace
from ..store.traces.events import Event
from ..store.traces.queries import run_item
from ..store.traces.reading import decode_lines
from .runs import ExportedStep, integer, steps

INTERNAL = 1
CLIENT = 3
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# The prefixes of model selectors that the conventions spell differently.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "google": "gcp.gen_ai",
    "google-gla": "gcp.gemini",
    "google-vertex": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
_USAGE = {
    "input": "gen_ai.usage.input_tokens",
    "output": "gen_ai.usage.output_tokens",
    "cache_creation": "gen_ai.usage.cache_write.input_tokens",
    "cache_read": "gen_ai.usage.cache_read.input_tokens",
    "total_cost": "ptc.cost_microusd",
}


class Span(NamedTuple):
    """Times are Unix nanoseconds. An attribute of None is left out; `error.type` marks a failure."""

    trace_id: bytes
    span_id: bytes
    parent_id: bytes
    name: str
    kind: int
    start: int
    end: int
    attributes: Json
    events: list[tuple[int, str, Json]]


def run_spans(trace: Trace) -> list[Span]:
    """The run's span, then one for each evaluation and call. The same run always gets the same IDs."""
    trace = trace._replace(held=trace.content)
    events = decode_lines(trace.content)
    trace_id = hashlib.sha256(trace.run.trace_id.encode()).digest()[:16]
    times = {event["sequence"]: _nanoseconds(event) for event in events}
    began = times[events[0]["sequence"]]
    ended = max(times.values())

    def span_id(sequence: int) -> bytes:
        return hashlib.sha256(b"%b%d" % (trace_id, sequence)).digest()[:8]

    root = Span(trace_id, span_id(0), b"", "invoke_workflow", INTERNAL, began, ended, _run(trace), [])
    spans = [root]
    evaluations = {}
    for step in steps(events):
        facts, start, stop, _ = step
        parent = evaluations.get(facts.parent, root)
        if facts.kind not in ("evaluation", "model", "call"):
            if start and facts.kind != "end":
                parent.events.append((times[start["sequence"]], start["type"], _flat("ptc", facts.data)))
            continue
        end = times[stop["sequence"]] if stop else ended
        first = (
            times[start["sequence"]]
            if start
            else max(parent.start, end - (facts.duration_ms or 0) * 1_000_000)
        )
        name, kind, attributes = _describe(step)
        attributes["ptc.run_id"] = trace.run.run_id
        own = span_id(facts.sequence)
        spans.append(Span(trace_id, own, parent.span_id, name, kind, first, max(first, end), attributes, []))
        if facts.kind == "evaluation":
            evaluations[facts.id] = spans[-1]
    return spans


def _run(trace: Trace) -> Json:
    """Usage stays off this span, since a backend would add it to that of the calls."""
    run = trace.run
    item = run_item(trace)
    failed = item["complete"] and run.status != "ok"
    return {
        "gen_ai.operation.name": "invoke_workflow",
        "error.type": (text_or_none(item["terminal_reason"]) or "_OTHER") if failed else None,
        "ptc.status": run.status if item["complete"] else "open",
        **{f"ptc.{key}": getattr(run, key) for key in ("run_id", "trace_id", "bundle", "truncated")},
        **{f"ptc.label.{key}": getattr(run, key) for key in ("name", "model", "provider")},
        **{f"ptc.tag.{key}": tag for key, tag in run.tags},
        "ptc.result_hash": item["result_hash"],
        "ptc.spend_state": (item["llm_spend"] or {}).get("state"),
    }


def _describe(step: ExportedStep) -> tuple[str, int, Json]:
    facts = step.facts
    call = step.call
    data = facts.data
    name = facts.name
    attributes = {"ptc.status": facts.status, "ptc.mission_name": facts.mission_name}
    if facts.failed:
        attributes["error.type"] = (
            text_or_none(data.get("reason")) or text_or_none(data.get("kind")) or facts.status
        )
    if facts.kind == "evaluation":
        attributes |= {
            "ptc.evaluation_id": facts.id,
            "ptc.source_hash": text_or_none(data.get("source_hash")),
        }
        return f"evaluate {name}", INTERNAL, attributes
    attributes["ptc.capability_id"] = facts.id
    if facts.kind == "call":
        if name in ROUTES:  # the Kernel's own business, not a tool
            return name, INTERNAL, attributes
        attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
        return f"execute_tool {name}", INTERNAL, attributes
    provider, _, model = (call and call.model or "").partition(":")
    if not model:
        model = provider
        provider = ""
    limit = data.get("output_limit")
    finish = text_or_none(data.get("finish_reason"))
    attributes |= {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider) or None,
        "gen_ai.request.model": model or None,
        "gen_ai.request.max_tokens": integer(limit.get("value")) if type(limit) is dict else None,
        "gen_ai.response.finish_reasons": (finish,) if finish else None,
    }
    if call:
        attributes |= {"ptc.alias": call.alias, "ptc.installation_revision": call.revision}
        attributes |= {_USAGE[key]: amount for key, amount in (call.usage or {}).items()}
    return f"chat {model}".rstrip(), CLIENT, attributes


def _flat(prefix: str, data: dict[str, Any]) -> Json:
    """The strings, integers and flags of an event's data, under dotted keys."""
    flat = {}
    for key, value in data.items():
        if type(value) is dict:
            flat |= _flat(f"{prefix}.{key}", value)
        else:
            flat[f"{prefix}.{key}"] = value if type(value) in (str, bool) else integer(value)
    return flat


def _nanoseconds(event: Event) -> int:
    """Held within what the protocol's unsigned field can say."""
    since = (datetime.fromisoformat(event["timestamp"]) - _EPOCH) // _MICROSECOND
    return min(max(since * 1_000, 0), 2**64 - 1)
