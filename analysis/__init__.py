"""Evidence: how runs are stored, admitted and questioned."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .capabilities import analysis_capabilities, catalog_capability
    from .catalog import Catalog, open_catalog
    from .ceilings import OPERATOR, PROFILE, Ceilings
    from .errors import EvidenceError
    from .evidence import Evidence, open_traces
    from .export.otlp import send_otlp, write_otlp
    from .export.parquet import export_parquet
    from .importing import import_evidence
    from .run import run_project
    from .transcript import read_transcript
    from .verification import verify

__all__ = [
    "OPERATOR",
    "PROFILE",
    "Catalog",
    "Ceilings",
    "Evidence",
    "EvidenceError",
    "analysis_capabilities",
    "catalog_capability",
    "export_parquet",
    "import_evidence",
    "open_catalog",
    "open_traces",
    "read_transcript",
    "run_project",
    "send_otlp",
    "verify",
    "write_otlp",
]

# Imported on first use, so that a command pays only for what it calls.
_MODULES = {
    "capabilities": ("analysis_capabilities", "catalog_capability"),
    "catalog": ("Catalog", "open_catalog"),
    "ceilings": ("OPERATOR", "PROFILE", "Ceilings"),
    "errors": ("EvidenceError",),
    "evidence": ("Evidence", "open_traces"),
    "export.otlp": ("send_otlp", "write_otlp"),
    "export.parquet": ("export_parquet",),
    "importing": ("import_evidence",),
    "run": ("run_project",),
    "transcript": ("read_transcript",),
    "verification": ("verify",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
