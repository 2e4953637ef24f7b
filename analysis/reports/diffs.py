"""The one line diff, which the terminal, the viewer and a replay's report all show."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from .alignment import align

Mark = Literal[" ", "-", "+", "…"]


class DiffLine(NamedTuple):
    """A line of both texts, of the old (`-`) or of the new (`+`); or `…` where equal ones are left out."""

    mark: Mark
    text: str = ""
    counterpart: str | None = None  # the line that it replaces, or that replaces it

    def __str__(self) -> str:
        return f"{self.mark} {self.text}" if self.mark != "…" else "  …"


def text_diff(old: str, new: str) -> list[DiffLine]:
    if old.endswith("\n") and new.endswith("\n"):
        old = old.removesuffix("\n")
        new = new.removesuffix("\n")
    return line_diff(old.split("\n"), new.split("\n"))


def line_diff(old: Sequence[str], new: Sequence[str], context: int = 3) -> list[DiffLine]:
    """The lines that differ, with `context` lines around them. It is empty if none does."""
    lines = _every_line(old, new)
    near: set[int] = set()
    for at, line in enumerate(lines):
        if line.mark != " ":
            near.update(range(max(at - context, 0), min(at + context + 1, len(lines))))
    shown = []
    following = 0
    for at in sorted(near):
        if at > following:
            shown.append(DiffLine("…"))
        shown.append(lines[at])
        following = at + 1
    return shown


def _every_line(old: Sequence[str], new: Sequence[str]) -> list[DiffLine]:
    lines = []
    for differs, stretch in groupby(align(old, new), key=lambda pair: None in pair):
        pairs = list(stretch)
        gone = [old[x] for x, _ in pairs if x is not None]
        come = [new[y] for _, y in pairs if y is not None]
        if differs:
            lines += _marked("-", gone, come)
            lines += _marked("+", come, gone)
        else:
            lines += (DiffLine(" ", text) for text in gone)
    return lines


def _marked(mark: Mark, texts: list[str], others: list[str]) -> list[DiffLine]:
    return [DiffLine(mark, text, others[at] if at < len(others) else None) for at, text in enumerate(texts)]
