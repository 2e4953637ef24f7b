"""A query's value as a document for another program: JSON, CSV or bare text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ptclisp.engine import Value
from ptclisp.errors import LispError
from ptclisp.hints import one_of

from ..columns import in_reading_order
from .failures import ReplRefusal, too_large


class DocumentFormat(NamedTuple):
    """`columns` choose and order those of a CSV. A refusal names none of the keys of a `private` value."""

    name: str
    columns: Sequence[str] | None = None
    private: bool = False

    def render(self, value: Value, most: int) -> bytes:
        """The whole document, with its last line ended. It is refused if longer than `most` bytes."""
        from ptclisp.codec import encode
        from ptclisp.convert import to_json

        try:
            data = to_json(value, most, keep_decimals=self.name != "json")
        except LispError as error:
            if error.reason == "size_exceeded":
                raise too_large(most) from None
            raise _unfit(f"the value was not written. {error.public_message}") from None
        if self.name == "json":
            document = encode(data) + b"\n"
        else:
            text = self._csv(data, most) if self.name == "csv" else _lines(data)
            document = text.encode(errors="replace")
        if len(document) - 1 > most:
            raise too_large(most)
        return document

    def _csv(self, data: Any, most: int) -> str:
        from ...analysis.export.spreadsheet import csv_of_records, csv_of_rows

        rows = _items(data)
        if rows and all(type(row) is list for row in rows):
            if self.columns is None:
                return csv_of_rows(rows)
            if any(len(row) != len(self.columns) for row in rows):
                raise _unfit(f"--columns names {len(self.columns)}, and a row has another number of cells.")
            return csv_of_rows([self.columns, *rows])
        records = _records(rows)
        keys = list(dict.fromkeys(key for record in records for key in record))
        for column in self.columns or ():
            if records and column not in keys:
                hint = "" if self.private else one_of(column, keys, "The keys")
                raise _unfit(f"--columns names {column}, which no row has.{hint}")
        columns = self.columns or in_reading_order(keys)
        # Rows that share no keys make a table far larger than their JSON.
        if len(records) * len(columns) > most:
            raise too_large(most)
        return csv_of_records(records, columns)


def _records(rows: list[Any]) -> list[dict[str, Any]]:
    if all(type(row) is dict for row in rows):
        return rows
    if any(type(row) in (dict, list) for row in rows):
        raise _unfit("the rows of a CSV are all maps, all vectors or all single values, and these are mixed.")
    return [{"value": row} for row in rows]


def _lines(data: Any) -> str:
    from ...analysis.export.spreadsheet import plain_text

    return "".join(plain_text(item).removesuffix("\n") + "\n" for item in _items(data))


def _items(data: Any) -> list[Any]:
    if data is None:
        return []
    return data if type(data) is list else [data]


def _unfit(message: str) -> ReplRefusal:
    return ReplRefusal("evaluation", "result_invalid", message)
