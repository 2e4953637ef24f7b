"""A run's overview, and its tabs."""

from collections.abc import Collection

from starlette.datastructures import QueryParams

from ....analysis.errors import EvidenceError
from ....analysis.queries.collections import COLLECTIONS
from ....analysis.queries.options import not_one_of
from ....analysis.queries.pages import Json
from ....analysis.reports.outline import invocation_of
from ....analysis.reports.overview import work_overview
from ....analysis.reports.recalled import lacks_exception, recalled_exceptions
from ..addresses import filled, integer
from ..paging import part_of, read_page, read_part
from ..run_view import RunView, run_view
from ..source import ServedEvidence
from ..waiting import wait_of
from ..waterfall import waterfall

_ITEMS = 20
_EVENTS = 100
_SHOWN = {
    "work": lambda step: not step.routine,
    "all": lambda step: True,
    "failed": lambda step: step.failed or step.is_open,
}


def run(source: ServedEvidence, query: QueryParams) -> Json:
    evidence = source.evidence
    view = run_view(source, query.get("id", ""))
    run_id = view.overview.run_id
    show = _choice(query, "show", _SHOWN)
    sort = _choice(query, "sort", ("start", "duration"))
    steps = list(filter(_SHOWN[show], view.steps))
    if sort == "duration":
        steps = [step for step in steps if step.duration_ms is not None and step.kind != "agent"]
        steps.sort(key=lambda step: step.duration_ms or 0, reverse=True)
    part = part_of(steps, query)
    annotations = [step for step in view.steps if step.kind == "annotation"]
    context = _frame(source, view) | {
        "show": show,
        "sort": sort,
        "part": part,
        "waterfall": waterfall(part.rows, view.steps, zoom=part.last > 1 and sort == "start"),
        "failed_programs": sum(step.failed for step in view.programs.values()),
        "annotations": sorted(annotations, key=lambda step: step.sequence),
        "agents": len(set(map(invocation_of, annotations)) - {None}),
        "ending": view.steps[-1].data if view.steps and view.steps[-1].kind == "end" else None,
        "wait": None if view.overview.status == "ok" else wait_of(source, run_id),
    }
    if view.recorded is not None:
        context["result"] = evidence.open(run_id)["result"]
        context["sources"] = {
            step.id: item["source"]
            for step in part.rows
            if step.is_program
            for item in evidence.items(run_id, "generated_sources", evaluation_id=step.id)
        }
    return context


def read(source: ServedEvidence, query: QueryParams) -> Json:
    view = run_view(source, query.get("id", ""))
    run_id = view.overview.run_id
    collection = query.get("collection", "")
    if collection not in COLLECTIONS:
        raise not_one_of("collection", collection, COLLECTIONS)
    context = _frame(source, view) | {
        "collection": collection,
        "given": filled(query) | {"id": run_id},
        "filters": COLLECTIONS[collection].filters,
    }
    try:
        answer, part = read_part(source.evidence, run_id, _options(source, run_id, query), query)
    except EvidenceError as error:
        return context | {"problem": error}
    if any(map(lacks_exception, part.rows)):
        context["recalled"] = recalled_exceptions(source.evidence, run_id, collection)
    return context | {"answer": answer, "part": part}


def run_document(source: ServedEvidence, query: QueryParams) -> Json:
    return source.evidence.open(source.run_id(query.get("id", "")))


def read_document(source: ServedEvidence, query: QueryParams) -> Json:
    run_id = source.run_id(query.get("id", ""))
    answer, _ = read_page(source.evidence, run_id, _options(source, run_id, query), query)
    return answer


def _frame(source: ServedEvidence, view: RunView) -> Json:
    """`chain` has the runs after this one too."""
    last = source.evidence.chains.last_of(view.overview.run_id)
    return {"view": view, "run": view.run, "chain": work_overview(source.evidence, last).chain}


def _options(source: ServedEvidence, run_id: str, query: QueryParams) -> Json:
    evidence = source.evidence
    options: Json = filled(query)
    options.pop("id", None)
    collection = options.get("collection")
    is_private = collection in COLLECTIONS and collection != "activity"
    if is_private and not (evidence.has_records(run_id) or evidence.why_left_out(run_id)):
        way_on = source.refusal.message if source.refusal else source.way_to_records()
        raise EvidenceError("evidence_unavailable", f"this tab shows private records. {way_on}")
    for key in options.keys() & {"input_sequence", "request_id", "limit"}:
        options[key] = integer(options[key])
    options.setdefault("limit", _ITEMS if is_private else _EVENTS)
    return options


def _choice(query: QueryParams, key: str, choices: Collection[str]) -> str:
    """The first is the default."""
    chosen = query.get(key, next(iter(choices)))
    if chosen not in choices:
        raise not_one_of(key, chosen, choices)
    return chosen
