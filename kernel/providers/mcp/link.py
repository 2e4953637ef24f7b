"""The way to one server: opened, renewed when its session expires, and closed."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Any

from ...errors import KernelError
from ...system import POSIX, UNSUPPORTED, needs_posix
from .. import Request
from .catalog import Listed, read_catalog
from .entries import resolve
from .exchange import McpExchange, Unanswered, explain
from .process import ServerProcess
from .secrets import Secrets
from .settings import CEILINGS, OPENING_MS, ceilings, check_resolved

if TYPE_CHECKING:
    from .connection import Connection
    from .oauth import OAuth

_ACQUISITION_CODES = {
    "timeout": "provider_acquisition_timeout",
    "refused": "provider_endpoint_connection_refused",
    "unresolved": "provider_endpoint_name_unresolved",
    "tls": "provider_endpoint_tls_failed",
    "version": "provider_protocol_version_unsupported",
    "malformed": "provider_protocol_error",
    "too_large": "provider_protocol_error",
}
# A reply may hold its result twice, escaped. Past this, the transport stops reading.
_WIRE_FACTOR = 8
_WIRE_FLOOR = 8_000_000


class _Lease:
    """A connection and the calls that are using it. One that was replaced closes after the last."""

    def __init__(self, connection: "Connection", cleanup: ExitStack) -> None:
        self.connection = connection
        self.cleanup = cleanup
        self.calls = 0


class Link:
    """Threads may share it.

    With `restarts`, a call starts the server again if it has died or was closed. Without, a run is never
    given a server that has silently lost its state. With `expands`, an entry's `${NAME}` are variables.
    """

    def __init__(self, request: Request, restarts: bool = False, expands: bool = True) -> None:
        self.installation = request.installation
        self.alias = request.selection.name
        self.config = request.selection.config
        self.secrets = Secrets(request.redact)
        self.restarts = restarts
        self.catalog: dict[str, Listed] = {}
        self._credentials = request.credentials
        self._closing = (
            request.limits["provider_cleanup_timeout_ms"] / 2000
        )  # half each for client and process
        self._expands = expands
        self._lock = Lock()
        self._current: _Lease | None = None
        self._leases: set[_Lease] = set()
        self._closed = False

    @property
    def kind(self) -> str:
        settings = self.installation.settings
        if "transport" in settings:
            return settings["transport"]["type"]
        return "stdio" if "command" in settings["server"] else "streamable_http"

    def open(self, deadline: float) -> "Connection":
        """Connect if need be, and read the catalog. Raises KernelError."""
        try:
            with self._connection(deadline) as connection:
                return connection
        except Unanswered as failure:
            raise self.refusal(failure, deadline) from None

    def call(self, tool: str, arguments: dict[str, Any], effect: str, deadline: float) -> McpExchange:
        """The exchange has a `response` or else a `failure`. A write is sent once at most."""
        exchange = self._attempt(tool, arguments, effect, deadline)
        expired = exchange.failure and exchange.failure.cause == "session_expired"
        if expired and (effect == "read" or exchange.request is None):
            exchange = self._attempt(tool, arguments, effect, deadline)
        return exchange

    def close(self) -> None:
        with self._lock, ExitStack() as closing:
            for lease in self._leases:
                closing.push(lease.cleanup)
            self._leases = set()
            self._current = None
            self._closed = not self.restarts

    def oauth(self) -> "OAuth":
        transport = self._transport()
        if "oauth" not in transport:
            message = f'{self.alias} does not use OAuth. That needs a URL, and "oauth" in place of a token.'
            raise KernelError("authorization_not_applicable", message)
        if not POSIX:
            message = needs_posix(f"provider {self.alias}: keeping OAuth tokens", "owner-only files")
            raise KernelError(UNSUPPORTED, message, phase="local_preflight")
        from .oauth import OAuth

        return OAuth(transport, self._credentials)

    def refusal(self, failure: Unanswered, deadline: float) -> KernelError:
        """Why the server could not be opened."""
        if "authoriz" in failure.cause:
            from .oauth import refusal

            return refusal(self.alias, failure)
        message = self.explain(failure, failure.stderr, deadline)
        if failure.cause in ("unauthenticated", "denied"):
            message += ' Check the credential that it is given under "auth" or "headers".'
            return KernelError("authentication_rejected", message)
        code = _ACQUISITION_CODES.get(failure.cause, "provider_unavailable")
        return KernelError(code, message)

    def explain(self, failure: Unanswered, stderr: str, deadline: float) -> str:
        setting = "ceilings.timeout_ms in the host file"
        if "server" in self.installation.settings:
            setting = "its timeout_ms"
        elif failure.starting:
            setting = "transport.start_timeout_ms in the host file"
        return explain(self.alias, failure, stderr, deadline, setting)

    def _attempt(self, tool: str, arguments: dict[str, Any], effect: str, deadline: float) -> McpExchange:
        try:
            with self._connection(deadline) as connection:
                if effect != "read":
                    connection.confirm_session(self._seconds(deadline))
                return connection.call_tool(tool, arguments, self._seconds(deadline))
        except KernelError as error:
            failure = Unanswered("closed", f"could not be started again: {error.message.rstrip('.')}")
        except Unanswered as error:
            failure = error
        unsent = McpExchange()
        unsent.failure = failure
        unsent.stderr = failure.stderr
        return unsent

    @contextmanager
    def _connection(self, deadline: float) -> Iterator["Connection"]:
        with self._lock:
            if self._closed:
                raise Unanswered("closed", "is no longer connected")
            old = self._current
            if old and (old.connection.expired or (self.restarts and old.connection.dead)):
                self._current = None
                self._close_if_idle(old)
            if self._current is None:
                self._current = self._connect(deadline)
                self._leases.add(self._current)
            lease = self._current
            lease.calls += 1
        try:
            yield lease.connection
        finally:
            with self._lock:
                lease.calls -= 1
                self._close_if_idle(lease)

    def _close_if_idle(self, lease: _Lease) -> None:
        if lease is not self._current and not lease.calls:
            self._leases.discard(lease)
            lease.cleanup.close()

    def _connect(self, deadline: float) -> _Lease:
        transport = self._transport()
        max_bytes = max(_WIRE_FLOOR, _WIRE_FACTOR * self.config["max_result_bytes"])
        with ExitStack() as cleanup:
            process = None
            if transport["type"] == "stdio":  # first, so that it starts up while the SDK is imported
                process = ServerProcess(transport, self.installation.directory, self.alias, self._credentials)
                cleanup.callback(process.stop, self._closing)
            from .connection import Connection
            from .stdio import StdioTransport

            if process:
                carrier = StdioTransport(process, max_bytes)
            else:
                from .http import HttpTransport

                carrier = HttpTransport(transport, self._credentials, max_bytes, self.secrets)
            connection = Connection(carrier, process, self.secrets, transport.get("protocol", "auto"))
            cleanup.callback(connection.close, self._closing)
            limit = ceilings(self.installation.settings)["max_catalog_tools"]
            # A tool may work for minutes, but by default nobody should wait as long for a mute server.
            stated = self.config["timeout_ms"]
            step_ms = OPENING_MS if stated == CEILINGS["timeout_ms"] else stated
            try:
                connection.wait_until_open(
                    self._seconds(deadline, transport.get("start_timeout_ms", step_ms))
                )
                self.catalog = read_catalog(
                    lambda cursor: connection.list_tools(cursor, self._seconds(deadline, step_ms)), limit
                )
            except Unanswered as failure:
                connection.close(self._closing)
                if process:
                    failure.stderr = process.take_stderr(self.secrets).text
                    failure.starting = connection.protocol is None
                raise
            return _Lease(connection, cleanup.pop_all())

    def _transport(self) -> Mapping[str, Any]:
        settings = self.installation.settings
        if "transport" in settings:
            return settings["transport"]
        variable = self.installation.credentials.variable if self._expands else None
        resolved = resolve(settings["server"], variable)
        for secret in resolved.secrets:
            self.secrets.add(secret)
        check_resolved(resolved.transport, self.alias)
        return resolved.transport

    def _seconds(self, deadline: float, milliseconds: int | None = None) -> float:
        """Each step has the whole of `timeout_ms`, unless it has a time of its own."""
        allowed = (milliseconds or self.config["timeout_ms"]) / 1000
        return max(0, min(allowed, deadline - monotonic()))
