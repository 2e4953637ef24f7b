"""Reading any value as a sequence, looking into it, or calling it."""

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
    MAPS,
    OTHER_SEQUENCES,
    VECTORS,
    Code,
    Function,
    Keyword,
    LazySeq,
    Set,
    Transient,
    Value,
    View,
)
from .vectors import as_list, item, length

# Python shares the strings of one Latin-1 character. Any other is a new object of this size.
_CHARACTER_BYTES = 80
_SHORT_KEY = 100
# Safe to look for in a dict as they stand.
_WORDS = frozenset({str, Keyword})
_UNBOXED = _WORDS | {int}
_CALLED_WITH_A_KEY = MAPS | VECTORS | {Set, Transient}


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
    if kind in MAPS:
        _, value = find(rt, holder, key, True)
        return default if value is ABSENT else value
    if kind is Set:
        return default if stored(rt, holder.members, box(rt, key)) is ABSENT else key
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
    names = spellings(key)

    def read(rt: Runtime, holder: Value, default: Value = None) -> Value:
        if type(holder) is not dict:
            return get(rt, holder, key, default)
        for name in names:
            if name in holder:
                return holder[name]
        return default

    read.spellings = names  # type: ignore[attr-defined]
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
    if isinstance(function, Function):
        return function.entries.get(count) or function.entry(rt, count, calls)
    kind = type(function)
    if kind is Keyword:
        if count in (1, 2):
            return _recent_reader(function) if len(function.name) < _SHORT_KEY else _reader(function)
        return refusing(
            "invalid_keyword_call", "The keyword {} takes a map, and may take a default.", function
        )
    if count == 1 and kind in _CALLED_WITH_A_KEY:
        return _looking_into(function)
    if count == 2 and kind in _CALLED_WITH_A_KEY and kind not in VECTORS:
        return _looking_with_default(function)
    if kind in _CALLED_WITH_A_KEY:
        return refusing("arity_error", f"As a function, {{}} takes one key, not {count} arguments.", function)
    advice = "The first item in ( ) is called. Write data in [ ], and check that no local hides a function."
    return refusing("not_callable", f"{{}} is not a function. {advice}", function)


def _looking_into(coll: Value) -> Code:
    """A collection as a function of one key."""
    kind = type(coll)
    if kind is dict:
        return lambda rt, x: coll[x] if type(x) in _UNBOXED and x in coll else get(rt, coll, x)
    if kind is Set and type(coll.members) is dict:
        members = coll.members
        return lambda rt, x: (x if x in members else None) if type(x) in _WORDS else get(rt, coll, x)
    if kind in VECTORS:
        return lambda rt, index: _indexed(rt, coll, index)
    return lambda rt, key: get(rt, coll, key)


def _looking_with_default(coll: Value) -> Code:
    return lambda rt, key, default: get(rt, coll, key, default)


def _indexed(rt: Runtime, vector: Value, index: Value) -> Value:
    position = index if type(index) is int else as_integer(index, rt)
    if position is None or not 0 <= position < length(vector):
        error = LispError(
            "runtime_error", "{} has no item at {}. Use get to read nil instead.", vector, index
        )
        error.java_class = "IndexOutOfBoundsException"
        raise error
    return item(rt, vector, position)
