"""A value laid out for a person: to a width, within a budget, with lists of maps as tables."""

import re
import textwrap
from typing import Any

from ptclisp.engine import COLLECTIONS, MAPS, VECTORS, Keyword, Value, read_entries, read_items, show

from .columns import in_reading_order
from .tables import cell_width, paint, table
from .terminal import safe

DEFAULT_CHARS = 12_000
_NARROWEST = 12
_MOST_ROWS = 100
_MOST_COLUMNS = 60
# So few rows read better as maps than as a table with parts left out.
_FEW_ROWS = 3
_TOKEN = r'("(?:[^"\\]|\\.)*"?)|(:[^\s\]}]+)|(?<![^\s\[{])(-?\d[\d.E-]*|nil|true|false)(?![^\s\]}])'
_HASH = r"(?:sha256:)?[0-9a-f]{64}"
_STRING_COLOR = "32"
_COLORS = {1: _STRING_COLOR, 2: "33", 3: "36"}  # by the group of _TOKEN that matched


def pretty(
    value: Value, width: int, *, chars: int = DEFAULT_CHARS, color: bool = False, whole: bool = False
) -> str:
    """Text that is safe for a terminal, of about `chars` characters at most. Every omission is marked.

    With `whole`, rows become a table only if it has room for all that they hold.
    """
    return "\n".join(_Layout(chars, color, whole).lines(value, max(width, _NARROWEST), 0))


class _Layout:
    def __init__(self, chars: int, color: bool, whole: bool) -> None:
        self.left = chars
        self.color = color
        self.whole = whole

    def lines(self, value: Value, width: int, depth: int) -> list[str]:
        kind = type(value)
        flat = None if depth < 2 and _has_lines(value, depth) else self.flat(value, width)
        may_be_table = kind in VECTORS and (depth == 0 or (depth == 1 and flat is None))
        rows = self.rows(read_items(value), width) if may_be_table else []
        if rows:
            return rows
        if kind is str and flat is None:
            return self.text(value, width, depth)
        if flat is not None:
            return [self.spend(flat)]
        if kind not in COLLECTIONS or width < _NARROWEST:
            limit = max(width - 3, _NARROWEST) if kind in COLLECTIONS else max(self.left, 40)
            return [self.spend(safe(show(value, limit)))]
        if kind in MAPS:
            return _enclose("{", self.entries(read_entries(value), width - 2, depth), "}")
        if kind not in VECTORS:
            return _enclose("#{", self.items(read_items(value), width - 3, depth), "}")
        return _enclose("[", self.items(read_items(value), width - 2, depth), "]")

    def flat(self, value: Value, width: int) -> str | None:
        """The value on one line, if it fits there."""
        text = safe(show(value, max(width, 1)))
        return text if len(text) <= width and cell_width(text) <= width else None

    def entries(self, entries: list[Value], width: int, depth: int) -> list[str]:
        lines: list[str] = []
        for index, (key, value) in enumerate(entries):
            if self.left <= 0:
                return [*lines, self.more(len(entries) - index, "keys")]
            name = safe(show(key, width))
            used = cell_width(name) + 1
            name = self.spend(name)
            if self.flat(value, width - used) is not None and (depth or not _has_lines(value, 1)):
                lines.append(f"{name} {self.lines(value, width - used, depth + 1)[0]}")
            else:
                lines += [name, *(" " + line for line in self.lines(value, width - 1, depth + 1))]
        return lines

    def items(self, items: list[Value], width: int, depth: int) -> list[str]:
        """Plain values share lines; a collection starts its own."""
        lines: list[str] = []
        room = 0
        for index, item in enumerate(items):
            if self.left <= 0:
                return [*lines, self.more(len(items) - index, "items")]
            flat = None if type(item) in COLLECTIONS else self.flat(item, width)
            if flat is None:
                lines += self.lines(item, width, depth + 1)
                room = 0
            elif cell_width(flat) < room:
                lines[-1] += " " + self.spend(flat)
                room -= cell_width(flat) + 1
            else:
                lines.append(self.spend(flat))
                room = width - cell_width(flat)
            self.left -= width // 16  # so that a long list of small numbers does not fill many screens
        return lines

    def text(self, value: str, width: int, depth: int) -> list[str]:
        """A string with its own line breaks, since it is often a program or a prompt."""
        kept = value[: max(self.left // (2 if depth else 1), 40)]
        self.left -= len(kept)
        parts = [safe(show(part))[1:-1] for part in kept.split("\n")]
        parts[0] = '"' + parts[0]
        parts[-1] += '"' if len(kept) == len(value) else "…"
        lines = [paint(line, _STRING_COLOR, self.color) for part in parts for line in _wrap(part, width)]
        return lines if len(kept) == len(value) else [*lines, self.more(len(value) - len(kept), "characters")]

    def rows(self, items: list[Value], width: int) -> list[str]:
        """The lines of a table, or none if these items are better shown another way."""
        count = max(2, min(self.left // min(width, 120), len(items) if self.whole else _MOST_ROWS))
        if not items or not _are_rows(items, count):
            return []
        rows = [{_label(key): value for key, value in read_entries(item)} for item in items[:count]]
        bulky = {name for row in rows for name, value in row.items() if _is_bulky(value)}
        names = in_reading_order(dict.fromkeys(name for row in rows for name in row))
        names.sort(key=lambda name: name in bulky)
        rows = [{name: row[name] for name in names if name in row} for row in rows]
        lines = table(rows, width, color=self.color, whole=self.whole or len(items) <= _FEW_ROWS)
        self.left -= len(lines) * min(width, 120) // 2
        return [*lines, self.more(len(items) - count, "rows")] if lines and len(items) > count else lines

    def more(self, count: int, what: str) -> str:
        return paint(f"… {count:,} more {what.removesuffix('s') if count == 1 else what}", "2", self.color)

    def spend(self, text: str) -> str:
        self.left -= len(text) + 1
        return re.sub(_TOKEN, lambda m: paint(m[0], _COLORS[m.lastindex or 1]), text) if self.color else text


def _has_lines(value: Value, depth: int) -> bool:
    """Whether this is text of several lines, or the outermost map and holds some."""
    if depth == 0 and type(value) is dict:
        return any(_has_lines(item, 1) for item in value.values())
    return type(value) is str and "\n" in value


def _are_rows(items: list[Value], count: int) -> bool:
    """Whether these are maps that have enough of their keys in common to read as a table."""
    if not all(type(item) in MAPS for item in items):
        return False
    sample = [read_items(item) for item in items[:count]]
    if not all(keys and all(type(key) in (str, Keyword) for key in keys) for keys in sample):
        return False
    names = {_label(key) for keys in sample for key in keys}
    distinct = all(len({*map(_label, keys)}) == len(keys) for keys in sample)
    return distinct and len(names) <= min(_MOST_COLUMNS, 2 * max(map(len, sample), default=0))


def _is_bulky(value: Value) -> bool:
    """A collection or a hash, of which a cell shows little that is of use."""
    return type(value) in COLLECTIONS or (type(value) is str and bool(re.fullmatch(_HASH, value)))


def _label(key: Any) -> str:
    return key if type(key) is str else key.name


def _enclose(opener: str, lines: list[str], closer: str) -> list[str]:
    first, *rest = lines or [""]
    lines = [opener + first, *(" " * len(opener) + line for line in rest)]
    lines[-1] += closer
    return lines


def _wrap(text: str, width: int) -> list[str]:
    """Break at spaces only: the terminal folds a long cursor or hash so that it can still be copied."""
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [text]
