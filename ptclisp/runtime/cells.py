"""Reading and writing the cells behind atoms, volatiles, transients and delays.

Only the evaluation that made a cell writes to the cell itself. Any later one writes to `shared.cells`, a
table that goes into its `State` beside its definitions. So the two commit or roll back together, and runs
that share a component's atom never see each other's changes.

Under `pmap`, an item that touches a cell from outside it first waits for the items before it to end. So no
change is lost or made twice, and they come in the order that `map` would give, on every run.
"""

import sys
from typing import TypeVar

from ..values.types import Cell, Value
from .budgets import Runtime

C = TypeVar("C", bound=Cell)


def new_cell(rt: Runtime, kind: type[C], value: Value) -> C:
    rt.charge(1)
    return kind(value, rt.owner, rt.keeper)


def read_cell(rt: Runtime, cell: Cell) -> Value:
    if cell.keeper is rt.keeper:
        return cell.value
    if rt.wait_turn is not None:
        rt.wait_turn(rt, cell.keeper)
    if cell.owner is rt.owner:
        return cell.value
    rt.shared.cells_read.add(cell)
    return rt.shared.cells.get(cell, cell.value)


def extend_text(rt: Runtime, cell: Cell, more: str) -> str | None:
    """Add to the text in a cell without copying it, and give the whole. None if something else holds it."""
    # The other reference is that of `getrefcount` itself.
    if cell.keeper is not rt.keeper or type(cell.value) is not str or sys.getrefcount(cell.value) > 2:
        return None
    if cell.value.isascii() and not more.isascii():
        rt.reserve_text(len(cell.value), [more])
    rt.reserve(4 * len(more))
    # CPython extends a string in place if one local variable alone holds it.
    text = cell.value
    cell.value = None
    text += more
    cell.value = text
    rt.met_text(len(text))
    return text


def write_cell(rt: Runtime, cell: Cell, value: Value) -> Value:
    if cell.keeper is not rt.keeper and rt.wait_turn is not None:
        rt.wait_turn(rt, cell.keeper)
    if cell.owner is rt.owner:
        cell.value = value
    else:
        rt.shared.cells[cell] = value
    return value
