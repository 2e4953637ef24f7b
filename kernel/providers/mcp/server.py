"""An MCP server for Python callers: no host file, and one connection for many runs."""

import atexit
import math
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Literal, Self

from ...capability import Capability
from ...credentials import Credentials
from ...errors import KernelError
from ...limits import resolve_limits
from ...schemas import Place
from .. import Installation, Request, Selection, require_extra
from .entries import install_servers, lisp_name, read_servers, servers_in
from .link import Link
from .offers import granted_tools
from .source import McpSource


class McpServer:
    """A server's tools as capabilities. Iterate over it, or give it to `Kernel` as a list of them.

    `target` is a URL, or a command line as text or as a list; no shell runs it. The server opens on first
    use, stays open until `close`, and is started again if it has died. Threads may share it.

    `tools` narrows it to some tools, and `read_tools` says which only read: every other is a write. Both
    take the server's own names. With a `name`, a tool is `tool/NAME.TOOL` in Lisp.
    `approval` makes calls wait for a person: True for all, "writes", or a list of those names.
    """

    def __init__(
        self,
        target: str | Sequence[str | os.PathLike[str]],
        *,
        name: str | None = None,
        tools: Sequence[str] | None = None,
        read_tools: Sequence[str] | None = None,
        approval: bool | Literal["writes"] | Sequence[str] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        headers: Mapping[str, str] | None = None,
        oauth: Mapping[str, Any] | None = None,
        timeout_ms: int | None = None,
        max_result_bytes: int | None = None,
        protocol: str | None = None,
    ) -> None:
        options = {
            "tools": _plain(tools),
            "read_tools": _plain(read_tools),
            "approval": _plain(approval),
            "env": _plain(env),
            "cwd": cwd and os.fspath(cwd),
            "headers": _plain(headers),
            "oauth": _plain(oauth),
            "timeout_ms": timeout_ms,
            "max_result_bytes": max_result_bytes,
            "protocol": protocol,
        }
        entry = _entry(target) | {key: value for key, value in options.items() if value is not None}
        installation = Installation("mcp", "python", {"server": entry}, Path.cwd())
        self._install(name and lisp_name(name), installation, expands=False)
        self._checked_link()

    @classmethod
    def from_json(cls, source: str | os.PathLike[str] | Mapping[str, Any]) -> dict[str, Self]:
        """The servers of an `mcpServers` file, or of its parsed content, by name. None is opened."""
        if isinstance(source, Mapping):
            _, entries = servers_in(dict(source))
            installations = install_servers(entries, Path.cwd(), Credentials(), _refuse)
        else:
            installations = read_servers(Path(source).expanduser(), Credentials())
        servers = {}
        for name, installation in installations.items():
            servers[name] = cls.__new__(cls)
            servers[name]._install(name, installation, expands=True)
        return servers

    def capabilities(self) -> list[Capability]:
        """Opens the server if it has not been. Raises KernelError if it cannot be used."""
        with self._lock:
            if self._tools is None:
                require_extra("mcp", "mcp")
                link = self._checked_link()
                try:
                    link.open(math.inf)
                    self._tools = granted_tools(link, self.name)
                except BaseException:
                    link.close()
                    raise
                atexit.register(link.close)
            return list(self._tools)

    def authorize(self) -> None:
        """Sign in with OAuth, through the browser. Later processes use and refresh the same tokens."""
        require_extra("mcp", "mcp")
        link = self._checked_link()
        link.oauth().authorize(link.alias)
        link.close()  # its next connection carries the new tokens

    def sign_out(self) -> None:
        """Forget the OAuth tokens, and have them revoked."""
        require_extra("mcp", "mcp")
        link = self._checked_link()
        link.close()
        link.oauth().sign_out(link.alias)

    def close(self) -> None:
        """End the session, and the server's processes. A later use opens it afresh."""
        with self._lock:
            self._tools = None
            if self._link:
                atexit.unregister(self._link.close)
                self._link.close()

    def __iter__(self) -> Iterator[Capability]:
        return iter(self.capabilities())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<McpServer {self.name}>" if self.name else "<McpServer>"

    def _install(self, name: str | None, installation: Installation, expands: bool) -> None:
        self.name = name
        self._installation = installation
        self._expands = expands
        self._lock = Lock()
        self._link: Link | None = None
        self._tools: Sequence[Capability] | None = None

    def _checked_link(self) -> Link:
        if self._link is None:
            selection = Selection(self.name or "mcp", "mission")
            selection = selection._replace(config=McpSource().check(self._installation, selection))
            request = Request(self._installation, selection, resolve_limits({}, None), math.inf, {})
            self._link = Link(request, restarts=True, expands=self._expands)
        return self._link


def _entry(target: str | Sequence[str | os.PathLike[str]]) -> dict[str, Any]:
    if isinstance(target, str) and re.match(r"\w+://", target):
        return {"url": target}
    try:
        words = shlex.split(target) if isinstance(target, str) else [os.fspath(word) for word in target]
    except ValueError as error:
        raise _refuse((), f"The command line cannot be split ({error}). Give it as a list.") from None
    if not words:
        raise _refuse((), "McpServer needs a command line or a URL.")
    return {"command": words[0], "args": words[1:]}


def _plain(option: Any) -> Any:
    """A copy as JSON data. Text stays text, for the schema to refuse where a list belongs."""
    if isinstance(option, Mapping):
        return dict(option)
    return option if option is None or isinstance(option, str | bool) else list(option)


def _refuse(_: Place, problem: str) -> KernelError:
    return KernelError("host_invalid", problem)
