"""Answering a run from a recording, and telling where the two part."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from queue import Empty
from typing import TYPE_CHECKING, Any

from ptclisp.codec import encode
from ptclisp.engine import STRAND

from ....kernel import Application, Capability, CapabilityError, Kernel, RunError, RunResult
from ....kernel.capability import run_closed
from ....kernel.recording import events
from ....kernel.recording.vocabulary import digest
from ....kernel.usage import MODEL_CAPABILITY
from ...errors import EvidenceError
from .companion import refused
from .difference import difference
from .recorder import Recorder, Strand, outcome
from .recording import Answer, Recording

if TYPE_CHECKING:
    from ....kernel.execution.dispatch import Call
    from ....kernel.execution.run import Run

# How long a call that the recording shows cut off waits to be cut off again. If the recorded run
# failed, that failure is most likely on its way, and giving up early would report a false divergence.
_CANCEL_SECONDS, _CANCEL_SECONDS_IN_A_FAILED_RUN = 1, 5
_LIMIT_FACTS = ("limit", "limit_value", "alias", "name")
_CUT_SHORT = ("replay_diverged", "replay_artifact_invalid", "event_sink_error", "inspection_sink_error")


class Playback(Recorder):
    """The tape of a replay, with its `kernel`. It records too, so a replay can itself be replayed."""

    def __init__(self, recording: Recording, application: Application) -> None:
        self.recording, kept = recording, recording.companion
        self._waiting: dict[tuple[str | None, str, str], dict[Strand, deque[int]]] = {}
        for number, answer in enumerate(recording.answers):
            self._waiting.setdefault(answer[:3], {}).setdefault(answer.strand, deque()).append(number)
        self._unserved = dict(enumerate(recording.answers))
        self._gauges: dict[tuple[str | None, str, Strand], Iterator[Any]] = {
            (each["mission"], each["gauge"], tuple(each["strand"])): chain.from_iterable(
                repeat(value, int(times)) for value, times in each["values"]
            )
            for each in kept["readings"]
        }
        grants: dict[str | None, list[Capability]] = {name: [] for name in (None, *application.missions)}
        self._harmless = {(None, MODEL_CAPABILITY)}
        for descriptor in kept["capabilities"]:
            grants.get(descriptor["mission"], []).append(_Replayed(self, descriptor))
            if descriptor["effect"] == "read":
                self._harmless.add((descriptor["mission"], descriptor["name"]))
        self.kernel = Kernel(
            application._replace(providers=(), input=kept["input"]),
            capabilities=grants[None],
            mission_capabilities={name: grants[name] for name in application.missions},
            ceilings=kept["ceilings"],
            private_input=kept["private"],
        )
        super().__init__(self.kernel)

    def start(self, run: "Run", input: Mapping[str, Any]) -> Mapping[str, Any]:
        super().start(run, input)
        return {"replay_of": {"run_id": self.recording.run_id, "artifact_digest": self.recording.digest}}

    def read(self, mission: str | None, gauge: str, value: Any) -> Any:
        """A reading that the recorded run did not take is a live one."""
        with self._lock:
            recorded = next(self._gauges.get((mission, gauge, STRAND.get()), iter(())), value)
        return super().read(mission, gauge, recorded if type(recorded) is type(value) else value)

    def take(self, call: "Call") -> int | None:
        """The number of the next answer to this name and these arguments.

        Equal calls in one `pmap` race for their turn, so each is given its own item's answer first.
        """
        key = call.environment.mission, call.capability.name, digest(encode(call.arguments))
        with self._lock:
            if not (strands := self._waiting.get(key)):
                return None
            strand = STRAND.get() if STRAND.get() in strands else next(iter(strands))
            number = strands[strand].popleft()
            if not strands[strand]:
                del strands[strand]
            return number

    def serve(self, number: int) -> None:
        with self._lock:
            del self._unserved[number]

    def is_past_its_item(self) -> bool:
        """Whether this is a `pmap` item with no answer left. Another's failure may have stopped it here."""
        strand = STRAND.get()
        return bool(strand) and all(answer.strand != strand for answer in self._skipped())

    def is_cut_off(self, call: "Call") -> bool:
        """Wait a while for the call's program to end, and tell whether it did."""
        failed = "failure" in self.recording.companion["outcome"]
        seconds = _CANCEL_SECONDS_IN_A_FAILED_RUN if failed else _CANCEL_SECONDS
        try:
            call.reply.get(timeout=min(seconds, call.seconds_left()))
        except Empty:
            return False
        return True

    def stray(self, call: "Call") -> RunError:
        """The divergence at a call for which there is no answer, set against the call that was due."""
        mission, name, strand = call.environment.mission, call.capability.name, STRAND.get()
        due, made = self._skipped(), len(self.recording.answers) - len(self._unserved)
        nearest = min(
            due, key=lambda a: (a.strand != strand, a[:2] != (mission, name), a.input), default=None
        )
        message = f"The replay diverged at call {made + 1}, to {_place(mission, name)}: "
        if nearest is None:
            message += "the recorded run made no further call."
        elif nearest[:2] == (mission, name):
            message += "its arguments are not the recorded ones."
        else:
            message += f"the recorded run called {_place(*nearest[:2])}."
        return self._diverged(message, self._shown(nearest), {name: call.arguments})

    def verdict(self, result: RunResult) -> tuple[RunError | None, str | None]:
        """A divergence that only the end shows, or else a summary. Neither if the replay was cut short."""
        if result.error and result.error.reason in _CUT_SHORT:
            return None, None
        divergence = self._compare(result)
        return divergence, None if divergence else self._summary(result)

    def _compare(self, result: RunResult) -> RunError | None:
        before, now = self.recording.companion["outcome"], outcome(result)
        if before != now:
            error = result.error
            value = result.value if error is None else error.cause and error.cause.value
            was, became = _told(before), _told(now)
            change = (
                f"both runs {was}, but not alike"
                if was == became
                else f"the recorded run {was}, and this one {became}"
            )
            message = f"The replay diverged at its end: {change}."
            return self._diverged(message, _ending(before, self.recording.value()), _ending(now, value))
        # A failure cuts `pmap` short wherever its workers happen to be.
        for answer in self._skipped():
            if answer[:2] not in self._harmless and (result.ok or not answer.strand):
                message = (
                    f"The replay ended as recorded, but left out a call to {_place(*answer[:2])}, "
                    "which may change something."
                )
                return self._diverged(message, self._shown(answer), {})
        return None

    def _skipped(self) -> list[Answer]:
        with self._lock:
            return [answer for answer in self._unserved.values() if answer.input]

    def _summary(self, result: RunResult) -> str:
        total, skipped = sum(bool(answer.input) for answer in self.recording.answers), len(self._skipped())
        same = "failure" if result.error else "result" if result.private else f"result, {result.result_hash}"
        return (
            f"replayed {self.recording.run_id}: the same {same}, "
            f"from {total - skipped} of {total} recorded answers. Nothing was spent."
        )

    def _shown(self, answer: Answer | None) -> Any:
        return {} if answer is None else {answer.name: self.recording.arguments(answer)}

    def _diverged(self, message: str, recorded: Any, replayed: Any) -> RunError:
        if not self.recording.companion["whole"]:
            message += " That run read the clock, or was refused, more often than a companion file keeps."
        explained = f"{message}\n{difference(recorded, replayed)}"
        code = "replay_diverged"
        return RunError(code, message, kind=code, reason=code, details={"message": explained})


