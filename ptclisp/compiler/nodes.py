"""What the analyzer leaves of a program. Every special form becomes these nodes, and each runs itself.

Locals live in a frame, a list: the runtime at slot 0, then the arguments, then other locals. A function's
captured values come last, at negative slots. Values under way are held in named locals, because that is where
live memory is looked for. Calls spend fuel, so that a long program with no loop in it reads the clock too.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ..errors import LispError, Site
from ..values.access import caller
from ..values.types import Code, Value

Frame = list[Any]

# Generating Python for a function or loop costs about as much as this many turns of its nodes.
HOT = 300

_AGAIN, _STOP = object(), object()


class Node:
    __slots__ = ()

    def run(self, frame: Frame) -> Value:
        raise NotImplementedError


class Const(Node):
    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def run(self, frame: Frame) -> Value:
        return self.value


class Local(Node):
    __slots__ = ("slot",)

    def __init__(self, slot: int) -> None:
        self.slot = slot

    def run(self, frame: Frame) -> Value:
        return frame[self.slot]


# A node, and the slot that takes its value, if any.
Step = tuple[int | None, Node]


class Block(Node):
    __slots__ = ("result", "steps")

    def __init__(self, steps: list[Step], result: Node) -> None:
        self.steps, self.result = steps, result

    def run(self, frame: Frame) -> Value:
        for slot, step in self.steps:
            if slot is None:
                step.run(frame)
            else:
                frame[slot] = step.run(frame)
        return self.result.run(frame)


class Cond(Node):
    """The result of the first clause whose test is true."""

    __slots__ = ("clauses", "otherwise")

    def __init__(self, clauses: list[tuple[Node, Node]], otherwise: Node) -> None:
        self.clauses, self.otherwise = clauses, otherwise

    def run(self, frame: Frame) -> Value:
        for test, result in self.clauses:
            if (value := test.run(frame)) is not False and value is not None:
                return result.run(frame)
        return self.otherwise.run(frame)


class Logic(Node):
    """`or` stops at the first true value, `and` at the first false one."""

    __slots__ = ("last", "operands", "stops_at")

    def __init__(self, stops_at: bool, operands: list[Node], last: Node) -> None:
        self.stops_at, self.operands, self.last = stops_at, operands, last

    def run(self, frame: Frame) -> Value:
        for operand in self.operands:
            value = operand.run(frame)
            if (value is not False and value is not None) is self.stops_at:
                return value
        return self.last.run(frame)


class Loop(Node):
    """Runs `body` again for as long as it ends in a `Recur`. `weight` is the fuel that one turn costs."""

    __slots__ = ("body", "heat", "hot", "site", "weight")

    def __init__(self, body: Node, weight: int, site: Site) -> None:
        self.body, self.weight, self.site = body, weight, site
        self.heat = 0
        self.hot: Any = None

    def run(self, frame: Frame) -> Value:
        # All of a loop's state is in the frame, so generated code can take over between two turns.
        while not self.hot:
            if (value := self.body.run(frame)) is not _AGAIN:
                return value
            try:
                frame[0].charge(self.weight)
            except LispError as error:
                raise error.passed(self.site) from error.__cause__
            self.heat += 1
            if self.heat > HOT and self.hot is None:
                self.hot = _generated(self)
        return self.hot(frame)


class Recur(Node):
    __slots__ = ("slots", "values")

    def __init__(self, slots: list[int], values: list[Node]) -> None:
        self.slots, self.values = slots, values

    def run(self, frame: Frame) -> Value:
        results = []
        for value in self.values:
            results.append(value.run(frame))
        for slot, value in zip(self.slots, results):
            frame[slot] = value
        return _AGAIN


VALUES, BOTH = "values", "items and values"


class Each(Node):
    """Runs `body` with each item of a collection in `slot`. `reader` makes a list of what `items` gives.

    It gives a list of what it `keeps`: the body's `VALUES`, or the items for which those are True, or False.
    `BOTH` gives the list of items and the list of values. Or `keeps` is a constant or local that it gives at
    the end, which a `Stop` may bring early.
    """

    __slots__ = ("body", "heat", "hot", "items", "keeps", "reader", "site", "slot", "weight")

    def __init__(
        self, keeps: Any, reader: Any, items: Node, slot: int, body: Node, weight: int, site: Site
    ) -> None:
        self.keeps, self.reader, self.items = keeps, reader, items
        self.slot, self.body = slot, body
        self.weight, self.site = weight, site
        self.heat = 0
        self.hot: Any = None

    def run(self, frame: Frame) -> Value:
        items = self.items.run(frame)
        if type(items) is not list:
            try:
                items = self.reader.code(frame[0], items)
            except LispError as error:
                raise error.passed(self.site) from error.__cause__
        slot, body, keeps = self.slot, self.body, self.keeps
        self.heat += len(items)
        if self.heat > HOT:
            if self.hot is None:
                # Generated code finds the items where their first will be.
                self.hot = _generated(
                    Each(keeps, self.reader, Local(slot), slot, body, self.weight, self.site)
                )
            if self.hot:
                frame[slot] = items
                return self.hot(frame)
        kept, paced = [], frame[0].pace(items, self.weight)
        if type(keeps) is str:
            for item in paced:
                frame[slot] = item
                kept.append(body.run(frame))
        elif type(keeps) is bool:
            for item in paced:
                frame[slot] = item
                if ((verdict := body.run(frame)) is not False and verdict is not None) is keeps:
                    kept.append(item)
        else:
            for item in paced:
                frame[slot] = item
                if body.run(frame) is _STOP:
                    break
            return keeps.run(frame)
        return (items, kept) if keeps is BOTH else kept


class Stop(Node):
    __slots__ = ()

    def run(self, frame: Frame) -> Value:
        return _STOP


class Op(Node):
    """A call of a builtin, tool or `Primitive`, which is known at analysis.

    The subclasses are its commonest shapes. They mean the same, and run in half the time.
    """

    __slots__ = ("arguments", "code", "operation", "site")

    def __init__(self, operation: Any, arguments: list[Node], site: Site, code: Code | None = None) -> None:
        self.operation = operation
        self.arguments = arguments
        self.site = site
        self.code = code

    def link(self) -> Code:
        """Left until now, since a builtin's first use takes time and most of a prelude never runs."""
        self.code = self.operation.entry(None, len(self.arguments))
        return self.code

    def run(self, frame: Frame) -> Value:
        values = [rt := frame[0]]
        for argument in self.arguments:
            values.append(argument.run(frame))
        rt.fuel = room = rt.fuel - 1
        try:
            if room < 0:
                rt.refuel()
            return (self.code or self.link())(*values)
        except LispError as error:
            error.passed(self.site)
            raise


