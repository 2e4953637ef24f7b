"""The SDK's streamable HTTP transport, with credentials, a bound on replies, and causes for its failures."""

import re
import socket
import ssl
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import types
from mcp.client.oauth import OAuthError
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.exceptions import MCPError

from ...errors import KernelError
from .exchange import CURRENT, McpExchange, Unanswered, status_failure, too_large, unreadable
from .oauth import OAuth, oauth_failure, sign_in_needed
from .secrets import Secrets
from .settings import header_name
from .wire import messages_in, reply_in

# The SDK makes up errors with these codes for replies that it could not read.
_LOCAL_CODES = (types.PARSE_ERROR, types.INVALID_REQUEST, types.CONNECTION_CLOSED)


class HttpTransport:
    """Each request fails alone, so `failure` stays None."""

    failure: Unanswered | None = None

    def __init__(
        self, settings: Mapping[str, Any], credentials: Mapping[str, str], max_bytes: int, secrets: Secrets
    ) -> None:
        self._endpoint = settings["endpoint"]
        self._max_bytes = max_bytes
        self._secrets = secrets
        self._plain = settings.get("allow_insecure_loopback", False)
        self._headers = {header_name(auth): _header(auth, credentials) for auth in settings.get("auth", ())}
        self._headers |= settings.get("headers", {})
        self._uses_oauth = "oauth" in settings
        self._auth = OAuth(settings, credentials).stored() if self._uses_oauth else None

    def why(self, error: MCPError, exchange: McpExchange) -> Unanswered | None:
        """None if the error is the server's own answer."""
        # The protocol's status for a forgotten session is 404. Many servers give 400, and say so in words.
        said_so = exchange.status == 400 and re.search(r"(?i)\bsession", error.message)
        if exchange.in_session and (exchange.status == 404 or said_so):
            return Unanswered("session_expired", "has ended the session")
        if exchange.status == 401 and self._uses_oauth:
            return sign_in_needed()
        # The newest protocol gives its own errors the status 400 or 404.
        if exchange.status in (400, 404) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
            return None
        return status_failure(exchange.status) or (unreadable() if error.code in _LOCAL_CODES else None)

    def why_lost(self, error: BaseException) -> Unanswered | None:
        return _network_failure(error)

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        client = httpx2.AsyncClient(
            # A compressed reply could grow past the bound after it was counted.
            headers={**self._headers, "accept-encoding": "identity"},
            auth=self._auth,
            timeout=None,  # each request has a deadline of its own
            trust_env=not self._plain,  # plain text must not leave the machine through a proxy
            event_hooks={"response": [self._inspect]},
        )
        async with (
            client,
            streamable_http_client(
                self._endpoint,
                http_client=client,
                max_sse_event_size=self._max_bytes,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def _inspect(self, response: httpx2.Response) -> None:
        request = response.request
        if self._auth:
            self._secrets.add(request.headers.get("authorization", "").removeprefix("Bearer "))
        exchange = CURRENT.get()
        if request.method == "POST" and exchange:
            exchange.status = response.status_code
            exchange.in_session = MCP_SESSION_ID in request.headers
            response.stream = _Bounded(response.stream, self._max_bytes, exchange)
        if response.status_code == 200:
            response.stream = _Mended(response, self._max_bytes)
            response.headers.pop("content-encoding", None)


class _Mended(httpx2.AsyncByteStream):
    """A response's body, with each message as the SDK can read it."""

    def __init__(self, response: httpx2.Response, max_bytes: int) -> None:
        self._sent = httpx2.Response(
            200, headers=response.headers.copy(), stream=response.stream, request=response.request
        )
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if not self._sent.headers.get("content-type", "").lower().startswith("text/event-stream"):
            body = await self._sent.aread()
            yield reply_in(body.decode("utf-8-sig", "replace")).encode()
            return
        async for event in httpx2.EventSource(self._sent, max_event_size=self._max_bytes):
            for message in messages_in(event.data):
                yield _event(event, message).encode()

    async def aclose(self) -> None:
        await self._sent.aclose()


def _event(event: httpx2.ServerSentEvent, data: str) -> str:
    fields = [f"event: {event.event}"]
    if event.id:
        fields.append(f"id: {event.id}")
    if event.retry is not None:
        fields.append(f"retry: {event.retry}")
    fields += [f"data: {line}" for line in data.split("\n")]
    return "\n".join(fields) + "\n\n"


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, limit: int, exchange: McpExchange) -> None:
        self._stream = stream
        self._limit = limit
        self._exchange = exchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > self._limit:
                self._exchange.failure = too_large(self._limit)
                raise httpx2.ReadError("too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _network_failure(error: BaseException | None) -> Unanswered | None:
    """Looks down the chain of causes. The words are our own, since the library's name the endpoint."""
    if error is None:
        return None
    if isinstance(error, OAuthError):
        return oauth_failure(error)
    if isinstance(error, ConnectionRefusedError):
        return Unanswered("refused", "refused the connection. Is it running?")
    if isinstance(error, socket.gaierror):
        return Unanswered("unresolved", "has a host name that does not resolve")
    if isinstance(error, ssl.SSLCertVerificationError):
        return Unanswered(
            "tls", "has a certificate that is not trusted. SSL_CERT_FILE can name its authority"
        )
    if isinstance(error, ssl.SSLError):
        return Unanswered("tls", "did not complete a TLS handshake")
    causes = (
        error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    )
    return next(filter(None, map(_network_failure, causes)), None)


def _header(auth: Mapping[str, str], credentials: Mapping[str, str]) -> str:
    secret = credentials[auth["binding"]]
    if auth["scheme"] == "basic" and ":" in secret and secret.isprintable():
        secret = b64encode(secret.encode()).decode()
    if not (secret.isascii() and secret.isprintable()):
        message = f"The credential {auth['binding']} cannot be a header: it must be one line of ASCII."
        raise KernelError("authentication_rejected", message)
    return {"bearer": "Bearer ", "basic": "Basic ", "api_key": ""}[auth["scheme"]] + secret
