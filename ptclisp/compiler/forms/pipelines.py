"""`map`, `filter`, `reduce` and their kin over a function that is written in place, as loops with no calls.

These are the commonest steps of a program. Making a function and calling it costs more than most such bodies.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ...errors import Site
from ...library import BUILTINS
from ...library.columns import Mapped
from ...runtime.budgets import Runtime
from ...syntax.reader import ListForm, Name, ShortFn, VectorForm
from ...values.types import Value
from .. import hot, lazy_loops, primitives
from ..analyzer import INLINED, Analyzer
from ..nodes import (
    Block,
    FilterLoop,
    Lazily,
    Local,
    LoopParts,
    MapLoop,
    Node,
    Primitive,
    ReduceLoop,
    Role,
    Step,
    Unary,
)
from ..patterns import hold, is_ampersand
from .functions import function_body, short_function_parts

# The others read a lazy sequence whole.
_LAZILY: dict[str, Lazily] = {
    "filter": lazy_loops.calling("filter"),
    "keep": lazy_loops.paired,
    "map": lazy_loops.calling("map"),
    "mapcat": lazy_loops.paired,
    "reduce": lazy_loops.until_stopped,
    "remove": lazy_loops.calling("remove"),
}


class _InPlace(NamedTuple):
    """A function as it was written."""

    params: VectorForm
    body: list[Any]


def _written_in_place(an: Analyzer, form: Any, count: int) -> _InPlace | None:
    """The parts of `form`, if it is a plain function of `count` arguments."""
    if type(form) is ShortFn:
        function = _InPlace(*short_function_parts(form))
    elif type(form) is ListForm and len(form) > 1 and type(form[0]) is Name and form[0].text == "fn":
        if type(form[1]) is not VectorForm or an.is_shadowed("fn"):
            return None
        function = _InPlace(form[1], form[2:])
    else:
        return None
    return function if len(function.params) == count and not is_ampersand(function.params[0]) else None


def _turns(
    an: Analyzer, form: ListForm, site: Site, name: str, function: _InPlace, *before: Local
) -> LoopParts:
    """A loop over the last operand. Its function takes what is in `before`, and then the item."""
    items = an.form(form[-1])
    mark = an.scope.mark()
    count = an.count
    met = len(an.names.meanings)
    item = an.scope.local()
    an.depth += 1
    body = function_body(an, function.params, function.body, [*before, item])
    an.depth -= 1
    an.scope.leave(mark)
    reader = primitives.items(name)
    weight = an.weight_since(count)
    origin = an.origin(function.params, function.body, an.scope.bindings, met)
    return LoopParts(items, reader, item.slot, body, weight, site, hot.speed_up, _LAZILY.get(name), origin)


def _inline(name: str, loop: Callable[[LoopParts], Node]) -> None:
    def expand(an: Analyzer, form: ListForm, site: Site) -> Node | None:
        function = _written_in_place(an, form[1], 1) if len(form) == 3 else None
        return loop(_turns(an, form, site, name, function)) if function else None

    INLINED[BUILTINS[name]] = expand


def _map_first(name: str) -> None:
    """For a builtin that begins by mapping its function over its collection."""
    builtin = BUILTINS[name]

    def finish(rt: Runtime, mapped: tuple[Value, Value]) -> Value:
        items, values = mapped
        function = Mapped(values) if type(items) is list else values
        return builtin.entry(rt, 2)(rt, function, items)

    operation = Primitive(finish, role=Role.FINISH, subject=builtin)
    _inline(name, lambda turns: Unary(operation, [MapLoop(turns, with_items=True)], turns.site, finish))


def _reduce(an: Analyzer, form: ListForm, site: Site) -> Node | None:
    function = _written_in_place(an, form[1], 2) if len(form) == 4 else None
    # A loop would copy a long vector first, where the builtin reads only as far as it gets.
    if function is None or "(reduced " in an.source.text[form[1].at : form[1].end]:
        return None
    steps: list[Step] = []
    mark = an.scope.mark()
    so_far = hold(an, an.form(form[2]), steps)
    loop = ReduceLoop(_turns(an, form, site, "reduce", function, so_far), so_far)
    an.scope.leave(mark)
    return Block(steps, loop)


INLINED[BUILTINS["reduce"]] = _reduce
_inline("map", MapLoop)
_inline("mapv", MapLoop)
_inline("filterv", partial(FilterLoop, wanted=True))
_inline("filter", partial(FilterLoop, wanted=True))
_inline("remove", partial(FilterLoop, wanted=False))
for _name in ("distinct-by", "group-by", "keep", "mapcat", "sort-by", "sum-by"):
    _map_first(_name)
