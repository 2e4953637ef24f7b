"""`run_experiment`: check everything, find or begin its file, and run the trials that that lacks."""

import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ptclisp.hints import for_caller

from ...analysis.running.stores import open_store
from ...analysis.store.files import StrPath
from ...analysis.store.publication.layout import EXPERIMENTS, private_directory
from ...kernel import KernelError
from ...kernel.execution.budget import COST
from ...kernel.recording.clock import timestamp
from ..assembly import limits_of
from .arms import Arm, BuiltArm, ExperimentSubject
from .cases import Case, Cases, cases_of, require_expectations_spelt
from .file import SUFFIX, ExperimentState, experiment_files, held, read_state
from .identity import digest_of
from .records import ExperimentPlan, Sitting, Trial, TrialStart
from .report import ExperimentReport, report_of
from .scheduling import ExperimentProgress, TrialScheduler
from .scoring import ScoreFunction, Scorer, scorer_of
from .trial import PROCESS, TrialOrder

if TYPE_CHECKING:
    from ..agent import Agent

MAX_ARMS = 16
MAX_TRIALS = 1_000_000
MAX_JOBS = 1_024

_NAME = r"\w[\w.+-]{0,99}"
_THREADS = 4
_JOBS_OF_AN_EXECUTOR = 32


def run_experiment(
    subject: "Agent[Any] | Callable[[], Agent[Any]] | StrPath",
    cases: Cases,
    arms: Mapping[str, Arm] | None = None,
    *,
    repeat: int = 1,
    score: ScoreFunction | StrPath | None = None,
    max_cost: float | Decimal | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    name: str | None = None,
    fresh: bool = False,
    record: StrPath | None = None,
    host_config: StrPath | None = None,
    env_file: StrPath | None = None,
    private: bool = False,
    on_progress: Callable[[ExperimentProgress], object] | None = None,
) -> ExperimentReport:
    """Run each case `repeat` times under each arm, the first of which is the baseline.

    `subject` is an agent, a function that makes one, or the path of a project. `score` is a function of the
    output and the case, or a file that defines one. `max_cost` is in dollars, for the whole experiment, which
    is given back unfinished if that runs out. `jobs` trials run at once, on threads or on `executor`.

    An unfinished experiment with the same plan is carried on, unless `fresh` is true; so is the one that
    `name` names, finished or not. `record` is the store, in place of the subject's own or `.ptc`.
    """
    arms = _checked_arms(arms)
    jobs = (_JOBS_OF_AN_EXECUTOR if executor else _THREADS) if jobs is None else jobs
    _require_count("jobs", jobs, MAX_JOBS)
    budget = limits_of({}, max_cost, None).get(COST)
    by_id = {case.id: case for case in cases_of(cases)}
    _require_count("repeat", repeat, MAX_TRIALS // (len(arms) * len(by_id)))
    scorer = scorer_of(score)
    target = _subject_of(subject, host_config, env_file)
    root = target.root if record is None else Path(os.path.abspath(record))
    sitting = os.urandom(8).hex()

    with ExitStack() as stack:
        stack.callback(PROCESS.forget, sitting)
        built = {each: _built(sitting, target, each, arms[each], by_id) for each in arms}
        plan = _plan(arms, built, list(by_id.values()), scorer)
        path = _file_for(root, plan, name, fresh)
        log = stack.enter_context(held(path, plan))
        state = log.state
        _require_same_plan(path, state, plan)
        log.add(Sitting(timestamp().decode(), max(repeat, _repeats_begun(state)), budget))
        planned = {arm.name: arm for arm in plan.arms}

        def ordering(start: TrialStart, earlier_runs: list[str]) -> TrialOrder:
            return TrialOrder(
                experiment=path.stem,
                sitting=sitting,
                root=root,
                subject=target,
                arm=arms[start.arm],
                planned=planned[start.arm],
                case=by_id[start.case],
                repeat=start.repeat,
                scorer=scorer,
                run_id=start.run_id,
                earlier_runs=earlier_runs,
                allowance_microusd=start.allowance_microusd,
            )

        def tell(trial: Trial | None) -> None:
            if on_progress:
                done = len(state.trials)
                on_progress(ExperimentProgress(path.stem, done, state.planned, state.spent_microusd, trial))

        tell(None)
        executor = executor or stack.enter_context(ThreadPoolExecutor(jobs, "ptc-trial"))
        TrialScheduler(log, ordering, jobs, tell).run(executor)
    return report_of(path, state, private)


def _checked_arms(arms: Mapping[str, Arm] | None) -> dict[str, Arm]:
    if arms is None:
        return {"baseline": Arm()}
    if not isinstance(arms, Mapping) or not all(isinstance(arm, Arm) for arm in arms.values()):
        raise TypeError('arms is a dict, such as {"baseline": Arm(), "terse": Arm(preludes=["terse.clj"])}.')
    _require_count("the number of arms", len(arms), MAX_ARMS)
    for name in arms:
        _require_name("an arm", name)
    return {name: arm.anchored() for name, arm in arms.items()}


def _require_count(what: str, count: int, most: int) -> None:
    if type(count) is not int or not 1 <= count <= most:
        raise KernelError("invalid_arguments", f"{what} must be from 1 to {most:,} here, not {count!r}.")


def _require_name(what: str, name: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(_NAME, name) or name == "latest":
        message = f"{name!r} cannot name {what}. Use up to 100 letters, digits and . _ + -, but not latest."
        raise KernelError("invalid_arguments", message)


def _subject_of(subject: Any, host_config: StrPath | None, env_file: StrPath | None) -> ExperimentSubject:
    if isinstance(subject, str | os.PathLike):
        from .project_arms import ProjectSubject

        return ProjectSubject(subject, host_config, env_file)
    from .agent_arms import Agent, AgentSubject

    if not (isinstance(subject, Agent) or callable(subject)):
        raise TypeError("The subject is an Agent, a function that makes one, or the path of a project.")
    if host_config or env_file:
        raise TypeError("host_config and env_file are for a project. An agent has its own models and tools.")
    return AgentSubject(subject)


def _built(
    sitting: str, subject: ExperimentSubject, name: str, arm: Arm, cases: Mapping[str, Case]
) -> BuiltArm:
    """Whatever can be refused is refused before anything is spent."""
    place = f"the arm {name}"
    try:
        built = PROCESS.built(sitting, subject, name, arm)
        for case in cases.values():
            place = f"the case {case.id}"
            built.input_of(case)
    except KernelError as error:
        raise KernelError(error.code, f"{place}: {error.message}", error.pointer, phase=error.phase) from None
    return built


def _plan(
    arms: Mapping[str, Arm], built: Mapping[str, BuiltArm], cases: list[Case], scorer: Scorer
) -> ExperimentPlan:
    unchecked = [] if scorer.digest else [case for case in cases if not case.has_expectation]
    require_expectations_spelt(unchecked)
    return ExperimentPlan(
        started=timestamp().decode(),
        arms=[built[name].planned(name, arm) for name, arm in arms.items()],
        cases=[case.id for case in cases],
        cases_digest=digest_of([case.as_json() for case in cases]),
        scorer_digest=scorer.digest,
        unchecked_cases=len(unchecked),
    )


def _parts(plan: ExperimentPlan) -> dict[str, Any]:
    """What two plans must share, under the words for it."""
    return {
        "the cases": plan.cases_digest,
        "the scorer": plan.scorer_digest,
        "the list of arms": [arm.name for arm in plan.arms],
        **{f"the arm {arm.name}": arm.digest for arm in plan.arms},
    }


def _file_for(root: Path, plan: ExperimentPlan, name: str | None, fresh: bool) -> Path:
    if name is not None:
        _require_name("an experiment", name)
    open_store(root).prepare()
    private_directory(root / EXPERIMENTS)
    if name is not None:
        path = root / EXPERIMENTS / (name + SUFFIX)
        if fresh and path.exists():
            raise KernelError("destination_exists", f"there is an experiment {name}. Choose another name.")
        return path
    # Without a name of its own, a file ends in a mark of its plan.
    mark = digest_of(_parts(plan))[-8:]
    earlier = [path for path in experiment_files(root) if path.stem.endswith(f"-{mark}")]
    if earlier and not fresh and earlier[0].stat().st_size and not read_state(earlier[0]).is_finished:
        return earlier[0]
    day = plan.started[:10]
    number = 1
    while (path := root / EXPERIMENTS / f"{day}-{number}-{mark}{SUFFIX}").exists():
        number += 1
    return path


def _require_same_plan(path: Path, state: ExperimentState, plan: ExperimentPlan) -> None:
    before = _parts(state.plan)
    for what, part in _parts(plan).items():
        if before.get(what) != part:
            option = for_caller(python="name=", command="--experiment NAME")
            message = (
                f"{what} changed since the experiment {path.stem} began, so its scores cannot be added to. "
                f"Put that back, or give another {option}."
            )
            raise KernelError("experiment_changed", message)


def _repeats_begun(state: ExperimentState) -> int:
    """A later sitting may ask for more repeats, but cannot take back those that were run."""
    return max((key.repeat for key in (*state.trials, *state.under_way)), default=1)
