"""Writing a run's journal as it goes."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.codec import JsonError, encode
from ptclisp.engine import MOST_LISTED, exact_parts
from ptclisp.errors import LispError

from ....kernel import Kernel, PendingCall, RunResult
from ....kernel.capability import is_run_closed
from ....kernel.crossing import lisp_to_json, with_member
from ....kernel.environment import Environment
from ....kernel.execution.answers import Journal, Recalled
from ....kernel.execution.call import Call, Envelope, current_strand
from ....kernel.execution.run import Run
from ....kernel.recording.clock import timestamp
from ....kernel.recording.interrupts import Uninterrupted
from ....kernel.recording.vocabulary import digest
from ....kernel.usage import MODEL_CAPABILITY
from .history import KIND, VERSION, ProgramPlace, Record, Status, Strand
from .store import JournalLog

if TYPE_CHECKING:
    from ....kernel.execution.continuation import Evaluation
    from ....kernel.execution.scope import Scope
    from ..recorded import RecordedRun

# Quotas bound the calls that start. Nothing but the run's time bounds refusals and readings.
_MAX_REFUSALS = 4_096
_MAX_READINGS = 131_072
_MAX_INPUT_BYTES = 1_000_000_000
TURN_GAUGE = "turn"
# Where these stop a program depends on the machine, and not on the answers alone.
_UNSTEADY_LIMITS = ("timeout", "memory_exceeded")
_START_FACTS = ("alias", "installation_revision")
_STOP_FACTS = ("model", "finish_reason", "output_limit")
_USAGE_FACTS = ("usage", "usage_observation")
# The ends that say nothing of the work itself, so that another run may take it up.
_CUT_SHORT = (
    "aborted",
    "event_sink_error",
    "inspection_sink_error",
    "internal_error",
    "interrupted",
    "journal_sink_error",
    "resume_diverged",
)


class _Request(NamedTuple):
    key: str
    arguments: dict[str, Any]


class Recorder(Journal):
    """The journal of a run that has no past. `facts` join the header."""

    def __init__(self, kernel: Kernel, log: JournalLog, run_id: str, facts: Mapping[str, Any] = {}) -> None:
        self.kernel = kernel
        self.log = log
        self.run_id = run_id
        self.input_fault: str | None = None
        self._facts = facts
        self._first_run_id = run_id
        self._lock = threading.RLock()
        self._is_open = True
        self._occurrences: Counter[tuple[str | None, str, str, Strand]] = Counter()
        # What the first record of each call will say of it. A tool is free to change its arguments.
        self._unwritten: dict[str, bytes] = {}
        self._last_requests: dict[Strand, _Request] = {}
        # A reading matters only once something has come of it, so it waits for the next record.
        self._readings: dict[tuple[str | None, str, Strand], list[list[Any]]] = {}
        self._program_counts: Counter[tuple[Strand, str | None, str]] = Counter()
        self._programs: dict[Strand, ProgramPlace] = {}  # those under way
        self._turns: Counter[str | None] = Counter()  # how many programs each mission has begun
        self._may_have_pending = False
        self._refusal_count = 0
        self._reading_count = 0

    def start(self, run: Run, input: Mapping[str, Any]) -> Mapping[str, Any]:
        self._run = run
        header = {
            "kind": KIND,
            "version": VERSION,
            "run_id": run.id,
            "started": timestamp().decode(),
            "private": self.kernel.private,
            "private_input": self.kernel.private_input,
            "ceilings": self.kernel.ceilings,
            "wording": wording(run),
            **self._facts,
        }
        described: list[bytes] = []
        for environment in (run.workflow, *run.missions.values()):
            self._attempt(self._describe_tools, environment, header, described)
        try:
            header |= _kept_input(input)
        except LispError as error:
            self.input_fault = error.public_message
        self._append(header, {"capabilities": b"[%b]" % b",".join(described)})
        return {}

    def read(self, mission: str | None, gauge: str, value: Any) -> Any:
        place = (mission, gauge, current_strand())
        with self._lock:
            values = self._readings.get(place)
            if values and self._reading_count <= _MAX_READINGS:
                last, repeats = values[-1]
                if last == value:
                    values[-1] = [last, repeats + 1]
                    return value
            self._reading_count += 1
            if self._reading_count <= _MAX_READINGS:
                self._readings.setdefault(place, []).append([value, 1])
        return value

    def recall(self, call: Call) -> Recalled | None:
        mission = call.environment.mission
        name = call.capability.name
        place = (mission, name, call.arguments_hash, call.strand)
        identity = {
            "mission": mission,
            "name": name,
            "arguments_hash": call.arguments_hash,
            "strand": list(call.strand),
        }
        with self._lock:
            self._occurrences[place] += 1
            seed = f"{self._first_run_id} {place} {self._occurrences[place]}"
            call.key = f"call-{sha256(seed.encode()).hexdigest()[:24]}"
            if call.is_model:
                self._unwritten[call.key] = encode(identity | self._request_changes(call))
            else:
                self._unwritten[call.key] = with_member(encode(identity), "arguments", call.encoded_arguments)
        return None

    def begin_program(self, scope: "Scope", source: str) -> None:
        strand = current_strand()
        alike = (strand, scope.environment.mission, digest(source.encode()))
        with self._lock:
            self._program_counts[alike] += 1
            self._programs[strand] = ProgramPlace(*alike, self._program_counts[alike])
            self._begin_turn(scope.environment.mission, strand)

    def end_program(self, failure: "Evaluation | None") -> None:
        """A failure cuts calls short wherever they happen to be, so the journal marks where it came."""
        place = self._programs.pop(current_strand(), None)
        if place is None or failure is None or failure.error is None:
            return
        record: Record = {"type": "failed", **place._asdict(), "strand": list(place.strand)}
        if failure.error.reason in _UNSTEADY_LIMITS:
            record["limit"] = {"reason": failure.error.reason, "message": failure.error.public_message}
        if failure.capability_activity or "limit" in record:
            self._append(record)

    def intend(self, call: Call) -> None:
        self._may_have_pending = True
        self._append({"type": "intent", "key": call.key})
        self._attempt(self.log.sync)

    def hold(self, call: PendingCall) -> None:
        self._may_have_pending = True
        if not call.in_doubt:
            self._append({"type": "waiting", "key": call.id})

    def note(self, call: Call, envelope: Envelope, ending: Mapping[str, Any]) -> None:
        if not call.id:
            self._note_refusal(call, envelope)
            return
        record: Record = {"type": "answer", "key": call.key}
        encoded = {}
        if call.capability.digest_results and envelope["status"] == "ok":
            record["digested"] = True
        else:
            encoded["envelope"] = call.encoded(envelope)
        if call.outlasted:
            record["outlasted"] = call.outlasted
        if is_run_closed(envelope) and not call.dispatched:
            record["unsent"] = True
        if call.is_model:
            record["start"] = {key: call.facts[key] for key in _START_FACTS if key in call.facts}
            record["stop"] = {key: ending[key] for key in _STOP_FACTS if key in ending}
            record["spent"] = {key: ending[key] for key in _USAGE_FACTS if key in ending}
            record["held"] = dict(call.reservation)
        self._append(record, encoded)

    def form(self, source: str, name: str) -> None:
        self._append({"type": "form", "source": source, "name": name})

    def status_after(self, reason: str | None) -> Status:
        if reason is None:
            return "done"
        if reason == "approval_required":
            return "waiting"
        if reason == "cancelled":
            return "cancelled"
        return "interrupted" if reason in _CUT_SHORT else "failed"

    def end(self, reason: str | None, facts: Mapping[str, Any] = {}) -> None:
        """Write how the run ended. Raises OSError."""
        status = self.status_after(reason)
        is_whole = self._refusal_count <= _MAX_REFUSALS and self._reading_count <= _MAX_READINGS
        with self._lock:
            if not self._is_open:
                return
            self._is_open = False  # an abandoned call may yet return
            self._write({"type": "end", "status": status, "whole": is_whole, **facts})
        is_unfinished = status in ("waiting", "interrupted") or (
            status == "cancelled" and self._may_have_pending
        )
        if is_unfinished and self._facts.get("resumable", True):
            self.log.sync()
        else:
            self.log.finish()

    def concluded(self, done: "RecordedRun") -> "RecordedRun":
        """The run, with what its journal has to add."""
        return done._replace(paths=done.paths | {"journal": self.log.path}) if self.log.path else done

    def _begin_turn(self, mission: str | None, strand: Strand) -> None:
        """`pmap` items race for a mission, and its definitions depend on who won."""
        if strand:
            Recorder.read(self, mission, TURN_GAUGE, self._turns[mission])
        self._turns[mission] += 1

    def _describe_tools(self, environment: Environment, header: Record, described: list[bytes]) -> None:
        """Many tools are described once for the whole store, so that unused ones cost a run nothing."""
        listing = environment.tools.listing
        mission = {"mission": environment.mission}
        if len(listing.granted) > MOST_LISTED and self.log.attach(
            listing.descriptors_hash, listing.descriptors
        ):
            header.setdefault("attached_capabilities", []).append(
                mission | {"sha256": listing.descriptors_hash}
            )
        else:
            name = encode(environment.mission)
            described += [with_member(each, "mission", name) for each in listing.each_descriptor]

    def _note_refusal(self, call: Call, envelope: Envelope) -> None:
        with self._lock:
            self._refusal_count += 1
            if self._refusal_count <= _MAX_REFUSALS:
                self._append({"type": "refusal", "key": call.key, "envelope": envelope})
            self._unwritten.pop(call.key, None)

    def _request_changes(self, call: Call) -> Record:
        """A conversation repeats itself in each request, so only what is new is kept."""
        arguments = call.arguments
        last = self._last_requests.get(call.strand)
        self._last_requests[call.strand] = _Request(call.key, arguments)
        if last is None:
            return {"arguments": arguments}
        before = last.arguments
        same = [name for name in arguments if name in before and before[name] == arguments[name]]
        changed = {name: value for name, value in arguments.items() if name not in same}
        changes: Record = {"after": last.key, "same": same, "arguments": changed}
        earlier = before.get("messages")
        messages = changed.get("messages")
        if type(earlier) is list and type(messages) is list and messages[: len(earlier)] == earlier:
            changes["same_messages"] = len(earlier)
            changed["messages"] = messages[len(earlier) :]
        return changes

    def _append(self, record: Record, encoded: Mapping[str, bytes] = {}) -> None:
        """`encoded` are more of the record's members, which are JSON text already."""
        with self._lock:
            if self._is_open:
                self._attempt(self._write, record, encoded)

    def _attempt(self, step: Callable[..., None], *arguments: Any) -> None:
        """A journal with a gap would repeat a write, so a failure stops both it and the run."""
        try:
            step(*arguments)
        except Exception as error:
            self._is_open = False
            self._run.lose_evidence("journal", error)

    def _write(self, record: Record, encoded: Mapping[str, bytes] = {}) -> None:
        with Uninterrupted():
            for (mission, gauge, strand), values in self._readings.items():
                readings = {"mission": mission, "gauge": gauge, "strand": list(strand), "values": values}
                self.log.append(encode({"type": "readings", **readings}))
            self._readings.clear()
            line = encode(record)
            if identity := self._unwritten.pop(record.get("key", ""), None):
                line = b'{"call":%b,%b' % (identity, line.removeprefix(b"{"))
            for name, value in encoded.items():
                line = with_member(line, name, value)
            self.log.append(line)


