"""Handing trials to an executor: a few at once, in a fair order, and within one budget."""

import random
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from typing import NamedTuple

from ...analysis.running.envelope import new_run_ref
from ...kernel.recording.interrupts import holding_signals, interruptible
from .file import ExperimentLog, ExperimentState
from .records import Trial, TrialKey, TrialStart, VoidTrial
from .trial import PROCESS, TrialOrder, run_trial

# Gives the order for a trial that is starting, from the IDs of its earlier runs.
Ordering = Callable[[TrialStart, list[str]], TrialOrder]
# How long cancelled trials get to seal their evidence.
_GRACE_SECONDS = 10
# A share is at least this many times what a trial has needed.
_HEADROOM = 2


class ExperimentProgress(NamedTuple):
    """`trial` is the one that has just been scored, or None as a sitting begins."""

    name: str
    done: int
    planned: int
    spent_microusd: int
    trial: Trial | None


class _Flight(NamedTuple):
    order: TrialOrder
    # Whether it had all that was left of the budget, so that no retry could have more.
    has_everything: bool


class TrialScheduler:
    """Each trial is given a share of what is left, as its run's own limit on cost. So the budget holds across
    machines with no talk between them. A trial that its share cuts short is void, and is run again with more.
    """

    def __init__(
        self, log: ExperimentLog, ordering: Ordering, jobs: int, on_trial: Callable[[Trial], object]
    ) -> None:
        self._log = log
        self._state = log.state
        self._ordering = ordering
        self._jobs = jobs
        self._on_trial = on_trial
        self._queue = deque(_still_to_do(log.state))
        self._flights: dict[Future[Trial | VoidTrial], _Flight] = {}
        # The most that a trial is known to have needed.
        self._need = max((trial.charged_microusd for trial in log.state.trials.values()), default=None)

    def run(self, executor: Executor) -> None:
        """Until all are scored or the budget is spent. Signals arrive only while it waits."""
        with holding_signals():
            try:
                self._start_some(executor)
                while self._flights:
                    with interruptible():
                        done, _ = wait(self._flights, return_when=FIRST_COMPLETED)
                    for future in done:
                        self._land(future)
                    self._start_some(executor)
            except BaseException:
                self._abandon()
                raise

    def _start_some(self, executor: Executor) -> None:
        state = self._state
        while self._queue and len(self._flights) < self._jobs:
            key = self._queue[0]
            allowance = None
            has_everything = False
            if state.budget_microusd is not None:
                left = state.budget_microusd - state.spent_microusd
                allowance = self._share(key, left)
                has_everything = allowance == left
                if allowance < 1:
                    return
            self._queue.popleft()
            start = TrialStart(*key, new_run_ref(), allowance)
            order = self._ordering(start, [each.run_id for each in state.under_way.get(key, ())])
            self._log.add(start)
            self._flights[executor.submit(run_trial, order)] = _Flight(order, has_everything)

    def _share(self, key: TrialKey, left: int) -> int:
        """0 if it should wait for others to end: what a void trial has spent is wasted."""
        # A trial that was cut off may have spent all of its share, which stays held until it is resumed.
        held = {other: _held_by(starts) for other, starts in self._state.under_way.items()}
        own = held.pop(key, 0)
        room = left - sum(held.values())
        if self._need is None:  # the first goes alone, and shows what a trial costs
            return 0 if self._flights else room
        least = max(_HEADROOM * self._need, own, 1)
        if room < least:
            return 0 if self._flights else room
        sharers = min(self._jobs - len(self._flights), len(self._queue))
        return max(room // sharers, least)

    def _land(self, future: "Future[Trial | VoidTrial]") -> None:
        flight = self._flights.pop(future)
        outcome = future.result()
        self._log.add(outcome)
        if isinstance(outcome, Trial):
            self._need = max(self._need or 0, outcome.charged_microusd)
            self._on_trial(outcome)
        elif outcome.reason != "budget":
            self._queue.appendleft(outcome.key)
        elif flight.has_everything:
            self._queue.clear()
        else:
            self._need = max(self._need or 0, flight.order.allowance_microusd or 0)
            # Behind any that were cut off, since each frees what it holds.
            self._queue.insert(sum(key in self._state.under_way for key in self._queue), outcome.key)

    def _abandon(self) -> None:
        """Keep the scores of those that end in time. The next sitting takes up the rest."""
        for future, flight in self._flights.items():
            future.cancel()
            PROCESS.cancel(flight.order.sitting)
        with interruptible():
            done, _ = wait([each for each in self._flights if not each.cancelled()], _GRACE_SECONDS)
        for future in done:
            with suppress(Exception, KeyboardInterrupt):  # Ctrl-C reaches a pool's processes too
                self._log.add(future.result())


def _held_by(starts: Sequence[TrialStart]) -> int:
    return max((start.allowance_microusd or 0 for start in starts), default=0)


def _still_to_do(state: ExperimentState) -> list[TrialKey]:
    """A case's arms run together, so that any part of the experiment is paired, and a slow hour hits all
    alike. Their order is drawn each time, so that none always finds a provider's cache warm.
    """
    draw = random.Random(state.plan.started)
    arms = [arm.name for arm in state.plan.arms]
    keys = [
        TrialKey(arm, case, repeat)
        for repeat in range(1, state.repeat + 1)
        for case in state.plan.cases
        for arm in draw.sample(arms, len(arms))
    ]
    waiting = [key for key in keys if key not in state.trials]
    return sorted(waiting, key=lambda key: key not in state.under_way)
