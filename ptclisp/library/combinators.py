"""Functions of functions"""

import functools

from ..runtime.budgets import FREE, Runtime
from ..values.access import caller, items_of
from ..values.keys import PLAIN_INTEGERS, box
from ..values.types import Code, Function, Keyword, LazySeq, Value
from .combined import Combined, Planned
from .declare import BUILTINS, Builtin, builtin, truthy
from .folding import applied_to_all
from .kinds import ANY
from .lazy_steps import followed_by, joined
from .shortcuts import Shortcut


def _folded(name: str, arguments: list[Value]) -> Value:
    # A program's own functions change their code as they get hot, so a plan that holds one is not kept.
    if any(isinstance(x, Function) and type(x) not in (Builtin, Planned) for x in arguments):
        return None
    combinator = BUILTINS[name]
    return Planned(combinator.code(FREE, *arguments)) if combinator.arities[0].takes(len(arguments)) else None


def _callers(rt: Runtime, functions: tuple[Value, ...], count: int, calls: int) -> list[Code]:
    codes = []
    for function in rt.pace([*functions], 4):
        codes.append(caller(rt, function, count, calls))
    return codes


@builtin("identity", Shortcut([ANY], "{0}"))
def identity(rt: Runtime, x: Value) -> Value:
    """x itself.
    (filter identity [1 nil 2]) ; => [1 2]
    """
    return x


@builtin("constantly")
def constantly(rt: Runtime, x: Value) -> Value:
    """A function that always gives x.
    (map (constantly 0) [1 2]) ; => [0 0]
    """
    return Combined("constantly", (x,), lambda rt, count, calls: lambda rt, *_: x)


@builtin("apply")
def apply(rt: Runtime, f: Value, x: Value, *more: Value) -> Value:
    """Call f with the arguments, the last of which is a collection of more.
    (apply + 1 [2 3]) ; => 6
    """
    front = [x, *more]
    last = front.pop()
    if type(last) is not list:
        if type(last) is LazySeq and f is BUILTINS["concat"]:
            return joined(rt, followed_by(rt, front, last))
        last = items_of(rt, last)
    if len(last) > 8:
        rt.reserve(32 * len(last))
    arguments = front + last if front else last
    if len(arguments) > 3 and (result := applied_to_all(rt, f, arguments)) is not None:
        return result
    return caller(rt, f, len(arguments))(rt, *arguments)


@builtin("comp")
def comp(rt: Runtime, *functions: Value) -> Value:
    """The functions applied from right to left. Transducers compose from left to right.
    ((comp str inc) 1) ; => "2"
    """
    if not functions:
        return BUILTINS["identity"]

    def plan(rt: Runtime, count: int, calls: int) -> Code:
        first = caller(rt, functions[-1], count, calls)
        if count == 1 and len(functions) == 2:
            return _one_after_another(functions[1], first, caller(rt, functions[0], 1, calls))
        later = _callers(rt, functions[-2::-1], 1, calls)

        def composed(rt: Runtime, *arguments: Value) -> Value:
            rt.charge(len(functions))
            value = first(rt, *arguments)
            for code in later:
                value = code(rt, value)
            return value

        return composed

    return Combined("comp", functions, plan)


def _one_after_another(key: Value, first: Code, second: Code) -> Code:
    """The commonest `comp`, whose first step often reads the field `key`."""

    def composed(rt: Runtime, x: Value) -> Value:
        rt.fuel = room = rt.fuel - 2
        if room < 0:
            rt.refuel()
        value = first(rt, x)
        return second(rt, value)

    def of_field(rt: Runtime, x: Value) -> Value:
        rt.fuel = room = rt.fuel - 2
        if room < 0:
            rt.refuel()
        return second(rt, (x[key] if key in x else x.get(key.name)) if type(x) is dict else first(rt, x))

    return of_field if type(key) is Keyword and len(key.others) == 1 else composed


@builtin("partial")
def partial(rt: Runtime, f: Value, *given: Value) -> Value:
    """f with its first arguments filled in.
    ((partial + 1) 2) ; => 3
    """

    def plan(rt: Runtime, count: int, calls: int) -> Code:
        code = caller(rt, f, len(given) + count, calls)
        if count == 1 and len(given) == 1:
            (only,) = given
            return lambda rt, x: code(rt, only, x)
        if len(given) > 8:
            return lambda rt, *more: rt.charge(len(given)) or code(rt, *given, *more)
        return lambda rt, *more: code(rt, *given, *more)

    return Combined("partial", (f, *given), plan)


@builtin("juxt")
def juxt(rt: Runtime, f: Value, *more: Value) -> Value:
    """A function that gives a vector of each function's result.
    ((juxt :a :b) {:a 1 :b 2}) ; => [1 2]
    """

    def plan(rt: Runtime, count: int, calls: int) -> Code:
        codes = _callers(rt, (f, *more), count, calls)

        def each(rt: Runtime, *arguments: Value) -> Value:
            rt.charge(len(codes))
            results = []
            for code in codes:
                results.append(code(rt, *arguments))
            return results

        def each_of_one(rt: Runtime, x: Value) -> Value:
            rt.fuel = room = rt.fuel - len(codes)
            if room < 0:
                rt.refuel()
            results = []
            for code in codes:
                results.append(code(rt, x))
            return results

        return each_of_one if count == 1 else each

    return Combined("juxt", (f, *more), plan)


@builtin("complement")
def complement(rt: Runtime, f: Value) -> Value:
    """A function that is true where f is false.
    (filter (complement odd?) [1 2]) ; => [2]
    """
    return comp(rt, BUILTINS["not"], f)


