"""The geometry of the plots. Lengths are percentages, so a plot takes the size of its box."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from ...agents.experiments.intervals import Difference
from ...analysis.queries.pages import Json
from ...analysis.reports.chains import STATUSES
from ...analysis.reports.costs import dollars
from ..reports.words import duration, moment, number

if TYPE_CHECKING:
    from ...agents.experiments import ArmComparison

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


class IntervalBar(NamedTuple):
    """No difference is at 50. With too few cases, there is a `mean` but no `low` or `high`."""

    arm: str
    difference: Difference
    mean: float
    low: float | None
    high: float | None


class IntervalPlot(NamedTuple):
    """`reach` is the difference at either end of the axis."""

    measure: str
    reach: float
    bars: list[IntervalBar]


class Plot(NamedTuple):
    """`legend` maps each series to its name. `peak` labels the top, and is None if there is no data."""

    title: str
    legend: dict[str, str]
    peak: str | None
    width: float
    columns: list[Column]


def plots(periods: list[Json]) -> list[Plot]:
    outcomes = {"good": "ok", "bad": "error", "waiting": "waiting", "unsure": "open"}
    durations = {"median": "median", "tail": "95th percentile"}
    return [
        _plot("Outcomes", periods, outcomes, _outcomes, number),
        _plot("Duration", periods, durations, _durations, duration, stacked=False),
        _cost_plot(periods),
    ]


def interval_plots(comparisons: "Sequence[ArmComparison]") -> list[IntervalPlot]:
    """One for each measure, on which all the arms share a scale."""
    by_measure: dict[str, dict[str, Difference]] = {}
    for comparison in comparisons:
        for measure, difference in comparison.differences.items():
            by_measure.setdefault(measure, {})[comparison.arm] = difference
    return [_interval_plot(measure, differences) for measure, differences in by_measure.items()]


def _interval_plot(measure: str, differences: dict[str, Difference]) -> IntervalPlot:
    reach = max(abs(end or 0) for each in differences.values() for end in (each.mean, each.low, each.high))

    def place(value: float) -> float:
        return round(50 + 50 * value / (reach or 1), 2)

    bars = [
        IntervalBar(
            arm=arm,
            difference=each,
            mean=place(each.mean),
            low=None if each.low is None else place(each.low),
            high=None if each.high is None else place(each.high),
        )
        for arm, each in differences.items()
    ]
    return IntervalPlot(measure, reach, bars)


def _cost_plot(periods: list[Json]) -> Plot:
    """Above what is known of a period's cost, the rest of its column is marked as unknown."""
    plot = _plot("Cost", periods, {"cost": "exact", "unsure": "at least"}, _costs, dollars)
    partial = [column for column in plot.columns if column.period["cost_microusd"] is None]
    for column in partial:
        room = min((bar.top for bar in column.bars), default=100)
        column.bars.append(Bar("unknown", 0, room))
    if not partial:
        return plot
    columns = [
        each._replace(description=each.description + "\nthe whole cost is unknown")
        if each in partial
        else each
        for each in plot.columns
    ]
    return plot._replace(
        legend=plot.legend | {"unknown": "unknown"}, peak=plot.peak or "unknown", columns=columns
    )


def _outcomes(period: Json) -> list[int | None]:
    return [period["outcomes"][status] for status in STATUSES]


def _durations(period: Json) -> list[int | None]:
    return [period["median_ms"], period["p95_ms"]]


def _costs(period: Json) -> list[int | None]:
    """A period is in one series or the other."""
    if period["cost_microusd"] is None:
        return [None, period["known_cost_microusd"] or None]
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
