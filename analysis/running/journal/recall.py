"""What resuming and replaying have in common: finding a call in a history, and giving its answer again."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import repeat
from math import inf
from queue import Empty
from typing import Any

from ....kernel import CapabilityError
from ....kernel.execution.answers import Recalled
from ....kernel.execution.call import Call, Envelope
from ....kernel.recording import events
from .history import History, KeptCall, Readings, Strand

_LIMIT_FACTS = ("limit", "limit_value", "alias", "name")

# A mission, a name, and the hash of the arguments unless the call matches by position.
_Match = tuple[str | None, str, str | None]


class Unserved:
    """The calls and readings of a history that this run has not yet come to. Its owner holds a lock.

    Tool calls match by name, arguments and occurrence. Equal calls in one `pmap` race for their turn, so
    each strand has its own queue.
    """

    def __init__(self, history: History, models_by_position: bool) -> None:
        self._by_position = models_by_position
        self._queues: dict[_Match, dict[Strand, deque[KeptCall]]] = {}
        self._by_strand: dict[Strand, dict[str, KeptCall]] = {}
        for kept in history.calls.values():
            hashed = None if kept.is_model and models_by_position else kept.arguments_hash
            strands = self._queues.setdefault((kept.mission, kept.name, hashed), {})
            strands.setdefault(kept.strand, deque()).append(kept)
            self._by_strand.setdefault(kept.strand, {})[kept.key] = kept
        batches: dict[tuple[str | None, str, Strand], list[Readings]] = {}
        for batch in history.readings:
            batches.setdefault((batch.mission, batch.gauge, batch.strand), []).append(batch)
        self._gauges = {place: _each_reading(kept) for place, kept in batches.items()}
        self._next_readings: dict[tuple[str | None, str, Strand], tuple[int, Any]] = {}

    def take(self, call: Call, any_strand: bool = False, before: float = inf) -> KeptCall | None:
        hashed = None if call.is_model and self._by_position else call.arguments_hash
        strands = self._queues.get((call.environment.mission, call.capability.name, hashed), {})
        strand = call.strand
        if any_strand and strand not in strands:
            strand = next(iter(strands), strand)
        if strand not in strands or strands[strand][0].position > before:
            return None
        kept = strands[strand].popleft()
        if not strands[strand]:
            del strands[strand]
        del self._by_strand[strand][kept.key]
        if not self._by_strand[strand]:
            del self._by_strand[strand]
        return kept

    def take_reading(
        self, mission: str | None, gauge: str, strand: Strand, after: int = 0, before: float = inf
    ) -> Any:
        """The next value that was recorded between these positions, or None."""
        place = (mission, gauge, strand)
        readings = self._gauges.get(place, iter(()))
        while reading := self._next_readings.pop(place, None) or next(readings, None):
            position, value = reading
            if position > before:
                self._next_readings[place] = reading
                break
            if position > after:
                return value
        return None

    def last(self, strand: Strand) -> KeptCall | None:
        return next(reversed(self._by_strand.get(strand, {}).values()), None)

    def calls(self) -> list[KeptCall]:
        return [kept for calls in self._by_strand.values() for kept in calls.values()]


def _each_reading(batches: list[Readings]) -> Iterator[tuple[int, Any]]:
    for batch in batches:
        for value, times in batch.values:
            yield from repeat((batch.position, value), times)


class RecordedRefusal(CapabilityError):
    def __init__(self, envelope: Envelope) -> None:
        super().__init__(envelope["reason"], kind=envelope["kind"])
        self._envelope = envelope

    def envelope(self) -> Envelope:
        return self._envelope


def refuse_again(call: Call, kept: KeptCall) -> None:
    """Raise the recorded refusal, unless it was for a limit that has since been changed."""
    refusal = kept.ending["envelope"]
    match refusal.get("details"):
        case {"limit": str(limit), "limit_value": value} if refusal["kind"] == "limit_exceeded":
            if call.run.limits.get(limit, value) != value:
                return
            facts = {key: refusal["details"][key] for key in _LIMIT_FACTS if key in refusal["details"]}
            call.run.emit(events.limit_exceeded(refusal["reason"], facts, call.environment.where))
    raise RecordedRefusal(refusal)


def answer_again(call: Call, kept: KeptCall, answer: Callable[[], Envelope] | None = None) -> Recalled:
    ending = kept.ending
    call.outlasted = ending.get("outlasted")
    call.facts |= ending.get("start", {})
    # The mark keeps a count of calls from taking this for a second one, which took no time.
    stop = ending.get("stop", {}) | {"recalled": True}
    return Recalled(answer or (lambda: ending["envelope"]), stop)


def is_cut_off_within(call: Call, seconds: float) -> bool:
    """Wait for the call's program to end, as it does when another `pmap` item fails. Tell whether it did."""
    try:
        call.reply.get(timeout=min(seconds, call.seconds_left()))
    except Empty:
        return False
    return True


def place_of(mission: str | None, name: str) -> str:
    return name if mission is None else f"{name} in the mission {mission}"
