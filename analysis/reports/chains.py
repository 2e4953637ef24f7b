"""A run and its continuations as one piece of work, which goes by the ID of the last of them."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from ..store.traces.events import RunSummary

WAITING = "waiting"
STATUSES = ("ok", "error", WAITING, "open")
_SETTLED = {"available", "empty"}
_age = attrgetter("started", "run_id")


class Chains:
    """Which of some runs resumed which."""

    def __init__(self, runs: Sequence[RunSummary]) -> None:
        self._before: dict[str, RunSummary] = {}
        self._after: dict[str, RunSummary] = {}
        continuations = sorted([run for run in runs if run.resumed_from], key=_age)
        by_id = {run.run_id: run for run in runs} if continuations else {}
        for run in continuations:
            earlier = by_id.get(run.resumed_from or "")
            # Whatever the traces claim, a chain neither forks nor loops, so each run is counted once.
            if earlier and earlier.run_id not in self._after and _age(earlier) < _age(run):
                self._before[run.run_id] = earlier
                self._after[earlier.run_id] = run

    def last_of(self, run_id: str) -> str:
        while later := self._after.get(run_id):
            run_id = later.run_id
        return run_id

    def up_to(self, run: RunSummary) -> list[RunSummary]:
        """The runs that led to this one, oldest first, and then itself."""
        chain = [run]
        while earlier := self._before.get(chain[-1].run_id):
            chain.append(earlier)
        return chain[::-1]

    def pieces(self, runs: Iterable[RunSummary]) -> list[RunSummary]:
        """Each of these that nothing resumed, joined with those that led to it."""
        return [
            joined(self.up_to(run)) if run.resumed_from or run.waits else run
            for run in runs
            if run.run_id not in self._after
        ]


def status_of(run: RunSummary) -> str | None:
    if run.duration_ms is None:
        return "open"
    return WAITING if run.waits else run.status


def joined(chain: Sequence[RunSummary]) -> RunSummary:
    """The last run, with the model calls, the spend and the running time of them all."""
    first, *later = chain
    last = chain[-1]
    if last.waits:
        last = last._replace(status=WAITING)
    if not later:
        return last
    calls = list(first.total.model_calls)
    for run in later:
        # A continuation shows the earlier calls again, as calls that were never sent.
        calls += [call for call in run.total.model_calls if call.expected or call.usage is not None]
    unfinished = sum(run.llm_calls - len(run.total.model_calls) for run in chain)
    running_ms = sum(run.duration_ms or 0 for run in chain)
    return last._replace(
        total=last.total._replace(model_calls=tuple(calls)),
        llm_calls=len(calls) + unfinished,
        truncated=any(run.truncated for run in chain),
        duration_ms=None if last.duration_ms is None else running_ms,
        spend_state=_spend_state({run.spend_state for run in chain}),
        input_tokens=sum(run.input_tokens for run in chain),
        output_tokens=sum(run.output_tokens for run in chain),
        microunits=sum(run.microunits for run in chain),
    )


def _spend_state(states: set[str | None]) -> str | None:
    """None leaves the sum to the events of the calls, as for a run that was killed."""
    if states <= _SETTLED:
        return "available" if "available" in states else "empty"
    return "incomplete" if states & {"incomplete", "overflow"} else None
