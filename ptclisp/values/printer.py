"""Values as text."""

import math
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from ..codec import float_parts
from ..limits import MAX_DATA_NESTING, MAX_INTEGER_BITS, MAX_TEXT_CHARS
from ..runtime.budgets import FREE, Budget, Runtime
from . import decimals
from .keys import BOXED, as_dict, in_order, too_nested, unbox
from .lazy_seqs import all_items, first_items
from .types import (
    COLLECTIONS,
    MAPS,
    OTHER_SEQUENCES,
    VECTORS,
    Atom,
    Delay,
    Function,
    Keyword,
    LazySeq,
    Opaque,
    Ordered,
    Queue,
    Reduced,
    Set,
    Throwable,
    Transient,
    Value,
    Volatile,
)
from .vectors import as_list

_NON_FINITE = {"nan": "##NaN", "inf": "##Inf", "-inf": "##-Inf"}
_JAVA_NON_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_KINDS = {
    type(None): "nil",
    bool: "a boolean",
    int: "an integer",
    float: "a float",
    Decimal: "a decimal",
    str: "a string",
    Keyword: "a keyword",
    Set: "a set",
    Reduced: "a reduced value",
    LazySeq: "a lazy sequence",
    Queue: "a queue",
    Atom: "an atom",
    Volatile: "a volatile",
    Transient: "a transient",
    Delay: "a delay",
    **dict.fromkeys(VECTORS, "a vector"),
    **dict.fromkeys(MAPS, "a map"),
}


# A collection whose text is this long is written once, however often it is shared.
_REUSED_CHARS = 200
_SAMPLED_KEYS = 200
# A text of this length is covered by what its collection pays for an item.
_SHORT = 40


class _Full(Exception):
    pass


def show(value: Value, limit: int = MAX_TEXT_CHARS, rt: Budget = FREE) -> str:
    """What `pr-str` gives, cut to `limit` characters and then ending in `...`."""
    return _cut(_Writer(rt, whole=False), value, limit)


def _cut(writer: "_Writer", value: Value, limit: int) -> str:
    try:
        writer.write(value, limit, 0)
    except _Full:
        return "".join(writer.pieces)[:limit] + "..."
    return "".join(writer.pieces)


def exact(rt: Runtime, value: Value) -> str:
    """What `pr-str` gives, whole."""
    writer = _Writer(rt, whole=True)
    pieces = writer.pieces
    limit = rt.limits.memory_bytes
    try:
        room = writer.write(value, limit, 0)
    except _Full:
        room = -1
    rt.reserve_text(limit - room, pieces)
    return "".join(pieces)


def as_text(rt: Runtime, value: Value) -> str:
    """What `str` gives for one value."""
    kind = type(value)
    if kind is str:
        return value
    if kind is int and value.bit_length() < 64:
        return f"{value}"
    if value is None:
        return ""
    if kind is float:
        if 1e-3 <= value < 1e7:
            return f"{value!r}"
        return float_text(value) if math.isfinite(value) else _JAVA_NON_FINITE[repr(value)]
    if kind is Keyword and len(value.name) < 40:
        return ":" + value.name
    if kind is bool:
        return "true" if value else "false"
    if kind is Decimal:
        rt.charge(decimals.weight(value))
        return decimals.text_of(value)
    if kind is Throwable:
        rt.charge(len(value.content or "") >> 4)
        return str(value) if value.data is None else f"{value} {exact(rt, value.data)}"
    return str(value) if isinstance(value, Opaque) else exact(rt, value)


def grown(rt: Runtime, text: str, *values: Value) -> str:
    """`str` of a long text and more. If the caller has let go of the text, CPython extends it in place."""
    for value in values:
        more = as_text(rt, value)
        if text.isascii() and not more.isascii():
            rt.reserve_text(len(text), [more])
        rt.reserve(4 * len(more))
        text += more
    rt.met_text(len(text))
    return text


def float_text(number: float) -> str:
    """The shortest text that reads back, spelled as Clojure spells it."""
    if 1e-3 <= abs(number) < 1e7 or number == 0:
        return repr(number)
    if not math.isfinite(number):
        return _NON_FINITE[repr(number)]
    digits, power = float_parts(number)
    return f"{'-' if number < 0 else ''}{digits[0]}.{digits[1:] or 0}E{power}"


def kind_of(value: Value) -> str:
    if type(value) is Throwable:
        return "an exception"
    if isinstance(value, Opaque):
        name = type(value).__name__ if value.kind == "java_object" else value.kind
        return f"{'an' if name[0] in 'IO' else 'a'} {name}"
    return "a function" if isinstance(value, Function) else _KINDS.get(type(value), "a host object")


def describe_briefly(value: Value) -> str:
    """A value as an error message shows it. No clock runs here, so of a large map only a sample is sorted."""
    return _cut(_Writer(FREE, whole=False, sample=_SAMPLED_KEYS), value, 120)


