"""Rows as a table that fits a given width, and says what it had to leave out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ptclisp import engine

from .terminal import safe

_GAP = 2
_NARROWEST = 16
# Cells that are all one length are ids or times, which are no use cut short.
_LONGEST_ID = 40


class _Column(NamedTuple):
    name: str
    cells: list[str]
    numeric: bool
    natural: int
    least: int


def table(
    rows: Sequence[Mapping[str, Any]],
    width: int,
    *,
    color: bool = False,
    whole: bool = False,
    fold: bool = True,
) -> list[str]:
    """The lines of a table, safe for a terminal. Columns come in the order in which the rows name them.

    To fit, columns that never vary move to a note, then the widest are cut, then the last are dropped.
    Without `fold`, the first step is skipped.
    With `whole`, a table that would have to cut or drop anything has no lines.
    """
    names = dict.fromkeys(name for row in rows for name in row)
    columns = [_column(name, rows, width) for name in names]
    notes = []
    if fold and _span([column.natural for column in columns]) > width and len(rows) > 1:
        same = [c for c in columns if len(set(c.cells)) == 1 and c.natural <= _LONGEST_ID]
        if same and len(same) < len(columns):
            room = width - _span([column.natural for column in columns if column not in same])
            for column in sorted(same, key=lambda c: c.natural):
                if column.cells[0] != "nil" and column.natural + _GAP <= room:
                    room -= column.natural + _GAP
                    same.remove(column)
            columns = [column for column in columns if column not in same]
            notes.append("in every row: " + ", ".join(f"{c.name}={c.cells[0]}" for c in same))
    if whole and _span([column.natural for column in columns]) > width:
        return []
    shown: list[_Column] = []
    hidden = []
    for column in columns:
        if shown and _span([*(c.least for c in shown), column.least]) > width:
            hidden.append(column.name)
        else:
            shown.append(column)
    if hidden:
        notes.append("no room for: " + ", ".join(hidden))

    widths = _share(shown, width)
    header = _line([column.name for column in shown], shown, widths, False)
    rule = (" " * _GAP).join("─" * size for size in widths)
    lines = [paint(header, "1", color), paint(rule, "2", color)] if shown else []
    lines += [_line(cells, shown, widths, color) for cells in zip(*(column.cells for column in shown))]
    for note in notes:
        import textwrap

        wrapped = textwrap.wrap(note, width, subsequent_indent="  ", break_on_hyphens=False, max_lines=4)
        lines += [paint(line, "2", color) for line in wrapped]
    return lines


def paint(text: str, code: str, color: bool = True) -> str:
    """`text` under an SGR code: 1 is bold, 2 dim, 31 to 36 the colours."""
    return f"\x1b[{code}m{text}\x1b[0m" if color else text


def cell_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def clip(text: str, width: int) -> str:
    if cell_width(text) <= width:
        return text
    if text.isascii():
        return text[: width - 1] + "…"
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"


def _column(name: str, rows: Sequence[Mapping[str, Any]], width: int) -> _Column:
    cells = [_cell(row[name], width) if name in row else "" for row in rows]
    kinds = {type(row[name]) for row in rows if row.get(name) is not None}
    name = _cell(name, width)
    natural = max(1, *map(cell_width, (name, *cells)))
    uniform = natural <= _LONGEST_ID and len({*map(len, cells)}) == 1
    least = natural if uniform else max(_NARROWEST, min(len(name), _LONGEST_ID))
    return _Column(name, cells, bool(kinds) and kinds <= {int, float}, natural, min(natural, least, width))


def _cell(value: Any, width: int) -> str:
    return safe(value[: width + 1] if type(value) is str else engine.show(value, width), one_line=True)


def _span(widths: list[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _share(columns: list[_Column], width: int) -> list[int]:
    """Give what room is left to the columns that want the least of it first."""
    widths = [column.least for column in columns]
    order = sorted(range(len(columns)), key=lambda index: columns[index].natural - widths[index])
    for done, index in enumerate(order):
        share = (width - _span(widths)) // (len(order) - done)
        widths[index] = min(columns[index].natural, widths[index] + share)
    return widths


def _line(cells: Sequence[str], columns: list[_Column], widths: list[int], color: bool) -> str:
    parts = []
    for cell, column, width in zip(cells, columns, widths):
        cell = clip(cell, width)
        padding = " " * (width - cell_width(cell))
        cell = paint(cell, "2", color and cell == "nil")
        parts.append(padding + cell if column.numeric else cell + padding)
    return (" " * _GAP).join(parts).rstrip()
