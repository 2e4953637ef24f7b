"""Where a local is read for the last time, so that its value may be changed in place or handed on.

The walk goes backwards through a body, carrying the slots still to be read. A loop is walked twice:
once to learn what its next turn reads, and once more to mark the last readers in the light of that.
"""

from collections.abc import Callable, Iterable
from typing import Any

from .nodes import (
    Block,
    Cond,
    ConstantKeyMap,
    Each,
    FilterLoop,
    Invoke,
    Local,
    Logic,
    Loop,
    Node,
    Op,
    Recur,
    ReduceLoop,
    Try,
)

# A set of slots, as bits. A captured value's slot is negative, and has an odd bit.
Slots = int
# A call, or a block and the position of one of its steps.
Reader = Op | Invoke | tuple[Block, int]


def last_readers(body: Node) -> set[Reader]:
    """The calls whose first argument is a local that nothing reads afterwards.

    And the steps that only copy such a local.
    """
    finder = _Finder()
    if isinstance(body, Each):  # its items have been evaluated by now
        finder.turns(body, 0, True)
    else:
        # What a loop reads from the code around it may be read there again.
        after = 0
        if isinstance(body, Loop):
            after = finder.before(body.body, 0, 0, False) & ~_bits(recurring(body.body))
        finder.before(body, after, 0, True)
    return finder.found


def read_by(loop: Each | Loop) -> list[int]:
    """The slots whose values before a loop its turns and its result read."""
    finder = _Finder()
    bits = finder.turns(loop, 0, False) if isinstance(loop, Each) else finder.before(loop, 0, 0, False)
    positions = (position for position in range(bits.bit_length()) if bits >> position & 1)
    return [-(position + 1 >> 1) if position & 1 else position >> 1 for position in positions]


def recurring(body: Node) -> list[int]:
    """The slots that a `recur` at the end of this code gives new values."""
    if type(body) is Recur:
        return body.slots
    if type(body) is Block:
        return recurring(body.result)
    if type(body) is Logic:
        return recurring(body.last)
    if type(body) is Cond:
        for _, result in body.clauses:
            if slots := recurring(result):
                return slots
        return recurring(body.otherwise)
    return []


def _bit(slot: int) -> Slots:
    return 1 << (2 * slot if slot >= 0 else -2 * slot - 1)


def _bits(slots: Iterable[int]) -> Slots:
    return sum(map(_bit, slots))


class _Finder:
    """Each method gives the slots still to be read before its node runs.

    It takes those `after` the node, and those after a `Recur`, when the loop starts `again`.
    """

    def __init__(self) -> None:
        self.found: set[Reader] = set()

    def before(self, node: Node, after: Slots, again: Slots, mark: bool) -> Slots:
        if isinstance(node, Op):
            return self.call(node, node.arguments, after, mark)
        if isinstance(node, Local):
            return after | _bit(node.slot)
        if isinstance(node, Each):
            return self.before(node.items, self.turns(node, after, mark), again, mark)
        method = _METHODS.get(type(node))
        return method(self, node, after, again, mark) if method else after

    def call(self, node: Op | Invoke, arguments: list[Node], after: Slots, mark: bool) -> Slots:
        if not arguments:
            return after
        first, *others = arguments
        # A captured value, at a negative slot, is read again by the function's next call.
        is_own = mark and isinstance(first, Local) and first.slot > 0
        if is_own and not _named([first]) & (after | _named(others)):
            self.found.add(node)
        return self.operands(arguments, after, mark)

    def operands(self, nodes: list[Node], after: Slots, mark: bool) -> Slots:
        # A local operand is read when the call is made, after all the others have been evaluated.
        live = after | _named(nodes)
        for node in reversed(nodes):
            if not isinstance(node, Local):
                live = self.before(node, live, 0, mark)
        return live

    def invoke(self, node: Invoke, after: Slots, again: Slots, mark: bool) -> Slots:
        live = self.call(node, node.arguments, after | _named([node.function]), mark)
        return self.before(node.function, live, 0, mark)

    def block(self, node: Block, after: Slots, again: Slots, mark: bool) -> Slots:
        live = self.before(node.result, after, again, mark)
        for index, (slot, step) in reversed([*enumerate(node.steps)]):
            filled = 0 if slot is None else _bit(slot)
            if mark and isinstance(step, Local) and step.slot > 0 and not _bit(step.slot) & (live | filled):
                self.found.add((node, index))
            live = self.before(step, live & ~filled, again, mark)
        return live

    def cond(self, node: Cond, after: Slots, again: Slots, mark: bool) -> Slots:
        live = self.before(node.otherwise, after, again, mark)
        for test, result in reversed(node.clauses):
            live = self.before(test, live | self.before(result, after, again, mark), again, mark)
        return live

    def logic(self, node: Logic, after: Slots, again: Slots, mark: bool) -> Slots:
        live = after
        for operand in reversed([*node.operands, node.last]):
            live = self.before(operand, live | after, again, mark)
        return live

    def loop(self, node: Loop, after: Slots, again: Slots, mark: bool) -> Slots:
        live = after | self.before(node.body, 0, 0, False)
        if mark:
            self.before(node.body, after, live, True)
        return live

    def turns(self, node: Each, after: Slots, mark: bool) -> Slots:
        """Before the first turn. What one turn reads before it writes, the next one wants too."""
        each_turn = self.before(node.body, 0, 0, False) & ~_bit(node.slot)
        live = after | each_turn | _named([node.result])
        if mark:
            later = live
            if type(node) is ReduceLoop:
                later &= ~_named([node.result])
            elif type(node) is FilterLoop:
                later |= _bit(node.slot)
            self.before(node.body, later, later, True)
        return live

    def attempt(self, node: Try, after: Slots, again: Slots, mark: bool) -> Slots:
        # The body may stop at any point, but it never writes to a slot that is read after it.
        return self.before(node.body, after & ~_bit(node.slot), again, mark)

    def recur(self, node: Recur, after: Slots, again: Slots, mark: bool) -> Slots:
        return self.operands(node.values, again & ~_bits(node.slots), mark)

    def record(self, node: ConstantKeyMap, after: Slots, again: Slots, mark: bool) -> Slots:
        return self.operands([value for _, value in node.entries], after, mark)


def _named(nodes: list[Any]) -> Slots:
    named = 0
    for node in nodes:
        if isinstance(node, Local):
            named |= _bit(node.slot)
    return named


_METHODS: dict[type, Callable[[_Finder, Any, Slots, Slots, bool], Slots]] = {
    Block: _Finder.block,
    Cond: _Finder.cond,
    ConstantKeyMap: _Finder.record,
    Invoke: _Finder.invoke,
    Logic: _Finder.logic,
    Loop: _Finder.loop,
    Recur: _Finder.recur,
    Try: _Finder.attempt,
}
