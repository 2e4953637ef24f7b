"""The way from a function or loop that runs often to faster code, whose makers short programs never load."""

from functools import cache
from typing import Any

from .functions import Lambda
from .nodes import Each, Loop


def speed_up(code: Lambda | Loop | Each) -> None:
    """Give it the code that its heat has earned."""
    if code.weight > code.MAX_WEIGHT:
        code.hot = False
        return
    if code.heat > code.HOT:
        code.hot = _generator().generate(code)
    if not code.hot and code.warm is None:
        _linker().link(code)
    if isinstance(code, Lambda) and not code.variadic:
        code.warm_count = -1 if code.hot else code.count


@cache
def _linker() -> Any:
    from . import linking

    return linking


@cache
def _generator() -> Any:
    from . import generate

    return generate
