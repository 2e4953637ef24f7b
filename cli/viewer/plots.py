"""The geometry of the plots over time. Lengths are percentages, so a plot takes the size of its box."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from ...analysis.queries.pages import Json
from ...analysis.reports.costs import dollars
from ..reports.words import duration, moment, number

_MIN_SLOTS = 8  # so that one period is a bar, not a wall


class Bar(NamedTuple):
    series: str
    top: float
    height: float


class Column(NamedTuple):
    period: Json
    left: float
    bars: list[Bar]
    description: str


class Plot(NamedTuple):
    """`legend` maps each series to its name. `peak` labels the top, and is None if there is no data."""

    title: str
    legend: dict[str, str]
    peak: str | None
    width: float
    columns: list[Column]


def plots(periods: list[Json]) -> list[Plot]:
    outcomes = {"good": "ok", "bad": "error", "unsure": "open"}
    durations = {"median": "median", "tail": "95th percentile"}
    return [
        _plot("Outcomes", periods, outcomes, _outcomes, number),
        _plot("Duration", periods, durations, _durations, duration, stacked=False),
        _plot("Cost", periods, {"cost": "exact", "unsure": "at least"}, _costs, dollars),
    ]


def _outcomes(period: Json) -> list[int | None]:
    return list(period["outcomes"].values())


def _durations(period: Json) -> list[int | None]:
    return [period["median_ms"], period["p95_ms"]]


def _costs(period: Json) -> list[int | None]:
    """A period is in one series or the other."""
    if period["cost_microusd"] is None:
        return [None, period["known_cost_microusd"]]
    return [period["cost_microusd"] or None, None]


def _plot(
    title: str,
    periods: list[Json],
    legend: dict[str, str],
    values: Callable[[Json], list[int | None]],
    label: Callable[[int], str],
    stacked: bool = True,
) -> Plot:
    """Each series is drawn from the top of the one before it. Unless `stacked`, its value is its own top."""
    rows = [values(period) for period in periods]
    heights = [[value or 0 for value in row] for row in rows]
    tops = [list(accumulate(row)) for row in heights] if stacked else heights
    peak = max(row[-1] for row in tops)
    slots = max(len(periods), _MIN_SLOTS)
    scale = 100 / (peak or 1)
    margin = (slots - len(periods)) / 2
    columns = []
    for position, (period, row, edges) in enumerate(zip(periods, rows, tops)):
        if period["runs"]:
            bars = [
                Bar(series, round(100 - top * scale, 2), round((top - bottom) * scale, 2))
                for series, bottom, top in zip(legend, [0, *edges], edges)
                if top > bottom
            ]
            facts = [
                f"{name}: {label(value)}" for name, value in zip(legend.values(), row) if value is not None
            ]
            left = round((margin + position) * 100 / slots, 2)
            columns.append(Column(period, left, bars, "\n".join([moment(period["from"]), *facts])))
    measured = any(value is not None for row in rows for value in row)
    return Plot(title, legend, label(peak) if measured else None, round(100 / slots, 2), columns)
