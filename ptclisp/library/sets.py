"""Sets"""

from collections.abc import Callable
from itertools import filterfalse
from typing import Any

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values.access import get, items_of
from ..values.keys import as_dict, box, box_all
from ..values.maps import entries_of, keys_of, like, put, size, stored
from ..values.types import ABSENT, MAPS, VECTORS, Set, Table, Value
from .columns import map_
from .declare import Entries, Fn1, Items, Members, builtin
from .kinds import BOOLEAN, LIST, SET, SMALL_INT, WORD
from .maps import COPIED_PER_WRITE, contains, keys, merge, rename_keys, select_keys
from .sequences import into
from .shortcuts import Shortcut
from .transforming import filter_

_OF_FEW = Shortcut([LIST], "rt.charge(5) or Set(dict.fromkeys({0}))", when="is_flat({0})", gives=SET)


@builtin("set", _OF_FEW)
def set_(rt: Runtime, coll: Items) -> Value:
    """The set of the items. A set is a function that gives its argument if it is a member.
    (set [2 1 2]) ; => #{1 2}
    """
    return Set(dict.fromkeys(rt.pace(box_all(rt, coll))))


@builtin("hash-set sorted-set", Shortcut([WORD | SMALL_INT], "rt.charge(3) or Set({{{0}: None}})", gives=SET))
def hash_set(rt: Runtime, *items: Value) -> Value:
    """The set of the arguments. Every set keeps its members in order.
    (hash-set 2 1 2) ; => #{1 2}
    """
    return set_(rt, list(items))


def _checked(value: Value) -> Value:
    if value is not None and type(value) is not Set:
        raise wrong("a set", value)
    return value


def _as_set(rt: Runtime, value: Value) -> Value:
    """An operand of set algebra, where a vector stands for the set of its items."""
    if type(value) is Set:
        return value
    if type(value) not in VECTORS:
        return _checked(value)
    items = items_of(rt, value)
    rt.charge(len(items))
    return set_(rt, items)


def _count(s: Set) -> int:
    return len(s.members) if type(s.members) is dict else size(s.members)


@builtin("disj")
def disj(rt: Runtime, s: Value, *items: Value) -> Value:
    """The set without these items.
    (disj #{1 2} 1) ; => #{2}
    """
    for item in rt.pace([*items], 4) if _checked(s) else ():
        key = box(rt, item)
        if stored(rt, s.members, key) is not ABSENT:
            s = Set(put(rt, s.members, key, None, ABSENT))
    return s


@builtin("set/union union")
def union(rt: Runtime, *sets: Value) -> Value:
    """The items that are in any of the sets.
    (set/union #{1} #{2}) ; => #{1 2}
    """
    given = []
    for s in sets:
        if s is not None:
            given.append(_as_set(rt, s))
    if not given:
        return None if sets else Set({})
    given.sort(key=_count, reverse=True)
    result = given[0]
    for other in given[1:]:
        members = result.members
        added = other.members
        if type(members) is dict and type(added) is dict and len(members) < COPIED_PER_WRITE * len(added):
            rt.reserve(40 * (len(members) + len(added)))
            result = Set(members | added)
        else:
            result = into(rt, result, other)
    return result


@builtin("set/intersection intersection")
def intersection(rt: Runtime, s: Value, *sets: Value) -> Value:
    """The items that are in all of the sets.
    (set/intersection #{1 2} #{2 3}) ; => #{2}
    """
    s = _as_set(rt, s)
    for given in sets:
        other = _as_set(rt, given)
        if s is None or other is None:
            return None
        s = _keeping(rt, s, other, True) if _count(s) <= _count(other) else _keeping(rt, other, s, True)
    return s


@builtin("set/difference difference")
def difference(rt: Runtime, s: Value, *sets: Value) -> Value:
    """The items of the first set that are in no other. A vector stands for the set of its items.
    (set/difference #{1 2} #{2}) ; => #{1}
    """
    s = _as_set(rt, s)
    for given in sets:
        other = _as_set(rt, given)
        if s is None or other is None:
            continue
        few = _count(other) < _count(s) // 8
        s = disj(rt, s, *keys_of(rt, other.members)) if few else _keeping(rt, s, other, False)
    return s


