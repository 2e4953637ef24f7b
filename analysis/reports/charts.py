"""A series of numbers as text, for a terminal. Both charts start at zero, so that heights can be compared."""

import math
from collections.abc import Sequence
from typing import Any

from ..queries.options import invalid

_LEVELS = "▁▂▃▄▅▆▇█"
_EIGHTHS = " ▏▎▍▌▋▊▉"
_BAR_CELLS = 20


def sparkline(values: Sequence[float | None]) -> str:
    """A character for each value, and a space for one that is missing. Only zero has the lowest."""
    steps = _scaled(values, len(_LEVELS) - 1)
    return "".join(" " if step is None else _LEVELS[step] for step in steps)


def bars(values: Sequence[float | None]) -> list[str]:
    drawn = []
    for eighths in _scaled(values, _BAR_CELLS * 8):
        cells, rest = divmod(eighths or 0, 8)
        drawn.append(("█" * cells + _EIGHTHS[rest]).rstrip())
    return drawn


def _scaled(values: Sequence[Any], steps: int) -> list[int | None]:
    for position, value in enumerate(values):
        if value is not None and not (type(value) in (int, float) and 0 <= value < 1e300):
            raise invalid(f"a chart takes numbers from 0 up, and nil. The value at {position} is neither.")
    peak = max(filter(None, values), default=1)
    return [None if value is None else math.ceil(value / peak * steps) for value in values]
