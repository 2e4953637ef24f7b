"""Builtins whose calls are settled, in whole or in part, at analysis."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeGuard

from ...errors import Site
from ...library import BUILTINS
from ...library.atoms import deref_into_list, reset_to_longer_text
from ...library.declare import Builtin
from ...library.sequences import FROM_POSITION, only_counted, only_first
from ...syntax.reader import ListForm, Name, VectorForm
from ...values.types import Keyword
from ..analyzer import INLINED, Analyzer, constants_of
from ..nodes import Const, Node, Op, Primitive

# These test their argument at once, so it may be a `data/name` that was not given.
TESTING = ("nil?", "some?", "not", "boolean", "true?", "false?")

_LISTINGS = ("seq", "keys", "vals")
_DEREF_INTO_LIST = Primitive(deref_into_list)
_RESET_TO_LONGER_TEXT = Primitive(reset_to_longer_text)


def _get(an: Analyzer, form: ListForm, site: Site) -> Node | None:
    if len(form) not in (3, 4) or type(form[2]) not in (str, Keyword):
        return None
    return an.field(form[2], an.form(form[1]), site, form[3:])


def _get_in(an: Analyzer, form: ListForm, site: Site) -> Node | None:
    """A path that is written out is read by one `get` after another."""
    if len(form) not in (3, 4) or type(form[2]) is not VectorForm or not 0 < len(form[2]) < 8:
        return None
    node = an.form(form[1])
    for depth, key in enumerate(form[2], 1):
        default = form[3:] if depth == len(form[2]) else []
        an.count += 2
        if type(key) in (str, Keyword):
            node = an.field(key, node, site, default)
        else:
            node = an.op("get", node, *an.forms([key, *default]))
    return node


def _along_path(name: str, last: str, counts: tuple[int, ...]) -> None:
    """A path of two keys is an `update` of the first, which may change what is there in place.

    `last` is what happens at the second key. `counts` are the numbers of operands for which that is quick.
    """
    outer = BUILTINS["update"].renamed(name)
    inner = Const(BUILTINS[last].renamed(name))

    def expand(an: Analyzer, form: ListForm, site: Site) -> Node | None:
        if len(form) - 1 not in counts or type(form[2]) is not VectorForm or len(form[2]) != 2:
            return None
        coll, first, second, *others = an.forms([form[1], *form[2], *form[3:]])
        return Op(outer, [coll, first, inner, second, *others], site)

    INLINED[BUILTINS[name]] = expand


def _head(form: Any) -> str | None:
    return form[0].text if type(form) is ListForm and form and type(form[0]) is Name else None


def _reading_part(name: str, lighter: Callable[[Builtin], Builtin]) -> None:
    """`(first (keys m))` and its kin need not list a whole map."""
    substitutes = {BUILTINS[listing]: lighter(BUILTINS[listing]) for listing in _LISTINGS}

    def expand(an: Analyzer, form: ListForm, site: Site) -> Node | None:
        if len(form) != 2 or _head(form[1]) not in _LISTINGS:
            return None
        items = an.form(form[1])
        if isinstance(items, Op) and len(items.arguments) == 1 and items.operation in substitutes:
            items = Op(substitutes[items.operation], items.arguments, items.site)
        return Op(BUILTINS[name], [items], site)

    INLINED[BUILTINS[name]] = expand


def _nth(an: Analyzer, form: ListForm, site: Site) -> Node | None:
    """In `(nth (iterate step state) n)`, a call would hold the first cell and through it every state."""
    if len(form) != 3 or _head(form[1]) != "iterate":
        return None
    return an.op("first", Op(FROM_POSITION, an.forms(form[1:]), site), at=form)


def _is_call(node: Node, name: str) -> TypeGuard[Op]:
    return isinstance(node, Op) and node.operation is BUILTINS[name] and bool(node.arguments)


def _reset(an: Analyzer, form: ListForm, site: Site) -> Node | None:
    """`(reset! a (str @a ...))` need not copy the text."""
    if len(form) != 3 or _head(form[2]) != "str":
        return None
    place, text = an.forms(form[1:])
    if _is_call(text, "str"):
        read, *added = text.arguments
        if _is_call(read, "deref") and len(read.arguments) == 1:
            held = Op(_DEREF_INTO_LIST, read.arguments, read.site)
            return Op(_RESET_TO_LONGER_TEXT, [place, held, *added], site)
    return Op(BUILTINS["reset!"], [place, text], site)


def _quoting(builtin: Builtin, an: Analyzer, form: ListForm, site: Site) -> Node:
    operands = [x.text if type(x) is Name and not an.scope.find(x.text) else x for x in form[1:]]
    return Op(builtin, an.forms(operands), site)


def _folding(builtin: Any, an: Analyzer, form: ListForm, site: Site) -> Node:
    arguments = an.forms(form[1:])
    if (constants := constants_of(arguments)) and (value := builtin.fold(constants)):
        return Const(value)
    return Op(builtin, arguments, site)


def _testing(name: str, an: Analyzer, form: ListForm, site: Site) -> Node | None:
    return an.op(name, an.tested(form[1]), at=form) if len(form) == 2 else None


for _name in TESTING:
    INLINED[BUILTINS[_name]] = partial(_testing, _name)
_reading_part("first", only_first)
_reading_part("count", only_counted)
_along_path("assoc-in", "assoc", (3,))
_along_path("update-in", "update", (3, 4))
INLINED[BUILTINS["nth"]] = _nth
INLINED[BUILTINS["reset!"]] = _reset
INLINED[BUILTINS["get"]] = _get
INLINED[BUILTINS["get-in"]] = _get_in
for _builtin in BUILTINS.values():
    if _builtin.quotes or _builtin.fold:
        INLINED[_builtin] = partial(_quoting if _builtin.quotes else _folding, _builtin)
