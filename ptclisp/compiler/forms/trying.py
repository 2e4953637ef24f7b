"""Catching errors."""

from typing import Any

from ...hints import did_you_mean
from ...library.exceptions import EXCEPTION_CLASSES, exception_class, is_instance
from ...runtime import catching
from ...syntax.reader import ListForm, Name
from ...values.types import keyword
from ..analyzer import Analyzer, Tail, special
from ..nodes import Block, Cond, Local, Node, Primitive, Role, Step, Try
from ..patterns import hold, take_apart

_THROW = Primitive(catching.throw, role=Role.ENDING)
_CONCLUDE = Primitive(catching.conclude)
# Clojure's pmap wraps an item's error in an ExecutionException. Ours hands it on as it is.
_OTHER_NAMES = {"ExecutionException": "Exception"}


def _clause(form: Any) -> str | None:
    head = form[0] if type(form) is ListForm and form else None
    return head.text if type(head) is Name and head.text in ("catch", "finally") else None


@special("(try body ... (catch Class e handler ...) ... (finally cleanup ...)?)")
def try_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The body's value, or that of the first `catch` whose class its error has. `finally` runs either way.
    Nothing catches a limit, `return` or `fail`.
    (try (/ 1 0) (catch ArithmeticException e :undefined)) ; => :undefined
    """
    body = form[1:]
    cleanup = body.pop() if body and _clause(body[-1]) == "finally" else None
    catches = []
    while body and _clause(body[-1]) == "catch":
        catches.append(body.pop())
    for part in body:
        if _clause(part):
            raise an.misuse(form, "takes its body, then each catch, then one finally", at=part)
    node = _with_catches(an, body, catches[::-1]) if catches else an.body(body)
    return node if cleanup is None else _with_cleanup(an, node, cleanup)


def _attempt(an: Analyzer, body: Node, steps: list[Step], exits_too: bool = False) -> tuple[Local, Local]:
    """Add a step that runs `body`. Gives the locals for its value, and for what stopped it."""
    failure = an.scope.local()
    an.count += 10
    return hold(an, Try(body, failure.slot, exits_too, an.site()), steps), failure


def _with_catches(an: Analyzer, body: list[Any], catches: list[ListForm]) -> Node:
    steps: list[Step] = []
    result, failure = _attempt(an, an.body(body), steps)
    clauses: list[tuple[Node, Node]] = [(an.op("nil?", failure), result)]
    for catch in catches:
        if len(catch) < 3 or type(catch[2]) is not Name:
            message = "catch needs a class and a name. Write (catch Exception e handler ...)."
            raise an.error("invalid_form", message, catch)
        _, java_class, name, *handler = catch
        test = an.op(exception_test(_caught_class(an, java_class)), failure)
        mark = an.scope.mark()
        take_apart(an, name, failure, steps)
        clauses.append((test, an.body(handler)))
        an.scope.leave(mark)
    return Block(steps, Cond(clauses, an.op(_THROW, failure)))


def exception_test(java_class: str) -> Primitive:
    return Primitive(lambda rt, thrown: is_instance(thrown, java_class))


def _caught_class(an: Analyzer, form: Any) -> str:
    if form is keyword("default"):
        return "Throwable"
    text = form.text if type(form) is Name else "This"
    name = exception_class(text)
    if name is None:
        advice = did_you_mean(text, EXCEPTION_CLASSES) or " Write (catch Exception e ...)."
        raise an.error("invalid_form", f"{text} is not a class of exception.{advice}", form)
    return _OTHER_NAMES.get(name, name)


def _with_cleanup(an: Analyzer, body: Node, cleanup: ListForm) -> Node:
    steps: list[Step] = []
    result, failure = _attempt(an, body, steps, exits_too=True)
    _, later = _attempt(an, an.body(cleanup[1:]), steps, exits_too=True)
    return Block(steps, an.op(_CONCLUDE, result, failure, later))


@special("(throw exception)", 1, 1)
def throw(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Raise an exception. Unless a `try` catches it, it ends the program.
    (try (throw (ex-info "late" {:days 3})) (catch Exception e (ex-data e))) ; => {:days 3}
    """
    return an.op(_THROW, an.form(form[1]))
