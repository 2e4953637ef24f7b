"""A short diff of two values, for a person."""

import json
from collections.abc import Iterator
from itertools import groupby, islice
from operator import attrgetter
from os.path import commonprefix
from typing import Any

from ...reports.diffs import DiffLine, line_diff
from ...text import safe

_CONTEXT = 2
_SHOWN_LINES = 60
_BLOCK_LINES = 12
_WIDTH = 200


def difference(recorded: Any, replayed: Any) -> str:
    """A unified diff with a line for each leaf, and for each line of a text, under its path."""
    lines = line_diff(list(_lines(recorded, "")), list(_lines(replayed, "")), _CONTEXT)
    if lines and lines[0].mark == "…":
        del lines[0]
    kept = []
    for _, block in groupby(lines, key=attrgetter("mark")):
        kept += islice(block, _BLOCK_LINES)  # so that a long removal leaves room for what took its place
    kept = kept[:_SHOWN_LINES]
    shown = ["--- recorded", "+++ replayed", *map(_text, kept)]
    if len(kept) < len(lines):
        shown.append("(more differences follow)")
    return "\n".join(shown)


def _text(line: DiffLine) -> str:
    if line.mark == "…":
        return "..."
    return line.mark + _fit(line.text, len(commonprefix([line.text, line.counterpart or ""])))


def _lines(value: Any, path: str) -> Iterator[str]:
    if type(value) is dict and value:
        for key in sorted(value, key=str):
            step = key if type(key) is str and key.replace("-", "_").isidentifier() else repr(key)
            yield from _lines(value[key], f"{path}.{step}" if path else step)
    elif type(value) is list and value:
        for index, item in enumerate(value):
            yield from _lines(item, f"{path}[{index}]")
    elif type(value) is str and "\n" in value:
        yield from (f"{path} | {line}" for line in value.split("\n"))
    elif path:
        yield f"{path}: {json.dumps(value, ensure_ascii=False, default=str)}"


def _fit(line: str, column: int) -> str:
    """A long line keeps its path, and the stretch around the column where it differs."""
    if column > _WIDTH * 3 // 4:
        line = f"{line[: _WIDTH // 4]} ... {line[column - _WIDTH // 4 :]}"
    return safe(line if len(line) <= _WIDTH else line[:_WIDTH] + " ...", one_line=True)
