"""The SDK's streamable HTTP transport, with credentials, a bound on replies, and causes for its failures."""

import socket
import ssl
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from ...errors import KernelError
from .exchange import CURRENT, Exchange, Unanswered, too_large, unreadable
from .settings import header_name

_BY_STATUS = {401: "unauthenticated", 403: "denied", 429: "rate_limited"}
# The SDK makes up errors with these codes for replies that it could not read.
_LOCAL_CODES = (types.PARSE_ERROR, types.INVALID_REQUEST, types.CONNECTION_CLOSED)


class HttpTransport:
    """Each request fails alone, so `failure` stays None."""

    failure: Unanswered | None = None

    def __init__(self, settings: Mapping[str, Any], credentials: Mapping[str, str], max_bytes: int) -> None:
        self._endpoint, self._max_bytes = settings["endpoint"], max_bytes
        self._plain = settings.get("allow_insecure_loopback", False)
        self._headers = {header_name(auth): _header(auth, credentials) for auth in settings.get("auth", ())}

    def why(self, error: MCPError, exchange: Exchange) -> Unanswered | None:
        """None if the error is the server's own answer."""
        # The newest protocol gives its own errors the status 400 or 404.
        if exchange.status in (400, 404) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
            return None
        return status_failure(exchange.status) or (unreadable() if error.code in _LOCAL_CODES else None)

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        client = httpx2.AsyncClient(
            # A compressed reply could grow past the bound after it was counted.
            headers={**self._headers, "accept-encoding": "identity"},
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
        if response.request.method == "POST" and (exchange := CURRENT.get()):
            exchange.status = response.status_code
            response.stream = _Bounded(response.stream, self._max_bytes, exchange)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, limit: int, exchange: Exchange) -> None:
        self._stream, self._limit, self._exchange = stream, limit, exchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > self._limit:
                self._exchange.failure = too_large(self._limit)
                raise httpx2.ReadError("too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def status_failure(status: int | None) -> Unanswered | None:
    """The SDK turns every HTTP refusal into a JSON-RPC error, which hides what kind it was."""
    if status is None or status == 200:
        return None
    cause = _BY_STATUS.get(status, "unavailable" if status >= 500 else "http")
    return Unanswered(cause, f"answered with HTTP status {status}")


def network_failure(error: BaseException | None) -> Unanswered | None:
    """Looks down the chain of causes. The words are our own, since the library's name the endpoint."""
    if error is None:
        return None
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
    return next(filter(None, map(network_failure, causes)), None)


def _header(auth: Mapping[str, str], credentials: Mapping[str, str]) -> str:
    secret = credentials[auth["binding"]]
    if auth["scheme"] == "basic" and ":" in secret and secret.isprintable():
        secret = b64encode(secret.encode()).decode()
    if not (secret.isascii() and secret.isprintable()):
        message = f"The credential {auth['binding']} cannot be a header: it must be one line of ASCII."
        raise KernelError("active_preflight", "authentication_rejected", message)
    return {"bearer": "Bearer ", "basic": "Basic ", "api_key": ""}[auth["scheme"]] + secret
