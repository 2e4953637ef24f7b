"""BigInteger, whose instances are the language's own integers."""

import re

from ...errors import wrong
from ...runtime.budgets import Runtime
from ...values.types import Value
from ..classes import JavaClass
from ..declare import BUILTINS
from ..java import unreadable


def _parse(rt: Runtime, text: str) -> Value:
    rt.charge(len(text) >> 4)
    if not re.fullmatch(r"[+-]?[0-9]+", text):
        raise unreadable(text, "an integer")
    return BUILTINS["bigint"].entry(rt, 1)(rt, BUILTINS["bigdec"].entry(rt, 1)(rt, text))


def _mod(rt: Runtime, number: int, modulus: int) -> Value:
    if modulus <= 0:
        raise wrong("a positive modulus", modulus, "arithmetic_error")
    return BUILTINS["mod"].entry(rt, 2)(rt, number, modulus)


BIG_INTEGER = JavaClass(
    "BigInteger",
    [int],
    """Any integer. For other arithmetic there are `+` and its kin.
    (.mod (BigInteger. "3214282912345698765432161182") (BigInteger/valueOf 97)) ; => 1""",
)
BIG_INTEGER.constants.update({"ZERO": 0, "ONE": 1, "TWO": 2, "TEN": 10})
BIG_INTEGER.add_statics({"new(String)": _parse, "valueOf(int)": lambda number: number})
BIG_INTEGER.add_methods({"mod(BigInteger)": _mod})
