"""What an experiment's file says of its arms. The first arm is the baseline. No interpreter is loaded."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

from ptclisp.hints import one_of

from ...analysis.store.files import StrPath
from ...analysis.text import counted
from .file import ExperimentState, read_state
from .intervals import Difference, fewest_cases, paired_difference
from .records import Ergonomics, PlannedArm, Trial, commonest_first
from .wording import difference_text

CONFIDENCE = 0.95
Requirement = Literal["better", "not-worse"]

_Measure = Callable[[Trial], float | None]
_RATES = ("passes", "score")
_MEASURES: dict[str, _Measure] = {
    "passes": lambda trial: float(trial.passed),
    "score": lambda trial: trial.score,
    "turns": lambda trial: trial.turns,
    "tokens": lambda trial: trial.tokens,
    "cost_microusd": lambda trial: trial.cost_microusd,
    "duration_ms": lambda trial: trial.duration_ms,
}


@dataclass(frozen=True)
class ArmReport:
    """`means` are for one trial, by measure, over the trials whose figure is known."""

    name: str
    changes: list[str]
    runs: int
    passed: int
    means: dict[str, float | None]
    failures: dict[str, int]
    ergonomics: Ergonomics


@dataclass(frozen=True)
class ChangedCase:
    """A case that two arms passed unequally often, with a run of each that shows it."""

    id: str
    trials: int
    baseline_passed: int
    passed: int
    baseline_run: str
    run: str


@dataclass(frozen=True)
class ArmComparison:
    """An arm against the baseline, over the trials that both have. The worst changes come first."""

    arm: str
    baseline: str
    cases: int
    differences: dict[str, Difference]
    changed: list[ChangedCase]


@dataclass(frozen=True)
class ExperimentReport:
    """Only passes decide the `winner`. `caveats` say where the figures are not what they seem."""

    name: str
    path: Path
    started: str
    cases: int
    repeat: int
    planned: int
    finished: bool
    confidence: float
    spent_microusd: int
    budget_microusd: int | None
    arms: list[ArmReport]
    comparisons: list[ArmComparison]
    winner: str | None
    verdict: str
    caveats: list[str]
    trials: list[Trial] = field(repr=False)

    def arm(self, name: str) -> ArmReport:
        arms = {arm.name: arm for arm in self.arms}
        if name not in arms:
            raise KeyError(f"The experiment has no arm {name}.{one_of(name, arms, 'Its arms')}")
        return arms[name]

    def shortfalls(self, require: Requirement | None = None, fail_under: float | None = None) -> list[str]:
        """How the candidates, or an only arm, miss these thresholds. `fail_under` is a percentage.

        What could not be measured is a shortfall too, or a broken experiment would pass.
        """
        if require not in (None, "better", "not-worse"):
            raise ValueError(f'require is "better" or "not-worse", not {require!r}.')
        found = []
        if not self.finished:
            found.append("The experiment is unfinished.")
        if any(trial.scorer_error for trial in self.trials):
            found.append("The scorer failed on some trials.")
        if require and not self.comparisons:
            found.append("There is only one arm, so nothing to compare.")
        if require == "not-worse" and not any(arm.passed for arm in self.arms):
            found.append("No trial of any arm passed.")
        wanted = ("better",) if require == "better" else ("better", "unclear")
        for comparison in self.comparisons if require else ():
            passes = comparison.differences.get("passes")
            if passes is None or passes.low is None or passes.verdict not in wanted:
                found.append(_finding(comparison, len(self.comparisons)))
        for arm in self.arms[1:] or self.arms:
            if fail_under is not None and 100 * arm.passed < fail_under * arm.runs:
                found.append(f"{arm.name} passed {arm.passed:,} of {arm.runs:,}, under {fail_under:g}%.")
        return found

    def check(self, require: Requirement | None = None, fail_under: float | None = None) -> None:
        """For a test: raises AssertionError with the `shortfalls`, if there are any."""
        __tracebackhide__ = True  # pytest then shows the test's line, and not this one
        if shortfalls := self.shortfalls(require, fail_under):
            raise AssertionError(" ".join(shortfalls))

    def as_json(self) -> dict[str, Any]:
        """All but the trials, which are the lines of the file."""
        facts = {name: value for name, value in vars(self).items() if name != "trials"}
        facts["path"] = str(self.path)
        facts["arms"] = [asdict(arm) for arm in self.arms]
        facts["comparisons"] = [asdict(comparison) for comparison in self.comparisons]
        return facts


class _Pair(NamedTuple):
    baseline: Trial
    candidate: Trial


def read_report(path: StrPath, *, private: bool = False, texts: bool = True) -> ExperimentReport:
    """Without `private`, the names that a model wrote in a private run are left out.

    Without `texts`, those of every run are, and what a scorer may have quoted.
    """
    state = read_state(Path(path))
    if not texts:
        state.trials = {key: trial.without_text() for key, trial in state.trials.items()}
    return report_of(Path(path), state, private)


def report_of(path: Path, state: ExperimentState, private: bool) -> ExperimentReport:
    plan = state.plan
    withheld = {arm.name for arm in plan.arms if arm.private and not private}
    trials = [state.trials[key] for key in sorted(state.trials)]
    trials = [trial.without_text() if trial.arm in withheld else trial for trial in trials]
    measures = dict(_MEASURES)
    if all(trial.score in (0, 1) for trial in trials):
        del measures["score"]
    by_arm = {arm.name: [trial for trial in trials if trial.arm == arm.name] for arm in plan.arms}
    baseline, *candidates = by_arm
    comparisons = [_compare(baseline, name, by_arm, measures) for name in candidates]
    winner = _winner(comparisons) if state.is_finished else None
    return ExperimentReport(
        name=path.stem,
        path=path,
        started=plan.started,
        cases=len(plan.cases),
        repeat=state.repeat,
        planned=state.planned,
        finished=state.is_finished,
        confidence=CONFIDENCE,
        spent_microusd=state.spent_microusd,
        budget_microusd=state.budget_microusd,
        arms=[_arm_report(arm, by_arm[arm.name], measures) for arm in plan.arms],
        comparisons=comparisons,
        winner=winner,
        verdict=_verdict(state, comparisons),
        caveats=_caveats(state, trials, bool(withheld)),
        trials=trials,
    )


def _arm_report(arm: PlannedArm, trials: Sequence[Trial], measures: dict[str, _Measure]) -> ArmReport:
    means = {}
    for name, measure in measures.items():
        known = [value for value in map(measure, trials) if value is not None]
        means[name] = fmean(known) if known else None
    return ArmReport(
        name=arm.name,
        changes=arm.changes,
        runs=len(trials),
        passed=sum(trial.passed for trial in trials),
        means=means,
        failures=commonest_first(Counter(trial.failure for trial in trials if trial.failure)),
        ergonomics=Ergonomics.summed([trial.ergonomics for trial in trials], arm.functions),
    )


def _alpha(candidates: int) -> float:
    """The candidates share one chance of a false claim, so that adding arms does not buy a win."""
    return (1 - CONFIDENCE) / candidates


def _compare(
    baseline: str, arm: str, by_arm: dict[str, list[Trial]], measures: dict[str, _Measure]
) -> ArmComparison:
    partners = {(trial.case, trial.repeat): trial for trial in by_arm[baseline]}
    by_case: defaultdict[str, list[_Pair]] = defaultdict(list)
    for trial in by_arm[arm]:
        if partner := partners.get((trial.case, trial.repeat)):
            by_case[trial.case].append(_Pair(partner, trial))
    differences = {}
    for name, measure in measures.items():
        gaps = [_mean_gap(pairs, measure) for pairs in by_case.values()]
        if known := [gap for gap in gaps if gap is not None]:
            differences[name] = paired_difference(known, _alpha(len(by_arm) - 1), name in _RATES)
    changed = [case for case in map(_changed, by_case.values()) if case]
    changed.sort(key=lambda case: (case.passed > case.baseline_passed, -_shift(case)))
    return ArmComparison(arm, baseline, len(by_case), differences, changed)


def _mean_gap(pairs: Sequence[_Pair], measure: _Measure) -> float | None:
    """A case's repeats are alike, so together they count as one observation."""
    gaps = []
    for pair in pairs:
        before = measure(pair.baseline)
        after = measure(pair.candidate)
        if before is not None and after is not None:
            gaps.append(after - before)
    return fmean(gaps) if gaps else None


