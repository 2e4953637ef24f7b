"""How the facts of a pair of steps differ: as two short values, or as a line diff."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ...analysis.reports.diffs import DiffLine, line_diff, text_diff
from ...analysis.reports.pairing import StepPair
from ..reports.comparison import FACT_NAMES

_SHORT_CHARS = 80
_MAX_LINES = 20_000


class FactChange(NamedTuple):
    """`diff` is None for values that are short enough to stand side by side."""

    name: str
    a: Any
    b: Any
    diff: list[DiffLine] | None


def fact_changes(row: StepPair) -> list[FactChange]:
    changes = []
    for name, (old, new) in row.differences.items():
        diff = None
        if name == "source_hash" and row.a and row.b and row.a.program and row.b.program:
            diff = text_diff(row.a.program["source"], row.b.program["source"])
        elif not (_is_short(old) and _is_short(new)):
            diff = line_diff(list(islice(_lines(old), _MAX_LINES)), list(islice(_lines(new), _MAX_LINES)))
        changes.append(FactChange(FACT_NAMES.get(name, name), old, new, diff))
    return changes


def _is_short(value: Any) -> bool:
    if type(value) is str:
        return len(value) <= _SHORT_CHARS and "\n" not in value
    return type(value) not in (dict, list)


def _lines(value: Any) -> Iterator[str]:
    """With a line for each item, and for each line of a text inside it."""
    if type(value) is str:
        yield from value.split("\n")
        return
    for line in json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True).split("\n"):
        yield from line.replace("\\n", "\\n\n").split("\n")
