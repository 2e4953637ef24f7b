"""Threading."""

from typing import Any

from ...syntax.reader import ListForm, Name, list_form
from ..analyzer import Analyzer, Tail, special
from ..nodes import NIL, Block, Cond, Local, Node, Step
from ..patterns import bind, hold

_REASON = "invalid_thread_form"
# No program can spell this name.
_THREADED = "threaded value"


def _threaded(form: ListForm, steps: list[Any], value: Any) -> Any:
    last = form[0].text.endswith(">>")
    for step in steps:
        if type(step) is ListForm and step:
            call = ListForm(step)
            call.insert(len(step) if last else 1, value)
            call.at = call.end = step.at
            value = call
        else:
            value = list_form(getattr(step, "at", form.at), step, value)
    return value


@special("(-> value step ...)", 1, reason=_REASON)
def thread_first(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Pass the value through the steps, as the first argument of each.
    (-> {:n 1} (assoc :m 2) :m inc) ; => 3
    """
    return an.form(_threaded(form, form[2:], form[1]), tail)


@special("(->> value step ...)", 1, reason=_REASON)
def thread_last(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Pass the value through the steps, as the last argument of each.
    (->> [1 2 3] (map inc) (reduce +)) ; => 9
    """
    return an.form(_threaded(form, form[2:], form[1]), tail)


@special("(as-> value name step ...)", 2, reason=_REASON)
def thread_as(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Bind the name to the value, and then to the result of each step.
    (as-> 2 n (range n) (conj n 9)) ; => [0 1 9]
    """
    values = [form[1], *form[3:]]
    steps: list[Step] = []
    for value in values[:-1]:
        bind(an, form[2], an.form(value), steps)
    return Block(steps, an.form(values[-1], tail))


def _start(an: Analyzer, first: Node) -> tuple[list[Step], Local]:
    steps: list[Step] = []
    value = hold(an, first, steps)
    an.scope.bind(_THREADED, value)
    return steps, value


def _step(an: Analyzer, form: ListForm, step: Any) -> Node:
    return an.form(_threaded(form, [step], Name(_THREADED, form.at)))


@special("(doto value step ...)", 1, reason=_REASON)
def doto(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Call each step with the value as its first argument, and give the value.
    (str (doto (StringBuilder.) (.append 1) (.append 2))) ; => "12"
    """
    steps, value = _start(an, an.form(form[1]))
    for step in form[2:]:
        steps.append((None, _step(an, form, step)))
    return Block(steps, value)


@special("(cond->> value test step ...)", 1, reason=_REASON)
@special("(cond-> value test step ...)", 1, reason=_REASON)
def thread_if(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Like `->` or `->>`, taking only the steps whose test is true.
    (cond-> 1 true inc false (* 10)) ; => 2
    """
    if len(form) % 2:
        raise an.misuse(form, "needs a step for each test", _REASON)
    steps, value = _start(an, an.form(form[1]))
    for test, step in zip(form[2::2], form[3::2]):
        steps.append((value.slot, Cond([(an.tested(test), _step(an, form, step))], value)))
    return Block(steps, value)


@special("(some->> value step ...)", 1, reason=_REASON)
@special("(some-> value step ...)", 1, reason=_REASON)
def thread_some(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Like `->` or `->>`, stopping at the first nil.
    (some-> {:n 1} :missing inc) ; => nil
    """
    steps, value = _start(an, an.tested(form[1]))
    for step in form[2:]:
        steps.append((value.slot, Cond([(an.op("some?", value), _step(an, form, step))], NIL)))
    return Block(steps, value)
