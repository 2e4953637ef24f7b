"""The records of an experiment's file. None holds an input or an output: those are in the trials' runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

KIND = "ptc-experiment"
VERSION = 1


class TrialKey(NamedTuple):
    """`repeat` counts from 1."""

    arm: str
    case: str
    repeat: int


@dataclass
class FunctionUse:
    """`calls` are those that programs made, misuses included. Other functions made the `indirect_calls`."""

    calls: int = 0
    misuses: int = 0
    indirect_calls: int = 0

    @property
    def is_unused(self) -> bool:
        return not (self.calls or self.indirect_calls)


@dataclass
class Ergonomics:
    """How the programs fared. A first attempt is any program but the correction of one that broke."""

    programs: int = 0
    first_attempts: int = 0
    ran_first_time: int = 0
    errors: dict[str, int] = field(default_factory=dict)
    unknown_names: dict[str, int] = field(default_factory=dict)
    functions: dict[str, FunctionUse] = field(default_factory=dict)

    @classmethod
    def summed(cls, parts: Sequence["Ergonomics"], offered: Sequence[str]) -> "Ergonomics":
        """Commonest first. Every function that was `offered` is there, used or not."""
        errors: Counter[str] = Counter()
        unknown_names: Counter[str] = Counter()
        functions = {ref: FunctionUse() for ref in offered}
        for part in parts:
            errors.update(part.errors)
            unknown_names.update(part.unknown_names)
            for ref, use in part.functions.items():
                if ref in functions or use.calls:
                    total = functions.setdefault(ref, FunctionUse())
                    total.calls += use.calls
                    total.misuses += use.misuses
                    total.indirect_calls += use.indirect_calls
        return cls(
            programs=sum(part.programs for part in parts),
            first_attempts=sum(part.first_attempts for part in parts),
            ran_first_time=sum(part.ran_first_time for part in parts),
            errors=commonest_first(errors),
            unknown_names=commonest_first(unknown_names),
            functions={
                ref: functions[ref] for ref in sorted(functions, key=lambda ref: (-functions[ref].calls, ref))
            },
        )


def commonest_first(counts: Counter[str]) -> dict[str, int]:
    """Ties go by name, so that the order in which trials ended does not show."""
    return {name: counts[name] for name in sorted(counts, key=lambda name: (-counts[name], name))}


@dataclass(frozen=True)
class PlannedArm:
    """`digest` covers its code, model and options. `functions` are those that its programs are offered."""

    name: str
    changes: list[str]
    digest: str
    functions: list[str]
    private: bool


@dataclass(frozen=True)
class ExperimentPlan:
    """The first record. An experiment is carried on only by a plan with the same digests."""

    started: str
    arms: list[PlannedArm]
    cases: list[str]
    cases_digest: str
    scorer_digest: str | None
    # The cases that pass whenever their run succeeds, since they expect nothing.
    unchecked_cases: int
    kind: Literal["ptc-experiment"] = KIND
    version: Literal[1] = VERSION


@dataclass(frozen=True)
class Sitting:
    """The experiment was begun, or carried on, with these settings."""

    started: str
    repeat: int
    budget_microusd: int | None
    type: Literal["sitting"] = "sitting"


@dataclass(frozen=True)
class _OfTrial:
    arm: str
    case: str
    repeat: int
    run_id: str

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.arm, self.case, self.repeat)


@dataclass(frozen=True)
class TrialStart(_OfTrial):
    """Written before the run begins, so that a later sitting can find it."""

    allowance_microusd: int | None
    type: Literal["start"] = "start"


@dataclass(frozen=True)
class Trial(_OfTrial):
    """A trial that was scored. A figure that is None is unknown.

    `failure` names why its run failed, or is `scorer_error`. `charged_microusd` is what counts against the
    budget: its cost, with the worst case for each call that reported none.
    """

    score: float
    failure: str | None
    scorer_error: str | None
    turns: int
    tokens: int | None
    cost_microusd: int | None
    charged_microusd: int
    duration_ms: float | None
    ergonomics: Ergonomics
    type: Literal["trial"] = "trial"

    @property
    def passed(self) -> bool:
        return self.score == 1

    def without_text(self) -> "Trial":
        """Without what a model wrote, or a scorer may have quoted."""
        return replace(
            self,
            scorer_error=self.scorer_error and "(private)",
            ergonomics=replace(self.ergonomics, unknown_names={}),
        )


@dataclass(frozen=True)
class VoidTrial(_OfTrial):
    """A run that says nothing of its arm, so that the trial is still to do. What it spent counts."""

    reason: Literal["budget", "not_resumable"]
    charged_microusd: int
    type: Literal["void"] = "void"


LaterRecord = Sitting | TrialStart | Trial | VoidTrial
