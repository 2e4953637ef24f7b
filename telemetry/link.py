"""Joining Kernel runs to the `wrap` that they run under. Every `ptc run` imports this, so it stays light."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..kernel import RunResult

RUN_VARIABLE = "TELEMETRY_RUN_ID"
ROOT_VARIABLE = "TELEMETRY_ROOT"
REPO_VARIABLE = "TELEMETRY_REPO"

Observer = Callable[[str, "RunResult | None"], None]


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
