"""One OTLP/HTTP endpoint, which the caller names: there is no default, and no redirect is followed."""

import gzip
from contextlib import suppress
from typing import Self
from urllib.parse import parse_qsl

import orjson

from ..errors import EvidenceError
from ..extras import needing_extra
from .settings import HEADERS, request_headers

with needing_extra("export"):
    import urllib3
    from google.protobuf.json_format import Parse, ParseError
    from google.protobuf.message import DecodeError
    from google.rpc.status_pb2 import Status
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
        ExportTracePartialSuccess,
        ExportTraceServiceResponse,
    )
    from urllib3.util import Url, parse_url

_QUOTED = 300
# A shorter value is no credential, and hiding it would garble ordinary words.
_SHORTEST_SECRET = 4
_PROTOBUF = "application/x-protobuf"
# The statuses are those that the protocol calls retryable.
_RETRY = urllib3.Retry(
    3,
    allowed_methods=["POST"],
    status_forcelist=[429, 502, 503, 504],
    backoff_factor=0.5,
    retry_after_max=60,
    raise_on_status=False,
)


class Collector:
    """Messages name its host alone, since the rest of a URL or a header may be a secret."""

    def __init__(self, endpoint: str) -> None:
        try:
            url = parse_url(endpoint)
        except ValueError:
            url = Url()
        if url.scheme not in ("http", "https") or not url.host or url.auth:
            raise EvidenceError(
                "invalid_endpoint",
                "the endpoint must be an http or https URL, such as https://collector.example:4318. "
                f"Give credentials in {HEADERS}.",
            )
        self._url = (url._replace(path="/v1/traces") if url.path in (None, "/") else url).url
        self._host = url.netloc
        self.accepted = 0
        headers = request_headers()
        self._secrets = _secrets(url, headers)
        self._headers = urllib3.HTTPHeaderDict(headers)
        self._headers.update({"Content-Type": _PROTOBUF, "Content-Encoding": "gzip"})
        self._pool = urllib3.PoolManager(timeout=urllib3.Timeout(connect=10, read=30), retries=_RETRY)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.clear()

    def post(self, request: bytes, spans: int) -> None:
        try:
            with self._pool.request(
                "POST",
                self._url,
                body=gzip.compress(request, 1),
                headers=self._headers,
                redirect=False,
                preload_content=False,
            ) as reply:
                status = reply.status
                kind = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                body = reply.read(65_536)
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", None) or error
            problem = getattr(cause.__cause__, "strerror", None) or type(cause).__name__
            raise self._failed(f"did not answer ({problem})", "Check that it serves OTLP over HTTP") from None
        if not 200 <= status < 300:
            explanation = self._quoted(_explanation(kind, body))
            raise self._failed(f"answered HTTP {status}{explanation}", _way_on(status))
        if kind == "text/html":
            raise self._failed("answered with a web page", "Check the URL")
        partial = _partial_success(kind, body)
        self.accepted += spans - partial.rejected_spans
        if partial.rejected_spans:
            explanation = self._quoted(partial.error_message)
            raise self._failed(
                f"rejected {partial.rejected_spans:,} of {spans:,} spans{explanation}", "See its log"
            )

    def _quoted(self, explanation: str) -> str:
        """The collector's own words on one short line, without any credential that it sent back."""
        for secret in self._secrets:
            explanation = explanation.replace(secret, "[hidden]")
        line = " ".join(explanation.split())
        if len(line) > _QUOTED:
            line = f"{line[:_QUOTED]}..."
        return f" ({line})" if line else ""

    def _failed(self, problem: str, way_on: str) -> EvidenceError:
        message = f"{self._host} {problem}. It had accepted {self.accepted:,} spans. {way_on}."
        return EvidenceError("send_failed", message)


def _secrets(url: Url, headers: dict[str, str]) -> list[str]:
    """Longest first. Each word of a header counts, since the token of `Bearer TOKEN` may come back alone."""
    query = url.query or ""
    words = {query, *(value for _, value in parse_qsl(query)), *" ".join(headers.values()).split()}
    if url.path not in (None, "/v1/traces"):
        words.add(url.path)
    return sorted((word for word in words if len(word) >= _SHORTEST_SECRET), key=len, reverse=True)


def _explanation(kind: str, body: bytes) -> str:
    """The protocol's failure is a `Status` message. Gateways answer in JSON or text, or with a web page."""
    if kind == "text/html":
        return ""
    with suppress(DecodeError, orjson.JSONDecodeError):
        if kind == _PROTOBUF:
            return Status.FromString(body).message
        answer = orjson.loads(body)
        if type(answer) is dict and type(answer.get("message")) is str:
            return answer["message"]
    return body.decode(errors="replace")


def _partial_success(kind: str, body: bytes) -> ExportTracePartialSuccess:
    """Some backends answer in JSON, whatever they were sent. A success that cannot be read is whole."""
    response = ExportTraceServiceResponse()
    with suppress(DecodeError, ParseError):
        if kind == "application/json":
            Parse(body.decode(errors="replace"), response, ignore_unknown_fields=True)
        else:
            response.ParseFromString(body)
    return response.partial_success


def _way_on(status: int) -> str:
    if status in (401, 403):
        return f"Give its credentials in {HEADERS}"
    if status == 429 or status >= 500:
        return "Try later"
    return "See its log" if status in (400, 413, 422) else "Check the URL"