class _Replayed(Capability):
    """Looks to a program, and to a model's prompt, just as the recorded capability did."""

    def __init__(self, playback: Playback, descriptor: Mapping[str, Any]) -> None:
        options = {key: value for key, value in descriptor.items() if key not in ("mission", "name")}
        try:
            super().__init__(descriptor["name"], dict, inline=True, **options)
        except ValueError:
            message = "the companion file describes a capability that cannot exist. Record the run again."
            raise refused("replay_companion_invalid", message) from None
        self._playback = playback

    def accept(self, rt: Any, given: Any, arguments: dict[str, Any]) -> None:
        """The recorded capability may have taken more than its schema says, so `admit` asks the recording."""

    def check_result(self, value: Any) -> None:
        """A recorded result has passed whatever check there was."""

    def admit(self, call: "Call") -> None:
        call.prepaid = call.answered = True
        number = self._playback.take(call)
        if number is None:
            super().accept(None, None, call.arguments)
            return
        note = self._playback.recording.answers[number].note
        if "refusal" not in note:
            call.admission = number
            call.facts |= note["start"]
            call.outlasted = note.get("outlasted")
            return
        refusal = note["refusal"]
        match refusal.get("details"):
            case {"limit": str(limit), "limit_value": value} if refusal["kind"] == "limit_exceeded":
                if call.run.limits.get(limit, value) != value:
                    return  # the manifest has changed that limit, so the refusal says nothing of this run
                facts = {key: refusal["details"][key] for key in _LIMIT_FACTS if key in refusal["details"]}
                call.run.emit(events.limit_exceeded(refusal["reason"], facts, call.environment.where))
        self._playback.serve(number)
        raise _Recorded(refusal)

    def invoke(self, call: "Call") -> Any:
        playback, number = self._playback, call.admission
        if number is None and playback.is_past_its_item() and playback.is_cut_off(call):
            raise run_closed()
        try:
            if number is None:
                raise playback.stray(call)
            envelope = playback.recording.envelope(playback.recording.answers[number])
        except EvidenceError as error:
            code = "replay_artifact_invalid"
            envelope = _stop(call, RunError(code, error.message, kind=code, reason=code, phase="execution"))
        except RunError as error:
            envelope = _stop(call, error)
        else:
            playback.serve(number)
        if envelope["status"] == "ok":
            call.exact = envelope.get("exact")
            return envelope["value"]
        if envelope["reason"] == "run_closed" and not (call.run.fault or call.outlasted):
            playback.is_cut_off(call)
        call.dispatched = False  # so that the envelope stays as it was recorded
        raise _Recorded(envelope)

    def settle(self, call: "Call", envelope: dict[str, Any]) -> dict[str, Any]:
        return {} if call.admission is None else self._playback.recording.answers[call.admission].note["stop"]


class _Recorded(CapabilityError):
    def __init__(self, envelope: dict[str, Any]) -> None:
        super().__init__(envelope["reason"], kind=envelope["kind"])
        self._envelope = envelope

    def envelope(self) -> dict[str, Any]:
        return {**self._envelope, "status": "error"}


def _stop(call: "Call", error: RunError) -> dict[str, Any]:
    call.run.abort(error)
    return run_closed().envelope()


def _place(mission: str | None, name: str) -> str:
    return name if mission is None else f"{name} in the mission {mission}"


def _told(ending: Mapping[str, Any]) -> str:
    if "failure" in ending:
        return f"failed with {ending['failure'].get('reason')}"
    return "returned a value"


def _ending(ending: Mapping[str, Any], value: Any) -> dict[str, Any]:
    if "failure" not in ending:
        return {"result": value}
    failure = {key: fact for key, fact in ending["failure"].items() if key != "value_hash"}
    return {"failure": failure | ({"value": value} if "value_hash" in ending["failure"] else {})}
