"""Definitions and namespaces."""

from typing import Any

from ...hints import did_you_mean
from ...syntax.reader import ListForm, MapForm, Name, VectorForm
from ...values.types import Symbol, keyword
from .. import primitives
from ..analyzer import Analyzer, Tail, special
from ..nodes import NIL, Cond, Const, Node
from .functions import function


def split_definition(an: Analyzer, form: ListForm) -> tuple[Name, str, MapForm | None, list[Any]]:
    """The name, docstring and metadata of a def or defn, and the forms that follow them."""
    name, *rest = form[1:]
    if type(name) is not Name or "/" in name.text[1:]:
        raise an.misuse(form, "needs a plain name", at=name)
    doc = rest.pop(0) if len(rest) > 1 and type(rest[0]) is str else ""
    meta = rest.pop(0) if len(rest) > 1 and type(rest[0]) is MapForm else None
    if len(rest) > 1 and "defn" not in form[0].text:
        raise an.misuse(form, "takes one value", "invalid_arity")
    return name, doc, meta, rest


@special("(def name docstring? value)", 2, 4)
def def_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Give a name a value for the rest of the program, and of the session.
    (def rate 2) (* rate 3) ; => 6
    """
    name, _, _, (value,) = split_definition(an, form)
    an.names.announce(name.text)
    node = an.form(value)
    an.names.define(an, name)
    return an.op(primitives.define(name.text), node)


@special("(defonce name value)", 2, 3)
def defonce(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Like `def`, but does nothing if the name has a value.
    (defonce n 1) (defonce n 2) n ; => 1
    """
    node = def_(an, form, tail)
    name = form[1].text
    return Cond([(an.op(primitives.is_defined(name)), Const(Symbol(f"#'{name}")))], node)


@special("(defn- name docstring? [params] body ...)", 2)
@special("(defn name docstring? metadata? [params] body ...)", 2)
def defn(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Define a function, as `fn` makes one. In a component, `defn-` keeps it private.
    (defn area [w h] (* w h)) (area 2 3) ; => 6
    """
    name, doc, _, parts = split_definition(an, form)
    an.names.define(an, name)
    return an.op(primitives.define(name.text), function(an, form, name.text, parts, doc))


@special("(declare name ...)")
def declare(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Announce names that a later form or evaluation defines. Within one program this is optional.
    (declare later) (defn now [] (later)) (defn later [] 1) (now) ; => 1
    """
    if not all(type(name) is Name for name in form[1:]):
        raise an.misuse(form, "takes plain names")
    for name in form[1:]:
        an.names.announce(name.text)
    return NIL


@special("(require '[namespace :as alias :refer [name ...]] ...)")
def require(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Give a namespace another name in this program. Nothing is loaded: all of them are always there.
    (require '[clojure.string :as s]) (s/upper-case "a") ; => "A"
    """
    for spec in form[1:]:
        spec = spec[1] if type(spec) is ListForm and len(spec) == 2 else spec
        space, *options = spec if type(spec) is VectorForm and spec else [spec]
        if type(space) is not Name or len(options) % 2:
            raise an.misuse(form, "cannot read this", at=spec)
        if not an.names.has_namespace(space.text):
            for name in [space, *options]:  # or each use of them would be another problem
                if type(name) is Name:
                    an.names.excuse(name.text)
            known = {ref.partition("/")[0] for ref in an.names.exports}
            advice = did_you_mean(space.text, [*known, "clojure.set", "clojure.string", "clojure.walk"], 0.8)
            raise an.error("invalid_form", f"There is no namespace {space.text} to require.{advice}", space)
        for option, value in zip(options[::2], options[1::2]):
            if option is keyword("as") and type(value) is Name:
                an.names.aliases[value.text] = space.text
            elif (
                option is keyword("refer")
                and type(value) is VectorForm
                and all(type(x) is Name for x in value)
            ):
                for name in value:
                    an.names.refer(name.text, f"{space.text}/{name.text}")
            elif value is not keyword("all"):
                raise an.misuse(form, "cannot read this", at=spec)
    return NIL


@special("(ns name docstring? metadata? (:require ...)? (:import ...)?)", 1)
def ns(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Name a component's namespace. In a program, only its `:require` clauses have an effect.
    (ns report (:require [clojure.set :as s])) (s/union #{1} #{2}) ; => #{1 2}
    """
    if type(form[1]) is not Name:
        raise an.misuse(form, "needs a name", at=form[1])
    for clause in form[2:]:
        if type(clause) is ListForm and clause and clause[0] is keyword("require"):
            specs = ListForm([Name("require", clause.at), *clause[1:]])
            specs.at = clause.at
            require(an, specs, None)
    return NIL
