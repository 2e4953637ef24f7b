"""A server's pipes as the pair of message streams that the SDK's client reads and writes."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage

from .exchange import Unanswered, too_large
from .process import ServerProcess

_POLL_SECONDS = 0.05


class StdioTransport:
    """`failure` says why the streams closed, once they have."""

    def __init__(self, process: ServerProcess, max_bytes: int) -> None:
        self._process, self._max_bytes = process, max_bytes
        self.failure: Unanswered | None = None

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        loop, process = asyncio.get_running_loop(), self._process
        lines = asyncio.StreamReader(self._max_bytes)
        stdout, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), process.stdout)
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        loop.add_reader(process.stderr, lambda: process.read_stderr() or loop.remove_reader(process.stderr))
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage](0)
        outgoing, pending = anyio.create_memory_object_stream[SessionMessage](0)
        tasks = [
            asyncio.create_task(work)
            for work in (self._read(lines, deliver), _write(pending, stdin), self._watch(stdout))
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
        with deliver:
            try:
                while line := await lines.readline():
                    if message := _parse(line.decode("utf-8-sig", "replace")):
                        await deliver.send(SessionMessage(message))
            except ValueError:
                self.failure = too_large(self._max_bytes)
            except (anyio.BrokenResourceError, anyio.ClosedResourceError):
                return
            else:
                for _ in range(20):  # the pipe closes a moment before the status can be read
                    if self._process.ending():
                        break
                    await asyncio.sleep(0.005)
                self.failure = Unanswered("closed", self._process.ending() or "closed its output")

    async def _watch(self, stdout: asyncio.ReadTransport) -> None:
        """A dead server's children can hold its stdout open."""
        while not self._process.ending():
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(_POLL_SECONDS)  # for its last words to be read
        stdout.close()


def _parse(line: str) -> types.JSONRPCMessage | None:
    """Many servers print a banner or a log to stdout, so only a line that claims to be a reply can fail."""
    with suppress(ValueError):
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    with suppress(ValueError, RecursionError):
        claim = json.loads(line)
        if type(claim) is dict and "jsonrpc" in claim and "method" not in claim:
            error = types.ErrorData(code=types.PARSE_ERROR, message="unreadable")
            return types.JSONRPCError(jsonrpc="2.0", id=claim.get("id"), error=error)
    return None


async def _write(pending: MemoryObjectReceiveStream[SessionMessage], stdin: asyncio.WriteTransport) -> None:
    async for item in pending:
        if not stdin.is_closing():
            stdin.write(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
