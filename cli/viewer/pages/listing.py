"""The pages about many runs. A `problem` with the filters is shown beside them."""

from starlette.datastructures import QueryParams

from ....analysis.errors import EvidenceError
from ....analysis.queries.pages import Json
from ....analysis.reports.chains import STATUSES, WAITING
from ....analysis.reports.costs import model_costs
from ....analysis.reports.history import history
from ....analysis.reports.notes import artifact_notes
from ....analysis.reports.overview import work_overview
from ....analysis.reports.search import SearchHit
from ....analysis.store.traces.events import RunSummary
from ..addresses import filled, link, record_link
from ..paging import part_of
from ..plots import plots
from ..searching import search_on
from ..selection import selected_runs
from ..source import ServedEvidence
from ..waiting import wait_of

_RUNS = 50
_WAITS = 3
# Where a hit's record is shown, best first, and the filter that finds it there.
_MODEL_CALL = ("turns", "model_exchanges", "capability_calls"), "capability_id"
_TOOL_CALL = ("capability_calls", "model_exchanges"), "capability_id"
_PLACES = {
    "prompt": _MODEL_CALL,
    "reply": _MODEL_CALL,
    "arguments": _TOOL_CALL,
    "result": _TOOL_CALL,
    "exception": _TOOL_CALL,
    "server": (("provider_exchanges",), "capability_id"),
    "program": (("generated_sources",), "evaluation_id"),
    "prints": (("execution_prints",), "evaluation_id"),
}


def runs(source: ServedEvidence, query: QueryParams) -> Json:
    evidence = source.evidence
    given = filled(query)
    context = {"given": given, "statuses": STATUSES, "artifact_notes": artifact_notes(evidence)}
    try:
        selected = selected_runs(source, given)
    except EvidenceError as error:
        return context | {"problem": error}
    part = part_of(selected, query, _RUNS)
    waiting = [run.run_id for run in selected if run.waits]
    return {
        **context,
        **source.kept("totals", frozenset(given.items()), lambda: _totals(selected)),
        "part": part,
        "overviews": [work_overview(evidence, run.run_id) for run in part.rows],
        "waits": [
            (work_overview(evidence, run_id), wait_of(source, run_id))
            for run_id in waiting[: _RUNS if given.get("status") == WAITING else _WAITS]
        ],
    }


def search(source: ServedEvidence, query: QueryParams) -> Json:
    evidence = source.evidence
    given = filled(query)
    context = {"given": given, "statuses": STATUSES}
    if not source.grant.inspection:
        message = f"a trace holds no prompts, programs or payloads to search. {source.way_to_records()}"
        raise EvidenceError("evidence_unavailable", message)
    if "q" not in given:
        return context
    try:
        selected = selected_runs(source, {key: value for key, value in given.items() if key != "q"})
        report, runs_left = search_on(source, given["q"], selected)
    except EvidenceError as error:
        return context | {"problem": error}
    part = part_of(report.hits, query, _RUNS)
    hits = [(hit, work_overview(evidence, hit.run_id), _hit_link(source, hit)) for hit in part.rows]
    return context | {"report": report, "runs_left": runs_left, "part": part, "hits": hits}


def isolation(source: ServedEvidence, query: QueryParams) -> Json:
    return {"part": part_of(source.evidence.isolated, query)}


def _totals(selected: list[RunSummary]) -> Json:
    figures = history(selected[::-1])
    return {
        "history": figures,
        "costs": model_costs(selected),
        "plots": plots(figures["periods"]) if selected else [],
    }


def _hit_link(source: ServedEvidence, hit: SearchHit) -> str:
    collections, key = _PLACES.get(hit.place, ((), ""))
    for collection in collections:
        if found := record_link(source.evidence, hit.run_id, collection, **{key: hit.id}):
            return found
    return link("run", id=hit.run_id)
