"""What runs took and cost. A figure that was not reported is None, never zero."""

from collections.abc import Sequence

from ...kernel.usage import ModelCall
from ..queries.pages import Json
from ..store.traces.events import RunSummary


def run_totals(run: Json) -> dict[str, int | None]:
    """The figures of a full run item."""
    spend = run["llm_spend"] or {}
    if spend.get("state") == "empty" or not (spend or run["llm_calls"] or run["truncated"]):
        spend = {"input": 0, "output": 0, "total_cost": {"microunits": 0}}
    return {
        "duration_ms": run["duration_ms"],
        "evaluations": run["evaluations"],
        "capability_calls": run["workflow_capability_calls"] + run["mission_capability_calls"],
        "llm_calls": run["llm_calls"],
        "input_tokens": spend.get("input"),
        "output_tokens": spend.get("output"),
        "cost_microusd": spend.get("total_cost", {}).get("microunits"),
    }


def model_costs(runs: Sequence[RunSummary]) -> Json:
    """A row for each model of these summaries, dearest first, and their `total`.

    Calls whose model the trace does not attest have a row for their `alias`. `cost_microusd` is None unless
    every call reported its cost; `known_cost_microusd` sums those that did, and the tokens likewise.
    `partial_runs` dropped events, or have a model call with no routed stop: their calls may be missing.
    """
    groups: dict[tuple[str | None, str | None], list[ModelCall]] = {}
    for run in runs:
        for call in run.total.model_calls:
            groups.setdefault((call.model, None if call.model else call.alias), []).append(call)
    rows = [{"model": model, "alias": alias, **_sums(calls)} for (model, alias), calls in groups.items()]
    partial = sum(run.truncated or run.llm_calls > len(run.total.model_calls) for run in runs)
    total = _sums([call for calls in groups.values() for call in calls])
    return {
        "models": sorted(rows, key=lambda row: (-row["known_cost_microusd"], row["model"] or row["alias"])),
        "total": total | {"cost_microusd": None} if partial else total,
        "runs": len(runs),
        "partial_runs": partial,
    }


def _sums(calls: list[ModelCall]) -> Json:
    reports = [call.usage or {} for call in calls if call.usage is not None or call.expected]
    known = {key: sum(usage.get(key, 0) for usage in reports) for key in ("input", "output", "total_cost")}
    unpriced = sum("total_cost" not in usage for usage in reports)
    return {
        "calls": len(calls),
        "failed_calls": sum(not call.ok for call in calls),
        "unpriced_calls": unpriced,
        "unmetered_calls": sum("input" not in usage or "output" not in usage for usage in reports),
        "known_input_tokens": known["input"],
        "known_output_tokens": known["output"],
        "known_cost_microusd": known["total_cost"],
        "cost_microusd": None if unpriced else known["total_cost"],
    }
