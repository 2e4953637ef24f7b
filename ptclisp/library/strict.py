"""Where a builtin gives a value and Clojure throws, the builtin throws too inside `try`.

`(try (nth v 5) (catch Exception _ :none))` counts on that. Only a source that has a `catch` of its own gets
these versions, so a component that counts on the value keeps working when it is called inside `try`.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from ..errors import LispError, fault, wrong
from ..runtime.budgets import Runtime
from ..values.types import ABSENT, NUMBERS, VECTORS, Code, LazySeq, Value
from ..values.vectors import length
from .declare import BUILTINS, Builtin
from .kinds import Kinds

# Takes a call's result and three arguments, which are ABSENT if it has fewer. Gives the error that Clojure
# would have thrown, if any.
Objection = Callable[[Value, Value, Value, Value], LispError | None]


class StrictBuiltin(Builtin):
    def __init__(self, lenient: Builtin, objection: Objection) -> None:
        # A shortcut that is written inline meets no objection, so it must cover only what Clojure accepts.
        super().__init__(lenient.names, lenient.code, lenient.fast, None, False)
        self.functions = lenient.functions
        self.lenient = lenient
        self.objection = objection

    def gives(self, count: int) -> Kinds:
        return self.lenient.gives(count)

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        lenient = self.lenient.entry(rt, count)
        objection = self.objection

        # A call without * takes half the time, and none of these builtins takes more than three.
        def checked(rt: Runtime, a: Value, b: Value = ABSENT, c: Value = ABSENT) -> Value:
            result = (
                lenient(rt, a) if count == 1 else lenient(rt, a, b) if count == 2 else lenient(rt, a, b, c)
            )
            if rt.trying and (error := objection(result, a, b, c)):
                raise self._named(error)
            return result

        return checked if 0 < count < 4 else lenient


def _size(coll: Value) -> int | None:
    if type(coll) is str:
        return len(coll)
    return length(coll) if type(coll) in VECTORS else None


def _size_if_short(cell: LazySeq, index: int) -> int | None:
    """The size of a sequence that `nth` has read, if it ended before this index."""
    for size in range(index + 1):
        if cell.pending is not None:
            return None
        if cell.tail is None:
            return size
        cell = cell.tail
    return 0 if index < 0 else None


def _outside(coll: Value, *positions: Value) -> LispError:
    java_class = "StringIndexOutOfBoundsException" if type(coll) is str else "IndexOutOfBoundsException"
    span = " to ".join(["{}"] * len(positions))
    return fault(f"cannot take {span} of {{}}.", *positions, coll, java_class=java_class)


def _no_item(result: Value, coll: Value, index: Value, default: Value) -> LispError | None:
    size = _size_if_short(coll, int(index)) if type(coll) is LazySeq else _size(coll)
    return None if default is not ABSENT or size is None or 0 <= int(index) < size else _outside(coll, index)


def _no_section(result: Value, coll: Value, start: Value, end: Value) -> LispError | None:
    size = _size(coll) or 0
    if end is ABSENT:
        return None if 0 <= int(start) <= size else _outside(coll, start)
    return None if 0 <= int(start) <= int(end) <= size else _outside(coll, start, end)


def _nothing_to_pop(result: Value, coll: Value, *_: Value) -> LispError | None:
    if _size(coll) != 0:
        return None
    return fault("cannot take an item from an empty vector.", java_class="IllegalStateException")


def _no_number(result: Value, x: Value, *_: Value) -> LispError | None:
    return None if type(x) in NUMBERS else wrong("a number", x)


def _no_integer(result: Value, x: Value, *_: Value) -> LispError | None:
    return None if type(x) in NUMBERS else wrong("an integer", x, java_class="IllegalArgumentException")


def _no_text(result: Value, s: Value, *_: Value) -> LispError | None:
    return None if type(s) is str else wrong("a string", s, java_class="IllegalArgumentException")


def _no_json(result: Value, s: Value, *_: Value) -> LispError | None:
    if result is not None or s is None or (type(s) is str and s.strip() == "null"):
        return None
    return fault("cannot read {} as JSON.", s, java_class="JsonParseException")


_OBJECTIONS: dict[str, Objection] = {
    "even?": _no_integer,
    "json/parse-string": _no_json,
    "neg?": _no_number,
    "nth": _no_item,
    "odd?": _no_integer,
    "parse-double": _no_text,
    "parse-long": _no_text,
    "pop": _nothing_to_pop,
    "pos?": _no_number,
    "subs": _no_section,
    "subvec": _no_section,
    "zero?": _no_number,
}


@cache
def strict_versions() -> dict[Builtin, Builtin]:
    return {
        BUILTINS[name]: StrictBuiltin(BUILTINS[name], objection) for name, objection in _OBJECTIONS.items()
    }
