"""The reports as capabilities, for the `explore` prelude.

`analysis/*` gives evidence as it was recorded, and its contract is fixed. These give what the commands and
the viewer make of it, so that `explore` has nothing to work out. They read no more than `analysis/*` can.
"""

from collections.abc import Callable
from heapq import nlargest
from typing import Any

from ..kernel.capability import Capability
from ..kernel.usage import MODEL_CAPABILITY
from .capabilities import evidence_capability
from .evidence import Evidence
from .queries.options import schema
from .queries.pages import Json
from .reports.charts import bars, sparkline
from .reports.cohorts import compare_cohorts
from .reports.costs import model_costs
from .reports.failures import read_failure
from .reports.lookup import find_run
from .reports.overview import Overview, work_overview
from .reports.row_reading import read_kinds
from .reports.rows import flat, label_column
from .reports.search import search
from .reports.story import read_prints
from .reports.tallies import rows_where, tally
from .reports.timeline import Step, timeline
from .store.traces.events import RunSummary

_ONE_RUN = schema(["run_id"], required=["run_id"])
_SOME_RUNS = {
    "type": "object",
    "properties": {"run_ids": {"type": "array", "items": {"type": "string"}}},
    "required": ["run_ids"],
    "additionalProperties": False,
}
_SELECTION = {
    "type": "object",
    "properties": {"filters": {"type": "object"}, "limit": {"type": "integer", "minimum": 1}},
    "required": ["filters"],
    "additionalProperties": False,
}
_TEXT = {"type": "string"}
_COUNT = {"type": "integer", "minimum": 1}
_MAP = {"type": "object"}
_RUNS = {"oneOf": [_SELECTION, _SOME_RUNS]}


