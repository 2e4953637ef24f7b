"""One trial, in whichever thread, process or machine the executor gives it."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...analysis.reports.costs import result_cost
from ...analysis.running.journal.history import History
from ...analysis.running.recorded import RecordedRun
from ...analysis.running.recording import record_run, replay_run, resume_run
from ...analysis.running.stores import DirectoryRunStore, RunStore, TraceStore, open_store
from ...analysis.store.publication.artifacts import Reservation
from ...analysis.store.publication.layout import DIRECTORIES
from ...kernel import Kernel, KernelError, RunError
from ...kernel.execution.budget import COST
from ...kernel.execution.run import Run
from ...kernel.recording.vocabulary import failure_keys, failure_name
from .arms import Arm, BuiltArm, ExperimentSubject
from .cases import Case
from .ergonomics import ErgonomicsTally
from .records import PlannedArm, Trial, TrialKey, VoidTrial
from .scoring import Scorer

# A worker outlives the experiments that it serves, so it keeps only the latest arms.
_KEPT_ARMS = 32
_LONGEST_FAULT = 500
# Failures of the set-up, which every other trial of the arm would meet too.
_FATAL = (
    "cancelled",
    "internal_error",
    "invalid_agent_config",
    "llm_access_denied",
    "llm_authentication_failed",
    "llm_model_not_found",
    "llm_payment_required",
)
_UNPRICED = "reservation_attestation_unavailable"


@dataclass(frozen=True)
class TrialOrder:
    """All that a worker needs. `earlier_runs` were begun for this trial by sittings that were cut off."""

    experiment: str
    sitting: str
    root: Path
    subject: ExperimentSubject
    arm: Arm
    planned: PlannedArm
    case: Case
    repeat: int
    scorer: Scorer
    run_id: str
    earlier_runs: list[str]
    allowance_microusd: int | None

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.planned.name, self.case.id, self.repeat)


class _ArmKey(NamedTuple):
    process: int  # a forked worker inherits the arms, but not the threads of their servers
    sitting: str
    name: str


class _ThisProcess:
    """The arms that it has built, and the runs that it has under way."""

    def __init__(self) -> None:
        self._arms: dict[_ArmKey, BuiltArm] = {}
        self._runs: dict[str, tuple[str, Run]] = {}
        self._stopped: set[str] = set()
        self._building = threading.Lock()
        self._lock = threading.Lock()

    def built(self, sitting: str, subject: ExperimentSubject, name: str, arm: Arm) -> BuiltArm:
        key = _ArmKey(os.getpid(), sitting, name)
        with self._building:
            if key not in self._arms:
                if len(self._arms) >= _KEPT_ARMS:
                    del self._arms[next(iter(self._arms))]
                self._arms[key] = subject.build(arm)
            return self._arms[key]

    def add_run(self, order: TrialOrder, run: Run) -> None:
        with self._lock:
            self._runs[order.run_id] = (order.sitting, run)
            if order.sitting in self._stopped:
                run.cancel()

    def remove_run(self, order: TrialOrder) -> None:
        with self._lock:
            self._runs.pop(order.run_id, None)

    def cancel(self, sitting: str) -> None:
        """Its runs start no further call, and can be resumed."""
        with self._lock:
            self._stopped.add(sitting)
            for owner, run in self._runs.values():
                if owner == sitting:
                    run.cancel()

    def forget(self, sitting: str) -> None:
        with self._building:
            self._arms = {key: arm for key, arm in self._arms.items() if key.sitting != sitting}


PROCESS = _ThisProcess()


def run_trial(order: TrialOrder) -> Trial | VoidTrial:
    """Raises KernelError for a fault that says nothing of the arm, and that no other trial would escape."""
    built = PROCESS.built(order.sitting, order.subject, order.planned.name, order.arm)
    if built.digest != order.planned.digest:
        message = f"a worker's files for the arm {order.planned.name} are not those that the experiment has."
        raise KernelError("experiment_changed", message)
    try:
        return _Attempt(order, built).outcome()
    finally:
        PROCESS.remove_run(order)


class _Attempt:
    def __init__(self, order: TrialOrder, built: BuiltArm) -> None:
        self._order = order
        self._built = built
        self._tally = ErgonomicsTally(built.functions)
        self._store = _store_of(order)
        self._kernel = built.kernel()
        self._kernel.on_new_run = partial(PROCESS.add_run, order)
        self._is_rationed = _ration(self._kernel, order.allowance_microusd)

    def outcome(self) -> Trial | VoidTrial:
        earlier = self._earlier_history()
        with self._tally.counting():
            if earlier is None:
                return self._afresh()
            if earlier.status in ("done", "failed"):
                return self._from_its_journal(earlier)
            return self._resumed(earlier)

    def _afresh(self) -> Trial | VoidTrial:
        order = self._order
        notes = {"experiment": {"name": order.experiment, **order.key._asdict()}}
        labels = {"experiment": order.experiment, "arm": order.planned.name}
        input = self._built.input_of(order.case)
        began = time.perf_counter()
        run = record_run(self._kernel, self._store, input, labels=labels, notes=notes, run_id=order.run_id)
        return self._judged(run, round((time.perf_counter() - began) * 1000, 3))

    def _resumed(self, earlier: History) -> Trial | VoidTrial:
        run = resume_run(self._kernel, self._store, earlier.run_id, run_id=self._order.run_id)
        has_diverged = any(error.code == "resume_diverged" for error in run.errors)
        if has_diverged or any(call.in_doubt for call in run.pending):
            self._close_for_good(run)
            return VoidTrial(*self._order.key, run.run_id, "not_resumable", _charged(run))
        return self._judged(run, None)

    def _from_its_journal(self, earlier: History) -> Trial | VoidTrial:
        """The run ended, and its score was never written. A replay counts its programs, and costs nothing."""
        replay = replay_run(self._kernel, self._store, earlier.run_id)
        calls = earlier.model_calls()
        charged = result_cost(calls).microusd.known
        if not (replay.replay and replay.replay.same) or _was_refused_money(replay) or _is_fatal(replay):
            return VoidTrial(*self._order.key, earlier.run_id, "not_resumable", charged)
        return self._scored(replay._replace(model_calls=calls), earlier.run_id, charged, None)

    def _judged(self, run: RecordedRun, duration_ms: float | None) -> Trial | VoidTrial:
        self._require_sound(run)
        if run.pending:
            self._close_for_good(run)
        if self._is_rationed and _was_refused_money(run):
            return VoidTrial(*self._order.key, run.run_id, "budget", _charged(run))
        return self._scored(run, run.run_id, _charged(run), duration_ms)

    def _scored(self, run: RecordedRun, run_id: str, charged: int, duration_ms: float | None) -> Trial:
        order = self._order
        score = 0.0
        failure = _failure_of(run)
        scorer_error = None
        if failure is None:
            try:
                score = order.scorer.score(run.value, self._built.output_of(run), order.case)
            except AssertionError:
                pass  # as in a test, it means that the output is wrong
            except Exception as error:
                failure = "scorer_error"
                scorer_error = f"{type(error).__name__}: {error}"[:_LONGEST_FAULT]
        cost = result_cost(run.model_calls)
        is_metered = cost.input_tokens.exact and cost.output_tokens.exact
        return Trial(
            *order.key,
            run_id=run_id,
            score=score,
            failure=failure,
            scorer_error=scorer_error,
            turns=cost.calls - cost.failed_calls,
            tokens=cost.input_tokens.known + cost.output_tokens.known if is_metered else None,
            cost_microusd=cost.microusd.value,
            charged_microusd=charged,
            duration_ms=duration_ms,
            ergonomics=self._tally.counts,
        )

    def _require_sound(self, run: RecordedRun) -> None:
        arm = self._order.planned.name
        refusals = run.result.usage["capability_refusals"]
        if self._is_rationed and any(_UNPRICED in refusal for refusal in refusals):
            message = (
                f"the price of the model of {arm} is unknown, so no budget can hold it. Give its prices."
            )
            raise KernelError("selection_invalid", message)
        for error in run.errors:
            # A full disk is no failure of the arm's.
            if _is_fatal(run) or error.phase == "publication" or "sink" in error.code:
                text = error.report(not run.result.private) if isinstance(error, RunError) else error.message
                code = "selection_invalid" if error.code == "invalid_agent_config" else error.code
                raise KernelError(code, f"the arm {arm} cannot be run: {text}")

    def _earlier_history(self) -> History | None:
        for run_id in reversed(self._order.earlier_runs):
            try:
                return self._store.history(run_id)
            except KernelError as error:
                if error.code != "run_not_found":  # it never began, or did so on another machine
                    raise
        return None

    def _close_for_good(self, run: RecordedRun) -> None:
        """Or an operator would find a trial's write among the calls that wait for approval."""
        with suppress(FileNotFoundError):
            self._store.journals.remove(run.run_id)


