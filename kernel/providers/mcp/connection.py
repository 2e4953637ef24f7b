"""The SDK's async client, held open on a thread of its own for callers that block."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextlib import asynccontextmanager, nullcontext, suppress
from importlib.metadata import version
from time import monotonic
from typing import Any, Self

import anyio
from mcp import types
from mcp.client.client import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.message import SessionMessage

from ...redaction import Redactor
from .exchange import CURRENT, Exchange, Unanswered
from .http import HttpTransport, network_failure, status_failure
from .process import ServerProcess
from .stdio import StdioTransport

# The SDK logs what a server sent, secrets and all. With no handler, Python would print that on stderr.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())

_CLIENT = types.Implementation(name="ptclisp", version=version("ptclisp"))
_MARGIN_SECONDS = 1


class Connection:
    """Any thread may call it. Nothing is sent twice, and a request that times out is cancelled."""

    def __init__(
        self,
        transport: StdioTransport | HttpTransport,
        process: ServerProcess | None,
        redact: Redactor,
        mode: str,
    ) -> None:
        self._transport, self._process, self._redact, self._mode = transport, process, redact, mode
        self.protocol: str | None = None
        self._waiting: dict[str, Exchange] = {}
        self._capturing, self._closing = asyncio.Lock(), asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._lifetime: Future[anyio.CancelScope] = Future()
        self._ready: Future[None] = Future()
        self._thread = threading.Thread(target=self._serve, name="ptc-mcp", daemon=True)
        self._thread.start()

    def wait_until_open(self, seconds: float) -> None:
        """Until a protocol version is agreed. Raises Unanswered."""
        try:
            self._ready.result(seconds)
        except TimeoutError:
            raise _timed_out(seconds) from None
        session = self._client.session
        self.protocol, info = session.protocol_version, session.server_info
        self.server_info = info and {"name": info.name, "version": info.version}

    def list_tools(self, cursor: str | None, seconds: float) -> types.ListToolsResult:
        params = None if cursor is None else types.PaginatedRequestParams(cursor=cursor)
        exchange = Exchange()
        page = self._ask(lambda: self._client.session.list_tools(params=params), exchange, seconds, seconds)
        if page is None:
            raise Unanswered("malformed", "did not answer tools/list with a list of tools")
        return page

    def call_tool(
        self, name: str, arguments: dict[str, Any], seconds: float, deadline: float, capture: bool = False
    ) -> Exchange:
        """The exchange has a `response` or else a `failure`.

        With `capture`, calls to a stdio server take turns, so that each one's stderr is its own. The wait
        for a turn counts towards `deadline` and not towards `seconds`.
        """
        exchange = Exchange(wants_stderr=True)
        request = types.CallToolRequest(params=types.CallToolRequestParams(name=name, arguments=arguments))
        try:
            self._ask(
                lambda: self._client.session.send_request(request, types.Result),
                exchange,
                seconds,
                deadline - monotonic(),
                capture and self._process is not None,
            )
        except Unanswered as failure:
            exchange.response, exchange.failure = None, failure
        return exchange

    def close(self, seconds: float) -> None:
        """Part politely if that takes no more than half the time, and abruptly otherwise."""
        scope = self._lifetime.result()
        for stop in (self._closing.set if self.protocol else scope.cancel, scope.cancel):
            with suppress(RuntimeError):  # the loop has closed already
                self._loop.call_soon_threadsafe(stop)
            self._thread.join(seconds / 2)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._hold_open())

    async def _hold_open(self) -> None:
        CURRENT.set(exchange := Exchange())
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
        async with self._transport.streams() as streams:
            yield _Tap(streams[0], self._note), _Tap(streams[1], self._note)

    def _note(self, message: types.JSONRPCMessage, sent: bool) -> None:
        if sent and isinstance(message, types.JSONRPCRequest) and (exchange := CURRENT.get()):
            exchange.request, self._waiting[str(message.id)] = _body(message), exchange
        elif not sent and isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            # As the SDK does, take "7" for 7.
            exchange = self._waiting.pop(str(message.id), None)
            if exchange and exchange.request:
                exchange.response = {**_body(message), "id": exchange.request["id"]}

    def _ask(
        self,
        send: Callable[[], Awaitable[Any]],
        exchange: Exchange,
        seconds: float,
        total: float,
        in_turn: bool = False,
    ) -> Any:
        """The SDK's reading of the reply, or None if the reply is an error or breaks the protocol."""

        async def ask() -> Any:
            CURRENT.set(exchange)
            try:
                async with asyncio.timeout(total), self._capturing if in_turn else nullcontext():
                    try:
                        async with asyncio.timeout(seconds):
                            return await send()
                    finally:
                        if self._process and exchange.wants_stderr:
                            exchange.stderr, exchange.stderr_truncated = self._process.take_stderr(
                                self._redact
                            )
            except TimeoutError:
                raise _timed_out(min(seconds, total)) from None
            except Exception as error:
                if failure := self._why_unanswered(error, exchange):
                    raise failure from None
            finally:
                self._waiting.pop(str(exchange.request and exchange.request["id"]), None)

        work = ask()
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result(total + _MARGIN_SECONDS)
        except TimeoutError:
            raise _timed_out(total) from None
        except (CancelledError, RuntimeError):
            work.close()
            raise Unanswered("closed", "is no longer connected") from None

    def _why_unanswered(self, error: BaseException, exchange: Exchange) -> Unanswered | None:
        if exchange.failure:
            return exchange.failure
        if isinstance(error, ConnectionClosedError) or exchange.response is None:
            return self._transport.failure or network_failure(error) or Unanswered("closed", "hung up")
        return self._transport.why(error, exchange) if isinstance(error, MCPError) else None

    def _why_not_opened(self, error: BaseException, exchange: Exchange) -> Unanswered:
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
        self._stream, self._note = stream, note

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
