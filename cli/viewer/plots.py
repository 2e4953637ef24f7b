"""The geometry of the plots over time. Lengths are percentages, so a plot takes the size of its box."""

from collections.abc import Callable
from typing import NamedTuple

from ...analysis.queries.pages import Json
from ..reports.words import dollars, duration, moment, number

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
    return [
        _plot("Outcomes", periods, {"good": "ok", "bad": "error", "unsure": "open"}, _outcomes, number),
        _plot(
            "Duration", periods, {"median": "median", "tail": "95th percentile"}, _durations, duration, False
        ),
        _plot("Cost", periods, {"cost": "priced runs"}, lambda period: [period["microunits"]], dollars),
    ]


def unknown_costs(period: Json) -> int:
    """The runs that may have cost more than the sum shows."""
    return period["runs"] - sum(period["spend_states"].get(state, 0) for state in ("available", "empty"))


def _outcomes(period: Json) -> list[int | None]:
    return list(period["outcomes"].values())


def _durations(period: Json) -> list[int | None]:
    return [period["median_ms"], period["p95_ms"]]


def _plot(
    title: str,
    periods: list[Json],
    legend: dict[str, str],
    values: Callable[[Json], list[int | None]],
    label: Callable[[int], str],
    stacked: bool = True,
) -> Plot:
    rows = [values(period) for period in periods]
    tops = [
        [sum(filter(None, row[: n + 1])) if stacked else row[n] or 0 for n in range(len(row))] for row in rows
    ]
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
