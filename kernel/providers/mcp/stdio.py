"""A server's pipes as the pair of message streams that the SDK's client reads and writes."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage

from .exchange import McpExchange, Unanswered, too_large, unreadable
from .process import ServerProcess
from .wire import messages_in

_POLL_SECONDS = 0.05


class StdioTransport:
    """`failure` says why the streams closed, once they have."""

    def __init__(self, process: ServerProcess, max_bytes: int) -> None:
        self._process = process
        self._max_bytes = max_bytes
        self.failure: Unanswered | None = None
        self._unanswered: set[Any] = set()

    def why(self, error: MCPError, exchange: McpExchange) -> Unanswered | None:
        """None if the error is the server's own answer."""
        if error.code != types.PARSE_ERROR:
            return None
        return too_large(self._max_bytes) if error.message == "too_large" else unreadable()

    def why_lost(self, error: BaseException) -> Unanswered | None:
        return self.failure

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        loop = asyncio.get_running_loop()
        process = self._process
        lines = asyncio.StreamReader(self._max_bytes)
        stdout, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), process.stdout)
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        loop.add_reader(process.stderr, lambda: process.read_stderr() or loop.remove_reader(process.stderr))
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage](0)
        outgoing, pending = anyio.create_memory_object_stream[SessionMessage](0)
        tasks = [
            asyncio.create_task(work)
            for work in (self._read(lines, deliver), self._write(pending, stdin), self._watch(stdout))
        ]
        try:
            with deliver, incoming, outgoing, pending:
                yield incoming, outgoing
        finally:
            for task in tasks:
                task.cancel()
            loop.remove_reader(process.stderr)
            stdout.close()
            if not stdin.is_closing():
                stdin.abort()

    async def _read(
        self, lines: asyncio.StreamReader, deliver: MemoryObjectSendStream[SessionMessage]
    ) -> None:
        with deliver, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            while (line := await _read_line(lines)) != b"":
                if line is None:  # which request it answered is lost with it
                    messages = [_local_error(asked, "too_large") for asked in self._unanswered]
                else:
                    texts = messages_in(line.decode("utf-8-sig", "replace"))
                    messages = [message for text in texts for message in _parse(text)]
                for message in messages:
                    if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
                        self._unanswered.discard(message.id)
                    await deliver.send(SessionMessage(message))
            for _ in range(20):  # the pipe closes a moment before the status can be read
                if self._process.ending():
                    break
                await asyncio.sleep(0.005)
            self.failure = Unanswered("closed", self._process.ending() or "closed its output")

    async def _write(
        self, pending: MemoryObjectReceiveStream[SessionMessage], stdin: asyncio.WriteTransport
    ) -> None:
        async for item in pending:
            if isinstance(item.message, types.JSONRPCRequest):
                self._unanswered.add(item.message.id)
            if not stdin.is_closing():
                stdin.write(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def _watch(self, stdout: asyncio.ReadTransport) -> None:
        """A dead server's children can hold its stdout open."""
        while not self._process.ending():
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(_POLL_SECONDS)  # for its last words to be read
        stdout.close()


async def _read_line(lines: asyncio.StreamReader) -> bytes | None:
    """Empty at the end, and None for a line past the reader's limit, which is dropped as it arrives."""
    whole = True
    while True:
        try:
            line = await lines.readuntil()
        except asyncio.LimitOverrunError as error:
            await lines.readexactly(error.consumed)
            whole = False
        except asyncio.IncompleteReadError as error:
            return error.partial
        else:
            return line if whole else None


def _parse(line: str) -> list[types.JSONRPCMessage]:
    """Many servers print a banner or a log to stdout, so only a line that claims to be a reply can fail."""
    with suppress(ValueError):
        return [types.jsonrpc_message_adapter.validate_json(line, by_name=False)]
    with suppress(ValueError, RecursionError):
        claim = json.loads(line)
        if type(claim) is dict and "jsonrpc" in claim and "method" not in claim:
            return [_local_error(claim.get("id"), "malformed")]
    return []


def _local_error(request_id: Any, cause: str) -> types.JSONRPCError:
    """Ends the SDK's wait for a reply that cannot be read. `why` tells it from an error of the server's."""
    error = types.ErrorData(code=types.PARSE_ERROR, message=cause)
    return types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
