"""Conditions and control."""

from collections.abc import Callable
from typing import Any

from ...errors import LispError, Site
from ...library.declare import Builtin
from ...syntax.reader import Form, ListForm, Name
from ...values.printer import as_text
from ...values.settling import settled
from ...values.types import Returned, Throwable, Value, keyword
from ..analyzer import Analyzer, Tail, special
from ..nodes import NIL, Block, Cond, Const, Invoke, Local, Logic, Node, Op, Primitive, Role, Step
from ..patterns import bind, hold, narrow_to_first, narrowed
from ..primitives import NamedTool
from .functions import binding_pairs
from .quoting import quoted


@special("(do form ...)")
def do(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Evaluate forms in order, and give the last value.
    (do 1 2) ; => 2
    """
    return an.body(form[1:], tail)


@special("(comment form ...)")
def comment(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Ignore the forms. `#_` ignores just the next one.
    (comment (/ 1 0)) ; => nil
    """
    return NIL


@special("(if test then else?)", 2, 3)
def if_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Choose by a test. Only nil and false are false.
    (if 0 :yes :no) ; => :yes
    """
    return Cond([(an.condition(form[1]), an.form(form[2], tail))], an.body(form[3:], tail))


@special("(if-not test then else?)", 2, 3)
def if_not(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """`if` with the branches swapped.
    (if-not nil :none :some) ; => :none
    """
    test = an.condition(form[1])
    then = an.form(form[2], tail)
    return Cond([(test, an.body(form[3:], tail))], then)


@special("(when test body ...)", 1)
def when(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The body if the test is true, and otherwise nil.
    (when (pos? 1) :yes) ; => :yes
    """
    return Cond([(an.condition(form[1]), an.body(form[2:], tail))], NIL)


@special("(when-not test body ...)", 1)
def when_not(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The body if the test is false, and otherwise nil.
    (when-not (pos? 1) :no) ; => nil
    """
    return Cond([(an.condition(form[1]), NIL)], an.body(form[2:], tail))


def _if_bound(
    an: Analyzer,
    form: ListForm,
    tail: Tail,
    then: list[Any],
    otherwise: list[Any],
    test: str | None = None,
    part: Callable[[Local], Node] = lambda value: value,
) -> Node:
    pairs = binding_pairs(an, form)
    if len(pairs) != 1:
        raise an.misuse(form, "takes exactly one binding", at=form[1])
    outer: list[Step] = []
    inner: list[Step] = []
    pattern, source = pairs[0]
    # `when-first` tests the items, and a misspelt name must not pass for a collection with none.
    given = an.form(source) if test == "not-empty" else narrowed(pattern, an.tested(source))
    value = hold(an, given, outer)
    mark = an.scope.mark()
    bind(an, pattern, part(value), inner)
    taken = Block(inner, an.body(then, tail))
    an.scope.leave(mark)
    if test is None:
        narrow_to_first(an, pattern, given, then)
    return Block(outer, Cond([(an.op(test, value) if test else value, taken)], an.body(otherwise, tail)))


@special("(if-let [pattern test] then else?)", 2, 3)
def if_let(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Bind the test's value if it is true.
    (if-let [n (:n {:n 1})] (inc n) 0) ; => 2
    """
    return _if_bound(an, form, tail, form[2:3], form[3:])


@special("(if-some [pattern test] then else?)", 2, 3)
def if_some(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Bind the test's value if it is not nil.
    (if-some [flag false] [flag] :unset) ; => [false]
    """
    return _if_bound(an, form, tail, form[2:3], form[3:], "some?")


@special("(when-let [pattern test] body ...)", 1)
def when_let(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """`if-let` with a body and no else.
    (when-let [[a] (seq [7])] a) ; => 7
    """
    return _if_bound(an, form, tail, form[2:], [])


@special("(when-some [pattern test] body ...)", 1)
def when_some(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """`if-some` with a body and no else.
    (when-some [flag false] (not flag)) ; => true
    """
    return _if_bound(an, form, tail, form[2:], [], "some?")


@special("(when-first [pattern coll] body ...)", 1)
def when_first(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Bind the first item, if there is one.
    (when-first [x [5 6]] x) ; => 5
    """
    return _if_bound(an, form, tail, form[2:], [], "not-empty", lambda coll: an.op("first", coll))


@special("(cond test result ...)")
def cond(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The result after the first true test, or nil.
    (cond (neg? 1) :low :else :high) ; => :high
    """
    if len(form) % 2 == 0:
        raise an.misuse(
            form, "needs a result for each test (put :else before a default)", "invalid_cond_form"
        )
    clauses = [(an.condition(test), an.form(result, tail)) for test, result in zip(form[1::2], form[2::2])]
    return Cond(clauses, NIL)


@special("(case value constant result ... default?)", 1, reason="invalid_form")
def case(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The result after the constant, or list of constants, that equals the value; else the default or nil.
    (case 3 (1 2) :low 3 :mid :high) ; => :mid
    """
    steps: list[Step] = []
    value = hold(an, an.form(form[1]), steps)
    clauses = []
    for constants, result in zip(form[2::2], form[3::2]):
        listed = constants if type(constants) is ListForm and constants else [constants]
        if names := [name for name in listed if type(name) is Name]:
            raise an.error(
                "invalid_form", "case compares with constants, not names. Use cond or condp.", names[0]
            )
        tests: list[Node] = [an.op("=", value, Const(quoted(an, constant))) for constant in listed]
        clauses.append(
            (Logic(True, tests[:-1], tests[-1]) if len(tests) > 1 else tests[0], an.form(result, tail))
        )
    return Block(steps, Cond(clauses, an.form(form[-1], tail) if len(form) % 2 else _no_match(an, value)))


@special("(condp pred value test result ... default?)", 2, reason="invalid_form")
def condp(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The result after the first test for which `(pred test value)` is true. `test :>> f` passes that to f.
    (condp < 7 10 :big 5 :medium :small) ; => :medium
    """
    steps: list[Step] = []
    pred = an.form(form[1])
    if type(pred) is not Const:
        pred = hold(an, pred, steps)
    value = hold(an, an.form(form[2]), steps)
    answer = an.scope.local()
    clauses: list[tuple[Node, Node]] = []
    index = 3
    while index + 1 < len(form):
        test = _call(pred, [an.form(form[index]), value], an.site(form[index]))
        if form[index + 1] is keyword(">>") and index + 2 < len(form):
            test = Block([(answer.slot, test)], answer)
            clauses.append((test, Invoke(an.form(form[index + 2]), [answer], an.site(form[index + 2]))))
            index += 3
        else:
            clauses.append((test, an.form(form[index + 1], tail)))
            index += 2
    otherwise = an.form(form[index], tail) if index < len(form) else _no_match(an, value)
    return Block(steps, Cond(clauses, otherwise))


def _call(function: Node, arguments: list[Node], site: Site) -> Node:
    if type(function) is Const and isinstance(function.value, Builtin):
        return Op(function.value, arguments, site)
    return Invoke(function, arguments, site)


def _no_match(an: Analyzer, value: Local) -> Node:
    """Nil, but inside `try` the error that Clojure throws: see library/strict.py."""
    return an.op(Primitive(_refuse_unmatched), value) if an.strict else NIL


def _refuse_unmatched(rt: Any, value: Value) -> None:
    if rt.trying:
        raise LispError("runtime_error", "No matching clause: {}", value)


def _logic(an: Analyzer, stops_at: bool, form: ListForm, tail: Tail) -> Node:
    tests = [an.tested(operand) for operand in form[1:-1]]
    return Logic(stops_at, tests, an.form(form[-1], tail))


@special("(and form ...)")
def and_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The first false value, or else the last value. Later forms are not evaluated.
    (and 1 nil 2) ; => nil
    """
    return _logic(an, False, form, tail) if len(form) > 1 else Const(True)


@special("(or form ...)")
def or_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """The first true value, or else the last value. Later forms are not evaluated.
    (or nil "none") ; => "none"
    """
    return _logic(an, True, form, tail) if len(form) > 1 else NIL


@special("(assert test message?)", 1, 2)
def assert_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Fail with an error unless the test is true.
    (assert (pos? 1) "must be positive") ; => nil
    """
    test = form[1]
    text = (
        " ".join(an.source.text[test.at : test.end].split())[:200] if isinstance(test, Form) else "the test"
    )

    def refuse(rt: Any, *message: Value) -> Value:
        if message:
            error = LispError("runtime_error", "Assert failed: {}", *message)
        else:
            error = LispError("runtime_error", f"Assert failed: {text or 'the test'} is not true.")
        said = [as_text(rt, part)[:2000] for part in message]
        error.thrown = Throwable("AssertionError", "Assert failed: " + "\n".join([*said, text]))
        raise error

    return Cond([(an.form(test), NIL)], an.op(Primitive(refuse), *an.forms(form[2:])))


@special("(return value)", 1, 1)
def return_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """End the whole program with this value, even from inside a function. An agent's run ends with it.
    (return 1) 2 ; => 1
    """
    value = an.form(form[1])
    tool = _tool_called(an, form[1], value)

    def finish(rt: Any, result: Value) -> Value:
        raise Returned(result, tool)

    return an.op(Primitive(finish, role=Role.ENDING), value)


def _tool_called(an: Analyzer, form: Any, node: Node) -> str | None:
    """The tool whose answer this form is, directly or through an export that wraps that tool alone."""
    if isinstance(node, Op) and isinstance(node.operation, NamedTool):
        return node.operation.name
    if not isinstance(node, Invoke):
        return None
    named = isinstance(node.function, Op | Const) and type(form[0]) is Name
    export = an.names.exports.get(form[0].text) if named else None
    return export.wrapped_tool if export else None


def _fail(rt: Any, value: Value) -> Value:
    value = settled(rt, value)
    error = LispError("explicit_failure", "The program failed with {}", value)
    error.raw = value
    raise error


@special("(fail value)", 1, 1)
def fail(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """End the whole program as a failure with this value. Its definitions are dropped.
    (if (pos? 1) :fine (fail {:kind "out-of-stock"})) ; => :fine
    """
    return an.op(Primitive(_fail, role=Role.ENDING), an.form(form[1]))
