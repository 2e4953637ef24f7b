"""The geometry of a run's waterfall, in percentages of the time that the page shows."""

from collections.abc import Sequence
from typing import NamedTuple

from ...analysis.reports.timeline import Step

_AROUND = ("evaluation", "agent")  # these may go on for many pages


class WaterfallBar(NamedTuple):
    step: Step
    left: float
    width: float


class Waterfall(NamedTuple):
    start_ms: int
    end_ms: int
    spans: list[WaterfallBar]


def waterfall(shown: Sequence[Step], steps: list[Step], zoom: bool) -> Waterfall:
    """With `zoom`, the axis covers only these rows: on the whole run's, a page of many would be one line."""
    start = 0
    end = max(map(_end, steps), default=0)
    if zoom:
        start = min(step.start_ms for step in shown)
        end = max(step.start_ms if step.kind in _AROUND else _end(step) for step in shown)
    end = start + max(1, -(-(end - start) // 2)) * 2  # so that the middle is a whole millisecond
    scale = 100 / (end - start)
    spans = []
    for step in shown:
        stop = end if step.is_open else min(end, _end(step))
        left = (step.start_ms - start) * scale
        width = (stop - step.start_ms) * scale
        spans.append(WaterfallBar(step, round(left, 2), max(round(width, 2), 0.2)))
    return Waterfall(start, end, spans)


def _end(step: Step) -> int:
    return step.start_ms + min(step.duration_ms or 0, 2**53)  # a float must be able to hold it
