"""Spans in the OpenTelemetry protocol: written to a file, or sent to a collector."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import orjson

from ...kernel.system import UNSUPPORTED
from ..errors import EvidenceError
from ..evidence import Evidence
from ..extras import needing_extra
from ..queries.pages import Json
from ..store.files import StrPath
from ..store.publication.destinations import DestinationError
from ..store.publication.new_file import NewFile
from ..store.traces.capture import Progress, Trace
from .collector import Collector
from .runs import selected
from .settings import resource_attributes
from .spans import Span, run_spans

if TYPE_CHECKING:
    from ..queries.keywords import RunFilters

with needing_extra("export"):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
    from opentelemetry.proto.trace.v1.trace_pb2 import Status

# About 400 kB a request, far below what collectors accept.
_BATCH = 1_000


class Sent(NamedTuple):
    runs: int
    spans: int


def check_file(path: StrPath) -> None:
    if os.path.lexists(path):
        raise EvidenceError("destination_exists", f"{path} exists, and is never replaced. Name a new file.")


def write_otlp(
    evidence: Evidence, path: StrPath, *, progress: Progress | None = None, **filters: "Unpack[RunFilters]"
) -> Sent:
    """Write a new file: one protobuf request if its name ends in `.pb`, else a JSON request on each line."""
    check_file(path)
    traces = selected(evidence, filters)
    count = 0
    encoding = _Protobuf() if os.fspath(path).endswith(".pb") else _Json()
    try:
        with NewFile(path, "spans") as file:
            for batch in _batches(traces, progress):
                file.write(encoding.request(batch))  # protobuf reads several in a row as one
                count += len(batch)
            file.publish()
    except DestinationError as error:
        if error.code == UNSUPPORTED:
            raise EvidenceError(error.code, error.message) from None
        taken = error.code in ("destination_exists", "destination_collision")
        raise EvidenceError(
            "destination_exists" if taken else "destination_unavailable", error.message
        ) from None
    return Sent(len(traces), count)


def send_otlp(
    evidence: Evidence, endpoint: str, *, progress: Progress | None = None, **filters: "Unpack[RunFilters]"
) -> Sent:
    """Post the spans to this OTLP/HTTP endpoint."""
    with Collector(endpoint) as collector:
        encoding = _Protobuf()
        traces = selected(evidence, filters)
        for batch in _batches(traces, progress):
            collector.post(encoding.request(batch), len(batch))
        return Sent(len(traces), collector.accepted)


def _batches(traces: list[Trace], progress: Progress | None) -> Iterator[list[Span]]:
    def spans() -> Iterator[Span]:
        for done, trace in enumerate(traces, 1):
            yield from run_spans(trace)
            if progress:
                progress(done, len(traces))

    stream = spans()
    return iter(lambda: list(islice(stream, _BATCH)), [])


class _Protobuf:
    """The layout of a request, as plain data that the protobuf classes take."""

    def __init__(self) -> None:
        self._attribute = lru_cache(maxsize=4_096, typed=True)(self._attribute)
        self._key = cache(self._key)
        self._resource = {"attributes": self._attributes(resource_attributes())}

    def request(self, spans: list[Span]) -> bytes:
        scope = {"scope": {"name": "ptclisp"}, "spans": list(map(self._span, spans))}
        resource = {"resource": self._resource, self._key("scope_spans"): [scope]}
        return self._bytes({self._key("resource_spans"): [resource]})

    def _span(self, span: Span) -> Json:
        events = [
            {
                self._key("time_unix_nano"): self._integer(at),
                "name": name,
                "attributes": self._attributes(data),
            }
            for at, name, data in span.events
        ]
        fields: Json = {
            self._key("trace_id"): self._id(span.trace_id),
            self._key("span_id"): self._id(span.span_id),
            self._key("parent_span_id"): self._id(span.parent_id),
            "name": span.name,
            "kind": span.kind,
            self._key("start_time_unix_nano"): self._integer(span.start),
            self._key("end_time_unix_nano"): self._integer(span.end),
            "attributes": self._attributes(span.attributes),
            "events": events,
        }
        if span.attributes.get("error.type") is not None:
            fields["status"] = {"code": Status.STATUS_CODE_ERROR}
        return fields

    def _attributes(self, attributes: Json) -> list[Json]:
        return [self._attribute(key, value) for key, value in attributes.items() if value is not None]

    def _attribute(self, key: str, value: Any) -> Json:
        return {"key": key, "value": self._value(value)}

    def _value(self, value: Any) -> Json:
        if type(value) is tuple:
            return {self._key("array_value"): {"values": list(map(self._value, value))}}
        if type(value) is int:
            return {self._key("int_value"): self._integer(value)}
        return {self._key("bool_value" if type(value) is bool else "string_value"): value}

    def _key(self, name: str) -> str:
        return name

    def _id(self, raw: bytes) -> Any:
        return raw

    def _integer(self, number: int) -> Any:
        return number

    def _bytes(self, request: Json) -> bytes:
        return ExportTraceServiceRequest(**request).SerializeToString()


class _Json(_Protobuf):
    """OTLP/JSON: camel-case keys, 64-bit integers as strings, and IDs in hex instead of base64."""

    def _key(self, name: str) -> str:
        return name[0] + name.title().replace("_", "")[1:]

    def _id(self, raw: bytes) -> Any:
        return raw.hex()

    def _integer(self, number: int) -> Any:
        return str(number)

    def _bytes(self, request: Json) -> bytes:
        return orjson.dumps(request) + b"\n"