def _store_of(order: TrialOrder) -> RunStore:
    if order.subject.keeps_records:
        return open_store(order.root)
    return _TracesOnly(order.root, open_store().journals)


class _TracesOnly(DirectoryRunStore):
    """For a project that has chosen to keep no private records."""

    def reserve(self, run_id: str, private: bool) -> Reservation:
        return TraceStore(self.root / DIRECTORIES["trace"]).reserve(run_id, private)


def _ration(kernel: Kernel, allowance: int | None) -> bool:
    """Lower the run's limit on cost to its share of the budget. False if its own limit is the tighter."""
    own = kernel.limits[COST]
    if allowance is None or 0 < own <= allowance:
        return False
    kernel.limits = {**kernel.limits, COST: allowance}
    return True


def _charged(run: RecordedRun) -> int:
    ledger = run.result.usage["llm_budget"]["cost"]
    return ledger["charged_microusd"] if ledger else result_cost(run.model_calls).microusd.known


def _was_refused_money(run: RecordedRun) -> bool:
    """A workflow may go on after the refusal. A replay has no ledger, but ends as its run did."""
    ledger = run.result.usage["llm_budget"]["cost"]
    error = run.result.error
    return bool(ledger and ledger["refused"]) or bool(error and error.facts.get("limit") == COST)


def _is_fatal(run: RecordedRun) -> bool:
    return _failure_of(run) in _FATAL


def _failure_of(run: RecordedRun) -> str | None:
    """The name that `ptc runs` shows."""
    error = run.result.error
    return error and failure_name(failure_keys(error.reason, error.code, error.facts))
