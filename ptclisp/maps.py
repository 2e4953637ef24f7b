"""Maps: finding a key under its other spellings, and writing without copying a large map."""

from typing import Any

from .keys import as_dict, box, in_order, unbox, unbox_all
from .runtime import FREE, Budget
from .values import ABSENT, INTERNED, MAPS, Keyword, Ordered, Set, Table, Value, keyword
from .versions import SMALL, first_version, read, write


def spellings(key: str | Keyword) -> tuple[str | Keyword, ...]:
    """The keys that `key` finds, best first: itself, then as a string or keyword, then with `_` for `-`."""
    if isinstance(key, Keyword):
        return (key,) + key.others
    twin = keyword(key)
    return key, twin, *twin.others[1:]


def stored(rt: Budget, mapping: Any, key: Any) -> Value:
    """What is stored under exactly this boxed key, or ABSENT."""
    data = mapping.data if type(mapping) is Table else mapping
    return read(rt, mapping, key) if data is None else data.get(key, ABSENT)


def find(rt: Budget, mapping: Any, key: Value) -> tuple[Any, Value]:
    """The stored key and value that `key` finds; or the key to store it under, and ABSENT."""
    kind = type(key)
    if kind is not str and kind is not Keyword:
        key = box(rt, key)
    data = mapping.data if type(mapping) is Table else mapping
    value = read(rt, mapping, key) if data is None else data.get(key, ABSENT)
    if value is ABSENT and (kind is Keyword or (kind is str and (key in INTERNED or "-" in key))):
        for other in key.others if kind is Keyword else _existing_others(key):
            if (value := read(rt, mapping, other) if data is None else data.get(other, ABSENT)) is not ABSENT:
                return other, value
    return key, value


def _existing_others(name: str) -> list[Any]:
    """The rest of `spellings(name)`, less the keywords that no map can hold because none exists."""
    snake = name.replace("-", "_")
    twins = (reference() for text in (name, snake) if (reference := INTERNED.get(text)))
    return [*filter(None, twins), snake]


def lookup(mapping: Value, key: str | Keyword, default: Value = None) -> Value:
    """Read one named field, for hosts."""
    value = find(FREE, mapping, key)[1] if type(mapping) in MAPS else ABSENT
    return default if value is ABSENT else value


def put(rt: Budget, mapping: Any, key: Any, old: Value, value: Value) -> Value:
    """Replace `old`, which `find` gave for the stored `key`. A `value` of ABSENT removes the entry."""
    if type(mapping) is Table and mapping.owner is rt.owner:
        return write(mapping, key, old, value)
    small = type(mapping) is dict and len(mapping) < SMALL
    if not small:
        rt.reserve(40 * size(mapping))
    data = as_dict(rt, mapping).copy()
    if value is ABSENT:
        del data[key]
    else:
        data[key] = value
    if small or type(mapping) is Ordered:
        return data if small else like(rt, mapping, data)
    return data if len(data) <= SMALL else first_version(Table, data, rt.owner)


def like(rt: Any, model: Any, data: dict[Any, Value]) -> Value:
    """`data` as a map that is ordered in the way that `model` is."""
    if type(model) is not Ordered:
        return data
    from .library.sorting import order_keys

    return order_keys(rt, model.comparator, data)


def size(mapping: Any) -> int:
    if type(mapping) is not Table:
        return len(mapping)
    return undo[3] if (undo := mapping.undo) else len(mapping.data)


def keys_of(rt: Budget, mapping: Any) -> list[Value]:
    return unbox_all(rt, in_order(rt, as_dict(rt, mapping)))


def entries_of(rt: Budget, mapping: Any) -> list[Value]:
    data = as_dict(rt, mapping)
    rt.reserve(80 * len(data))
    entries = []
    for key in rt.pace(in_order(rt, data)):
        entries.append([unbox(rt, key) if type(key) is tuple else key, data[key]])
    return entries


def add_member(rt: Budget, members: Set, value: Value) -> Set:
    key = box(rt, value)
    if stored(rt, members.members, key) is not ABSENT:
        return members
    return Set(put(rt, members.members, key, ABSENT, None))
