"""A journal's records, folded into what is known of each call and of the chain as a whole."""

from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from ptclisp.codec import JsonError, decode

from ....kernel import KernelError, PendingCall
from ....kernel.capability import is_run_closed
from ....kernel.execution.answers import Standing
from ....kernel.usage import MODEL_CAPABILITY

KIND = "ptc-journal"
VERSION = 1

Record = dict[str, Any]
# The place among `pmap` items where something happened: an index for each enclosing `pmap`.
Strand = tuple[int, ...]
Status = Literal["waiting", "interrupted", "cancelled", "done", "failed"]


class JournalRun(NamedTuple):
    """The last run of a chain. `chain` has the IDs of all its runs, and `started` is when the first began.

    A run that is still under way has no end in its journal, and so reads as `interrupted`. `asked_by` has,
    for each pending call, the runs that have stopped to ask about it as it now stands.
    """

    run_id: str
    status: Status
    pending: list[PendingCall]
    chain: list[str]
    started: str
    input: Mapping[str, Any]
    notes: Mapping[str, Any]
    private: bool
    asked_by: Mapping[str, list[str]]


class KeptCall:
    """One call, as the latest record of it left it. `position` is that of its first record."""

    def __init__(self, key: str, position: int, identity: Record) -> None:
        self.key = key
        self.position = position
        self.identity = identity
        self.mission: str | None = identity["mission"]
        self.name: str = identity["name"]
        self.arguments_hash: str = identity["arguments_hash"]
        self.strand: Strand = tuple(identity["strand"])
        self.standing: Standing = "new"
        self.was_sent = False  # it has an intent
        self.ending: Record = {}  # its `answer` or `refusal` record
        self.asked_by: list[str] = []  # the runs that have stopped to wait since its latest record

    @property
    def is_model(self) -> bool:
        return self.mission is None and self.name == MODEL_CAPABILITY

    @property
    def is_refused(self) -> bool:
        return self.ending.get("type") == "refusal"

    @property
    def is_digested(self) -> bool:
        """Its capability has `digest_results`, so the answer was not kept."""
        return "digested" in self.ending

    @property
    def is_cut_off(self) -> bool:
        """Its program ended before any answer came, and not for lack of time."""
        return is_run_closed(self.ending.get("envelope", {})) and "outlasted" not in self.ending


class Readings(NamedTuple):
    """What one gauge showed one strand. Each value stands with the number of times in a row."""

    position: int
    mission: str | None
    gauge: str
    strand: Strand
    values: list[tuple[Any, int]]


class SessionForm(NamedTuple):
    position: int
    source: str
    name: str


class ProgramPlace(NamedTuple):
    """Names one of a run's programs. `occurrence` counts those that are otherwise alike, from 1."""

    strand: Strand
    mission: str | None
    source_hash: str
    occurrence: int


class FailedProgram(NamedTuple):
    """All that the program did comes before `position`. `limit` has the `reason` and `message` of one."""

    position: int
    limit: Record | None


