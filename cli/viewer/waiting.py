"""What an unfinished run waits for, from its journal, and what to type so that it goes on."""

from itertools import islice
from typing import NamedTuple

from ...analysis.reports.chains import WAITING
from ...analysis.reports.overview import Overview
from ...analysis.reports.timeline import timeline
from ...kernel.errors import KernelError
from ..waiting.calls import call_lines
from ..waiting.way_on import commands, in_python
from .run_view import MAX_EVENTS
from .source import ServedEvidence


class Wait(NamedTuple):
    """Each of the `calls` is its text. Among the lines of the `way_on`, those to type are indented."""

    calls: list[str]
    way_on: list[str]


def wait_of(source: ServedEvidence, run_id: str) -> Wait | None:
    """None if it cannot be resumed, or its journal is out of reach. Arguments need the private grant."""
    try:
        history = source.journals.history(run_id) if source.journals else None
    except KernelError:
        return None
    if history is None or history.run_id != run_id:
        return None
    if history.status not in ("waiting", "interrupted") or not history.is_resumable:
        return None
    grant = source.grant
    pending = history.pending()
    options = ["--project", grant.project] if grant.project else []
    return Wait(
        calls=["\n".join(call_lines(call, arguments=grant.private)) for call in pending],
        way_on=in_python(history) or commands(run_id, pending, options),
    )


def error_count(source: ServedEvidence, run: Overview) -> int:
    """A trace counts among its errors the steps that a wait cut short, and these are taken off."""
    if run.status != WAITING:
        return run.item["error_count"]

    def count() -> int:
        steps = timeline(islice(source.evidence.items(run.run_id, "activity"), MAX_EVENTS))
        cut_short = sum(step.status == WAITING and step.data.get("status") == "error" for step in steps)
        return run.item["error_count"] - cut_short

    return source.kept("errors", source.evidence.trace(run.run_id).digest, count)
