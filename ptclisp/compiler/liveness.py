"""Where a local is read for the last time, so that its value may be changed in place or handed on.

The walk goes backwards through a body, carrying the slots still to be read. A loop is walked twice:
once to learn what its next turn reads, and once more to mark the last readers in the light of that.
"""

from typing import Any

from .nodes import (
    Block,
    Cond,
    Const,
    ConstantKeyMap,
    Each,
    FoldLoop,
    Invoke,
    Local,
    Logic,
    Loop,
    Node,
    Op,
    Recur,
    Try,
)

Slots = frozenset[int]

_LEAVES = (Const, Local)


def last_readers(body: Node) -> set[Op | tuple[Block, int]]:
    """The operations whose first argument is a local that nothing reads afterwards.

    And the steps, by block and position, that only copy such a local.
    """
    finder = _Finder()
    if isinstance(body, Each):  # its items have been evaluated by now
        live = read_by(body)
        finder.before(body.body, live, live, True)
    else:
        # What a loop reads from the code around it may be read there again.
        after = finder.each_turn(body.body) if isinstance(body, Loop) else frozenset()
        finder.before(body, after, frozenset(), True)
    return finder.found


def read_by(loop: Each) -> Slots:
    """The slots outside a loop that its turns and its result read."""
    result = [loop.result] if isinstance(loop, FoldLoop) else []
    return _named(result) | (_Finder().each_turn(loop.body) - {loop.slot})


class _Finder:
    def __init__(self) -> None:
        self.found: set[Op | tuple[Block, int]] = set()

    def before(self, node: Node, after: Slots, again: Slots, mark: bool) -> Slots:
        """The slots still to be read before `node` runs, given those after it and those after a `Recur`."""
        match node:
            case Local():
                return after | {node.slot}
            case Op():
                if mark and _reads_last(node, after):
                    self.found.add(node)
                return self.operands(node.arguments, after, mark)
            case Block():
                live = self.before(node.result, after, again, mark)
                for index, (slot, step) in reversed([*enumerate(node.steps)]):
                    if mark and isinstance(step, Local) and step.slot > 0 and step.slot not in live | {slot}:
                        self.found.add((node, index))
                    live = self.before(step, live - {slot}, again, mark)
                return live
            case Cond():
                live = self.before(node.otherwise, after, again, mark)
                for test, result in reversed(node.clauses):
                    live = self.before(test, live | self.before(result, after, again, mark), again, mark)
                return live
            case Logic():
                live = after
                for operand in reversed([*node.operands, node.last]):
                    live = self.before(operand, live | after, again, mark)
                return live
            case Loop():
                live = after | self.each_turn(node.body)
                if mark:
                    self.before(node.body, after, live, True)
                return live
            case Each():
                live = after | read_by(node)
                if mark:
                    self.before(node.body, live, live, True)
                return self.before(node.items, live, again, mark)
            case Try():
                # The body may stop at any point, but it never writes to a slot that is read after it.
                return self.before(node.body, after - {node.slot}, again, mark)
            case Recur():
                return self.operands(node.values, again - set(node.slots), mark)
            case ConstantKeyMap():
                return self.operands([value for _, value in node.entries], after, mark)
            case Invoke():
                return self.operands([node.function, *node.arguments], after, mark)
        return after

    def each_turn(self, body: Node) -> Slots:
        """What one turn of a loop reads before it writes, which the next turn wants too."""
        return self.before(body, frozenset(), frozenset(), False)

    def operands(self, nodes: list[Node], after: Slots, mark: bool) -> Slots:
        # A local operand is read when the call is made, after all the others have been evaluated.
        live = after | _named(nodes)
        for node in reversed(nodes):
            if not isinstance(node, _LEAVES):
                live = self.before(node, live, frozenset(), mark)
        return live


def _reads_last(node: Op, after: Slots) -> bool:
    if not node.arguments:
        return False
    first, *others = node.arguments
    # A captured value, at a negative slot, is read again by the function's next call.
    return isinstance(first, Local) and first.slot > 0 and first.slot not in after | _named(others)


def _named(nodes: list[Any]) -> Slots:
    return frozenset([node.slot for node in nodes if isinstance(node, Local)])
