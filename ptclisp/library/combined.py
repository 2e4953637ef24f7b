"""The functions that `comp`, `juxt`, `partial` and their kin make, and how they work on whole columns."""

from collections.abc import Callable
from typing import Any

from ..runtime.budgets import Runtime
from ..values.types import Code, Function, Value
from .columns import WAYS, Column, at_once, results_of
from .declare import Builtin

# A combination of more functions than this works item by item, however they are nested.
_MOST_STEPS = 16
_TOO_MANY = _MOST_STEPS + 1


class Combined(Function):
    """What the builtin `name` made of these `parts`. `plan(rt, count, calls)` gives its code."""

    __slots__ = ("name", "parts", "plan", "steps")

    def __init__(
        self, name: str, parts: tuple[Value, ...], plan: Callable[[Runtime, int, int], Code]
    ) -> None:
        self.name = name
        self.parts = parts
        self.plan = plan
        # The columns that it makes to work on one.
        self.steps = _steps(parts) if name in _WAYS_BY_NAME else _TOO_MANY

    @property
    def label(self) -> str:
        return self.name

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        rt.charge(8 + count)
        return self.plan(rt, count, calls)


class Planned(Function):
    """A combination of builtins and keywords, such as `(fnil + 0)`, planned once and not at each use."""

    __slots__ = ("combined", "entries")

    def __init__(self, combined: Value) -> None:
        self.combined = combined
        self.entries: dict[int, Code] = {}

    @property
    def label(self) -> str:
        return self.combined.label

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        code = self.combined.entry(rt, count)
        return code if count > 8 else self.entries.setdefault(count, code)


def _steps(parts: tuple[Value, ...]) -> int:
    steps = 1
    for part in parts:
        if type(part) is Planned:
            part = part.combined
        if type(part) not in WAYS or (type(part) is Builtin and not part.fast):
            return _TOO_MANY
        steps += part.steps if type(part) is Combined else 1
    return min(steps, _TOO_MANY)


def _of_combined(rt: Runtime, f: Combined, items: Column) -> Column | None:
    return _WAYS_BY_NAME[f.name](rt, f.parts, items) if f.steps <= _MOST_STEPS else None


def _of_planned(rt: Runtime, f: Planned, items: Column) -> Column | None:
    return at_once(rt, f.combined, items)


def _of_comp(rt: Runtime, functions: tuple[Value, ...], items: Column) -> Column | None:
    column: Column | None = items
    for f in functions[::-1]:
        column = WAYS[type(f)](rt, f, column)
        if column is None:
            break
    return column


def _of_juxt(rt: Runtime, functions: tuple[Value, ...], items: Column) -> Column | None:
    columns = []
    for f in functions:
        column = WAYS[type(f)](rt, f, items)
        if column is None:
            return None
        columns.append(column)
    return rows_of(rt, columns)


def rows_of(rt: Runtime, columns: list[Column]) -> Column:
    """A vector of the first item of each column, one of the second, and so on."""
    rows: Column = []
    rows += map(list, zip(rt.pace(columns[0], 1 + len(columns)), *columns[1:]))
    return rows


def key_columns(rt: Runtime, key: Value, items: Column) -> list[Column] | None:
    """If the key is a `juxt`, a column for each of its functions, so that no vectors need be made.

    One of them may have effects or fail: the others cannot tell when it ran.
    """
    if type(key) is Planned:
        key = key.combined
    if type(key) is not Combined or key.name != "juxt" or len(key.parts) > 8:
        return None
    columns: list[Any] = []
    left = None
    for f in key.parts:
        column = at_once(rt, f, items)
        if column is None:
            if left is not None:
                return None
            left = len(columns)
        columns.append(column)
    if left is not None:
        columns[left] = results_of(rt, key.parts[left], items)
    return columns


_WAYS_BY_NAME = {"comp": _of_comp, "juxt": _of_juxt}
WAYS[Combined] = _of_combined
WAYS[Planned] = _of_planned
