"""Loops."""

from typing import Any

from ...hints import did_you_mean
from ...syntax.reader import ListForm, Name, VectorForm, list_form
from ...values.types import Keyword
from .. import hot, lazy_loops, primitives
from ..analyzer import Analyzer, Tail, Target, special
from ..nodes import NIL, Block, Cond, Const, FoldLoop, Local, LoopParts, MapLoop, Node, Recur, Step, Stop
from ..origins import REMAINING
from ..patterns import bind, hold, take_apart
from .functions import binding_pairs

_MAPPING = lazy_loops.calling("map")


@special("(loop [pattern value ...] body ...)", 1)
def loop(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Like `let`, and `recur` in its tail starts the body again with new values.
    (loop [i 0 total 0] (if (< i 5) (recur (inc i) (+ total i)) total)) ; => 10
    """
    pairs = binding_pairs(an, form)
    first: list[Step] = []
    slots = []
    for pattern, value in pairs:
        whole = hold(an, an.form(value), first)
        slots.append(whole.slot)
        take_apart(an, pattern, whole, first)
    count = an.count
    each_turn: list[Step] = []
    for (pattern, _), slot in zip(pairs, slots):
        take_apart(an, pattern, Local(slot), each_turn)
    body = an.body(form[2:], Target(slots))
    return Block(first, an.loop(Block(each_turn, body) if each_turn else body, count))


@special("(recur value ...)")
def recur(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Start the nearest `loop` or function again. It must be the last thing that they do.
    ((fn [n] (if (pos? n) (recur (dec n)) :done)) 10000) ; => :done
    """
    if tail is None:
        message = "recur must be the last step of a loop or function. Elsewhere, call the function by name."
        raise an.error("invalid_form", message)
    if len(form) - 1 != len(tail.slots):
        message = f"recur needs a value for each of the {len(tail.slots)} bindings, but has {len(form) - 1}."
        raise an.error("arity_mismatch", message)
    tail.used = True
    return Recur(tail.slots, an.forms(form[1:]))


@special("(for [pattern coll :let [...] :when test :while test ...] body ...)", 2)
def for_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """A vector of the body's values, for each combination of items. Later bindings vary fastest.
    (for [x [1 2 3] :when (odd? x) y [:a :b]] [x y]) ; => [[1 :a] [1 :b] [3 :a] [3 :b]]
    """
    pairs = _sequence_pairs(an, form)
    if len(pairs) == 1:
        return _clauses(an, form, pairs, None, keeps_values=True)
    steps: list[Step] = []
    collected = hold(an, an.op(primitives.VECTOR), steps)
    loop: Any = _clauses(an, form, pairs, collected)
    loop.origin = loop.origin._replace(params=[], body=[_over_what_remains(form)])
    loop.result = collected
    loop.lazily = lazy_loops.comprehension(_may_stop(pairs))
    return Block(steps, loop)


def _over_what_remains(form: ListForm) -> ListForm:
    head, bindings, *body = form
    resumed = VectorForm(bindings)
    resumed[1] = Name(REMAINING, bindings.at)
    resumed.at = resumed.end = bindings.at
    return list_form(form.at, head, resumed, *body)


@special("(doseq [pattern coll ...] body ...)", 1)
def doseq(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Like `for`, for its effects alone.
    (doseq [x [1 2]] (println x)) ; => nil
    """
    return _clauses(an, form, _sequence_pairs(an, form), None)


@special("(dotimes [name n] body ...)", 1)
def dotimes(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Run the body with the name bound to 0, 1 and so on below n.
    (dotimes [i 2] (println i)) ; => nil
    """
    pairs = binding_pairs(an, form)
    if len(pairs) != 1 or type(form[1][0]) is not Name:
        raise an.misuse(form, "takes one name and a count", at=form[1])
    name, times = form[1]
    steps: list[Step] = []
    limit = hold(an, an.op("long", an.form(times)), steps)
    index = hold(an, Const(0), steps)
    count = an.count
    an.scope.bind(name.text, index)
    turn = Block([(None, an.body(form[2:]))], Recur([index.slot], [an.op("inc", index)]))
    return Block(steps, an.loop(Cond([(an.op("<", index, limit), turn)], NIL), count))


@special("(while test body ...)", 1)
def while_(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Run the body again and again, for as long as the test is true.
    (let [n (atom 0)] (while (< @n 3) (swap! n inc)) @n) ; => 3
    """
    count = an.count
    test = an.condition(form[1])
    turn = Block([(None, an.body(form[2:]))], Recur([], []))
    return an.loop(Cond([(test, turn)], NIL), count)


def _sequence_pairs(an: Analyzer, form: ListForm) -> list[tuple[Any, Any]]:
    pairs = binding_pairs(an, form)
    if not pairs or type(form[1][0]) is Keyword:
        raise an.misuse(form, "starts with a pattern and a collection", at=form[1])
    return pairs


def _may_stop(pairs: list[tuple[Any, Any]]) -> bool:
    """Whether a `:while` comes before the loop that follows the first of these."""
    for left, _ in pairs[1:]:
        if type(left) is not Keyword or left.name == "while":
            return type(left) is Keyword
    return False


def _clauses(
    an: Analyzer,
    form: ListForm,
    pairs: list[tuple[Any, Any]],
    collected: Local | None,
    keeps_values: bool = False,
) -> Node:
    """The loops and tests of these pairs, one inside the other. The body adds its values to `collected`."""
    if not pairs:
        value = an.body(form[2:])
        return an.op(primitives.COLLECT, collected, value) if collected else value
    left, right = pairs[0]
    outer = an.descend(getattr(right, "at", an.at))
    steps: list[Step] = []
    if type(left) is not Keyword:
        items = an.form(right)
        item = an.scope.local()
        count = an.count
        bindings = an.scope.bindings
        met = len(an.names.meanings)
        take_apart(an, left, item, steps)
        body = _clauses(an, form, pairs[1:], collected)
        if steps:
            body = Block(steps, body)
        reader = primitives.items(form[0].text)
        lazily = _MAPPING if keeps_values else lazy_loops.until_stopped
        if collected and not _may_stop(pairs):
            lazily = None  # it would gather values for ever, so an endless sequence is refused at once
        weight = an.weight_since(count)
        origin = an.origin([left], form[2:], bindings, met)
        turns = LoopParts(items, reader, item.slot, body, weight, an.site(), hot.speed_up, lazily, origin)
        node = MapLoop(turns) if keeps_values else FoldLoop(turns, NIL)
    elif left.name in ("when", "while"):
        test = an.condition(right)
        node = Cond(
            [(test, _clauses(an, form, pairs[1:], collected))], NIL if left.name == "when" else Stop()
        )
    elif left.name == "let" and type(right) is VectorForm and len(right) % 2 == 0:
        for pattern, value in zip(right[::2], right[1::2]):
            bind(an, pattern, an.form(value), steps)
        node = Block(steps, _clauses(an, form, pairs[1:], collected))
    else:
        advice = (
            did_you_mean(repr(left), [":when", ":while"]) or " It knows :let [name value], :when and :while."
        )
        raise an.error("invalid_form", f"{form[0].text} cannot use {left} like this.{advice}", form[1])
    an.depth, an.at = outer
    return node
