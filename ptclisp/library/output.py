"""Printing"""

from ..errors import fault
from ..runtime.budgets import Runtime
from ..values.printer import show
from ..values.types import Opaque, Value
from .declare import CONSTANTS, Text, builtin
from .formatting import format_
from .text import joined, pr_str, print_str


class StringBuilder(Opaque):
    """Text that grows, in pieces. Only its own evaluation may change it, so no change has to be undone."""

    __slots__ = ("keeper", "length", "owner")
    kind = "java_object"

    def __init__(self, rt: Runtime) -> None:
        self.content: list[str] = []
        self.length = 0
        self.owner = rt.owner
        self.keeper = rt.keeper

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = object.__hash__

    def __sizeof__(self) -> int:
        """With room for the whole text, since one piece may be added many times."""
        return super().__sizeof__() + self.length

    def __str__(self) -> str:
        if len(self.content) != 1:
            self.content = ["".join(self.content)]
        return self.content[0]

    def add(self, rt: Runtime, text: str) -> "StringBuilder":
        self.require_own(rt)
        rt.reserve_text(len(text), [text])
        rt.met_text(self.length)
        self.content.append(text)
        self.length += len(text)
        return self

    def in_turn(self, rt: Runtime) -> "StringBuilder":
        """The items of a `pmap` use one from outside them in their order, as they do an atom."""
        if rt.wait_turn is not None and self.keeper is not rt.keeper:
            rt.wait_turn(rt, self.keeper)
        return self

    def require_own(self, rt: Runtime) -> None:
        self.in_turn(rt)
        if self.owner is not rt.owner:
            message = "cannot change the text that an earlier program built. Start a new one from its str."
            raise fault(message, reason="runtime_error")


class Writer(Opaque):
    """`*out*`, which stands for the program's prints."""

    __slots__ = ()
    kind = "java_object"


CONSTANTS["*out*"] = Writer("*out*")


def is_writer(value: Value) -> bool:
    return type(value) is Writer or type(value) is StringBuilder


def write_to(rt: Runtime, writer: Value, text: str) -> None:
    if type(writer) is StringBuilder:
        writer.add(rt, text)
    elif rt.captures_prints:
        rt.prints.append(text)
    else:
        _record(rt, (text.removesuffix("\n"),), quoted=False)


def _record(rt: Runtime, values: tuple[Value, ...], quoted: bool) -> None:
    lines, room = rt.shared.print_room
    pieces = []
    for value in values if lines else ():
        if room >= 0:
            is_bare = type(value) is str and not quoted
            pieces.append(value[: room + 1] if is_bare else show(value, room + 1, rt))
            room -= len(pieces[-1]) + 1
    rt.print(" ".join(pieces))


def _print(rt: Runtime, values: tuple[Value, ...], quoted: bool, end: str) -> None:
    if rt.captures_prints:
        text = pr_str(rt, *values) if quoted else print_str(rt, *values)
        rt.charge(2)
        rt.prints += text, end
    else:
        _record(rt, values, quoted)


@builtin("println newline")
def println(rt: Runtime, *values: Value) -> None:
    """Record one line for whoever runs the program. Nothing is written to a terminal.
    (println "rows:" 3) ; => nil
    """
    _print(rt, values, quoted=False, end="\n")


@builtin("print")
def print_(rt: Runtime, *values: Value) -> None:
    """`println`, but inside `with-out-str` it ends no line.
    (with-out-str (print 1) (print 2)) ; => "12"
    """
    _print(rt, values, quoted=False, end="")


@builtin("prn pprint")
def prn(rt: Runtime, *values: Value) -> None:
    """`println`, with strings in quotes.
    (prn "a") ; => nil
    """
    _print(rt, values, quoted=True, end="\n")


@builtin("pr")
def pr(rt: Runtime, *values: Value) -> None:
    """`print`, with strings in quotes.
    (with-out-str (pr :a 1)) ; => ":a 1"
    """
    _print(rt, values, quoted=True, end="")


@builtin("printf")
def printf(rt: Runtime, template: Text, *values: Value) -> None:
    """Record what `format` gives as one line, less a last line break.
    (printf "%d rows%n" 3) ; => nil
    """
    write_to(rt, CONSTANTS["*out*"], format_(rt, template, *values))


@builtin("flush")
def flush(rt: Runtime) -> None:
    """nil. Prints are never held back.
    (flush) ; => nil
    """


def printed_by(rt: Runtime, body: Value) -> str:
    """What a function of no arguments prints. The pieces stand in for the prints, so `pmap` orders them."""
    prints = rt.prints
    was_capturing = rt.captures_prints
    pieces = rt.prints = []
    rt.captures_prints = True
    try:
        body.entry(rt, 0)(rt)
    finally:
        rt.prints = prints
        rt.captures_prints = was_capturing
    return joined(rt, pieces)