class Unary(Op):
    __slots__ = ()

    def run(self, frame: Frame) -> Value:
        (first,) = self.arguments
        a = frame[first.slot] if type(first) is Local else first.run(frame)
        rt = frame[0]
        rt.fuel = room = rt.fuel - 1
        try:
            if room < 0:
                rt.refuel()
            return (self.code or self.link())(rt, a)
        except LispError as error:
            error.passed(self.site)
            raise


class Binary(Op):
    __slots__ = ()

    def run(self, frame: Frame) -> Value:
        first, second = self.arguments
        a = first.run(frame)
        b = second.value if type(second) is Const else second.run(frame)
        rt = frame[0]
        rt.fuel = room = rt.fuel - 1
        try:
            if room < 0:
                rt.refuel()
            return (self.code or self.link())(rt, a, b)
        except LispError as error:
            error.passed(self.site)
            raise


class Field(Op):
    """A constant key, read from a local. The operation's constants are the key's spellings."""

    __slots__ = ("slot", "spellings")

    def __init__(self, operation: Any, holder: Local, site: Site) -> None:
        self.operation, self.arguments, self.site = operation, [holder], site
        self.code, self.slot, self.spellings = operation.code, holder.slot, operation.constants

    def run(self, frame: Frame) -> Value:
        holder = frame[self.slot]
        if type(holder) is not dict:
            return Op.run(self, frame)
        for name in self.spellings:
            if name in holder:
                return holder[name]
        return None


class ConstantKeyMap(Node):
    """A map literal whose keys are constants, already boxed."""

    __slots__ = ("entries",)

    def __init__(self, entries: list[tuple[Any, Node]]) -> None:
        self.entries = entries

    def run(self, frame: Frame) -> Value:
        record = {}
        for key, node in self.entries:
            record[key] = frame[node.slot] if type(node) is Local else node.run(frame)
        frame[0].fuel -= len(record)
        return record


class Invoke(Node):
    __slots__ = ("arguments", "function", "site")

    def __init__(self, function: Node, arguments: list[Node], site: Site) -> None:
        self.function, self.arguments, self.site = function, arguments, site

    def run(self, frame: Frame) -> Value:
        function, values = self.function.run(frame), [rt := frame[0]]
        for argument in self.arguments:
            values.append(argument.run(frame))
        rt.fuel = room = rt.fuel - 1
        try:
            if room < 0:
                rt.refuel()
            return caller(rt, function, len(values) - 1)(*values)
        except LispError as error:
            error.passed(self.site)
            raise


def _generated(node: Loop | Each) -> Any:
    from .generate import generate_loop

    return generate_loop(node)


class Primitive:
    """An operation that programs cannot name. Its shortcuts, one a line, see `constants` after the arguments.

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
        return text.splitlines()


NIL = Const(None)
