"""`LispMode`: a Pydantic AI capability that folds an agent's tools into one program tool."""

import asyncio
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_ai import (
    ApprovalRequired,
    DeferredToolRequests,
    ModelRetry,
    RunContext,
    ToolDefinition,
    ToolFailed,
    ToolReturn,
    UserPromptNode,
)
from pydantic_ai.capabilities import AbstractCapability, AgentNode, CapabilityOrdering, NodeResult, ToolSearch
from pydantic_ai.exceptions import CallDeferred
from pydantic_ai.tools import AgentDepsT, ToolSelector, matches_tool_selector
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_graph import End
from typing_extensions import TypedDict

from ptclisp.engine import PassingThrough

from ..analysis.running.journal.decisions import Decisions
from ..analysis.running.journal.history import JournalRun
from ..analysis.running.journal.store import JournalStore
from ..analysis.store.files import StrPath
from ..kernel.capability import capability_name
from .programs.conversations import HeldConversation
from .programs.folded_tools import NESTED_CALLS, FoldedTool, NestedCalls
from .programs.kernel import ProgramKernel, ProgramSettings
from .programs.questions import (
    answered_calls,
    approval_metadata,
    question_id,
    renamed_requests,
    results_by_call,
)
from .programs.sessions import PROGRESS_LOST, ProgramEnding, ProgramSessions
from .programs.tool import TOOL_NAME, program_schema

# An agent's tools may differ by step and by user. A Kernel is kept for each of the latest few sets.
_KEPT_KERNELS = 8
_ON_DENIAL = "\n\nIf a program is denied, its calls before the one that needed approval have been made."
_IS_LATER = "follows_approval"


class _Arguments(TypedDict):
    program: str


_VALIDATOR: Any = TypeAdapter(_Arguments).validator


class _KeptKernel(NamedTuple):
    definitions: list[ToolDefinition]
    kernel: ProgramKernel


