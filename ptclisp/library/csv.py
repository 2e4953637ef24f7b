"""CSV"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..values.access import items_of
from ..values.printer import as_text
from ..values.types import MAPS, Value, keyword
from .declare import Text, builtin
from .output import is_writer, write_to
from .text import joined, texts

_NEWLINES = {keyword("lf"): "\n", keyword("cr+lf"): "\r\n"}
# Python's names for the options that reading and writing share.
_MARKS = {keyword("separator"): "delimiter", keyword("quote"): "quotechar"}
_NEWLINE = keyword("newline")
# What a cell and a row take beside their characters.
_CELL_BYTES = 64
_ROW_BYTES = 80


def _dialect(options: tuple[Value, ...]) -> dict[str, Any]:
    if len(options) % 2:
        raise wrong("options in pairs, such as :separator \\;", options[-1])
    dialect = {"delimiter": ",", "quotechar": '"', "lineterminator": "\n"}
    for option, value in zip(options[::2], options[1::2]):
        if option is _NEWLINE:
            if not any(value is name for name in _NEWLINES):
                raise wrong(":lf or :cr+lf after :newline", value)
            dialect["lineterminator"] = _NEWLINES[value]
        elif not any(option is name for name in _MARKS):
            raise wrong("the option :separator, :quote or :newline", option)
        elif type(value) is not str or len(value) != 1 or value in "\r\n":
            raise wrong(f"one character after {option}", value)
        else:
            dialect[_MARKS[option]] = value
    if dialect["delimiter"] == dialect["quotechar"]:
        raise wrong("a separator that is not the quote", dialect["delimiter"])
    return dialect


def _blocks(rt: Runtime, text: str, separator: str) -> Iterator[list[str]]:
    """The lines, some at a time, once the cells that they may hold are paid for."""
    for match in re.finditer(r"(?s).{1,8192}[^\r\n]*+(?:\r\n?|\n|)", text.removeprefix("\ufeff")):
        block = match.group()
        lines = re.findall(r"[^\r\n]+(?:\r\n?|\n|)|\r\n?|\n", block)
        rt.reserve(_ROW_BYTES * len(lines) + len(block) + _CELL_BYTES * block.count(separator))
        yield lines


@builtin("csv/read-csv csv/parse-csv")
def read_csv(rt: Runtime, text: Text, *options: Value) -> Value:
    """The rows of CSV text, as vectors of strings. Blank lines and a byte order mark are skipped. The options
    are `:separator` and `:quote`.
    (csv/read-csv "a;b\\n1;\\"x;y\\"" :separator \\;) ; => [["a" "b"] ["1" "x;y"]]
    """
    import csv

    dialect = _dialect(options)
    lines = chain.from_iterable(_blocks(rt, text, dialect["delimiter"]))
    reader = csv.reader(lines, strict=True, **dialect)
    rows = []
    start = 1
    try:
        for row in reader:
            start = reader.line_num + 1
            if row:
                rows.append(row)
    except csv.Error as error:
        advice = "A quoted cell must end with a quote, and a quote inside it is written twice."
        message = f"cannot read the row that starts on line {start}: {error}. {advice}"
        raise fault(message, reason="runtime_error") from None
    return rows


@builtin("csv/read-maps")
def read_maps(rt: Runtime, text: Text, *options: Value) -> Value:
    """Each row after the first, as a map from the first row's names. A short row lacks the last keys.
    Spaces around a name are dropped, and so is a row whose cells are all blank.
    (map :unit-price (csv/read-maps "sku,unit_price\\nA,2.50")) ; => ["2.50"]
    """
    header, *rows = read_csv(rt, text, *options) or [[]]
    names = [name.strip() for name in header]
    if len(names) == 1 and not options and re.search(r"[;\t|]", names[0]):
        raise fault("found the one column {}. Name what parts them, as in :separator \\; or \\tab.", names[0])
    if len(set(names)) < len(names):
        raise fault("needs a name of its own for each column, but got {}. Use csv/read-csv.", names)
    maps = []
    for number, row in enumerate(rows, 2):
        rt.charge(4 + len(row))
        if not row[0].strip() and not any(map(str.strip, row)):
            continue
        if len(row) > len(names):
            message = f"found {len(row)} cells in row {number}, under {len(names)} names. Use csv/read-csv."
            raise fault(message, reason="runtime_error")
        maps.append(dict(zip(names, row)))
    return maps


@builtin("csv/write-csv")
def write_csv(rt: Runtime, rows: Value, *options: Value) -> Value:
    """CSV text for vectors of cells. The options are those of `csv/read-csv`, and `:newline :cr+lf`. With
    `*out*` or a `StringWriter` before the rows, the text goes there.
    (csv/write-csv [["a" "b"] [1 "x,y"]]) ; => "a,b\\n1,\\"x,y\\"\\n"
    """
    if not is_writer(rows):
        return _text_of(rt, rt.pace(items_of(rt, rows)), options)
    if not options:
        raise fault("needs the rows after the writer.", reason="arity_error")
    write_to(rt, rows, _text_of(rt, rt.pace(items_of(rt, options[0])), options[1:]))
    return None


class _Echo:
    """Makes `writerow` give its line."""

    def write(self, line: str) -> str:
        return line


def _text_of(rt: Runtime, rows: Iterable[Value], options: tuple[Value, ...]) -> str:
    import csv

    dialect = _dialect(options)
    newline = dialect.pop("lineterminator")
    # Before 3.13, Python quotes only the line breaks that are in the terminator.
    writer = csv.writer(_Echo(), lineterminator="\r\n", **dialect)
    lines = []
    for row in rows:
        if type(row) is str or type(row) in MAPS:
            raise wrong("each row to be a vector, as (map (juxt :a :b) rows) gives", row)
        cells = texts(rt, items_of(rt, row), as_text)
        # Python's writer works in four bytes a character, and may double each quote.
        rt.reserve(_ROW_BYTES + 8 * sum(map(len, cells)))
        lines.append(writer.writerow(cells).removesuffix("\r\n") + newline)
    return joined(rt, lines)
