"""Forms to nodes: names are resolved, shapes checked and constants folded, once."""

import re
import sys
from collections.abc import Callable
from time import monotonic
from typing import Any

from ..errors import LispError, Site, Source
from ..keys import box
from ..library import BUILTINS
from ..library.declare import SPECIAL_FORMS, Builtin, Documented
from ..library.patterns import compile_pattern
from ..limits import MAX_SOURCE_NESTING, Limits
from ..reader import Form, ListForm, MapForm, Name, RegexForm, SetForm, VectorForm
from ..runtime import FREE
from ..values import Keyword, Set, Value
from . import primitives
from .names import Names
from .nodes import NIL, Block, Call, Const, Node, Op
from .scope import Boxed, Scope


class Target:
    """Where a `recur` in tail position goes."""

    __slots__ = ("slots", "used")

    def __init__(self, slots: list[int]) -> None:
        self.slots, self.used = slots, False


# How many forms may pass between two looks at the clock.
_UNCHECKED = 500

Tail = Target | None
Expand = Callable[["Analyzer", ListForm, Tail], Node]

# Builtins whose calls may become nodes of their own. Each gives None for a call that it leaves alone.
INLINED: dict[str, Callable[["Analyzer", list[Any], Site], Node | None]] = {}


class SpecialForm(Documented):
    __slots__ = ("_usage", "code", "least", "most", "names", "reason")

    def __init__(self, usage: str, least: int, most: int | None, reason: str, code: Expand) -> None:
        self._usage, self.least, self.most, self.reason, self.code = usage, least, most, reason, code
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


