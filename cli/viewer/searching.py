"""A search in short stretches, so that other requests get their turn, and no run is searched twice."""

from collections.abc import Hashable, Sequence
from time import monotonic
from typing import NamedTuple

from ...analysis.reports.search import SearchHit, SearchReport, search
from ...analysis.store.traces.events import RunSummary
from .source import ServedEvidence

_HITS = 1_000
_HITS_OF_A_RUN = 3
_STRETCH_SECONDS = 0.5
_STRETCH_RUNS = 500


class SearchSoFar(NamedTuple):
    """The same request, made again, goes on with the `runs_left`."""

    report: SearchReport
    runs_left: int


def search_on(source: ServedEvidence, text: str, runs: Sequence[RunSummary]) -> SearchSoFar:
    evidence = source.evidence
    unsealed = set(evidence.unsealed)
    reports: dict[Hashable, SearchReport] = source.kept("search", text, dict)
    deadline = monotonic() + _STRETCH_SECONDS
    hits: list[SearchHit] = []
    searched = 0
    without_records = 0
    new_runs = 0
    for run in runs:
        if not evidence.has_records(run.run_id) and not run.resumed_from:
            without_records += 1
            continue
        # Sealed records never change, and any others may have with each reading.
        is_sealed = evidence.has_records(run.run_id) and run.run_id not in unsealed
        key = run.run_id if is_sealed else (run.run_id, source.version)
        if key not in reports:
            if new_runs == _STRETCH_RUNS or (new_runs and monotonic() > deadline):
                break
            reports[key] = search(evidence, text, [run], _HITS, _HITS_OF_A_RUN)
            new_runs += 1
        report = reports[key]
        hits += report.hits
        searched += report.searched_runs
        without_records += report.runs_without_records
        if len(hits) > _HITS:
            return SearchSoFar(SearchReport(hits[:_HITS], searched, without_records, is_complete=False), 0)
    runs_left = len(runs) - searched - without_records
    return SearchSoFar(SearchReport(hits, searched, without_records, is_complete=True), runs_left)
