"""What the analyzer leaves of a program. Every special form becomes these nodes, and each runs itself.

Locals live in a frame, a list: the runtime at slot 0, then the arguments, then other locals. A function's
captured values come last, at negative slots. Values under way are held in named locals, because that is where
live memory is looked for. Calls spend fuel, so that a long program with no loop in it reads the clock too.
Warm and hot code pay for a whole turn at once instead, by the weight of its body.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from ..errors import LispError, Site
from ..library.declare import Builtin
from ..library.kinds import ANY, Kinds
from ..library.shortcuts import Shortcut
from ..runtime.catching import intercepted
from ..values.access import caller
from ..values.types import Code, LazySeq, Returned, Value

Frame = list[Any]

# What a `Recur` and a `Stop` give, to tell the loop around them.
AGAIN = object()
STOP = object()
# A `Loop` pays for this many turns at once.
_BATCH = range(1, 9)


class Warming:
    """A function or loop that counts its turns, and gets faster code as they add up.

    `warm` is its body as linked closures. `hot` is Python generated for the whole of it, or False if it was
    too large for that. Both are None until `speed_up` has made them.
    """

    __slots__ = ("heat", "hot", "speed_up", "warm")
    # Each kind of code pays for its making in about this many turns.
    WARM: float = 16
    NEW_SHAPE: float = 700
    HOT: float = 2000
    # Making faster code cannot be interrupted, so a heavier body keeps its nodes.
    MAX_WEIGHT = 250

    def __init__(self, speed_up: Callable[[Any], None]) -> None:
        self.speed_up = speed_up
        self.heat = 0
        self.warm: Any = None
        self.hot: Any = None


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
        self.steps = steps
        self.result = result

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
        self.clauses = clauses
        self.otherwise = otherwise

    def run(self, frame: Frame) -> Value:
        for test, result in self.clauses:
            value = test.run(frame)
            if value is not False and value is not None:
                return result.run(frame)
        return self.otherwise.run(frame)


class Logic(Node):
    """`or` stops at the first true value, `and` at the first false one."""

    __slots__ = ("last", "operands", "stops_at")

    def __init__(self, stops_at: bool, operands: list[Node], last: Node) -> None:
        self.stops_at = stops_at
        self.operands = operands
        self.last = last

    def run(self, frame: Frame) -> Value:
        for operand in self.operands:
            value = operand.run(frame)
            if (value is not False and value is not None) is self.stops_at:
                return value
        return self.last.run(frame)


class Loop(Node, Warming):
    """Runs `body` again for as long as it ends in a `Recur`. `weight` is the fuel that one turn costs."""

    __slots__ = ("body", "site", "weight")

    def __init__(self, body: Node, weight: int, site: Site, speed_up: Callable[[Any], None]) -> None:
        Warming.__init__(self, speed_up)
        self.body = body
        self.weight = weight
        self.site = site

    def run(self, frame: Frame) -> Value:
        # All of a loop's state is in the frame, so faster code can take over between two turns.
        while not self.hot:
            if self.heat > self.WARM and self.hot is None and (self.warm is None or self.heat > self.HOT):
                self.speed_up(self)
                continue
            turn = self.warm or self.body.run
            for turns in _BATCH:
                value = turn(frame)
                if value is not AGAIN:
                    self.heat += turns
                    self.pay(frame, turns)
                    return value
            self.heat += len(_BATCH)
            self.pay(frame, len(_BATCH))
        return self.hot(frame)

    def pay(self, frame: Frame, turns: int) -> None:
        try:
            frame[0].charge(turns * self.weight)
        except LispError as error:
            raise error.passed(self.site) from error.__cause__


class Recur(Node):
    __slots__ = ("slots", "values")

    def __init__(self, slots: list[int], values: list[Node]) -> None:
        self.slots = slots
        self.values = values

    def run(self, frame: Frame) -> Value:
        results = []
        for value in self.values:
            results.append(value.run(frame))
        for slot, value in zip(self.slots, results):
            frame[slot] = value
        return AGAIN


# Takes the runtime, a loop, its items and the locals by slot, and gives the loop's value.
Lazily = Callable[[Any, Any, LazySeq, Any], Value]


class LoopParts(NamedTuple):
    """What every loop over a collection has: `body` runs with each of the `items` in `slot`."""

    items: Node
    # Makes a list of any collection, and names the form in its error.
    reader: "Primitive"
    slot: int
    body: Node
    # The fuel that one turn costs.
    weight: int
    site: Site
    speed_up: Callable[[Any], None]
    # Takes over if the items are a lazy sequence. With none, `reader` reads that whole.
    lazily: Lazily | None = None
    # The `Origin` of a body that `lazily` may keep.
    origin: Any = None


class Each(Node, Warming):
    """A loop over a collection. Its subclasses differ in what they keep of the turns."""

    __slots__ = ("body", "items", "lazily", "origin", "reader", "site", "slot", "warm_items", "weight")

    def __init__(self, turns: LoopParts) -> None:
        Warming.__init__(self, turns.speed_up)
        self.warm_items: Any = None
        self.items = turns.items
        self.reader = turns.reader
        self.lazily = turns.lazily
        self.origin = turns.origin
        self.slot = turns.slot
        self.body = turns.body
        self.weight = turns.weight
        self.site = turns.site

    def run(self, frame: Frame) -> Value:
        items = (self.warm_items or self.items.run)(frame)
        if type(items) is not list:
            try:
                if type(items) is LazySeq and self.lazily:
                    return self.lazily(frame[0], self, items, frame)
                items = self.reader.code(frame[0], items)
            except LispError as error:
                raise error.passed(self.site) from error.__cause__
        self.heat += len(items)
        if self.heat > self.WARM:
            if self.hot is None and (self.warm is None or self.heat > self.HOT):
                self.speed_up(self)
            if self.hot:
                # Generated code finds the items where their first will be.
                frame[self.slot] = items
                return self.hot(frame)
        return self.over(items, frame)

    def over(self, items: list[Value], frame: Frame) -> Value:
        raise NotImplementedError


class MapLoop(Each):
    """Gives a list of the body's values. `with_items` makes that a pair: the items, and then those values."""

    __slots__ = ("with_items",)

    def __init__(self, turns: LoopParts, with_items: bool = False) -> None:
        Each.__init__(self, turns)
        self.with_items = with_items

    def over(self, items: list[Value], frame: Frame) -> Value:
        slot = self.slot
        turn = self.warm or self.body.run
        values = []
        rt = frame[0]
        for frame[slot] in rt.pace(items, self.weight):
            values.append(turn(frame))
        return (items, values) if self.with_items else values


