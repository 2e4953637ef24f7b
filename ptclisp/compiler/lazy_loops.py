"""What an `Each` does when its items turn out to be a lazy sequence.

Its body was written in place, so there is no function to hand to the lazy `map` or `filter`. One is made here
from the body and the locals that it reads, as they are when the loop is reached.
"""

from collections import defaultdict
from typing import Any

from ..library.declare import BUILTINS
from ..library.lazy_steps import followed_by
from ..runtime.budgets import Runtime
from ..values.lazy_seqs import forced, later, one_by_one
from ..values.types import Code, Function, LazySeq, Reduced, Value
from .hot import warm_up
from .liveness import read_by
from .nodes import STOP, Each, Frame, Lazily, ReduceLoop


class LoopBody(Function):
    """A loop's body, as a function of the item."""

    __slots__ = ("captured", "loop")

    def __init__(self, rt: Runtime, loop: Each, frame: Frame) -> None:
        rt.charge(4 * loop.weight)
        self.loop = loop
        self.captured = {slot: frame[slot] for slot in read_by(loop)}

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        return self.call

    def call(self, rt: Runtime, item: Value) -> Value:
        return self.turn(rt, self.new_frame(rt), item)

    def new_frame(self, rt: Runtime) -> Any:
        """A dict, because generated code has no frame whose size it could tell us."""
        frame: dict[int, Value] = defaultdict(type(None), self.captured)
        frame[0] = rt
        return frame

    def turn(self, rt: Runtime, frame: Frame, item: Value) -> Value:
        loop = self.loop
        rt.calls -= 3 * loop.weight
        if rt.calls < 0:
            return rt.descend(3 * loop.weight, self.turn, frame, item)
        if loop.warm is None:
            loop.heat += 1
            if loop.heat > loop.WARM:
                warm_up(loop)
        frame[loop.slot] = item
        return (loop.warm or loop.body.run)(frame)


def calling(name: str) -> Lazily:
    """Hands the body and the items to a builtin."""

    def call(rt: Runtime, loop: Each, items: LazySeq, frame: Frame) -> Value:
        return BUILTINS[name].entry(rt, 2)(rt, LoopBody(rt, loop, frame), items)

    return call


def paired(rt: Runtime, loop: Each, items: LazySeq, frame: Frame) -> Value:
    """The items and the body, where an eager loop gives the items and the body's values."""
    return items, LoopBody(rt, loop, frame)


def until_stopped(rt: Runtime, loop: Any, items: LazySeq, frame: Frame) -> Value:
    """Runs a `FoldLoop` now, and reads no further than it goes."""
    body = LoopBody(rt, loop, frame)
    own = body.new_frame(rt)
    for item in one_by_one(rt, items):
        value = body.turn(rt, own, item)
        if type(loop) is ReduceLoop:
            own[loop.result.slot] = value.value if type(value) is Reduced else value
            value = STOP if type(value) is Reduced else None
        if value is STOP:
            break
    return loop.result.run(own)


def comprehension(may_stop: bool) -> Lazily:
    """For the outer loop of a `for` with several clauses."""

    def start(rt: Runtime, loop: Each, items: LazySeq, frame: Frame) -> Value:
        return later(
            rt, items.is_endless and not may_stop, _gather, LoopBody(rt, loop, frame), may_stop, items
        )

    return start


def _gather(rt: Runtime, body: Any, may_stop: bool, items: LazySeq) -> LazySeq | None:
    """One turn, which adds any number of values to the list that is the loop's result."""
    cell = forced(rt, items)
    if cell.tail is None:
        return None
    frame = body.new_frame(rt)
    values = frame[body.loop.result.slot] = []
    if body.turn(rt, frame, cell.head) is STOP:
        return None
    rest = later(rt, cell.tail.is_endless and not may_stop, _gather, body, may_stop, cell.tail)
    return followed_by(rt, values, rest) if values else rest
