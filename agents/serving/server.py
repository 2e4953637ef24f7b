"""The MCP server: one tool, whatever the transport."""

import asyncio
import re
import secrets
from importlib.metadata import version

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...kernel import KernelError
from ..programs.tool import ProgramTool
from .approval import ShowCall
from .clients import ClientPrograms, session_in

_SESSION_ARGUMENT = {
    "type": "string",
    "description": "The session that an earlier result named. Without it, a program starts afresh.",
}
_SESSION_NAME = re.compile(r"mcp-[0-9a-f]{16}")
_NO_SUCH_SESSION = 'Nothing was run: "session" must be one that a result named. Leave it out to start afresh.'
_STOPPING = "Nothing was run: the server is stopping."


class ProgramServer:
    """`lead` opens the tool's description, since some clients show a model only the start of it."""

    def __init__(self, tool: ProgramTool, lead: str, show: ShowCall, *, only_reads: bool) -> None:
        self._tool = tool
        self._description = f"{lead}\n\n{tool.description}"
        self._only_reads = only_reads
        self._programs = ClientPrograms(tool, show)
        self._stdio_session = _new_session()
        self._running: set[asyncio.Task] = set()
        self._is_stopping = False
        self.sdk = Server(
            "ptc",
            version=version("ptclisp"),
            get_tool_input_schema=lambda _: tool.schema,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def stop(self) -> None:
        """Start no further call, and wait until the evidence of every program is sealed."""
        self._is_stopping = True
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _list_tools(self, context: ServerRequestContext, _: object) -> types.ListToolsResult:
        schema = self._tool.schema
        if _is_sessionless(context):
            schema["properties"]["session"] = _SESSION_ARGUMENT
        listed = types.Tool(
            name=self._tool.name,
            title="Run a PTC-Lisp program",
            description=self._description,
            input_schema=schema,
            annotations=types.ToolAnnotations(read_only_hint=self._only_reads),
        )
        return types.ListToolsResult(tools=[listed])

    async def _call_tool(
        self, context: ServerRequestContext, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if request.name != self._tool.name:
            message = f"There is no tool {request.name}. Call it from a program, through {self._tool.name}."
            raise MCPError(types.INVALID_PARAMS, message)
        if self._is_stopping:
            return _result(_STOPPING, is_error=True)
        # A task of its own, so that `stop` can wait for a program whose request has been dropped.
        task = asyncio.create_task(self._answer(context, request))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled():
            return _result("The program was cut off. Calls that it had made stand.", is_error=True)
        return task.result()

    async def _answer(
        self, context: ServerRequestContext, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        session = self._session_of(context, request)
        if session is None:
            return _result(_NO_SUCH_SESSION, is_error=True)
        try:
            answer = await self._programs.answer(context, session, request)
        except KernelError as error:
            return _result(f"The server failed, with {error.code}: {error.message}", is_error=True)
        if isinstance(answer, types.InputRequiredResult):
            return answer
        text = answer.text
        if _is_sessionless(context) and session != (request.arguments or {}).get("session"):
            text += f'\nTo keep definitions and *1, give "session": "{session}" with the next program.'
        return _result(text, is_error=answer.status != "done")

    def _session_of(self, context: ServerRequestContext, request: types.CallToolRequestParams) -> str | None:
        """None if the client names one that cannot be ours."""
        if context.request is None:
            return self._stdio_session
        if not _is_sessionless(context):
            return context.request.headers["mcp-session-id"]
        named = (request.arguments or {}).get("session")
        if request.request_state is not None:
            named = session_in(request.request_state)
        elif not named:
            return _new_session()
        return named if isinstance(named, str) and _SESSION_NAME.fullmatch(named) else None


def _is_sessionless(context: ServerRequestContext) -> bool:
    """From 2026-07-28, nothing in an HTTP request says which client sent it."""
    return context.request is not None and context.protocol_version in MODERN_PROTOCOL_VERSIONS


def _new_session() -> str:
    return f"mcp-{secrets.token_hex(8)}"


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
