"""What the registry keeps of a Kernel run that was made under `wrap`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..kernel import RunResult

# Our name for each count, and the Kernel's.
_TOKENS = {"input": "input", "output": "output", "cache_read": "cache_read", "cache_write": "cache_creation"}


def describe(run: "RunResult | str") -> dict[str, Any]:
    """The `kernel_run` of a note. A bare id is a run that has started, with usage still unknown."""
    if isinstance(run, str):
        return {"run_id": run}
    from ..kernel.usage import spend

    calls = [call for call in run.model_calls if spend([call])["state"] != "empty"]
    facts: dict[str, Any] = {"run_id": run.run_id, "trace_id": run.trace_id, "model_calls": len(calls)}
    facts["status"] = "ok" if run.ok else "error"
    state = spend(calls)["state"]
    if state in ("available", "unpriced"):
        facts["tokens"] = {
            name: sum(call["usage"][key] for call in calls)
            for name, key in _TOKENS.items()
            if all(key in call["usage"] for call in calls)
        }
    if state == "available":
        estimated = [call for call in calls if "cost_basis" in call]
        charged = [call for call in calls if "cost_basis" not in call]
        facts["cost"] = {
            key: spend(share)["total_cost"]["microunits"] / 1_000_000
            for key, share in (("provider_usd", charged), ("estimated_usd", estimated))
            if share
        }
        if estimated:
            facts["cost"]["estimate_basis"] = "; ".join(sorted({call["cost_basis"] for call in estimated}))
    return facts
