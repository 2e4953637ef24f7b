"""Whether a run's private records cover it. The canonical events alone say what is expected."""

from collections.abc import Mapping

from ...kernel.environment import ROUTES
from ..queries.pages import Json


def overlay(
    run: Json, steps: list[Json], recorded: Mapping[str, bool], *, read_whole: bool, sealed: bool
) -> Json:
    """`steps` are the run's timeline, and `recorded` is `Evidence.recorded_calls`.

    `gaps` names each reason that it is not complete: `open`, `unsealed`, `dropped`, `unread` or `unjoined`.
    `model` and `call` each count the `expected` calls of that kind, and those that are `joined`.
    """
    counts = {kind: {"expected": 0, "joined": 0} for kind in ("model", "call")}
    for step in steps:
        if step["kind"] in counts and step["name"] not in ROUTES:
            answered = recorded.get(step["id"])
            counts[step["kind"]]["expected"] += 1
            # A call that never stopped has no output to record.
            counts[step["kind"]]["joined"] += answered is not None and (answered or not step["stop_sequence"])
    gaps = {
        "open": not run["complete"],
        "unsealed": not sealed,
        "dropped": run["truncated"],
        "unread": not read_whole,
        "unjoined": any(each["joined"] < each["expected"] for each in counts.values()),
    }
    return {"gaps": [name for name, found in gaps.items() if found], **counts}
