"""Runs: applications, environments, capabilities and budgets, recorded to sinks that the host supplies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ptclisp.components import Component as Component

    from .application import Application as Application
    from .application import Mission as Mission
    from .capability import Capability as Capability
    from .capability import CapabilityError as CapabilityError
    from .core import Kernel as Kernel
    from .documents.contracts import Contract as Contract
    from .documents.host import load_host as load_host
    from .documents.manifest import load_input as load_input
    from .documents.manifest import load_manifest as load_manifest
    from .documents.overrides import load_override as load_override
    from .documents.overrides import load_prelude as load_prelude
    from .documents.project import Project as Project
    from .documents.project import load_project as load_project
    from .errors import KernelError as KernelError
    from .errors import RunError as RunError
    from .execution.continuation import Evaluation as Evaluation
    from .execution.session import KernelSession as KernelSession
    from .execution.workflow import RunResult as RunResult
    from .providers.llm.model import FunctionModel as FunctionModel
    from .recording.sinks import MemorySink as MemorySink
    from .recording.sinks import Sink as Sink

# Imported on first use, so that reading evidence does not load the interpreter.
_HOMES = {
    "Application": ".application",
    "Capability": ".capability",
    "CapabilityError": ".capability",
    "Component": "ptclisp.components",
    "Contract": ".documents.contracts",
    "Evaluation": ".execution.continuation",
    "FunctionModel": ".providers.llm.model",
    "Kernel": ".core",
    "KernelError": ".errors",
    "KernelSession": ".execution.session",
    "MemorySink": ".recording.sinks",
    "Mission": ".application",
    "Project": ".documents.project",
    "RunError": ".errors",
    "RunResult": ".execution.workflow",
    "Sink": ".recording.sinks",
    "load_host": ".documents.host",
    "load_input": ".documents.manifest",
    "load_manifest": ".documents.manifest",
    "load_override": ".documents.overrides",
    "load_prelude": ".documents.overrides",
    "load_project": ".documents.project",
}
__all__ = list(_HOMES)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
