"""Runs over time: outcomes, durations and recorded spend, in periods of a round length."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from ..queries.pages import Json
from ..store.scalars import instant
from ..store.traces.events import RunSummary
from .costs import total_microusd

MAX_PERIODS = 48
_DAY = 86_400
_STEPS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1_800, 3_600, 7_200, 21_600, 43_200)
_STEPS += tuple(days * _DAY for days in (1, 2, 7, 28, 364, 3_640, 364_000))
_LAST_SECOND = (datetime.max - datetime.min) // timedelta(seconds=1)


def history(runs: Sequence[RunSummary]) -> Json:
    """`runs` are oldest first. A period's `from` and `to` select its runs when given as filters."""
    if not runs:
        return {"total": _fold(runs), "period_seconds": None, "periods": []}
    first = _second(runs[0].started)
    last = _second(runs[-1].started)
    step = next(step for step in _STEPS if last // step - first // step < MAX_PERIODS)
    starts = range(first - first % step, last + 1, step)
    cuts = [bisect_left(runs, instant(_text(start)), key=attrgetter("started")) for start in starts]
    periods = [
        {"from": _text(start) + "Z", "to": _text(start + step - 1) + ".999999999Z", **_fold(runs[low:high])}
        for start, low, high in zip(starts, cuts, [*cuts[1:], len(runs)])
    ]
    return {"total": _fold(runs), "period_seconds": step, "periods": periods}


def _fold(runs: Sequence[RunSummary]) -> Json:
    ok = sum([each.status == "ok" for each in runs])
    waiting = sum([each.waits for each in runs])
    states = Counter(map(attrgetter("spend_state"), runs))
    durations = sorted([each.duration_ms for each in runs if each.duration_ms is not None])
    cost = total_microusd(runs)
    return {
        "runs": len(runs),
        "outcomes": {
            "ok": ok,
            "error": len(durations) - ok - waiting,
            "waiting": waiting,
            "open": len(runs) - len(durations),
        },
        "median_ms": _median(durations),
        "p95_ms": percentile(durations, 95),
        "spend_states": {state: count for state, count in states.items() if state},
        "known_cost_microusd": cost.known,
        "cost_microusd": cost.value,
        # Of the priced runs alone. Null, not zero: a cost that nobody measured is not a free run.
        "microunits": sum(map(attrgetter("microunits"), runs)) if states["available"] else None,
    }


def _median(ordered: list[int]) -> int | None:
    """Of an even count, it is halfway between the middle two."""
    middle = len(ordered) // 2
    return round((ordered[middle] + ordered[-1 - middle]) / 2) if ordered else None


def percentile(ordered: list[int], percent: int) -> int | None:
    """By nearest rank, so that it is the duration of a real run."""
    return ordered[(len(ordered) * percent - 1) // 100] if ordered else None


def _second(started: str) -> int:
    return (datetime.fromisoformat(started[:19]) - datetime.min) // timedelta(seconds=1)


def _text(second: int) -> str:
    return (datetime.min + timedelta(seconds=min(second, _LAST_SECOND))).isoformat()
