"""Nodes to Python source, for functions and loops that run often.

The language's rules are not here: special forms are already nodes, and builtins bring their shortcuts.
No text from the program reaches the source either. Locals are named by slot, and every constant is a
variable in the generated function's globals.

Each call stands on a line of its own, and the writer notes its place in the program. One handler around the
whole function turns the line of an error back into that place, so a call that succeeds pays nothing.
"""

import copy
from typing import Any, NamedTuple

from ..errors import LispError, Site
from ..library.kinds import ANY, BOOLEAN, Kinds, kinds_of
from ..library.shortcuts import BORROWS, IN_PLACE, NAMES, Operand, choosing, expand
from ..runtime.catching import intercepted
from ..values.access import caller
from ..values.types import Returned, Value
from .calling import shortcuts_of_call
from .functions import Closure, Lambda
from .liveness import last_readers, read_by
from .nodes import (
    Block,
    Cond,
    Const,
    ConstantKeyMap,
    Each,
    FilterLoop,
    FoldLoop,
    Invoke,
    Local,
    Logic,
    Loop,
    MapLoop,
    Node,
    Op,
    Primitive,
    Recur,
    Stop,
    Try,
)
from .primitives import UNBOX

# Python's compiler cannot be interrupted, so a larger function keeps its nodes.
_MAX_LINES = 1500
_LEAF_WEIGHT = 5
# The weight of a turn covers a map of this size.
_FREE_ENTRIES = 12

# Where a value goes: each of these opens the statement that gives it, as `name = ` does.
_RETURN = "return "
_DISCARD = ""
# For the line on which a function calls itself again with more room, which is no step of the program.
_NO_PLACE: Any = object()


class _Written(NamedTuple):
    """A call as a Python expression."""

    text: str
    gives: Kinds = ANY
    # The variable whose value it may take over.
    spent: str | None = None


class _Evaluated(Node):
    """A value that is in a variable already."""

    def __init__(self, operand: Operand) -> None:
        self.operand = operand


class _TooLarge(Exception):
    pass


def generate(code: Lambda | Loop | Each) -> Any:
    return generate_function(code) if isinstance(code, Lambda) else generate_loop(code)


def generate_function(template: Lambda) -> Any:
    """A function from a closure and its captured values to code, or False."""
    writer = _Writer(template.site, template)
    captured = "".join(f", {writer.local(-index)}" for index in range(template.captures, 0, -1))
    names = [writer.local(slot) for slot in range(1, template.count + 1)]
    parameters = "".join(f", {name}" for name in names)
    if not writer.write(template.body):
        return False
    opening = []
    # A short function that calls no other adds no depth, and whatever calls it pays for the turn.
    if writer.may_call or template.weight > _LEAF_WEIGHT:
        opening.append(f"rt.calls = room = rt.calls - {template.weight}")
        opening.append(f"if room < 0: return rt.descend({template.weight}, code{parameters})")
    if BORROWS and writer.changes_in_place:
        opening += [f"{name} = [{name}][0]" for name in names]  # a reference of its own, which is counted
    writer.open_with(opening, after_base_case=_has_base_case(template.body))
    return writer.build([f"def make(itself{captured}):", f" def code(rt{parameters}):"], " return code")


def _has_base_case(body: Node) -> bool:
    """Whether it begins by giving a value that it has, on a test that can be made twice."""
    if type(body) is not Cond or not body.clauses:
        return False
    test, result = body.clauses[0]
    if not isinstance(test, Op) or not test.operation.shortcuts(len(test.arguments)):
        return False
    is_simple = all(isinstance(node, Const | Local) for node in [result, *test.arguments])
    return is_simple and test.operation.gives(len(test.arguments)) == BOOLEAN


