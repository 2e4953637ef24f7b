"""Which shape a node has, and the pieces that this process has compiled for shapes.

Compiling a piece takes as long as hundreds of turns save by it. So a shape gets its piece only once that many
turns have gone without it, in any program. Until then a plain piece stands in, of which there are few.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ..library.kinds import Kinds, kinds_of
from . import pieces
from .nodes import Const, Local, Op, Operation, Primitive, Role, Warming
from .pieces import COMPUTED, CONSTANT, LOCAL, Callee, Fetch, PieceSource, Run

# Takes the parameters of the operands, and then those that the piece's writer asks for.
Maker = Callable[..., Run]
PieceWriter = Callable[..., None]

# Later operands are fetched as the one before them is, or by a call, so that there are few shapes.
_VARIED = 3
_MOST_SHAPES = 4096
# For one body, since compiling cannot be interrupted.
_MOST_AT_ONCE = 64
_READING = (Role.FIELD, Role.ELEMENT, Role.DEFINITION)

_makers: dict[Hashable, Maker] = {}
_turns_without: Counter[Hashable] = Counter()
_constant_fetches: dict[Kinds, Fetch] = {}
_reading_fetches: dict[int, Fetch] = {}
# Kept, so that no other list of shortcuts gets the id that stands for one of these.
_shortcuts_by_id: dict[int, Any] = {}


def fetches_of(operands: Sequence[Any], with_kinds: bool) -> list[Fetch]:
    """How to get each operand. Shortcuts want to know the kinds of constants."""
    fetches = []
    for node in operands:
        kind = type(node)
        if kind is Local:
            fetch = LOCAL
        elif kind is Const:
            fetch = _constant_fetch(node.value) if with_kinds else CONSTANT
        else:
            fetch = _reading_fetch(node) if isinstance(node, Op) else COMPUTED
        fetches.append(fetch if len(fetches) < _VARIED or fetch is fetches[-1] else COMPUTED)
    return fetches


def _constant_fetch(value: Any) -> Fetch:
    kinds = kinds_of(value)
    return _constant_fetches.get(kinds) or _constant_fetches.setdefault(kinds, Fetch("{0}", 1, kinds))


def _reading_fetch(node: Op) -> Fetch:
    """A field or element of a local, or a definition, is read inline."""
    operation = node.operation
    if type(operation) is not Primitive or operation.role not in _READING:
        return COMPUTED
    count = len(node.arguments)
    if count and (count > 1 or type(node.arguments[0]) is not Local):
        return COMPUTED
    key = id(operation.fast)
    if key not in _reading_fetches:
        _shortcuts_by_id[key] = operation.fast
        _reading_fetches[key] = pieces.reading(operation.shortcuts(count), count, len(operation.constants))
    return _reading_fetches[key]


class PieceFinder:
    """For one body, which is expected to run for so many `turns`."""

    __slots__ = ("compiled", "turns")

    def __init__(self, turns: int) -> None:
        self.turns = turns
        self.compiled = 0

    def fitted(self, write: PieceWriter, fetches: list[Fetch], operation: Operation | None) -> Maker | None:
        """The piece for this very shape, with the operation's shortcuts inline, if it has paid for itself."""
        if operation is None:
            shape = write, *fetches
        else:
            shape = write, id(operation.fast), len(operation.constants), *fetches
        make = _makers.get(shape)
        if make or not self._pays_for(shape):
            return make
        if operation is None:
            return self._compile(shape, write, fetches)
        _shortcuts_by_id[id(operation.fast)] = operation.fast
        callee = Callee(operation.shortcuts(len(fetches)), len(operation.constants))
        return self._compile(shape, write, fetches, callee)

    def plain(self, write: PieceWriter, count: int, *facts: Callee) -> Maker:
        """A piece that computes each of its operands by a call."""
        shape = write, count
        return _makers.get(shape) or self._compile(shape, write, [COMPUTED] * count, *facts)

    def _pays_for(self, shape: Hashable) -> bool:
        if len(_turns_without) > _MOST_SHAPES:
            _turns_without.clear()
        _turns_without[shape] += self.turns
        return _turns_without[shape] > Warming.NEW_SHAPE and self.compiled < _MOST_AT_ONCE

    def _compile(self, shape: Hashable, write: PieceWriter, fetches: list[Fetch], *facts: Callee) -> Maker:
        self.compiled += 1
        piece = PieceSource(fetches)
        write(piece, *facts)
        if len(_makers) > _MOST_SHAPES:
            _makers.clear()
        return _makers.setdefault(shape, piece.compiled())
