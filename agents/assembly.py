"""From an agent's keywords to the parts of its Kernel."""

import copy
import inspect
import math
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import TypeAlias

from ptclisp import tool
from ptclisp.engine import ToolLike, is_foreign_tool, name_of
from ptclisp.hints import one_of

from .. import preludes as shipped
from ..analysis.store.files import StrPath
from ..kernel import Application, Capability, KernelError, McpServer, Mission, load_prelude
from ..kernel.capability import ByToolName
from ..kernel.documents.files import read_text
from ..kernel.function_capability import FunctionCapability
from ..kernel.limits import CATALOG
from .chat_kernel import MISSION

AgentTool: TypeAlias = ToolLike | Capability | McpServer
AgentTools: TypeAlias = Iterable[AgentTool] | Mapping[str, ToolLike]

_CHAT = Application("agent.main/chat", ["agent.main"], {MISSION: Mission(calls="values")})


def application_with(preludes: Iterable[StrPath], application: Application = _CHAT) -> Application:
    """A prelude replaces the part of the loop that has its namespace. Any other is for programs."""
    if isinstance(preludes, str | Path):
        raise TypeError("preludes is a list of files. Put [ ] around the one that is given.")
    application = application.with_tags({"mode": "agent"})
    loop = application.resolved()
    for path in preludes:
        namespace = shipped.namespace_of(read_text(Path(path), "reference_missing"))
        application = load_prelude(path, application, None if namespace in loop else MISSION)
    return application


def limits_of(
    limits: Mapping[str, int], max_cost: float | Decimal | None, tokens: int | None
) -> dict[str, int]:
    """The Kernel's limits, with the two budgets among them."""
    limits = dict(limits)
    if max_cost is not None:
        if type(max_cost) not in (int, float, Decimal) or not 0 < float(max_cost) < math.inf:
            raise ValueError(f"max_cost is a number of dollars above 0, not {max_cost!r}.")
        limits["llm_cost_microusd"] = math.ceil(Decimal(str(max_cost)) * 1_000_000)
    if tokens is not None:
        if type(tokens) is not int or tokens < 1:
            raise ValueError(f"max_total_tokens is an integer above 0, not {tokens!r}.")
        limits["llm_total_tokens"] = tokens
    return limits


def requested(limits: Mapping[str, int]) -> dict[str, int]:
    """Those that an application may ask for. The owner is the host too, and sets each as a ceiling."""
    return {
        name: value for name, value in limits.items() if not (name in CATALOG and CATALOG[name].host_only)
    }


def sorted_tools(tools: AgentTools) -> tuple[list[Capability], list[McpServer]]:
    """The tools that are ready, and the servers, which are not opened here."""
    if isinstance(tools, Mapping):
        return [_capability(function, str(name)) for name, function in tools.items()], []
    if (
        isinstance(tools, McpServer)
        or not isinstance(tools, Iterable)
        or callable(tools)
        or is_foreign_tool(tools)
    ):
        raise TypeError("tools is a list. Put [ ] around the one that is given.")
    capabilities = []
    servers = []
    for each in tools:
        if isinstance(each, McpServer):
            servers.append(each)
        elif isinstance(each, Capability):
            capabilities.append(each)
        elif callable(each) or is_foreign_tool(each):
            capabilities.append(_capability(each))
        else:
            raise TypeError(f"A tool is a function or an McpServer, not {type(each).__name__}.")
    return capabilities, servers


def _capability(function: ToolLike, name: str | None = None) -> Capability:
    """A thread of its own lets a call be abandoned. A coroutine can be cancelled, so needs none."""
    adapted = tool(function, name=name or name_of(function))
    return Capability.of(adapted, inline=inspect.iscoroutinefunction(adapted.function))


def approval_names(approval: Collection[str]) -> set[str]:
    if isinstance(approval, str) or not isinstance(approval, Collection):
        raise TypeError("approval is a list of the names of tools.")
    return set(approval)


def needing_approval(capabilities: list[Capability], names: Collection[str]) -> list[Capability]:
    """A misspelt name is refused, since the tool that it meant would run unasked."""
    by_name = ByToolName((capability.name, capability) for capability in capabilities)
    for name in names:
        if name not in by_name:
            hint = one_of(name, by_name, "The tools")
            raise KernelError("selection_invalid", f"approval names {name}, which is no tool.{hint}")
    asking = {by_name.key_for(name) for name in names}
    return [_always_asking(each) if each.name in asking else each for each in capabilities]


def _always_asking(capability: Capability) -> Capability:
    if isinstance(capability, FunctionCapability):
        return FunctionCapability(capability.tool, capability.name, approval=True, inline=capability.inline)
    asking = copy.copy(capability)  # another agent may share the server
    asking.approval = True
    return asking