def _kept_input(input: Mapping[str, Any]) -> Record:
    """As JSON, with what JSON loses of it under `exact`. Raises LispError."""
    with suppress(JsonError):
        encode(input)
        return {"input": input}
    data, _ = lisp_to_json(input, _MAX_INPUT_BYTES, nan_as_null=True)
    return {"input": data, "exact": exact_parts(input, data)}


def wording(run: Run) -> dict[str, str]:
    """A digest for each source of the words that we, and not the application, say to a model."""
    components = run.workflow.bundle.components
    digests = {each.id: each.source_hash for each in components if each.file == f"<library {each.id}>"}
    if digests and MODEL_CAPABILITY in run.workflow.capabilities:
        from ptclisp.prompting import language_card

        digests["the language card"] = digest(language_card().encode())
    return digests


def ending_of(result: RunResult) -> Record:
    """The `outcome`, which two runs must share to have ended alike, and the `value` to show if not."""
    error = result.error
    if error is None:
        return {"outcome": {"result_hash": result.result_hash}, "value": result.encoded and result.value}
    failure = {"reason": error.reason, **error.facts}
    value = None
    if error.cause and error.cause.text is not None:
        failure["value_hash"] = digest(error.cause.text.encode(errors="replace"))
        with suppress(LispError):
            value, _ = lisp_to_json(error.cause.raw, _MAX_INPUT_BYTES)
    return {"outcome": {"failure": failure}, "value": value}
