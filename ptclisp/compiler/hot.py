"""The way from a function or loop that runs often to faster code, whose makers short programs never load."""

import math
from functools import cache
from typing import Any

from .functions import Lambda
from .nodes import Each, Loop

# A loop with fewer items than this spends much of its time in starting.
_SHORT = 32
# So it waits this many times as long, in the hope that the code around it gets hot and takes it in.
_PATIENCE = 4


def speed_up(code: Lambda | Loop | Each, done: int, ahead: int) -> None:
    """Give it the code that its turns have earned: those that are `done`, and those that are sure to come."""
    code.due = math.inf
    if code.weight > code.MAX_WEIGHT:
        return
    if isinstance(code, Each) and code.warm is None:
        code.hot = _linker().link_whole(code)
        if code.hot:
            return
    turns = done + ahead
    enough = code.HOT
    if isinstance(code, Each) and code.is_nested and ahead < _SHORT:
        enough *= _PATIENCE
    if code.warm is None and turns <= enough:
        warm_up(code)
    enough /= 1 + _inner_work(code) / code.weight / max(done, 1)
    if turns <= enough:
        code.due = enough
        return
    code.hot = _generator().generate(code)
    if not code.hot:
        warm_up(code)
    elif isinstance(code, Lambda):
        code.code = code.hot
        code.due = -1  # which sends on whoever still calls the old code


def _inner_work(code: Lambda | Loop | Each) -> int:
    """What the loops inside it have done so far, which would be part of its hot code."""
    return sum(loop.heat * loop.weight + _inner_work(loop) for loop in code.inner if not loop.hot)


def warm_up(code: Lambda | Loop | Each) -> None:
    if code.warm is None:
        code.warm = code.body.run if code.weight > code.MAX_WEIGHT else _linker().link_body(code)


@cache
def _linker() -> Any:
    from . import linking

    return linking


@cache
def _generator() -> Any:
    from . import generate

    return generate
