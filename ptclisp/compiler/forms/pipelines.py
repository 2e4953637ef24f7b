"""`map`, `filter`, `reduce` and their kin over a function that is written in place, as loops with no calls.

These are the commonest steps of a program. Making a function and calling it costs more than most such bodies.
"""

from typing import Any

from ...errors import Site
from ...library import BUILTINS
from ...library.transforming import Mapped
from ...runtime.budgets import Runtime
from ...syntax.reader import ListForm, Name, ShortFn, VectorForm
from ...values.types import Value
from .. import primitives
from ..analyzer import INLINED, Analyzer
from ..nodes import BOTH, NIL, VALUES, Block, Cond, Each, Local, Node, Primitive, Step, Stop, Unary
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
    return (params, body) if len(params) == count and not is_ampersand(params[0]) else None


def _each(
    an: Analyzer, form: ListForm, site: Site, parts: Any, keeps: Any, reader: Any, *before: Local
) -> Each:
    """A loop over the last operand. Its function takes what is in `before`, and then the item."""
    items, scope = an.form(form[-1]), an.scope
    mark, count = scope.mark(), an.count
    item = scope.local()
    an.depth += 1
    body = function_body(an, parts[0], parts[1], [*before, item])
    an.depth -= 1
    scope.leave(mark)
    return Each(keeps, reader, items, item.slot, body, an.weight_since(count), site)


def _inline(name: str, keeps: Any) -> None:
    reader = primitives.items(name)

    def expand(an: Analyzer, form: ListForm, site: Site) -> Node | None:
        parts = len(form) == 3 and _written_in_place(an, form[1], 1)
        return _each(an, form, site, parts, keeps, reader) if parts else None

    INLINED[BUILTINS[name]] = expand


def _map_first(name: str) -> None:
    """For a builtin that begins by mapping its function over its collection."""
    builtin, reader = BUILTINS[name], primitives.items(name)

    def finish(rt: Runtime, both: Any) -> Value:
        return builtin.entry(rt, 2)(rt, Mapped(both[1]), both[0])

    operation = Primitive(finish)

    def expand(an: Analyzer, form: ListForm, site: Site) -> Node | None:
        parts = len(form) == 3 and _written_in_place(an, form[1], 1)
        return Unary(operation, [_each(an, form, site, parts, BOTH, reader)], site, finish) if parts else None

    INLINED[builtin] = expand


def _reduce(an: Analyzer, form: ListForm, site: Site) -> Node | None:
    if len(form) != 4 or not (parts := _written_in_place(an, form[1], 2)):
        return None
    steps: list[Step] = []
    mark = an.scope.mark()
    so_far = hold(an, an.form(form[2]), steps)
    loop = _each(an, form, site, parts, so_far, primitives.items("reduce"), so_far)
    an.scope.leave(mark)
    finish = Block([(so_far.slot, an.op("unreduced", so_far))], Stop())
    loop.body = Block([(so_far.slot, loop.body)], Cond([(an.op("reduced?", so_far), finish)], NIL))
    return Block(steps, loop)


INLINED[BUILTINS["reduce"]] = _reduce
_inline("map", VALUES)
_inline("filter", True)
_inline("remove", False)
for _name in ("distinct-by", "group-by", "keep", "mapcat", "sort-by", "sum-by"):
    _map_first(_name)
