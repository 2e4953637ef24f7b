"""The Python behind warm code: one small function for each shape that a node can have.

A shape says what kind of node it is and how each operand is fetched, as in "`=` of a local's field and a
short string". It holds nothing of the program. Slots, constants and the code of other nodes are parameters
of the piece's `make`, so a piece is compiled once and serves every program that has its shape.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..errors import LispError
from ..library.kinds import ANY, Kinds
from ..library.shortcuts import NAMES, Operand, Shortcut, choosing, expand, handing_over
from .calling import shortcuts_of_call
from .functions import Closure
from .nodes import AGAIN, Frame

Run = Callable[[Frame], Any]

_SCOPE = {"AGAIN": AGAIN, "Closure": Closure, "LispError": LispError}
_RUNTIME = re.compile(r"\brt\b")


class Fetch:
    """A way to get an operand: a Python expression, in which `{0}` and so on are its `count` parameters."""

    __slots__ = ("count", "kinds", "text")

    def __init__(self, text: str, count: int = 1, kinds: Kinds = ANY) -> None:
        self.text = text
        self.count = count
        self.kinds = kinds


CONSTANT = Fetch("{0}")
LOCAL = Fetch("frame[{0}]")
COMPUTED = Fetch("{0}(frame)")


def reading(shortcuts: Sequence[Shortcut], locals_: int, constants: int) -> Fetch:
    """For a primitive that reads a value. It takes the slots, the constants, and the node's own `run`."""
    operands = [Operand(f"frame[{{{index}}}]") for index in range(locals_)]
    operands += [Operand(f"{{{index}}}") for index in range(locals_, locals_ + constants)]
    text = choosing(expand(shortcuts, operands), f"{{{len(operands)}}}(frame)")
    return Fetch(f"({text})", len(operands) + 1)


class Callee(NamedTuple):
    """What a piece has to know of the operation that it calls."""

    shortcuts: Sequence[Shortcut]
    constants: int


class PieceSource:
    """The source of one piece. Its parameters are those of the operands, and then those asked for by name."""

    def __init__(self, fetches: Sequence[Fetch]) -> None:
        self.fetches = fetches
        self.parameters: list[str] = []
        self.values = [fetch.text.format(*self.more(fetch.count)) for fetch in fetches]
        self.signature = "frame"
        self.lines: list[str] = []

    def more(self, count: int) -> list[str]:
        first = len(self.parameters)
        self.parameters += [f"p{index}" for index in range(first, first + count)]
        return self.parameters[first:]

    def operands(self) -> list[Operand]:
        """Put each operand in a variable, in order."""
        operands = []
        for index, (fetch, value) in enumerate(zip(self.fetches, self.values)):
            if value.isidentifier():
                operands.append(Operand(value, fetch.kinds))
            else:
                self.lines.append(f"a{index} = {value}")
                operands.append(Operand(f"a{index}"))
        return operands

    def located(self, lines: list[str]) -> None:
        (site,) = self.more(1)
        self.lines += ["try:", *(f" {line}" for line in lines)]
        self.lines += ["except LispError as error:", f" error.passed({site})", " raise"]

    def compiled(self) -> Callable[..., Any]:
        body = "".join(f"  {_RUNTIME.sub('frame[0]', line)}\n" for line in self.lines)
        source = f"def make({', '.join(self.parameters)}):\n def run({self.signature}):\n{body} return run"
        made: dict[str, Any] = {}
        exec(compile(source, "<warm code>", "exec"), NAMES | _SCOPE, made)
        return made["make"]


def write_op(piece: PieceSource, callee: Callee) -> None:
    """Each piece that calls an operation takes, last, the operation's constants, its code and the site."""
    piece.located([f"return {_call(piece, piece.operands(), callee)}"])


def write_changing_op(piece: PieceSource, callee: Callee) -> None:
    """For a first operand that was just computed, and so may be changed in place."""
    piece.located([f"return {_call(piece, piece.operands(), callee, may_change=True)}"])


def write_spending_op(piece: PieceSource, callee: Callee) -> None:
    """For the last reader of a local, which is emptied so that its value may be changed in place."""
    operands = piece.operands()
    piece.lines.append(f"{piece.values[0]} = None")
    piece.located([f"return {_call(piece, operands, callee, may_change=True)}"])


def write_if(piece: PieceSource, callee: Callee, otherwise: str = "{}(frame)") -> None:
    """Takes the code of two branches."""
    then, other = piece.more(2)
    operands = piece.operands()
    piece.located([f"holds = {_call(piece, operands, callee)}"])
    held = [operand.name for operand in operands if operand.name not in piece.parameters]
    piece.lines.append(" = ".join([*held, "r", "None"]))  # or they would look shared
    piece.lines.append(f"return {then}(frame) if holds else {otherwise.format(other)}")


