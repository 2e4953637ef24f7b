"""Choosing by a value: multimethods, and tests of a value's class."""

from decimal import Decimal

from ...library.classes import TYPES, find_class, short_name
from ...library.exceptions import exception_class
from ...library.multimethods import add_method, new_multimethod
from ...syntax.reader import ListForm, MapForm, Name
from ...values.types import MAPS, Atom, Keyword, Regex, Set, keyword
from .. import primitives
from ..analyzer import Analyzer, Tail, special
from ..nodes import Const, Node, Primitive
from .functions import function
from .trying import exception_test

_NEW_MULTIMETHOD = Primitive(new_multimethod)
_ADD_METHOD = Primitive(add_method)
# Classes such as Integer, Character and PersistentVector are absent: their values are not told apart here.
_INSTANCES = {
    "Atom": {Atom},
    "BigDecimal": {Decimal},
    "Boolean": {bool},
    "Double": {float},
    "IPersistentMap": MAPS,
    "IPersistentSet": {Set},
    "Keyword": {Keyword},
    "Long": {int},
    "Map": MAPS,
    "Number": {int, float, Decimal},
    "Pattern": {Regex},
    "Set": {Set},
    "String": {str},
}


@special("(defmulti name docstring? dispatch :default value?)", 2)
def defmulti(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Define a function that calls `dispatch` with its arguments, and then the method for that value.
    (defmulti fee :kind) (defmethod fee :card [p] (* 2 (:n p))) (fee {:kind :card :n 3}) ; => 6
    """
    name, *rest = form[1:]
    if type(name) is not Name or "/" in name.text:
        raise an.misuse(form, "needs a plain name", at=name)
    for skipped in (str, MapForm):
        if len(rest) > 1 and type(rest[0]) is skipped:
            rest.pop(0)
    dispatch, *options = rest
    an.names.define(an, name)
    default = keyword("default")
    if options and (len(options) != 2 or options[0] is not default):
        raise an.misuse(form, "takes no option but :default")
    fallback = an.form(options[1] if options else default)
    made = an.op(_NEW_MULTIMETHOD, Const(name.text), an.form(dispatch), fallback)
    return an.op(primitives.define(name.text), made)


@special("(defmethod name value [params] body ...)", 3)
def defmethod(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Give a `defmulti` its method for one value. That for `:default` serves all others.
    (defmulti fee :kind) (defmethod fee :default [_] 0) (fee {:kind :cash}) ; => 0
    """
    name, value, *parts = form[1:]
    if type(name) is not Name:
        raise an.misuse(form, "needs the name of a defmulti", at=name)
    return an.op(_ADD_METHOD, an.form(name), an.form(value), function(an, form, name.text, parts))


def _types_of(name: str) -> frozenset[type] | None:
    if name in _INSTANCES:
        return frozenset(_INSTANCES[name])
    has_own_type = find_class(name) is not None and any(kind.__name__ == name for kind in TYPES[name])
    return TYPES[name] if has_own_type else None


@special("(instance? Class value)", 2, 2)
def instance(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Whether the value is of this class: an exception's, a date's, or one such as `String` or `Number`.
    [(instance? RuntimeException (ex-info "late" {})) (instance? Number "1")] ; => [true false]
    """
    text = form[1].text if type(form[1]) is Name else ""
    java_class = exception_class(text)
    if java_class is not None:
        return an.op(exception_test(java_class), an.form(form[2]))
    types = _types_of(short_name(text))
    if types is None:
        message = "instance? cannot test for this class. Use integer?, char?, vector? and their kin."
        raise an.error("invalid_form", message, form)
    return an.op(Primitive(lambda rt, value: type(value) in types), an.form(form[2]))
