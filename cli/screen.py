"""A page of results on stdout: headings, wrapped text, tables, values and diffs, all safe for a terminal."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from .tables import clip, paint, table
from .terminal import safe, use_color

if TYPE_CHECKING:
    from ..analysis.reports.diffs import DiffLine

BOLD = "1"
DIM = "2"
RED = "31"
GREEN = "32"
YELLOW = "33"
_DIFF_STYLES = {" ": "", "-": RED, "+": GREEN, "…": DIM}
_UNLIMITED = 10_000
_PROSE = 100
_BLOCK_LINES = 30
BLOCK_CHARS = 3_000
_OUTLINE_LINES = 20_000
_NARROWEST = 20


class Screen:
    """Tables in a pipe are never cut to a width. With `whole`, no text or value is shortened either."""

    def __init__(self, whole: bool = False) -> None:
        self.whole = whole
        self.color = use_color(sys.stdout)
        self.bounded = sys.stdout.isatty() or "COLUMNS" in os.environ
        self.width = max(shutil.get_terminal_size().columns, 40) if self.bounded else _PROSE

    def line(self, text: str = "", style: str = "", indent: int = 0) -> None:
        print(" " * indent + paint(safe(text, one_line=True), style, self.color and bool(style)))

    def heading(self, text: str, style: str = BOLD) -> None:
        print()
        self.text(text, style)

    def text(self, text: str, style: str = "", indent: int = 0) -> None:
        """A sentence, wrapped at its spaces on a terminal."""
        import textwrap

        text = safe(text, one_line=True)
        room = (self.width if self.bounded else _UNLIMITED) - indent
        options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        for line in textwrap.wrap(text, room, subsequent_indent="  ", **options):
            self.line(line, style, indent)

    def block(self, text: str, style: str = "", indent: int = 2, chars: int = BLOCK_CHARS) -> None:
        """Text that has its own lines, such as a program or a prompt."""
        import textwrap

        kept = text if self.whole else "\n".join(text[:chars].split("\n")[:_BLOCK_LINES])
        room = (self.width if self.bounded else _UNLIMITED) - indent
        for line in safe(kept.replace("\r\n", "\n")).expandtabs(4).split("\n"):
            folded = [line] if len(line) <= room else textwrap.wrap(line, room, break_on_hyphens=False)
            for part in folded:
                self.line(part, style, indent if part else 0)
        if len(kept) < len(text):
            self.line(f"… {len(text) - len(kept):,} more characters (--all shows them)", DIM, indent)

    def report(self, text: str, indent: int = 2) -> None:
        """An error's report. The lines under its first hold an excerpt, whose caret must stay in place."""
        first, *rest = text.split("\n")
        self.text(first, indent=indent)
        for line in rest:
            self.line(self.clipped(line, self.width - indent) if self.bounded else line, indent=indent)

    def value(self, value: Any, indent: int = 2) -> None:
        from .pretty import pretty

        chars = sys.maxsize if self.whole else BLOCK_CHARS
        for line in pretty(value, self.width - indent, chars=chars, color=self.color, whole=True).split("\n"):
            print(" " * indent + line)

    def table(self, rows: Sequence[Mapping[str, Any]], styles: Sequence[str] = (), right: str = "") -> None:
        """`styles` has one for each row. `right` names the columns of figures, with spaces between."""
        sizes = {
            name: max(len(name), *(len(row[name]) for row in rows))
            for name in right.split()
            if name in rows[0]
        }
        rows = [
            {
                name.rjust(sizes.get(name, 0)): cell.rjust(sizes[name]) if name in sizes else cell
                for name, cell in row.items()
            }
            for row in rows
        ]
        lines = table(rows, self.width if self.bounded else _UNLIMITED, color=self.color, fold=False)
        for line, style in zip(lines, ["", "", *styles, *[""] * len(lines)]):
            print(paint(line, style, self.color and bool(style)))

    def clipped(self, text: str, width: int) -> str:
        return clip(safe(text[: width + 1], one_line=True), max(width, 2))

    def diff_values(self, old: Any, new: Any, indent: int = 2) -> None:
        """Each value is laid out with one item a line, so that a change in one leaves the rest alike."""
        from ..analysis.reports.diffs import text_diff

        outlines = (islice(_outline(value, self.width - indent - 2), _OUTLINE_LINES) for value in (old, new))
        before, after = map("\n".join, outlines)
        if before == after:
            self.line("They print alike, as far as they can be shown.", DIM, indent)
        self.diff(text_diff(before, after), indent)

    def diff(self, lines: "Sequence[DiffLine]", indent: int = 2) -> None:
        shown = lines if self.whole else lines[: 2 * _BLOCK_LINES]
        for line in shown:
            text = str(line).expandtabs(4)
            self.line(
                text if self.whole else self.clipped(text, BLOCK_CHARS), _DIFF_STYLES[line.mark], indent
            )
        if len(shown) < len(lines):
            self.line(f"… {len(lines) - len(shown):,} more lines (--all shows them)", DIM, indent)


def _outline(value: Any, width: int, key: str = "", margin: str = "") -> Iterator[str]:
    from ptclisp.engine import MAPS, VECTORS, read_entries, read_items, show

    room = width - len(margin)
    text = key + show(value, max(room, _NARROWEST))
    if len(text) <= room or room < _NARROWEST:
        yield margin + text
    elif type(value) in MAPS:
        yield margin + key + "{"
        for name, item in read_entries(value):
            yield from _outline(item, width, show(name, width) + " ", margin + "  ")
        yield margin + "}"
    elif type(value) in VECTORS:
        yield margin + key + "["
        for item in read_items(value):
            yield from _outline(item, width, "", margin + "  ")
        yield margin + "]"
    else:
        yield from (margin + line for line in (key + show(value)).replace("\\n", "\\n\n").split("\n"))
