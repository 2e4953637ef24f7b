"""Two selections of runs, side by side. These are plain figures, with no claim that a difference is real."""

from typing import TYPE_CHECKING, NamedTuple

from ..store.traces.events import RunSummary
from .costs import Amount
from .row_reading import read_kinds, read_rows
from .tallies import group_of

if TYPE_CHECKING:
    from ..evidence import Evidence


class CohortMeasure(NamedTuple):
    """`change` is `b` less `a`. A figure is None if there is nothing to take it from, or it is not known."""

    measure: str
    a: float | None
    b: float | None
    change: float | None


def compare_cohorts(evidence: "Evidence", a: list[RunSummary], b: list[RunSummary]) -> list[CohortMeasure]:
    second = _measures(evidence, b)
    rows = []
    for measure, before in _measures(evidence, a).items():
        after = second[measure]
        change = None if before is None or after is None else round(after - before, 4)
        rows.append(CohortMeasure(measure, before, after, change))
    return rows


def _measures(evidence: "Evidence", selected: list[RunSummary]) -> dict[str, float | None]:
    runs = group_of({}, read_rows(evidence, "runs", selected))
    call_rows, program_rows = read_kinds(evidence, ("calls", "programs"), selected)
    calls = group_of({}, call_rows)
    programs = group_of({}, program_rows)
    cost = runs.cost

    def each(total: Amount) -> float | None:
        return round(total.known / runs.size, 2) if runs.size and total.exact else None

    return {
        "runs": runs.size,
        "failure_rate": runs.failure_rate,
        "median_ms": runs.median_ms,
        "p95_ms": runs.p95_ms,
        "turns_per_run": cost and each(Amount(cost.calls)),
        "programs_per_run": each(Amount(programs.size)),
        "program_failure_rate": programs.failure_rate,
        "calls_per_run": each(Amount(calls.size)),
        "call_failure_rate": calls.failure_rate,
        "input_per_run": cost and each(cost.input_tokens),
        "output_per_run": cost and each(cost.output_tokens),
        "microusd_per_run": cost and each(cost.microusd),
    }
