"""What each page asks of the read model. A function's name is its template's."""

import re
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from ptclisp.codec import encode

from ...analysis.queries.collections import COLLECTIONS
from ...analysis.queries.options import invalid
from ...analysis.queries.pages import Json
from ...analysis.reports import comparison
from ...analysis.reports.costs import CostReport, model_costs
from ...analysis.reports.lookup import moment
from ...analysis.reports.notes import artifact_notes
from ...analysis.reports.overview import overview
from ...analysis.reports.story import read_story
from ...analysis.store.scalars import is_timestamp
from .plots import plots
from .source import ServedEvidence
from .waterfall import waterfall

_RUNS = 50
_ITEMS = 20
_EVENTS = 100
_ROWS = 250
_SHOWN = {
    "work": lambda step: not step.routine,
    "all": lambda step: True,
    "failed": lambda step: step.failed or step.is_open,
}


class Part(NamedTuple):
    """One page of a list that is held whole."""

    rows: list[Any]
    number: int
    last: int
    total: int


def runs(source: ServedEvidence, query: QueryParams) -> Json:
    evidence = source.evidence
    given = _given(query)
    cursor = given.pop("cursor", None)
    filters = _run_filters(given, source)
    page = evidence.runs(filters, view="full", limit=_RUNS, cursor=cursor)

    def totals() -> tuple[Json, Json, CostReport]:
        return (
            evidence.history(filters),
            evidence.counters(filters),
            model_costs(evidence.work(**filters)),
        )

    history, counters, costs = source.kept("totals", encode(filters), totals)
    return {
        "artifact_notes": artifact_notes(evidence),
        "given": given,
        "cursor": cursor,
        "page": page,
        "overviews": [overview(evidence.trace(item["run_id"]), item) for item in page["items"]],
        "history": history,
        "counters": counters,
        "costs": costs,
        "plots": plots(history["periods"]) if history["periods"] else [],
    }


def isolation(source: ServedEvidence, query: QueryParams) -> Json:
    return {"part": _part(source.evidence.isolated, query)}


def run(source: ServedEvidence, query: QueryParams) -> Json:
    view = source.run(query.get("id", ""))
    show = query.get("show", "work")
    if show not in _SHOWN:
        raise invalid(f"show must be one of: {', '.join(_SHOWN)}.")
    steps = list(filter(_SHOWN[show], view.steps))
    part = _part(steps, query)
    evidence = source.evidence
    run_id = view.run["run_id"]
    context = {
        "view": view,
        "run": view.run,
        "show": show,
        "part": part,
        "waterfall": waterfall(part.rows, view.steps, zoom=part.last > 1),
        "failed_programs": sum(step.failed for step in view.steps if step.is_program),
        "annotations": [step for step in view.steps if step.kind == "annotation"],
        "ending": view.steps[-1].data if view.steps and view.steps[-1].kind == "end" else None,
    }
    if view.recorded is not None:
        context["programs"] = {
            step.sequence: item["source"]
            for step in part.rows
            if step.is_program
            for item in evidence.items(run_id, "generated_sources", evaluation_id=step.id)
        }
        context["result"] = evidence.open(run_id)["result"]
        for name in ("execution_errors", "explicit_failure_values"):
            context[name] = evidence.read(run_id, collection=name, limit=_ITEMS)["items"]
    return context


def read(source: ServedEvidence, query: QueryParams) -> Json:
    view = source.run(query.get("id", ""))
    given = _given(query)
    page = _read(source, query)
    return {
        "view": view,
        "run": view.run,
        "collection": given["collection"],
        "cursor": given.pop("cursor", None),
        "given": given | {"id": view.run["run_id"]},
        "filters": COLLECTIONS[given["collection"]].filters,
        "page": page,
    }


def compare(source: ServedEvidence, query: QueryParams) -> Json:
    ids = [each.strip() for each in query.getlist("id")]
    if len(ids) != 2 or not all(ids):
        raise invalid("choose exactly two runs to compare.")
    views = [source.run(each) for each in ids]
    ids = [view.run["run_id"] for view in views]
    compared = source.kept("comparison", tuple(ids), lambda: _compared(source, ids))
    only_differences = query.get("show") == "differences"
    rows = [row for row in compared.rows if not (only_differences and row.state == "same")]
    return {
        "ids": ids,
        "views": views,
        "compared": compared,
        "only_differences": only_differences,
        "part": _part(rows, query),
    }


def _compared(source: ServedEvidence, ids: list[str]) -> comparison.RunComparison:
    a, b = (read_story(source.evidence, each) for each in ids)
    return comparison.compare(a, b, routine=False)


def _open(source: ServedEvidence, query: QueryParams) -> Json:
    return source.evidence.open(source.run_id(query.get("id", "")))


def _read(source: ServedEvidence, query: QueryParams) -> Json:
    options: Json = _given(query)
    for key in options.keys() & {"input_sequence", "request_id", "limit"}:
        options[key] = _integer(options[key])
    options.setdefault("limit", _EVENTS if options.get("collection") == "activity" else _ITEMS)
    options.pop("id", None)
    return source.evidence.read(source.run_id(query.get("id", "")), options)


def _given(query: QueryParams) -> dict[str, str]:
    """A form sends its blank fields too."""
    return {key: value.strip() for key, value in query.items() if value.strip()}


def _run_filters(given: dict[str, str], source: ServedEvidence) -> Json:
    filters: Json = dict(given)
    now = source.captured  # if it moved between pages, `7d` would be another query than its cursor's
    if "run_id" in given:
        filters["run_id"] = source.run_id(given["run_id"])
    if "tags" in given:
        pairs = [each.partition("=") for each in given["tags"].replace(",", " ").split()]
        if not all(key and value for key, _, value in pairs):
            raise invalid("write tags as KEY=VALUE, such as mode=agent cohort=baseline.")
        filters["tags"] = {key: value for key, _, value in pairs}
        if len(filters["tags"]) < len(set(pairs)):
            raise invalid("a run has one value for each tag, so give each key once.")
    for key in given.keys() & {"from", "to"}:
        try:
            filters[key] = (
                given[key] if is_timestamp(given[key]) else moment(given[key], end=key == "to", now=now)
            )
        except ValueError as error:
            raise invalid(f"{key}: {error}.") from None
    return filters


def _part(rows: list[Any], query: QueryParams) -> Part:
    number = _integer(query.get("page", "1"))
    last = max(1, -(-len(rows) // _ROWS))
    if type(number) is not int or not 1 <= number <= last:
        raise invalid(f"page must be a number from 1 to {last:,}.")
    return Part(rows[(number - 1) * _ROWS : number * _ROWS], number, last, len(rows))


def _integer(text: str) -> int | str:
    return int(text) if re.fullmatch("[0-9]{1,18}", text) else text


PAGES = {"": runs, "isolation": isolation, "run": run, "read": read, "compare": compare}
DOCUMENTS = {"run.json": _open, "read.json": _read}
