"""Lisp values as a host reads them: outside any budget, and however they happen to be stored."""

from typing import Any

from ..runtime import memory
from ..runtime.budgets import FREE
from ..values.keys import as_dict, unbox
from ..values.maps import entries_of, keys_of
from ..values.types import MAPS, VECTORS, Keyword, Set, Value
from ..values.vectors import as_list


def read_items(collection: Value) -> list[Value]:
    """A vector's items, a set's members or a map's keys, in order."""
    if type(collection) in VECTORS:
        return as_list(FREE, collection)
    return keys_of(FREE, collection.members if type(collection) is Set else collection)


def read_entries(mapping: Value) -> list[Value]:
    """A map's `[key, value]` pairs, in order."""
    return entries_of(FREE, mapping)


def bytes_held(*values: Value) -> int:
    """The memory that these values would count for in a program."""
    return memory.measure(values, set())


def is_strict_json(value: Any) -> bool:
    """Whether `to_json`, which has taken this value, found no set in it and only text as keys."""
    pending = [value]
    while pending:
        item = pending.pop()
        kind = type(item)
        if kind is Set:
            return False
        if kind in VECTORS:
            pending += as_list(FREE, item)
        elif kind in MAPS:
            entries = as_dict(FREE, item)
            if any(type(unbox(FREE, key)) not in (str, Keyword) for key in entries):
                return False
            pending += entries.values()
    return True
