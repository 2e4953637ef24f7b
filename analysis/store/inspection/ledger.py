"""Join an artifact's records as they go by, keeping their sequence numbers and no payload.

This holds the rules of order and uniqueness. A sequence number of 0 means that there is no such record.
"""

from sys import intern
from typing import Any, NamedTuple

from ....kernel.usage import MODEL_CAPABILITY
from .conversation import Conversation, Exchange
from .records import Record, malformed

_AFTER_EXCEPTION = {"status": "error", "kind": "provider_error", "reason": "exception"}


class CallEntry:
    __slots__ = ("capability_id", "mission_name", "name", "input_sequence", "exception", "output", "full")

    def __init__(self, capability_id: str, mission_name: str | None, name: str, sequence: int) -> None:
        self.capability_id = capability_id
        self.mission_name = mission_name
        self.name = name
        self.input_sequence = sequence
        self.exception = self.output = 0
        self.full = False  # whether a whole value has been kept, after which no identity may come

    @property
    def asks_model(self) -> bool:
        return self.name == MODEL_CAPABILITY and self.mission_name is None


class WireExchange:
    __slots__ = ("capability_id", "request_id", "mission_name", "transport", "request", "response", "stderr")

    def __init__(self, call: CallEntry, request_id: int, transport: str, sequence: int) -> None:
        self.capability_id = call.capability_id
        self.mission_name = call.mission_name
        self.request_id = request_id
        self.transport = transport
        self.request = sequence
        self.response = self.stderr = 0


class ProgramEntry:
    """A generated source. Admission fills in its parent, and the exchange that wrote it."""

    __slots__ = (
        "evaluation_id",
        "mission_name",
        "source_hash",
        "source_bytes",
        "sequence",
        "analysis",
        "calls",
        "parent_evaluation_id",
        "writer",
        "ambiguous",
    )

    def __init__(self, evaluation_id: str, payload: Record, sequence: int) -> None:
        self.evaluation_id = evaluation_id
        self.sequence = sequence
        self.mission_name: str = intern(payload["mission_name"])
        self.source_hash: str = payload["source_hash"]
        self.source_bytes: int = payload["source_bytes"]
        self.analysis = 0
        self.calls: tuple[tuple[str, str], ...] = ()  # ref and component ID
        self.parent_evaluation_id: str | None = None
        self.writer: Exchange | None = None
        self.ambiguous = False


class Prelude(NamedTuple):
    mission_name: str | None
    component_id: str
    environment: str
    source_hash: str
    sequence: int


class Note(NamedTuple):
    """Prints, an error or a failure value. `producer` is an error's boundary_producer."""

    evaluation_id: str
    mission_name: str | None
    sequence: int
    producer: dict[str, Any] | None


class Ledger:
    """A mission name of None stands for the workflow."""

    def __init__(self) -> None:
        self.calls: dict[str, CallEntry] = {}
        self.wire: dict[tuple[str, int], WireExchange] = {}
        self.programs: dict[str, ProgramEntry] = {}
        self.preludes: dict[tuple[str | None, str], Prelude] = {}
        self.notes: dict[str, dict[str, Note]] = {
            kind: {} for kind in ("execution-prints", "execution-error", "explicit-failure-value")
        }
        self.once: dict[str, int] = {}  # the run's result and its input
        self.result_hash: str | None = None
        self.conversation = Conversation()

    def add(self, record: Record) -> list[str]:
        """Take the next checked record. Returns the text that each new index entry keeps, to be charged."""
        kind = record["record_type"]
        correlation = record["correlation"]
        payload = record["payload"]
        sequence = record["sequence"]
        mission = payload.get("mission_name")
        mission = mission and intern(mission)
        key = correlation.get("capability_id") or correlation.get("evaluation_id") or ""
        kept = [key + correlation.get("component_id", "") + (mission or "") + payload.get("name", "")]
        if kind == "capability-input":
            call = _first(self.calls, key, CallEntry(key, mission, intern(payload["name"]), sequence), kind)
            if call.asks_model:
                self.conversation.ask(key, sequence, payload["arguments"])
        elif kind in ("capability-exception", "capability-output"):
            kept += [""] * self._end_call(kind, self.calls.get(key), mission, payload, sequence)
        elif kind.startswith("mcp-"):
            self._add_wire(kind, self.calls.get(key), correlation["request_id"], payload, sequence)
        elif kind == "evaluation-source":
            _first(self.programs, key, ProgramEntry(key, payload, sequence), kind)
        elif kind == "evaluation-analysis":
            program = self.programs.get(key)
            if program is None or program.analysis or program.mission_name != mission:
                raise malformed("an evaluation-analysis must follow its source, once, in the same mission")
            program.analysis = sequence
            program.calls = tuple((call["ref"], call["component_id"]) for call in payload["prelude_calls"])
            kept += map("".join, program.calls)
        elif kind == "prelude-source":
            place = mission, correlation["component_id"]
            _first(
                self.preludes,
                place,
                Prelude(*place, payload["environment"], payload["source_hash"], sequence),
                kind,
            )
        elif kind in self.notes:
            producer = payload.get("details", {}).get("boundary_producer")
            _first(self.notes[kind], key, Note(key, mission, sequence, producer), kind)
            kept += producer["evaluation_ids"] if producer else ()
        else:
            _first(self.once, kind, sequence, kind)
            self.result_hash = payload.get("result_hash", self.result_hash)
        return kept

    def _end_call(
        self, kind: str, call: CallEntry | None, mission: str | None, payload: Record, sequence: int
    ) -> int:
        if call is None or (call.mission_name, call.name) != (mission, payload["name"]):
            raise malformed(f"a {kind} must follow an input with the same environment, mission and name")
        if call.output or (call.exception and kind == "capability-exception"):
            raise malformed("a call has at most one exception and then at most one output")
        if kind == "capability-exception":
            call.exception = sequence
            return 0
        result = payload.get("result", {})
        if call.exception and not (
            all(result.get(key) == value for key, value in _AFTER_EXCEPTION.items())
            and result.get("retryable?") is False
        ):
            raise malformed("the output after an exception must be the provider_error / exception envelope")
        _note_form(call, "result" in payload)
        call.output = sequence
        if call.asks_model and "result" in payload:
            return self.conversation.answer(call.capability_id, sequence, result)
        return 0

    def _add_wire(
        self, kind: str, call: CallEntry | None, request_id: int, payload: Record, sequence: int
    ) -> None:
        if call is None or call.mission_name != payload.get("mission_name"):
            raise malformed(f"an {kind} must follow its capability's input, in the same mission")
        key = (call.capability_id, request_id)
        transport = intern(payload["transport"])
        if kind == "mcp-request":
            _first(self.wire, key, WireExchange(call, request_id, transport, sequence), kind)
            return
        exchange = self.wire.get(key)
        part = kind.removeprefix("mcp-")
        if exchange is None or exchange.transport != transport or getattr(exchange, part):
            raise malformed(f"an {kind} must follow its request, once, on the same transport")
        setattr(exchange, part, sequence)
        if part == "response":
            _note_form(call, "body" in payload)


def _note_form(call: CallEntry, full: bool) -> None:
    if call.full and not full:
        raise malformed("an identity cannot follow a whole value of the same call")
    call.full = full


def _first(table: dict[Any, Any], key: Any, entry: Any, kind: str) -> Any:
    if key in table:
        raise malformed(f"a second {kind} for the same subject")
    table[key] = entry
    return entry
