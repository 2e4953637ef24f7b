"""What the analyzer leaves of a program. Every special form becomes these nodes.

Locals live in a frame, a list: the runtime at slot 0, then the arguments, then other locals. A function's
captured values come last, at negative slots.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ..errors import Site, Source
from ..values import Code, Value


class Node:
    __slots__ = ()


class Const(Node):
    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value


class Local(Node):
    __slots__ = ("slot",)

    def __init__(self, slot: int) -> None:
        self.slot = slot


# A node, and the slot that takes its value, if any.
Step = tuple[int | None, Node]


class Block(Node):
    __slots__ = ("result", "steps")

    def __init__(self, steps: list[Step], result: Node) -> None:
        self.steps, self.result = steps, result


class Cond(Node):
    """The result of the first clause whose steps end in a true test."""

    __slots__ = ("clauses", "otherwise")

    def __init__(self, clauses: list[tuple[Node, Node]], otherwise: Node) -> None:
        self.clauses, self.otherwise = clauses, otherwise


class Logic(Node):
    """`or` stops at the first true value, `and` at the first false one."""

    __slots__ = ("operands", "stops_at")

    def __init__(self, stops_at: bool, operands: list[Node]) -> None:
        self.stops_at, self.operands = stops_at, operands


class Loop(Node):
    """Runs `body` again for as long as it ends in a `Recur`. `weight` is the fuel that one turn costs."""

    __slots__ = ("body", "site", "weight")

    def __init__(self, body: Node, weight: int, site: Site) -> None:
        self.body, self.weight, self.site = body, weight, site


class Recur(Node):
    __slots__ = ("slots", "values")

    def __init__(self, slots: list[int], values: list[Node]) -> None:
        self.slots, self.values = slots, values


class Each(Node):
    """Runs `body` with each item of the list that `items` gives in `slot`, until it ends in a `Stop`.

    If there is a `gather`, that step comes first, and the value of the whole is what its slot then holds.
    """

    __slots__ = ("body", "gather", "items", "site", "slot", "weight")

    def __init__(
        self, gather: tuple[int, Node] | None, items: Node, slot: int, body: Node, weight: int, site: Site
    ) -> None:
        self.gather, self.items, self.slot, self.body = gather, items, slot, body
        self.weight, self.site = weight, site


class Stop(Node):
    __slots__ = ()


class Op(Node):
    """A call of a builtin or `Primitive`, which is known at analysis."""

    __slots__ = ("arguments", "operation", "site")

    def __init__(self, operation: Any, arguments: list[Node], site: Site) -> None:
        self.operation, self.arguments, self.site = operation, arguments, site


class Call(Node):
    __slots__ = ("arguments", "function", "site")

    def __init__(self, function: Node, arguments: list[Node], site: Site) -> None:
        self.function, self.arguments, self.site = function, arguments, site


class Primitive:
    """An operation that programs cannot name. Its shortcut sees `constants` after the arguments.

    Most code never gets hot, so a shortcut that takes work to write is a function of the two counts.
    """

    __slots__ = ("code", "constants", "fast")
    gives_boolean = False

    def __init__(
        self, code: Code, fast: str | Callable[[int, int], str] = "", constants: Sequence[Value] = ()
    ) -> None:
        self.code, self.fast, self.constants = code, fast, constants

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        return self.code

    def shortcuts(self, count: int) -> Sequence[str]:
        text = self.fast if isinstance(self.fast, str) else self.fast(count, len(self.constants))
        return [text] if text else []


NIL = Const(None)
# How a loop gathers its values, in a list that the program cannot see until the loop ends.
NO_ITEMS = Op(Primitive(lambda rt: [], "[]"), [], (Source("", ""), 0, None))
COLLECT = Primitive(lambda rt, collected, value: collected.append(value), "{0}.append({1})")
