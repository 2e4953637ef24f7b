"""Functions and locals."""

from typing import Any

from ...syntax.reader import ListForm, MapForm, Name, SetForm, ShortFn, VectorForm, list_form
from ...values.types import Keyword, keyword
from .. import hot, primitives
from ..analyzer import Analyzer, Tail, Target, compound, special
from ..functions import Closure, Lambda
from ..nodes import Block, Const, Local, Node, Step
from ..origins import Origin
from ..patterns import bind, hold, is_ampersand, split_rest, take_apart
from ..scope import Boxed, Locals

_NUMBERED = [Name(f"%{number}", 0) for number in range(1, 21)]
# `#(...)` also calls it `%`.
FIRST_PLACEHOLDER = _NUMBERED[0]
_REST = [Name("&", 0), Name("%&", 0)]
_SEARCHED = {ListForm, VectorForm, MapForm, SetForm}
_PLACEHOLDERS = {"%": 1, "%&": 0, **{name.text: number for number, name in enumerate(_NUMBERED, 1)}}


def binding_pairs(an: Analyzer, form: ListForm) -> list[tuple[Any, Any]]:
    bindings = form[1]
    if type(bindings) is not VectorForm:
        raise an.misuse(form, "needs its bindings in [ ]", at=bindings)
    if len(bindings) % 2:
        raise an.misuse(form, "needs a value for each name in its bindings", at=bindings)
    parts = iter(bindings)
    return [*zip(parts, parts)]


