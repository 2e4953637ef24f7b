"""The standard OpenTelemetry variables that an export reads. A refusal never repeats a value."""

import os
import re
from urllib.parse import unquote

from ..errors import EvidenceError

HEADERS = "OTEL_EXPORTER_OTLP_HEADERS"
_TRACES_HEADERS = "OTEL_EXPORTER_OTLP_TRACES_HEADERS"
_RESOURCE = "OTEL_RESOURCE_ATTRIBUTES"


def resource_attributes() -> dict[str, str]:
    """What the spans come from. `OTEL_SERVICE_NAME` wins over a `service.name` among the attributes."""
    attributes = _pairs(_RESOURCE)
    if attributes is None:
        raise EvidenceError(
            "invalid_environment",
            f"{_RESOURCE} must be NAME=VALUE pairs, with commas between. Write a comma in a value as %2C.",
        )
    given = attributes.pop("service.name", None)
    return {"service.name": _text("OTEL_SERVICE_NAME") or given or "ptclisp"} | attributes


def request_headers() -> dict[str, str]:
    variable = _TRACES_HEADERS if _text(_TRACES_HEADERS) else HEADERS
    headers = _pairs(variable)
    if headers is None or not all(_is_header(name, value) for name, value in headers.items()):
        message = f"{variable} must be NAME=VALUE pairs of printable ASCII, with commas between."
        raise EvidenceError("invalid_endpoint", message)
    return headers


def _is_header(name: str, value: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]+", name, re.ASCII) and re.fullmatch("[ -~]*", value))


def _pairs(variable: str) -> dict[str, str] | None:
    """The percent-encoded NAME=VALUE pairs of a variable, or None if it holds anything else."""
    pairs = {}
    for pair in filter(str.strip, _text(variable).split(",")):
        name, equals, value = (unquote(part).strip() for part in pair.partition("="))
        if not (name and equals):
            return None
        pairs[name] = value
    return pairs


def _text(variable: str) -> str:
    """Bytes that are not UTF-8 arrive as lone surrogates, which the protocol cannot carry."""
    return os.fsencode(os.environ.get(variable, "")).decode(errors="replace")
