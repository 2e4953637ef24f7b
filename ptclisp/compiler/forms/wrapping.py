"""Forms that put their body off, or run it under other conditions."""

from typing import Any

from ...library.atoms import delayed
from ...library.lazy_steps import as_lazy
from ...library.output import printed_by
from ...runtime.budgets import Runtime
from ...syntax.reader import ListForm, Name, VectorForm
from ...values import decimals
from ...values.access import caller
from ...values.lazy_seqs import later
from ...values.types import LazySeq, Value, keyword
from .. import primitives
from ..analyzer import Analyzer, Tail, special
from ..nodes import Const, Node, Primitive
from .functions import function, let


def _function_of(an: Analyzer, form: ListForm, body: list[Any]) -> Node:
    """The body as a function of no arguments."""
    params = VectorForm()
    params.at = params.end = form.at
    return function(an, form, form[0].text, [params, *body])


def _body_items(rt: Runtime, body: Value) -> LazySeq | None:
    value = caller(rt, body, 0)(rt)
    if value is None or type(value) is LazySeq:
        return value
    return as_lazy(rt, primitives.items("lazy-seq").code(rt, value))


_LAZY = Primitive(lambda rt, body: later(rt, False, _body_items, body))


@special("(lazy-seq body ...)")
def lazy_seq(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The items that the body gives. It runs once, when the first of them is read.
    (letfn [(from [n] (lazy-seq (cons n (from (* 2 n)))))] (take 3 (from 1))) ; => [1 2 4]
    """
    return an.op(_LAZY, _function_of(an, form, form[1:]))


@special("(lazy-cat coll ...)")
def lazy_cat(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """`concat`, with each collection in a `lazy-seq` of its own.
    (def fibs (lazy-cat [0 1] (map + fibs (rest fibs)))) (take 6 fibs) ; => [0 1 1 2 3 5]
    """
    return an.op("concat", *(an.op(_LAZY, _function_of(an, form, [part])) for part in form[1:]))


_DELAYED = Primitive(delayed)


@special("(delay body ...)")
def delay(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """A value that is computed when `@` or `force` first asks for it, and then kept.
    (let [total (delay (+ 1 2))] @total) ; => 3
    """
    return an.op(_DELAYED, _function_of(an, form, form[1:]))


_PRINTED = Primitive(printed_by)


@special("(with-out-str body ...)")
def with_out_str(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """What the body prints, as a string. None of it is recorded as a print.
    (with-out-str (println "a" 1)) ; => "a 1\\n"
    """
    return an.op(_PRINTED, _function_of(an, form, form[1:]))


def _within_precision(rt: Runtime, digits: Value, rounding: str, body: Value) -> Value:
    outer = rt.precision
    precision = decimals.precision_of(digits, rounding)
    rt.precision = precision.context() if digits else None
    try:
        return caller(rt, body, 0)(rt)
    finally:
        rt.precision = outer


_PRECISION = Primitive(_within_precision)


@special("(with-precision digits :rounding mode? body ...)", 1)
def with_precision(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Round the body's decimal arithmetic to this many digits: HALF_UP, unless a RoundingMode is named.
    (with-precision 3 :rounding FLOOR (/ 2M 3)) ; => 0.666M
    """
    body = form[2:]
    rounding = "HALF_UP"
    if len(body) > 1 and body[0] is keyword("rounding"):
        _, mode, *body = body
        rounding = mode.text.rpartition("/")[2] if type(mode) is Name else ""
        if rounding not in decimals.ROUNDINGS:
            raise an.misuse(form, f"needs one of {', '.join(decimals.ROUNDINGS)} after :rounding", at=mode)
    return an.op(_PRECISION, an.form(form[1]), Const(rounding), _function_of(an, form, body))


@special("(with-open [name value ...] body ...)", 1)
def with_open(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """`let`, since a program has nothing to close.
    (with-open [text (java.io.StringReader. "a,b")] (csv/read-csv text)) ; => [["a" "b"]]
    """
    return let(an, form, tail)
