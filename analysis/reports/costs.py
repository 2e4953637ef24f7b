"""What runs took and cost. A figure that was not reported is None, never zero."""

from ..queries.pages import Json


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
