"""The SDK's async client, held open on a thread of its own for callers that block."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Self

import anyio
from mcp import types
from mcp.client.client import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.message import SessionMessage

from ptclisp.engine import LoopThread

from .catalog import Page, outline, read_page
from .exchange import CURRENT, McpExchange, Unanswered, status_failure
from .process import ServerProcess
from .secrets import Secrets
from .stdio import StdioTransport

if TYPE_CHECKING:
    from .http import HttpTransport

# The SDK logs what a server sent, secrets and all. With no handler, Python would print that on stderr.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())

_CLIENT = types.Implementation(name="ptclisp", version=version("ptclisp"))
_MARGIN_SECONDS = 1


class Connection:
    """Any thread may call it. Nothing is sent twice, and a request that times out is cancelled."""

    def __init__(
        self,
        transport: "StdioTransport | HttpTransport",
        process: ServerProcess | None,
        redact: Secrets,
        mode: str,
    ) -> None:
        self._transport = transport
        self._process = process
        self._redact = redact
        self._mode = mode
        self.expired = False  # the server has forgotten the session
        self._has_session = False
        self.protocol: str | None = None
        self._waiting: dict[str, McpExchange] = {}
        self._closing = asyncio.Event()
        self._lifetime: Future[anyio.CancelScope] = Future()
        self._ready: Future[None] = Future()
        self._thread = LoopThread(self._hold_open, "ptc-mcp")
        self._thread.start()

    @property
    def dead(self) -> bool:
        ended = self._process is not None and self._process.ending() is not None
        return ended or self._transport.failure is not None or not self._thread.is_alive()

    def wait_until_open(self, seconds: float) -> None:
        """Until a protocol version is agreed. Raises Unanswered."""
        try:
            self._ready.result(seconds)
        except TimeoutError:
            raise _timed_out(seconds) from None
        session = self._client.session
        self.protocol = session.protocol_version
        info = session.server_info
        self.server_info = info and {"name": info.name, "version": info.version}

    def list_tools(self, cursor: str | None, seconds: float) -> Page | None:
        """None if the reply is an error, or holds no list of tools."""
        params = None if cursor is None else types.PaginatedRequestParams(cursor=cursor)
        exchange = McpExchange()
        page = self._ask(lambda: self._client.session.list_tools(params=params), exchange, seconds)
        self._has_session = exchange.in_session
        if page is None or exchange.response is None:
            return None
        return read_page(exchange.response["result"], {tool.name for tool in page.tools})

    def confirm_session(self, seconds: float) -> None:
        """Raises Unanswered if the session has expired. This finds out before a write, and not by it."""
        if not self._has_session:
            return
        ping = types.PingRequest()
        try:
            self._ask(lambda: self._client.session.send_request(ping, types.Result), McpExchange(), seconds)
        except Unanswered as failure:
            if failure.cause == "session_expired":
                raise

    def call_tool(self, name: str, arguments: dict[str, Any], seconds: float) -> McpExchange:
        """The exchange has a `response` or else a `failure`."""
        exchange = McpExchange(wants_stderr=True)
        request = types.CallToolRequest(params=types.CallToolRequestParams(name=name, arguments=arguments))
        try:
            self._ask(lambda: self._client.session.send_request(request, types.Result), exchange, seconds)
        except Unanswered as failure:
            exchange.response = None
            exchange.failure = failure
        return exchange

    def close(self, seconds: float) -> None:
        """Part politely if that takes no more than half the time, and abruptly otherwise."""
        scope = self._lifetime.result()
        for stop in (self._closing.set if self.protocol else scope.cancel, scope.cancel):
            self._thread.call_soon(stop)
            self._thread.join(seconds / 2)

    async def _hold_open(self) -> None:
        exchange = McpExchange()
        CURRENT.set(exchange)
        with anyio.CancelScope() as scope:
            self._lifetime.set_result(scope)
            try:
                async with Client(
                    self._tapped(), client_info=_CLIENT, cache=None, mode=self._mode
                ) as self._client:
                    self._ready.set_result(None)
                    await self._closing.wait()
            except Exception as error:
                if not self._ready.done():
                    self._ready.set_exception(self._why_not_opened(error, exchange))

    @asynccontextmanager
    async def _tapped(self) -> AsyncIterator[tuple[Any, Any]]:
        async with self._transport.streams() as (incoming, outgoing):
            yield _Tap(incoming, self._note), _Tap(outgoing, self._note)

    def _note(self, message: types.JSONRPCMessage, sent: bool) -> None:
        exchange = CURRENT.get()
        if sent and isinstance(message, types.JSONRPCRequest) and exchange:
            exchange.request = _body(message)
            self._waiting[str(message.id)] = exchange
        elif not sent and isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            # As the SDK does, take "7" for 7.
            exchange = self._waiting.pop(str(message.id), None)
            if exchange and exchange.request:
                exchange.response = {**_body(message), "id": exchange.request["id"]}
                if isinstance(message, types.JSONRPCResponse) and exchange.request["method"] == "tools/list":
                    message.result = outline(message.result)

    def _ask(self, send: Callable[[], Awaitable[Any]], exchange: McpExchange, seconds: float) -> Any:
        """The SDK's reading of the reply, or None if the reply is an error or breaks the protocol."""

        async def ask() -> Any:
            CURRENT.set(exchange)
            try:
                async with asyncio.timeout(seconds):
                    return await send()
            except TimeoutError:
                raise _timed_out(seconds) from None
            except Exception as error:
                if failure := self._why_unanswered(error, exchange):
                    self.expired |= failure.cause == "session_expired"
                    raise failure from None
            finally:
                self._waiting.pop(str(exchange.request and exchange.request["id"]), None)
                self._give_stderr(exchange)

        work = ask()
        try:
            return asyncio.run_coroutine_threadsafe(work, self._thread.loop).result(seconds + _MARGIN_SECONDS)
        except TimeoutError:
            raise _timed_out(seconds) from None
        except (CancelledError, RuntimeError):
            work.close()
            raise Unanswered("closed", "is no longer connected") from None

    def _give_stderr(self, exchange: McpExchange) -> None:
        """Stderr names no request, so of several calls at once the next to end gets what has been written."""
        if self._process and exchange.wants_stderr:
            stderr = self._process.take_stderr(self._redact, whole_lines=bool(self._waiting))
            exchange.stderr = stderr.text
            exchange.stderr_truncated = stderr.truncated

    def _why_unanswered(self, error: BaseException, exchange: McpExchange) -> Unanswered | None:
        if exchange.failure:
            return exchange.failure
        # The SDK also makes up an error reply for a request that it could not authorize.
        made_up = "error" in (exchange.response or {}) and not isinstance(error, MCPError)
        if made_up or isinstance(error, ConnectionClosedError) or exchange.response is None:
            return self._transport.why_lost(error) or Unanswered("closed", "hung up")
        return self._transport.why(error, exchange) if isinstance(error, MCPError) else None

    def _why_not_opened(self, error: BaseException, exchange: McpExchange) -> Unanswered:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        # The SDK raises RuntimeError when a handshake ends on a version that it does not know.
        if type(error) is RuntimeError or getattr(error, "code", None) == types.UNSUPPORTED_PROTOCOL_VERSION:
            return Unanswered("version", "speaks no version of MCP that the installed SDK does")
        failure = self._why_unanswered(error, exchange) or status_failure(exchange.status)
        return failure or Unanswered("malformed", "did not complete MCP's handshake")


class _Tap:
    """One of the SDK's streams, with each message shown to `note` on its way through."""

    def __init__(self, stream: Any, note: Callable[[types.JSONRPCMessage, bool], None]) -> None:
        self._stream = stream
        self._note = note

    async def send(self, item: SessionMessage) -> None:
        self._note(item.message, True)
        await self._stream.send(item)

    async def receive(self) -> SessionMessage | Exception:
        item = await self._stream.receive()
        if isinstance(item, SessionMessage):
            self._note(item.message, False)
        return item

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _body(message: types.JSONRPCMessage) -> dict[str, Any]:
    return message.model_dump(by_alias=True, exclude_unset=True)


def _timed_out(seconds: float) -> Unanswered:
    return Unanswered("timeout", f"did not answer within {round(seconds * 1000):,} ms")
