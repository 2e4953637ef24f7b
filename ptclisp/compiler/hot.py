"""The way from a function or loop that runs often to faster code, whose makers short programs never load."""

from functools import cache
from typing import Any

from .functions import Lambda
from .nodes import Each, FilterLoop, Loop


def speed_up(code: Lambda | Loop | Each) -> None:
    """Give it the code that its heat has earned."""
    if code.weight > code.MAX_WEIGHT:
        code.hot = False
        return
    if code.heat > code.HOT:
        code.hot = _generator().generate(code)
    if not code.hot and isinstance(code, FilterLoop):
        code.hot = _linker().link_whole(code) or code.hot
    if not code.hot and code.warm is None:
        warm_up(code)
    if isinstance(code, Lambda) and not code.variadic:
        code.warm_count = -1 if code.hot else code.count


def warm_up(code: Lambda | Loop | Each) -> None:
    code.warm = code.body.run if code.weight > code.MAX_WEIGHT else _linker().link_body(code)


@cache
def _linker() -> Any:
    from . import linking

    return linking


@cache
def _generator() -> Any:
    from . import generate

    return generate
