"""The figures and steps of a run in a few words each."""

import re
from typing import TYPE_CHECKING, Any

from ptclisp import engine

from ...analysis.reports.costs import Cost, CostReport, dollars
from ...analysis.reports.overview import Overview
from ...kernel.usage import read_usage
from ..terminal import counted

if TYPE_CHECKING:
    from ...analysis.reports.timeline import Step


def duration(ms: int | None) -> str:
    if ms is None:
        return "-"
    if ms < 10_000:
        return f"{ms:,} ms"
    return f"{ms // 1000}.{ms % 1000 // 100} s" if ms < 600_000 else f"{ms // 60_000:,} min"


def number(count: int) -> str:
    return f"{count:,}"


def moment(timestamp: str) -> str:
    return timestamp[:19].replace("T", " ")


def started(run: Overview) -> str:
    return moment(run.item["start_timestamp"])


def short_digests(text: str, mark: str = "") -> str:
    """With each digest cut to its start."""
    return re.sub(r"(?:sha256:)?\b([0-9a-f]{8})[0-9a-f]{56}\b", rf"{mark}\1", text)


def status(run: Overview) -> str:
    return ": ".join(plain(word) for word in (run.status, run.failure) if word is not None)


def tokens(cost: Cost) -> str:
    if not (cost.input_tokens.exact or cost.input_tokens.known or cost.output_tokens.known):
        return "tokens unknown"
    return f"{cost.input_tokens.text()} tokens in and {cost.output_tokens.text()} out"


def cost_caveats(report: CostReport) -> list[str]:
    """Why its figures are lower bounds."""
    caveats = []
    if report.total.unpriced_calls:
        calls = counted(report.total.unpriced_calls, "call")
        caveats.append(f"{calls} reported no cost, so the whole cost is unknown.")
    if report.partial_runs:
        runs = counted(report.partial_runs, "run")
        caveats.append(f"Calls may be missing from {runs}: unfinished, unrouted, or dropped from the trace.")
    return caveats


def plain(value: Any, limit: int = 200) -> str:
    """A value from an event, whose shape no reader has checked. A digest is cut to its start."""
    if type(value) is not str:
        return engine.show(value, limit)
    return short_digests(value[: limit + 100], "#")[:limit]


def pairs(data: Any, leave_out: tuple[str, ...] = ()) -> str:
    if type(data) is not dict:
        return plain(data)
    kept = (key for key in data if key not in leave_out and data[key] is not None)
    return ", ".join(f"{key}={plain(data[key])}" for key in kept)


def labels(run: Overview) -> str:
    return ", ".join(f"{key}={value}" for key, value in run.labels.labels.items())


def step_name(step: "Step") -> str:
    kind = step.kind
    name = step.name
    if kind == "evaluation":
        return f"program in {name}" if step.mission_name else name
    if kind == "model":
        alias = plain(step.data.get("alias", ""))
        return "model" if alias in ("", "model") else f"model {alias}"
    names = {"call": f"tool/{name}", "annotation": f"note {name}", "limit": "limit exceeded", "end": "end"}
    return names.get(kind) or name


def step_cause(step: "Step") -> str:
    """Why it failed, or what it said."""
    data = step.data
    if step.kind == "annotation":
        return pairs(step.note, ("invocation", "max_turns"))
    if step.kind == "dropped":
        return pairs(data.get("counts"))
    return " ".join(dict.fromkeys(map(plain, step.cause)))


def step_usage(step: "Step") -> str:
    usage = (read_usage(step.data.get("usage")) if step.kind == "model" else None) or {}
    parts = [f"{usage[key]:,} {word}" for key, word in (("input", "in"), ("output", "out")) if key in usage]
    if "total_cost" in usage:
        parts.append(dollars(usage["total_cost"]))
    return ", ".join(parts)
