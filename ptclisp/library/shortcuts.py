"""Shortcuts: the common cases of a builtin, as Python expressions.

A shortcut reads `condition -> result`. `{0}` is the first argument, and `{0:int}` tests it. Shortcuts open
each builtin's entry, and are written inline in the code generated for hot functions. They raise only from a
function that they were given, and allocate little. Whatever they do not cover goes to the builtin's own code.
"""

import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..runtime.memory import MARK
from ..values.access import caller
from ..values.types import ABSENT, INTERNED, Keyword, Reduced, Regex, Set, Table, View
from ..values.vectors import changed_in_place
from ..values.versions import write

# Either fixed shortcuts for each number of arguments, or a function of that number.
Shortcuts = Mapping[int, str | Sequence[str]] | Callable[[int], Sequence[str]]

# Integers past 64 bits are charged for, so they take the long way. CPython compares 30-bit ones fastest.
FITS = "(-1073741823 < (r := {}) < 1073741823 or -4611686018427387904 < r < 4611686018427387904)"

# A value that nothing else refers to can be changed in place, as CPython does for `text += more`. From 3.14
# on, a variable's reference may go uncounted.
IN_PLACE = sys.version_info < (3, 14)

# A new string of up to 40 characters is covered by the turn that makes it. A longer one is paid for.
NEW_TEXT = "r if len(r := {}) <= 40 else rt.charge(len(r) >> 4) or r"


def paying(count: str, free: int, units: int) -> str:
    """Opens the result of a shortcut that copies `count` items, of which the turn covers `free`."""
    return f"{count} > {free} and rt.charge({units}) or "


_TESTS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "int": ("type({0}) is int", lambda x: type(x) is int),
    "float": ("type({0}) is float", lambda x: type(x) is float),
    "str": ("type({0}) is str", lambda x: type(x) is str),
    "list": ("type({0}) is list", lambda x: type(x) is list),
    "dict": ("type({0}) is dict", lambda x: type(x) is dict),
    "number": ("(type({0}) is int or type({0}) is float)", lambda x: type(x) in (int, float)),
    "short": ("(type({0}) is str and len({0}) < 200)", lambda x: type(x) is str and len(x) < 200),
    "small": (
        "(type({0}) is int and {0}.bit_length() < 60)",
        lambda x: type(x) is int and x.bit_length() < 60,
    ),
    "real": (
        "(type({0}) is float or type({0}) is int and {0}.bit_length() < 60)",
        lambda x: type(x) is float or (type(x) is int and x.bit_length() < 60),
    ),
    # Equal to nothing but its like, and quick to compare.
    "word": (
        "(type({0}) is Keyword or type({0}) is str and len({0}) < 200 or {0} is None)",
        lambda x: x is None or type(x) is Keyword or (type(x) is str and len(x) < 200),
    ),
    # A key that has no other spelling. A constant's might yet come to exist, so none is known to be one.
    "lone": (
        "(type({0}) is int and {0}.bit_length() < 60 or type({0}) is str and {0} not in INTERNED)",
        lambda x: type(x) is int and x.bit_length() < 60,
    ),
    # Held by this variable alone. The other reference is that of `references` itself.
    "unshared": ("references({0}) == 2", lambda x: False),
    "table": ("type({0}) is Table", lambda x: False),
    "view": ("type({0}) is View", lambda x: False),
    "keyword": ("type({0}) is Keyword", lambda x: type(x) is Keyword),
    # Safe to look for as it stands: it finds only the keys that equal it.
    "key": (
        "(type({0}) is str or type({0}) is int or type({0}) is Keyword)",
        lambda x: type(x) in (str, int, Keyword),
    ),
}
NAMES = {
    **{"ABSENT": ABSENT, "INTERNED": INTERNED, "Keyword": Keyword, "Set": Set, "Table": Table, "View": View},
    **{
        "Reduced": Reduced,
        "Regex": Regex,
        "caller": caller,
        "changed_in_place": changed_in_place,
        "setitem": operator.setitem,
        "references": sys.getrefcount,
        "write": write,
        MARK: True,
    },
}


class Operand:
    """A variable in generated code, with what is known of it."""

    __slots__ = ("known", "name", "value")

    def __init__(self, name: str, known: bool = False, value: Any = None) -> None:
        self.name = name
        self.known = known
        self.value = value

    def __format__(self, test: str) -> str:
        if not test:
            return self.name
        code, holds = _TESTS[test]
        return str(holds(self.value)) if self.known else code.format(self.name)


def shortcuts_for(shortcuts: Shortcuts, count: int) -> Sequence[str]:
    found = shortcuts(count) if callable(shortcuts) else shortcuts.get(count, ())
    return [found] if isinstance(found, str) else found


def expand(shortcuts: Sequence[str], operands: Sequence[Operand]) -> list[tuple[str, str]]:
    """Each condition that can hold, with its result. A condition that always holds is empty, and last."""
    cases: list[tuple[str, str]] = []
    taken: list[set[str]] = []
    for shortcut in shortcuts:
        condition, _, result = shortcut.format(*operands).rpartition(" -> ")
        # Known operands have turned their tests into True or False.
        parts = [part for part in condition.split(" && ") if part != "True"]
        # A case is dead if an earlier one holds whenever it does.
        if "False" not in parts and not any(earlier <= set(parts) for earlier in taken):
            taken.append(set(parts))
            cases.append((" and ".join(f"({part})" for part in dict.fromkeys(parts) if part), result))
            if not cases[-1][0]:
                break
    return cases
