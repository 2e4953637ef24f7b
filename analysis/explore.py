"""The reports as capabilities, for the `explore` prelude.

`analysis/*` gives evidence as it was recorded, and its contract is fixed. These give what the commands and
the viewer make of it, so that `explore` has nothing to work out. They read no more than `analysis/*` can.
"""

from collections.abc import Callable
from typing import Any

from ..kernel.capability import Capability
from .capabilities import evidence_capability
from .evidence import Evidence
from .queries.options import schema
from .queries.pages import Json
from .reports.costs import model_costs
from .reports.failures import read_failure
from .reports.lookup import find_run
from .reports.overview import Overview, work_overview
from .reports.story import read_prints
from .reports.timeline import Step, timeline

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


def _run_id(evidence: Evidence, run_id: str) -> str:
    """The whole ID of the run that an ID's start, latest or failed stands for."""
    return evidence.trace(find_run(evidence, run_id)).run.run_id  # which refuses an isolated run


def _work(evidence: Evidence, filters: Json, limit: int | None = None) -> list[str]:
    """The IDs of the runs that the filters select, newest first, with a resumed chain as its last run."""
    return [run.run_id for run in evidence.work(filters)[:limit]]


def _overviews(evidence: Evidence, run_ids: list[str]) -> list[Json]:
    """How each of these runs ended, and what it cost."""
    return [_overview(work_overview(evidence, run_id)) for run_id in run_ids]


def _costs(evidence: Evidence, run_ids: list[str]) -> list[Json]:
    """What each model cost over the chains of these runs, each counted once."""
    last_ids = dict.fromkeys(map(evidence.chains.last_of, run_ids))
    report = model_costs(evidence.chains.pieces(evidence.trace(run_id).run for run_id in last_ids))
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
    return facts | {"status": run.status, "failure": run.failure, "cause": cause, "cost": run.cost.text}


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
    "explore-costs": (_costs, _SOME_RUNS),
    "explore-failure": (_failure, _ONE_RUN),
    "explore-overviews": (_overviews, _SOME_RUNS),
    "explore-run-id": (_run_id, _ONE_RUN),
    "explore-steps": (_steps, _ONE_RUN),
    "explore-work": (_work, _SELECTION),
}
CAPABILITY_NAMES = tuple(_REPORTS)


def explore_capabilities(evidence: Evidence) -> list[Capability]:
    """What the `explore` prelude needs beside `analysis_capabilities`."""

    def granted(name: str, report: Callable[..., Any], options: Json) -> Capability:
        def answer(given: Json) -> Any:
            return report(evidence, **given)

        return evidence_capability(evidence, name, answer, options, report.__doc__ or "")

    return [granted(name, report, options) for name, (report, options) in _REPORTS.items()]
