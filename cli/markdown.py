"""A page of the manual, laid out for a terminal."""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

from .screen import Screen
from .terminal import safe

_WIDEST = 110


class _Table(TableElement):
    """A name that is wider than its column goes on below, where Rich would cut it short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _Page(Markdown):
    elements = Markdown.elements | {"table_open": _Table}


def show_markdown(screen: Screen, text: str) -> None:
    console = Console(width=min(screen.width, _WIDEST), color_system="auto" if screen.color else None)
    console.print(_Page(safe(text), hyperlinks=False, code_theme="ansi_dark"))
