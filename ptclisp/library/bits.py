"""Bits"""

import operator
from collections.abc import Callable

from ..errors import wrong
from ..limits import MAX_INTEGER_BITS
from ..runtime.budgets import Runtime
from ..values.types import Value
from .arithmetic import sized, too_many_digits
from .declare import Int, builtin, documented
from .kinds import (
    INT,
    SMALL_INT,
)
from .shortcuts import Shortcut


def _combining(name: str, combine: Callable[[int, int], int], sign: str, doc: str) -> None:
    def fold(rt: Runtime, x: Int, y: Int, *more: Int) -> int:
        for other in (y, *more):
            x = sized(rt, combine(x, other))
        return x

    shortcut = Shortcut([SMALL_INT, SMALL_INT], f"{{0}} {sign} {{1}}", gives=INT)
    builtin(name, shortcut)(documented(fold, doc))


_combining("bit-and", operator.and_, "&", "The bits set in all.\n(bit-and 6 3) ; => 2")
_combining("bit-or", operator.or_, "|", "The bits set in any.\n(bit-or 6 3) ; => 7")
_combining("bit-xor", operator.xor, "^", "The bits set in an odd number of them.\n(bit-xor 6 3) ; => 5")
_combining(
    "bit-and-not", lambda x, y: x & ~y, "& ~", "The bits of x that no other has.\n(bit-and-not 6 3) ; => 4"
)


@builtin("bit-not")
def bit_not(rt: Runtime, x: Int) -> int:
    """Every bit flipped.
    (bit-not 0) ; => -1
    """
    return sized(rt, ~x)


def _at_position(name: str, apply: Callable[[int, int], int], grows: bool, doc: str, sign: str = "") -> None:
    def at(rt: Runtime, x: Int, n: Int) -> Value:
        if n < 0:
            raise wrong("a bit position of 0 or more", n)
        if n > MAX_INTEGER_BITS and grows:
            raise too_many_digits()
        return sized(rt, apply(x, n))

    shortcut = Shortcut([SMALL_INT, INT], f"{{0}} {sign} {{1}}", when="0 <= {1} < 64", gives=INT)
    builtin(name, *([shortcut] if sign else []))(documented(at, doc))


_at_position(
    "bit-shift-left", operator.lshift, True, "x times 2 to the n.\n(bit-shift-left 1 4) ; => 16", "<<"
)
_at_position(
    "bit-shift-right", operator.rshift, False, "x halved n times.\n(bit-shift-right 16 2) ; => 4", ">>"
)
_at_position("bit-set", lambda x, n: x | 1 << n, True, "x with bit n set.\n(bit-set 0 2) ; => 4")
_at_position("bit-clear", lambda x, n: x & ~(1 << n), True, "x with bit n cleared.\n(bit-clear 7 0) ; => 6")
_at_position("bit-flip", lambda x, n: x ^ 1 << n, True, "x with bit n flipped.\n(bit-flip 7 1) ; => 5")
_at_position(
    "bit-test", lambda x, n: x >> n & 1 == 1, False, "Whether bit n is set.\n(bit-test 4 2) ; => true"
)
