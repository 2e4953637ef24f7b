"""Values as text."""

import math
from typing import Any

from .codec import float_parts
from .errors import LispError
from .keys import as_dict, in_order, too_nested, unbox
from .limits import MAX_DATA_NESTING, MAX_INTEGER_BITS, MAX_TEXT_CHARS
from .runtime import FREE, Budget, Runtime
from .values import MAPS, VECTORS, Endless, Function, Keyword, Opaque, Reduced, Set, Value
from .vectors import as_list

_ESCAPES = str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})
_KINDS = {
    type(None): "nil",
    bool: "a boolean",
    int: "an integer",
    float: "a float",
    str: "a string",
    Keyword: "a keyword",
    Set: "a set",
    Reduced: "a reduced value",
    Endless: "an endless sequence",
    **dict.fromkeys(VECTORS, "a vector"),
    **dict.fromkeys(MAPS, "a map"),
}


class _Full(Exception):
    pass


def show(value: Value, limit: int = MAX_TEXT_CHARS, rt: Budget = FREE) -> str:
    """What `pr-str` gives, cut to `limit` characters and then ending in `...`."""
    pieces: list[str] = []
    try:
        _write(rt, value, pieces, limit, 0, False)
    except _Full:
        return "".join(pieces)[:limit] + "..."
    return "".join(pieces)


def exact(rt: Runtime, value: Value) -> str:
    """What `pr-str` gives, whole."""
    pieces: list[str] = []
    limit = rt.limits.memory_bytes
    try:
        room = _write(rt, value, pieces, limit, 0, True)
    except _Full:
        room = -1
    rt.reserve_text(limit - room, all(map(str.isascii, pieces)))
    return "".join(pieces)


def as_text(rt: Runtime, value: Value) -> str:
    """What `str` gives for one value."""
    kind = type(value)
    if kind is str:
        return value
    if value is None:
        return ""
    if kind is float and not math.isfinite(value):
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    if kind is int and value.bit_length() < 64:
        return str(value)
    return str(value) if isinstance(value, Opaque) else exact(rt, value)


def float_text(number: float) -> str:
    """The shortest text that reads back, spelled as Clojure spells it."""
    if 1e-3 <= abs(number) < 1e7 or number == 0:
        return repr(number)
    if not math.isfinite(number):
        return "##NaN" if number != number else "##Inf" if number > 0 else "##-Inf"
    digits, power = float_parts(number)
    return f"{'-' if number < 0 else ''}{digits[0]}.{digits[1:] or 0}E{power}"


def kind_of(value: Value) -> str:
    if isinstance(value, Opaque):
        name = type(value).__name__ if value.kind == "java_object" else value.kind
        return f"{'an' if name[0] == 'I' else 'a'} {name}"
    return "a function" if isinstance(value, Function) else _KINDS.get(type(value), "a host object")


def describe_briefly(value: Value) -> str:
    """A value as an error message shows it."""
    return show(value, 120)


def _write(rt: Budget, value: Any, out: list[str], room: int, depth: int, whole: bool) -> int:
    """Append the text of `value`, and return how many characters are left."""
    kind = type(value)
    if kind is str:
        rt.charge(len(value) >> 3)
        text = f'"{value[: room + 1].translate(_ESCAPES)}"'
    elif kind is int:
        rt.charge(value.bit_length() >> 4)
        text = str(value) if value.bit_length() <= MAX_INTEGER_BITS else "#integer[too long to print]"
    elif kind is float:
        text = float_text(value)
    elif kind is bool or value is None:
        text = "nil" if value is None else "true" if value else "false"
    elif kind is Keyword or isinstance(value, Opaque):
        text = repr(value)
        rt.charge(len(text) >> 6)
    elif depth > MAX_DATA_NESTING:
        if whole:
            raise too_nested()
        text = "..."
    elif kind in VECTORS or kind in MAPS or kind is Set:
        if kind in VECTORS:
            opening, text, items = "[", "]", as_list(rt, value)
        else:
            data = as_dict(rt, value.members if kind is Set else value)
            opening, text, items = "#{" if kind is Set else "{", "}", in_order(rt, data)[: room + 1]
            if kind is Set:
                items = [unbox(rt, key) for key in items]
            else:
                items = [part for key in items for part in (unbox(rt, key), data[key])]
        out.append(opening)
        room -= len(opening) - bool(items)
        for item in rt.pace(items, 4):
            room = _write(rt, item, out, room - 1, depth + 1, whole)
            out.append(" ")
        if items:
            out.pop()
    elif kind is Endless and whole:
        raise endless_error()
    else:
        text = f"#fn[{value.label}]" if isinstance(value, Function) else f"#<{kind_of(value)}>"
    out.append(text)
    room -= len(text)
    if room < 0:
        raise _Full
    return room


def endless_error() -> LispError:
    return LispError(
        "runtime_error",
        "This sequence has no end, and sequences are not lazy. Bound it first, as in "
        "(take 10 (iterate inc 0)) or (range 100), or search with loop and recur.",
    )
