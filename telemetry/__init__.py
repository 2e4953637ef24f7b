"""The run-telemetry registry: one append-only file for each bounded piece of work, joined to git.

Only `profile` and `queries` need a third-party package, so recording works in a broken environment.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import TelemetryError
    from .link import observer
    from .reconciliation import Finding, Report, reconcile
    from .registry import Registry

__all__ = ["Finding", "Registry", "Report", "TelemetryError", "observer", "reconcile"]

_HOMES = {"Registry": "registry", "TelemetryError": "errors", "observer": "link"}


def __getattr__(name: str) -> Any:
    # On first use, because every `ptc run` imports `link`.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'reconciliation')}", __name__), name)