class Analyzer:
    def __init__(self, source: Source, names: Names, limits: Limits, started: float) -> None:
        self.source, self.names, self.deadline = source, names, started + limits.timeout_ms / 1000
        # A pattern's defaults are analysed at each use, so nesting them multiplies the nodes.
        self.most_nodes = 10_000 + 2 * len(source.text)
        self.regex_room = limits.memory_bytes
        self.scope = Scope(None, None)
        self.depth = self.count = self.at = 0
        self.next_check = _UNCHECKED

    def site(self, form: Any = None) -> Site:
        """The place of `form`. A literal has none of its own, and takes that of the form around it."""
        return self.source, getattr(form, "at", self.at), self.scope.name

    def error(self, reason: str, message: str, form: Any = None) -> LispError:
        source, at, _ = self.site(form)
        return LispError(reason, re.sub(r"(\S{200})\S+", r"\1...", message)).passed((source, at, None))

    def misuse(self, form: ListForm, problem: str, reason: str = "invalid_form", at: Any = None) -> LispError:
        usage = " or ".join(special_form(form[0].text).usage)
        return self.error(
            reason, f"{form[0].text} {problem}. Write {usage}.", at if hasattr(at, "at") else form
        )

    def op(self, operation: Any, *arguments: Node, at: Any = None) -> Op:
        """A call of a primitive, or of the builtin with this name whatever a program has shadowed."""
        self.count += 1
        return Op(
            BUILTINS[operation] if type(operation) is str else operation,
            [*arguments],
            (self.source, self.at if at is None else at.at, self.scope.name),
        )

    def weight_since(self, count: int) -> int:
        """The fuel that one run of the code analysed since `count` costs."""
        return 2 + (self.count - count) // 8

    def form(self, form: Any, tail: Tail = None) -> Node:
        kind = type(form)
        self.count += 1
        if kind is Name:
            text, scope = form.text, self.scope
            if text not in scope.mentioned:
                if text in BUILTINS and not self.names.may_mean_another(text):
                    return Const(BUILTINS[text])
            elif found := scope.names.get(text) or scope.find(text):
                return self.op(primitives.UNBOX, found) if type(found) is Boxed else found
            return self.names.resolve(self, form)
        if kind not in _COMPOUND:
            return Const(form)
        depth, at = self.depth, self.at
        if depth < MAX_SOURCE_NESTING and self.count < self.next_check:
            self.depth, self.at = depth + 1, form.at
        else:
            self.descend(form.at)
        node = _COMPOUND[kind](self, form, tail)
        self.depth, self.at = depth, at
        return node

    def descend(self, at: int) -> tuple[int, int]:
        """Go one level in, to the form at this offset. Gives the `depth` and `at` to restore afterwards."""
        outer = self.depth, self.at
        self.depth, self.at = self.depth + 1, at
        if self.depth > MAX_SOURCE_NESTING:
            message = f"Forms nest at most {MAX_SOURCE_NESTING} deep. Name inner parts with let or defn."
            raise self.error("depth_exceeded", message)
        if monotonic() > self.deadline or self.count > self.most_nodes:
            raise self.too_slow()
        self.next_check = self.count + _UNCHECKED
        return outer

    def too_slow(self) -> LispError:
        return self.error("timeout", "The program takes too long to compile. Make it shorter.")

    def key(self, constant: Value) -> Any:
        """A constant as a stored key. Keys within keys are boxed again at each level, which takes time."""
        key = box(FREE, constant)
        if type(key) is tuple and monotonic() > self.deadline:
            raise self.too_slow()
        return key

    def forms(self, forms: list[Any]) -> list[Node]:
        return [*map(self.form, forms)]

    def body(self, forms: list[Any], tail: Tail = None) -> Node:
        if len(forms) < 2:
            return self.form(forms[0], tail) if forms else NIL
        return Block([(None, node) for node in self.forms(forms[:-1])], self.form(forms[-1], tail))

    def is_shadowed(self, text: str) -> bool:
        return (text in self.scope.mentioned and self.scope.find(text) is not None) or self.names.hides(text)

    def call(self, form: ListForm, tail: Tail) -> Node:
        if not form:
            return Const([])
        head, *operands = form
        site = self.source, form.at, self.scope.name
        if type(head) is Name and head.text not in self.scope.mentioned:
            text = head.text
            if text in BUILTINS and not self.names.may_mean_another(text):
                return self.builtin_call(BUILTINS[text], operands, site)
        elif type(head) is Keyword and 0 < len(operands) < 3:
            return Op(primitives.field(head), self.forms(operands), site)
        if type(head) is Name and (special := special_form(head.text)) and not self.is_shadowed(head.text):
            count = len(operands)
            if count < special.least or (special.most is not None and count > special.most):
                raise self.misuse(form, f"cannot take {count} operand{'s' * (count != 1)}", special.reason)
            mark = self.scope.mark()
            node = special.code(self, form, tail)
            self.scope.leave(mark)
            return node
        function = self.form(head)
        if type(function) is Const and type(function.value) is Builtin:
            return self.builtin_call(function.value, operands, site)
        return Call(function, self.forms(operands), site)

    def builtin_call(self, builtin: Builtin, operands: list[Any], site: Site) -> Node:
        if builtin.quotes:
            operands = [x.text if type(x) is Name and not self.scope.find(x.text) else x for x in operands]
        elif builtin is _GET and len(operands) in (2, 3) and type(operands[1]) in (str, Keyword):
            key = operands.pop(1)
            return Op(primitives.field(key), self.forms(operands), site)
        elif (expand := INLINED.get(builtin.names[0])) and (node := expand(self, operands, site)):
            return node
        arguments = []
        for operand in operands:  # a call from Python is cheaper than one through map
            arguments.append(self.form(operand))
        if builtin.fold and (constants := _constants(arguments)) and (value := builtin.fold(constants)):
            return Const(value)
        return Op(builtin, arguments, site)

    def vector(self, form: VectorForm, tail: Tail) -> Node:
        items = self.forms(form)
        constants = _constants(items)
        return self.op(primitives.VECTOR, *items) if constants is None else Const(constants)

    def map(self, form: MapForm, tail: Tail) -> Node:
        if len(form) % 2:
            raise self.error("parse_error", "A map needs a value for each key, but this one has a key alone.")
        items = self.forms(form)
        keys = self.distinct_keys(form, items[::2])
        if len(keys) < len(items) // 2:
            return self.op("hash-map", *items)
        values = _constants(items[1::2])
        return (
            self.op(primitives.record(keys), *items[1::2])
            if values is None
            else Const(dict(zip(keys, values)))
        )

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

    def regex(self, form: RegexForm, tail: Tail) -> Node:
        try:
            pattern = compile_pattern(form.text)
        except LispError as error:
            raise self.error(error.reason, error.message, form) from None
        self.next_check = 0  # one pattern can take as long as thousands of other forms
        self.regex_room -= sys.getsizeof(pattern)
        if self.regex_room < 0:
            raise self.error("memory_exceeded", "The patterns take too much memory. Use smaller repeats.")
        return Const(pattern)


def _constants(nodes: list[Node]) -> list[Any] | None:
    values = [node.value for node in nodes if isinstance(node, Const)]
    return values if len(values) == len(nodes) else None


_GET = BUILTINS["get"]
_COMPOUND: dict[type, Any] = {
    ListForm: Analyzer.call,
    VectorForm: Analyzer.vector,
    MapForm: Analyzer.map,
    SetForm: Analyzer.set,
    RegexForm: Analyzer.regex,
}


def compound(kind: type[Form]) -> Callable[[Any], Any]:
    """Declare how one more kind of bracketed form is analysed."""
    return lambda code: _COMPOUND.setdefault(kind, code)
