"""A stdio server's process, from its launch to the end of everything that it started.

The SDK's own launcher always passes on part of the environment, and leaves a server's children running
when the server exits or when this process is killed.
"""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep
from typing import Any, NamedTuple

from ...errors import KernelError
from ...system import POSIX, UNSUPPORTED, needs_posix
from .secrets import Secrets
from .settings import STDIO

# How a `ptc mcp` learns which files of servers are being served above it, so that it never starts itself.
SERVED_FILES = "PTC_MCP_SERVING"

# All that `inherit_environment` passes on. Other variables may be secrets meant for someone else.
INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER", SERVED_FILES)

# It leads the server's process group, and kills the group when its stdin closes: even `kill -9` does that.
_WATCHDOG = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -KILL 0")


# More than any spelling of a secret takes. Text this near a cut may be the end of one, so it is never shown.
_SECRET_BYTES = 400_000


class Stderr(NamedTuple):
    text: str
    truncated: bool


def locate(transport: Mapping[str, Any], directory: Path, alias: str) -> tuple[str, Path]:
    """The executable and its working directory."""
    if not POSIX:
        message = needs_posix(f"provider {alias}: starting an MCP server", "process groups")
        raise KernelError(UNSUPPORTED, message, phase="local_preflight")
    command = transport["command"]
    cwd = (directory / transport.get("cwd", ".")).absolute()
    if not os.path.isdir(cwd):
        message = f"provider {alias}: its cwd {cwd} is not a directory. It is relative to the host file."
        raise KernelError("environment_unavailable", message)
    path = str(cwd / command) if "/" in command else command
    if found := shutil.which(path):
        return os.path.abspath(found), cwd
    if "/" in command and os.path.exists(path):
        message = f"provider {alias}: {path} is not executable. Run chmod +x, or name its interpreter."
        raise KernelError("executable_unavailable", message)
    way_on = 'Put its arguments in "args".' if " " in command else "Install it, or give its full path."
    message = f"provider {alias}: the command {path} was not found. {way_on}"
    raise KernelError("command_not_found", message)


class ServerProcess:
    """Only the connection's own thread reads the pipes."""

    def __init__(
        self, settings: Mapping[str, Any], directory: Path, alias: str, credentials: Mapping[str, str]
    ) -> None:
        transport: dict[str, Any] = {**STDIO, **settings}
        executable, cwd = locate(transport, directory, alias)
        inherited = INHERITED if transport["inherit_environment"] else ()
        environment = {name: os.fsencode(os.environ[name]) for name in inherited if name in os.environ}
        for name, source in transport["env"].items():
            value = credentials[source["binding"]] if "binding" in source else source["value"]
            environment[name] = value.encode()  # UTF-8 whatever the locale, like the arguments
        self._grace = transport["grace_ms"] / 1000
        self._room = int(transport["stderr_bytes"])
        self._kept = bytearray()
        self._overflowed = False
        pipe = subprocess.PIPE
        null = subprocess.DEVNULL
        self._watchdog = subprocess.Popen(
            _WATCHDOG, stdin=pipe, stdout=null, stderr=null, env={}, process_group=0
        )
        try:
            self._process = process = subprocess.Popen(
                [executable, *map(str.encode, transport["args"])],
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=cwd,
                env=environment,
                process_group=self._watchdog.pid,
            )
        except OSError as error:
            self._watchdog.communicate()
            message = f"provider {alias}: {executable} cannot be started: {error.strerror}."
            raise KernelError("executable_unavailable", message) from None
        assert process.stdin and process.stdout and process.stderr
        self.stdin = process.stdin
        self.stdout = process.stdout
        self.stderr = process.stderr
        os.set_blocking(self.stderr.fileno(), False)

    def ending(self) -> str | None:
        """How the server ended, if it has."""
        status = self._process.poll()
        if status is None:
            return None
        return f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"

    def read_stderr(self) -> bool:
        """Keep the end of what is waiting, where a server says why it failed. False once the pipe closes."""
        data = self.stderr.read(1 << 20)
        self._kept += data or b""
        excess = len(self._kept) - self._room - 2 * _SECRET_BYTES
        if excess > 0:
            del self._kept[:excess]
            self._overflowed = True
        return data != b""

    def take_stderr(self, redact: Secrets, whole_lines: bool = False) -> Stderr:
        """The last `stderr_bytes` of what the server wrote since this was last asked.

        With `whole_lines`, an unfinished line is left for later, so that no secret is taken in two parts.
        """
        self.read_stderr()
        end = self._kept.rfind(b"\n") + 1 if whole_lines else len(self._kept)
        if not end:
            return Stderr("", False)
        struck = redact(self._kept[:end].decode(errors="replace")).encode()
        del self._kept[:end]
        start = max(len(struck) - self._room, _SECRET_BYTES if self._overflowed else 0)
        self._overflowed = False
        return Stderr(struck[start:].decode(errors="ignore"), truncated=start > 0)

    def stop(self, seconds: float) -> None:
        """Close its stdin, then ask it to end, then kill its whole group. Each wait is `grace_ms` at most."""
        grace = min(self._grace, seconds / 2)
        try:
            self.stdin.close()
            if not self._ends_within(grace):
                self._signal(signal.SIGTERM)
                self._ends_within(grace)
        finally:
            self._signal(signal.SIGKILL)
            self._process.kill()  # it may have left the group
            self._watchdog.communicate()
            self._process.wait()
            self.stdout.close()
            self.stderr.close()

    def _ends_within(self, seconds: float) -> bool:
        end = monotonic() + seconds
        while self._process.poll() is None and monotonic() < end:
            sleep(0.001)  # Popen.wait backs off to 50 ms, which every run would pay
        return self._process.returncode is not None

    def _signal(self, number: int) -> None:
        # The watchdog is not reaped yet, so no other group can have its number.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, number)
