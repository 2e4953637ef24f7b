"""Cases from recorded runs: what each was given, and what it gave."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Unpack

from ptclisp.hints import for_caller

from ...analysis.evidence import open_traces
from ...analysis.locations import find_home, locate
from ...analysis.queries.keywords import RunFilters
from ...analysis.running.home_store import home_store
from ...analysis.running.journal.history import History
from ...analysis.running.stores import RunStore
from ...analysis.store.files import StrPath
from ...kernel.errors import KernelError
from .cases import ANYTHING, Case


class RecordedCases(NamedTuple):
    """`left_out` counts the other runs, by why."""

    cases: list[Case]
    left_out: Counter[str]

    @property
    def note(self) -> str:
        reasons = "; ".join(f"{count:,} that {why}" for why, count in self.left_out.most_common())
        return f"Runs left out: {reasons}." if reasons else ""


def cases_from_runs(
    place: StrPath = ".ptc",
    *,
    journal: StrPath | None = None,
    writes: bool = False,
    **filters: Unpack[RunFilters],
) -> list[Case]:
    """A case for each run of a project or a store that the filters of `Evidence.runs` select.

    It expects the run's own result, or any result if the run failed. A run that made a write is left out
    unless `writes` is true, because its trials would make the write again.
    """
    run_ids = [run.run_id for run in open_traces(locate(place).traces).work(**filters)]
    return recorded_cases(home_store(find_home(place), journal), run_ids, writes).cases


def recorded_cases(store: RunStore, run_ids: Iterable[str], writes: bool) -> RecordedCases:
    found = RecordedCases([], Counter())
    journalled = set(store.run_ids())
    for run_id in sorted(run_ids):
        history = store.history(run_id) if run_id in journalled else None
        if why := _unfit(history, writes):
            found.left_out[why] += 1
        elif history:
            expect = history.end["value"] if history.status == "done" else ANYTHING
            found.cases.append(Case(run_id, history.input, expect))
    if not found.cases:
        raise KernelError("cases_invalid", f"no recorded run gives a case. {found.note}".strip())
    return found


def _unfit(history: History | None, writes: bool) -> str | None:
    if history is None or "input" not in history.header:
        return "kept no journal"
    header = history.header
    if "experiment" in header.get("notes", {}):
        return "were trials themselves"
    if "session" in header or not history.is_resumable:
        return "were sessions or replays"
    if history.private:
        return "were private"
    if history.status not in ("done", "failed"):
        return "have not ended"
    if not writes and any(call.was_sent and not call.is_model for call in history.calls.values()):
        option = for_caller(python="writes=True", command="--writes")
        return f"made a write, which trials would make again ({option} takes them)"
    return None
