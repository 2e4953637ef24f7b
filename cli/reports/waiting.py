"""The end of the screen of a run that has not finished: what it waits for, and how to go on."""

from contextlib import suppress

from ...analysis.locations import Location
from ...analysis.reports.chains import WAITING
from ...analysis.reports.overview import Overview
from ...analysis.running.home_store import home_store
from ...analysis.running.journal.history import History
from ...kernel.errors import KernelError
from ..screen import BOLD, YELLOW, Screen
from ..terminal import say
from ..waiting.calls import call_lines
from ..waiting.way_on import commands, in_python


def show_what_waits(run: Overview, location: Location, project: str | None, *, arguments: bool) -> None:
    history = _history(run.run_id, location)
    screen = Screen()
    style = f"{BOLD};{YELLOW}"
    if history is None:
        if run.status == WAITING:
            screen.heading("It waits for a decision, and its journal was not found from here.", style)
            say(f"Where the journal is, `ptc resume {run.run_id}` shows the calls.")
        return
    if history.run_id != run.run_id:
        screen.heading(f"It was resumed. The last run of its chain is {history.run_id}.", style)
    elif history.is_unfinished:
        pending = history.pending()
        titles = {WAITING: "It waits for a decision", "open": "If it was killed, it can be resumed"}
        screen.heading(titles.get(run.status, "It can be resumed"), style)
        for call in pending:
            say("\n".join(call_lines(call, arguments=arguments)))
        options = ["--project", project] if project else []
        say("\n".join(in_python(history) or commands(run.run_id, pending, options)))


def _history(run_id: str, location: Location) -> History | None:
    """The trace has been shown, and a journal that cannot be reached must not cost that answer."""
    with suppress(KernelError):
        return home_store(location.home).history(run_id) if location.home else None
    return None
