"""Nodes to closures, for functions and loops that have run a few times.

Each node becomes the piece for its shape, with its builtin's shortcuts inline. That takes about as long as a
few turns, where generating a whole function takes as long as a thousand. The nodes are left as they are, and
the closures use the same frame, so a loop can change over between two turns.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from ..library.declare import Builtin
from ..library.kinds import BOOLEAN, Kinds, kinds_of
from ..library.shortcuts import IN_PLACE
from . import pieces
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
    Primitive,
    Recur,
    Role,
    Try,
    Warming,
)
from .pieces import COMPUTED, CONSTANT, LOCAL, Callee, Fetch, PieceSource, Run

# A piece has at most this many operands. A turn's weight covers a vector or a map of that size.
_WIDEST = 12
# Later operands are fetched as the one before them is, or by a call, so that there are few shapes.
_VARIED = 3
_STEPS = 6
_CLAUSES = 3
# Compiling cannot be interrupted. Past this many new shapes, the rest of a body keeps its nodes.
_MOST_NEW_SHAPES = 64
_MOST_SHAPES = 4096
_USUAL_TURNS = 250
_AT_HAND = (Local, Const)
_FALSE = Const(False)
_READING = (Role.FIELD, Role.ELEMENT, Role.DEFINITION)

_pieces: dict[Hashable, Callable[..., Run]] = {}
# Kept, so that no other list of shortcuts gets the id that stands for one of these in a shape.
_shortcuts_by_id: dict[int, Any] = {}
_turns_without: Counter[Hashable] = Counter()
_constant_fetches: dict[Kinds, Fetch] = {}
_reading_fetches: dict[int, Fetch] = {}


class _Linked(Node):
    """Stands among the parts of a node that has no piece."""

    __slots__ = ("run",)

    def __init__(self, run: Run) -> None:
        self.run = run  # type: ignore[assignment]


def link(code: Lambda | Loop | Each) -> None:
    """Give a function or loop its warm code."""
    linker = _Linker(code)
    try:
        if isinstance(code, FilterLoop):
            # One piece for the whole loop is all that generating could make of it.
            write = pieces.write_filter if code.wanted else pieces.write_remove
            code.hot = linker.comparison(write, code.body, code.slot, code.weight) or code.hot
        if not code.hot:
            code.warm = linker.link(code.body)
    except RecursionError:  # linking takes several times the stack that running does
        code.warm = code.body.run


class _Linker:
    def __init__(self, code: Lambda | Loop | Each) -> None:
        self.root = code.body if isinstance(code, Lambda) else code
        # Code that has just got warm has more turns to come.
        self.turns = max(code.heat, _USUAL_TURNS)
        self.last_readers: Any = None
        self.new_shapes = 0

    def link(self, node: Any) -> Run:
        if self.new_shapes > _MOST_NEW_SHAPES:
            return node.run
        if isinstance(node, Op):
            return self.op(node)
        if isinstance(node, Each):
            node.warm_items = node.warm_items or self.link(node.items)
            return node.run
        method = _METHODS.get(type(node))
        return method(self, node) if method else node.run

    def fetch(self, nodes: Sequence[Any], values: list[Any], with_kinds: bool = False) -> list[Fetch]:
        """How to get each operand. Their parameters are added to `values`."""
        fetches = []
        for node in nodes:
            kind = type(node)
            if kind is Local:
                fetch = LOCAL
            elif kind is Const:
                fetch = _constant_fetch(node.value) if with_kinds else CONSTANT
            else:
                fetch = _reading_fetch(node)
            if len(fetches) >= _VARIED and fetch is not fetches[-1]:
                fetch = COMPUTED
            fetches.append(fetch)
            if fetch is COMPUTED:
                values.append(self.link(node))
            elif fetch is LOCAL:
                values.append(node.slot)
            elif kind is Const:
                values.append(node.value)
            else:
                for local in node.arguments:
                    values.append(local.slot)
                values += node.operation.constants
                values.append(node.run)
        return fetches

    def piece(self, write: Callable[[PieceSource], None], nodes: Sequence[Node], *more: Any) -> Run:
        values: list[Any] = []
        fetches = self.fetch(nodes, values)
        shape = write, *fetches
        make = _pieces.get(shape) or self.new_piece(shape, write, fetches)
        return make(*values, *more)

    def new_piece(
        self, shape: Hashable, write: Any, fetches: Sequence[Any], *facts: Any
    ) -> Callable[..., Run]:
        self.new_shapes += 1
        piece = PieceSource(fetches)
        write(piece, *facts)
        if len(_pieces) > _MOST_SHAPES:
            _pieces.clear()
        return _pieces.setdefault(shape, piece.compiled())

    def linked(self, nodes: Sequence[Node]) -> list[Node]:
        return [_Linked(self.link(node)) for node in nodes]

    def op(self, node: Op) -> Run:
        if len(node.arguments) > _WIDEST:
            return Op(node.operation, self.linked(node.arguments), node.site, node.code).run
        values: list[Any] = []
        fetches = self.fetch(node.arguments, values, with_kinds=bool(node.operation.fast))
        write = pieces.write_op
        if node.operation.may_change and self.may_take_over(node):
            write = pieces.write_spending_op if fetches[0] is LOCAL else pieces.write_changing_op
        make = self.call_piece(write, node, fetches)
        if make:
            return make(*values, *node.operation.constants, node.code or node.link(), node.site)
        # The operation's entry has its shortcuts too, for the price of a call.
        plain = [CONSTANT if fetch.text == CONSTANT.text else fetch for fetch in fetches]
        shape = write, *plain
        make = _pieces.get(shape) or self.new_piece(shape, write, plain, Callee([], 0))
        return make(*values, node.code or node.link(), node.site)

    def call_piece(self, write: Any, node: Op, fetches: list[Fetch]) -> Callable[..., Run] | None:
        """A piece that has the shortcuts of the node's operation inline, if it has paid for itself."""
        operation = node.operation
        shape = write, id(operation.fast), len(operation.constants), *fetches
        make = _pieces.get(shape)
        if make or not self.pays_for(shape):
            return make
        _shortcuts_by_id[id(operation.fast)] = operation.fast
        callee = Callee(operation.shortcuts(len(node.arguments)), len(operation.constants))
        return self.new_piece(shape, write, fetches, callee)

    def comparison(self, write: Any, test: Any, *more: Any) -> Run | None:
        """A piece that makes this test itself, if it is a builtin's on values that are at hand."""
        if not isinstance(test, Op) or not isinstance(test.operation, Builtin) or not test.operation.fast:
            return None
        if not _is_test(test.operation, len(test.arguments)):
            return None
        for operand in test.arguments:
            if type(operand) not in _AT_HAND and _reading_fetch(operand) is COMPUTED:
                return None
        values: list[Any] = []
        make = self.call_piece(write, test, self.fetch(test.arguments, values, with_kinds=True))
        if make is None:
            return None
        for part in more:
            values.append(self.link(part) if isinstance(part, Node) else part)
        return make(*values, test.code or test.link(), test.site)

    def choice(self, test: Node, then: Node, otherwise: Node) -> Run | None:
        if type(otherwise) is Const:
            return self.comparison(pieces.write_when, test, then, otherwise.value)
        return self.comparison(pieces.write_if, test, then, otherwise)

    def pays_for(self, shape: Hashable) -> bool:
        """Whether enough turns have gone without the piece for this shape, in this process."""
        if len(_turns_without) > _MOST_SHAPES:
            _turns_without.clear()
        _turns_without[shape] += self.turns
        return _turns_without[shape] > Warming.NEW_SHAPE

    def may_take_over(self, node: Op) -> bool:
        if not IN_PLACE or not node.arguments or type(node.arguments[0]) is Const:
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
        return self.piece(pieces.write_invoke, [node.function, *node.arguments], node.site)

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
        return self.piece(pieces.write_value, [node])


def _constant_fetch(value: Any) -> Fetch:
    kinds = kinds_of(value)
    return _constant_fetches.get(kinds) or _constant_fetches.setdefault(kinds, Fetch("{0}", 1, kinds))


@lru_cache(maxsize=_MOST_SHAPES)
def _is_test(builtin: Builtin, count: int) -> bool:
    return count <= _VARIED and builtin.gives(count) == BOOLEAN


def _reading_fetch(node: Any) -> Fetch:
    """A field or element of a local, or a definition, is read inline."""
    operation = node.operation if isinstance(node, Op) else None
    if type(operation) is not Primitive or operation.role not in _READING:
        return COMPUTED
    count = len(node.arguments)
    if count and (count > 1 or type(node.arguments[0]) is not Local):
        return COMPUTED
    key = id(operation.fast)
    if key not in _reading_fetches:
        _reading_fetches[key] = pieces.reading(operation.shortcuts(count), count, len(operation.constants))
    return _reading_fetches[key]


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
