"""`ProgramTool`: the sandbox of an agent, as one tool for someone else's loop."""

import threading
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self

from ptclisp import tool_context

from ...analysis.running.journal.decisions import Decisions
from ...analysis.running.journal.history import JournalRun
from ...analysis.running.journal.store import JournalStore
from ...analysis.store.files import StrPath
from ..assembly import AgentTools, approval_names, needing_approval, sorted_tools
from .conversations import HeldConversation
from .framework_pauses import FrameworkPauses, result_of
from .kernel import ProgramKernel, ProgramSettings
from .sessions import ProgramResult, ProgramSessions, UnfinishedProgram, Work

TOOL_NAME = "run_ptc_lisp"


def program_schema() -> dict[str, Any]:
    """Made anew each time, since frameworks change the schemas that they are given."""
    return {
        "type": "object",
        "properties": {"program": {"type": "string", "description": "The source of one PTC-Lisp program."}},
        "required": ["program"],
        "additionalProperties": False,
    }


class ProgramTool:
    """Offer a model `name`, `description` and `schema`, and answer its calls with `run`.

    `tools`, `approval`, `preludes`, `record`, `journal` and `limits` are as for `Agent`, and the limits hold
    for each program. Programs read `data` as `data/NAME`. Threads and tasks may share one.

    The programs of one `conversation` share their definitions, and run one at a time, in order. With none, a
    program starts afresh, so that one user's values never reach another.
    """

    name = TOOL_NAME

    def __init__(
        self,
        tools: AgentTools = (),
        *,
        data: Mapping[str, Any] = {},
        approval: Collection[str] = (),
        preludes: Iterable[StrPath] = (),
        record: StrPath | None = None,
        journal: StrPath | JournalStore | None = None,
        max_conversations: int = 256,
        max_observation_chars: int = 8_192,
        limits: Mapping[str, int] = {},
    ) -> None:
        self._approval = approval_names(approval)
        self._settings = ProgramSettings.checked(data, preludes, limits, max_observation_chars)
        self._sessions = ProgramSessions(record, journal, max_conversations)
        self._pauses = FrameworkPauses(self._sessions, max_conversations)
        self._functions, self._servers = sorted_tools(tools)
        self._opening = threading.Lock()
        self._kernel: ProgramKernel | None = None
        if not self._servers:  # so that a mistake shows here, and not at the first program
            self._opened_kernel()

    @property
    def description(self) -> str:
        """The language, the tools and the data's types. The first use opens any `McpServer`."""
        return self._opened_kernel().description

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of the tool's arguments: the one string, `program`."""
        return program_schema()

    async def run(
        self,
        program: str,
        *,
        conversation: str | None = None,
        context: object = None,
        labels: Mapping[str, str] = {},
    ) -> str:
        """The text for the model, whether the program succeeds, fails or waits.

        `context` is what your framework gave its tool, for the tools that take it. An exception that steers
        the framework is raised here, and if the framework then repeats its call, the program goes on.
        `labels` are as for `Agent.run`.
        """
        return (await self.execute(program, conversation=conversation, context=context, labels=labels)).text

    def run_sync(
        self,
        program: str,
        *,
        conversation: str | None = None,
        context: object = None,
        labels: Mapping[str, str] = {},
    ) -> str:
        """As `run`, without a loop."""
        return self.execute_sync(program, conversation=conversation, context=context, labels=labels).text

    async def execute(
        self,
        program: str,
        *,
        conversation: str | None = None,
        context: object = None,
        labels: Mapping[str, str] = {},
    ) -> ProgramResult:
        """As `run`, with the status, the run's ID and the calls that wait.

        Once this is cancelled no further call starts, and the evidence is sealed before CancelledError.
        """
        return await self._sessions.in_turn(conversation, self._executing(program, context, labels))

    def execute_sync(
        self,
        program: str,
        *,
        conversation: str | None = None,
        context: object = None,
        labels: Mapping[str, str] = {},
    ) -> ProgramResult:
        """As `execute`, without a loop."""
        return self._sessions.in_turn_sync(conversation, self._executing(program, context, labels))

    async def resume(
        self,
        run_id: str,
        *,
        approve: Iterable[str] = (),
        deny: Mapping[str, str] = {},
        answers: Mapping[str, Any] = {},
        context: object = None,
    ) -> ProgramResult:
        """Go on with a program that waits or was cut off, as `Agent.resume` does with a run."""
        import asyncio

        run = await asyncio.to_thread(self._sessions.find, run_id)
        work = self._resuming(run, Decisions(approve, deny, answers), context)
        return await self._sessions.in_turn(run.notes["conversation"], work)

    def resume_sync(
        self,
        run_id: str,
        *,
        approve: Iterable[str] = (),
        deny: Mapping[str, str] = {},
        answers: Mapping[str, Any] = {},
        context: object = None,
    ) -> ProgramResult:
        """As `resume`, without a loop."""
        run = self._sessions.find(run_id)
        work = self._resuming(run, Decisions(approve, deny, answers), context)
        return self._sessions.in_turn_sync(run.notes["conversation"], work)

    def unfinished(self) -> list[UnfinishedProgram]:
        """The programs that wait, or were cut off, and have not been resumed. Oldest first."""
        return self._sessions.unfinished()

    def abandon(self, conversation: str) -> None:
        """Let a conversation go on without the program that waits. Its definitions stay.

        It takes its turn, so in async code call it on a thread if a program may be running there.
        """
        self._sessions.in_turn_sync(conversation, self._sessions.release_wait)

    def close(self, conversation: str | None = None) -> None:
        """Forget a conversation's definitions and its wait, or those of them all. Servers stay open."""
        self._sessions.close(conversation)
        self._pauses.forget(conversation)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _executing(self, program: str, context: object, labels: Mapping[str, str]) -> Work[ProgramResult]:
        def work(conversation: HeldConversation) -> ProgramResult:
            with tool_context(context):
                return self._pauses.execute(self._opened_kernel(), conversation, program, labels)

        return work

    def _resuming(self, run: JournalRun, decisions: Decisions, context: object) -> Work[ProgramResult]:
        def work(conversation: HeldConversation) -> ProgramResult:
            with tool_context(context):
                ending = self._sessions.resume(self._opened_kernel(), conversation, run, decisions)
            return result_of(ending, conversation)

        return work

    def _opened_kernel(self) -> ProgramKernel:
        """A server's tools are known only once it is open."""
        with self._opening:
            if self._kernel is None:
                offered = [capability for server in self._servers for capability in server.capabilities()]
                capabilities = needing_approval([*self._functions, *offered], self._approval)
                self._kernel = ProgramKernel(self._settings, capabilities)
            return self._kernel