class FilterLoop(Each):
    """Gives a list of the items for which the truth of the body is the one `wanted`."""

    __slots__ = ("wanted",)

    def __init__(self, turns: LoopParts, wanted: bool) -> None:
        Each.__init__(self, turns)
        self.wanted = wanted

    def over(self, items: list[Value], frame: Frame) -> Value:
        slot = self.slot
        turn = self.warm or self.body.run
        wanted = self.wanted
        kept = []
        for item in frame[0].pace(items, self.weight):
            frame[slot] = item
            verdict = turn(frame)
            if verdict is False or verdict is None:
                if not wanted:
                    kept.append(item)
            elif wanted:
                kept.append(item)
        return kept


class FoldLoop(Each):
    """Runs the body for what it does, and gives `result` at the end, which a `Stop` may bring early."""

    __slots__ = ("result",)

    def __init__(self, turns: LoopParts, result: Const | Local) -> None:
        Each.__init__(self, turns)
        self.result = result

    def over(self, items: list[Value], frame: Frame) -> Value:
        slot = self.slot
        turn = self.warm or self.body.run
        rt = frame[0]
        for frame[slot] in rt.pace(items, self.weight):
            if turn(frame) is STOP:
                break
        return self.result.run(frame)


class Stop(Node):
    __slots__ = ()

    def run(self, frame: Frame) -> Value:
        return STOP


class Try(Node):
    """Gives the value of `body`, with nil in `slot`. Or it gives nil, with the caught exception in `slot`.

    With `exits_too`, a `return` or `fail` is stopped and put there as well, for a `finally` to send on.
    """

    __slots__ = ("body", "exits_too", "site", "slot")

    def __init__(self, body: Node, slot: int, exits_too: bool, site: Site) -> None:
        self.body = body
        self.slot = slot
        self.exits_too = exits_too
        self.site = site

    def run(self, frame: Frame) -> Value:
        rt = frame[0]
        value = failure = None
        rt.trying += 1
        try:
            value = self.body.run(frame)
        except (LispError, Returned) as error:
            failure = intercepted(rt, error, self.exits_too)
            if failure is None:
                raise
        finally:
            rt.trying -= 1
        frame[self.slot] = failure
        return value


class Op(Node):
    """A call of a builtin or `Primitive`, which is known at analysis.

    The subclasses are its commonest shapes. They mean the same, and run in half the time: sharing their last
    lines would take the call that they save.
    """

    __slots__ = ("arguments", "code", "operation", "site")

    def __init__(
        self, operation: "Operation", arguments: list[Node], site: Site, code: Code | None = None
    ) -> None:
        self.operation = operation
        self.arguments = arguments
        self.site = site
        self.code = code

    def link(self) -> Code:
        """Left until now, since a builtin's first use takes time and most of a prelude never runs."""
        self.code = self.operation.entry(None, len(self.arguments))
        return self.code

    def run(self, frame: Frame) -> Value:
        rt = frame[0]
        values = [rt]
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

    def __init__(self, operation: "Primitive", holder: Local, site: Site) -> None:
        self.operation = operation
        self.arguments = [holder]
        self.site = site
        self.code = operation.code
        self.slot = holder.slot
        self.spellings = operation.constants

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
        self.function = function
        self.arguments = arguments
        self.site = site

    def run(self, frame: Frame) -> Value:
        function = self.function.run(frame)
        rt = frame[0]
        values = [rt]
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


class Role(Enum):
    """What a primitive does, for the checks that follow values before a program runs."""

    # Of these, the subject is the key, the template, the name, the export's ref and the builtin.
    FIELD = auto()
    CLOSURE = auto()
    DEFINE = auto()
    DEFINITION = auto()
    EXPORT = auto()
    FINISH = auto()
    ELEMENT = auto()
    ENDING = auto()


class Primitive:
    """An operation that programs cannot name. Its shortcuts see `constants` after the arguments.

    Most code never gets hot, so shortcuts that take work to write are a function of the number of arguments.
    Warm code knows them by their identity, so primitives of one kind share them.
    """

    __slots__ = ("code", "constants", "fast", "role", "subject")
    may_change = False

    def __init__(
        self,
        code: Code,
        fast: Sequence[Shortcut] | Callable[[int], Sequence[Shortcut]] = (),
        constants: Sequence[Value] = (),
        role: Role | None = None,
        subject: Any = None,
    ) -> None:
        self.code = code
        self.fast = fast
        self.constants = constants
        self.role = role
        self.subject = subject

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        return self.code

    def shortcuts(self, count: int) -> Sequence[Shortcut]:
        return self.fast(count) if callable(self.fast) else self.fast

    def gives(self, count: int) -> Kinds:
        return ANY


Operation = Builtin | Primitive
NIL = Const(None)
# It stands for a form that has a problem, so that the analysis can go on to find the others.
FAULTY = Node()