def _takes(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _selected(evidence: Evidence, runs: Json) -> list[RunSummary]:
    """Given by `filters` or by `run_ids`. A chain comes once, as its last run."""
    if "filters" in runs:
        return evidence.work(runs["filters"])[: runs.get("limit")]
    last_ids = dict.fromkeys(map(evidence.chains.last_of, runs["run_ids"]))
    return evidence.chains.pieces(evidence.trace(run_id).run for run_id in last_ids)


def _rows(evidence: Evidence, kind: str, runs: Json, where: Json) -> list[Json]:
    """A flat row for each call, program or turn of these runs."""
    return list(map(flat, rows_where(evidence, kind, _selected(evidence, runs), where, private=True)))


def _tally(evidence: Evidence, kind: str, runs: Json, by: list[str], where: Json) -> list[Json]:
    """Counts, failures, times and costs of rows, in groups."""
    return [group.as_json() for group in tally(evidence, kind, _selected(evidence, runs), by, where)]


def _slowest(evidence: Evidence, runs: Json, count: int) -> list[Json]:
    """The slowest calls of tools and models in these runs."""
    calls, turns = read_kinds(evidence, ("calls", "turns"), _selected(evidence, runs))
    finished = [row for row in (*calls, *turns) if row.ms is not None]
    return [
        {
            "run_id": row.recorded_in,
            "id": row.id,
            "name": getattr(row, "name", MODEL_CAPABILITY),
            "status": row.status,
            "ms": row.ms,
        }
        for row in nlargest(count, finished, key=lambda row: row.ms)
    ]


def _search(evidence: Evidence, text: str, runs: Json, max_hits: int, per_run: int) -> Json:
    """Where the private records of these runs hold a text."""
    report = search(evidence, text, _selected(evidence, runs), max_hits, per_run)
    return {"hits": [hit.as_json() for hit in report.hits], "caveats": report.caveats}


def _compare(evidence: Evidence, a: Json, b: Json) -> list[Json]:
    """Two selections of runs, side by side."""
    return [
        row._asdict() for row in compare_cohorts(evidence, _selected(evidence, a), _selected(evidence, b))
    ]


def _chart(_: Evidence, values: list[Any]) -> Json:
    """Numbers as a sparkline, and as a bar each."""
    return {"sparkline": sparkline(values), "bars": bars(values)}


def _run_id(evidence: Evidence, run_id: str) -> str:
    """The whole ID of the run that an ID's start, latest or failed stands for."""
    return evidence.trace(find_run(evidence, run_id)).run.run_id  # which refuses an isolated run


def _work(evidence: Evidence, filters: Json, limit: int | None = None) -> list[str]:
    """The IDs of the runs that the filters select, newest first, with a resumed chain as its last run."""
    return [run.run_id for run in evidence.work(filters)[:limit]]


def _overviews(evidence: Evidence, run_ids: list[str]) -> list[Json]:
    """How each of these runs ended, and what it cost."""
    return [_overview(work_overview(evidence, run_id)) for run_id in run_ids]


def _costs(evidence: Evidence, runs: Json) -> list[Json]:
    """What each model cost over the chains of these runs, each counted once."""
    report = model_costs(_selected(evidence, runs))
    return [{"name": row.name, "text": row.cost.text, **row.cost.as_json()} for row in report.rows]


def _steps(evidence: Evidence, run_id: str) -> list[Json]:
    """One run's evaluations, calls and other events."""
    return [_step(step) for step in timeline(evidence.items(run_id, "activity"))]


def _failure(evidence: Evidence, run_id: str) -> Json:
    """What went wrong in one run, or in the last run of its chain."""
    run_id = evidence.chains.last_of(run_id)
    opened = evidence.open(run_id)
    run = work_overview(evidence, run_id, opened["run"])
    private = opened["inspection"]["available?"]
    failure = read_failure(evidence, run, timeline(evidence.items(run_id, "activity")), private=private)
    answer = {
        "run": _overview(run),
        "failed_steps": [step.as_json() for step in failure.failed_steps],
        "open_steps": [step.as_json() for step in failure.open_steps],
    }
    if failure.private:
        answer["private"] = failure.private.as_json() | {"prints": read_prints(evidence, run_id)}
    return answer


def _overview(run: Overview) -> Json:
    facts = {
        key: run.item[key] for key in ("run_id", "start_timestamp", "duration_ms", "llm_calls", "truncated")
    }
    cause = run.ending.cause if run.ending else None
    labels = {label_column(key): value for key, value in run.labels.labels.items()}
    if run.labels.name:
        labels["name"] = run.labels.name
    facts |= {"status": run.status, "failure": run.failure, "cause": cause, "cost": run.cost.text}
    return facts | {"labels": labels}


def _step(step: Step) -> Json:
    return {
        "sequence": step.sequence,
        "kind": step.kind,
        "id": step.id,
        "name": step.name,
        "status": step.status,
        "reason": step.reason,
        "limit": step.data.get("limit"),
        "duration_ms": step.duration_ms,
    }


_REPORTS: dict[str, tuple[Callable[..., Any], Json]] = {
    "explore-chart": (_chart, _takes(values={"type": "array"})),
    "explore-compare": (_compare, _takes(a=_RUNS, b=_RUNS)),
    "explore-costs": (_costs, _takes(runs=_RUNS)),
    "explore-failure": (_failure, _ONE_RUN),
    "explore-overviews": (_overviews, _SOME_RUNS),
    "explore-rows": (_rows, _takes(kind=_TEXT, runs=_RUNS, where=_MAP)),
    "explore-run-id": (_run_id, _ONE_RUN),
    "explore-search": (_search, _takes(text=_TEXT, runs=_RUNS, max_hits=_COUNT, per_run=_COUNT)),
    "explore-slowest": (_slowest, _takes(runs=_RUNS, count={"type": "integer"})),
    "explore-steps": (_steps, _ONE_RUN),
    "explore-tally": (_tally, _takes(kind=_TEXT, runs=_RUNS, by={"type": "array"}, where=_MAP)),
    "explore-work": (_work, _SELECTION),
}
CAPABILITY_NAMES = tuple(_REPORTS)
# Those that take the filters of runs.
SELECTING = {
    name
    for name, (_, options) in _REPORTS.items()
    if options is _SELECTION or _RUNS in options["properties"].values()
}


def explore_capabilities(evidence: Evidence) -> list[Capability]:
    """What the `explore` prelude needs beside `analysis_capabilities`."""

    def granted(name: str, report: Callable[..., Any], options: Json) -> Capability:
        def answer(given: Json) -> Any:
            return report(evidence, **given)

        return evidence_capability(evidence, name, answer, options, report.__doc__ or "")

    return [granted(name, report, options) for name, (report, options) in _REPORTS.items()]
