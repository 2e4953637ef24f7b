"""Whether a run's private records cover it. The canonical events alone say what is expected."""

from collections.abc import Mapping
from typing import NamedTuple

from ...kernel.recording.vocabulary import ROUTE_NAMES
from ..queries.pages import Json
from .timeline import Step


class CallCoverage(NamedTuple):
    """How many calls should have left records, and how many of them did."""

    expected: int
    joined: int


class Overlay(NamedTuple):
    """`gaps` names each reason that it is not complete: open, unsealed, dropped, unread or unjoined."""

    gaps: list[str]
    model: CallCoverage
    call: CallCoverage


def overlay(
    run: Json, steps: list[Step], recorded: Mapping[str, bool], *, read_whole: bool, sealed: bool
) -> Overlay:
    """`steps` are the run's timeline, and `recorded` is `Evidence.recorded_calls`."""
    model = _coverage([step for step in steps if step.kind == "model"], recorded)
    call = _coverage(
        [step for step in steps if step.kind == "call" and step.name not in ROUTE_NAMES], recorded
    )
    gaps = {
        "open": not run["complete"],
        "unsealed": not sealed,
        "dropped": run["truncated"],
        "unread": not read_whole,
        "unjoined": model.joined < model.expected or call.joined < call.expected,
    }
    return Overlay([name for name, found in gaps.items() if found], model, call)


def _coverage(calls: list[Step], recorded: Mapping[str, bool]) -> CallCoverage:
    joined = 0
    for step in calls:
        # A call that never stopped has no output to record.
        if step.id and step.id in recorded and (recorded[step.id] or not step.stop_sequence):
            joined += 1
    return CallCoverage(len(calls), joined)
