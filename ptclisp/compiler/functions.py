"""Functions that programs define."""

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

    __slots__ = ("body", "captures", "count", "doc", "frames", "origin", "padding", "site", "variadic",
                 "warm_count", "weight")  # fmt: skip
    body: Node
    captures: int
    count: int
    doc: str
    # Nodes and closures take a Python frame for each level of the expression, which generated code does not.
    frames: int
    origin: Origin
    # Room in the frame for the locals that are not parameters.
    padding: tuple[None, ...]
    site: Site
    variadic: bool
    # The number of arguments with which `warm` is the code to run, or -1.
    warm_count: int
    weight: int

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
    """`code` is set once the lambda is hot, and takes exactly `ready` arguments."""

    __slots__ = ("captured", "code", "ready", "template")
    code: Code

    def __init__(self, template: Lambda, captured: tuple[Value, ...]) -> None:
        self.template = template
        self.captured = captured
        self.ready = -1

    @property
    def label(self) -> str:
        return self.template.name

    @property
    def templates(self) -> list[Lambda]:
        return [self.template]

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        if count == self.ready:
            return self.code
        template = self.template
        if count != template.count and not template.takes(count):
            return _wrong_count(self, count)
        if template.hot is None:
            template.heat = heat = template.heat + calls
            if heat > template.WARM and (template.warm is None or heat > template.HOT):
                template.speed_up(template)
        if count == template.warm_count and 0 < count < 4:
            if count == 3:
                return self._warm_with_three
            return self._warm_with_one if count == 1 else self._warm_with_two
        code = template.hot(self, *self.captured) if template.hot else self._interpret
        if template.variadic:
            fixed = template.count - 1

            def gather(rt: Runtime, *values: Value) -> Value:
                rt.charge(len(values))
                return code(rt, *values[:fixed], list(values[fixed:]) or None)

            return gather
        if template.hot:
            self.code = code
            self.ready = count
        return code

    def _interpret(self, rt: Runtime, *arguments: Value) -> Value:
        template = self.template
        rt.calls = room = rt.calls - template.frames
        if room < 0:
            return rt.descend(template.frames, self._interpret, *arguments)
        return (template.warm or template.body.run)([rt, *arguments, *template.padding, *self.captured])

    # A call without * takes half the time.

    def _warm_with_one(self, rt: Runtime, a: Value) -> Value:
        template = self.template
        rt.calls = room = rt.calls - template.frames
        if room < 0:
            return self._interpret(rt, a)
        return template.warm([rt, a, *template.padding, *self.captured])

    def _warm_with_two(self, rt: Runtime, a: Value, b: Value) -> Value:
        template = self.template
        rt.calls = room = rt.calls - template.frames
        if room < 0:
            return self._interpret(rt, a, b)
        frame = [rt, a, b, *template.padding, *self.captured]
        a = None  # or what a `reduce` is building would look shared
        return template.warm(frame)

    def _warm_with_three(self, rt: Runtime, a: Value, b: Value, c: Value) -> Value:
        template = self.template
        rt.calls = room = rt.calls - template.frames
        if room < 0:
            return self._interpret(rt, a, b, c)
        frame = [rt, a, b, c, *template.padding, *self.captured]
        a = None  # likewise for `reduce-kv`
        return template.warm(frame)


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
