"""A short diff of two values, for a person."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any

from ...text import safe

_CONTEXT, _COMPARED_LINES, _SHOWN_LINES, _BLOCK_LINES, _WIDTH = 2, 400, 40, 12, 200


def difference(recorded: Any, replayed: Any) -> str:
    """A unified diff with a line for each leaf, and for each line of a text, under its path."""
    old, new = list(_lines(recorded, "")), list(_lines(replayed, ""))
    # difflib is quadratic, and only the first differences are shown.
    same = next((n for n, (a, b) in enumerate(zip(old, new)) if a != b), min(len(old), len(new)))
    start = max(0, same - _CONTEXT)
    more = old[start + _COMPARED_LINES :] != new[start + _COMPARED_LINES :]
    old, new = old[start : start + _COMPARED_LINES], new[start : start + _COMPARED_LINES]
    groups = list(SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(_CONTEXT))
    shown = ["--- recorded", "+++ replayed"]
    for number, group in enumerate(groups):
        if len(shown) > _SHOWN_LINES:
            more = True
            break
        shown += ["..."] if number else []
        for tag, a, b, c, d in group:
            if tag == "equal":
                shown += (f" {_fit(line, 0)}" for line in old[a:b])
                continue
            gone, come = old[a:b][:_BLOCK_LINES], new[c:d][:_BLOCK_LINES]
            more |= max(b - a, d - c) > _BLOCK_LINES
            columns = [len(commonprefix(pair)) for pair in zip(gone, come)] + [0] * _BLOCK_LINES
            shown += (f"-{_fit(line, column)}" for line, column in zip(gone, columns))
            shown += (f"+{_fit(line, column)}" for line, column in zip(come, columns))
    more |= len(shown) > 2 * _SHOWN_LINES
    return "\n".join(shown[: 2 * _SHOWN_LINES] + ["(more differences follow)"] * more)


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
