"""One OTLP/HTTP endpoint, which the caller names: there is no default, and no redirect is followed."""

import gzip
import os
import re
from contextlib import suppress
from typing import Self
from urllib.parse import unquote

from ..errors import EvidenceError
from ..extras import needing_extra

with needing_extra("export"):
    import urllib3
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
    from urllib3.util import Url, parse_url

_HEADERS = ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS")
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
                f"Give credentials in {_HEADERS[1]}.",
            )
        self._url = (url._replace(path="/v1/traces") if url.path in (None, "/") else url).url
        self._host, self.accepted = url.netloc, 0
        self._headers = urllib3.HTTPHeaderDict(_headers())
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
                status, kind, body = reply.status, reply.headers.get("Content-Type", ""), reply.read(65_536)
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", None) or error
            problem = getattr(cause.__cause__, "strerror", None) or type(cause).__name__
            raise self._failed(f"did not answer ({problem})", "Check that it serves OTLP over HTTP") from None
        if not 200 <= status < 300:
            way_on = f"Give its credentials in {_HEADERS[1]}" if status in (401, 403) else "Check the URL"
            raise self._failed(f"answered HTTP {status}", "Try later" if status >= 429 else way_on)
        if kind.startswith("text/html"):
            raise self._failed("answered with a web page", "Check the URL")
        partial = ExportTraceServiceResponse().partial_success
        with suppress(DecodeError):  # some backends answer a success in JSON
            partial = ExportTraceServiceResponse.FromString(body).partial_success
        self.accepted += spans - partial.rejected_spans
        if partial.rejected_spans:
            problem = (
                f"rejected {partial.rejected_spans:,} of {spans:,} spans ({partial.error_message[:200]})"
            )
            raise self._failed(problem, "See its log")

    def _failed(self, problem: str, way_on: str) -> EvidenceError:
        message = f"{self._host} {problem}. It had accepted {self.accepted:,} spans. {way_on}."
        return EvidenceError("send_failed", message)


def _headers() -> dict[str, str]:
    variable = next(filter(os.environ.get, _HEADERS), _HEADERS[0])
    headers = {}
    for pair in filter(str.strip, os.environ.get(variable, "").split(",")):
        name, equals, value = (unquote(part).strip() for part in pair.partition("="))
        if not (equals and re.fullmatch(r"[\w.-]+", name, re.ASCII) and re.fullmatch("[ -~]*", value)):
            message = f"{variable} must be NAME=VALUE pairs of printable ASCII, with commas between."
            raise EvidenceError("invalid_endpoint", message)
        headers[name] = value
    return headers
