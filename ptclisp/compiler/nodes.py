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
from ..values.types import Code, LazySeq, Reduced, Returned, Value

Frame = list[Any]

# What a `Recur` and a `Stop` give, to tell the loop around them.
AGAIN = object()
STOP = object()
# What hot code gives, before it has done anything, if it was made for other types than it finds.
MISSED = object()
# A `Loop` pays for this many turns at once.
_BATCH = range(1, 9)


class Warming:
    """A function or loop that counts its turns in `heat`, and gets faster code once they pass `due`.

    `warm` is its body as linked closures, and `hot` is Python generated for the whole of it.
    """

    __slots__ = ("due", "heat", "hot", "inner", "is_varied", "speed_up", "warm")
    # The first turns run on nodes, which note the types that they see.
    OBSERVED = 4
    # Each kind of code pays for its making in about this many turns.
    WARM: float = 16
    NEW_SHAPE: float = 700
    HOT: float = 1500
    # Making faster code cannot be interrupted, so a heavier body keeps its nodes.
    MAX_WEIGHT = 250

    def __init__(self, speed_up: Callable[[Any, int, int], None]) -> None:
        # Takes this, the turns that it has run, and those that are known to follow.
        self.speed_up = speed_up
        self.heat = 0
        self.due = self.WARM
        self.warm: Any = None
        self.hot: Any = None
        # The loops over collections in its body, once that has been linked.
        self.inner: Sequence[Each] = ()
        # Whether hot code has found other types in its locals than it was made for.
        self.is_varied = False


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

    def __init__(
        self, body: Node, weight: int, site: Site, speed_up: Callable[[Any, int, int], None]
    ) -> None:
        Warming.__init__(self, speed_up)
        self.body = body
        self.weight = weight
        self.site = site

    def run(self, frame: Frame) -> Value:
        # All of a loop's state is in the frame, so faster code can take over between two turns.
        while True:
            if self.heat > self.due:
                self.speed_up(self, self.heat, 0)
            if self.hot and (value := self.hot(frame)) is not MISSED:
                return value
            turn = self.warm or self.body.run
            for turns in _BATCH:
                value = turn(frame)
                if value is not AGAIN:
                    self.heat += turns
                    self.pay(frame, turns)
                    return value
            self.heat += len(_BATCH)
            self.pay(frame, len(_BATCH))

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
    speed_up: Callable[[Any, int, int], None]
    # Takes over if the items are a lazy sequence. With none, `reader` reads that whole.
    lazily: Lazily | None = None
    # The `Origin` of a body that `lazily` may keep.
    origin: Any = None


class Each(Node, Warming):
    """A loop over a collection. Its subclasses differ in what they keep of the turns."""

    __slots__ = ("body", "is_nested", "items", "lazily", "origin", "reader", "site", "slot", "warm_items",
                 "weight")  # fmt: skip
    # What it gives, if not the values that it has gathered.
    result: Any = None
    # Whether it gives a pair: the items, and then those values.
    with_items = False

    def __init__(self, turns: LoopParts) -> None:
        Warming.__init__(self, turns.speed_up)
        self.warm_items: Any = None
        self.is_nested = False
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
        gathered: list[Value] = []
        self.heat = heat = self.heat + len(items)
        left = self._hastened(items, frame, gathered) if heat > self.due else items
        if not self.hot or self.hot(left, frame, gathered) is MISSED:
            self.over(left, frame, gathered)
        if self.result:
            return self.result.run(frame)
        return (items, gathered) if self.with_items else gathered

    def _hastened(self, items: list[Value], frame: Frame, gathered: list[Value]) -> list[Value]:
        """Get faster code, after any turns that are still to be observed. Gives the items that are left."""
        unobserved = self.OBSERVED - (self.heat - len(items))
        if unobserved > 0:
            has_stopped = self.over(items[:unobserved], frame, gathered) is STOP
            items = [] if has_stopped else items[unobserved:]
        self.speed_up(self, self.heat - len(items), len(items))
        return items

    def over(self, items: list[Value], frame: Frame, gathered: list[Value]) -> object:
        """Run the turns. Gives STOP if one of them has ended the loop."""
        raise NotImplementedError


