"""The one mutable object of a run: its deadline, counts, continuations and logs, behind one lock."""

import itertools
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from time import monotonic
from typing import TYPE_CHECKING, Any

from ptclisp.engine import State
from ptclisp.errors import LispError

from ..environment import Environment
from ..errors import RunError
from ..limits import exceeded
from ..recording.event_log import EventLog
from ..recording.events import Event, run_started
from ..recording.inspection import InspectionLog, source_identity
from ..recording.sinks import Sink
from ..redaction import Redactor
from ..usage import MODEL_CAPABILITY, spend
from .answers import Journal
from .budget import ModelBudget
from .failures import Doubts
from .threads import Turns, Workers

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from ptclisp.engine import Waits

    from ..documents.contracts import Contract

EMPTY = State()

_MAX_REFUSAL_CLASSES = 2
_MAX_WARNINGS = 8


class Run:
    """Writing to a log never raises. A failure sets `fault`, and `require_sound` then stops the program."""

    workflow: Environment
    missions: Mapping[str, Environment]
    result_contract: "Contract | None"
    loop: "AbstractEventLoop | None" = None
    journal = Journal()
    redact = Redactor()
    _waits: "Waits | None" = None

    def __init__(
        self,
        limits: Mapping[str, int],
        private: bool,
        events: Sink | None,
        inspection: Sink | None,
        run_id: str | None,
        trace_id: str | None,
    ) -> None:
        for name, sink in (("events", events), ("inspection", inspection)):
            if sink is not None and not hasattr(sink, "write"):
                raise TypeError(f"{name} must have a write(record: bytes) method, as MemorySink() has")
        self.limits = limits
        self.private = private
        self.id = _checked_id(run_id) if run_id is not None else f"run-{os.urandom(6).hex()}"
        self.trace_id = _checked_id(trace_id) if trace_id is not None else self.id
        self.deadline = monotonic() + limits["run_duration_ms"] / 1000
        self.lock = threading.RLock()
        self.events = EventLog(events, self.id, self.trace_id, limits)
        self.inspection = None if inspection is None else InspectionLog(inspection, self.id, self.trace_id)
        self.fault: RunError | None = None
        self.closed = False
        self._leases: dict[str | None, Turns] = {}
        self.tasks = Turns(limits["live_provider_tasks"])
        self.workers = Workers()
        self.states: dict[str | None, State] = {}
        self.doubts: defaultdict[str | None, Doubts] = defaultdict(Doubts)
        self._sizes: dict[str | None, tuple[int, int]] = {}
        # Keyed by a limit's name and a subject. `counts` covers the run, and `spent` what quotas see.
        self.counts: Counter[tuple[str, str | None]] = Counter()
        self.spent: Counter[tuple[str, str | None]] = Counter()
        self.refusals: Counter[str] = Counter()
        self.exceptions: list[tuple[str, BaseException]] = []
        # The exceptions that tools raised for their own frameworks, by the key of the call.
        self.escapes: dict[str, BaseException] = {}
        # For the operator alone: why a provider failed, where the program is told only that it did.
        self.warnings: list[str] = []
        # The same, as a closed code and an alias, which anyone may see.
        self.warning_codes: set[tuple[str, str | None]] = set()
        # The events that model usage is folded from.
        self.model_events: list[dict[str, Any]] = []
        self.cost_bases: dict[str, str] = {}  # by capability ID
        # For the private record of a failure: how the last mission program to fail did so.
        self.last_mission_error: dict[str, Any] | None = None
        self.recalled: set[str] = set()  # the IDs of the calls that the journal answered
        self.conversation: Any = None  # what an agent's loop has handed to the host
        self.budget = ModelBudget(limits)
        self.cleanup: Callable[[], object] | None = None
        # What stops each evaluation that is under way, by its ID.
        self.evaluations: dict[str, Callable[[], object]] = {}
        self._ids = itertools.count(1)
        self.evidence_lost = False

    def next_id(self, prefix: str) -> str:
        return f"{prefix}-{next(self._ids)}"

    def lease(self, mission: str | None) -> Turns:
        """The right to evaluate in a mission. Two programs at once would lose each other's definitions."""
        with self.lock:
            return self._leases.setdefault(mission, Turns(1))

    def use_loop(self, loop: "AbstractEventLoop | None") -> None:
        """Each form of a session may come from another loop."""
        with self.lock:
            if self._waits and loop is not self.loop:
                self._waits.close()
                self._waits = None
            self.loop = loop

    def waits(self) -> "Waits":
        """Where async capabilities run: on the host's loop, or on one that lasts as long as the run."""
        from ptclisp.engine import Waits

        with self.lock:
            if self._waits is None:
                self._waits = Waits(self.loop)
                if self.closed:
                    self._waits.close()
            return self._waits

    def start(self, facts: dict[str, Any]) -> None:
        self.model_events.append({"type": "run-started", "data": facts})
        self.emit(run_started(facts), required=True)
        for environment in (self.workflow, *self.missions.values()) if self.inspection else ():
            for component in environment.bundle.components:
                payload = {
                    **environment.where,
                    "source": component.source,
                    **source_identity(component.source),
                }
                self.record("prelude-source", {"component_id": component.id}, payload)

    def renew(self) -> None:
        """Give a session's next form a fresh deadline, quotas and event budget."""
        with self.lock:
            self.require_evidence()
            self.fault = None
            self.deadline = monotonic() + self.limits["run_duration_ms"] / 1000
            self.spent.clear()
            self.exceptions.clear()
            self.escapes.clear()
            self.warnings.clear()
            self.events.renew()
            # Calls that earlier forms abandoned must not starve this one.
            self._leases = {}
            self.tasks = Turns(self.limits["live_provider_tasks"])

    def emit(self, event: Event, required: bool = False) -> None:
        kind, data = event
        with self.lock:
            if data.get("name") == MODEL_CAPABILITY and "capability_id" in data:
                self.model_events.append({"type": kind, "data": data})
            try:
                kept = self.events.emit(event, required)
            except Exception as error:
                self.lose_evidence("event", error)
                return
            if self.private and not kept and self.events.breached:
                problem = (
                    f"a private run may drop no event, and {exceeded(self.events.breached, self.limits)}"
                )
                self.lose_evidence("event", OverflowError(problem.removesuffix(".")))

    def record(self, kind: str, correlation: dict[str, Any], payload: dict[str, Any] | bytes) -> None:
        with self.lock:
            try:
                if self.inspection:
                    self.inspection.record(kind, correlation, payload)
            except Exception as error:
                self.lose_evidence("inspection", error)

    def warn(self, code: str, provider: str | None, text: str) -> None:
        """Tell the operator, once."""
        with self.lock:
            self.warning_codes.add((code, provider))
            if len(self.warnings) < _MAX_WARNINGS and not any(old.startswith(text) for old in self.warnings):
                self.warnings.append(text)

    def abort(self, error: RunError) -> None:
        """Make the run fail with this, whatever its programs go on to do."""
        with self.lock:
            self.fault = self.fault or error

    def cancel(self) -> None:
        """Stop the run from another thread. No call starts once this has returned."""
        with self.lock:
            self.abort(RunError("cancelled", "The run was cancelled.", kind="cancelled", reason="cancelled"))
            for stop in list(self.evaluations.values()):
                stop()

    def require_sound(self) -> None:
        if self.fault:
            raise LispError(self.fault.reason, self.fault.message)

    def require_evidence(self) -> None:
        if self.evidence_lost and self.fault:
            raise self.fault

    def charge(self, *quotas: tuple[str, str | None]) -> str | None:
        """Take one from each quota; or take none, and return the name of a limit that is used up."""
        with self.lock:
            for quota in quotas:
                if self.spent[quota] >= self.limits[quota[0]]:
                    return quota[0]
            for quota in quotas:
                self.spent[quota] += 1
                self.counts[quota] += 1
        return None

    def count_refusal(self, key: str) -> None:
        with self.lock:
            named = key in self.refusals or len(self.refusals) < _MAX_REFUSAL_CLASSES
            self.refusals[key if named else "$overflow"] += 1

    def commit(self, mission: str | None, state: State, sizes: tuple[int, int]) -> None:
        with self.lock:
            self.states[mission] = state
            self._sizes[mission] = sizes

    def continuation(self, mission: str | None) -> dict[str, int]:
        state = self.states.get(mission, EMPTY)
        memory, history = self._sizes.get(mission, (0, 0))
        return {
            "defined_count": len(state.definitions),
            "history_count": len(state.history),
            "memory_bytes": memory,
            "history_bytes": history,
            "bytes": memory + history,
        }

    def remaining_ms(self) -> int:
        return max(0, int((self.deadline - monotonic()) * 1000))

    def usage(self) -> dict[str, Any]:
        with self.lock:
            missions = sorted(name for name in self.states if name is not None)
            sizes = [self._sizes[name] for name in missions]
            memory = sum(memory_bytes for memory_bytes, _ in sizes)
            history = sum(history_bytes for _, history_bytes in sizes)
            calls = {event["data"]["capability_id"]: event["data"] for event in self.model_events[1:]}
            return {
                "llm_budget": self.budget.describe(),
                "llm_spend": spend(calls.values()),
                "events_dropped": dict(self.events.dropped),
                "capability_calls": {
                    kind: self._by_subject(f"{kind}_capability_calls_per_name")
                    for kind in ("workflow", "mission")
                },
                "capability_refusals": dict(self.refusals),
                "subordinate_evaluations": self.counts["subordinate_evaluations", None],
                "subordinate_source_checks": self.counts["subordinate_source_checks", None],
                "evaluations_by_mission": self._by_subject("subordinate_evaluations"),
                "protocol_errors": self.counts["protocol_errors", None],
                "agent_protocol_errors": self.counts["agent_protocol_errors", None],
                "closed?": self.closed,
                "remaining_ms": self.remaining_ms(),
                "evaluation_memory_bytes": memory,
                "evaluation_history_bytes": history,
                "evaluation_continuation_bytes": memory + history,
                "evaluation_missions": missions,
                "evaluation_busy?": False,
            }

    def release(self) -> None:
        """End the run's threads and close its providers."""
        with self.lock:
            self.closed = True
            if self._waits:
                self._waits.close()
        self.budget.close()
        self.workers.close()
        cleanup = self.cleanup
        self.cleanup = None
        try:
            if cleanup:
                cleanup()
        except Exception as error:
            code = "provider_cleanup_failed"
            message = f"A provider failed to close ({type(error).__name__})."
            self.abort(RunError(code, message, kind="provider_error", reason=code))

    def stop(self, stopped: Event) -> None:
        """Write the terminal events. Nothing is written afterwards."""
        with self.lock:
            self.inspection = None
            if self.events.dropped:
                self.model_events.append({"type": "events-dropped", "data": {"counts": self.events.dropped}})
            try:
                self.events.close(stopped)
            except Exception as error:
                self.lose_evidence("event", error)

    def _by_subject(self, limit: str) -> dict[str, int]:
        return {subject: count for (name, subject), count in self.counts.items() if name == limit and subject}

    def lose_evidence(self, log: str, error: Exception) -> None:
        """`log` is "event", "inspection" or "journal"."""
        if log == "inspection":
            self.inspection = None
        if self.evidence_lost:
            return
        # Any other exception's text might quote the record that it was given.
        cause = type(error).__name__
        if isinstance(error, OSError | OverflowError):
            cause = getattr(error, "strerror", None) or str(error)
        if log != "event":
            code = f"{log}_sink_error"  # inspection and the journal have one code each, whatever the cause
        elif isinstance(error, OverflowError):
            code = "event_capture_limit_exceeded"
        else:
            code = "event_sink_unavailable"
        message = f"The run was stopped because its {log} log could not be written: {cause}."
        self.fault = RunError(code, message, kind=f"{log}_sink_error", reason=f"{log}_sink_error")
        self.fault.__cause__ = error
        self.evidence_lost = True


def _checked_id(text: str) -> str:
    if not 0 < len(text.encode()) <= 256:
        raise ValueError("a run ID or trace ID must have 1 to 256 bytes")
    return text
