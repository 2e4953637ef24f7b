"""The servers of an `mcpServers` file, opened side by side. One that fails is left out, and named."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from hashlib import sha256
from typing import NamedTuple

from ...kernel import Capability, KernelError, McpServer
from ...kernel.providers.mcp.process import SERVED_FILES
from ...kernel.providers.mcp.tools import McpTool

# What a `ptc mcp` says when it is started for a file that is being served already.
ALREADY_SERVED = "servers_already_served"


class OpenServers(NamedTuple):
    """`failures` says, by a server's name, why it is left out."""

    capabilities: list[Capability]
    failures: dict[str, str]

    @property
    def may_write(self) -> bool:
        """Whatever the servers say of themselves."""
        return any(isinstance(tool, McpTool) and tool.granted_effect != "read" for tool in self.capabilities)


def is_served_above(path: str) -> bool:
    """Whether this process descends from a `ptc mcp` that serves the file, through whatever launcher."""
    return _mark(path) in os.environ.get(SERVED_FILES, "").split()


@contextmanager
def opened_servers(paths: Sequence[str], seconds: float) -> Iterator[OpenServers]:
    """Raises KernelError for a file that cannot be read. A server has `seconds` to start."""
    servers = _servers_in(paths)
    os.environ[SERVED_FILES] = " ".join([*os.environ.get(SERVED_FILES, "").split(), *map(_mark, paths)])
    openings = {name: _opening(server) for name, server in servers.items()}
    try:
        wait(openings.values(), seconds)
        yield _outcome(openings, seconds)
    finally:
        # One that is still starting would keep us waiting. It is killed when this process ends.
        started = [servers[name] for name, opening in openings.items() if opening.done()]
        closers = [threading.Thread(target=server.close) for server in started]
        for closer in closers:
            closer.start()
        for closer in closers:
            closer.join()


def _servers_in(paths: Sequence[str]) -> dict[str, McpServer]:
    servers: dict[str, McpServer] = {}
    for path in paths:
        for name, server in McpServer.from_json(path).items():
            if name in servers:
                raise KernelError("host_invalid", f"{path}: an earlier file has a server {name}. Rename one.")
            servers[name] = server
    return servers


def _opening(server: McpServer) -> Future[list[Capability]]:
    """A pool's threads are waited for at exit, and a mute server would hold one."""
    opening: Future[list[Capability]] = Future()

    def open_it() -> None:
        try:
            opening.set_result(server.capabilities())
        except Exception as error:
            opening.set_exception(error)

    threading.Thread(target=open_it, daemon=True).start()
    return opening


def _outcome(openings: dict[str, Future[list[Capability]]], seconds: float) -> OpenServers:
    opened = OpenServers([], {})
    for name, opening in openings.items():
        if not opening.done():
            opened.failures[name] = f"It did not start within {seconds:g} s. Raise --start-timeout."
            continue
        try:
            opened.capabilities.extend(map(_with_stated_effect, opening.result()))
        except KernelError as error:
            if ALREADY_SERVED not in error.message:  # an editor's own file lists us too, and that is no fault
                opened.failures[name] = error.message
    return opened


def _with_stated_effect(tool: Capability) -> Capability:
    """An editor's file has no `read_tools`, and a model must not be warned off every read that fails.

    Which calls need approval is settled already, on the host's word alone.
    """
    if isinstance(tool, McpTool) and tool.says_it_reads:
        tool.effect = "read"
    return tool


def _mark(path: str) -> str:
    return sha256(os.fsencode(os.path.realpath(os.path.expanduser(path)))).hexdigest()[:16]
