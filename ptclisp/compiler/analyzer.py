"""Forms to nodes: names are resolved, shapes checked and constants folded, once."""

import re
import sys
from collections.abc import Callable, Iterable
from time import thread_time
from typing import Any

from ..errors import LispError, Site, Source
from ..library import BUILTINS
from ..library.classes import is_constant
from ..library.declare import SPECIAL_FORMS, Builtin, Documented
from ..library.patterns import compile_pattern
from ..library.sequences import SEQ_AS_TEST
from ..limits import MAX_SOURCE_NESTING, Limits
from ..runtime.budgets import FREE
from ..runtime.tools import ToolCaller
from ..syntax.reader import Form, ListForm, MapForm, Name, RegexForm, SetForm, VectorForm
from ..values.keys import box
from ..values.types import Keyword, Set, Value
from . import primitives
from .arities import DoubtfulCalls, is_plain_call
from .builder import NodeBuilder
from .names import Names, defined_name
from .nodes import (
    FAULTY,
    NIL,
    Binary,
    Block,
    Const,
    ConstantKeyMap,
    Field,
    Invoke,
    Local,
    Logic,
    Node,
    Op,
    Unary,
)
from .origins import Origin
from .problems import MAX_PROBLEMS
from .scope import Bindings, Boxed, Locals
from .tool_calls import WrittenCalls


class Target:
    """Where a `recur` in tail position goes."""

    __slots__ = ("slots", "used")

    def __init__(self, slots: list[int]) -> None:
        self.slots = slots
        self.used = False


# How many forms may pass between two looks at the clock.
_UNCHECKED = 500
# The analysis goes on after any other error.
_LIMITS = ("depth_exceeded", "memory_exceeded", "timeout")

Tail = Target | None
Expand = Callable[["Analyzer", ListForm, Tail], Node]

# Builtins whose calls may become nodes of their own. Each gives None for a call that it leaves alone.
INLINED: dict[Builtin, Callable[["Analyzer", ListForm, Site], Node | None]] = {}


class SpecialForm(Documented):
    __slots__ = ("_usage", "code", "least", "most", "names", "reason")

    def __init__(self, usage: str, least: int, most: int | None, reason: str, code: Expand) -> None:
        self._usage = usage
        self.least = least
        self.most = most
        self.reason = reason
        self.code = code
        self.names = [usage[1:].split()[0].rstrip(")")]

    @property
    def usage(self) -> list[str]:
        return self._usage.split(" | ")


def special(usage: str, least: int = 0, most: int | None = None, reason: str = "invalid_arity") -> Any:
    """Declare a special form that takes from `least` to `most` operands."""

    def declare(code: Expand) -> Expand:
        form = SpecialForm(usage, least, most, reason, code)
        SPECIAL_FORMS[form.name] = form
        return code

    return declare


def special_form(text: str) -> Any:
    return SPECIAL_FORMS.get(text.removeprefix("clojure.").removeprefix("core/") if "/" in text else text)


def _strict_versions(text: str) -> dict[Builtin, Builtin]:
    """The builtins that take the place of others in a source that catches errors."""
    if "catch" not in text or not re.search(r"\([\s,]*catch[\s,]", text):
        return {}
    from ..library.strict import strict_versions

    return strict_versions()