class _Written(NamedTuple):
    """Where the text of a collection is among the pieces."""

    # Kept, so that its id is not used again.
    collection: Value
    start: int
    stop: int
    length: int


class _Writer:
    """Gathers text in `pieces`. A write takes the `room` that is left, and returns what it leaves."""

    __slots__ = ("pieces", "rt", "sample", "whole", "written")

    def __init__(self, rt: Budget, whole: bool, sample: int | None = None) -> None:
        self.rt = rt
        self.whole = whole
        self.sample = sample
        self.pieces: list[str] = []
        # By id and depth, since depth decides where a text is cut.
        self.written: dict[tuple[int, int], _Written] = {}

    def write(self, value: Any, room: int, depth: int) -> int:
        kind = type(value)
        if kind is str:
            if len(value) > _SHORT:
                self.rt.charge(len(value) >> 3)
            text = value[: room + 1].replace("\\", "\\\\").replace('"', '\\"')
            if not text.isprintable():
                text = text.replace("\n", "\\n").replace("\t", "\\t").replace("\r", "\\r")
            text = f'"{text}"'
        elif kind is Keyword and len(value.name) <= _SHORT:
            text = ":" + value.name
        elif kind is int:
            bits = value.bit_length()
            if bits > 64:
                self.rt.charge(bits >> 4)
            text = f"{value}" if bits <= MAX_INTEGER_BITS else "#integer[too long to print]"
        elif kind is float:
            text = float_text(value)
        elif value is None:
            text = "nil"
        elif kind is bool:
            text = "true" if value else "false"
        elif kind in COLLECTIONS and depth <= MAX_DATA_NESTING:
            earlier = self.written.get((id(value), depth)) if self.written else None
            if earlier is None:
                return self.collection(value, room, depth)
            text = self.again(earlier, depth)
        elif kind is Keyword or isinstance(value, Opaque):
            text = repr(value)
            self.rt.charge(len(text) >> 6)
        elif kind is Decimal:
            self.rt.charge(decimals.weight(value))
            text = decimals.text_of(value) + "M"
        elif depth > MAX_DATA_NESTING:
            if self.whole:
                raise too_nested()
            text = "..."
        elif kind in OTHER_SEQUENCES and (self.whole or kind is Queue):
            return self.collection(all_items(self.rt, value), room, depth)
        elif kind is LazySeq and value.is_endless:
            text = "#<an endless sequence>"
        elif kind is LazySeq and self.rt is not FREE:
            # Each item takes two characters or more, so these fill the room.
            return self.collection(first_items(self.rt, value, room // 2 + 1), room, depth)
        else:
            text = f"#fn[{value.label}]" if isinstance(value, Function) else f"#<{kind_of(value)}>"
        self.pieces.append(text)
        room -= len(text)
        if room < 0:
            raise _Full
        return room

    def collection(self, value: Any, room: int, depth: int) -> int:
        rt = self.rt
        pieces = self.pieces
        kind = type(value)
        if kind in VECTORS:
            opening = "["
            items = rt.pace(as_list(rt, value), 4)
        else:
            opening = "#{" if kind is Set else "{"
            items = self.parts(value)
        start = len(pieces)
        pieces.append(opening)
        left = room - len(opening)
        for item in items:
            left = self.write(item, left, depth + 1) - 1
            pieces.append(" ")
        # The closing bracket takes the place of the last space, if there is one.
        if len(pieces) > start + 1:
            pieces.pop()
        else:
            left -= 1
        pieces.append("]" if kind in VECTORS else "}")
        if left < 0:
            raise _Full
        if room - left >= _REUSED_CHARS:
            self.written[id(value), depth] = _Written(value, start, len(pieces), room - left)
        return left

    def parts(self, value: Any) -> Iterable[Value]:
        """A set's members, or a map's keys and values in turn. A key is unboxed only if it is reached."""
        is_set = type(value) is Set
        data = as_dict(self.rt, value.members if is_set else value)
        if self.sample and len(data) > self.sample and type(data) is not Ordered:
            data = dict(islice(data.items(), self.sample))
        for key in self.rt.pace(in_order(self.rt, data), 4 if is_set else 8):
            yield unbox(self.rt, key) if type(key) in BOXED else key
            if not is_set:
                yield data[key]

    def again(self, earlier: _Written, depth: int) -> str:
        """The text of a shared part, as the one piece that is about to be added."""
        if earlier.stop - earlier.start == 1:
            return self.pieces[earlier.start]
        self.rt.reserve(earlier.length)
        here = len(self.pieces)
        self.written[id(earlier.collection), depth] = earlier._replace(start=here, stop=here + 1)
        return "".join(self.pieces[earlier.start : earlier.stop])
