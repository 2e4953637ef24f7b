"""The operations behind syntax: literals, destructuring, definitions, data and tools."""

from functools import cache, lru_cache, partial
from typing import Any

from ..errors import LispError
from ..hints import one_of
from ..library.kinds import ANY, DICT, LIST, VIEW
from ..library.shortcuts import IN_PLACE, Shortcut, making_vector
from ..runtime.budgets import Runtime
from ..runtime.tools import ToolCaller
from ..values.access import field_reader, is_short, items_of
from ..values.keys import box
from ..values.lazy_seqs import item_at
from ..values.maps import lookup, spellings
from ..values.types import ABSENT, MAPS, VECTORS, Keyword, LazySeq, Queue, Set, Symbol, Value
from ..values.vectors import item
from .functions import Closure, Lambda, Overloads
from .nodes import Const, Node, Op, Primitive, Role

_INLINE_ITEMS = 12
_AS_IT_IS = [Shortcut([LIST], "{0}", gives=LIST)]
_ANY_VECTOR = [Shortcut([LIST | VIEW], "{0}", gives=LIST | VIEW)]
_ELEMENT = [
    Shortcut([LIST], "{0}[{1}]", when="len({0}) > {1}"),
    Shortcut([VIEW], "r[{0}.start + {1}]", when="{0}.stop - {0}.start > {1} and (r := {0}.base.data)"),
]
_DEFINED = [Shortcut([], "r", when="(r := rt.definitions.get({0})) is not None")]
_CONSTANT = [Shortcut([], "{0}")]
_GIVEN = [Shortcut([], "rt.data[{0}]", when="{0} in rt.data")]


def _slots(count: int, start: int = 0) -> list[str]:
    return [f"{{{index}}}" for index in range(start, start + count)]


def _vector(rt: Runtime, *items: Value) -> Value:
    rt.charge(len(items))
    return list(items)


VECTOR = Primitive(_vector, lambda count: [making_vector(count)] if count <= _INLINE_ITEMS else [])


def field(key: str | Keyword) -> Primitive:
    """`get` with a constant key. It takes the map, and may take a default."""
    return _field(key) if is_short(key) else _field.__wrapped__(key)


@lru_cache(maxsize=1024)  # programs name the same few fields again and again
def _field(key: str | Keyword) -> Primitive:
    names = spellings(key)
    return Primitive(field_reader(key), _FIELD_SHORTCUTS[len(names)], names, Role.FIELD, key)


def _field_shortcut(names: int, count: int) -> list[Shortcut]:
    """Tries each spelling of the key in turn. They are the constants that follow the arguments."""
    *preferred, last = _slots(names, count)
    tries = "".join(f"{{0}}[{name}] if {name} in {{0}} else " for name in preferred)
    if count == 1:
        return [Shortcut([DICT], f"{tries}{{0}}.get({last})")]
    return [Shortcut([DICT, ANY], f"{tries}{{0}}.get({last}, {{1}})")]


_FIELD_SHORTCUTS = {names: partial(_field_shortcut, names) for names in (2, 4)}


class NamedTool(Primitive):
    """A call of a tool by its name."""

    __slots__ = ("name",)

    def __init__(self, tool: ToolCaller, count: int) -> None:
        super().__init__(tool.entry(None, count))
        self.name = tool.name


def closure(template: Lambda) -> Primitive:
    def make(rt: Runtime, *captured: Value) -> Value:
        return Closure(template, captured)

    return Primitive(make, _closing, [template], Role.CLOSURE, template)


def _closing(count: int) -> list[Shortcut]:
    *captured, template = _slots(count + 1)
    return [Shortcut([ANY] * count, f"Closure({template}, ({', '.join(captured)},))")]


OVERLOADS = Primitive(lambda rt, *closures: Overloads(closures))
# How a loop gathers its values, in a list that the program cannot see until the loop ends.
COLLECT = Primitive(
    lambda rt, collected, value: collected.append(value), [Shortcut([ANY, ANY], "{0}.append({1})")]
)
NEW_BOX = Primitive(lambda rt: [None], [Shortcut([], "[None]")])
UNBOX = Primitive(lambda rt, holder: holder[0], [Shortcut([ANY], "{0}[0]")])
FILL_BOX = Primitive(lambda rt, holder, value: holder.__setitem__(0, value))


@cache
def items(form: str) -> Primitive:
    def read(rt: Runtime, value: Value) -> Value:
        try:
            return items_of(rt, value)
        except LispError as error:
            if error.wants_subject:
                error.wants_subject = False
                error.reword(before=f"{form} ")
            raise

    return Primitive(read, _AS_IT_IS)


