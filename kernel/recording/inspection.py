"""The private records of one run: exact sources, arguments, results and failures."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

from ptclisp.codec import encode

from ..crossing import MAX_MESSAGE_BYTES, clip
from .clock import timestamp
from .interrupts import Uninterrupted
from .sinks import Sink
from .vocabulary import digest

# Unlike every object inside it, the envelope has its keys in this order.
_ENVELOPE = (
    b'{"schema_version":10,"run_id":%b,"trace_id":%b,"sequence":%d,"timestamp":"%b",'
    b'"record_type":"%b","correlation":%b,"payload":%b}'
)

_MAX_FRAMES = 64
_MAX_STACK_BYTES = 65_536
_MAX_CLASS_BYTES = 1_024


class InspectionLog:
    """Its owner serialises the calls, and makes no more after one has raised."""

    def __init__(self, sink: Sink, run_id: str, trace_id: str) -> None:
        self._sink = sink
        self._ids = encode(run_id), encode(trace_id)
        self._count = 0

    def record(self, kind: str, correlation: dict[str, Any], payload: dict[str, Any] | bytes) -> None:
        """No size or depth is refused here: the run's limits have bounded whatever reaches a record."""
        body = kind.encode(), encode(correlation), payload if type(payload) is bytes else encode(payload)
        with Uninterrupted():
            self._count += 1
            self._sink.write(_ENVELOPE % (*self._ids, self._count, timestamp(), *body))


def source_identity(source: str) -> dict[str, Any]:
    data = source.encode()
    return {"source_hash": sha256(data).hexdigest(), "source_bytes": len(data)}


def value_identity(value: Any) -> dict[str, Any]:
    """What stands in for a value under `digest_results`."""
    encoded = encode(value)
    framed = b"ptc.inspection-value.v1\0" + len(encoded).to_bytes(8) + encoded
    return {"encoding": "ptc-deterministic-json-v1", "sha256": digest(framed), "encoded_bytes": len(encoded)}


def exception_fields(error: BaseException, redact: Callable[[str], str]) -> dict[str, Any]:
    """The class, the message and the innermost frames. No argument or local is looked at."""
    import traceback

    kind = type(error)
    name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
    try:
        message, message_cut = clip(redact(str(error)), MAX_MESSAGE_BYTES)
    except Exception:  # its own __str__ failed
        message = ""
        message_cut = True
    frames = traceback.extract_tb(error.__traceback__, limit=-_MAX_FRAMES - 1)
    stack, stack_cut = clip("".join(traceback.format_list(frames[-_MAX_FRAMES:])), _MAX_STACK_BYTES)
    return {
        "exception_class": clip(name, _MAX_CLASS_BYTES)[0],
        "message": message,
        "message_truncated": message_cut,
        "stacktrace": stack,
        "stacktrace_truncated": stack_cut or len(frames) > _MAX_FRAMES,
    }
