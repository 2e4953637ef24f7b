"""`map`, `filter` and `reduce` over a function that is written in place, as loops with no calls.

These are the commonest steps of a program. Making a function and calling it costs more than most such bodies.
"""

from functools import partial
from typing import Any

from ...errors import Site
from ...library import BUILTINS
from ...reader import ListForm, Name, ShortFn, VectorForm
from .. import primitives
from ..analyzer import INLINED, Analyzer
from ..nodes import NIL, VALUES, Block, Cond, Each, Local, Node, Step, Stop
from ..patterns import hold, is_ampersand
from .functions import function_body, short_function_parts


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
    return (params, body) if len(params) == count and (count == 1 or not is_ampersand(params[0])) else None


def _each(keeps: Any, reader: Any, an: Analyzer, form: ListForm, site: Site, *before: Local) -> Each | None:
    """A loop over the last operand. Its function takes what is in `before`, and then the item."""
    if len(form) != 3 + len(before) or not (parts := _written_in_place(an, form[1], 1 + len(before))):
        return None
    items, scope = an.form(form[-1]), an.scope
    mark, count = scope.mark(), an.count
    item = scope.local()
    an.depth += 1
    body = function_body(an, parts[0], parts[1], [*before, item])
    an.depth -= 1
    scope.leave(mark)
    return Each(keeps, reader, items, item.slot, body, an.weight_since(count), site)


def _reduce(an: Analyzer, form: ListForm, site: Site) -> Node | None:
    if len(form) != 4 or not _written_in_place(an, form[1], 2):
        return None
    steps: list[Step] = []
    mark = an.scope.mark()
    so_far = hold(an, an.form(form[2]), steps)
    loop: Any = _each(so_far, primitives.items("reduce"), an, form, site, so_far)
    an.scope.leave(mark)
    finish = Block([(so_far.slot, an.op("unreduced", so_far))], Stop())
    loop.body = Block([(so_far.slot, loop.body)], Cond([(an.op("reduced?", so_far), finish)], NIL))
    return Block(steps, loop)


INLINED[BUILTINS["reduce"]] = _reduce
for _name, _keeps in ("map", VALUES), ("filter", True), ("remove", False):
    INLINED[BUILTINS[_name]] = partial(_each, _keeps, primitives.items(_name))
