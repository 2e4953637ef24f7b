"""Agents from Python: a model, your functions as its tools, and evidence of all that it did."""

from typing import TYPE_CHECKING

from ptclisp.lazy import exports

if TYPE_CHECKING:
    from ptclisp import tool as tool

    from ..kernel import McpServer as McpServer

# The locals of this layer are the host's, and do not count towards a program's memory.
HOLDS_PROGRAM_VALUES = False

_MODULES = {
    "ptclisp": "tool",
    "..kernel": "McpServer",
}
if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__, __getattr__, __dir__ = exports(__name__, _MODULES)