class History:
    def __init__(self, header: Record) -> None:
        self.header = header
        self.chain: list[str] = [header["run_id"]]
        self.private = bool(header["private"])
        self.calls: dict[str, KeptCall] = {}
        self.readings: list[Readings] = []
        self.forms: list[SessionForm] = []
        self.failures: dict[ProgramPlace, FailedProgram] = {}
        # Shipped libraries to replay with in place of today's, by ID.
        self.libraries: dict[str, str] = {}
        # The `answer` record of every model call, even one that was cut off and made again.
        self.model_answers: list[Record] = []
        self.end: Record = {}
        self._count = 0

    @classmethod
    def read(cls, run_id: str, lines: Iterable[bytes]) -> "History | None":
        """None for a journal with no record: its run died before it had begun."""
        history = None
        for number, line in enumerate(lines, 1):
            try:
                record = decode(line)
                if history is not None:
                    history.add(record)
                elif (record["kind"], record["version"]) == (KIND, VERSION):
                    history = cls(record)
                else:
                    raise damaged(run_id, f"it is not version {VERSION} of {KIND}")
            except (JsonError, LookupError, TypeError, ValueError):
                raise damaged(run_id, f"record {number} is damaged") from None
        return history

    @property
    def run_id(self) -> str:
        return self.chain[-1]

    @property
    def status(self) -> Status:
        return self.end.get("status", "interrupted")

    @property
    def input(self) -> dict[str, Any]:
        """The first run's, or a session's data."""
        # Here, so that a listing of journals loads none of the language.
        from ptclisp.engine import restored

        from ....kernel.crossing import RestoredInput

        if "input" not in self.header:
            raise damaged(self.run_id, "the run's input was not JSON data, so it could not be kept")
        if "exact" not in self.header:
            return self.header["input"]
        return RestoredInput(restored(self.header["input"], self.header["exact"]))

    @property
    def labels(self) -> dict[str, str]:
        return self.header.get("labels", {})

    @property
    def is_resumable(self) -> bool:
        return self.header.get("resumable", True)

    @property
    def is_unfinished(self) -> bool:
        """A cancelled run counts only while a call is pending, so nothing of it goes on unasked."""
        if self.status == "cancelled":
            return self.is_resumable and bool(self.pending())
        return self.is_resumable and self.status in ("waiting", "interrupted")

    def read_attachments(self, attachment: Callable[[str], bytes]) -> None:
        """Put the capabilities that the store keeps apart with the header's own, for a replay."""
        try:
            for attached in self.header.pop("attached_capabilities", ()):
                content = attachment(attached["sha256"])
                if sha256(content).hexdigest() != attached["sha256"]:
                    raise ValueError(attached["sha256"])
                self.header["capabilities"] += [
                    {"mission": attached["mission"], **each} for each in decode(content)
                ]
        except (FileNotFoundError, LookupError, TypeError, ValueError):
            raise damaged(
                self.run_id, "the attachment that describes its tools is missing or damaged"
            ) from None

    def require_kind(self, is_session: bool) -> None:
        if ("session" in self.header) != is_session:
            problem = "is no session. Use resume_run" if is_session else "is a session. Use resume_session"
            raise KernelError("run_not_resumable", f"{self.run_id} {problem}.")

    def add(self, record: Record) -> None:
        self._count += 1
        match record["type"]:
            case "resumed":
                self.chain.append(record["run_id"])
                self.end = {}
            case "end":
                self.end = record
                if record["status"] == "cancelled":
                    self._withdraw_approvals()
                elif record["status"] == "waiting":
                    self._note_question()
            case "failed":
                strand = tuple(record["strand"])
                place = ProgramPlace(strand, record["mission"], record["source_hash"], record["occurrence"])
                self.failures[place] = FailedProgram(self._count, record.get("limit"))
            case "readings":
                values = [(value, int(times)) for value, times in record["values"]]
                strand = tuple(record["strand"])
                self.readings.append(
                    Readings(self._count, record["mission"], record["gauge"], strand, values)
                )
            case "notes":
                self.header["notes"] = self.header.get("notes", {}) | record["notes"]
            case "form":
                self.forms.append(SessionForm(self._count, record["source"], record["name"]))
            case _:
                self._add_to_call(record)

    def model_calls(self) -> list[Record]:
        """Each as the data of its last event."""
        return [
            {"status": answer["envelope"]["status"], **answer["start"], **answer["stop"], **answer["spent"]}
            for answer in self.model_answers
        ]

    def pending(self) -> list[PendingCall]:
        """The calls that wait for the host. One that its program had already gone past does not."""
        if self.status in ("done", "failed"):
            return []
        latest = {call.strand: call.position for call in self.calls.values()}
        for form in self.forms:
            latest[()] = max(form.position, latest.get((), 0))
        for place, failure in self.failures.items():
            latest[place.strand] = max(failure.position, latest.get(place.strand, 0))
        calls = [
            call
            for call in self.calls.values()
            if call.standing in ("waiting", "in_doubt")
            and all(latest.get(strand, 0) <= call.position for strand in lineage(call.strand))
        ]
        return [
            PendingCall(call.key, call.name, self.arguments(call), call.standing == "in_doubt", call.mission)
            for call in sorted(calls, key=lambda call: call.strand)
        ]

    def is_of_failed_program(self, call: KeptCall) -> bool:
        """Whether a program failed after this call, and before its model was asked again."""
        enclosing = lineage(call.strand)
        marks = [each.position for place, each in self.failures.items() if place.strand in enclosing]
        calls = [each.position for each in self.calls.values() if each.is_model and each.strand in enclosing]
        return min((at for at in marks + calls if at > call.position), default=None) in marks

    def arguments(self, call: KeptCall) -> dict[str, Any]:
        """A model's request is kept as what it adds to the one before, so this walks back to a whole one."""
        steps = [call.identity]
        while earlier := self.calls.get(steps[-1].get("after", "")):
            steps.append(earlier.identity)
        arguments: dict[str, Any] = {}
        for step in reversed(steps):
            before = arguments
            arguments = {name: before.get(name) for name in step.get("same", ())}
            arguments |= step.get("arguments", {})
            if count := step.get("same_messages"):
                arguments["messages"] = before.get("messages", [])[:count] + arguments["messages"]
        return arguments

    def summary(self) -> JournalRun:
        pending = self.pending()
        return JournalRun(
            run_id=self.run_id,
            status=self.status,
            pending=pending,
            chain=list(self.chain),
            started=self.header.get("started", ""),
            input=self.header.get("input", {}),
            notes=self.header.get("notes", {}),
            private=self.private,
            asked_by={call.id: list(self.calls[call.id].asked_by) for call in pending},
        )

    def _note_question(self) -> None:
        for call in self.calls.values():
            if call.standing in ("waiting", "in_doubt"):
                call.asked_by.append(self.run_id)

    def _withdraw_approvals(self) -> None:
        for call in self.calls.values():
            if call.standing == "approved":
                call.standing = "in_doubt" if call.was_sent else "waiting"

    def _add_to_call(self, record: Record) -> None:
        key = record["key"]
        if key not in self.calls:
            self.calls[key] = KeptCall(key, self._count, record["call"])
        call = self.calls[key]
        call.asked_by.clear()
        kind = record["type"]
        if kind not in ("answer", "refusal"):
            call.standing = _STANDING_AFTER[kind]
            call.was_sent |= kind == "intent"
            call.ending = {}
            return
        call.ending = record
        if not call.is_digested and record["envelope"]["status"] not in ("ok", "error"):
            raise ValueError(record["envelope"]["status"])
        # A write that was sent and then cut off stays in doubt, and a decision outlives a call never sent.
        if not call.is_cut_off or (call.standing == "in_doubt" and "unsent" in record):
            call.standing = "new"
        if call.is_model and kind == "answer":
            self.model_answers.append(record)


_STANDING_AFTER: dict[str, Standing] = {"waiting": "waiting", "approved": "approved", "intent": "in_doubt"}


def lineage(strand: Strand) -> list[Strand]:
    """The strands that enclose this one, outermost first, and then itself."""
    return [strand[:depth] for depth in range(len(strand) + 1)]


def damaged(run_id: str, problem: str) -> KernelError:
    message = f"the journal of {run_id} cannot be used: {problem}. Restore it, or record the run again."
    return KernelError("journal_invalid", message)