class Analyzer(NodeBuilder):
    __slots__ = (
        "deadline",
        "depth",
        "doubts",
        "most_nodes",
        "names",
        "next_check",
        "problems",
        "regex_room",
        "strict",
        "taken",
        "tool_calls",
    )

    def __init__(self, source: Source, names: Names, limits: Limits, started: float) -> None:
        super().__init__(source, Locals(None, None, names.taken))
        self.names = names
        self.deadline = started + limits.allowed_compute_ms / 1000
        # A pattern's defaults are analysed at each use, so nesting them multiplies the nodes.
        self.most_nodes = 10_000 + 3 * len(source.text)
        self.regex_room = limits.memory_bytes
        self.taken = names.taken
        self.depth = 0
        self.problems: list[LispError] = []
        self.doubts = DoubtfulCalls()
        self.tool_calls = WrittenCalls()
        self.strict = _strict_versions(source.text)
        self.next_check = _UNCHECKED

    def misuse(self, form: ListForm, problem: str, reason: str = "invalid_form", at: Any = None) -> LispError:
        usage = " or ".join(special_form(form[0].text).usage)
        return self.error(
            reason, f"{form[0].text} {problem}. Write {usage}.", at if hasattr(at, "at") else form
        )

    def note(self, problem: LispError, form: Any = None) -> Node:
        """Keep a problem for the report, and give what stands for the `form` that has it."""
        if problem.reason in _LIMITS or len(self.problems) >= MAX_PROBLEMS:
            raise problem
        self.problems.append(problem.with_traceback(None))
        name = defined_name(form)
        if name:  # or each use of it would be another problem
            self.names.excuse(name)
        return FAULTY

    def top_level(self, forms: list[Any]) -> Node:
        steps = []
        for form in forms:
            try:
                steps.append((None, self.form(form)))
            except LispError as problem:
                steps.append((None, self.note(problem, form)))
                self.return_to_top()
        _, last = steps.pop() if steps else (None, NIL)
        return Block(steps, last) if steps else last

    def return_to_top(self) -> None:
        """Leave whatever forms an error has cut short."""
        while self.scope.parent:
            self.scope = self.scope.parent
        self.scope.leave((None, 1))
        self.depth = 0

    def form(self, form: Any, tail: Tail = None) -> Node:
        kind = type(form)
        if kind is Name:
            found = self.scope.names.get(form.text)
            return found if type(found) is Local else self.name(form)
        if kind not in _COMPOUND:
            return self.regex(form) if kind is RegexForm else Const(form)
        outer = self.at
        self.at = form.at
        self.depth = depth = self.depth + 1
        self.count = count = self.count + len(form)
        if count > self.next_check or depth > MAX_SOURCE_NESTING:
            self.check()
        node = self.call(form, tail) if kind is ListForm else _COMPOUND[kind](self, form, tail)
        self.depth = depth - 1
        self.at = outer
        return node

    def tested(self, form: Any) -> Node:
        """A form whose value is tested at once, so that it may be a `data/name` that was not given."""
        node = self.form(form)
        last = node
        while type(last) is Logic:
            last = last.last
        if isinstance(last, Op) and type(last.operation) is primitives.Data:
            last.operation = primitives.Data(last.operation.name, is_tested=True)
            last.code = last.operation.code
        return node

    def condition(self, form: Any) -> Node:
        """A form of whose value only the truth is used."""
        node = self.tested(form)
        _drop_unused_items(node)
        return node

    def name(self, name: Name, call: ListForm | None = None) -> Node:
        """`call` is the form that the name heads, if it heads one."""
        text = name.text
        if text in self.taken:
            if found := self.scope.find(text):
                return self.op(primitives.UNBOX, found) if type(found) is Boxed else found
        elif text in BUILTINS and ("/" not in text or self.names.leaves_alone(text)):
            builtin = BUILTINS[text]
            return Const(self.strict.get(builtin, builtin))
        try:
            node = self.names.resolve(self, name, call)
        except LispError as problem:
            self.names.excuse(text)
            return self.note(problem)
        if type(node) is Const:
            if self.strict and type(node.value) is Builtin:
                return Const(self.strict.get(node.value, node.value))
            if call is None and type(node.value) is ToolCaller:
                self.tool_calls.complete = False
        return node

    def descend(self, at: int) -> tuple[int, int]:
        """Go one level in, to the form at this offset. Gives the `depth` and `at` to restore afterwards."""
        outer = self.depth, self.at
        self.depth += 1
        self.at = at
        self.count += 1
        if self.count > self.next_check or self.depth > MAX_SOURCE_NESTING:
            self.check()
        return outer

    def check(self) -> None:
        if self.depth > MAX_SOURCE_NESTING:
            message = f"Forms nest at most {MAX_SOURCE_NESTING} deep. Name inner parts with let or defn."
            raise self.error("depth_exceeded", message)
        if thread_time() > self.deadline or self.count > self.most_nodes:
            raise self.too_slow()
        self.next_check = self.count + _UNCHECKED

    def too_slow(self) -> LispError:
        return self.error("timeout", "The program takes too long to compile. Make it shorter.")

    def key(self, constant: Value) -> Any:
        """A constant as a stored key. Keys within keys are boxed again at each level, which takes time."""
        key = box(FREE, constant)
        if type(key) is tuple and thread_time() > self.deadline:
            raise self.too_slow()
        return key

    def forms(self, forms: list[Any]) -> list[Node]:
        nodes = []
        for form in forms:  # a call from Python is cheaper than one through map
            nodes.append(self.form(form))
        return nodes

    def body(self, forms: list[Any], tail: Tail = None) -> Node:
        if len(forms) < 2:
            return self.form(forms[0], tail) if forms else NIL
        return Block([(None, node) for node in self.forms(forms[:-1])], self.form(forms[-1], tail))

    def origin(self, params: Any, body: list[Any], bindings: Bindings, met: int) -> Origin:
        """Of a loop's body, before which there were these `bindings` and `met` meanings."""
        scope = self.scope
        site = (self.source, self.at, scope.name)
        return Origin(site, params, body, self.names.meanings[met:], scope.captured, bindings)

    def is_shadowed(self, text: str) -> bool:
        return text in self.taken and (self.scope.find(text) is not None or self.names.hides(text))

    def call(self, form: ListForm, tail: Tail) -> Node:
        if not form:
            return Const([])
        head = form[0]
        if type(head) is Name:
            text = head.text
            if text not in self.taken:
                if text in BUILTINS and ("/" not in text or self.names.leaves_alone(text)):
                    return self.builtin_call(BUILTINS[text], form)
                if text in SPECIAL_FORMS:
                    return self.special(SPECIAL_FORMS[text], form, tail)
            special = special_form(text) if "/" in text or text in SPECIAL_FORMS else None
            if special and not self.is_shadowed(text):
                return self.special(special, form, tail)
            function = self.name(head, form)
        elif type(head) is Keyword and 1 < len(form) < 4:
            return self.field(head, self.form(form[1]), (self.source, form.at, self.scope.name), form[2:])
        else:
            function = self.form(head)
        return self.call_of(function, form)

    def call_of(self, function: Node, form: ListForm) -> Node:
        """A call whose head has been analysed as `function`."""
        operation = function.value if type(function) is Const else None
        if isinstance(operation, Builtin):
            return self.builtin_call(operation, form)
        if function is FAULTY and _may_bind(form):
            return self.skip(form)
        site = (self.source, form.at, self.scope.name)
        count = len(form) - 1
        if type(operation) is ToolCaller:
            operands = self.forms(form[1:])
            self.tool_calls.add(self.scope, operation.name, operands)
            return Op(primitives.NamedTool(operation, count), operands, site)
        if not count and type(form[0]) is Name and is_constant(form[0].text):
            return function  # Clojure reads (Month/MAY) as Month/MAY
        self.doubts.add(self.scope, function, count)
        return Invoke(function, self.forms(form[1:]), site)

    def builtin_call(self, builtin: Builtin, form: ListForm) -> Node:
        if self.strict:
            builtin = self.strict.get(builtin, builtin)
        site = (self.source, form.at, self.scope.name)
        count = len(form) - 1
        if builtin in INLINED and (node := INLINED[builtin](self, form, site)) is not None:
            if type(node) is not Op or node.operation is not builtin:
                return node
        elif count == 1:
            node = Unary(builtin, [self.form(form[1])], site, builtin.entries.get(1))
        elif count == 2:
            node = Binary(builtin, [self.form(form[1]), self.form(form[2])], site, builtin.entries.get(2))
        else:
            node = Op(builtin, self.forms(form[1:]), site, builtin.entries.get(count))
        if not is_plain_call(builtin, count):
            self.doubts.note(self.scope, node)
        return node

    def skip(self, form: ListForm) -> Node:
        """Pass over a form such as `defmacro`, whose operands would only seem to have problems."""
        if type(form[1]) is Name:
            for spelling in ("{}", "->{}", "map->{}", "{}."):
                self.names.excuse(spelling.format(form[1].text))
        return FAULTY

    def special(self, special: SpecialForm, form: ListForm, tail: Tail) -> Node:
        count = len(form) - 1
        scope = self.scope
        bindings = scope.bindings
        free = scope.next
        depth = self.depth
        try:
            if count < special.least or (special.most is not None and count > special.most):
                raise self.misuse(form, f"cannot take {count} operand{'s' * (count != 1)}", special.reason)
            node = special.code(self, form, tail)
        except LispError as problem:
            node = self.note(problem, form)
            self.scope = scope
            self.depth = depth
        if scope.bindings is not bindings or scope.next != free:
            scope.leave((bindings, free))
        return node

    def field(self, key: str | Keyword, holder: Node, site: Site, default: list[Any]) -> Node:
        """`get` with a constant key. `default` has one form, or none."""
        operation = primitives.field(key)
        if default:
            return Binary(operation, [holder, self.form(default[0])], site, operation.code)
        if type(holder) is Local:
            return Field(operation, holder, site)
        return Unary(operation, [holder], site, operation.code)

    def vector(self, form: VectorForm, tail: Tail) -> Node:
        items = self.forms(form)
        constants = constants_of(items)
        return self.op(primitives.VECTOR, *items) if constants is None else Const(constants)

    def map(self, form: MapForm, tail: Tail) -> Node:
        if len(form) % 2:
            raise self.error("parse_error", "A map needs a value for each key, but this one has a key alone.")
        entries = {}
        parts = iter(form)
        for key in parts:
            if (type(key) is not Keyword and type(key) is not str) or key in entries:
                return self.map_of_any_keys(form, entries)
            entries[key] = self.form(next(parts))
        return _record(entries)

    def map_of_any_keys(self, form: MapForm, first: dict[Any, Node]) -> Node:
        """A map literal whose `first` entries have been analysed."""
        items = [node for key, value in first.items() for node in (Const(key), value)]
        items += self.forms(form[len(items) :])
        keys = self.distinct_keys(form, items[::2])
        values = items[1::2]
        if len(keys) < len(values):
            return self.op("hash-map", *items)
        return _record(dict(zip(keys, values)))

    def set(self, form: SetForm, tail: Tail) -> Node:
        items = self.forms(form)
        keys = self.distinct_keys(form, items)
        return Const(Set(dict.fromkeys(keys))) if len(keys) == len(items) else self.op("hash-set", *items)

    def distinct_keys(self, form: Form, nodes: list[Node]) -> list[Any]:
        """The constant keys among `nodes`, boxed."""
        keys: dict[Any, None] = {}
        for node in nodes:
            if isinstance(node, Const):
                if (key := self.key(node.value)) in keys:
                    raise LispError(
                        "duplicate_key", "{} is written twice here. Keep one.", node.value
                    ).passed(self.site(form))
                keys[key] = None
        return list(keys)

    def regex(self, form: RegexForm) -> Node:
        self.check()  # one pattern can take as long as thousands of other forms
        try:
            pattern = compile_pattern(form.text)
        except LispError as error:
            raise self.error(error.reason, error.message, form) from None
        self.regex_room -= sys.getsizeof(pattern)
        if self.regex_room < 0:
            raise self.error(
                "memory_exceeded", "The patterns take too much memory. Use smaller repeats.", form
            )
        return Const(pattern)