@builtin("fnil")
def fnil(rt: Runtime, f: Value, default: Value, *more: Value) -> Value:
    """f, with the defaults in place of nil among its first arguments.
    (update {} :n (fnil inc 0)) ; => {:n 1}
    """

    def plan(rt: Runtime, count: int, calls: int) -> Code:
        if type(f) is Builtin and not more and (direct := f.entry_with_default(count, default)):
            return direct
        code = caller(rt, f, count, calls)
        if count == 1:
            return lambda rt, x: code(rt, default if x is None else x)
        if count == 2 and not more:
            # It lets go of x, or the vector that `(fnil conj [])` is building would look shared.
            return lambda rt, x, y: code(rt, default if x is None else x, (x := None) or y)
        if count and not more:
            return lambda rt, x, *rest: code(rt, default if x is None else x, *rest)
        defaults = (default, *more[:count], *(None,) * count)
        return lambda rt, *given: code(rt, *(d if x is None else x for x, d in zip(given, defaults)))

    return Combined("fnil", (f, default, *more), plan)


def _testing(name: str, functions: tuple[Value, ...], stops_at: bool) -> Combined:
    def plan(rt: Runtime, count: int, calls: int) -> Code:
        codes = _callers(rt, functions, 1, calls)

        def test(rt: Runtime, *arguments: Value) -> Value:
            verdict = None if stops_at else True
            for code in codes:
                for argument in rt.pace(list(arguments), 2):
                    if truthy(verdict := code(rt, argument)) is stops_at:
                        return stops_at and verdict
            return verdict if stops_at else True

        def test_one(rt: Runtime, x: Value) -> Value:
            rt.fuel = room = rt.fuel - 2 * len(codes)
            if room < 0:
                rt.refuel()
            verdict = None
            for code in codes:
                verdict = code(rt, x)
                if (verdict is not None and verdict is not False) is stops_at:
                    return stops_at and verdict
            return verdict if stops_at else True

        return test_one if count == 1 else test

    return Combined(name, functions, plan)


@builtin("every-pred")
def every_pred(rt: Runtime, pred: Value, *more: Value) -> Value:
    """A function that tells whether all the predicates hold of all its arguments.
    ((every-pred pos? odd?) 3) ; => true
    """
    return _testing("every-pred", (pred, *more), False)


@builtin("some-fn")
def some_fn(rt: Runtime, f: Value, *more: Value) -> Value:
    """A function that gives the first true result of the functions.
    ((some-fn :nick :name) {:name "Al"}) ; => "Al"
    """
    return _testing("some-fn", (f, *more), True)


@builtin("comparator")
def comparator(rt: Runtime, less: Value) -> Value:
    """A function that gives -1, 0 or 1 from a test of two values.
    ((comparator <) 2 1) ; => 1
    """

    def plan(rt: Runtime, count: int, calls: int) -> Code:
        code = caller(rt, less, count, calls)
        return lambda rt, *pair: (
            rt.charge(4) or (-1 if truthy(code(rt, *pair)) else +truthy(code(rt, *pair[::-1])))
        )

    return Combined("comparator", (less,), plan)


@builtin("completing")
def completing(rt: Runtime, f: Value, finish: Value = None) -> Value:
    """f, with finish or `identity` as the one-argument call that `transduce` ends with.
    (transduce (map inc) (completing - str) 0 [1]) ; => "-2"
    """
    last = BUILTINS["identity"] if finish is None else finish
    return Combined(
        "completing", (f, last), lambda rt, count, calls: caller(rt, last if count == 1 else f, count, calls)
    )


@builtin("memoize")
def memoize(rt: Runtime, f: Value) -> Value:
    """f, remembering its results until the current evaluation ends.
    ((memoize inc) 1) ; => 2
    """

    keeper = rt.keeper

    def remembering(rt: Runtime, *arguments: Value) -> Value:
        # Kept with the evaluation, so that nothing passes between runs that share a component.
        results = rt.shared.memos.get(remembering) or rt.shared.memos.setdefault(remembering, {})
        key = arguments
        for x in arguments:
            if not (type(x) is str or type(x) is Keyword or (type(x) is int and abs(x) < PLAIN_INTEGERS)):
                # 2 and 2.0 are one key, but f may answer differently for them.
                key = box(rt, [*arguments]), *map(type, arguments)
                break
        rt.fuel = room = rt.fuel - 2 * len(arguments)
        if room < 0:
            rt.refuel()
        if key in results:
            return results[key]
        # Which item of a `pmap` makes the call must not be left to chance, or a resumed run could repeat it.
        if rt.wait_turn is not None and keeper is not rt.keeper:
            rt.wait_turn(rt, keeper)
        if key not in results:
            results[key] = caller(rt, f, len(arguments))(rt, *arguments)
        return results[key]

    rt.charge(8)  # for the two closures
    return Combined("memoize", (f,), lambda rt, count, calls: remembering)


@builtin("trampoline")
def trampoline(rt: Runtime, f: Value, *arguments: Value) -> Value:
    """Call f, and then each function that comes back, until something else does.
    (trampoline (fn [n] (fn [] n)) 1) ; => 1
    """
    value = caller(rt, f, len(arguments))(rt, *arguments)
    while isinstance(value, Function):
        rt.charge(4)
        value = value.entry(rt, 0)(rt)
    return value


for _name in ("comp", "complement", "fnil", "juxt", "partial"):
    BUILTINS[_name].fold = functools.partial(_folded, _name)
