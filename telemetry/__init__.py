"""The run-telemetry registry: one append-only file for each bounded piece of work, joined to git.

Only `profile` and `queries` need a third-party package, so recording works in a broken environment.
"""

from typing import TYPE_CHECKING

from ptclisp.lazy import exports

if TYPE_CHECKING:
    from .errors import TelemetryError as TelemetryError
    from .link import observer as observer
    from .reconciliation import Finding as Finding
    from .reconciliation import Reconciliation as Reconciliation
    from .reconciliation import reconcile as reconcile
    from .registry import Registry as Registry

# The locals of this layer are the host's, and do not count towards a program's memory.
HOLDS_PROGRAM_VALUES = False

_MODULES = {
    ".errors": "TelemetryError",
    ".link": "observer",
    ".reconciliation": "Finding Reconciliation reconcile",
    ".registry": "Registry",
}
if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__, __getattr__, __dir__ = exports(__name__, _MODULES)