@special("(let [pattern value ...] body ...)", 1)
def let(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Bind names in turn. A pattern is a name, `[a b & more :as all]` or `{:keys [a] :or {a 1} :as all}`.
    (let [[a & more] [1 2 3] {:keys [n]} {"n" 4}] [a more n]) ; => [1 [2 3] 4]
    """
    steps: list[Step] = []
    for pattern, value in binding_pairs(an, form):
        bind(an, pattern, an.form(value), steps)
    return Block(steps, an.body(form[2:], tail))


@special("(fn name? [params] body ...) | (fn name? ([params] body ...) ...)", 1)
def fn(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """A function, with one arity or several. `#(+ % %2)` is short for one.
    ((fn [x & more] [x more]) 1 2 3) ; => [1 [2 3]]
    """
    if type(form[1]) is not Name:
        return function(an, form, "fn", form[1:])
    steps = _recursive(an, form, [list_form(form.at, *form[1:])])
    return Block(steps, an.form(form[1]))


@special("(letfn [(name [params] body ...) ...] body ...)", 1)
def letfn(an: Analyzer, form: ListForm, tail: Tail) -> Node:
    """Local functions that may call each other.
    (letfn [(twice [x] (* 2 x))] (twice 4)) ; => 8
    """
    specs = form[1]
    if type(specs) is not VectorForm or not all(
        type(s) is ListForm and s and type(s[0]) is Name for s in specs
    ):
        raise an.misuse(form, "needs a vector of named functions", at=specs)
    return Block(_recursive(an, form, specs), an.body(form[2:], tail))


def _recursive(an: Analyzer, form: ListForm, specs: list[Any]) -> list[Step]:
    steps: list[Step] = []
    boxes = [hold(an, an.op(primitives.NEW_BOX), steps) for _ in specs]
    for spec, box in zip(specs, boxes):
        an.scope.bind(spec[0].text, Boxed(box.slot))
    for spec, box in zip(specs, boxes):
        made = function(an, form, spec[0].text, spec[1:])
        an.doubts.contents[an.scope.given[box.slot]] = made
        steps.append((None, an.op(primitives.FILL_BOX, box, made)))
    return steps


def arities(an: Analyzer, form: ListForm, parts: list[Any]) -> list[list[Any]]:
    """Each arity of a function, as its parameters and then its body."""
    if parts and type(parts[0]) is VectorForm:
        return [parts]
    if not parts or not all(
        type(part) is ListForm and part and type(part[0]) is VectorForm for part in parts
    ):
        raise an.misuse(form, "needs its parameters in [ ]", at=parts[0] if parts else None)
    return parts


def function(an: Analyzer, form: ListForm, name: str, parts: list[Any], doc: str = "") -> Node:
    made = []
    for arity in arities(an, form, parts):
        made.append(_lambda(an, name, arity[0], arity[1:], doc))
    if len(made) == 1:
        _, node = made[0]
        return node
    if len({template.variadic or -template.count for template, _ in made}) < len(made):
        raise an.misuse(form, "has two arities that take the same number of arguments")
    fixed = [node for template, node in made if not template.variadic]
    variadic = [node for template, node in made if template.variadic]
    return an.op(primitives.OVERLOADS, *fixed, *variadic)


def function_body(an: Analyzer, params: Any, body: list[Any], arguments: list[Local]) -> Node:
    """What a function does with the values in these slots, which `recur` overwrites."""
    fixed = params if len(params) == len(arguments) else split_rest(an, params)[0]
    count = an.count
    slots = []
    steps: list[Step] = []
    for argument in arguments:
        is_rest = len(slots) == len(fixed)
        pattern = params[-1] if is_rest else fixed[len(slots)]
        slots.append(argument.slot)
        if pattern is FIRST_PLACEHOLDER:
            an.scope.bind("%", argument)
            an.scope.bind("%1", argument)
        else:
            take_apart(an, pattern, argument, steps, is_rest)
    target = Target(slots)
    if len(body) == 1:
        node = an.form(body[0], target)
    else:
        node = an.body(_with_conditions(body) if body and type(body[0]) is MapForm else body, target)
    node = Block(steps, node) if steps else node
    return an.loop(node, count, params) if target.used else node


def _lambda(an: Analyzer, name: str, params: Any, body: list[Any], doc: str = "") -> tuple[Lambda, Node]:
    outer = an.scope
    count = an.count
    met = len(an.names.meanings)
    scope = an.scope = Locals(outer, name, an.taken)
    arguments = []
    for param in params:
        if not is_ampersand(param):
            arguments.append(scope.local())
    node = function_body(an, params, body, arguments)

    template = Lambda(len(arguments), len(arguments) < len(params), hot.speed_up)
    template.site = an.site(params)
    template.origin = Origin(template.site, params, body, an.names.meanings[met:], scope.captured, None)
    template.doc = doc
    template.weight = an.weight_since(count) + 1
    template.frames = 3 * template.weight
    template.body = node
    template.captures = len(scope.captures)
    template.padding = (None,) * (scope.size - 1 - template.count)
    an.scope = outer
    if not scope.captures:
        return template, Const(Closure(template, ()))
    return template, an.op(primitives.closure(template), *map(Local, reversed(scope.captures)))


def _with_conditions(body: list[Any]) -> list[Any]:
    """A body that opens with `{:pre [...] :post [...]}`, rewritten to assert them."""
    conditions, *forms = body
    at = conditions.at

    def asserted(word: str) -> list[Any]:
        listed = [v for k, v in zip(conditions[::2], conditions[1::2]) if k is keyword(word)]
        tests = [test for tests in listed if type(tests) is VectorForm for test in tests]
        return [list_form(getattr(test, "at", at), Name("core/assert", at), test) for test in tests]

    if post := asserted("post"):
        result = VectorForm([Name("%", at), list_form(at, Name("core/do", at), *forms)])
        result.at = at
        forms = [list_form(at, Name("core/let", at), result, *post, Name("%", at))]
    return asserted("pre") + forms


@compound(ShortFn)
def short_function(an: Analyzer, form: ShortFn, tail: Tail) -> Node:
    return _lambda(an, "fn", *short_function_parts(form))[1]


def short_function_parts(form: ShortFn) -> tuple[VectorForm, list[Any]]:
    """The parameters and the body that `#(...)` stands for."""
    count = 0
    variadic = False
    pending = list(form)
    for part in pending:
        if type(part) is Name:
            if part.text in _PLACEHOLDERS:
                position = _PLACEHOLDERS[part.text]
                count = max(count, position)
                variadic = variadic or not position
        elif type(part) in _SEARCHED:
            pending += part
    params = VectorForm(_NUMBERED[:count] + _REST if variadic else _NUMBERED[:count])
    params.at = form.at
    # In Clojure #([% 1]) calls the vector, which nobody means.
    if len(form) == 1 and type(form[0]) not in (Name, ListForm, Keyword):
        return params, form
    call = ListForm(form)
    call.at = call.end = form.at
    return params, [call]
