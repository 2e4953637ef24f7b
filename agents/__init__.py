"""Agents from Python: a model, your functions as its tools, and evidence of all that it did."""

from typing import TYPE_CHECKING

from ptclisp.lazy import exports

if TYPE_CHECKING:
    from ptclisp import tool as tool

    from ..kernel import McpServer as McpServer
    from ..kernel import PendingCall as PendingCall
    from ..kernel import call_key as call_key
    from .agent import Agent as Agent
    from .events import AgentEvent as AgentEvent
    from .events import CallFinished as CallFinished
    from .events import CallStarted as CallStarted
    from .events import ModelText as ModelText
    from .events import ProgramFinished as ProgramFinished
    from .events import ProgramStarted as ProgramStarted
    from .events import TurnStarted as TurnStarted
    from .programs.sessions import ProgramResult as ProgramResult
    from .programs.sessions import UnfinishedProgram as UnfinishedProgram
    from .programs.tool import ProgramTool as ProgramTool
    from .runs import AgentReplay as AgentReplay
    from .runs import AgentRun as AgentRun
    from .runs import UnfinishedRun as UnfinishedRun

# The locals of this layer are the host's, and do not count towards a program's memory.
HOLDS_PROGRAM_VALUES = False

_MODULES = {
    "ptclisp": "tool",
    "..kernel": "McpServer PendingCall call_key",
    ".agent": "Agent",
    ".events": "AgentEvent CallFinished CallStarted ModelText ProgramFinished ProgramStarted TurnStarted",
    ".programs.sessions": "ProgramResult UnfinishedProgram",
    ".programs.tool": "ProgramTool",
    ".runs": "AgentReplay AgentRun UnfinishedRun",
}
if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__, __getattr__, __dir__ = exports(__name__, _MODULES)