def generate_loop(node: Loop | Each) -> Any:
    """A function that runs the loop from the state in a frame, or False."""
    if isinstance(node, Each):
        # The items have been evaluated by then, and lie in the slot of the item.
        node = copy.copy(node)
        node.items = Local(node.slot)
        node.lazily = None
    writer = _Writer(node.site)
    if not writer.write(node):
        return False
    loads = [f"  {name} = frame[{slot}]" for slot, name in writer.locals.items()]
    make = writer.build(["def make():", " def code(frame):", "  rt = frame[0]", *loads], " return code")
    return make and make()


class _Writer:
    def __init__(self, site: Site, template: Lambda | None = None) -> None:
        self.site = site
        self.template = template
        self.lines: list[str] = []
        self.sites: list[Site | None] = []
        self.scope: dict[str, Any] = {
            **NAMES,
            "Closure": Closure,
            "LispError": LispError,
            "Returned": Returned,
            "caller": caller,
            "intercepted": intercepted,
        }
        self.locals: dict[int, str] = {}
        self.indent = 3
        self.temporaries = 0
        self.last_readers: set[Op | tuple[Block, int]] = set()
        self.may_call = False
        self.changes_in_place = False

    def write(self, body: Node) -> bool:
        try:
            self.last_readers = last_readers(body)
            self.emit(body, _RETURN)
        except (_TooLarge, RecursionError):  # writing takes several times the stack that running does
            return False
        return True

    def open_with(self, lines: list[str], after_base_case: bool) -> None:
        """A base case is the first three lines: its test, its value and `else`."""
        position = 3 if after_base_case else 0
        indent = " " * (self.indent + after_base_case)
        self.lines[position:position] = [indent + line for line in lines]
        self.sites[position:position] = [_NO_PLACE] * len(lines)

    def build(self, head: list[str], tail: str) -> Any:
        head.append("  try:")
        sites = [None] * (len(head) + 1) + self.sites

        def locate(error: Any) -> None:
            site = sites[error.__traceback__.tb_lineno]
            if site is not _NO_PLACE:
                error.passed(site or self.site)

        handler = ["  except LispError as error:", "   locate(error)", "   raise"]
        self.scope["locate"] = locate
        try:
            code = compile("\n".join([*head, *self.lines, *handler, tail]), "<hot code>", "exec")
        except SyntaxError:  # Python allows 20 nested loops and 100 indents
            return False
        exec(code, self.scope)
        return self.scope["make"]

    def line(self, text: str, site: Site | None = None) -> None:
        if len(self.lines) > _MAX_LINES or self.indent > 90:
            raise _TooLarge
        self.lines.append(" " * self.indent + text)
        self.sites.append(site)

    def local(self, slot: int) -> str:
        return self.locals.setdefault(slot, f"s{slot}" if slot > 0 else f"c{-slot}")

    def constant(self, value: Value) -> Operand:
        name = f"k{len(self.scope)}"
        self.scope[name] = value
        return Operand(name, kinds_of(value))

    def operand(self, node: Node) -> Operand:
        """Evaluate `node` into a variable. The caller frees temporaries when it has used them."""
        if isinstance(node, Const):
            return self.constant(node.value)
        if isinstance(node, _Evaluated):
            return node.operand
        if isinstance(node, Local):
            return Operand(self.local(node.slot))
        name = self.temporary()
        return Operand(name, self.emit(node, f"{name} = "))

    def temporary(self) -> str:
        self.temporaries += 1
        return f"t{self.temporaries}"

    def emit(self, node: Node, to: str) -> Kinds:
        """Write statements that end by putting the value of `node` after the prefix `to`. Gives its kinds."""
        in_use = self.temporaries
        gives = ANY
        match node:
            case Const() | Local():
                self.line(to + self.operand(node).name)
            case Op() | Invoke():
                call = self.call(node)
                self.line(to + call.text, node.site)
                self.let_go(call.spent, to)
                gives = call.gives
            case ConstantKeyMap():
                pairs = [f"{self.constant(key)}: {self.operand(value)}" for key, value in node.entries]
                if len(pairs) > _FREE_ENTRIES:
                    self.line(f"rt.fuel -= {len(pairs)}")
                self.line(f"{to}{{{', '.join(pairs)}}}")
            case Block():
                for index, (slot, step) in enumerate(node.steps):
                    self.emit(step, _DISCARD if slot is None else f"{self.local(slot)} = ")
                    if (node, index) in self.last_readers:
                        self.let_go(self.operand(step).name, _DISCARD)
                self.emit(node.result, to)
            case Cond():
                indent = self.indent
                for test, result in node.clauses:
                    self.branch(test)
                    self.emit(result, to)
                    self.otherwise()
                self.emit(node.otherwise, to)
                self.indent = indent
            case Logic():
                indent = self.indent
                for operand in node.operands:
                    value = self.operand(operand)
                    self.enter(f"if {_truth(value.name, node.stops_at)}:")
                    self.line(to + value.name)
                    self.otherwise()
                self.emit(node.last, to)
                self.indent = indent
            case Loop():
                self.enter("while True:")
                self.line(f"rt.fuel = room = rt.fuel - {node.weight}")
                self.line("if room < 0: rt.refuel()", node.site)
                self.emit(node.body, to)
                self.line("break")
                self.indent -= 1
            case Recur():
                values = [self.operand(value).name for value in node.values]
                if values:
                    self.line(f"{', '.join(map(self.local, node.slots))} = {', '.join(values)}")
                # Left in these, a value would look shared, and could not be changed in place.
                top = max(node.slots, default=0)
                stale = [name for value, name in zip(node.values, values) if _is_scratch(value, top)]
                self.line(" = ".join([*stale, "None"]))
                self.line("continue")
            case Each():
                self.each(node, to)
            case Try():
                self.attempt(node, to)
            case Stop():
                self.line("break")
        self.temporaries = in_use
        return gives

    def each(self, node: Each, to: str) -> None:
        if node.lazily is None:
            self.eager_each(node, node.items, to)
            return
        given = self.operand(node.items)
        frame = ", ".join(f"{slot}: {self.local(slot)}" for slot in sorted(read_by(node)))
        call = f"{self.constant(node.lazily)}(rt, {self.constant(node)}, {given}, {{{frame}}})"
        self.enter(f"if type({given}) is LazySeq:")
        self.line(to + call, node.site)
        self.otherwise()
        self.eager_each(node, _Evaluated(given), to)
        self.indent -= 1

    def eager_each(self, node: Each, source: Node, to: str) -> None:
        items = self.operand(Op(node.reader, [source], node.site))
        turns = f"rt.pace({items}, {node.weight})"
        match node:
            case MapLoop():
                self.map_loop(node, turns, f"{to}{items}, " if node.with_items else to, to)
            case FilterLoop():
                self.filter_loop(node, turns, to)
            case FoldLoop():
                self.fold_loop(node, turns, to)

    def map_loop(self, node: MapLoop, turns: str, opening: str, to: str) -> None:
        values = self.temporary()
        self.line(f"{values} = []")
        self.enter(f"for {self.local(node.slot)} in {turns}:", node.site)
        self.line(f"{values}.append({self.operand(node.body)})")
        self.indent -= 1
        self.line(opening + values)
        self.let_go(values, to)

    def filter_loop(self, node: FilterLoop, turns: str, to: str) -> None:
        kept = self.temporary()
        self.line(f"{kept} = []")
        # The item keeps a name of its own, since `recur` may overwrite the slot.
        item = self.temporary()
        self.enter(f"for {item} in {turns}:", node.site)
        self.line(f"{self.local(node.slot)} = {item}")
        self.branch(node.body, node.wanted)
        self.line(f"{kept}.append({item})")
        self.indent -= 2
        self.line(to + kept)
        self.let_go(kept, to)

    def fold_loop(self, node: FoldLoop, turns: str, to: str) -> None:
        self.enter(f"for {self.local(node.slot)} in {turns}:", node.site)
        self.emit(node.body, _DISCARD)
        self.indent -= 1
        result = self.operand(node.result).name
        self.line(to + result)
        if isinstance(node.result, Local):
            self.let_go(result, to)

    def attempt(self, node: Try, to: str) -> None:
        value = self.temporary()
        failure = self.local(node.slot)
        self.line("rt.trying += 1")
        self.enter("try:")
        self.emit(node.body, f"{value} = ")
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

    def let_go(self, variable: str | None, to: str) -> None:
        """Its value has just gone `to` another place, where it would look shared."""
        if variable and to not in (_RETURN, f"{variable} = "):
            self.line(f"{variable} = None")

    def enter(self, text: str, site: Site | None = None) -> None:
        self.line(text, site)
        self.indent += 1

    def otherwise(self) -> None:
        self.indent -= 1
        self.enter("else:")

    def branch(self, test: Node, wanted: bool = True) -> None:
        if isinstance(test, Const):
            self.enter(f"if {(test.value is not None and test.value is not False) is wanted}:")
        elif isinstance(test, Op) and test.operation.gives(len(test.arguments)) == BOOLEAN:
            self.enter(f"if {'' if wanted else 'not '}({self.call(test).text}):", test.site)
        else:
            self.enter(f"if {_truth(self.operand(test).name, wanted)}:")

    def may_take_over(self, node: Op) -> bool:
        return IN_PLACE and (node in self.last_readers or not isinstance(node.arguments[0], Const | Local))

    def may_be_itself(self, function: Node, count: int) -> bool:
        template = self.template
        if template is None or template.variadic or template.count != count or not isinstance(function, Op):
            return False
        return function.operation is UNBOX or getattr(function.operation, "subject", None) == template.name

    def call(self, node: Op | Invoke) -> _Written:
        """Write the statements that evaluate the parts, and give the expression that makes the call."""
        function = self.operand(node.function) if isinstance(node, Invoke) else None
        operands = [self.operand(argument) for argument in node.arguments]
        count = len(operands)
        passed = "".join(f", {operand}" for operand in operands)
        if isinstance(node, Invoke):
            assert function
            self.may_call = True
            ready = f"type({function}) is Closure and {function}.ready == {count}"
            other = f"caller(rt, {function}, {count})(rt{passed})"
            if isinstance(node.function, Local):
                other = choosing(expand(shortcuts_of_call(count), [function, *operands]), other)
            text = f"{function}.code(rt{passed}) if {ready} else {other}"
            if self.may_be_itself(node.function, count):
                text = f"code(rt{passed}) if {function} is itself else {text}"
            return _Written(text)

        operation = node.operation
        shortcuts = operation.shortcuts(count)
        changes = any(shortcut.in_place for shortcut in shortcuts)
        # A write to a sorted map calls its comparator.
        self.may_call |= changes or not shortcuts or any(shortcut.may_call for shortcut in shortcuts)
        spent = operands[0].name if changes and self.may_take_over(node) else None
        self.changes_in_place |= spent is not None
        if spent is None:
            shortcuts = [shortcut for shortcut in shortcuts if not shortcut.in_place]
        if isinstance(operation, Primitive):
            operands += map(self.constant, operation.constants)

        branches = expand(shortcuts, operands)
        text = choosing(branches, f"{self.constant(operation.entry(None, count))}(rt{passed})")
        gives = frozenset().union(*(branch.gives for branch in branches))
        if not branches or branches[-1].condition:
            gives |= operation.gives(count)
        return _Written(text, gives, spent)


def _is_scratch(node: Node, top: int) -> bool:
    """Whether `node` is held in a temporary, or in a local of the loop whose own slots end at `top`."""
    return node.slot > top if isinstance(node, Local) else not isinstance(node, Const)


def _truth(name: str, wanted: bool) -> str:
    return f"{name} is not None and {name} is not False" if wanted else f"{name} is None or {name} is False"
