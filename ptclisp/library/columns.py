"""Calling a function on each item of a list.

A keyword, a set, a builtin or a combination of them can often work on the whole *column* of items at once,
with no call for each. It does so only while it has no effect and cannot fail, and gives None at the first
item that might. Nothing has happened by then, so the function is called on one item after another instead.

Results are gathered in a named list, never a comprehension: that is where live memory is looked for.
"""

from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from ..runtime.budgets import Runtime
from ..values.access import caller, field_reader, get
from ..values.keys import PLAIN_INTEGERS
from ..values.types import Code, Function, Keyword, Set, Table, Value
from .builtin_loops import column_loop
from .declare import Builtin
from .kinds import KEYWORD, LIST
from .shortcuts import NAMES, Shortcut

Column = list[Value]
# Takes the function and a column of no more than `rt.stride` items.
ColumnWay = Callable[[Runtime, Any, Column], Column | None]

# From this length on, it pays to set up a loop in C.
_MANY = 6


class Mapped(Function):
    """Stands for a function that has been called on each item already. Only `results_of` can use it.

    The compiler passes it to `sort-by` and its kin, after running a literal function as a loop.
    """

    __slots__ = ("results",)

    def __init__(self, results: Column) -> None:
        self.results = results


def results_of(rt: Runtime, f: Value, items: Column, is_key: bool = False) -> Column:
    """f of each item. A key may also be the name of a field."""
    kind = type(f)
    if kind is Mapped:
        return f.results
    if kind in WAYS:
        results = WAYS[kind](rt, f, items) if len(items) <= rt.stride else at_once(rt, f, items)
        if results is not None:
            return results
    code = field_reader(f) if kind is str and is_key else caller(rt, f, 1, len(items))
    return map_(rt, code, rt.pace(items, 2))


def map_(rt: Runtime, code: Code, items: Iterable[Value]) -> Column:
    results = []
    for item in items:
        results.append(code(rt, item))
    return results


def at_once(rt: Runtime, f: Value, items: Column) -> Column | None:
    """f of each item, or None if it has to be called on them one by one."""
    way = WAYS.get(type(f))
    if way is None:
        return None
    if len(items) <= rt.stride:
        return way(rt, f, items)
    results: Column = []
    while batch := items[len(results) : len(results) + rt.stride]:
        part = way(rt, f, batch)
        if part is None:
            return None
        results += part
    return results


def at_once_across(rt: Runtime, f: Value, columns: list[Column]) -> Column | None:
    """Likewise with an argument from each of several columns of one length."""
    loop = column_loop(f, len(columns)) if type(f) is Builtin and f.fast else None
    return loop(rt, rt.pace(columns[0], 1 + len(columns)), *columns[1:]) if loop else None


def _of_builtin(rt: Runtime, f: Builtin, items: Column) -> Column | None:
    loop = column_loop(f, 1) if f.fast else None
    if not loop:
        return None
    rt.fuel = room = rt.fuel - 2 * len(items)
    if room < 0:
        rt.refuel()
    return loop(rt, items)


def field_column(rt: Runtime, key: Keyword, rows: Column) -> Column | None:
    rt.fuel = room = rt.fuel - len(rows)
    if room < 0:
        rt.refuel()
    if len(rows) >= _MANY and type(rows[0]) is dict and (column := _column_of_table(key, rows)):
        return column
    column = []
    if len(key.others) == 1:
        name = key.name
        for row in rows:
            if type(row) is not dict:
                return None
            column.append(row[key] if key in row else row.get(name))
        return column
    name, snake_key, snake_name = key.others
    for row in rows:
        if type(row) is not dict:
            return None
        if key in row:
            column.append(row[key])
        elif name in row:
            column.append(row[name])
        else:
            column.append(row[snake_key] if snake_key in row else row.get(snake_name))
    return column


def _column_of_table(key: Keyword, rows: Column) -> Column | None:
    """For rows that all spell the key alike: as a program does, or else as a host does."""
    try:
        if key in rows[0]:
            return [*map(itemgetter(key), rows)]
        name = key.name
        column = [row[name] for row in rows if type(row) is dict and key not in row]
    except (KeyError, TypeError):
        return None
    return column if len(column) == len(rows) else None


NAMES["field_column"] = field_column
# For `(map :field rows)`.
OF_FIELD = Shortcut(
    [KEYWORD, LIST],
    "r",
    when="len({1}) <= rt.stride and (r := field_column(rt, {0}, {1})) is not None",
    gives=LIST,
    may_call=True,
)


def _of_set(rt: Runtime, coll: Set, items: Column) -> Column | None:
    members = coll.members.data if type(coll.members) is Table else coll.members
    if members is None:  # an outdated version
        return None
    rt.charge(len(items))
    column = []
    for item in items:
        kind = type(item)
        if kind is str or kind is Keyword or (kind is int and abs(item) < PLAIN_INTEGERS) or item is None:
            column.append(item if item in members else None)
        else:
            return None
    return column


def _of_map(rt: Runtime, coll: dict[Any, Value], keys: Column) -> Column | None:
    rt.charge(2 * len(keys))
    column = []
    for key in keys:
        kind = type(key)
        if kind is str or kind is Keyword or kind is int or key is None:
            column.append(coll[key] if key in coll else get(rt, coll, key))
        else:
            return None
    return column


# By the type of the function. `combinators` adds its own.
WAYS: dict[type, ColumnWay] = {Builtin: _of_builtin, Keyword: field_column, Set: _of_set, dict: _of_map}
