"""Maps: finding a key under its other spellings, and writing without copying a large map."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from ..runtime.budgets import FREE, Budget, Runtime
from .keys import BOXED, PLAIN_INTEGERS, as_dict, box, in_order, rank, unbox, unbox_all
from .orders import KeyOrder, comparison_of, order_of
from .types import ABSENT, INTERNED, MAPS, Keyword, Ordered, Set, Table, Value, keyword
from .versions import SMALL, contents, first_version, read, write


def spellings(key: str | Keyword) -> tuple[str | Keyword, ...]:
    """The keys that a read of `key` finds, best first.

    Each finds the other type under the same name. A keyword is the program's own name for a field, so it
    also tries `_` for `-`. A string may be data, where "AB-1" and "AB_1" are two things.
    """
    if isinstance(key, Keyword):
        return key, *key.others
    return key, keyword(key)


def stored(rt: Budget, mapping: Any, key: Any) -> Value:
    """What is stored under exactly this boxed key, or ABSENT."""
    data = mapping.data if type(mapping) is Table else mapping
    return read(rt, mapping, key) if data is None else dict.get(data, key, ABSENT)


def find(rt: Budget, mapping: Any, key: Value, reading: bool = False) -> tuple[Any, Value]:
    """The stored key and value that `key` finds; or the key to store it under, and ABSENT.

    Unless it is only `reading`, a keyword finds no other keyword: :a-b must not overwrite :a_b.
    """
    kind = type(key)
    if not (kind is str or kind is Keyword or (kind is int and abs(key) < PLAIN_INTEGERS)):
        key = box(rt, key)
    data = mapping.data if type(mapping) is Table else mapping
    if data is None:
        value = read(rt, mapping, key)
    elif reading:
        value = data.get(key, ABSENT)
    else:
        value = dict.get(data, key, ABSENT)  # unseen by a watcher
    if value is not ABSENT:
        return key, value
    if kind is Keyword:
        others = key.others if reading else key.texts
    elif kind is str and (reference := INTERNED.get(key)) and (word := reference()):
        others = (word,)  # no map can hold a keyword that does not exist
    else:
        return key, ABSENT
    for other in others:
        value = read(rt, mapping, other) if data is None else data.get(other, ABSENT)
        if value is not ABSENT:
            return other, value
    return key, ABSENT


def respells(entries: dict[Any, Value], keys: Iterable[Any]) -> bool:
    """Whether a write of any of these boxed keys would find an entry that is spelled otherwise."""
    for key in keys:
        if key in entries:
            continue
        if type(key) is Keyword:
            for text in key.texts:
                if text in entries:
                    return True
        elif (reference := INTERNED.get(key)) and (word := reference()) and word in entries:
            return True
    return False


def lookup(mapping: Value, key: str | Keyword, default: Value = None) -> Value:
    """Read one named field as its keyword would, for hosts."""
    if type(key) is str and "-" in key:
        key = keyword(key)
    if type(mapping) not in MAPS:
        return default
    _, value = find(FREE, mapping, key, reading=True)
    return default if value is ABSENT else value


def put(rt: Budget, mapping: Any, key: Any, old: Value, value: Value) -> Value:
    """Replace `old`, which `find` gave for the stored `key`. A `value` of ABSENT removes the entry."""
    kind = type(mapping)
    if kind is dict and len(mapping) < SMALL:
        rt.charge(len(mapping) >> 1)
        data = mapping.copy()
    elif kind is Table and mapping.owner is rt.owner:
        return write(mapping, key, old, value)
    elif kind is Table and hasattr(mapping, "order"):
        return _put_in_order(rt, mapping, mapping.order, key, old, value)
    elif kind is Ordered and len(mapping) >= SMALL:
        rt.charge(len(mapping))
        return _put_in_order(rt, mapping, order_of(list(mapping), mapping.comparison), key, old, value)
    else:
        rt.reserve(40 * size(mapping))
        data = as_dict(rt, mapping).copy()
    if value is ABSENT:
        del data[key]
    else:
        data[key] = value
    if kind is Ordered:
        return like(rt, mapping, data)
    return data if len(data) <= SMALL else first_version(Table, data, rt.owner)


def _put_in_order(rt: Budget, mapping: Any, order: KeyOrder, key: Any, old: Value, value: Value) -> Table:
    ranking = order.comparison.rank(rt) if order.comparison else partial(rank, rt)
    if old is ABSENT:
        order = order.adding(rt, key, ranking)
    elif value is ABSENT:
        order = order.without(rt, key, ranking)
    if type(mapping) is not Table or mapping.owner != _careful_owner(rt):
        rt.reserve(40 * size(mapping))
        data: Any = contents(rt, mapping) if type(mapping) is Table else mapping
        mapping = first_version(Table, data.copy(), _careful_owner(rt))
    table = write(mapping, key, old, value)
    table.order = order
    return table


def _careful_owner(rt: Budget) -> object:
    """Owns the tables that have an order. Shortcuts would not keep that, and leave these alone."""
    return (rt.owner,)


def key_order(rt: Runtime, mapping: Any) -> KeyOrder:
    """For reading a few keys at either end. A large map is sorted once, however often that is done."""
    if type(mapping) is Table:
        if not hasattr(mapping, "order"):
            mapping.order = order_of(in_order(rt, contents(rt, mapping)), None)
            mapping.owner = _careful_owner(rt) if mapping.owner is rt.owner else None
        return mapping.order
    if len(mapping) <= SMALL:
        return order_of(in_order(rt, mapping), None)
    # A dict has no place for its order, so that of the latest is remembered.
    latest = rt.shared.memos.setdefault(KeyOrder, {})
    if latest.get("map") is not mapping:
        latest.update(map=mapping, order=order_of(in_order(rt, mapping), None))
    return latest["order"]


def like(rt: Any, model: Any, data: dict[Any, Value]) -> Value:
    """`data` as a map that is ordered in the way that `model` is."""
    comparison = comparison_of(model)
    return comparison.ordered(rt, data) if comparison else data


def size(mapping: Any) -> int:
    if type(mapping) is not Table:
        return len(mapping)
    undo = mapping.undo
    if undo is None:
        return len(mapping.data)
    _, _, _, length = undo
    return length


def keys_of(rt: Budget, mapping: Any) -> list[Value]:
    return unbox_all(rt, in_order(rt, mapping if type(mapping) is dict else as_dict(rt, mapping)))


def entries_of(rt: Budget, mapping: Any) -> list[Value]:
    data = mapping if type(mapping) is dict else as_dict(rt, mapping)
    entries = []
    for key in rt.pace(in_order(rt, data), 2):
        entries.append([unbox(rt, key) if type(key) in BOXED else key, data[key]])
    return entries


def add_member(rt: Budget, members: Set, value: Value) -> Set:
    key = box(rt, value)
    if stored(rt, members.members, key) is not ABSENT:
        return members
    return Set(put(rt, members.members, key, ABSENT, None))
