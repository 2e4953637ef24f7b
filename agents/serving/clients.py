"""Each client's programs: one at a time, from the call to the last of its approvals."""

import asyncio
import secrets
from collections import OrderedDict
from time import monotonic
from typing import NamedTuple
from weakref import WeakValueDictionary

import mcp_types as types
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...analysis.running.journal.decisions import Decisions
from ..programs.sessions import ProgramResult
from ..programs.tool import ProgramTool
from . import approval

MAX_SESSIONS = 256

# A client that drops a question tells nobody, so its next program must withdraw it. One that comes this
# soon was sent beside the program that waits, and the person has yet to see the question.
_SENT_TOGETHER_SECONDS = 1.0

_WITHDRAWN = (
    "The call was not made: this answer is to a question that was withdrawn, or answered before. "
    "Calls that the program made earlier stand."
)

Answer = ProgramResult | types.InputRequiredResult


class _OpenQuestion(NamedTuple):
    """`key` is the request state that the client must bring back."""

    key: str
    waiting: ProgramResult
    asked_at: float


def session_in(request_state: str) -> str:
    """The session of the program that a question was about."""
    session, _, _ = request_state.partition("/")
    return session


class ClientPrograms:
    """`session` names a client, and is its conversation in the tool."""

    def __init__(self, tool: ProgramTool, show: approval.ShowCall) -> None:
        self._tool = tool
        self._show = show
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._questions: OrderedDict[str, _OpenQuestion] = OrderedDict()

    async def answer(
        self, context: ServerRequestContext, session: str, request: types.CallToolRequestParams
    ) -> Answer:
        async with self._turns.setdefault(session, asyncio.Lock()):
            result = await self._first_stop(session, request)
            return await self._past_approvals(context, session, result)

    async def _first_stop(self, session: str, request: types.CallToolRequestParams) -> ProgramResult:
        question = self._questions.get(session)
        if request.request_state is None:
            if question is None or monotonic() - question.asked_at > _SENT_TOGETHER_SECONDS:
                # Nobody will answer for a program that still waits. A denial would let it make further calls.
                self._questions.pop(session, None)
                self._tool.abandon(session)
            program = (request.arguments or {}).get("program", "")
            return await self._tool.execute(program, conversation=session)
        if question is None or question.key != request.request_state:
            return ProgramResult(_WITHDRAWN, "failed")
        del self._questions[session]
        decisions = approval.decided(question.waiting.pending, request.input_responses or {})
        return await self._resumed(question.waiting, decisions)

    async def _past_approvals(
        self, context: ServerRequestContext, session: str, result: ProgramResult
    ) -> Answer:
        while result.status == "waiting":
            if not approval.can_ask(context):
                decisions = approval.refused(result.pending)
            elif context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return self._asked_later(session, result)
            else:
                decisions = await approval.ask_now(context, result.pending, self._show)
            result = await self._resumed(result, decisions)
        return result

    def _asked_later(self, session: str, waiting: ProgramResult) -> types.InputRequiredResult:
        """From 2026-07-28, the questions are the answer, and the client calls again with the replies."""
        question = _OpenQuestion(f"{session}/{secrets.token_urlsafe(16)}", waiting, monotonic())
        self._questions[session] = question
        if len(self._questions) > MAX_SESSIONS:
            self._questions.popitem(last=False)
        return types.InputRequiredResult(
            input_requests=dict(approval.questions(waiting.pending, self._show)), request_state=question.key
        )

    async def _resumed(self, waiting: ProgramResult, decisions: Decisions) -> ProgramResult:
        assert waiting.run_id
        return await self._tool.resume(waiting.run_id, approve=decisions.approve, deny=decisions.deny)
