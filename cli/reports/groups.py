"""The screen of runs or turns in groups, with a bar for each."""

from ...analysis.reports.charts import bars
from ...analysis.reports.tallies import RowGroup
from ..screen import Screen
from . import words


def show_groups(screen: Screen, groups: list[RowGroup], kind: str) -> None:
    """The bars are of cost where the rows are model turns, and otherwise of the number of runs."""
    if kind == "turns":
        drawn = bars([group.cost.microusd.known if group.cost else None for group in groups])
    else:
        drawn = bars([group.size for group in groups])
    rows = []
    for group, bar in zip(groups, drawn):
        key = {name: "-" if value is None else str(value) for name, value in group.key.items()}
        figures = {
            kind: words.number(group.size),
            "failed": words.number(group.failed),
            "median": words.duration(group.median_ms),
            "p95": words.duration(group.p95_ms),
            "cost": group.cost.text if group.cost else "-",
            " ": bar,
        }
        rows.append(key | figures)
    screen.table(rows, right=f"{kind} failed median p95 cost")
