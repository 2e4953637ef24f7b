"""Maps"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..runtime.cells import read_cell
from ..values import access
from ..values.access import caller, items_of
from ..values.decimals import as_integer
from ..values.equality import equal
from ..values.keys import FEW, PLAIN_INTEGERS, as_dict, box, box_all, in_order, is_flat, unbox
from ..values.maps import entries_of, find, keys_of, like, put, respells, size, stored
from ..values.orders import comparison_of
from ..values.types import (
    ABSENT,
    INTERNED,
    MAPS,
    SEQUENCES,
    VECTORS,
    WORD_KEYS,
    Code,
    Keyword,
    Set,
    Table,
    Transient,
    Value,
)
from ..values.versions import SMALL
from ..values.watched import Watcher, watched, watcher_of
from .declare import Each, Entries, Fn1, Fn2, builtin, streamed
from .generating import aligned
from .kinds import (
    ANY,
    BOOLEAN,
    DICT,
    INT,
    KEY,
    KEYWORD,
    LIST,
    SET,
    SMALL_INT,
    STR,
    TABLE,
    WORD,
    Kinds,
)
from .shortcuts import NAMES, Shortcut

# To copy this many entries takes about as long as to write one into a new version of a large map.
COPIED_PER_WRITE = 32
# Two maps with fewer entries between them are merged by a copy.
_COPIED_AT_ONCE = 128

NAMES.update(is_flat=is_flat, looked_up=access.get)

# The key has no other spelling, since no keyword has its name.
IS_LONE = "({1:SMALL_INT} or {1:STR} and {1} not in INTERNED)"
_UNWATCHED = "type(r := {0}.data) is dict"
_PLAIN_MEMBERS = "type(r := {0}.members) is dict or type(r) is Table and (r := r.data)"


def _lookups(missing: str, *default: Kinds) -> list[Shortcut]:
    return [
        Shortcut([DICT, KEY, *default], "{0}[{1}]", when="{1} in {0}"),
        Shortcut([SET, WORD | SMALL_INT, *default], "{1} if {1} in r else " + missing, when=_PLAIN_MEMBERS),
        Shortcut([DICT, KEYWORD, *default], "{0}[{1}.name]", when="{1}.name in {0}"),
        Shortcut([LIST, INT, *default], "{0}[{1}]", when="0 <= {1} < len({0})"),
        Shortcut([TABLE, KEY, *default], "r[{1}]", when="(r := {0}.data) and {1} in r"),
        Shortcut([DICT, SMALL_INT | STR, *default], missing, when=IS_LONE),
        Shortcut([TABLE, SMALL_INT | STR, *default], missing, when="{0}.data and " + IS_LONE),
        Shortcut([DICT, LIST, *default], f"{{0}}.get(tuple({{1}}), {missing})", when="is_flat({1})"),
        Shortcut([DICT, KEYWORD | STR, *default], f"looked_up(rt, {{0}}, {{1}}, {missing})"),
    ]


_MEMBERSHIP = [
    Shortcut([SET, WORD | SMALL_INT], "{1} in r", when=_PLAIN_MEMBERS, gives=BOOLEAN),
    Shortcut([DICT, SMALL_INT | STR], "{1} in {0}", when=IS_LONE, gives=BOOLEAN),
    Shortcut([DICT, KEYWORD], "{1} in {0} or not {0}.keys().isdisjoint({1}.others)", gives=BOOLEAN),
    Shortcut([TABLE, SMALL_INT | STR], "{1} in r", when=_UNWATCHED + " and " + IS_LONE, gives=BOOLEAN),
    Shortcut([DICT, LIST], "tuple({1}) in {0}", when="is_flat({1})", gives=BOOLEAN),
    Shortcut([SET, LIST], "tuple({1}) in r", when=f"({_PLAIN_MEMBERS}) and is_flat({{1}})", gives=BOOLEAN),
    Shortcut(
        [DICT | TABLE, KEY],
        "looked_up(rt, {0}, {1}, ABSENT) is not ABSENT",
        when="{0:DICT} or " + _UNWATCHED,
        gives=BOOLEAN,
    ),
    Shortcut([LIST, WORD], "{1} in {0}", when="len({0}) < 16", gives=BOOLEAN),
]


@builtin("hash-map array-map sorted-map", Shortcut([WORD | SMALL_INT, ANY], "{{{0}: {1}}}", gives=DICT))
def hash_map(rt: Runtime, *pairs: Value) -> Value:
    """A map of alternating keys and values. Every map keeps its keys in order.
    (hash-map :b 2 :a 1) ; => {:a 1 :b 2}
    """
    if len(pairs) % 2:
        raise fault("needs a value for each key, but {} has none.", pairs[-1], reason="arity_error")
    return dict(zip(rt.pace(box_all(rt, list(pairs[::2]))), pairs[1::2]))


@builtin("zipmap")
def zipmap(rt: Runtime, keys: Value, values: Value) -> Value:
    """A map of each key to the value in the same position.
    (zipmap [:a :b] [1 2]) ; => {:a 1 :b 2}
    """
    if type(keys) is not list or type(values) is not list or len(keys) > len(values):
        keys, values = aligned(rt, (keys, values))
    if len(keys) > SMALL:
        rt.reserve(50 * len(keys))
    return dict(zip(rt.pace(box_all(rt, keys)), values))


@builtin("get", *_lookups("None"), *_lookups("{2}", ANY))
def get(rt: Runtime, coll: Value, key: Value, default: Value = None) -> Value:
    """The value at a key or position, or the default. `:user-id` also finds "user-id" and "user_id".
    (get {"user_id" 7} :user-id) ; => 7
    """
    return access.get(rt, coll, key, default)


@builtin("get-in")
def get_in(rt: Runtime, coll: Value, path: Each, default: Value = None) -> Value:
    """`get` each key of the path in turn.
    (get-in {:a [{:b 1}]} [:a 0 :b]) ; => 1
    """
    for key in path:
        if (coll := access.get(rt, coll, key, ABSENT)) is ABSENT:
            return default
    return coll


@builtin("contains?", *_MEMBERSHIP)
def contains(rt: Runtime, coll: Value, key: Value) -> bool:
    """Whether a map has this key, a set or vector this item, or a string this position.
    (contains? {:a nil} :a) ; => true
    """
    if type(coll) is Transient:
        coll = read_cell(rt, coll)
    if type(coll) is dict or type(coll) is Set:
        return access.get(rt, coll, key, ABSENT) is not ABSENT
    if type(coll) in VECTORS:
        return any(equal(rt, key, item) for item in streamed(rt, coll))
    if type(coll) is str and as_integer(key, rt) is None:
        raise wrong("a position for a string (str/includes? finds text)", key)
    if coll is not None and type(coll) not in MAPS and type(coll) is not str:
        raise wrong("a collection", coll)
    if watcher := watcher_of(coll):
        watcher.tested(key)
    return access.get(rt, coll, key, ABSENT) is not ABSENT


def keyed(coll: Value) -> Value:
    if coll is not None and type(coll) not in MAPS and type(coll) not in VECTORS:
        raise wrong("a map or a vector", coll)
    return coll


@builtin("find")
def find_(rt: Runtime, coll: Value, key: Value) -> Value:
    """The `[key value]` entry, or nil. To search by a test, use `(first (filter ...))`.
    (find {:a nil} :a) ; => [:a nil]
    """
    value = access.get(rt, keyed(coll), key, ABSENT)
    return None if value is ABSENT else [key, value]


@builtin("select-keys")
def select_keys(rt: Runtime, coll: Value, keys: Each) -> Value:
    """A map of those of the keys that are there.
    (select-keys {:a 1 :b 2} [:a :c]) ; => {:a 1}
    """
    watcher = None if type(coll) is dict else watcher_of(keyed(coll))
    if watcher:  # to copy an entry is not to look at it
        return watched(select_keys(rt, as_dict(rt, coll).copy(), keys), watcher, rt.owner)
    selected = {}
    for key in keys:
        if type(coll) is dict and type(key) is Keyword and key not in coll and key.name in coll:
            selected[key] = coll[key.name]
        elif type(coll) is dict and type(key) in WORD_KEYS and key in coll:
            selected[key] = coll[key]
        elif (value := access.get(rt, coll, key, ABSENT)) is not ABSENT:
            selected[box(rt, key)] = value
    return selected


@builtin("keys")
def keys(rt: Runtime, m: Value) -> Value:
    """The keys of a map, in order; or those of a sequence of entries.
    (keys {:b 1 :a 2}) ; => [:a :b]
    """
    return keys_of(rt, m) if type(m) in MAPS else _side(rt, m, 0)


@builtin("vals")
def vals(rt: Runtime, m: Value) -> Value:
    """The values, in the order of their keys.
    (vals {:b 1 :a 2}) ; => [2 1]
    """
    if type(m) not in MAPS:
        return _side(rt, m, 1)
    data = m if type(m) is dict else as_dict(rt, m)
    values = []
    for key in in_order(rt, data):
        values.append(data[key])
    return values


def _side(rt: Runtime, entries: Value, index: int) -> Value:
    """The keys or values of the entries that `filter` or `sort-by` left of a map."""
    if entries is not None and type(entries) not in SEQUENCES:
        raise wrong("a map", entries)
    found = []
    for entry in rt.pace(items_of(rt, entries)):
        if type(entry) is not list or len(entry) != 2:
            raise wrong("a map", entries)
        found.append(entry[index])
    return found or None


@builtin("entries")
def entries(rt: Runtime, m: Entries) -> Value:
    """The `[key value]` pairs, in order.
    (entries {:a 1}) ; => [[:a 1]]
    """
    return entries_of(rt, m)


@builtin("dissoc")
def dissoc(rt: Runtime, m: Value, *keys: Value) -> Value:
    """The map without these keys. A keyword removes the string key that it finds.
    (dissoc {"token" "x" "id" 1} :token) ; => {"id" 1}
    """
    if m is not None and type(m) not in MAPS:
        raise wrong("a map", m)
    if type(m) is dict and len(m) < SMALL and len(keys) <= FEW:
        rt.charge(len(m) >> 1)
        return _without(rt, m, keys)
    if type(m) is dict and len(m) < COPIED_PER_WRITE * len(keys):
        rt.reserve(40 * len(m))
        return _without(rt, m, rt.pace([*keys], 2))
    for key in keys if m is not None else ():
        name, old = find(rt, m, key)
        if old is not ABSENT:
            m = put(rt, m, name, old, ABSENT)
    return m


def _without(rt: Runtime, entries: dict[Any, Value], keys: Iterable[Value]) -> dict[Any, Value]:
    rest = entries.copy()
    for key in keys:
        if type(key) not in WORD_KEYS or key not in rest:
            key, _ = find(rt, rest, key)
        rest.pop(key, None)
    removed = len(entries) - len(rest)
    if removed > SMALL:
        return rest.copy()  # a dict keeps the room of what was removed, and its copy does not
    return rest if removed else entries


def _stored_keys(rt: Runtime, mapping: Value, keys: list[Any]) -> list[Any]:
    """Where each of these distinct boxed keys goes in `mapping`.

    If several find one entry, the nearest spelling takes it and the others stay as they are.
    """
    names = []
    for key in rt.pace(keys, 2):
        may_be_respelled = type(key) is Keyword or (type(key) is str and key in INTERNED)
        names.append(find(rt, mapping, key)[0] if may_be_respelled else key)
    if names == keys:
        return keys
    if len(set(names)) == len(names):
        return names
    given = set(keys)
    claims = Counter(names)
    for index, (key, name) in enumerate(zip(keys, names)):
        is_nearest = name not in given and type(key) is Keyword and key.name == name
        if claims[name] > 1 and not is_nearest:
            names[index] = key
    return names


def add_entries(rt: Runtime, mapping: Value, items: list[Value]) -> Value:
    """Add `[key value]` pairs and whole maps. New keys find those of `mapping`, but never one another."""
    added: dict[Any, Value] = {}
    watcher = None if type(mapping) is dict else watcher_of(mapping)
    for item in rt.pace(items, 2):
        if type(item) is list and len(item) == 2:
            key, value = item
            if type(key) in WORD_KEYS or (type(key) is int and abs(key) < PLAIN_INTEGERS):
                added[key] = value
            else:
                added[box(rt, key)] = value
        elif type(item) in MAPS:
            rt.charge(size(item))
            added.update(as_dict(rt, item))
            watcher = watcher_of(item) or watcher
        elif item is not None:
            raise wrong("a [key value] pair or a map to add to a map", item)
    if type(mapping) is dict and not watcher:
        if not mapping:
            return added
        if len(mapping) + len(added) < _COPIED_AT_ONCE:
            return _merged(rt, mapping, added)
    return _with_entries(rt, mapping, added, watcher)


def _merged(rt: Runtime, entries: dict[Any, Value], added: dict[Any, Value]) -> dict[Any, Value]:
    rt.charge((len(entries) + len(added)) >> 1)
    if respells(entries, added):
        added = dict(zip(_stored_keys(rt, entries, [*added]), added.values()))
    return entries | added


def _with_entries(rt: Runtime, mapping: Value, added: dict[Any, Value], watcher: Watcher | None) -> Value:
    count = size(mapping)
    data = mapping.data if type(mapping) is Table else mapping
    if count and (type(data) is not dict or respells(data, rt.pace([*added]))):
        added = dict(zip(_stored_keys(rt, mapping, [*added]), added.values()))
    comparison = comparison_of(mapping)
    if watcher and not comparison:
        rt.reserve(40 * count)
        return watched(as_dict(rt, mapping) | added, watcher, rt.owner)
    # A comparator is called for every key of a copy, and a kept order would have to be sorted again.
    if len(added) > count // (8 if comparison or hasattr(mapping, "order") else COPIED_PER_WRITE):
        rt.reserve(40 * count)
        return like(rt, mapping, as_dict(rt, mapping) | added)
    for key, value in added.items():
        mapping = put(rt, mapping, key, stored(rt, mapping, key), value)
    return mapping


_SMALL_MERGE = Shortcut(
    [DICT, DICT], "merged(rt, {0}, {1})", when=f"len({{0}}) + len({{1}}) < {_COPIED_AT_ONCE}", gives=DICT
)
NAMES["merged"] = _merged


@builtin("merge", _SMALL_MERGE)
def merge(rt: Runtime, *maps: Value) -> Value:
    """The entries of all the maps. Later ones win.
    (merge {:a 1 :b 1} nil {:b 2}) ; => {:a 1 :b 2}
    """
    result = None
    for other in maps:
        if result is None and (other is None or type(other) in MAPS):
            result = other
        elif type(result) is dict and type(other) is dict and len(result) + len(other) < _COPIED_AT_ONCE:
            result = _merged(rt, result, other)
        else:
            result = add_entries(rt, result or {}, [other])
    return result


@builtin("merge-with")
def merge_with(rt: Runtime, f: Fn2, *maps: Value) -> Value:
    """Like `merge`, combining the values of a repeated key with f.
    (merge-with + {:a 1} {:a 2}) ; => {:a 3}
    """
    result = None
    # The first map is copied once, unless it is much the larger, and that copy takes all the writes.
    own: dict[Any, Value] = {}
    for other in maps if len(maps) <= FEW else rt.pace([*maps], 2):
        if result is own and type(other) is dict and len(other) == 1:  # as in a tally, made with `apply`
            [key] = other
            if key in own:
                own[key] = f(rt, own[key], other[key])
                continue
        if type(other) is dict and type(result) is dict:
            if result is not own and len(result) < SMALL + COPIED_PER_WRITE * len(other):
                rt.reserve(40 * len(result))
                result = own = result.copy()
            if result is own:
                _combine_into(rt, f, result, other)
                continue
        if other is not None and type(other) not in MAPS:
            raise wrong("maps", other)
        if result is None or other is None:
            result = other if result is None else result
            continue
        pairs = entries_of(rt, other)
        names = _stored_keys(rt, result, box_all(rt, [key for key, _ in pairs]))
        for pair, name in zip(rt.pace(pairs, 4), names):
            old = stored(rt, result, name)
            if old is not ABSENT:
                pair[1] = f(rt, old, pair[1])
        result = add_entries(rt, result, pairs)
    return result


def _combine_into(rt: Runtime, f: Code, entries: dict[Any, Value], other: dict[Any, Value]) -> None:
    keys = in_order(rt, other)
    if respells(entries, keys):
        other = dict(zip(_stored_keys(rt, entries, keys), map(other.__getitem__, keys)))
        keys = [*other]
    for key in rt.pace(keys, 4):
        entries[key] = f(rt, entries[key], other[key]) if key in entries else other[key]


@builtin("update-vals")
def update_vals(rt: Runtime, m: Value, f: Value) -> Value:
    """The same keys, with f of each value.
    (update-vals {:a [1 2]} count) ; => {:a 2}
    """
    data = m
    is_vector = False
    if type(m) is not dict:
        is_vector = type(keyed(m)) in VECTORS
        data = dict(enumerate(items_of(rt, m))) if is_vector else as_dict(rt, m or {})
    code = caller(rt, f, 1, len(data))
    result = {}
    for key in rt.pace(in_order(rt, data), 2):
        result[key] = code(rt, data[key])
    return list(result.values()) if is_vector else result


@builtin("update-keys")
def update_keys(rt: Runtime, m: Entries, f: Fn1) -> Value:
    """The same values, under f of each key.
    (update-keys {"a" 1} keyword) ; => {:a 1}
    """
    result = {}
    for key in rt.pace(in_order(rt, m), 2):
        name = f(rt, key if type(key) in WORD_KEYS else unbox(rt, key))
        result[name if type(name) in WORD_KEYS else box(rt, name)] = m[key]
    return result


@builtin("set/rename-keys rename-keys")
def rename_keys(rt: Runtime, m: Value, renames: Entries) -> Value:
    """The map with each old key of renames replaced by the new one.
    (set/rename-keys {:a 1} {:a :b}) ; => {:b 1}
    """
    pairs = entries_of(rt, renames)
    rest = dissoc(rt, m, *(old for old, _ in pairs))
    if rest is None:
        return None
    moved = []
    for old, new in pairs:
        _, value = find(rt, m, old)
        if value is not ABSENT:
            moved.append([new, value])
    return add_entries(rt, rest, moved)


@builtin("set/map-invert map-invert")
def map_invert(rt: Runtime, m: Entries) -> Value:
    """The map from values to keys.
    (set/map-invert {:a 1}) ; => {1 :a}
    """
    return add_entries(rt, {}, [[value, key] for key, value in entries_of(rt, m)])
