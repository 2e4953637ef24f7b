"""Cases as a spreadsheet saves them: columns `id`, `input` or `input.KEY`, and `expect` or `expect.KEY`."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.codec import JsonError, decode

from ...kernel.documents.files import MAX_BYTES
from ...kernel.errors import KernelError

_DELIMITERS = ",;\t|"
# The rows in which the header is looked for, since a title may stand above it.
_HEADER_ROWS = 20
_AMBIGUOUS_NUMBER = r"[-+]?\d[\d. \u00a0\u202f']*,[\d,.]*\d|[-+]?\d{1,3}([ \u00a0\u202f']\d{3})+(\.\d+)?"


class ExpectedCell(NamedTuple):
    value: Any
    text: str


def table_rows(text: str, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row as the object that JSON Lines would hold, with its place."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    reader, header = _after_header(text, path)
    while True:
        place = f"{path}:{reader.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            raise _invalid(
                place, f"this is not valid CSV: {error}. See that its quotes are closed."
            ) from None
        if any(cells[len(header) :]):
            raise _invalid(place, "the row has more cells than the header. Quote the cell that was split.")
        if any(cells):
            by_column = dict(zip(header, cells))
            if reader.dialect.delimiter == ";":
                _refuse_grouping_points(by_column, place)
            yield place, _row(by_column, place)


def _after_header(text: str, path: Path) -> tuple[Any, list[str]]:
    """The delimiter is the one under which some row names the columns."""
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for _, cells in zip(range(_HEADER_ROWS), reader):
                header = [_column(cell) for cell in cells]
                if "id" in header and any(name.partition(".")[0] == "input" for name in header):
                    _require_distinct(header, f"{path}:{reader.line_num}")
                    return reader, header
        except csv.Error:
            continue
    raise _invalid(str(path), "no row names the columns id and input. Begin with: id,input,expect")


def _column(cell: str) -> str:
    group, dot, key = cell.strip().partition(".")
    return group.lower() + dot + key if group.lower() in ("id", "input", "expect") else cell.strip()


def _require_distinct(header: list[str], place: str) -> None:
    for name in filter(None, header):
        group, dot, _ = name.partition(".")
        if header.count(name) > 1:
            raise _invalid(place, f"two columns are named {name}. Keep one.")
        if dot and group in ("input", "expect") and group in header:
            raise _invalid(place, f"there is a column {group}, and also {name}. Keep one form.")


def _refuse_grouping_points(cells: dict[str, str], place: str) -> None:
    """Where spreadsheets put semicolons between cells, they write twelve hundred as 1.200."""
    for name, cell in cells.items():
        if name.startswith(("input.", "expect")) and re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})+", cell):
            problem = (
                f"{name} holds {cell}, whose point may mark thousands. Drop it, or end a fraction with 0."
            )
            raise _invalid(place, problem)


def _row(cells: dict[str, str], place: str) -> dict[str, Any]:
    """An empty cell is left out."""
    row: dict[str, Any] = {}
    for name, cell in cells.items():
        if not (name and cell):
            continue
        group, dot, key = name.partition(".")
        if name == "input":
            row[name] = _value(cell, name, place) if cell.startswith("{") else cell
        elif name == "expect":
            row[name] = ExpectedCell(_value(cell, name, place), cell)
        elif dot and group in ("input", "expect"):
            row.setdefault(group, {})[key] = _value(cell, name, place)
        else:
            row[name] = cell
    return row


def _value(cell: str, column: str, place: str) -> Any:
    """JSON if it reads as such, and otherwise text."""
    if cell in ("TRUE", "FALSE", "True", "False"):
        return cell.lower() == "true"
    try:
        return decode(cell)
    except JsonError as error:
        if cell.startswith(("{", "[")):
            problem = f"begins as JSON does, and is none: {error.message}. Mend it"
        elif re.fullmatch(_AMBIGUOUS_NUMBER, cell):
            problem = f"holds {cell}, which may be a number. Write one as 1234.5"
        else:
            return cell
        raise _invalid(place, f'{column} {problem}, or put "quotes" in the cell around text.') from None


def _invalid(place: str, problem: str) -> KernelError:
    return KernelError("cases_invalid", f"{place}: {problem}")
