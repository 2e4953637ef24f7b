"""Serving over stdio or HTTP, until the client goes or a signal comes."""

import asyncio
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple, TextIO

import anyio.to_thread
from mcp.server.auth.provider import AccessToken
from mcp.server.stdio import stdio_server

from ...kernel.recording.interrupts import ENDING_SIGNALS
from .server import ProgramServer

HTTP_PATH = "/mcp"
_CLOSING_SECONDS = 2


class ClientPipes(NamedTuple):
    requests: TextIO
    replies: TextIO


def take_stdio() -> ClientPipes:
    """From now on, whatever else prints goes to stderr, and whatever else reads finds nothing.

    The SDK does this only while it serves. A module of tools may print as it is imported, or at exit.
    """
    requests = open(os.dup(0), encoding="utf-8", errors="replace")  # noqa: SIM115
    replies = open(os.dup(1), "w", encoding="utf-8", newline="\n")  # noqa: SIM115
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return ClientPipes(requests, replies)


async def serve_stdio(server: ProgramServer, pipes: ClientPipes) -> None:
    async def serve() -> None:
        requests: Any = _lines(pipes.requests)
        replies: Any = _Replies(pipes.replies)
        try:
            async with stdio_server(requests, replies) as (reading, writing):
                await server.sdk.run(reading, writing, server.sdk.create_initialization_options())
        except* BrokenPipeError:
            pass  # the client has gone

    signalled = _signalled()
    serving = asyncio.create_task(serve())
    await asyncio.wait([serving, signalled], return_when=asyncio.FIRST_COMPLETED)
    await server.stop()
    serving.cancel()
    with suppress(asyncio.CancelledError):
        await serving


async def _lines(requests: TextIO) -> AsyncIterator[str]:
    """The SDK's own reader cannot be left while it waits for a line, so no signal would end the server."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str] = asyncio.Queue()
    wanted = threading.Semaphore()  # so that it reads no further ahead than one line

    def read() -> None:
        line = None
        with suppress(RuntimeError):  # the loop has closed meanwhile
            while line != "" and wanted.acquire():
                line = ""
                with suppress(OSError):  # the client has gone
                    line = requests.readline()
                loop.call_soon_threadsafe(lines.put_nowait, line)

    threading.Thread(target=read, name="ptc-requests", daemon=True).start()
    while line := await lines.get():
        wanted.release()
        yield line


class _Replies:
    """As `anyio.wrap_file`, with one trip to a thread for each reply in place of two."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    async def write(self, text: str) -> None:
        await anyio.to_thread.run_sync(partial(print, text, end="", file=self._file, flush=True))

    async def flush(self) -> None:
        pass


async def serve_http(
    server: ProgramServer, listener: socket.socket, token: str, on_ready: Callable[[], None]
) -> None:
    """The SDK refuses a Host or an Origin that is not this machine's."""
    import uvicorn
    from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend
    from starlette.middleware.authentication import AuthenticationMiddleware

    verifier = _OneToken(token)
    app = server.sdk.streamable_http_app(streamable_http_path=HTTP_PATH, token_verifier=verifier)
    app.add_middleware(AuthenticationMiddleware, backend=BearerAuthBackend(verifier))
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_CLOSING_SECONDS,
    )
    http: Any = uvicorn.Server(config)
    # Its own way to stop lets the requests in hand run on, and their programs would make further calls.
    http.capture_signals = nullcontext
    signalled = _signalled()
    async with server.sdk.session_manager.run():
        serving = asyncio.create_task(http.serve([listener]))
        on_ready()
        await asyncio.wait([serving, signalled], return_when=asyncio.FIRST_COMPLETED)
        await server.stop()
        http.should_exit = True
    await serving


class _OneToken:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        if not secrets.compare_digest(token.encode(), self._token):
            return None
        return AccessToken(token=token, client_id="owner", scopes=[])


def _signalled() -> asyncio.Task:
    """Done once a signal asks the process to end."""
    loop = asyncio.get_running_loop()
    event = asyncio.Event()
    for number in (signal.SIGINT, *ENDING_SIGNALS):
        if signal.getsignal(number) is not signal.SIG_IGN:  # under `nohup` it stays ignored
            with suppress(NotImplementedError):  # Windows
                loop.add_signal_handler(number, event.set)
    return asyncio.create_task(event.wait())