class _PassingOn(Primitive):
    """Gives its argument. A local that it reads last is emptied, so that the value does not look shared."""

    __slots__ = ()
    may_change = IN_PLACE


@cache
def sequential(has_rest: bool) -> Primitive:
    """What a `[a b]` pattern takes apart. With `&` it reads any collection as a sequence."""

    def check(rt: Runtime, value: Value) -> Value:
        kind = type(value)
        if kind in VECTORS or value is None or kind is LazySeq:
            return value
        if kind is str or (has_rest and (kind in MAPS or kind is Set)):
            return items_of(rt, value)
        if kind is Queue:
            return value.items
        advice = " Take a map apart with {:keys [...]}." if kind in MAPS else ""
        raise LispError("destructure_error", f"A [...] pattern needs a vector, but got {{}}.{advice}", value)

    return _PassingOn(check, _ANY_VECTOR)


@lru_cache(maxsize=64)
def element(index: int) -> Primitive:
    """One name of a `[a b]` pattern."""
    check = sequential(False).code

    def read(rt: Runtime, value: Value) -> Value:
        if type(value) is list and index < len(value):
            return value[index]
        if type(value) is LazySeq:
            return item_at(rt, value, index)
        return item(rt, check(rt, value) or [], index)

    return Primitive(read, _ELEMENT, [index], Role.ELEMENT)


def _named_arguments(rt: Runtime, values: Value) -> Value:
    """The rest of an argument list, as the map that `& {:keys [...]}` takes apart."""
    given = items_of(rt, values)
    if len(given) == 1:
        return given[0]
    if len(given) % 2:
        raise LispError("destructure_error", "Named arguments come in pairs, but {} has no value.", given[-1])
    return {box(rt, key): value for key, value in zip(rt.pace(given[::2]), given[1::2])}


NAMED_ARGUMENTS = Primitive(_named_arguments)


def definition(name: str, fallback: Value = ABSENT) -> Primitive:
    """Reads what `def` gave this name. Until then it may still mean a builtin."""

    def read(rt: Runtime) -> Value:
        value = rt.definitions.get(name, fallback)
        if value is ABSENT:
            raise LispError("unbound_var", f"{name} has no value yet: its def has not run. Move the def up.")
        return value

    return Primitive(read, _DEFINED, [name], Role.DEFINITION, name)


def make_constant(reading: Primitive, value: Value) -> None:
    """A `definition` is sure to give this value, so faster code need not look it up."""
    reading.fast = _CONSTANT
    reading.constants = [value]


def known_value(node: Node) -> Value:
    """What a constant gives, or a definition that has been made one. For any other node, ABSENT."""
    if isinstance(node, Op) and type(node.operation) is Primitive and node.operation.fast is _CONSTANT:
        return node.operation.constants[0]
    return node.value if type(node) is Const else ABSENT


def define(name: str) -> Primitive:
    def write(rt: Runtime, value: Value) -> Value:
        if rt.wait_turn is not None:  # the last item of a `pmap` wins, as under `map`, on every run
            rt.wait_turn(rt, None)
        rt.definitions[name] = value
        return Symbol(f"#'{name}")

    return Primitive(write, role=Role.DEFINE, subject=name)


def is_defined(name: str) -> Primitive:
    return Primitive(lambda rt: name in rt.definitions)


def history(index: int) -> Primitive:
    return Primitive(lambda rt: rt.history[index] if index < len(rt.history) else None)


class Data(Primitive):
    """Reads `data/name`. One that was not given is nil if it `is_tested` at once, and otherwise an error."""

    __slots__ = ("is_tested", "name")

    def __init__(self, name: str, is_tested: bool = False) -> None:
        def read(rt: Runtime) -> Value:
            value = lookup(rt.data, name, ABSENT)
            if value is not ABSENT:
                return value
            if is_tested:
                return None
            raise not_given(name, rt.data)

        super().__init__(read, _GIVEN, constants=[name])
        self.name = name
        self.is_tested = is_tested


def not_given(name: str, given: Any) -> LispError:
    advice = one_of(f"data/{name}", (f"data/{key}" for key in given), "Given")
    if name == "params":
        advice += " In a mission, only kernel/eval-with and kernel/eval-source-with supply it."
    advice += f" If it is optional, write (or data/{name} default)."
    error = LispError("runtime_error", f"data/{name} was not given.{advice}")
    error.unknown_name = f"data/{name}"
    return error.final()
