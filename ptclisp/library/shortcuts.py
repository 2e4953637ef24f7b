"""Shortcuts: the common cases of a builtin, as Python expressions with the types that they need and give.

They open each builtin's entry, and are written inline in warm and hot code. They raise only from a function
that they were given, and allocate little. The rest goes to the builtin's own code.
"""

import operator
import re
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..runtime.memory import MARK
from ..values.access import caller
from ..values.printer import grown
from ..values.types import (
    ABSENT,
    INTERNED,
    Atom,
    Keyword,
    LazySeq,
    Ordered,
    Reduced,
    Regex,
    Set,
    Table,
    View,
    Volatile,
)
from ..values.vectors import changed_in_place
from ..values.versions import write
from . import kinds
from .kinds import ANY, FUNCTION, Kinds, test_for

# A value that nothing else refers to can be changed in place, as CPython does for `text += more`. That takes
# exact counts, which we have checked up to 3.14, and which a build without the global lock does not keep.
IN_PLACE = sys.version_info < (3, 15) and "free-threading" not in sys.version
# From 3.14 on, a parameter may borrow its caller's reference, and so may the argument of `references`.
BORROWS = sys.version_info >= (3, 14)

_CHOICE = re.compile(r" if |^\w+ :=|^lambda")
_LOOSER_THAN_AND = re.compile(_CHOICE.pattern + "| or ")
_LOOSER_THAN_NOT = re.compile(_LOOSER_THAN_AND.pattern + "| and ")

# What the code of a shortcut may name, beside `rt` and Python's builtins.
NAMES = {
    "ABSENT": ABSENT,
    "Atom": Atom,
    "INTERNED": INTERNED,
    "Keyword": Keyword,
    "LazySeq": LazySeq,
    "Ordered": Ordered,
    "Reduced": Reduced,
    "Regex": Regex,
    "Set": Set,
    "Table": Table,
    "View": View,
    "Volatile": Volatile,
    "caller": caller,
    "changed_in_place": changed_in_place,
    "grown": grown,
    "references": sys.getrefcount,
    "setitem": operator.setitem,
    "write": write,
    MARK: True,
}


class Shortcut(NamedTuple):
    """One case of a call. It applies if the arguments have the kinds that it `needs`, and `when` holds.

    In `result` and `when`, `{0}` is the first argument, `{0:STR}` tests it for one of the sets in `kinds`,
    `{2:call1}` is the code that calls it with one argument, and `r` is free to hold a value on the way.
    """

    # One for each argument.
    needs: Sequence[Kinds]
    result: str
    when: str = ""
    gives: Kinds = ANY
    # It changes its first argument, and so applies only if nothing else holds that.
    in_place: bool = False
    # Its builtin may call one of the program's functions, by this way or the long one, and so adds depth.
    may_call: bool = False
    # What the long way gives, if `when` fails for arguments of these kinds.
    or_else: Kinds = ANY


def fitting(operands: Sequence[Kinds], arithmetic: str) -> Shortcut:
    """Integer arithmetic whose result fits 64 bits. A larger one is charged for, so it takes the long way."""
    # CPython compares 30-bit integers fastest, and two at a time.
    fits = f"(r := {arithmetic}) < 1073741823 and r > -1073741823 or r.bit_length() < 63"
    return Shortcut(operands, "r", when=fits, gives=kinds.INT, or_else=kinds.INT)


def making_text(operands: Sequence[Kinds], text: str, when: str = "") -> Shortcut:
    """A new string. The turn that makes it covers 40 characters, and a longer one is paid for."""
    result = f"r if len(r := {text}) <= 40 else rt.charge(len(r) >> 4) or r"
    return Shortcut(operands, result, when, gives=kinds.STR)


def making_vector(count: int) -> Shortcut:
    items = ", ".join(f"{{{index}}}" for index in range(count))
    return Shortcut([ANY] * count, f"[{items}]", gives=kinds.LIST)


def paying(count: str, free: int, units: int) -> str:
    """Opens the result of a shortcut that copies `count` items, of which the turn covers `free`."""
    return f"{count} > {free} and rt.charge({units}) or "


def handing_over(arguments: Sequence[str]) -> list[str]:
    """Arguments that empty the first one's variable, so that the callee may find its value unshared."""
    first, second, *others = arguments
    return [first, f"({first} := None) or {second}", *others]


def owning(parameter: str) -> list[str]:
    """Statements that give a parameter a reference of its own, which is counted."""
    return [f"{parameter} = [{parameter}][0]"] if BORROWS else []


class Operand(NamedTuple):
    """A variable in generated code, with the kinds that its value may have."""

    name: str
    kinds: Kinds = ANY

    def __format__(self, wanted: str) -> str:
        if not wanted:
            return self.name
        if wanted.startswith("call"):
            count = wanted.removeprefix("call")
            found = f"caller(rt, {self.name}, {count})"
            return f"({self.name}.entries.get({count}) or {found})" if self.kinds <= FUNCTION else found
        return _grouped(test_for(getattr(kinds, wanted), self.kinds, self.name), _LOOSER_THAN_NOT)


class Branch(NamedTuple):
    """A shortcut, written for one call. An empty `condition` always holds."""

    condition: str
    result: str
    gives: Kinds


def expand(shortcuts: Iterable[Shortcut], operands: Sequence[Operand]) -> list[Branch]:
    """The branches that these operands can reach, in order, with only the tests that they leave open."""
    branches = []
    # The shortcuts so far that take every call with the kinds that they need.
    certain: list[Shortcut] = []
    for shortcut in shortcuts:
        reaching = [needed & operand.kinds for needed, operand in zip(shortcut.needs, operands)]
        if not all(reaching) or any(_covers(earlier, reaching) for earlier in certain):
            continue
        tested = [Operand(operand.name, known) for operand, known in zip(operands, reaching)]
        tested += operands[len(tested) :]
        condition = _condition(shortcut, operands, tested)
        branches.append(Branch(condition, shortcut.result.format(*tested), shortcut.gives))
        if not condition:
            break
        if not shortcut.when and not shortcut.in_place:
            certain.append(shortcut)
    return branches


def choosing(branches: Sequence[Branch], otherwise: str) -> str:
    """One expression that takes the first branch that applies."""
    text = otherwise
    for branch in reversed(branches):
        result = _grouped(branch.result, _CHOICE)
        text = f"{result} if {branch.condition} else {text}" if branch.condition else branch.result
    return text


def _grouped(text: str, operators: re.Pattern[str]) -> str:
    """In brackets only if it may need them: each pair is as slow to compile as a few operations."""
    return f"({text})" if operators.search(text) else text


def _covers(shortcut: Shortcut, arguments: list[Kinds]) -> bool:
    return all(argument <= needed for argument, needed in zip(arguments, shortcut.needs))


def _condition(shortcut: Shortcut, operands: Sequence[Operand], tested: Sequence[Operand]) -> str:
    """`tested` are the operands as they are known once they have the kinds that the shortcut needs."""
    tests = [
        test_for(needed, operand.kinds, operand.name) for needed, operand in zip(shortcut.needs, operands)
    ]
    if shortcut.in_place:
        # Held by this variable alone. Any other reference is that of `references` itself.
        tests.append(f"references({operands[0].name}) == {1 if BORROWS else 2}")
    if shortcut.when:
        tests.append(shortcut.when.format(*tested))
    open_tests = [test for test in dict.fromkeys(tests) if test != "True"]
    return " and ".join(_grouped(test, _LOOSER_THAN_AND) for test in open_tests)
