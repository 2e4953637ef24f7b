"""`map`, `filter` and `reduce` over a function that is written in place, as loops with no calls.

These are the commonest steps of a program. Making a function and calling it costs more than most such bodies.
"""

from collections.abc import Callable
from typing import Any

from ...errors import Site
from ...reader import ListForm, Name, ShortFn, VectorForm
from .. import primitives
from ..analyzer import INLINED, Analyzer
from ..nodes import COLLECT, NIL, NO_ITEMS, Block, Cond, Each, Local, Node, Op, Stop
from ..patterns import is_ampersand
from .functions import function_body, short_function_parts

# What one turn does, from the function's result, the item, and the slot that gathers the outcome.
Turn = Callable[[Analyzer, Node, Local, Local], Node]


def _written_in_place(an: Analyzer, form: Any, count: int) -> tuple[Any, list[Any]] | None:
    """The parameters and body of `form`, if it is a plain function of `count` arguments."""
    if type(form) is ShortFn:
        params, body = short_function_parts(form)
    elif type(form) is ListForm and len(form) > 1 and type(form[0]) is Name and form[0].text == "fn":
        if type(form[1]) is not VectorForm or an.is_shadowed("fn"):
            return None
        params, body = form[1], form[2:]
    else:
        return None
    return (params, body) if len(params) == count and not is_ampersand(params[0]) else None


def _inline(name: str, count: int, turn: Turn) -> None:
    reader = primitives.items(name)

    def expand(an: Analyzer, operands: list[Any], site: Site) -> Node | None:
        if len(operands) != count + 1 or not (parts := _written_in_place(an, operands[0], count)):
            return None
        scope = an.scope
        mark = scope.mark()
        start, outcome = an.form(operands[1]) if count == 2 else NO_ITEMS, Local(scope.slot())
        items = Op(reader, [an.form(operands[-1])], site)
        item, before = Local(scope.slot()), an.count
        an.depth += 1
        result = function_body(an, parts[0], parts[1], [outcome, item][-count:], item)
        an.depth -= 1
        scope.leave(mark)
        body = turn(an, result, item, outcome)
        return Each((outcome.slot, start), items, item.slot, body, an.weight_since(before), site)

    INLINED[name] = expand


def _map(an: Analyzer, result: Node, item: Local, outcome: Local) -> Node:
    return an.op(COLLECT, outcome, result)


def _filter(an: Analyzer, result: Node, item: Local, outcome: Local) -> Node:
    return Cond([(result, an.op(COLLECT, outcome, item))], NIL)


def _remove(an: Analyzer, result: Node, item: Local, outcome: Local) -> Node:
    return Cond([(result, NIL)], an.op(COLLECT, outcome, item))


def _reduce(an: Analyzer, result: Node, item: Local, outcome: Local) -> Node:
    finish = Block([(outcome.slot, an.op("unreduced", outcome))], Stop())
    return Block([(outcome.slot, result)], Cond([(an.op("reduced?", outcome), finish)], NIL))


_inline("map", 1, _map)
_inline("filter", 1, _filter)
_inline("remove", 1, _remove)
_inline("reduce", 2, _reduce)
