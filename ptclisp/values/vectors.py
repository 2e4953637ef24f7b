"""Vectors: a list, or a `View` where a copy for each change would be quadratic."""

import sys
from collections.abc import Iterator
from typing import Any

from ..runtime.budgets import Budget
from .types import Value, Version, View
from .versions import SMALL, contents, first_version, read, write


def length(vector: Any) -> int:
    return len(vector) if type(vector) is list else vector.stop - vector.start


def as_list(rt: Budget, vector: Any) -> list[Value]:
    if type(vector) is list:
        return vector
    rt.charge((vector.stop - vector.start) >> 3)
    return contents(rt, vector.base)[vector.start : vector.stop]


def in_batches(rt: Budget, view: View) -> Iterator[Value]:
    """The items, copied a few at a time, for a reader that may stop early."""
    start = view.start
    size = 8
    while start < view.stop:
        stop = min(start + size, view.stop)
        yield from rt.pace(contents(rt, view.base)[start:stop], 2)
        start = stop
        size = min(2 * size, rt.stride)


def item(rt: Budget, vector: Any, index: int, default: Value = None) -> Value:
    if type(vector) is list:
        return vector[index] if 0 <= index < len(vector) else default
    is_within = 0 <= index < vector.stop - vector.start
    return read(rt, vector.base, vector.start + index) if is_within else default


def section(rt: Budget, vector: Any, start: int, stop: int = sys.maxsize) -> Value:
    """The items from `start` up to `stop`, both kept within the vector."""
    size = length(vector)
    if stop > size:
        stop = size
    if start < 0:
        start = 0
    if start >= stop:
        return []
    if type(vector) is list:
        if stop - start <= SMALL:
            return vector[start:stop]
        return View(first_version(Version, vector, None), start, stop)
    view = View(vector.base, vector.start + start, vector.start + stop)
    return as_list(rt, view) if stop - start <= SMALL // 2 else view


def append(rt: Budget, vector: Any, value: Value) -> Value:
    if type(vector) is list and len(vector) < SMALL:
        return [*vector, value]
    view = _writable(rt, vector)
    is_power_of_two = view.stop & (view.stop - 1) == 0
    if is_power_of_two and view.stop == len(view.base.data):
        # At each doubling, part with the older views, so that hot code may find the list unshared.
        view = _copied(rt, view, 0)
    base = view.base
    stop = view.stop
    if stop == len(base.data):
        # Older views end before the new item, so they need no new version.
        base.data.append(value)
    else:
        base = write(base, stop, base.data[stop], value)
    return View(base, view.start, stop + 1)


def extend(rt: Budget, vector: Any, values: Any) -> Value:
    """Two vectors as one, in time proportional to the shorter if the other is much longer."""
    if type(vector) is list and type(values) is list and len(vector) + len(values) <= SMALL:
        rt.charge(4)
        return vector + values
    front = length(vector)
    back = length(values)
    if not front or not back:
        return vector if front else values
    if front > SMALL + 16 * back:
        for value in rt.pace(as_list(rt, values), 4):
            vector = append(rt, vector, value)
        return vector
    if back > SMALL + 16 * front:
        for value in rt.pace(as_list(rt, vector)[::-1], 4):
            values = prepend(rt, values, value)
        return values
    rt.reserve(8 * (front + back))
    return as_list(rt, vector) + as_list(rt, values)


def prepend(rt: Budget, vector: Any, value: Value) -> Value:
    if type(vector) is list and len(vector) < SMALL:
        return [value, *vector]
    has_room = type(vector) is View and vector.base.owner is rt.owner and vector.start
    view: Any = vector if has_room else _copied(rt, vector, length(vector) + 1)
    start = view.start - 1
    return View(write(view.base, start, view.base.data[start], value), start, view.stop)


def replace(rt: Budget, vector: Any, index: int, value: Value) -> Value:
    if type(vector) is list and len(vector) <= SMALL:
        copy = vector.copy()
        copy[index] = value
        return copy
    view = _writable(rt, vector)
    index += view.start
    return View(write(view.base, index, view.base.data[index], value), view.start, view.stop)


def changed_in_place(view: View, added: int) -> Value:
    """What hot code goes on with, after writing to the list of a view that nothing else holds.

    A plain list is faster, but the next write that is not in place has to copy it. So the view stays until
    enough writes have paid for that copy.
    """
    base = view.base
    view.stop += added
    if view.start or view.stop < len(base.data):
        return view
    if not base.writes_left:
        return base.data
    base.writes_left -= 1
    return view


def _writable(rt: Budget, vector: Any) -> View:
    # A queue would otherwise keep every item that ever passed through it.
    if type(vector) is View and vector.base.owner is rt.owner and 4 * vector.start < 3 * vector.stop:
        return vector
    return _copied(rt, vector, 0)


def _copied(rt: Budget, vector: Any, room_in_front: int) -> View:
    rt.reserve(8 * (room_in_front + length(vector)))
    data = [None] * room_in_front + as_list(rt, vector)
    return View(first_version(Version, data, rt.owner), room_in_front, len(data))
