"""Java's classes: importing them, and the long ways to name their members."""

from typing import Any

from ...syntax.reader import ListForm, Name, VectorForm, list_form
from ..analyzer import Analyzer, Tail, special
from ..nodes import NIL, Node


@special("(import '[package Class ...] 'package.Class ...)")
def import_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Has no effect: each class that there is already goes by its short name.
    (import '[java.time Month]) (str Month/MAY) ; => "MAY"
    """
    for spec in form[1:]:
        if not _is_names(spec):
            raise an.misuse(form, "cannot read this", at=spec)
    return NIL


def _is_names(spec: Any, depth: int = 0) -> bool:
    """A name, or a list of them, which may be quoted."""
    if type(spec) in (ListForm, VectorForm) and depth < 2:
        return all(_is_names(part, depth + 1) for part in spec)
    return type(spec) is Name


def _is_class(an: Analyzer, target: Any) -> bool:
    if type(target) is not Name or an.is_shadowed(target.text):
        return False
    return target.text.rpartition(".")[2][:1].isupper() and "/" not in target.text


def _member_call(an: Analyzer, form: ListForm, target: Any, step: Any) -> ListForm:
    """`(.member target ...)` or `(Class/member ...)`, for a step that is a name or a call."""
    member, *arguments = step if type(step) is ListForm and step else [step]
    if type(member) is not Name:
        raise an.misuse(form, "needs the name of a member", at=step)
    if _is_class(an, target):
        return list_form(member.at, Name(f"{target.text}/{member.text}", member.at), *arguments)
    return list_form(member.at, Name(f".{member.text}", member.at), target, *arguments)


@special("(. target member argument ...)", 2)
def dot(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The long way to write `(.member target ...)` or `(Class/member ...)`.
    (. "abc" length) ; => 3
    """
    step = form[2] if len(form) == 3 else list_form(form.at, *form[2:])
    return an.form(_member_call(an, form, form[1], step))


@special("(.. target member ...)", 2)
def dots(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Call each member on the result of the one before.
    (.. " abc " trim (substring 1)) ; => "bc"
    """
    target = form[1]
    for step in form[2:]:
        target = _member_call(an, form, target, step)
    return an.form(target)


@special("(new Class argument ...)", 1)
def new(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The long way to write `(Class. ...)`.
    (.getTime (new java.util.Date 5)) ; => 5
    """
    owner = form[1]
    if type(owner) is not Name:
        raise an.misuse(form, "needs the name of a class", at=owner)
    return an.form(list_form(form.at, Name(f"{owner.text}.", owner.at), *form[2:]))
