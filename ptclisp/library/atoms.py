"""Atoms, delays and transients"""

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..runtime.cells import extend_text, new_cell, read_cell, write_cell
from ..values.access import caller
from ..values.equality import equal
from ..values.types import COLLECTIONS, SCALARS, Atom, Cell, Delay, LazySeq, Transient, Value, Volatile
from .declare import BUILTINS, builtin, documented
from .kinds import ANY, ATOM, VOLATILE
from .shortcuts import Shortcut
from .text import str_

_STR = BUILTINS["str"]
_CHANGEABLE = (Atom, Volatile)
_CELL = ATOM | VOLATILE
_IS_OWN = "{0}.keeper is rt.keeper"


def _swapping(count: int) -> Shortcut:
    """For a function that takes the old value and `count - 1` more. `str` has a better way of its own."""
    more = "".join(f", {{{index}}}" for index in range(2, count + 1))
    value = f"{{1:call{count}}}(rt, {{0}}.value{more})"
    result = f"setattr({{0}}, 'value', {value}) or {{0}}.value"
    when = _IS_OWN + " and {1} is not BUILTINS['str']"
    return Shortcut([_CELL, *[ANY] * count], result, when, may_call=True)


def _changeable(value: Value) -> Cell:
    if type(value) not in _CHANGEABLE:
        raise wrong("an atom or a volatile", value)
    return value


@builtin("atom")
def atom(rt: Runtime, x: Value) -> Value:
    """A place for a value that changes. `@a` reads it. A program that fails leaves it as it was.
    (let [n (atom 0)] (swap! n inc) @n) ; => 1
    """
    return new_cell(rt, Atom, x)


@builtin("volatile!")
def volatile(rt: Runtime, x: Value) -> Value:
    """A place that works as an atom does.
    (let [n (volatile! 0)] (vswap! n + 2) @n) ; => 2
    """
    return new_cell(rt, Volatile, x)


@builtin("deref", Shortcut([_CELL], "{0}.value", _IS_OWN, may_call=True))
def deref(rt: Runtime, x: Value) -> Value:
    """What an atom, a volatile or a delay holds. Also written `@x`.
    (deref (atom 1)) ; => 1
    """
    if type(x) in _CHANGEABLE:
        return read_cell(rt, x)
    if type(x) is not Delay:
        raise wrong("an atom, a volatile or a delay", x)
    return force(rt, x)


@builtin("reset! vreset!", Shortcut([_CELL, ANY], "setattr({0}, 'value', {1}) or {1}", _IS_OWN))
def reset(rt: Runtime, a: Value, x: Value) -> Value:
    """Put x in the atom, and give it.
    (reset! (atom 1) 2) ; => 2
    """
    return write_cell(rt, _changeable(a), x)


@builtin("swap! vswap!", *map(_swapping, range(1, 5)))
def swap(rt: Runtime, a: Value, f: Value, *arguments: Value) -> Value:
    """Replace the atom's value by `(f value ...)`, and give the new one. f is called exactly once.
    (swap! (atom {:n 1}) update :n inc) ; => {:n 2}
    """
    if f is _STR and (extended := _extended(rt, a, arguments)) is not None:
        return extended
    code = caller(rt, f, 1 + len(arguments))
    return write_cell(rt, a, code(rt, read_cell(rt, _changeable(a)), *arguments))


def _extended(rt: Runtime, a: Value, values: tuple[Value, ...]) -> str | None:
    """The atom's text with these added to it in place, or None if that cannot be done."""
    if type(a) not in _CHANGEABLE or not SCALARS.issuperset(map(type, values)):
        return None
    return extend_text(rt, a, str_(rt, *values))


# `(reset! a (str @a ...))` is these two. In between, what was read lies in a list, which can be emptied.


def deref_into_list(rt: Runtime, a: Value) -> Value:
    return [BUILTINS["deref"].entry(rt, 1)(rt, a)]


def reset_to_longer_text(rt: Runtime, a: Value, read: list[Value], *values: Value) -> Value:
    if type(a) in _CHANGEABLE and read[0] is read_cell(rt, a):
        read.clear()
        extended = _extended(rt, a, values)
        if extended is not None:
            return extended
        read.append(read_cell(rt, a))
    text = _STR.entry(rt, 1 + len(values))(rt, read.pop(), *values)
    return BUILTINS["reset!"].entry(rt, 2)(rt, a, text)