def _keeping(rt: Runtime, s: Set, other: Set, shared: bool) -> Set:
    members = as_dict(rt, s.members)
    choose = filter if shared else filterfalse
    kept = dict.fromkeys(choose(_membership(rt, other.members), rt.pace([*members], 2)))
    return Set(kept if type(members) is dict else like(rt, members, kept))


def _membership(rt: Runtime, members: Value) -> Callable[[Any], bool]:
    """The test of a boxed key. It holds until the next write to these members."""
    data = members.data if type(members) is Table else members
    return (lambda key: stored(rt, members, key) is not ABSENT) if data is None else data.__contains__


_BOTH_PLAIN = "type({0}.members) is dict and type({1}.members) is dict"


@builtin(
    "set/subset? subset?",
    Shortcut(
        [SET, SET],
        "{0}.members.keys() <= {1}.members.keys()",
        when=_BOTH_PLAIN + " and len({0}.members) < 8",
        gives=BOOLEAN,
    ),
)
def is_subset(rt: Runtime, s: Members, other: Value) -> bool:
    """Whether every item of s is in the other.
    (set/subset? #{1} #{1 2}) ; => true
    """
    members = {} if _checked(other) is None else other.members
    return all(map(_membership(rt, members), rt.pace([*s], 2)))


@builtin("set/superset? superset?")
def is_superset(rt: Runtime, s: Value, other: Members) -> bool:
    """Whether every item of the other is in s.
    (set/superset? #{1} #{1 2}) ; => false
    """
    return is_subset(rt, other, s)


@builtin("set/select")
def select(rt: Runtime, pred: Fn1, s: Items) -> Value:
    """The set of the items for which pred is true.
    (set/select odd? #{1 2}) ; => #{1}
    """
    return set_(rt, filter_(rt, pred, rt.pace(s, 2)))


@builtin("set/project")
def project(rt: Runtime, rows: Items, keys: Items) -> Value:
    """The set of the rows, each with only these keys.
    (set/project [{:a 1 :b 2}] [:a]) ; => #{{:a 1}}
    """
    return set_(rt, map_(rt, lambda rt, row: select_keys(rt, row, rt.pace(keys)), rt.pace(rows, 4)))


@builtin("set/rename")
def rename(rt: Runtime, rows: Items, renames: Entries) -> Value:
    """The set of the rows, each with its keys renamed.
    (set/rename [{:a 1}] {:a :b}) ; => #{{:b 1}}
    """
    return set_(rt, map_(rt, lambda rt, row: rename_keys(rt, row, renames), rt.pace(rows, 4)))


@builtin("set/index")
def index(rt: Runtime, rows: Items, keys: Items) -> Value:
    """The sets of rows that agree on these keys.
    (set/index [{:a 1 :b 2}] [:a]) ; => {{:a 1} #{{:a 1 :b 2}}}
    """
    groups: dict[Value, Set] = {}
    for row in rt.pace(rows, 8):
        groups.setdefault(box(rt, select_keys(rt, row, rt.pace(keys))), Set({})).members[box(rt, row)] = None
    return groups


@builtin("set/join")
def join(rt: Runtime, left: Items, right: Items, key_map: Value = None) -> Value:
    """Each left row merged with the right rows that agree on their shared keys, or as key-map pairs them.
    (set/join [{:id 1 :a 2}] [{:id 1 :b 3}]) ; => #{{:a 2 :b 3 :id 1}}
    """
    if key_map is None and left and right:
        pairs = [[key, key] for key in keys(rt, left[0]) or () if contains(rt, right[0], key)]
    else:
        pairs = entries_of(rt, key_map) if type(key_map) in MAPS else []
        if key_map is not None and type(key_map) not in MAPS:
            raise wrong("a map from left keys to right keys", key_map)

    def values(row: Value, side: int) -> Value:
        return box(rt, [get(rt, row, pair[side]) for pair in pairs])

    groups: dict[Value, list[Value]] = {}
    for row in rt.pace(right, 4):
        groups.setdefault(values(row, 1), []).append(row)
    joined = {}
    for row in rt.pace(left, 4):
        for other in groups.get(values(row, 0), ()):
            joined[box(rt, merge(rt, row, other))] = None
    return Set(joined)
