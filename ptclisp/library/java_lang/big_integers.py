"""BigInteger, whose instances are the language's own integers."""

from ...errors import wrong
from ...runtime.budgets import Runtime
from ...values.types import Value
from ..arithmetic import bigint
from ..classes import JavaClass
from ..declare import BUILTINS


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
BIG_INTEGER.add_statics({"new(String)": bigint, "valueOf(int)": lambda number: number})
BIG_INTEGER.add_methods({"mod(BigInteger)": _mod})
