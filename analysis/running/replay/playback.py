"""Answering a run from a journal, and telling where the two part."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from ....kernel import CapabilityError, Kernel, KernelError, RunError, RunResult
from ....kernel.capability import run_closed
from ....kernel.execution.answers import Recalled
from ....kernel.execution.call import Call, Envelope, current_strand
from ....kernel.execution.dispatch import model_usage
from ....kernel.execution.run import Run
from ..journal.history import History, KeptCall, Record
from ..journal.recall import Unserved, answer_again, is_cut_off_within, place_of, refuse_again
from ..journal.recorder import Recorder, ending_of, wording
from ..journal.store import JournalLog
from ..recorded import RecordedRun, ReplayReport
from .difference import difference
from .stand_ins import StandIn, stand_ins

# How long a call that the journal shows cut off waits to be cut off again. If the recorded run
# failed, that failure is most likely on its way, and giving up early would report a false divergence.
_CUT_OFF_SECONDS = 1
_CUT_OFF_SECONDS_IN_A_FAILED_RUN = 5
_CUT_SHORT = (
    "cancelled",
    "event_sink_error",
    "inspection_sink_error",
    "interrupted",
    "journal_sink_error",
    "replay_diverged",
)
# Whose providers open.
_LIVE_ENVIRONMENTS = {None: None, "model": "workflow", "tools": "mission"}


class Playback(Recorder):
    """The journal of a replay, which runs under `kernel`. It records too, so a replay can be replayed."""

    def __init__(
        self, kernel: Kernel, log: JournalLog, run_id: str, history: History, live: str | None, writes: bool
    ) -> None:
        _check_request(history, live, writes)
        self._history = history
        self._live = live
        self._writes = writes
        self._replay_of = {"run_id": history.run_id}
        if "artifact_digest" in history.end:
            self._replay_of["artifact_digest"] = history.end["artifact_digest"]
        # To resume any other replay would make writes that the recorded run may have made already.
        facts = {"replay_of": self._replay_of, "resumable": writes, "notes": history.header.get("notes", {})}
        kernel = kernel.with_stand_ins(stand_ins(history), _LIVE_ENVIRONMENTS[live], history.private)
        super().__init__(kernel, log, run_id, facts)
        self._harmless = {
            (each["mission"], each["name"])
            for each in history.header["capabilities"]
            if each["effect"] == "read"
        }
        self._reads: dict[tuple[str | None, str, str], KeptCall] = {}
        self._served = 0
        self._unanswered = 0

    def start(self, run: Run, input: Mapping[str, Any]) -> Mapping[str, Any]:
        super().start(run, input)
        before = self._history.header.get("wording")
        now = wording(run)
        reworded = before is None or any(before.get(name, said) != said for name, said in now.items())
        self._unserved = Unserved(self._history, models_by_position=reworded or self._live == "tools")
        return {"replay_of": self._replay_of | ({"live": self._live} if self._live else {})}

    def read(self, mission: str | None, gauge: str, value: Any) -> Any:
        """A reading that the recorded run did not take is a live one."""
        with self._lock:
            recorded = self._unserved.take_reading(mission, gauge, current_strand())
        return super().read(mission, gauge, recorded if type(recorded) is type(value) else value)

    def recall(self, call: Call) -> Recalled | None:
        super().recall(call)
        if self._is_live(call):
            return None
        kept = self._take(call)
        if kept and kept.is_refused:
            refuse_again(call, kept)
        elif kept and kept.standing == "waiting" and not kept.ending:
            call.standing = "waiting"
            return None
        elif kept and kept.ending and not (self._live and kept.is_cut_off):
            return self._recalled(call, kept)
        call.capability.screen(call)
        if self._live is None or call.is_model:
            return Recalled(partial(self._stray, call))
        with self._lock:
            self._unanswered += 1
        if self._live == "model":
            refusal = CapabilityError(
                "not_recorded", "The recorded run made no such call, so it has no answer."
            )
        else:
            refusal = CapabilityError(
                "write_not_allowed", "This replay makes no write, and has no answer to it."
            )
        return Recalled(refusal.envelope)

    def concluded(self, done: RecordedRun) -> RecordedRun:
        done = super().concluded(done)
        result = done.result
        error = result.error
        if error and error.reason in _CUT_SHORT:
            shown = error.details.get("message", "").removeprefix(error.message).strip()
            return done._replace(replay=self._report(False, error.message, shown))
        parting = self._compare(result)
        if parting is None:
            return done._replace(replay=self._report(True, self._summary(result)))
        if self._live:  # another end is what such a replay is for
            summary = f"replayed {self._history.run_id} with live {self._live}: {parting.change}."
            return done._replace(replay=self._report(False, summary, parting.shown))
        divergence = self._diverged(f"The replay diverged at its end: {parting.change}.", parting.shown)
        report = self._report(False, divergence.message, parting.shown)
        return done._replace(errors=[divergence, *done.errors], replay=report)

    def _is_live(self, call: Call) -> bool:
        if isinstance(call.capability, StandIn):
            return False
        if call.is_model:
            return self._live == "model"
        return self._live == "tools" and (self._writes or call.capability.effect == "read")

    def _take(self, call: Call) -> KeptCall | None:
        place = (call.environment.mission, call.capability.name, call.arguments_hash)
        with self._lock:
            kept = self._unserved.take(call, any_strand=True)
            if kept and _has_answer(kept):
                self._served += 1
            if self._live != "model" or call.capability.effect != "read":
                return kept
            # A new program may well read one thing more often than the old one did.
            if kept:
                self._reads[place] = kept
            return self._reads.get(place)

    def _recalled(self, call: Call, kept: KeptCall) -> Recalled:
        envelope = kept.ending["envelope"]

        def answer() -> Envelope:
            if kept.is_cut_off and not call.run.fault:
                self._is_cut_off(call)
            return envelope

        recalled = answer_again(call, kept, answer)
        if not call.is_model:
            return recalled
        call.prepaid = True
        return recalled._replace(stop={**model_usage(call, envelope), **recalled.stop})

    def _is_cut_off(self, call: Call) -> bool:
        failed = "failure" in self._history.end.get("outcome", {})
        return is_cut_off_within(call, _CUT_OFF_SECONDS_IN_A_FAILED_RUN if failed else _CUT_OFF_SECONDS)

    def _stray(self, call: Call) -> Envelope:
        """Stop at a call for which there is no answer, and set it against the call that was due."""
        due = self._skipped()
        # A `pmap` item with no answer left may have been stopped here by another's failure.
        is_past_its_item = call.strand and all(kept.strand != call.strand for kept in due)
        if is_past_its_item and self._is_cut_off(call):
            return run_closed().envelope()
        place = (call.environment.mission, call.capability.name)

        def distance(kept: KeptCall) -> tuple[bool, bool, int]:
            return kept.strand != call.strand, (kept.mission, kept.name) != place, kept.position

        nearest = min(due, key=distance, default=None)
        message = f"The replay diverged at call {self._served + 1}, to {place_of(*place)}: "
        if nearest is None:
            message += "the recorded run made no further call."
        elif (nearest.mission, nearest.name) == place:
            message += "its arguments are not the recorded ones."
        else:
            message += f"the recorded run called {place_of(nearest.mission, nearest.name)}."
        shown = difference(self._shown(nearest), {call.capability.name: call.arguments})
        call.run.abort(self._diverged(message, shown))
        return run_closed().envelope()

    def _compare(self, result: RunResult) -> "_Parting | None":
        before = {"outcome": {"failure": {"reason": "interrupted"}}} | self._history.end
        now = ending_of(result)
        if before["outcome"] != now["outcome"]:
            was = _told(before)
            became = _told(now)
            change = f"the recorded run {was}, and this one {became}"
            if was == became:
                change = f"both runs {was}, but not alike"
            return _Parting(change, difference(_ending(before), _ending(now)))
        for kept in () if self._live else self._skipped():
            is_harmless = kept.is_model or (kept.mission, kept.name) in self._harmless
            # A failure cuts `pmap` short wherever its workers happen to be.
            is_cut_short = kept.strand and (not result.ok or self._history.is_of_failed_program(kept))
            if not is_harmless and not is_cut_short:
                place = place_of(kept.mission, kept.name)
                change = f"it ended as recorded, but left out a call to {place}, which may change something"
                return _Parting(change, difference(self._shown(kept), {}))
        return None

    def _skipped(self) -> list[KeptCall]:
        with self._lock:
            return [kept for kept in self._unserved.calls() if _has_answer(kept)]

    def _summary(self, result: RunResult) -> str:
        total = sum(map(_has_answer, self._history.calls.values()))
        same = "failure" if result.error else "result" if result.private else f"result, {result.result_hash}"
        found = f"the same {same}, from {self._served} of {total} recorded answers."
        if self._live:
            return f"replayed {self._history.run_id} with live {self._live}: {found}"
        return f"replayed {self._history.run_id}: {found} Nothing was spent."

    def _report(self, same: bool, summary: str, shown: str = "") -> ReplayReport:
        return ReplayReport(self._history.run_id, same, summary, shown, self._unanswered)

    def _shown(self, kept: KeptCall | None) -> Any:
        return {} if kept is None else {kept.name: self._history.arguments(kept)}

    def _diverged(self, message: str, shown: str) -> RunError:
        if not self._history.end.get("whole", True):
            message += " That run read the clock, or was refused, more often than a journal keeps."
        code = "replay_diverged"
        return RunError(code, message, kind=code, reason=code, details={"message": f"{message}\n{shown}"})


class _Parting(NamedTuple):
    change: str
    shown: str


def _check_request(history: History, live: str | None, writes: bool) -> None:
    if live not in _LIVE_ENVIRONMENTS:
        raise KernelError("invalid_arguments", f'what is live is "model" or "tools", not {live!r}.')
    if writes and live != "tools":
        raise KernelError("conflicting_arguments", "only a replay whose tools are live can make writes.")
    history.require_kind(is_session=False)
    digested = sorted({kept.name for kept in history.calls.values() if kept.is_digested})
    if digested and live != "tools":
        message = (
            f"{history.run_id} kept only a digest of what {', '.join(digested)} answered, so it "
            "cannot be replayed. Record it again without digest_results."
        )
        raise KernelError("replay_result_digested", message)


def _has_answer(kept: KeptCall) -> bool:
    return bool(kept.ending) and not kept.is_refused


def _told(ending: Record) -> str:
    if "failure" in ending["outcome"]:
        return f"failed with {ending['outcome']['failure'].get('reason')}"
    return "returned a value"


def _ending(ending: Record) -> dict[str, Any]:
    if "failure" not in ending["outcome"]:
        return {"result": ending.get("value")}
    failure = dict(ending["outcome"]["failure"])
    if failure.pop("value_hash", None):
        failure["value"] = ending.get("value")
    return {"failure": failure}
