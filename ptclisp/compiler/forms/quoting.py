"""Forms as data."""

from typing import Any

from ...syntax.reader import Form, ListForm, MapForm, Name, SetForm, ShortFn
from ...values.types import Quoted, Set, Symbol, Value
from ..analyzer import Analyzer, Tail, special
from ..nodes import Const, Node


def quoted(an: Analyzer, form: Any) -> Value:
    if type(form) is Name:
        return Symbol(form.text)
    if type(form) is ShortFn or (type(form) is MapForm and len(form) % 2):
        raise an.error("invalid_form", "Only names, literals and collections of them can be quoted.", form)
    if not isinstance(form, Form):
        return an.form(form).value  # type: ignore[attr-defined]
    outer = an.descend(form.at)
    items = [quoted(an, item) for item in form]
    an.depth, an.at = outer
    if type(form) is MapForm:
        return {an.key(key): value for key, value in zip(items[::2], items[1::2])}
    return Set({an.key(item): None for item in items}) if type(form) is SetForm else items


@special("(quote form)", 1, 1)
def quote(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The form as data, also written `'form`. Lists become vectors, and names become inert symbols.
    '(1 (a)) ; => [1 [a]]
    """
    return Const(quoted(an, form[1]))


@special("(program form ...)")
def program(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Capture forms as source for `kernel/eval`. They see none of the names around them.
    (type (program (return 1))) ; => :program
    """
    if form.end == form.at:
        raise an.misuse(form, "captures its own text, so nothing can be threaded into it")
    text = an.source.text[form[0].at + len(form[0].text) : form.end - 1]
    return Const(Quoted(text.replace("\r\n", "\n").strip()))
