"""The table of Java's classes: their constants, static methods and instance methods.

A member is a row from a signature, such as `plusDays(int)`, to a Python function. An instance method's
function gets the receiver first. A call finds its row by the types of its arguments, once for each
combination of them.

A function whose first parameter is named `rt` gets the runtime too, and must pay for long text and for what
it allocates. Any other function must take a short, bounded time.
"""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from functools import cache, partial
from importlib import import_module
from inspect import cleandoc
from typing import Any, NamedTuple

from ..errors import LispError, fault
from ..runtime.budgets import Runtime
from ..runtime.memory import MARK
from ..values.types import ABSENT, Code, Value
from .declare import CONSTANTS, Builtin, Documented, whole_number
from .kinds import ANY, Kinds

Rows = Mapping[str, Callable[..., Value]]

# The Python types of each name that a signature may use. `Object` stands for any value.
TYPES: dict[str, frozenset[type]] = {
    "int": frozenset({int, float, Decimal}),
    "boolean": frozenset({bool}),
}
_PACKAGES = tuple(f"java.{name}." for name in ("io", "lang", "math", "net", "nio", "text", "time", "util"))
_PACKAGES += ("clojure.lang.",)
# Classes are declared on first use, so that other programs do not wait for them. These take the longest.
_DEFERRED = frozenset(
    """ChronoField ChronoUnit Clock Date DateTimeFormatter DateTimeFormatterBuilder DayOfWeek Duration
    FormatStyle Instant IsoFields LocalDate LocalDateTime LocalTime Locale Month MonthDay OffsetDateTime
    Period ResolverStyle TemporalAdjusters TextStyle TimeUnit WeekFields Year YearMonth ZoneId ZoneOffset
    ZonedDateTime""".split()  # noqa: SIM905
)


class Overload(NamedTuple):
    """One row. The parameters of an instance method start with its class."""

    parameters: tuple[str, ...]
    function: Callable[..., Value]

    @property
    def rest(self) -> None:
        """No row takes any number of arguments."""

    def takes(self, count: int) -> bool:
        return count == len(self.parameters)

    def accepts(self, kinds: tuple[type, ...]) -> bool:
        return self.takes(len(kinds)) and all(map(_is_a, kinds, self.parameters))

    @property
    def wants_runtime(self) -> bool:
        code = getattr(self.function, "__code__", None)
        return code is not None and code.co_varnames[:1] == ("rt",)


def _is_a(kind: type, name: str) -> bool:
    return name == "Object" or kind in TYPES[name]


class JavaMember(Builtin):
    """A static method, or the instance methods of one name in every class."""

    def __init__(self, name: str) -> None:
        super().__init__([name], self._call, (), None, False)
        self.overloads: list[Overload] = []
        # What has been chosen: by the number of the arguments, and then by the type of each in turn.
        self._chosen: dict[int, dict[Any, Any]] = {}

    @property
    def arities(self) -> list[Overload]:  # type: ignore[override]
        """Those declared so far. Call `all_classes` before concluding that none fits."""
        return self.overloads

    def gives(self, count: int) -> Kinds:
        return ANY

    @property
    def usage(self) -> list[str]:
        return self._spelled(self.overloads)

    def _spelled(self, overloads: Iterable[Overload]) -> list[str]:
        return [f"({' '.join([self.name, *overload.parameters])})" for overload in overloads]

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        if count not in self.entries:
            if not any(overload.takes(count) for overload in self.overloads):
                return self._call
            self.entries[count] = _entry_maker(count)(
                self._chosen.setdefault(count, {}), self._call, self._named
            )
        return self.entries[count]

    def _call(self, rt: Runtime, *arguments: Value) -> Value:
        """A call with types that have not been met before."""
        kinds = tuple(map(type, arguments))
        overload = next((overload for overload in self.overloads if overload.accepts(kinds)), None)
        if overload is None:
            raise self._named(self._mismatch(arguments))
        inexact = [
            at for at, name in enumerate(overload.parameters) if name == "int" and kinds[at] is not int
        ]
        if inexact:
            choice = partial(self._call_with_integers, inexact), True
        else:
            choice = overload.function, overload.wants_runtime
        *path, last = kinds or [None]
        table = self._chosen.setdefault(len(kinds), {})
        for step in path:
            table = table.setdefault(step, {})
        table[last] = choice
        return self.entry(rt, len(arguments))(rt, *arguments)

    def _call_with_integers(self, positions: list[int], rt: Runtime, *arguments: Value) -> Value:
        """Division gives floats, so a parameter for an integer takes them, as a position does."""
        exact = list(arguments)
        for position in positions:
            exact[position] = whole_number(rt, exact[position])
        return self.entry(rt, len(exact))(rt, *exact)

    def _mismatch(self, arguments: tuple[Value, ...]) -> LispError:
        all_classes()
        fitting = self.overloads
        if self.name.startswith(".") and arguments:
            receiver = arguments[0]
            fitting = [overload for overload in fitting if _is_a(type(receiver), overload.parameters[0])]
            if not fitting:
                owners = ", ".join(dict.fromkeys(overload.parameters[0] for overload in self.overloads))
                advice = " Parse the text first." if type(receiver) is str else ""
                message = f"is a method of {owners}, but got {{}}.{advice}"
                return fault(message, receiver, reason="java_type_error")
        usage = " or ".join(self._spelled(fitting[:8]))
        count = len(arguments)
        if not any(overload.takes(count) for overload in fitting):
            given = f"{count} argument{'' if count == 1 else 's'}"
            return fault(f"cannot take {given}. Write {usage}.", reason="arity_error")
        given = " and ".join(["{}"] * count)
        return fault(f"cannot take {given}. Write {usage}.", *arguments, reason="java_type_error")


