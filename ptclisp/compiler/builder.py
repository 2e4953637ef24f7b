"""Making nodes and errors at the current place in a source."""

import re
from typing import Any

from ..errors import LispError, Site, Source
from ..library import BUILTINS
from . import hot
from .nodes import Binary, Loop, Node, Op, Primitive, Unary
from .scope import Locals


class NodeBuilder:
    """`at` is the offset of the form in hand. `count` is the work so far, which sets the weight of a loop."""

    __slots__ = ("at", "count", "repeats", "scope", "source")

    def __init__(self, source: Source, scope: Locals) -> None:
        self.source = source
        self.scope = scope
        self.at = 0
        self.count = 0
        # Whether it has built a function or a loop.
        self.repeats = False

    def site(self, form: Any = None) -> Site:
        """The place of `form`. A literal has none of its own, and takes that of the form around it."""
        return self.source, getattr(form, "at", self.at), self.scope.name

    def error(self, reason: str, message: str, form: Any = None) -> LispError:
        source, at, _ = self.site(form)
        return LispError(reason, re.sub(r"(\S{200})\S+", r"\1...", message)).passed((source, at, None))

    def op(self, operation: Primitive | str, *arguments: Node, at: Any = None) -> Op:
        """A call of a primitive, or of the builtin with this name whatever a program has shadowed."""
        self.count += 1
        count = len(arguments)
        site = (self.source, self.at if at is None else at.at, self.scope.name)
        kind = Unary if count == 1 else Binary if count == 2 else Op
        if not isinstance(operation, str):
            return kind(operation, [*arguments], site, operation.code)
        return kind(BUILTINS[operation], [*arguments], site, BUILTINS[operation].entries.get(count))

    def weight_since(self, count: int) -> int:
        """The fuel that one run of the code analysed since `count` costs."""
        self.repeats = True
        return 2 + (self.count - count) // 10

    def loop(self, body: Node, count: int, form: Any = None) -> Loop:
        """A loop around `body`, which is the code analysed since `count`."""
        return Loop(body, self.weight_since(count), self.site(form), hot.speed_up)