def write_when(piece: PieceSource, callee: Callee) -> None:
    """Takes the code of one branch, and the constant that the other gives."""
    write_if(piece, callee, "{}")


def write_map(piece: PieceSource, callee: Callee, turn: str = "gathered.append({call})") -> None:
    """A whole loop whose body is one call. Takes the slot of the item, and a turn's weight."""
    slot, weight = piece.more(2)
    piece.located([turn.format(call=_call(piece, piece.operands(), callee), item=f"frame[{slot}]")])
    piece.signature = "items, frame, gathered"
    piece.lines = [f"for frame[{slot}] in rt.pace(items, {weight}):", *(f" {line}" for line in piece.lines)]


def write_filter(piece: PieceSource, callee: Callee) -> None:
    write_map(piece, callee, "if ({call}): gathered.append({item})")


def write_remove(piece: PieceSource, callee: Callee) -> None:
    write_map(piece, callee, "if not ({call}): gathered.append({item})")


def _call(piece: PieceSource, operands: list[Operand], callee: Callee, may_change: bool = False) -> str:
    constants = [Operand(name) for name in piece.more(callee.constants)]
    (code,) = piece.more(1)
    passed = "".join(f", {operand}" for operand in operands)
    shortcuts = [shortcut for shortcut in callee.shortcuts if may_change or not shortcut.in_place]
    return choosing(expand(shortcuts, operands + constants), f"{code}(rt{passed})")


def write_invoke(piece: PieceSource, spends: bool = False) -> None:
    """Takes the site. The first operand is the function."""
    function, *arguments = piece.operands()
    names = [argument.name for argument in arguments]
    if spends and piece.fetches[1] is LOCAL:
        piece.lines.append(f"{piece.values[1]} = None")
    passed = "".join(f", {name}" for name in (handing_over(names) if spends else names))
    is_ready = f"type({function}) is Closure and (r := {function}.template).arity == {len(names)}"
    other = f"caller(rt, {function}, {len(names)})(rt{passed})"
    piece.located([f"return r.code({function}, rt{passed}) if {is_ready} else {other}"])


def write_spending_invoke(piece: PieceSource) -> None:
    """For a first argument that nothing reads afterwards, so that the function may change it in place."""
    write_invoke(piece, spends=True)


def write_lookup(piece: PieceSource) -> None:
    """As `write_invoke`, for a function that has been a collection or a keyword."""
    function, *arguments = operands = piece.operands()
    passed = "".join(f", {argument}" for argument in arguments)
    branches = expand(shortcuts_of_call(len(arguments)), operands)
    piece.located([f"return {choosing(branches, f'caller(rt, {function}, {len(arguments)})(rt{passed})')}"])


def write_block(piece: PieceSource) -> None:
    """Takes a slot for each step."""
    *steps, result = piece.values
    for slot, step in zip(piece.more(len(steps)), steps):
        piece.lines.append(f"frame[{slot}] = {step}")
    piece.lines.append(f"return {result}")


def write_effects(piece: PieceSource) -> None:
    *steps, result = piece.values
    piece.lines += [*steps, f"return {result}"]


def write_cond(piece: PieceSource) -> None:
    *clauses, otherwise = piece.values
    for test, result in zip(clauses[::2], clauses[1::2]):
        # A value left in `a` would look shared.
        piece.lines.append(f"if (a := {test}) is not False and a is not None: a = None; return {result}")
    piece.lines.append(f"return {otherwise}")


def write_and(piece: PieceSource) -> None:
    *operands, last = piece.values
    piece.lines += [f"if (a := {operand}) is False or a is None: return a" for operand in operands]
    piece.lines.append(f"return {last}")


def write_or(piece: PieceSource) -> None:
    *operands, last = piece.values
    piece.lines += [f"if (a := {operand}) is not False and a is not None: return a" for operand in operands]
    piece.lines.append(f"return {last}")


def write_recur(piece: PieceSource) -> None:
    """Takes a slot for each value."""
    operands = piece.operands()
    for slot, operand in zip(piece.more(len(operands)), operands):
        piece.lines.append(f"frame[{slot}] = {operand}")
    piece.lines.append("return AGAIN")


def write_record(piece: PieceSource) -> None:
    """Takes a key for each value."""
    operands = piece.operands()
    pairs = [f"{key}: {operand}" for key, operand in zip(piece.more(len(operands)), operands)]
    piece.lines.append(f"return {{{', '.join(pairs)}}}")
