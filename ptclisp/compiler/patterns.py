"""Destructuring: a pattern becomes the steps that fill its names' slots."""

from typing import Any, TypeGuard

from ..library import BUILTINS
from ..library.sequences import only_first
from ..syntax.reader import Form, ListForm, MapForm, Name, VectorForm
from ..values.types import Keyword, keyword
from . import primitives
from .analyzer import Analyzer
from .nodes import Const, Local, Node, Op, Step

_AS = keyword("as")
_OR = keyword("or")
_LISTINGS = (BUILTINS["seq"], BUILTINS["keys"], BUILTINS["vals"])


def is_ampersand(form: Any) -> bool:
    return type(form) is Name and form.text == "&"


def hold(an: Analyzer, value: Node, steps: list[Step]) -> Local:
    local = an.scope.local()
    an.scope.given[local.slot] = value
    steps.append((local.slot, value))
    return local


def narrowed(pattern: Any, value: Node) -> Node:
    """For `[x] (seq a-set)` and its kin: a pattern that reads a few items needs no list of them all."""
    if type(pattern) is not VectorForm or not pattern or not _is_listing(value):
        return value
    if any(part is _AS or is_ampersand(part) for part in pattern):
        return value
    return Op(only_first(value.operation, len(pattern)), value.arguments, value.site)


def narrow_to_first(an: Analyzer, pattern: Any, value: Node, body: list[Any]) -> None:
    """Likewise for `xs (seq a-set)`, if the `body`, which has been analysed, reads only `(first xs)`."""
    if type(pattern) is not Name or not _is_listing(value) or "first" in an.taken:
        return
    if not any(_reads_beyond_first(pattern.text, form) for form in body):
        value.operation = only_first(value.operation)
        value.code = None


def _is_listing(node: Node) -> TypeGuard[Op]:
    return isinstance(node, Op) and node.operation in _LISTINGS and len(node.arguments) == 1


def _reads_beyond_first(name: str, form: Any) -> bool:
    if not isinstance(form, Form):
        return type(form) is Name and form.text == name
    if type(form) is ListForm and [type(part) is Name and part.text for part in form] == ["first", name]:
        return False
    return any(_reads_beyond_first(name, part) for part in form)


def bind(an: Analyzer, pattern: Any, value: Node, steps: list[Step]) -> None:
    if type(pattern) is Name and "/" not in pattern.text and pattern.text != "&":
        an.scope.bind(pattern.text, hold(an, value, steps))
    else:
        take_apart(an, pattern, hold(an, narrowed(pattern, value), steps), steps)


def take_apart(an: Analyzer, pattern: Any, whole: Local, steps: list[Step], rest: bool = False) -> None:
    """Bind `pattern` to what is in a slot. After `&`, a map pattern takes named arguments."""
    if type(pattern) is Name and (text := pattern.text) != "&" and ("/" not in text or "/" not in text[1:]):
        an.scope.bind(text, whole)
        return
    if type(pattern) is not VectorForm and type(pattern) is not MapForm:
        raise an.error("unsupported_pattern", "Only a plain name, a [...] or a {...} can be bound.", pattern)
    outer = an.descend(pattern.at)
    if type(pattern) is VectorForm:
        _vector(an, pattern, whole, steps)
    elif type(pattern) is MapForm:
        _map(an, pattern, hold(an, an.op(primitives.NAMED_ARGUMENTS, whole), steps) if rest else whole, steps)
    an.depth, an.at = outer


def _vector(an: Analyzer, pattern: VectorForm, whole: Local, steps: list[Step]) -> None:
    parts = pattern
    if len(parts) > 1 and parts[-2] is _AS:
        take_apart(an, parts[-1], whole, steps)
        parts = parts[:-2]
    parts, rest = split_rest(an, parts)
    # Each name checks the value for itself, which for a few of them is the shorter way.
    if rest or not 0 < len(parts) < 5 or _is_unused(parts[-1]):
        whole = hold(an, an.op(primitives.sequential(bool(rest)), whole), steps)
    for index, part in enumerate(parts):
        if type(part) is not Name or part.text != "_":
            bind(an, part, an.op(primitives.element(index), whole), steps)
    if rest:
        # Of these two, only `next` can work in place.
        others = an.op("next", whole) if len(parts) == 1 else an.op("nthnext", whole, Const(len(parts)))
        take_apart(an, rest[0], hold(an, others, steps), steps, rest=True)


def _is_unused(pattern: Any) -> bool:
    return type(pattern) is Name and pattern.text == "_"


def split_rest(an: Analyzer, parts: list[Any]) -> tuple[list[Any], list[Any]]:
    """The patterns before `&`, and the one after it if there is one."""
    for index, part in enumerate(parts):
        if type(part) is Name and part.text == "&":
            if index != len(parts) - 2:
                raise an.error(
                    "invalid_form", "& takes exactly one pattern after it, as in [x & more].", part
                )
            return parts[:index], parts[-1:]
    return parts, []


def _map(an: Analyzer, pattern: MapForm, whole: Local, steps: list[Step]) -> None:
    if len(pattern) % 2:
        raise an.error("unsupported_pattern", "A {...} pattern is made of pairs, as in {:keys [a b]}.")
    parts = iter(pattern)
    pairs = [*zip(parts, parts)]
    defaults = {}
    for left, right in pairs:
        if left is _AS:
            take_apart(an, right, whole, steps)
        elif left is _OR:
            if type(right) is not MapForm or len(right) % 2 or any(type(x) is not Name for x in right[::2]):
                raise an.error(
                    "unsupported_pattern", ":or takes a map of names, as in :or {limit 10}.", right
                )
            defaults = {name.text: value for name, value in zip(right[::2], right[1::2])}
    site = an.site()
    for left, right in pairs:
        if left is _AS or left is _OR:
            continue
        for target, key in _listed(an, left, right) if type(left) is Keyword else [(left, right)]:
            an.count += 2
            default = [defaults[target.text]] if type(target) is Name and target.text in defaults else []
            if type(key) is Keyword or type(key) is str:
                value = an.field(key, whole, site, default)
            else:
                value = an.op("get", whole, *an.forms([key, *default]))
            bind(an, target, value, steps)


def _listed(an: Analyzer, kind: Keyword, names: Any) -> list[tuple[Name, Any]]:
    """The names and keys of `:keys [a b]`, `:user/keys [id]` or `:strs [a]`."""
    space, _, word = kind.name.rpartition("/")
    if word not in ("keys", "strs") or type(names) is not VectorForm:
        advice = "Write {:keys [a b]}, or put the name before its key, as in {n :name}."
        raise an.error(
            "unsupported_pattern", f"{kind} cannot be used like this in a pattern. {advice}", names
        )
    pairs = []
    for name in names:
        if type(name) not in (Name, Keyword):
            raise an.error("unsupported_pattern", f"{kind} lists plain names, as in {kind} [a b].", names)
        text = name.text if type(name) is Name else name.name
        key = f"{space}/{text}" if space else text
        pairs.append(
            (Name(text.rpartition("/")[2] or text, names.at), keyword(key) if word == "keys" else key)
        )
    return pairs
