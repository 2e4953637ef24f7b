"""What an unfinished run waits for, from its journal, and what to type so that it goes on."""

from typing import NamedTuple

from ...kernel.errors import KernelError
from ..waiting.calls import call_lines
from ..waiting.way_on import commands, in_python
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
