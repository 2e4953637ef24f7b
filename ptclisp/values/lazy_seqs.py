"""Reading lazy sequences.

A `LazySeq` is one cell. Until it is read it holds a step, with the values that the step needs. A step keeps
no state of its own and no runtime, so one that fails can be tried again, and a later program can read on.
"""

from collections.abc import Callable, Iterator
from typing import Any

from ..errors import LispError
from ..runtime.budgets import Budget, Runtime
from .types import LazySeq, Queue, Value
from .vectors import as_list

# What a step gives: the head and tail of its cell, another sequence that it stands for, or None if empty.
Computed = tuple[Value, LazySeq] | LazySeq | None
LazyStep = Callable[..., Any]

# The fuel for a cell with its step, and the Python frames that reading one takes.
_CELL_UNITS = 4
_FRAMES = 4
_blank = object.__new__
_LIMITS = ("timeout", "memory_exceeded")
_STILL_READING = " It was reading all of a lazy sequence. If that has no end, bound it first, as with take."


def later(rt: Runtime, is_endless: bool, step: LazyStep, *state: Any) -> LazySeq:
    """What `step(rt, *state)` gives, once it is read."""
    rt.fuel = room = rt.fuel - _CELL_UNITS
    if room < 0:
        rt.refuel()
    shared = rt.shared
    shared.met_lazy = True
    cell = _blank(LazySeq)  # a third quicker than its constructor
    cell.head = cell.tail = None
    cell.is_endless = is_endless
    cell.pending = step, state
    cell.keeper = rt.keeper
    cell.is_constant = shared.makes_constants
    return cell


def before(head: Value, tail: LazySeq) -> LazySeq:
    return LazySeq(head, tail, tail.is_endless)


def forced(rt: Any, cell: LazySeq) -> LazySeq:
    """The cell, computed. Its `tail` is None if the sequence is empty."""
    if cell.pending is None:
        return cell
    if not isinstance(rt, Runtime):
        raise endless_error()
    rt.shared.met_lazy = True
    rt.calls -= _FRAMES
    if rt.calls < 0:
        return rt.descend(_FRAMES, forced, cell)
    if cell.is_constant:
        cell = _own_copy(rt, cell)
    if rt.wait_turn is not None:
        _await_turn(rt, cell)
    while (pending := cell.pending) is not None:
        rt.fuel = room = rt.fuel - 1
        if room < 0:
            rt.refuel()
        step, state = pending
        made = step(rt, *state)
        if isinstance(made, tuple):
            if cell.pending is pending:  # or else the step itself read this cell
                cell.head, cell.tail = made
                cell.pending = None
            continue
        if made is not None and made.is_constant:
            made = _own_copy(rt, made)
        if made is not None and rt.wait_turn is not None:
            _await_turn(rt, made)
        if cell.pending is not pending:
            continue
        if made is None:
            cell.pending = None
        elif made.pending is None:
            cell.head = made.head
            cell.tail = made.tail
            cell.pending = None
        elif made is not cell:
            # Taking its step over, rather than reading it, lets a filter skip any number of items in a loop.
            cell.pending = made.pending
            made.pending = _itself, (cell,)
    return cell


def _await_turn(rt: Runtime, cell: LazySeq) -> None:
    """The items of a `pmap` compute a sequence from outside them in their order, as they change an atom.

    So each cell is computed once, and by the same item on every run.
    """
    if rt.wait_turn is not None and cell.keeper is not rt.keeper and cell.pending is not None:
        rt.wait_turn(rt, cell.keeper)


def _itself(rt: Runtime, cell: LazySeq) -> LazySeq:
    return cell


def _own_copy(rt: Runtime, constant: LazySeq) -> LazySeq:
    """Runs share the constants of a bundle, and must not see what another computed."""
    copies = rt.shared.memos.setdefault(LazySeq, {})
    if constant not in copies:
        copy = LazySeq(None, None, constant.is_endless)
        copy.pending = constant.pending
        copies[constant] = copy
    return copies[constant]


def one_by_one(rt: Budget, cell: LazySeq) -> Iterator[Value]:
    """The items, each computed when it is asked for."""
    while True:
        rt.charge(2)
        cell = forced(rt, cell)
        if cell.tail is None:
            return
        yield cell.head
        cell = cell.tail


def item_at(rt: Budget, cell: LazySeq, index: int, default: Value = None) -> Value:
    while index >= 0:
        rt.charge(1)
        cell = forced(rt, cell)
        if cell.tail is None:
            break
        if not index:
            return cell.head
        cell = cell.tail
        index -= 1
    return default


def first_items(rt: Budget, cell: LazySeq, count: int) -> list[Value]:
    if cell.is_endless:
        rt.reserve(8 * max(count, 0))
    items = []
    for _ in range(count):
        rt.charge(2)
        cell = forced(rt, cell)
        if cell.tail is None:
            break
        items.append(cell.head)
        cell = cell.tail
    return items


def all_items(rt: Budget, sequence: Any) -> list[Value]:
    """The items of any of the `SEQUENCES`."""
    if type(sequence) is not LazySeq:
        return as_list(rt, sequence.items if type(sequence) is Queue else sequence)
    cell = sequence
    items = []
    try:
        while not cell.is_endless:
            if cell.pending is None:
                rt.charge(1)
            else:
                cell = forced(rt, cell)
            if cell.tail is None:
                return items
            items.append(cell.head)
            cell = cell.tail
    except LispError as error:
        if error.reason in _LIMITS and _STILL_READING not in error.message:
            error.reword(after=_STILL_READING)
        raise
    raise endless_error()


def endless_error() -> LispError:
    return LispError(
        "runtime_error",
        "This sequence has no end, so it cannot be read whole. Bound it first, as in "
        "(take 10 (iterate inc 0)), (take-while small? xs) or (first (filter wanted? xs)).",
    ).final()
