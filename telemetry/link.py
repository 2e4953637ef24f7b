"""Joining Kernel runs to the `wrap` that they run under. Every `ptc run` imports this, so it stays light."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..kernel import RunResult

RUN_VARIABLE, ROOT_VARIABLE = "TELEMETRY_RUN_ID", "TELEMETRY_ROOT"

Observer = Callable[[str, "RunResult | None"], None]


def observer(warn: Callable[[str], object] | None = None) -> Observer | None:
    """The `observe` of `run_project`, or None outside `wrap`. What cannot be recorded is only a warning."""
    if not (run_id := os.environ.get(RUN_VARIABLE)):
        return None
    import warnings

    from .errors import TelemetryError
    from .registry import Registry

    def observe(kernel_run_id: str, result: "RunResult | None") -> None:
        try:
            Registry().link(run_id, result or kernel_run_id)
        except (TelemetryError, OSError) as error:
            if result is not None:  # the start's failure is the same one
                (warn or warnings.warn)(f"this run is not linked to the telemetry record: {error}")

    return observe


def describe(run: "RunResult | str") -> dict[str, Any]:
    """The `kernel_run` of a note. A bare id is a run that has started, with usage still unknown."""
    if isinstance(run, str):
        return {"run_id": run}
    from ..kernel.usage import read_usage, spend

    # A call's stop replaces its start, and a start with no stop counts as usage that went unreported.
    latest = {each["data"]["capability_id"]: each["data"] for each in run.model_events if _is_call(each)}
    calls = [call for call in latest.values() if spend([call])["state"] != "empty"]
    link = {"run_id": run.run_id, "trace_id": run.trace_id, "status": "ok" if run.ok else "error"}
    state = run.usage["llm_spend"]["state"]
    facts: dict[str, Any] = link | {"model_calls": len(calls)}
    if state in ("available", "unpriced"):
        reports = [read_usage(call["usage"]) or {} for call in calls]
        facts["tokens"] = {
            name: sum(report[key] for report in reports)
            for name, key in _TOKEN_KEYS.items()
            if all(key in report for report in reports)
        }
    if state == "available":
        facts["cost"] = _cost(calls, run.private)
    return facts


_TOKEN_KEYS = {
    "input": "input",
    "output": "output",
    "cache_read": "cache_read",
    "cache_write": "cache_creation",
}


def _is_call(event: Any) -> bool:
    return event["type"] in ("capability-started", "capability-stopped")


def _cost(calls: list[Any], private: bool) -> dict[str, Any]:
    """An installed model's calls are priced from a catalog. A host's capability reports its own charge."""
    from ..kernel.usage import spend

    priced = [call for call in calls if "alias" in call]
    shares = {"provider_usd": [call for call in calls if "alias" not in call], "estimated_usd": priced}
    cost: dict[str, Any] = {
        key: spend(share)["total_cost"]["microunits"] / 1_000_000 for key, share in shares.items() if share
    }
    if priced:
        routes = {
            f"installation {call['alias']}, revision {call['installation_revision']}" for call in priced
        }
        names = ["a private run's installation"] if private else sorted(routes)
        cost["estimate_basis"] = "; ".join(f"catalog prices of {name}" for name in names)
    return cost
