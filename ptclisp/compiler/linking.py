"""Nodes to closures, for functions and loops that have run a few times.

Each node becomes the piece for its shape, with its builtin's shortcuts inline. That takes about as long as a
few turns, where generating a whole function takes as long as a thousand. The nodes are left as they are, and
the closures use the same frame, so a loop can change over between two turns.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from ..library.declare import Builtin
from ..library.kinds import BOOLEAN
from ..library.shortcuts import IN_PLACE
from ..values.types import ABSENT, COLLECTIONS
from . import pieces
from .calling import HAVE_SHORTCUTS
from .functions import Lambda
from .liveness import last_readers
from .nodes import (
    Block,
    Cond,
    Const,
    ConstantKeyMap,
    Each,
    FilterLoop,
    Invoke,
    Local,
    Logic,
    Loop,
    MapLoop,
    Node,
    Op,
    Recur,
    Try,
)
from .pieces import COMPUTED, LOCAL, Callee, Fetch, Run
from .primitives import known_value
from .shapes import PieceFinder, PieceWriter, fetches_of

# A piece has at most this many operands. A turn's weight covers a vector or a map of that size.
_WIDEST = 12
_STEPS = 6
_CLAUSES = 3
# Code that has just got warm has more turns to come.
_USUAL_TURNS = 250
_FALSE = Const(False)
# The operation's entry has its shortcuts too, for the price of a call.
_BY_ENTRY = Callee([], 0)


class _Linked(Node):
    """Stands among the parts of a node that has no piece."""

    __slots__ = ("run",)

    def __init__(self, run: Run) -> None:
        self.run = run  # type: ignore[assignment]


def link_body(code: Lambda | Loop | Each) -> Run:
    """What runs the body of a function or loop on a frame."""
    linker = _Linker(code)
    try:
        run = linker.link(code.body)
    except RecursionError:  # linking takes several times the stack that running does
        return code.body.run
    code.inner = linker.loops
    return run


def link_whole(loop: Each) -> Any:
    """One piece for a `map` or `filter` that makes a single call. It is as fast as hot code would be."""
    if type(loop) is MapLoop:
        return _Linker(loop).inline(pieces.write_map, loop.body, loop.slot, loop.weight)
    if type(loop) is FilterLoop:
        write = pieces.write_filter if loop.wanted else pieces.write_remove
        return _Linker(loop).comparison(write, loop.body, loop.slot, loop.weight)
    return None


class _Linker:
    def __init__(self, code: Lambda | Loop | Each) -> None:
        self.root = code.body if isinstance(code, Lambda) else code
        self.pieces = PieceFinder(max(code.heat, _USUAL_TURNS))
        self.last_readers: Any = None
        self.loops: list[Each] = []

    def link(self, node: Any) -> Run:
        if isinstance(node, Op):
            return self.op(node)
        if isinstance(node, Each):
            self.loops.append(node)
            node.is_nested = True
            node.warm_items = node.warm_items or self.link(node.items)
            return node.run
        method = _METHODS.get(type(node))
        return method(self, node) if method else node.run

    def parameters(self, operands: Sequence[Any], fetches: list[Fetch]) -> list[Any]:
        """What a piece needs, to get these operands in these ways."""
        values = []
        for node, fetch in zip(operands, fetches):
            if fetch is COMPUTED:
                values.append(self.link(node))
            elif fetch is LOCAL:
                values.append(node.slot)
            elif type(node) is Const:
                values.append(node.value)
            else:
                for local in node.arguments:
                    values.append(local.slot)
                values += node.operation.constants
                values.append(node.run)
        return values

    def piece(self, write: PieceWriter, operands: Sequence[Node], *more: Any) -> Run:
        fetches = fetches_of(operands, False)
        make = self.pieces.fitted(write, fetches, None)
        if make is None:
            return self.pieces.plain(write, len(operands))(*map(self.link, operands), *more)
        return make(*self.parameters(operands, fetches), *more)

    def linked(self, nodes: Sequence[Node]) -> list[Node]:
        return [_Linked(self.link(node)) for node in nodes]

    def op(self, node: Op) -> Run:
        operation = node.operation
        operands = node.arguments
        code = node.code or node.link()
        if len(operands) > _WIDEST:
            return Op(operation, self.linked(operands), node.site, code).run
        fetches = fetches_of(operands, bool(operation.fast))
        write = pieces.write_op
        if operation.may_change and self.may_take_over(node):
            write = pieces.write_spending_op if fetches[0] is LOCAL else pieces.write_changing_op
        make = self.pieces.fitted(write, fetches, operation)
        if make is None:
            make = self.pieces.plain(pieces.write_op, len(operands), _BY_ENTRY)
            return make(*map(self.link, operands), code, node.site)
        return make(*self.parameters(operands, fetches), *operation.constants, code, node.site)

    def comparison(self, write: PieceWriter, test: Node, *more: Any) -> Run | None:
        """A piece that makes this test itself, if it is a builtin's on values that are at hand."""
        if not isinstance(test, Op) or not isinstance(test.operation, Builtin):
            return None
        return self.inline(write, test, *more) if _is_test(test.operation, len(test.arguments)) else None

    def inline(self, write: PieceWriter, call: Node, *more: Any) -> Run | None:
        """A piece that makes this call itself, if it is on values that are at hand."""
        if not isinstance(call, Op) or len(call.arguments) > _WIDEST:
            return None
        operation = call.operation
        fetches = fetches_of(call.arguments, bool(operation.fast))
        make = None if COMPUTED in fetches else self.pieces.fitted(write, fetches, operation)
        if make is None:
            return None
        values = self.parameters(call.arguments, fetches)
        for part in more:
            values.append(self.link(part) if isinstance(part, Node) else part)
        return make(*values, *operation.constants, call.code or call.link(), call.site)

    def choice(self, test: Node, then: Node, otherwise: Node) -> Run | None:
        if type(otherwise) is Const:
            return self.comparison(pieces.write_when, test, then, otherwise.value)
        return self.comparison(pieces.write_if, test, then, otherwise)

    def may_take_over(self, node: Op | Invoke) -> bool:
        if not IN_PLACE or not node.arguments or known_value(node.arguments[0]) is not ABSENT:
            return False
        if not isinstance(node.arguments[0], Local):
            return True
        if isinstance(self.root, MapLoop | FilterLoop):  # its items are held by their list
            return False
        if self.last_readers is None:
            self.last_readers = last_readers(self.root)
        return node in self.last_readers

    def invoke(self, node: Invoke) -> Run:
        if len(node.arguments) >= _WIDEST:
            return Invoke(node.function, self.linked(node.arguments), node.site).run
        write = pieces.write_invoke
        if node.function_type in HAVE_SHORTCUTS:
            write = pieces.write_lookup
        elif node.first_type in COLLECTIONS and len(node.arguments) > 1 and self.may_take_over(node):
            write = pieces.write_spending_invoke
        return self.piece(write, [node.function, *node.arguments], node.site)

    def block(self, node: Block) -> Run:
        """A piece has steps that all fill a slot, or that all do not."""
        slots = []
        steps = []
        for slot, step in node.steps[:_STEPS]:
            if slots and (slot is None) != (slots[0] is None):
                break
            slots.append(slot)
            steps.append(step)
        if not steps:
            return self.link(node.result)
        later = node.steps[len(steps) :]
        steps.append(Block(later, node.result) if later else node.result)
        if slots[0] is None:
            return self.piece(pieces.write_effects, steps)
        return self.piece(pieces.write_block, steps, *slots)

    def cond(self, node: Cond) -> Run:
        if node.clauses:
            (test, then), *later = node.clauses
            if run := self.choice(test, then, Cond(later, node.otherwise) if later else node.otherwise):
                return run
        parts = []
        otherwise = node.otherwise
        for index, (test, result) in enumerate(node.clauses):
            if type(test) is Const and test.value is not None and test.value is not False:
                otherwise = result
                break
            if index == _CLAUSES:
                otherwise = Cond(node.clauses[index:], otherwise)
                break
            parts += test, result
        return self.piece(pieces.write_cond, [*parts, otherwise]) if parts else self.link(otherwise)

    def logic(self, node: Logic) -> Run:
        if node.operands and not node.stops_at:
            test, *others = node.operands
            if run := self.choice(test, Logic(False, others, node.last) if others else node.last, _FALSE):
                return run
        later = node.operands[_STEPS:]
        last = Logic(node.stops_at, later, node.last) if later else node.last
        write = pieces.write_or if node.stops_at else pieces.write_and
        return self.piece(write, [*node.operands[:_STEPS], last])

    def recur(self, node: Recur) -> Run:
        if len(node.values) > _WIDEST:
            return Recur(node.slots, self.linked(node.values)).run
        return self.piece(pieces.write_recur, node.values, *node.slots)

    def record(self, node: ConstantKeyMap) -> Run:
        keys = [key for key, _ in node.entries]
        values = [value for _, value in node.entries]
        if len(keys) > _WIDEST:
            return ConstantKeyMap([*zip(keys, self.linked(values))]).run
        return self.piece(pieces.write_record, values, *keys)

    def attempt(self, node: Try) -> Run:
        return Try(_Linked(self.link(node.body)), node.slot, node.exits_too, node.site).run

    def local(self, node: Local) -> Run:
        return itemgetter(node.slot)

    def constant(self, node: Const) -> Run:
        value = node.value
        return lambda frame: value


@lru_cache(maxsize=1024)
def _is_test(builtin: Builtin, count: int) -> bool:
    return bool(builtin.shortcuts(count)) and builtin.gives(count) == BOOLEAN


_METHODS: dict[type, Callable[[_Linker, Any], Run]] = {
    Block: _Linker.block,
    Cond: _Linker.cond,
    Const: _Linker.constant,
    ConstantKeyMap: _Linker.record,
    Invoke: _Linker.invoke,
    Local: _Linker.local,
    Logic: _Linker.logic,
    Recur: _Linker.recur,
    Try: _Linker.attempt,
}
