"""Joining Kernel runs to the `wrap` that they run under. Every `ptc run` imports this, so it stays light."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..kernel import RunResult

RUN_VARIABLE = "TELEMETRY_RUN_ID"
ROOT_VARIABLE = "TELEMETRY_ROOT"
REPO_VARIABLE = "TELEMETRY_REPO"

Observer = Callable[[str, "RunResult | None"], None]

# Our name for each count, and the Kernel's.
_TOKENS = {"input": "input", "output": "output", "cache_read": "cache_read", "cache_write": "cache_creation"}


def enclosing() -> tuple[str | None, str | None, str | None]:
    """The id, the registry and the repository of the run that this process is part of."""
    return os.environ.get(RUN_VARIABLE), os.environ.get(ROOT_VARIABLE), os.environ.get(REPO_VARIABLE)


def observer(warn: Callable[[str], object] | None = None) -> Observer | None:
    """The `observe` of `run_project`, or None outside `wrap`. What cannot be recorded is only a warning."""
    run_id, root, repo = enclosing()
    if not run_id:
        return None
    import warnings

    from .errors import TelemetryError
    from .registry import Registry

    def observe(kernel_run_id: str, result: "RunResult | None") -> None:
        try:
            Registry(root, repo).link(run_id, result or kernel_run_id)
        except (TelemetryError, OSError) as error:
            if result is not None:  # the start's failure is the same one
                (warn or warnings.warn)(f"this run is not linked to the telemetry record: {error}")

    return observe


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