@dataclass(init=False)
class LispMode(AbstractCapability[AgentDepsT]):
    """The model calls the agent's tools from programs: `Agent(model, capabilities=[LispMode()])`.

    `tools` selects those to fold: names, metadata to match, or a function of the context and the definition.
    By default it is all but those that need approval or are external, which the model still calls directly.
    `max_retries` is how many failed programs in a row the model may correct. The rest is as for
    `ProgramTool`, and a conversation is the agent's own.
    """

    tools: ToolSelector[AgentDepsT]
    max_retries: int

    def __init__(
        self,
        tools: ToolSelector[AgentDepsT] = "all",
        *,
        max_retries: int = 3,
        data: Mapping[str, Any] = {},
        preludes: Iterable[StrPath] = (),
        record: StrPath | None = None,
        journal: StrPath | JournalStore | None = None,
        max_conversations: int = 256,
        max_observation_chars: int = 8_192,
        limits: Mapping[str, int] = {},
    ) -> None:
        self.tools = tools
        self.max_retries = max_retries
        self._settings = ProgramSettings.checked(data, preludes, limits, max_observation_chars)
        self._sessions = ProgramSessions(record, journal, max_conversations)
        self._kernels: deque[_KeptKernel] = deque(maxlen=_KEPT_KERNELS)
        # Calls that were checked and never began. Another capability may be asking about them.
        self._unstarted: deque[tuple[str | None, str | None]] = deque(maxlen=max_conversations)
        self._waiting: deque[str] = deque()
        self._most_waiting = max_conversations

    def get_ordering(self) -> CapabilityOrdering:
        """So that it folds tools as every other capability has left them."""
        return CapabilityOrdering(position="outermost", wraps=[ToolSearch])

    def get_wrapper_toolset(self, toolset: AbstractToolset[AgentDepsT]) -> AbstractToolset[AgentDepsT]:
        return _FoldingToolset(toolset, self)

    async def before_node_run(
        self, ctx: RunContext[AgentDepsT], *, node: "AgentNode[AgentDepsT]"
    ) -> "AgentNode[AgentDepsT]":
        if isinstance(node, UserPromptNode) and node.deferred_tool_results:
            return replace(node, deferred_tool_results=results_by_call(node.deferred_tool_results))
        return node

    async def after_node_run(
        self, ctx: RunContext[AgentDepsT], *, node: "AgentNode[AgentDepsT]", result: "NodeResult[AgentDepsT]"
    ) -> "NodeResult[AgentDepsT]":
        """A call's ID serves for one approval. Each later question of its program gets an ID of its own."""
        if not isinstance(result, End) or not isinstance(
            requests := result.data.output, DeferredToolRequests
        ):
            return result
        ids = {
            call_id: question_id(call_id, request["run_id"])
            for call_id in (call.tool_call_id for call in requests.approvals if call.tool_name == TOOL_NAME)
            if (request := requests.metadata.get(call_id, {})).get(_IS_LATER)
        }
        return End(replace(result.data, output=renamed_requests(requests, ids))) if ids else result

    @property
    def _moves_tools_behind_its_own(self) -> bool:
        """Pydantic AI has no public word for this. Without it, a tool that a search finds is withdrawn."""
        return True

    async def _folded(
        self, ctx: RunContext[AgentDepsT], tools: Mapping[str, ToolsetTool[AgentDepsT]]
    ) -> dict[str, ToolsetTool[AgentDepsT]]:
        """A tool stays direct if a program could not name it, or would mean another by its name."""
        folded = {}
        spellings = set()
        for name, tool in tools.items():
            spelling = capability_name(name)
            if spelling[:1].isalpha() and spelling not in spellings and await self._folds(ctx, tool.tool_def):
                folded[name] = tool
                spellings.add(spelling)
        return folded

    async def _folds(self, ctx: RunContext[AgentDepsT], definition: ToolDefinition) -> bool:
        # The model must see these for itself, or its provider serves them.
        model_facing = definition.annotations and definition.annotations.model_facing
        if model_facing or (model_facing is None and definition.tool_kind) or definition.kind == "output":
            return False
        if definition.unless_native or not ctx.is_tool_available(definition):
            return False
        if self.tools == "all":
            return not definition.defer
        return await matches_tool_selector(self.tools, ctx, definition)

    async def _kernel_for(self, definitions: list[ToolDefinition]) -> ProgramKernel:
        for kept in list(self._kernels):
            if kept.definitions == definitions:
                return kept.kernel
        kernel = await asyncio.to_thread(self._described_kernel, definitions)
        self._kernels.appendleft(_KeptKernel(definitions, kernel))
        return kernel

    def _described_kernel(self, definitions: list[ToolDefinition]) -> ProgramKernel:
        kernel = ProgramKernel(self._settings, [FoldedTool(each) for each in definitions])
        _ = kernel.description
        return kernel

    async def _note_checked(self, ctx: RunContext[AgentDepsT], program: str) -> None:
        if not ctx.tool_call_approved:
            self._unstarted.append((ctx.conversation_id, ctx.tool_call_id))

    def _execute(
        self, kernel: ProgramKernel, ctx: RunContext[AgentDepsT], program: str, conversation: HeldConversation
    ) -> ProgramEnding:
        """The agent repeats a call once it is approved, and a program that had begun must not begin again."""
        call = (ctx.conversation_id, ctx.tool_call_id)
        is_unstarted = call in self._unstarted
        while call in self._unstarted:  # a call may be checked more than once
            self._unstarted.remove(call)
        if is_unstarted or not ctx.tool_call_approved:
            return self._sessions.execute(
                kernel, conversation, program, ctx.tool_call_id, is_approved=ctx.tool_call_approved
            )
        run = self._sessions.waiting_for(conversation.name, ctx.tool_call_id, program)
        if run is None:
            raise ToolFailed(PROGRESS_LOST)
        return self._sessions.resume(kernel, conversation, run, _decisions(run, approval_metadata(ctx)))

    def _note_waiting(self, run_id: str) -> None:
        """The agent tells nobody of a denial, so the oldest waits are let go of."""
        self._waiting.append(run_id)
        if len(self._waiting) > self._most_waiting:
            self._sessions.release(self._waiting.popleft())


