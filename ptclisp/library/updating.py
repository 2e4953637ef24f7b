"""Setting and updating keys"""

from ..errors import fault
from ..limits import MAX_DATA_NESTING
from ..runtime.budgets import Runtime
from ..values import access, vectors
from ..values.access import caller
from ..values.decimals import as_integer
from ..values.keys import box, too_nested
from ..values.maps import find, put
from ..values.types import ABSENT, MAPS, WORD_KEYS, Code, Value
from ..values.versions import SMALL
from .declare import Items, builtin
from .kinds import ANY, DICT, INT, KEY, LIST, TABLE, VIEW, Kinds
from .maps import IS_LONE, keyed
from .shortcuts import Shortcut, paying


def _is_own_key(entries: str) -> str:
    """The key is stored as it stands: it is there already, or no other spelling of it is."""
    no_other = f"{{1:KEYWORD}} and {entries}.keys().isdisjoint({{1}}.others)"
    return f"({{1}} in {entries} or {IS_LONE} or {no_other})"


def _set_in_place(others: list[Kinds], value: str) -> list[Shortcut]:
    """Shortcuts that put `value` at the key of a map. In that code, `ENTRIES` stands for the map's dict."""

    def writing(holder: Kinds, entries: str, may_write: str) -> Shortcut:
        result = f"setitem({entries}, {{1}}, {value.replace('ENTRIES', entries)}) or {{0}}"
        return Shortcut(
            [holder, KEY, *others], result, may_write + _is_own_key(entries), holder, in_place=True
        )

    return [writing(DICT, "{0}", ""), writing(TABLE, "{0}.data", "{0}.owner is rt.owner and ")]


def _set_in_copy(others: list[Kinds], value: str) -> Shortcut:
    result = paying("len({0})", 9, 8) + "{{**{0}, {1}: " + value.replace("ENTRIES", "{0}") + "}}"
    return Shortcut([DICT, KEY, *others], result, "len({0}) < 16 and " + _is_own_key("{0}"), DICT)


_IN_OWN_VIEW = "{0}.base.owner is rt.owner and 0 <= {1} < {0}.stop - {0}.start"
_WRITES = [
    *_set_in_place([ANY], "{2}"),
    Shortcut(
        [LIST, INT, ANY],
        "setitem({0}, {1}, {2}) or {0}",
        when="0 <= {1} < len({0})",
        gives=LIST,
        in_place=True,
    ),
    Shortcut(
        [VIEW, INT, ANY],
        "setitem({0}.base.data, {0}.start + {1}, {2}) or changed_in_place({0}, 0)",
        when="references({0}.base) == 2 and " + _IN_OWN_VIEW,
        gives=LIST | VIEW,
        in_place=True,
    ),
    Shortcut(
        [TABLE, KEY, ANY],
        "write({0}, {1}, dict.get({0}.data, {1}, ABSENT), {2})",
        when="{0}.owner is rt.owner and (" + IS_LONE + " or {1} in {0}.data)",
        gives=TABLE,
    ),
    _set_in_copy([ANY], "{2}"),
    Shortcut(
        [VIEW, INT, ANY],
        "View(write({0}.base, r := {0}.start + {1}, {0}.base.data[r], {2}), {0}.start, {0}.stop)",
        when=_IN_OWN_VIEW,
        gives=VIEW,
    ),
]


@builtin("assoc", *_WRITES)
def assoc(rt: Runtime, coll: Value, key: Value, value: Value) -> Value:
    """Set keys of a map, or positions of a vector. A keyword replaces the string key that it finds.
    (assoc {"n" 1} :n 2 :m 3) ; => {:m 3 "n" 2}
    """
    if type(coll) in MAPS:
        key, old = find(rt, coll, key)
        return put(rt, coll, key, old, value)
    if keyed(coll) is None:
        return {box(rt, key): value}
    position = as_integer(key, rt)
    length = vectors.length(coll)
    if position is None or not 0 <= position <= length:
        raise fault(
            "expects a position from 0 to {} for this vector, but got {}.",
            length,
            key,
            java_class="IndexOutOfBoundsException",
        )
    if position == length:
        return vectors.append(rt, coll, value)
    return vectors.replace(rt, coll, position, value)