class MapLoop(Each):
    """Gathers the body's values."""

    __slots__ = ("with_items",)

    def __init__(self, turns: LoopParts, with_items: bool = False) -> None:
        Each.__init__(self, turns)
        self.with_items = with_items

    def over(self, items: list[Value], frame: Frame, gathered: list[Value]) -> None:
        slot = self.slot
        turn = self.warm or self.body.run
        rt = frame[0]
        for frame[slot] in rt.pace(items, self.weight):
            gathered.append(turn(frame))


class FilterLoop(Each):
    """Gathers the items for which the truth of the body is the one `wanted`."""

    __slots__ = ("wanted",)

    def __init__(self, turns: LoopParts, wanted: bool) -> None:
        Each.__init__(self, turns)
        self.wanted = wanted

    def over(self, items: list[Value], frame: Frame, gathered: list[Value]) -> None:
        slot = self.slot
        turn = self.warm or self.body.run
        wanted = self.wanted
        for item in frame[0].pace(items, self.weight):
            frame[slot] = item
            verdict = turn(frame)
            if verdict is False or verdict is None:
                if not wanted:
                    gathered.append(item)
            elif wanted:
                gathered.append(item)


class FoldLoop(Each):
    """Runs the body for what it does, and gives `result` at the end, which a `Stop` may bring early."""

    __slots__ = ("result",)

    def __init__(self, turns: LoopParts, result: Const | Local) -> None:
        Each.__init__(self, turns)
        self.result = result

    def over(self, items: list[Value], frame: Frame, gathered: list[Value]) -> object:
        slot = self.slot
        turn = self.warm or self.body.run
        rt = frame[0]
        for frame[slot] in rt.pace(items, self.weight):
            if turn(frame) is STOP:
                return STOP
        return None


class ReduceLoop(FoldLoop):
    """Puts each value of the body in the local `result`, and stops at one that is `reduced`."""

    __slots__ = ()

    def over(self, items: list[Value], frame: Frame, gathered: list[Value]) -> object:
        slot = self.slot
        so_far = self.result.slot
        turn = self.warm or self.body.run
        rt = frame[0]
        for frame[slot] in rt.pace(items, self.weight):
            frame[so_far] = turn(frame)
            if type(frame[so_far]) is Reduced:
                frame[so_far] = frame[so_far].value
                return STOP
        return None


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

    As it runs, it notes the types of its arguments, for which hot code is then written.
    """

    __slots__ = ("arguments", "code", "first_type", "operation", "second_type", "site", "types")

    def __init__(
        self, operation: "Operation", arguments: list[Node], site: Site, code: Code | None = None
    ) -> None:
        self.operation = operation
        self.arguments = arguments
        self.site = site
        self.code = code

    @property
    def seen(self) -> tuple[type, ...] | None:
        """The types of its last arguments, if it has noted any."""
        if hasattr(self, "types"):
            return tuple(self.types[1:])
        if hasattr(self, "second_type"):
            return self.first_type, self.second_type
        return (self.first_type,) if hasattr(self, "first_type") else None

    def link(self) -> Code:
        """Left until now, since a builtin's first use takes time and most of a prelude never runs."""
        self.code = self.operation.entry(None, len(self.arguments))
        return self.code

    def run(self, frame: Frame) -> Value:
        rt = frame[0]
        values = [rt]
        for argument in self.arguments:
            values.append(argument.run(frame))
        if self.operation.has_typed_shortcuts:
            self.types = [*map(type, values)]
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
        self.first_type = type(a)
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
        self.first_type = type(a)
        self.second_type = type(b)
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
        self.first_type = dict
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
    """A call of whatever `function` gives. It notes the types of that and of its first argument."""

    __slots__ = ("arguments", "first_type", "function", "function_type", "site")

    def __init__(self, function: Node, arguments: list[Node], site: Site) -> None:
        self.function = function
        self.arguments = arguments
        self.site = site
        self.function_type: type | None = None
        self.first_type: type | None = None

    def run(self, frame: Frame) -> Value:
        function = self.function.run(frame)
        rt = frame[0]
        values = [rt]
        for argument in self.arguments:
            values.append(argument.run(frame))
        self.function_type = type(function)
        if self.arguments:
            self.first_type = type(values[1])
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
    has_typed_shortcuts = False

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