@builtin("swap-vals!")
def swap_vals(rt: Runtime, a: Value, f: Value, *arguments: Value) -> Value:
    """`swap!`, giving the old value and the new.
    (swap-vals! (atom 1) + 2) ; => [1 3]
    """
    old = read_cell(rt, _changeable(a))
    return [old, swap(rt, a, f, *arguments)]


@builtin("reset-vals!")
def reset_vals(rt: Runtime, a: Value, x: Value) -> Value:
    """`reset!`, giving the old value and the new.
    (reset-vals! (atom 1) 5) ; => [1 5]
    """
    old = read_cell(rt, _changeable(a))
    return [old, write_cell(rt, a, x)]


@builtin("compare-and-set!")
def compare_and_set(rt: Runtime, a: Value, old: Value, new: Value) -> bool:
    """Put new in the atom if its value equals old, and tell whether it did.
    (compare-and-set! (atom 1) 1 2) ; => true
    """
    matches = equal(rt, read_cell(rt, _changeable(a)), old)
    if matches:
        write_cell(rt, a, new)
    return matches


@builtin("volatile?")
def is_volatile(rt: Runtime, x: Value) -> bool:
    """Whether x is a volatile.
    (volatile? (volatile! 1)) ; => true
    """
    return type(x) is Volatile


# A delay holds its function until it is forced, and from then on a list of its one value.


def delayed(rt: Runtime, function: Value) -> Value:
    return new_cell(rt, Delay, function)


@builtin("force")
def force(rt: Runtime, x: Value) -> Value:
    """The value of a delay, which is computed the first time. Anything else is given as it is.
    (force (delay (+ 1 2))) ; => 3
    """
    if type(x) is not Delay:
        return x
    held = read_cell(rt, x)
    if type(held) is not list:
        held = write_cell(rt, x, [caller(rt, held, 0)(rt)])
    return held[0]


@builtin("delay?")
def is_delay(rt: Runtime, x: Value) -> bool:
    """Whether x is a delay.
    (delay? (delay 1)) ; => true
    """
    return type(x) is Delay


@builtin("realized?")
def is_realized(rt: Runtime, x: Value) -> bool:
    """Whether a delay has been forced, or the first item of a lazy sequence computed.
    (realized? (delay 1)) ; => false
    """
    if type(x) is LazySeq:
        return x.pending is None
    if type(x) is not Delay:
        raise wrong("a delay or a lazy sequence", x)
    return type(read_cell(rt, x)) is list


@builtin("transient")
def transient(rt: Runtime, coll: Value) -> Value:
    """A collection that `conj!` and its kin change. `get`, `nth`, `count` and `contains?` read it. It is no
    faster than `conj` and `assoc` themselves.
    (persistent! (reduce conj! (transient []) [1 2])) ; => [1 2]
    """
    if type(coll) not in COLLECTIONS:
        raise wrong("a vector, map or set", coll)
    return new_cell(rt, Transient, coll)


@builtin("persistent!")
def persistent(rt: Runtime, t: Value) -> Value:
    """The collection that a transient holds.
    (persistent! (transient [1])) ; => [1]
    """
    if type(t) is not Transient:
        raise wrong("a transient", t)
    return read_cell(rt, t)


def _changing(name: str, example: str) -> None:
    def change(rt: Runtime, t: Value, *arguments: Value) -> Value:
        code = BUILTINS[name].entry(rt, 1 + len(arguments))
        write_cell(rt, t, code(rt, persistent(rt, t), *arguments))
        return t

    builtin(f"{name}!")(documented(change, f"`{name}` on a transient, which it gives.\n{example}"))


_changing("conj", "(persistent! (conj! (transient [1]) 2)) ; => [1 2]")
_changing("assoc", "(persistent! (assoc! (transient {}) :a 1)) ; => {:a 1}")
_changing("dissoc", "(persistent! (dissoc! (transient {:a 1}) :a)) ; => {}")
_changing("disj", "(persistent! (disj! (transient #{1 2}) 1)) ; => #{2}")
_changing("pop", "(persistent! (pop! (transient [1 2]))) ; => [1]")