def _may_bind(form: ListForm) -> bool:
    """Whether a call of something unknown looks like a form that brings names of its own."""
    if len(form) < 3 or type(form[0]) is not Name:
        return False
    return form[0].text.startswith(("def", "reify", "catch")) or type(form[1]) is VectorForm


def _record(entries: dict[Any, Node]) -> Node:
    constants = constants_of(entries.values())
    return ConstantKeyMap([*entries.items()]) if constants is None else Const(dict(zip(entries, constants)))


def constants_of(nodes: Iterable[Node]) -> list[Any] | None:
    values = []
    for node in nodes:
        if type(node) is not Const:
            return None
        values.append(node.value)
    return values


_COMPOUND: dict[type, Any] = {
    ListForm: Analyzer.call,
    VectorForm: Analyzer.vector,
    MapForm: Analyzer.map,
    SetForm: Analyzer.set,
}


def compound(kind: type[Form]) -> Callable[[Any], Any]:
    """Declare how one more kind of bracketed form is analysed."""
    return lambda code: _COMPOUND.setdefault(kind, code)


def _drop_unused_items(node: Node) -> None:
    """`(seq a-set)` as a test need not list the members."""
    if type(node) is Logic:
        for operand in [*node.operands, node.last]:
            _drop_unused_items(operand)
    elif isinstance(node, Op) and len(node.arguments) == 1:
        if node.operation is BUILTINS["seq"]:
            node.operation = SEQ_AS_TEST
            node.code = None
        elif node.operation is BUILTINS["not"]:
            _drop_unused_items(node.arguments[0])
