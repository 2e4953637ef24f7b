"""Runs: applications, environments, capabilities and budgets, recorded to sinks that the host supplies."""

from typing import TYPE_CHECKING

from ptclisp.lazy import exports

if TYPE_CHECKING:
    from ptclisp.engine import Component as Component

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
    from .execution.answers import PendingCall as PendingCall
    from .execution.call import call_key as call_key
    from .execution.caller import cancellable as cancellable
    from .execution.continuation import Evaluation as Evaluation
    from .execution.session import KernelSession as KernelSession
    from .execution.workflow import RunResult as RunResult
    from .providers.llm.model import FunctionModel as FunctionModel
    from .providers.mcp.server import McpServer as McpServer
    from .recording.sinks import MemorySink as MemorySink
    from .recording.sinks import Sink as Sink

# The locals of this layer are the host's, and do not count towards a program's memory.
HOLDS_PROGRAM_VALUES = False

_MODULES = {
    "ptclisp.engine": "Component",
    ".application": "Application Mission",
    ".capability": "Capability CapabilityError",
    ".core": "Kernel",
    ".documents.contracts": "Contract",
    ".documents.host": "load_host",
    ".documents.manifest": "load_input load_manifest",
    ".documents.overrides": "load_override load_prelude",
    ".documents.project": "Project load_project",
    ".errors": "KernelError RunError",
    ".execution.answers": "PendingCall",
    ".execution.call": "call_key",
    ".execution.caller": "cancellable",
    ".execution.continuation": "Evaluation",
    ".execution.session": "KernelSession",
    ".execution.workflow": "RunResult",
    ".providers.llm.model": "FunctionModel",
    ".providers.mcp.server": "McpServer",
    ".recording.sinks": "MemorySink Sink",
}
if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__, __getattr__, __dir__ = exports(__name__, _MODULES)