@builtin("assoc")
def assoc_all(rt: Runtime, coll: Value, key: Value, value: Value, *more: Value) -> Value:
    if len(more) % 2:
        raise fault("needs a value for each key, but {} has none.", more[-1], reason="arity_error")
    pairs = zip(rt.pace([key, *more[::2]], 4), (value, *more[1::2]))
    if type(coll) is dict and len(coll) + len(more) < SMALL:  # one copy takes all the writes
        rt.charge(len(coll) >> 1)
        changed = coll.copy()
        for name, item in pairs:
            stored_name, _ = find(rt, changed, name)
            changed[stored_name] = item
        return changed
    for name, item in pairs:
        coll = assoc(rt, coll, name, item)
    return coll


def _updates(count: int) -> list[Shortcut]:
    """For a function that takes the old value and `count - 1` more."""
    more = "".join(f", {{{index}}}" for index in range(3, count + 2))

    def changed(old: str) -> str:
        return f"{{2:call{count}}}(rt, {old}{more})"

    # Taken out of the map, the old value can be changed in place too. Its key stays: 2.0 may stand for 2.
    # `r` is emptied as well, or it would hold the value. A count, the usual value, needs none of this.
    taken_out = "r if type(r := ENTRIES.get({1})) is int else (r, setitem(ENTRIES, {1}, r := None))[0]"
    in_place = _set_in_place([ANY] * count, changed(taken_out))
    return [*in_place, _set_in_copy([ANY] * count, changed("ENTRIES.get({1})"))]


@builtin("update", *(shortcut for count in range(1, 6) for shortcut in _updates(count)))
def update(rt: Runtime, coll: Value, key: Value, f: Value, *arguments: Value) -> Value:
    """Replace the value at a key by `(f value ...)`.
    (update {:n 1} :n + 10) ; => {:n 11}
    """
    count = 1 + len(arguments)
    code = caller(rt, f, count)
    if type(coll) not in MAPS:
        return assoc(rt, coll, key, code(rt, access.get(rt, keyed(coll), key), *arguments))
    key, old = find(rt, coll, key)
    value = None if old is ABSENT else old
    if count < 3:  # a call without * takes half the time
        return put(rt, coll, key, old, code(rt, value) if count == 1 else code(rt, value, arguments[0]))
    return put(rt, coll, key, old, code(rt, value, *arguments))


@builtin("assoc-in")
def assoc_in(rt: Runtime, coll: Value, path: Items, value: Value) -> Value:
    """Set the value at a path, making maps where there are none.
    (assoc-in {} [:a :b] 1) ; => {:a {:b 1}}
    """
    return _changed(rt, coll, path, lambda rt, old: value, ())


@builtin("update-in")
def update_in(rt: Runtime, coll: Value, path: Items, f: Value, *arguments: Value) -> Value:
    """`update` at a path.
    (update-in {} [:a :n] (fnil inc 0)) ; => {:a {:n 1}}
    """
    return _changed(rt, coll, path, caller(rt, f, 1 + len(arguments)), arguments)


def _changed(
    rt: Runtime, coll: Value, path: list[Value], change: Code, arguments: tuple[Value, ...]
) -> Value:
    """`coll` with `(change value arguments...)` in place of the value at `path`."""
    if len(path) > MAX_DATA_NESTING:
        raise too_nested()
    steps = []
    for key in path or [None]:
        if type(coll) is dict and type(key) in WORD_KEYS and key in coll:
            value = coll[key]
        elif coll is None or type(coll) in MAPS:
            coll = {} if coll is None else coll
            key, value = find(rt, coll, key)
        else:
            value = access.get(rt, keyed(coll), key)
        steps.append((coll, key, value))
        coll = None if value is ABSENT else value
    value = change(rt, coll, *arguments)
    for coll, key, old in reversed(steps):
        if type(coll) is dict and len(coll) < SMALL:
            value = {**coll, key: value}
        else:
            value = put(rt, coll, key, old, value) if type(coll) in MAPS else assoc(rt, coll, key, value)
    return value
