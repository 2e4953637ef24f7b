"""The steps of two runs side by side, and where they first part."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from ptclisp.codec import encode

from ..queries.pages import Json
from .alignment import align
from .story import Story
from .timeline import Step, amid_parallel_calls

# What a step did, as opposed to when, how fast, or under which ID.
_FACTS = {
    "evaluation": ("reason", "source_hash"),
    "model": ("alias", "installation_revision", "kind", "reason", "reason_fingerprint", "finish_reason"),
    "call": ("kind", "kind_fingerprint", "reason", "reason_fingerprint"),
    "limit": ("limit", "limit_value", "name"),
    "dropped": ("counts",),
    "end": ("reason", "failure_kind", "failure_kind_fingerprint", "limit", "result_hash"),
}
# The same of a step's private records, by the field that holds them.
_RECORDED = {
    "turn": ("messages_added", "request_hash", "assistant"),
    "call": ("arguments", "result", "result_identity"),
}
_KNOWN_AT_START = {"source_hash", "alias", "installation_revision", "request_hash", "arguments"}


class StepPair(NamedTuple):
    """A step of each run, or of one. `differences` gives a's and b's value of each fact that differs."""

    a: Step | None
    b: Step | None
    differences: dict[str, list[Any]]
    moved: bool = False  # b's step came at another point amid parallel calls, which is no divergence

    @property
    def step(self) -> Step:
        """A's, if it has one."""
        step = self.a or self.b
        assert step
        return step

    @property
    def state(self) -> Literal["same", "changed", "only_a", "only_b"]:
        if self.a and self.b:
            return "changed" if self.differences else "same"
        return "only_a" if self.a else "only_b"

    def as_json(self) -> Json:
        return {
            "a": self.a.as_json() if self.a else None,
            "b": self.b.as_json() if self.b else None,
            "state": self.state,
            "differences": self.differences,
            "moved": self.moved,
        }


def pair_steps(a: Story, b: Story, *, routine: bool) -> list[StepPair]:
    """Steps are paired in order. If some odd ones only raced, it is redone with those set aside."""
    left = [step for step in a.steps if routine or not step.routine]
    right = [step for step in b.steps if routine or not step.routine]
    rows = _rows(left, right, {})
    moves = _moves(rows, a, b)
    return _rows(left, right, moves) if moves else rows


def first_divergence(rows: list[StepPair]) -> int | None:
    """An evaluation's outcome comes after all that happens inside it, though its row comes before."""
    differing = [at for at, row in enumerate(rows) if row.state != "same"]
    for at, following in pairwise(differing):
        row = rows[at]
        later = rows[following]
        if row.state != "changed" or row.differences.keys() & _KNOWN_AT_START:
            return at
        if not (_is_during(later.a, row.a) or _is_during(later.b, row.b)):
            return at
    return differing[-1] if differing else None


def _is_during(step: Step | None, span: Step | None) -> bool:
    if step is None or span is None:
        return False
    return span.is_open or step.sequence < (span.stop_sequence or 0)


def _rows(left: list[Step], right: list[Step], moves: dict[Step, Step]) -> list[StepPair]:
    """`moves` gives b's step for some of a's. Each such pair stands where a's step came."""
    taken = set(moves.values())
    waiting = deque(_pair(step, moves[step])._replace(moved=True) for step in left if step in moves)
    left = [step for step in left if step not in moves]
    right = [step for step in right if step not in taken]
    rows = []
    for x, y in align(list(map(_identity, left)), list(map(_identity, right))):
        ours = None if x is None else left[x]
        theirs = None if y is None else right[y]
        while ours and waiting and waiting[0].step.sequence < ours.sequence:
            rows.append(waiting.popleft())
        rows.append(_pair(ours, theirs))
    return [*rows, *waiting]


class _Racers:
    """One run's steps that found no equal, with what it takes to match them out of order."""

    def __init__(self, story: Story, unmatched: list[Step], records: Sequence[str]) -> None:
        self.unmatched = dict.fromkeys(unmatched)
        self.parallel = amid_parallel_calls(story.steps)
        self._records = records
        self._sources = {step.id: step.data.get("source_hash") for step in story.steps}

    def key(self, step: Step, whole: bool) -> bytes:
        """Equal for steps of one program that did the same; without `whole`, that were asked the same."""
        facts = _facts(step, [record for record in self._records if getattr(step, record)])
        if not (whole or step.kind == "annotation"):
            facts = {name: facts[name] for name in facts.keys() & _KNOWN_AT_START}
        return encode([*_identity(step), step.parent and self._sources[step.parent], facts])


def _moves(rows: list[StepPair], a: Story, b: Story) -> dict[Step, Step]:
    """Partners for the steps that differ only as parallel workers race: first equal steps, and then those
    that were asked the same. A trace names no worker, so the order of a whole evaluation is left open.
    """
    odd = [row for row in rows if row.state != "same"]
    records = list(_RECORDED) if a.private and b.private else []
    ours = _Racers(a, [row.a for row in odd if row.a], records)
    theirs = _Racers(b, [row.b for row in odd if row.b], records)
    if not (ours.parallel or theirs.parallel):
        return {}
    moves = {}
    for whole in (True, False):
        alike: defaultdict[bytes, deque[Step]] = defaultdict(deque)
        for step in theirs.unmatched:
            alike[theirs.key(step, whole)].append(step)
        for step in list(ours.unmatched):
            others = alike[ours.key(step, whole)]
            if others and (step.sequence in ours.parallel or others[0].sequence in theirs.parallel):
                moves[step] = others.popleft()
                del ours.unmatched[step]
                del theirs.unmatched[moves[step]]
    partners = {row.a: row.b for row in odd}
    return {step: other for step, other in moves.items() if partners[step] is not other}


def _identity(step: Step) -> tuple[str, str, str | None]:
    return step.kind, step.name, step.mission_name


def _pair(a: Step | None, b: Step | None) -> StepPair:
    if a is None or b is None:
        return StepPair(a, b, {})
    records = [record for record in _RECORDED if getattr(a, record) and getattr(b, record)]
    ours = _facts(a, records)
    theirs = _facts(b, records)
    # A turn leaves out a system prompt that it only repeats.
    if a.turn and b.turn and "system" in a.turn and "system" in b.turn:
        ours = {"system": a.turn["system"]} | ours
        theirs = {"system": b.turn["system"]} | theirs
    differences = {
        key: [ours.get(key), theirs.get(key)]
        for key in ours | theirs
        if encode(ours.get(key)) != encode(theirs.get(key))  # as JSON, since Python takes true for 1
    }
    return StepPair(a, b, differences)


def _facts(step: Step, records: list[str]) -> Json:
    facts = {"status": step.status} | {key: step.data.get(key) for key in _FACTS.get(step.kind, ())}
    if step.kind == "end":
        facts["reason"] = step.reason
    if step.kind == "annotation":
        said = step.data.get("data")
        facts |= said if type(said) is dict else {"data": said}
        facts.pop("invocation", None)  # an agent's is random
    for record in records:
        facts |= {key: getattr(step, record).get(key) for key in _RECORDED[record]}
    return facts
