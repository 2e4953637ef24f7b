"""The canonical events of one run, kept within their budget."""

from collections.abc import Mapping

from ptclisp.codec import encode

from .clock import timestamp
from .events import Event, events_dropped
from .interrupts import Uninterrupted
from .sinks import Sink

# The envelope's keys are fixed, so it is filled in rather than encoded anew. They are in sorted order.
_ENVELOPE = (
    b'{"data":%b,"run_id":%b,"schema_version":2,"sequence":%d,"timestamp":"%b","trace_id":%b,"type":"%b"}'
)

# Room for `events-dropped` and `run-stopped`.
_RESERVED_EVENTS = 2
_RESERVED_BYTES = 4_096
_MAX_DROPPED = 2**32 - 1


class EventLog:
    """Its owner serialises the calls. The sink's exceptions pass through, and end its use."""

    def __init__(self, sink: Sink | None, run_id: str, trace_id: str, limits: Mapping[str, int]) -> None:
        self._sink = sink
        self._limits = limits
        self._run_id = encode(run_id)
        self._trace_id = encode(trace_id)
        self.count = 0
        self.dropped: dict[str, int] = {}
        self.renew()

    def renew(self) -> None:
        """Start a fresh budget. No evaluation may be open."""
        self._events = self._limits["normal_event_count"] - _RESERVED_EVENTS
        self._bytes = self._limits["normal_event_bytes"] - _RESERVED_BYTES
        self.breached: str | None = None

    def emit(self, event: Event, required: bool = False) -> bool:
        """Write one event, or else count it as dropped and return False.

        After one drop the rest go too: a stop or a child without its start would make the trace malformed.
        """
        sink = self._sink
        if sink is None:
            return True
        kind, data = event
        if required or not self.breached:
            payload = encode(data)
            line = _ENVELOPE % (
                payload,
                self._run_id,
                self.count + 1,
                timestamp(),
                self._trace_id,
                kind.encode(),
            )
            self._events -= 1
            self._bytes -= len(line) + 1
            if required or self._fits(payload):
                # The sink is set aside during the write, so that one which raises is never used again.
                with Uninterrupted():
                    self._sink = None
                    sink.write(line)
                    self._sink = sink
                    self.count += 1
                return True
        self.dropped[kind] = min(self.dropped.get(kind, 0) + 1, _MAX_DROPPED)
        return False

    def close(self, stopped: Event) -> None:
        if self.dropped:
            self.emit(events_dropped(self.dropped), required=True)
        self.emit(stopped, required=True)
        self._sink = None

    def _fits(self, payload: bytes) -> bool:
        if self._events < 0:
            self.breached = "normal_event_count"
        elif self._bytes < 0:
            self.breached = "normal_event_bytes"
        elif len(payload) > self._limits["event_payload_bytes"]:
            self.breached = "event_payload_bytes"
        return not self.breached
