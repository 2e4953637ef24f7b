"""Reading any value as a sequence, looking into it, or calling it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ..errors import LispError, wrong
from ..runtime.budgets import Runtime
from ..runtime.cells import read_cell
from .decimals import as_integer
from .keys import box
from .lazy_seqs import all_items, item_at
from .maps import entries_of, find, keys_of, spellings, stored
from .types import (
    ABSENT,
    INTERNED,
    MAPS,
    OTHER_SEQUENCES,
    VECTORS,
    WORD_KEYS,
    Code,
    Function,
    Keyword,
    LazySeq,
    Set,
    Table,
    Transient,
    Value,
    View,
    keyword,
)
from .vectors import as_list, item, length

# Python shares the strings of one Latin-1 character. Any other is a new object of this size.
_CHARACTER_BYTES = 80
_SHORT_KEY = 100
_UNBOXED = WORD_KEYS | {int}
_NOT_CALLABLE = (
    "{} is not a function. "
    "The first item in ( ) is called. Write data in [ ], and check that no local hides a function."
)
# The fuel for a function and its closure.
_READER_UNITS = 10


def _wide_characters(text: str) -> int:
    return 0 if text.isascii() else len(text) - len(text.encode("latin-1", "ignore"))


def items_of(rt: Runtime, value: Value) -> list[Value]:
    kind = type(value)
    if kind is list:
        return value
    if value is None:
        return []
    if kind is View:
        return as_list(rt, value)
    if kind in MAPS:
        return entries_of(rt, value)
    if kind is Set:
        return keys_of(rt, value.members)
    if kind is str:
        rt.reserve(8 * len(value) + _CHARACTER_BYTES * _wide_characters(value))
        return list(value)
    if kind in OTHER_SEQUENCES:
        return all_items(rt, value)
    raise wrong("a collection", value, java_class="IllegalArgumentException")


def get(rt: Runtime, holder: Value, key: Value, default: Value = None) -> Value:
    kind = type(holder)
    if kind is Table and type(holder.data) is dict:  # the newest version, and nobody watches it
        holder = holder.data
        kind = dict
    if kind is dict:
        if type(key) not in WORD_KEYS:
            return holder.get(box(rt, key), default)
        if key in holder:
            return holder[key]
        if type(key) is Keyword:
            for name in key.others:
                if name in holder:
                    return holder[name]
            return default
        return holder.get(keyword(key), default) if key in INTERNED else default
    if kind in MAPS:
        _, value = find(rt, holder, key, True)
        return default if value is ABSENT else value
    if kind is Set:
        members = holder.members
        if type(members) is dict:
            return key if box(rt, key) in members else default
        return default if stored(rt, members, box(rt, key)) is ABSENT else key
    if kind is Transient:
        return get(rt, read_cell(rt, holder), key, default)
    if type(key) is not int:
        key = as_integer(key, rt)
        if key is None:
            return default
    if kind is str:
        return holder[key] if 0 <= key < len(holder) else default
    if kind is LazySeq:
        return item_at(rt, holder, key, default)
    return item(rt, holder, key, default) if kind in VECTORS else default


def is_short(key: Any) -> bool:
    """Whether a string or keyword is small enough to keep in a cache."""
    return len(key if type(key) is str else key.name) < _SHORT_KEY


def field_reader(key: str | Keyword) -> Code:
    """`get`, prepared for one key."""
    return _recent_reader(key) if is_short(key) else _reader(key)


def _reader(key: str | Keyword) -> Code:
    _, twin, *others = spellings(key)

    def read(rt: Runtime, holder: Value, default: Value = None) -> Value:
        if type(holder) is not dict:
            return get(rt, holder, key, default)
        if key in holder:
            return holder[key]
        if twin in holder:
            return holder[twin]
        for name in others:
            if name in holder:
                return holder[name]
        return default

    return read


# Programs name the same few fields again and again.
_recent_reader = lru_cache(maxsize=1024)(_reader)


def refusing(reason: str, message: str, *values: Value) -> Code:
    """Code that fails when called, and only then: mapping a wrong function over nothing is no error."""

    def refuse(rt: Runtime, *_: Value) -> Value:
        raise LispError(reason, message, *values)

    return refuse


def caller(rt: Runtime, function: Value, count: int, calls: int = 1) -> Code:
    """The code that calls `function`, which may be a keyword or a collection, with `count` arguments."""
    kind = type(function)
    if kind is Keyword:
        if count == 1 or count == 2:
            return function.reader or _first_reader(rt, function)
        return refusing(
            "invalid_keyword_call", "The keyword {} takes a map, and may take a default.", function
        )
    if isinstance(function, Function):
        return function.entries.get(count) or function.entry(rt, count, calls)
    if kind not in _CALLED_WITH_A_KEY:
        return refusing("not_callable", _NOT_CALLABLE, function)
    if count == 1 or (count == 2 and kind not in VECTORS):
        return _CALLED_WITH_A_KEY[kind](function)
    return refusing("arity_error", f"As a function, {{}} takes one key, not {count} arguments.", function)


def _first_reader(rt: Runtime, key: Keyword) -> Code:
    rt.charge(_READER_UNITS)
    reader = field_reader(key)
    if is_short(key):  # the two hold each other, so only the garbage collector frees them
        key.reader = reader
    return reader


def _looking_into(coll: Value) -> Code:
    return lambda rt, key, default=None: get(rt, coll, key, default)


def _looking_into_dict(coll: dict[Any, Value]) -> Code:
    def look(rt: Runtime, key: Value, default: Value = None) -> Value:
        if type(key) in _UNBOXED and key in coll:
            return coll[key]
        return default if type(key) is str and key not in INTERNED else get(rt, coll, key, default)

    return look


def _looking_into_set(coll: Set) -> Code:
    members = coll.members
    if type(members) is not dict:
        return _looking_into(coll)

    def look(rt: Runtime, key: Value, default: Value = None) -> Value:
        return key if (key if type(key) in WORD_KEYS else box(rt, key)) in members else default

    return look


def _looking_into_vector(coll: Value) -> Code:
    def look(rt: Runtime, index: Value) -> Value:
        if type(index) is int and type(coll) is list and 0 <= index < len(coll):
            return coll[index]
        return _indexed(rt, coll, index)

    return look


# What makes the code of each collection that can be called.
_CALLED_WITH_A_KEY: dict[type, Callable[[Any], Code]] = {
    **dict.fromkeys([*MAPS, Transient], _looking_into),
    **dict.fromkeys(VECTORS, _looking_into_vector),
    dict: _looking_into_dict,
    Set: _looking_into_set,
}


def _indexed(rt: Runtime, vector: Value, index: Value) -> Value:
    position = index if type(index) is int else as_integer(index, rt)
    if position is None or not 0 <= position < length(vector):
        error = LispError(
            "runtime_error", "{} has no item at {}. Use get to read nil instead.", vector, index
        )
        error.java_class = "IndexOutOfBoundsException"
        raise error
    return item(rt, vector, position)
