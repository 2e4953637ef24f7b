"""How a builtin is declared.

One decorated function gives a builtin its name, arities, argument types, documentation and code. The
annotation of each parameter says how the argument is checked, converted and charged for, so a builtin
cannot read a collection or a long text without paying for it first.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from inspect import CO_VARARGS, cleandoc
from typing import Annotated, Any, NamedTuple, TypeVar

from ..errors import LispError, as_lisp_error, wrong
from ..runtime.budgets import Runtime
from ..values import decimals
from ..values.access import caller, items_of, refusing
from ..values.keys import as_dict
from ..values.lazy_seqs import one_by_one
from ..values.printer import as_text
from ..values.types import MAPS, NUMBERS, Code, Function, Keyword, LazySeq, Set, Value, View
from ..values.vectors import in_batches, length
from .kinds import ANY, BOOLEAN, FLOAT, INT, STR, Kinds
from .shortcuts import IN_PLACE, NAMES, Operand, Shortcut, expand, owning

# The default for a position that may be left out: past the end of anything.
END = 1 << 62

F = TypeVar("F", bound=Callable[..., Any])


class Param(NamedTuple):
    """Statements that run on an argument `{0}`: first all checks, then all preparations, then all charges."""

    check: str = ""
    prepare: str = ""
    charge: str = ""
    # For a function, the number of arguments that the builtin calls it with.
    called_with: int = 0


def _only(test: str, expected: str) -> str:
    return f"if not ({test}): raise wrong({expected!r}, {{0}})"


def _decimal(rt: Runtime, value: Value) -> Decimal:
    if type(value) is not Decimal:
        raise wrong("a number", value)
    rt.charge(decimals.weight(value))
    return value


def _integer(rt: Runtime, value: Value) -> int:
    whole = decimals.as_integer(value, rt)
    if whole is None:
        raise wrong("an integer", value)
    return whole


def whole_number(rt: Runtime, value: Value, upwards: bool = False) -> int:
    if type(value) not in NUMBERS or not decimals.is_finite(value):
        raise wrong("a whole number", value)
    if type(value) is Decimal:
        rt.charge(decimals.weight(value))
    return math.ceil(value) if upwards else int(value)


def _spelled(rt: Runtime, value: Value) -> str:
    if type(value) not in (int, float, Decimal, Keyword):
        raise wrong("a string", value)
    return as_text(rt, value)


def _unread(rt: Runtime, coll: Value) -> Value:
    is_long = type(coll) is LazySeq or (type(coll) is View and length(coll) > 100)
    return coll if is_long else items_of(rt, coll)


def streamed(rt: Runtime, coll: LazySeq | View | list[Value]) -> Iterable[Value]:
    if isinstance(coll, list):
        return rt.pace(coll, 2)
    return one_by_one(rt, coll) if isinstance(coll, LazySeq) else in_batches(rt, coll)


def _entries(rt: Runtime, value: Value) -> dict[Any, Value]:
    if value is not None and type(value) not in MAPS:
        raise wrong("a map", value)
    return {} if value is None else as_dict(rt, value)


def _members(rt: Runtime, value: Value) -> dict[Any, Value]:
    if value is not None and type(value) is not Set:
        raise wrong("a set", value)
    return {} if value is None else as_dict(rt, value.members)


_AS_ITEMS = "if type({0}) is not list: {0} = items_of(rt, {0})\ncalls = len({0})"
# As `rt.charge` and `rt.pace` do, without the call.
_CHARGE_ITEMS = "rt.fuel -= len({0})\nif rt.fuel < 0: rt.refuel()"
_PACE_ITEMS = """if len({0}) > rt.stride: {0} = rt.pace({0}, 2)
else: rt.fuel -= 2 * len({0})
if rt.fuel < 0: rt.refuel()"""
_CHARGE_TEXT = "if len({0}) > 40: rt.met_text(len({0})); rt.charge(len({0}) >> 4)"

_UNLESS_PLAIN = "if type({0}) is not int and type({0}) is not float: "
# For code that takes care of decimals, whose own operators it must not use.
AnyNum = Annotated[Any, Param(_UNLESS_PLAIN + "decimal(rt, {0})")]
# For code that works in floats, as Java's Math does: a decimal arrives as the nearest one.
Num = Annotated[int | float, Param(_UNLESS_PLAIN + "{0} = float(decimal(rt, {0}))")]
Int = Annotated[int, Param("if type({0}) is not int: {0} = integer(rt, {0})")]
# Division gives floats, so positions and counts take them. As in Clojure, a position is cut and a count
# is rounded up.
Count = Annotated[int, Param("if type({0}) is not int: {0} = whole(rt, {0}, True)")]
Index = Annotated[int, Param("if type({0}) is not int: {0} = whole(rt, {0})")]
Text = Annotated[str, Param(_only("type({0}) is str", "a string"), charge=_CHARGE_TEXT)]
# For a builtin that reads only a part of the text, and charges for that part itself.
UnreadText = Annotated[str, Param(_only("type({0}) is str", "a string"))]
# What `clojure.string` works on: a number or keyword stands for its text.
Subject = Annotated[str, Param("if type({0}) is not str: {0} = spelled(rt, {0})", charge=_CHARGE_TEXT)]
# Any collection, string or nil. `Items` is paid for at once, and `Each` as a Python loop reads it.
Items = Annotated[list[Value], Param(_AS_ITEMS, charge=_CHARGE_ITEMS)]
Each = Annotated[Iterable[Value], Param(_AS_ITEMS, charge=_PACE_ITEMS)]
# For a builtin that may stop early: a long vector is not copied first, and a lazy sequence need not end.
Stream = Annotated[
    Iterable[Value],
    Param(
        "if type({0}) is not list: {0} = unread(rt, {0})\ncalls = len({0}) if type({0}) is list else 1000",
        charge="if type({0}) is not list: {0} = streamed(rt, {0})\nel" + _PACE_ITEMS,
    ),
]
# Likewise, and not yet paid for: a list, or else a long `View` or a lazy sequence.
Unread = Annotated[Any, Param("if type({0}) is not list: {0} = unread(rt, {0})")]
# A map's entries by stored key, and a set's members as the keys of a dict.
Entries = Annotated[
    dict[Any, Value],
    Param("if type({0}) is not dict: {0} = entries(rt, {0})\ncalls = len({0})", "", _CHARGE_ITEMS),
]
Members = Annotated[dict[Any, Value], Param("{0} = members(rt, {0})", charge=_CHARGE_ITEMS)]
Fn1 = Annotated[Code, Param(prepare="{0} = caller(rt, {0}, 1, calls)", called_with=1)]
Fn2 = Annotated[Code, Param(prepare="{0} = caller(rt, {0}, 2, calls)", called_with=2)]
# A function of one or two arguments, as the program gave it rather than as its code.
FnValue1 = Annotated[Value, Param(called_with=1)]
FnValue2 = Annotated[Value, Param(called_with=2)]

_HELPERS = {
    "caller": caller,
    "decimal": _decimal,
    "entries": _entries,
    "integer": _integer,
    "items_of": items_of,
    "members": _members,
    "spelled": _spelled,
    "streamed": streamed,
    "unread": _unread,
    "whole": whole_number,
    "wrong": wrong,
}
# Up to this many arguments, an entry has a name for each. Beyond, it takes the rest as one list.
_SPELLED_OUT = 6
# The return annotations that the compiler relies on.
_RETURNED_KINDS = {bool: BOOLEAN, int: INT, float: FLOAT, str: STR}


class Documented:
    """What `doc`, completion, prompts and the reference know of a builtin or special form."""

    __slots__ = ()
    names: list[str]
    code: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def section(self) -> str:
        return self.code.__module__

    @property
    def usage(self) -> list[str]:
        raise NotImplementedError

    @property
    def _docstring(self) -> str:
        return cleandoc(self.code.__doc__ or "")

    @property
    def doc(self) -> str:
        return " ".join(line for line in self._docstring.splitlines() if line and " ; => " not in line)

    @property
    def examples(self) -> list[str]:
        return [line for line in self._docstring.splitlines() if " ; => " in line]


class Arity:
    """One Python function of a builtin. Its first parameter is the runtime."""

    def __init__(self, function: Any) -> None:
        code = function.__code__
        self.function = function
        self.fixed: tuple[str, ...] = code.co_varnames[1 : code.co_argcount]
        self.rest: str | None = code.co_varnames[code.co_argcount] if code.co_flags & CO_VARARGS else None
        self.least = len(self.fixed) - len(function.__defaults__ or ())

    def takes(self, count: int) -> bool:
        return self.least <= count and (self.rest is not None or count <= len(self.fixed))

    def param(self, index: int) -> Param:
        name = self.fixed[index] if index < len(self.fixed) else self.rest
        return getattr(self.function.__annotations__[name], "__metadata__", [Param()])[0]

    def spellings(self) -> list[list[str]]:
        names = [name.rstrip("_").replace("_", "-") for name in self.fixed]
        forms = [names[:count] for count in range(self.least, len(names) + 1)]
        return [*forms[:-1], [*names, "&", self.rest]] if self.rest else forms


class Builtin(Documented, Function):
    # Unlike a primitive, it gives its shortcuts nothing but the arguments.
    constants = ()

    def __init__(
        self, names: list[str], code: Any, fast: Sequence[Shortcut], transducer: int | None, quotes: bool
    ) -> None:
        self.names = names
        self.code = code
        self.fast = fast
        self.has_typed_shortcuts = bool(fast)
        self.functions = [code]
        self.transducer = transducer
        self.quotes = quotes
        # Gives the value of a call with these constants, or None to leave the call until it runs.
        self.fold: Callable[[list[Value]], Value] | None = None
        # The code for each number of arguments that has been used.
        self.entries: dict[int, Code] = {}
        self._defaulting: dict[int, Callable[[Value], Code]] = {}

    @property
    def label(self) -> str:
        return self.name

    @cached_property
    def arities(self) -> list[Arity]:
        return list(map(Arity, self.functions))

    @property
    def usage(self) -> list[str]:
        spellings = sorted((names for arity in self.arities for names in arity.spellings()), key=len)
        return [f"({' '.join([self.name, *names])})" for names in spellings]

    @cached_property
    def may_change(self) -> bool:
        return IN_PLACE and any(shortcut.in_place for shortcut in self.fast)

    def renamed(self, name: str) -> "Builtin":
        """The same function, whose errors give another name."""
        other = Builtin([name], self.code, self.fast, self.transducer, self.quotes)
        other.functions = self.functions
        return other

    def shortcuts(self, count: int) -> list[Shortcut]:
        return [shortcut for shortcut in self.fast if len(shortcut.needs) == count]

    def gives(self, count: int) -> Kinds:
        """What any call with this many arguments gives, by the annotation of the function that takes them."""
        arity = self._arity(count)
        if arity is None or count == self.transducer:
            return ANY
        return _RETURNED_KINDS.get(arity.function.__annotations__.get("return"), ANY)

    def _arity(self, count: int) -> Arity | None:
        return next((arity for arity in self.arities if arity.takes(count)), None)

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        if code := self.entries.get(count):
            return code
        if count == self.transducer:
            return lambda rt, *arguments: Transducer(self, arguments)
        arity = self._arity(count)
        if arity is None:
            given = f"{count} argument{'' if count == 1 else 's'}"
            return refusing(
                "arity_error", f"{self.name} cannot take {given}. Write {' or '.join(self.usage)}."
            )
        count = min(count, _SPELLED_OUT + 1)
        return self.entries.get(count) or self.entries.setdefault(count, self._build_entry(arity, count))

    def entry_with_default(self, count: int, default: Value) -> Code | None:
        """An entry that takes a nil first argument for `default`, if the builtin has shortcuts."""
        if not self.fast or not 0 < count <= _SPELLED_OUT:
            return None
        if count not in self._defaulting:
            arity = self._arity(count)
            if arity is None or count == self.transducer:
                return None
            self._defaulting[count] = self._build_entry(arity, count, with_default=True)
        return self._defaulting[count](default)

    def _build_entry(self, arity: Arity, count: int, with_default: bool = False) -> Callable[..., Any]:
        """Write the checks for this many arguments as one function: a loop over them costs several calls.

        `with_default`, it gives a function that takes the default, and makes the entry.
        """
        names = [f"a{index}" for index in range(count if count <= _SPELLED_OUT else len(arity.fixed))]
        params = {name: arity.param(index) for index, name in enumerate(names)}
        templates = [(name, param.check) for name, param in params.items()]
        templates += [(name, param.prepare) for name, param in params.items()]
        templates += [(name, param.charge) for name, param in params.items()]
        # `calls` is how often a function argument will be called: the length of the collection, if any.
        steps = ["calls = 1"]
        for name, template in templates:
            steps += template.format(name).splitlines()
        if count > _SPELLED_OUT:
            rest = arity.param(len(names))
            each = "\n".join([rest.check, rest.prepare, rest.charge]).format("x").strip().splitlines()
            if each:
                steps += ["given = more", "more = []", "for x in rt.pace(list(given)):"]
                steps += [f" {line}" for line in [*each, "more.append(x)"] if line]
            else:
                steps.append("rt.charge(len(more))")
            names.append("*more")
        every = self.shortcuts(count) if count <= _SPELLED_OUT else []
        shortcuts = [shortcut for shortcut in every if IN_PLACE or not shortcut.in_place]
        branches = expand(shortcuts, [Operand(name) for name in names])
        signature = ", ".join(["rt", *names])
        opening = [f" {line}" for line in owning("a0") if any(shortcut.in_place for shortcut in shortcuts)]
        if with_default:
            opening.append(" if a0 is None: a0 = default")
        opening += [f" if {branch.condition or True}: return {branch.result}" for branch in branches]
        variant = _LAZY_VARIANTS.get(self.name)
        if variant and variant is not self and variant._arity(count):
            opening.append(f" if type({names[-1]}) is LazySeq: return lazy(rt, {count})({signature})")
        lines = [
            f"def entry({signature}):",
            *opening,
            " try:",
            *(f"  {step}" for step in steps),
            f"  return code({signature})",
            " except Exception as error:",
            "  failure = named(error)",
            " raise failure",
        ]
        if with_default:
            lines = ["def make(default):", *(f" {line}" for line in lines), " return entry"]
        scope = NAMES | _HELPERS
        scope.update(code=arity.function, named=self._named, lazy=variant and variant.entry)
        exec(compile("\n".join(lines), f"<builtin {self.name}>", "exec"), scope)
        return scope["make" if with_default else "entry"]

    def _named(self, cause: Exception) -> LispError:
        error = as_lisp_error(cause)
        if error.wants_subject:
            error.wants_subject = False
            error.reword(before=f"{self.name} ")
        return error


class Transducer(Function):
    """A sequence function that waits for its collection, as `(map inc)` does.

    Clojure applies a transducer to a reducing function. Here it is applied to a list of steps and adds
    itself at the front, so `comp` composes transducers in the same order, and the steps then run eagerly.
    """

    __slots__ = ("arguments", "builtin")

    def __init__(self, builtin: Builtin, arguments: tuple[Value, ...]) -> None:
        self.builtin = builtin
        self.arguments = arguments

    @property
    def label(self) -> str:
        return f"{self.builtin.name} without its collection"

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        def add(rt: Runtime, *later: Value) -> Value:
            if count != 1 or type(later[0]) is not tuple:
                advice = "Give it a collection, or use it with into, sequence or transduce."
                raise LispError("type_error", f"This is {self.label}, a transducer. {advice}")
            rt.charge(len(later[0]))
            return self, *later[0]

        return add


def transduced(rt: Runtime, transducer: Value, coll: Value) -> Value:
    steps = caller(rt, transducer, 1)(rt, ()) if isinstance(transducer, Function) else None
    if type(steps) is not tuple:
        raise wrong("a transducer such as (map f), or a comp of them", transducer)
    for step in steps:
        coll = step.builtin.entry(rt, len(step.arguments) + 1)(rt, *step.arguments, coll)
    return coll


# Every spelling of every builtin, constant and special form.
BUILTINS: dict[str, Builtin] = {}
NAMES["BUILTINS"] = BUILTINS
CONSTANTS: dict[str, Value] = {}
SPECIAL_FORMS: dict[str, Any] = {}
_LAZY_VARIANTS: dict[str, Builtin] = {}


def builtin(
    names: str, *fast: Shortcut, transducer: int | None = None, quotes: bool = False
) -> Callable[[F], F]:
    """Declare a builtin under `names`, of which the first is its own. Declare it again to add an arity.

    With `transducer` arguments it gives a transducer. With `quotes`, a bare name as its argument is text.
    """

    def declare(function: F) -> F:
        spelled = names.split()
        if spelled[0] in BUILTINS:
            BUILTINS[spelled[0]].functions.append(function)
        else:
            BUILTINS.update(dict.fromkeys(spelled, Builtin(spelled, function, fast, transducer, quotes)))
        return function

    return declare


def lazily(name: str) -> Callable[[F], F]:
    """Declare what an arity of the builtin `name` does when its last argument is a lazy sequence."""

    def declare(function: F) -> F:
        if name in _LAZY_VARIANTS:
            _LAZY_VARIANTS[name].functions.append(function)
        else:
            _LAZY_VARIANTS[name] = Builtin([name], function, (), None, False)
        return function

    return declare


def documented(function: F, doc: str) -> F:
    """For builtins that are made in a loop, and so have no docstring of their own."""
    function.__doc__ = doc
    return function


def truthy(value: Value) -> bool:
    return value is not None and value is not False
