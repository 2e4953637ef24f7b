"""Nodes to Python statements, for hot code.

The language's rules are not here: special forms are already nodes, and builtins bring their shortcuts.
No text from the program reaches the source either. Locals are named by slot, and every constant is a
variable in the generated function's globals. Each call stands on a line of its own, and the writer
notes its place in the program.

The kinds of a value are carried from where it is made to where it is used, so that no test is made twice. A
number that a loop passes on is taken to keep its type. If the body then shows otherwise, it is written again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..errors import Site
from ..library.kinds import (
    ANY,
    BOOLEAN,
    DICT,
    FLOAT,
    INT,
    LIST,
    NOTHING,
    NUMBER,
    STR,
    Kinds,
    kinds_of,
    kinds_of_type,
)
from ..library.shortcuts import IN_PLACE, Operand, handing_over
from ..values.types import ABSENT, COLLECTIONS, Reduced, Value
from .calling import HAVE_SHORTCUTS
from .functions import Closure, Lambda
from .inlining import CallPlan, Seen, base_case, plan_call, plan_lookup
from .liveness import Reader, last_readers, read_by, recurring
from .nodes import (
    Block,
    Cond,
    Const,
    ConstantKeyMap,
    Each,
    FilterLoop,
    Invoke,
    Local,
    Logic,
    Loop,
    MapLoop,
    Node,
    Op,
    Recur,
    ReduceLoop,
    Stop,
    Try,
)
from .primitives import UNBOX, known_value

# For the line on which a function calls itself again with more room, which is no step of the program.
NO_PLACE: Any = object()

# Python's compiler cannot be interrupted, so a larger function keeps its nodes.
_MAX_LINES = 1500
# The weight of a turn covers a map of this size.
_FREE_ENTRIES = 12
_NEVER: Kinds = frozenset()
_MAY_BE_FALSE = BOOLEAN | NOTHING
# What a local from outside a loop may be taken to be.
_ASSUMABLE = NUMBER | LIST | DICT | STR

# Where a value goes: each of these opens the statement that gives it, as `name = ` does.
_RETURN = "return "
_DISCARD = ""


class _Written(NamedTuple):
    """A call as a Python expression."""

    text: str
    gives: Kinds = ANY
    # The variable whose value it may take over.
    spent: str | None = None


class _TooLarge(Exception):
    pass


def written(code: Lambda | Loop | Each) -> "SourceWriter | None":
    """The statements of its hot code, or None if there would be too many."""
    changing: set[int] = set()
    try:
        while True:
            writer = SourceWriter(code, frozenset(changing))
            writer.write()
            if not writer.changing:
                return writer
            changing |= writer.changing
    except (_TooLarge, RecursionError):  # writing takes several times the stack that running does
        return None


class SourceWriter:
    """`unsteady` holds the slots whose type a `recur` is known to change."""

    def __init__(self, code: Lambda | Loop | Each, unsteady: frozenset[int]) -> None:
        self.code = code
        self.root = code.body if isinstance(code, Lambda) else code
        self.unsteady = unsteady
        self.lines: list[str] = []
        self.sites: list[Site | None] = []
        self.constants: dict[str, Any] = {}
        # The kinds that some locals must be found to have, as the code starts.
        self.assumed: dict[int, Kinds] = {}
        # The slots that were wrongly taken to keep their type.
        self.changing: set[int] = set()
        self.may_call = False
        self.changes_in_place = False
        # Of each local that has been given a value or assumed. Any other still holds one from outside.
        self.kinds: dict[int, Kinds] = {}
        # The locals that the loops in hand pass on, with their kinds as a turn starts, once those are set.
        self.carried: dict[int, Kinds | None] = {}
        self.indent = 2
        self.conditions = 0
        self.loops = 0
        self.temporaries = 0
        self._last_readers: set[Reader] | None = None

    def write(self) -> None:
        if isinstance(self.code, Each):
            self.turns(self.code, "items", "gathered")
            if type(self.code) is ReduceLoop:
                self.line(f"frame[{self.code.result.slot}] = {self.local(self.code.result.slot)}")
        else:
            self.emit(self.root, _RETURN)

    def open_with(self, lines: list[str], after_base_case: bool) -> None:
        """A base case is the first three lines: its test, its value and `else`."""
        position = 3 if after_base_case else 0
        indent = " " * (self.indent + after_base_case)
        self.lines[position:position] = [indent + line for line in lines]
        self.sites[position:position] = [NO_PLACE] * len(lines)

    def line(self, text: str, site: Site | None = None) -> None:
        if len(self.lines) > _MAX_LINES or self.indent > 90:
            raise _TooLarge
        self.lines.append(" " * self.indent + text)
        self.sites.append(site)

    def enter(self, text: str, site: Site | None = None) -> None:
        self.line(text, site)
        self.indent += 1

    def otherwise(self) -> None:
        self.indent -= 1
        self.enter("else:")

    def local(self, slot: int) -> str:
        return f"s{slot}" if slot > 0 else f"c{-slot}"

    def named(self, value: Any) -> str:
        name = f"k{len(self.constants)}"
        self.constants[name] = value
        return name

    def constant(self, value: Value) -> Operand:
        return Operand(self.named(value), kinds_of(value))

    def temporary(self) -> str:
        self.temporaries += 1
        return f"t{self.temporaries}"

    def operand(self, node: Node) -> Operand:
        """Evaluate `node` into a variable. The caller frees temporaries when it has used them."""
        if isinstance(node, Local):
            return Operand(self.local(node.slot), self.kinds.get(node.slot, ANY))
        if (value := known_value(node)) is not ABSENT:
            return self.constant(value)
        name = self.temporary()
        return Operand(name, self.emit(node, f"{name} = ") or ANY)

    def let_go(self, variable: str | None, to: str) -> None:
        """Its value has just gone `to` another place, where it would look shared."""
        if variable and to not in (_RETURN, f"{variable} = "):
            self.line(f"{variable} = None")

    def is_last_reader(self, reader: Reader) -> bool:
        if self._last_readers is None:
            self._last_readers = last_readers(self.root)
        return reader in self._last_readers

    def emit(self, node: Node, to: str) -> Kinds:
        """Write statements that end by putting the value of `node` after the prefix `to`. Gives its kinds."""
        in_use = self.temporaries
        if isinstance(node, Op | Invoke):
            call = self.call(node) if isinstance(node, Op) else self.invoke(node)
            self.line(to + call.text, node.site)
            self.let_go(call.spent, to)
            gives = call.gives
        elif isinstance(node, Const | Local):
            name, gives = self.operand(node)
            self.line(to + name if to else "pass")
        elif isinstance(node, Each):
            gives = self.each(node, to)
        else:
            gives = _METHODS[type(node)](self, node, to)
        self.temporaries = in_use
        return gives

    def record(self, node: ConstantKeyMap, to: str) -> Kinds:
        pairs = [f"{self.named(key)}: {self.operand(value)}" for key, value in node.entries]
        if len(pairs) > _FREE_ENTRIES:
            self.line(f"rt.fuel -= {len(pairs)}")
        self.line(f"{to}{{{', '.join(pairs)}}}")
        return DICT

    def block(self, node: Block, to: str) -> Kinds:
        for index, (slot, step) in enumerate(node.steps):
            gives = self.emit(step, _DISCARD if slot is None else f"{self.local(slot)} = ")
            if slot is not None:
                self.kinds[slot] = gives or ANY
            if isinstance(step, Local) and not gives <= NUMBER and self.is_last_reader((node, index)):
                self.let_go(self.local(step.slot), _DISCARD)
        return self.emit(node.result, to)

    def alternative(self, node: Node, to: str) -> Kinds:
        """Code that may not run. What follows it knows of each local only what holds either way."""
        before = self.kinds.copy()
        self.conditions += 1
        gives = self.emit(node, to)
        self.conditions -= 1
        for slot, kinds in self.kinds.items():
            before[slot] = kinds | before.get(slot, ANY)
        self.kinds = before
        return gives

    def cond(self, node: Cond, to: str) -> Kinds:
        indent = self.indent
        conditions = self.conditions
        gives = _NEVER
        last = node.otherwise
        for test, result in node.clauses:
            if type(test) is Const and test.value is not None and test.value is not False:
                last = result
                break
            self.branch(test)
            gives |= self.alternative(result, to)
            self.otherwise()
            self.conditions += 1
        gives |= self.alternative(last, to)
        if (
            self.lines[-1].endswith(" pass")
            and self.lines[-2].endswith(" else:")
            and self.indent == indent + 1
        ):
            del self.lines[-2:], self.sites[-2:]
        self.indent = indent
        self.conditions = conditions
        return gives

    def logic(self, node: Logic, to: str) -> Kinds:
        indent = self.indent
        conditions = self.conditions
        gives = _NEVER
        for operand in node.operands:
            value = self.operand(operand)
            gives |= value.kinds - NOTHING if node.stops_at else value.kinds & _MAY_BE_FALSE
            self.enter(f"if {_truth(value, node.stops_at)}:")
            self.line(to + value.name)
            self.otherwise()
            self.conditions += 1
        gives |= self.alternative(node.last, to)
        self.indent = indent
        self.conditions = conditions
        return gives

    def branch(self, test: Node, wanted: bool = True) -> None:
        if type(test) is Const:
            self.enter(f"if {(test.value is not None and test.value is not False) is wanted}:")
        elif isinstance(test, Op) and test.operation.gives(len(test.arguments)) == BOOLEAN:
            text = self.call(test).text
            self.enter(f"if {text}:" if wanted else f"if not ({text}):", test.site)
        else:
            self.enter(f"if {_truth(self.operand(test), wanted)}:")

    def loop(self, node: Loop, to: str) -> Kinds:
        slots = recurring(node.body)
        for slot in slots:
            if slot in self.unsteady:
                self.kinds[slot] = ANY
            elif slot in self.kinds:
                self.kinds[slot] = _steady(self.kinds[slot])
            self.carried[slot] = self.kinds.get(slot)
        self.loops += 1
        self.enter("while True:")
        self.line(f"rt.fuel = room = rt.fuel - {node.weight}")
        self.line("if room < 0: rt.refuel()", node.site)
        gives = self.emit(node.body, to)
        if to != _RETURN:
            self.line("break")
        self.indent -= 1
        self.loops -= 1
        for slot in slots:
            self.kinds[slot] = ANY
            del self.carried[slot]
        return gives

    def recur(self, node: Recur, to: str) -> Kinds:
        values = [self.operand(value) for value in node.values]
        moves = {}
        for slot, value in zip(node.slots, values):
            if not value.kinds <= (self.carried.get(slot) or ANY):
                self.changing.add(slot)
            if value.name != self.local(slot):
                moves[self.local(slot)] = value.name
        if moves.keys().isdisjoint(moves.values()):
            for target, source in moves.items():
                self.line(f"{target} = {source}")
        else:
            self.line(f"{', '.join(moves)} = {', '.join(moves.values())}")
        # Left in these, a value would look shared, and could not be changed in place.
        top = max(node.slots, default=0)
        pairs = zip(node.values, values)
        stale = [x.name for given, x in pairs if _is_scratch(given, top) and not x.kinds <= NUMBER | BOOLEAN]
        if stale:
            self.line(" = ".join([*stale, "None"]))
        self.line("continue")
        return _NEVER

    def stop(self, node: Stop, to: str) -> Kinds:
        self.line("break")
        return _NEVER

    def each(self, node: Each, to: str) -> Kinds:
        given = self.operand(node.items)
        if given.kinds <= LIST:
            return self.eager_each(node, given.name, to)
        indent = self.indent
        if node.lazily:
            frame = ", ".join(f"{slot}: {self.local(slot)}" for slot in read_by(node))
            call = f"{self.named(node.lazily)}(rt, {self.named(node)}, {given}, {{{frame}}})"
            self.enter(f"if type({given}) is LazySeq:")
            self.line(to + call, node.site)
            self.otherwise()
        items = self.temporary()
        read = f"{self.named(node.reader.code)}(rt, {given})"
        self.line(f"{items} = {given} if type({given}) is list else {read}", node.site)
        gives = self.eager_each(node, items, to)
        self.indent = indent
        self.may_call = True  # in reading a lazy sequence
        return ANY if node.lazily else gives

    def eager_each(self, node: Each, items: str, to: str) -> Kinds:
        if node.result:
            self.turns(node, items, "")
            result = self.operand(node.result)
            self.line(to + result.name if to else "pass")
            if isinstance(node.result, Local):
                self.let_go(result.name, to)
            return result.kinds
        gathered = self.temporary()
        self.line(f"{gathered} = []")
        self.turns(node, items, gathered)
        self.line(f"{to}{items}, {gathered}" if node.with_items else to + gathered)
        self.let_go(gathered, to)
        return ANY if node.with_items else LIST

    def turns(self, node: Each, items: str, gathered: str) -> None:
        # The item of a filter keeps a name of its own, if `recur` may overwrite the slot.
        is_kept = type(node) is FilterLoop and type(node.body) is Loop
        item = self.temporary() if is_kept else self.local(node.slot)
        self.line(f"rt.fuel = room = rt.fuel - len({items}) * {node.weight}")
        self.enter(
            f"for {item} in {items} if room >= 0 else rt.overdrawn({items}, {node.weight}):", node.site
        )
        indent = self.indent
        self.loops += 1
        self.kinds[node.slot] = ANY
        if is_kept:
            self.line(f"{self.local(node.slot)} = {item}")
        if type(node) is MapLoop:
            self.line(f"{gathered}.append({self.operand(node.body)})")
        elif type(node) is FilterLoop:
            self.branch(node.body, node.wanted)
            self.line(f"{gathered}.append({item})")
        elif type(node) is ReduceLoop:
            so_far = self.local(node.result.slot)
            self.kinds[node.result.slot] = ANY
            if kinds_of_type(Reduced) <= self.emit(node.body, f"{so_far} = "):
                self.line(f"if type({so_far}) is Reduced: {so_far} = {so_far}.value; break")
        else:
            self.emit(node.body, _DISCARD)
        self.loops -= 1
        self.indent = indent - 1

    def attempt(self, node: Try, to: str) -> Kinds:
        value = self.temporary()
        failure = self.local(node.slot)
        self.line("rt.trying += 1")
        self.enter("try:")
        self.alternative(node.body, f"{value} = ")
        self.line(f"{failure} = None")
        self.indent -= 1
        self.enter("except (LispError, Returned) as error:")
        self.line(f"{value} = None")
        self.line(f"{failure} = intercepted(rt, error, {node.exits_too}, locate)", node.site)
        self.line(f"if {failure} is None: raise")
        self.indent -= 1
        self.line("finally: rt.trying -= 1")
        self.line(to + value)
        self.let_go(value, to)
        self.kinds[node.slot] = ANY
        return ANY

    def may_take_over(self, node: Op | Invoke) -> bool:
        first = node.arguments[0]
        return self.is_last_reader(node) if isinstance(first, Local) else known_value(first) is ABSENT

    def call(self, node: Op) -> _Written:
        """Write the statements that evaluate the parts, and give the expression that makes the call."""
        operation = node.operation
        operands = [self.operand(argument) for argument in node.arguments]
        count = len(operands)
        spends = operation.may_change and count > 0 and self.may_take_over(node)
        spends = spends and not operands[0].kinds <= NUMBER
        operands += map(self.constant, operation.constants)
        seen = node.seen
        plan = plan_call(operation, tuple(operand.kinds for operand in operands), seen, spends)
        if self.assume(node, plan, seen):
            operands[:count] = [
                self.operand(argument) if isinstance(argument, Local) else operand
                for argument, operand in zip(node.arguments, operands)
            ]
            plan = plan_call(operation, tuple(operand.kinds for operand in operands), seen, spends)
        self.may_call |= plan.may_call
        self.changes_in_place |= spends
        names = [operand.name for operand in operands]
        text = plan.template.format(*names, self.named(node.code or node.link()))
        return _Written(text, plan.gives, names[0] if spends else None)

    def assume(self, node: Op, plan: CallPlan, seen: Seen) -> bool:
        """Take the locals from outside that this call tests to be what they were. Gives whether any is."""
        if self.conditions or self.code.is_varied or seen is None:
            return False
        count = len(self.assumed)
        for position in plan.tested:
            local = node.arguments[position]
            if not isinstance(local, Local) or local.slot in self.kinds:
                continue
            kinds = kinds_of_type(seen[position])
            is_invariant = self.loops and local.slot not in self.carried
            if kinds <= (_ASSUMABLE if is_invariant else NUMBER):
                self.assumed[local.slot] = self.kinds[local.slot] = kinds
                if local.slot in self.carried:
                    self.carried[local.slot] = kinds
        return len(self.assumed) > count

    def invoke(self, node: Invoke) -> _Written:
        self.may_call = True
        function, *arguments = operands = [self.operand(part) for part in [node.function, *node.arguments]]
        count = len(arguments)
        names = [argument.name for argument in arguments]
        if node.function_type in HAVE_SHORTCUTS and count:
            seen = node.function_type, node.first_type
            template = plan_lookup(tuple(operand.kinds for operand in operands), seen)
            return _Written(template.format(function, *names))
        spends = IN_PLACE and count > 1 and node.first_type in COLLECTIONS and self.may_take_over(node)
        self.changes_in_place |= spends
        passed = "".join(f", {name}" for name in (handing_over(names) if spends else names))
        known = known_value(node.function)
        if type(known) is Closure and known.template.arity == count:
            code = "code" if known.template is self.code else f"{self.named(known.template)}.code"
            opening = self.unless_base_case(known.template, arguments)
            return _Written(f"{opening}{code}({function}, rt{passed})")
        text = f"caller(rt, {function}, {count})(rt{passed})"
        if node.function_type is Closure:
            is_ready = f"type({function}) is Closure and (r := {function}.template).arity == {count}"
            text = f"r.code({function}, rt{passed}) if {is_ready} else {text}"
        if self.may_be_itself(node.function, count):
            text = f"code(itself, rt{passed}) if {function} is itself else {text}"
        return _Written(text)

    def unless_base_case(self, template: Lambda, arguments: list[Operand]) -> str:
        """What stands before a call, to give the base case without it. In a tree, half the calls are such."""
        case = None if template.captures else base_case(template)
        if case is None:
            return ""
        nodes: list[Any] = [case.result, *case.test.arguments]
        result, *operands = (
            self.constant(node.value) if type(node) is Const else arguments[node.slot - 1] for node in nodes
        )
        plan = plan_call(case.test.operation, tuple(operand.kinds for operand in operands), None, False)
        return f"{result} if ({plan.template.format(*operands)}) else " if plan.is_settled else ""

    def may_be_itself(self, function: Node, count: int) -> bool:
        template = self.code
        if not isinstance(template, Lambda) or template.arity != count or not isinstance(function, Op):
            return False
        return function.operation is UNBOX or getattr(function.operation, "subject", None) == template.name


def _steady(kinds: Kinds) -> Kinds:
    """What a loop's local is taken to be on every turn, if it starts as this."""
    return next((whole for whole in (INT, FLOAT, BOOLEAN) if kinds <= whole), ANY)


def _is_scratch(node: Node, top: int) -> bool:
    """Whether `node` is held in a temporary, or in a local of the loop whose own slots end at `top`."""
    return node.slot > top if isinstance(node, Local) else known_value(node) is ABSENT


def _truth(value: Operand, wanted: bool) -> str:
    if value.kinds <= BOOLEAN:
        return value.name if wanted else f"not {value}"
    if value.kinds.isdisjoint(_MAY_BE_FALSE):
        return str(wanted)
    return (
        f"{value} is not None and {value} is not False" if wanted else f"{value} is None or {value} is False"
    )


_METHODS: dict[type, Callable[[SourceWriter, Any, str], Kinds]] = {
    Block: SourceWriter.block,
    Cond: SourceWriter.cond,
    ConstantKeyMap: SourceWriter.record,
    Logic: SourceWriter.logic,
    Loop: SourceWriter.loop,
    Recur: SourceWriter.recur,
    Stop: SourceWriter.stop,
    Try: SourceWriter.attempt,
}
