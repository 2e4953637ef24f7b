"""Functions that programs define."""

from collections.abc import Callable
from types import MethodType
from typing import Any

from ..errors import Site
from ..runtime.budgets import Runtime
from ..syntax.reader import Name
from ..values.access import refusing
from ..values.types import Code, Function, Value
from .nodes import Node, Warming
from .origins import Origin


class Lambda(Warming):
    """One arity of a `fn`, shared by every closure made from it. A rest parameter is the last of `count`."""

    __slots__ = ("ahead", "arity", "body", "captures", "code", "count", "doc", "frames", "origin", "padding",
                 "site", "variadic", "weight")  # fmt: skip
    body: Node
    captures: int
    doc: str
    # Nodes and closures take a Python frame for each level of the expression, which generated code does not.
    frames: int
    origin: Origin
    # Room in the frame for the locals that are not parameters.
    padding: tuple[None, ...]
    site: Site
    weight: int

    def __init__(self, count: int, variadic: bool, speed_up: Callable[[Any, int, int], None]) -> None:
        Warming.__init__(self, speed_up)
        self.count = count
        self.variadic = variadic
        # The number of arguments with which `code` can be called as they are.
        self.arity = -1 if variadic else count
        # Takes a closure, the runtime and `count` arguments. It is `hot`, once there is that.
        self.code: Code = on_a_frame(count)
        # How many calls a builtin last said that it would make.
        self.ahead = 0

    @property
    def name(self) -> str:
        _, _, name = self.site
        return name or "fn"

    @property
    def param_names(self) -> list[str]:
        source, _, _ = self.site
        text = source.text
        params = self.origin.params
        return [p.text if type(p) is Name else " ".join(text[p.at : p.end].split()) for p in params]

    @property
    def usage(self) -> str:
        return f"({' '.join([self.name, *self.param_names])})"

    def takes(self, count: int) -> bool:
        return count >= self.count - 1 if self.variadic else count == self.count


class Closure(Function):
    __slots__ = ("captured", "template")

    def __init__(self, template: Lambda, captured: tuple[Value, ...]) -> None:
        self.template = template
        self.captured = captured

    @property
    def label(self) -> str:
        return self.template.name

    @property
    def templates(self) -> list[Lambda]:
        return [self.template]

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        template = self.template
        if template.heat + calls > template.due and not template.hot:
            _expect(template, calls)
        if count == template.arity:
            return MethodType(template.code, self)
        if not template.takes(count):
            return _wrong_count(self, count)
        fixed = template.count - 1

        def gather(rt: Runtime, *values: Value) -> Value:
            rt.charge(len(values))
            return template.code(self, rt, *values[:fixed], list(values[fixed:]) or None)

        return gather


def _expect(template: Lambda, calls: int) -> None:
    if template.heat >= template.OBSERVED:
        template.speed_up(template, template.heat, calls)
    else:
        template.ahead = calls
        template.due = template.OBSERVED


def on_a_frame(count: int) -> Code:
    """The code of a function that is not hot. A call without * takes half the time."""
    return _SPELLED_OUT.get(count, _with_any)


def _with_any(closure: Closure, rt: Runtime, *arguments: Value) -> Value:
    template = closure.template
    template.heat += 1
    if template.heat > template.due and not template.hot:
        template.speed_up(template, template.heat, template.ahead)
    if template.hot:
        return template.hot(closure, rt, *arguments)
    rt.calls = room = rt.calls - template.frames
    if room < 0:
        return rt.descend(template.frames, MethodType(_with_any, closure), *arguments)
    return (template.warm or template.body.run)([rt, *arguments, *template.padding, *closure.captured])


# These leave all but the usual case to `_with_any`. They let go of their first argument, or what a `reduce`
# is building would look shared.


def _with_one(closure: Closure, rt: Runtime, a: Value) -> Value:
    template = closure.template
    room = rt.calls - template.frames
    if room < 0 or template.heat >= template.due:
        return (template.hot or _with_any)(closure, rt, a)
    rt.calls = room
    template.heat += 1
    frame = [rt, a, *template.padding, *closure.captured]
    a = None
    return (template.warm or template.body.run)(frame)


def _with_two(closure: Closure, rt: Runtime, a: Value, b: Value) -> Value:
    template = closure.template
    room = rt.calls - template.frames
    if room < 0 or template.heat >= template.due:
        return (template.hot or _with_any)(closure, rt, a, (a := None) or b)
    rt.calls = room
    template.heat += 1
    frame = [rt, a, b, *template.padding, *closure.captured]
    a = None
    return (template.warm or template.body.run)(frame)


def _with_three(closure: Closure, rt: Runtime, a: Value, b: Value, c: Value) -> Value:
    template = closure.template
    room = rt.calls - template.frames
    if room < 0 or template.heat >= template.due:
        return (template.hot or _with_any)(closure, rt, a, (a := None) or b, c)
    rt.calls = room
    template.heat += 1
    frame = [rt, a, b, c, *template.padding, *closure.captured]
    a = None
    return (template.warm or template.body.run)(frame)


_SPELLED_OUT: dict[int, Code] = {1: _with_one, 2: _with_two, 3: _with_three}


class Overloads(Function):
    """A `fn` with several arities, the variadic one last."""

    __slots__ = ("closures",)

    def __init__(self, closures: tuple[Closure, ...]) -> None:
        self.closures = closures

    @property
    def label(self) -> str:
        return self.closures[0].label

    @property
    def templates(self) -> list[Lambda]:
        return [closure.template for closure in self.closures]

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        for closure in self.closures:
            if closure.template.takes(count):
                return closure.entry(rt, count, calls)
        return _wrong_count(self, count)


def _wrong_count(function: Closure | Overloads, count: int) -> Code:
    usage = " or ".join(template.usage for template in function.templates)
    name = "This function" if function.label == "fn" else function.label
    return refusing(
        "arity_mismatch", f"{name} got {count} argument{'s' * (count != 1)}, but takes {usage[:300]}."
    )
