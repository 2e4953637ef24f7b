"""The figures and steps of a run in a few words each."""

import re
from typing import Any

from ptclisp.engine import show

from ...analysis.queries.pages import Json
from ...kernel.usage import read_usage


def duration(ms: int | None) -> str:
    if ms is None:
        return "-"
    if ms < 10_000:
        return f"{ms:,} ms"
    return f"{ms // 1000}.{ms % 1000 // 100} s" if ms < 600_000 else f"{ms // 60_000:,} min"


def dollars(microusd: int | None) -> str:
    if microusd is None:
        return "unknown"
    return f"${microusd // 1_000_000:,}.{microusd % 1_000_000:06}" if microusd else "$0"


def number(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def moment(timestamp: str) -> str:
    return timestamp[:19].replace("T", " ")


def started(run: Json) -> str:
    return moment(run["start_timestamp"])


def short_digests(text: str, mark: str = "") -> str:
    """With each digest cut to its start."""
    return re.sub(r"(?:sha256:)?\b([0-9a-f]{8})[0-9a-f]{56}\b", rf"{mark}\1", text)


def status(run: Json) -> str:
    if not run["complete"]:
        return "open"
    return ": ".join(plain(run[key]) for key in ("status", "terminal_reason") if run[key] is not None)


def plain(value: Any, limit: int = 200) -> str:
    """A value from an event, whose shape no reader has checked. A digest is cut to its start."""
    if type(value) is not str:
        return show(value, limit)
    return short_digests(value[: limit + 100], "#")[:limit]


def pairs(data: Any, leave_out: tuple[str, ...] = ()) -> str:
    if type(data) is not dict:
        return plain(data)
    kept = (key for key in data if key not in leave_out and data[key] is not None)
    return ", ".join(f"{key}={plain(data[key])}" for key in kept)


def step_name(step: Json) -> str:
    kind = step["kind"]
    name = step["name"]
    if kind == "evaluation":
        return f"program in {name}" if step["mission_name"] else name
    if kind == "model":
        return f"model {plain(step['data'].get('alias', ''))}".strip()
    names = {"call": f"tool/{name}", "annotation": f"note {name}", "limit": "limit exceeded", "end": "end"}
    return names.get(kind) or name


def step_cause(step: Json) -> str:
    """Why it failed, or what it said."""
    data = step["data"]
    if step["kind"] == "annotation":
        return pairs(data.get("data"), ("invocation", "max_turns"))
    if step["kind"] == "dropped":
        return pairs(data.get("counts"))
    keys = ("kind", "reason", "failure_kind", "limit", "limit_value", "limit_ms")
    parts = dict.fromkeys(plain(data[key]) for key in keys if data.get(key) is not None)
    return " ".join(parts)


def step_usage(step: Json) -> str:
    usage = (read_usage(step["data"].get("usage")) if step["kind"] == "model" else None) or {}
    parts = [f"{usage[key]:,} {word}" for key, word in (("input", "in"), ("output", "out")) if key in usage]
    return ", ".join([*parts, dollars(usage["total_cost"])] if "total_cost" in usage else parts)
