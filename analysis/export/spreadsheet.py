"""Rows as CSV that a spreadsheet can open without running any of it."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

# A spreadsheet may trim a cell first, and East Asian versions take the full-width signs too.
_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_FORMULA_CONTROLS = tuple("\t\r\n")


def csv_of_records(records: Sequence[Mapping[str, Any]], columns: Sequence[str] | None = None) -> str:
    """A header, and a line for each record. Unless told, the columns are all the keys, as they are met."""
    if columns is None:
        columns = list(dict.fromkeys(key for record in records for key in record))
    if not columns:
        return ""
    rows = ([record.get(column) for column in columns] for record in records)
    return csv_of_rows([columns, *rows])


def csv_of_rows(rows: Iterable[Iterable[Any]]) -> str:
    """RFC 4180, so each line ends in CRLF: write it as bytes, or with `newline=""`."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def plain_text(value: Any) -> str:
    """Text as it is, nothing for None, a decimal with all its digits, and anything else as JSON."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return format(value, "f")
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=float)


def _cell(value: Any) -> str:
    if isinstance(value, str) and _looks_like_formula(value):
        return "'" + value
    return plain_text(value)


def _looks_like_formula(text: str) -> bool:
    return text.startswith(_FORMULA_CONTROLS) or text.lstrip().startswith(_FORMULA_SIGNS)
