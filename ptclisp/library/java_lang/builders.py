"""StringBuilder, StringWriter and StringReader."""

from ...errors import fault
from ...runtime.budgets import Runtime
from ..classes import JavaClass
from ..output import StringBuilder, Writer, write_to
from .strings import char_at, java_text


def _new(rt: Runtime, text: str = "") -> StringBuilder:
    rt.charge(4)
    return StringBuilder(rt).add(rt, text)


def _text(rt: Runtime, builder: StringBuilder) -> str:
    if len(builder.in_turn(rt).content) > 1:
        rt.reserve_text(builder.length, builder.content)
    return str(builder)


def _holding(rt: Runtime, builder: StringBuilder, *pieces: str) -> StringBuilder:
    builder.require_own(rt)
    builder.content = []
    builder.length = 0
    for piece in pieces:
        builder.add(rt, piece)
    return builder


def _splice(rt: Runtime, builder: StringBuilder, start: int, end: int, middle: str = "") -> StringBuilder:
    text = _text(rt, builder)
    if not 0 <= start <= min(end, len(text)):
        raise fault(
            "cannot reach {} to {} of {}.",
            start,
            end,
            text,
            reason="java_domain_error",
            java_class="StringIndexOutOfBoundsException",
        )
    return _holding(rt, builder, text[:start], middle, text[end:])


def _delete_at(rt: Runtime, builder: StringBuilder, index: int) -> StringBuilder:
    char_at(_text(rt, builder), index)
    return _splice(rt, builder, index, index + 1)


def _set_length(rt: Runtime, builder: StringBuilder, length: int) -> None:
    _splice(rt, builder, length, builder.in_turn(rt).length)


BUILDER = JavaClass(
    "StringBuilder",
    [StringBuilder],
    """Text that grows. Only the program that made one can change it.
    (str (.append (StringBuilder. "n=") 1)) ; => "n=1\"""",
)
BUILDER.add_statics({"new()": _new, "new(String)": _new, "new(int)": lambda rt, _: _new(rt)})
BUILDER.add_methods(
    {
        "append(Object)": lambda rt, builder, x: builder.add(rt, java_text(rt, x)),
        "charAt(int)": lambda rt, builder, index: char_at(_text(rt, builder), index),
        "delete(int, int)": _splice,
        "deleteCharAt(int)": _delete_at,
        "insert(int, Object)": lambda rt, builder, at, x: _splice(rt, builder, at, at, java_text(rt, x)),
        "isEmpty()": lambda rt, builder: not builder.in_turn(rt).length,
        "length()": lambda rt, builder: builder.in_turn(rt).length,
        "reverse()": lambda rt, builder: _holding(rt, builder, _text(rt, builder)[::-1]),
        "setLength(int)": _set_length,
    }
)

WRITER = JavaClass(
    "StringWriter",
    [StringBuilder, Writer],
    """A `StringBuilder`, for `csv/write-csv` to write to.
    (let [w (java.io.StringWriter.)] (.write w "a") (str w)) ; => "a\"""",
)
WRITER.add_statics({"new()": _new})
WRITER.add_methods({"write(String)": write_to, "flush()": lambda _: None})

READER = JavaClass(
    "StringReader",
    [],
    """The text itself, which is what `csv/read-csv` reads.
    (java.io.StringReader. "a") ; => "a\"""",
)
READER.add_statics({"new(String)": lambda text: text})