_ENTRY = """
def make(chosen, first_call, named):
    def entry(rt, {names}):
        try:
            code, wants_runtime = chosen{path}
        except KeyError:
            code = first_call
            wants_runtime = True
        try:
            return code(rt, {names}) if wants_runtime else code({names})
        except Exception as error:
            failure = named(error)
        raise failure
    return entry
"""


@cache
def _entry_maker(count: int) -> Callable[..., Code]:
    """Spell the arguments out: gathering them and their types in loops would double the cost of a call."""
    names = [f"a{index}" for index in range(count)]
    path = "".join(f"[type({name})]" for name in names) or "[None]"
    source = _ENTRY.format(names=", ".join(names), path=path)
    scope: dict[str, Any] = {MARK: True}
    exec(compile(source, "<java member>", "exec"), scope)
    return scope["make"]


class JavaClass(Documented):
    """Declares a class. `types` are those of its instances, and `doc` ends with examples, as a builtin's."""

    def __init__(self, name: str, types: Iterable[type], doc: str) -> None:
        self.names = [name]
        self._text = cleandoc(doc)
        self.constants: dict[str, Value] = {}
        self.statics: dict[str, JavaMember] = {}
        self.methods: dict[str, JavaMember] = {}
        TYPES[name] = frozenset(types)
        CLASSES[name] = self

    def add_statics(self, rows: Rows) -> None:
        """A constructor is the static method `new`."""
        for signature, function in rows.items():
            name, parameters = _read_signature(signature)
            if name not in self.statics:
                self.statics[name] = JavaMember(f"{self.name}." if name == "new" else f"{self.name}/{name}")
            self.statics[name].overloads.append(Overload(parameters, function))

    def add_methods(self, rows: Rows) -> None:
        for signature, function in rows.items():
            name, parameters = _read_signature(signature)
            if name not in METHODS:
                METHODS[name] = JavaMember(f".{name}")
            self.methods[name] = METHODS[name]
            self.methods[name].overloads.append(Overload((self.name, *parameters), function))

    @property
    def members(self) -> dict[str, str]:
        """The names of each kind of member that it has."""
        groups = {
            "Constants": list(self.constants),
            "Static": sorted(self.statics),
            "Methods": [f".{name}" for name in sorted(self.methods)],
        }
        return {title: " ".join(names) for title, names in groups.items() if names}

    @property
    def usage(self) -> list[str]:
        return [f"{title}: {names}" for title, names in self.members.items()]

    @property
    def _docstring(self) -> str:
        return self._text


def _read_signature(signature: str) -> tuple[str, tuple[str, ...]]:
    name, _, parameters = signature.removesuffix(")").partition("(")
    return name, tuple(parameters.split(", ")) if parameters else ()


CLASSES: dict[str, JavaClass] = {}
METHODS: dict[str, JavaMember] = {}


@cache
def _everyday_classes() -> dict[str, JavaClass]:
    import_module(".java_lang", __package__)
    return CLASSES


@cache
def all_classes() -> dict[str, JavaClass]:
    _everyday_classes()
    import_module(".dates", __package__)
    return CLASSES


def short_name(name: str) -> str:
    """A class's name without its package."""
    is_ours = name.startswith(_PACKAGES)
    return (name.rpartition(".")[2] if is_ours else "") or name


def find_class(name: str) -> JavaClass | None:
    name = short_name(name)
    if not name[:1].isupper():
        return None
    return (all_classes() if name in _DEFERRED else _everyday_classes()).get(name)


def find_member(text: str) -> Value:
    """What `.method`, `Class/member` or `Class.` names, or ABSENT."""
    if text.startswith("."):
        _everyday_classes()
        if text[1:] not in METHODS:
            all_classes()
        return METHODS.get(text[1:], ABSENT)
    owner, _, name = text.partition("/")
    if text.endswith("."):
        owner = text[:-1]
        name = "new"
    found = find_class(owner)
    if found is None:
        return ABSENT
    return found.statics.get(name) or found.constants.get(name, ABSENT)


def all_members() -> dict[str, JavaMember]:
    """Every static and instance method, by its name in a program."""
    statics = [member for owner in all_classes().values() for member in owner.statics.values()]
    return {member.name: member for member in [*statics, *METHODS.values()]}


def is_constant(text: str) -> bool:
    owner, _, name = text.partition("/")
    found = find_class(owner)
    return f"{short_name(owner)}/{name}" in CONSTANTS or (found is not None and name in found.constants)


def java_documentation(name: str) -> list[str]:
    """The lines that `doc` prints for a class or a method. There are none for any other name."""
    owner = all_classes().get(short_name(name))
    if owner is not None:
        return [owner.doc, *owner.usage, *owner.examples]
    member = find_member(name)
    return member.usage if isinstance(member, JavaMember) else []