@dataclass(kw_only=True)
class _ProgramToolsetTool(ToolsetTool[AgentDepsT]):
    kernel: ProgramKernel
    folded: dict[str, ToolsetTool[AgentDepsT]]


@dataclass
class _FoldingToolset(WrapperToolset[AgentDepsT]):
    mode: LispMode[AgentDepsT]

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> dict[str, ToolsetTool[AgentDepsT]]:
        mode = self.mode
        tools = await self.wrapped.get_tools(ctx)
        if TOOL_NAME in tools:
            raise ValueError(f"The agent has a tool named {TOOL_NAME} already. Remove it, or LispMode.")
        folded = await mode._folded(ctx, tools)
        kernel = await mode._kernel_for([tool.tool_def for tool in folded.values()])
        program_tool = _ProgramToolsetTool(
            toolset=self,
            tool_def=ToolDefinition(
                name=TOOL_NAME,
                description=kernel.description + _ON_DENIAL,
                parameters_json_schema=program_schema(),
                metadata={"code_arg_name": "program", "code_arg_language": "clojure"},
            ),
            # A tool's own retries must not run out sooner for being asked from a program.
            max_retries=max([mode.max_retries, *(tool.max_retries for tool in folded.values())]),
            args_validator=_VALIDATOR,
            args_validator_func=mode._note_checked,
            kernel=kernel,
            folded=folded,
        )
        direct = {name: tool for name, tool in tools.items() if name not in folded}
        return {**direct, TOOL_NAME: program_tool}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[AgentDepsT], tool: ToolsetTool[AgentDepsT]
    ) -> Any:
        if not isinstance(tool, _ProgramToolsetTool):
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        calls = NestedCalls(ctx, self.wrapped, tool.folded)
        work = partial(self.mode._execute, tool.kernel, ctx, tool_args["program"])
        token = NESTED_CALLS.set(calls)
        try:
            ending = await self.mode._sessions.in_turn(ctx.conversation_id, work)
        except PassingThrough as passing:
            error = passing.__cause__ or passing
            raise error from error.__cause__
        finally:
            NESTED_CALLS.reset(token)
        result = ending.result
        if result.run_id and result.pending:
            self.mode._note_waiting(result.run_id)
            raise ApprovalRequired(_request(ending) | {_IS_LATER: ctx.tool_call_approved})
        if result.status == "done":
            return ToolReturn(result.text, content=calls.content or None, metadata={"run_id": result.run_id})
        cause = result.error
        if cause and cause.first_reason == "tool_error" and not calls.asked_for_retry:
            raise ToolFailed(result.text)
        raise ModelRetry(result.text)


def _request(ending: ProgramEnding) -> dict[str, Any]:
    """What the host is asked, as the metadata of the program's call."""
    calls = []
    for call in ending.result.pending:
        pause = ending.pauses.get(call.id)
        calls.append(
            {
                "id": call.id,
                "name": call.name,
                "arguments": call.arguments,
                "needs": "answer" if isinstance(pause, CallDeferred) else "approval",
                "in_doubt": call.in_doubt,
                "metadata": getattr(pause, "metadata", None),
            }
        )
    return {"run_id": ending.result.run_id, "calls": calls}


def _decisions(run: JournalRun, metadata: Mapping[str, Any]) -> Decisions:
    """Approving a question approves each of its calls, but those that the metadata decides.

    For any other call that waits, the host is asked again.
    """
    asked = answered_calls(run, metadata)
    if not asked:
        return Decisions()
    decided = Decisions(deny=metadata.get("deny", {}), answers=metadata.get("answers", {}))
    return decided._replace(approve=[key for key in asked if key not in {*decided.deny, *decided.answers}])