def _changed(pairs: Sequence[_Pair]) -> ChangedCase | None:
    before = sum(pair.baseline.passed for pair in pairs)
    after = sum(pair.candidate.passed for pair in pairs)
    if before == after:
        return None
    choose = max if after > before else min
    shown = choose(pairs, key=lambda pair: pair.candidate.passed - pair.baseline.passed)
    case = shown.baseline.case
    return ChangedCase(case, len(pairs), before, after, shown.baseline.run_id, shown.candidate.run_id)


def _shift(case: ChangedCase) -> float:
    return abs(case.passed - case.baseline_passed) / case.trials


def _winner(comparisons: Sequence[ArmComparison]) -> str | None:
    """The candidate that beat the baseline by most, or the baseline if it beat them all."""
    passes = {each.arm: each.differences["passes"] for each in comparisons if each.cases}
    if better := [arm for arm in passes if passes[arm].verdict == "better"]:
        return max(better, key=lambda arm: passes[arm].mean)
    if passes and all(difference.verdict == "worse" for difference in passes.values()):
        return comparisons[0].baseline
    return None


def _verdict(state: ExperimentState, comparisons: Sequence[ArmComparison]) -> str:
    if not state.is_finished:
        return f"Unfinished: {len(state.trials):,} of {state.planned:,} trials are done."
    if not comparisons:
        passed = sum(trial.passed for trial in state.trials.values())
        return f"{passed:,} of {counted(len(state.trials), 'trial')} passed."
    return " ".join(_finding(comparison, len(comparisons)) for comparison in comparisons)


def _finding(comparison: ArmComparison, candidates: int) -> str:
    arm = comparison.arm
    baseline = comparison.baseline
    passes = comparison.differences.get("passes")
    if passes is None or passes.low is None:
        return (
            f"With {counted(comparison.cases, 'case')}, nothing can tell {arm} from {baseline}: "
            f"it takes at least {fewest_cases(_alpha(candidates))}."
        )
    words = {"better": "beat", "worse": "lost to", "unclear": "cannot be told from"}
    return f"{arm} {words[passes.verdict]} {baseline} on passes: {difference_text('passes', passes)}."


def _caveats(state: ExperimentState, trials: Sequence[Trial], has_withheld: bool) -> list[str]:
    caveats = []
    if faults := [trial for trial in trials if trial.scorer_error]:
        caveats.append(
            f"The scorer failed on {counted(len(faults), 'trial')}, counted as not passed. "
            f"On the case {faults[0].case}: {faults[0].scorer_error}"
        )
    if unchecked := state.plan.unchecked_cases:
        caveats.append(f"With no expect, any result passes in {counted(unchecked, 'case')}.")
    if unpriced := sum(trial.cost_microusd is None for trial in trials):
        caveats.append(f"The cost of {counted(unpriced, 'trial')} is unknown, and left out.")
    if has_withheld:
        caveats.append("The runs are private, so the names that were not found are withheld.")
    return caveats
