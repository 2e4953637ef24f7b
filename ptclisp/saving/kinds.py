"""How a kind of value declares its saved form: a name, and the values that it is made of.

Names and parts are the format. A released one keeps its meaning, whatever becomes of the classes behind it.
"""

from collections.abc import Callable, Iterator, Sequence
from inspect import Parameter, signature
from types import UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from ..errors import LispError
from ..limits import Limits
from ..runtime.budgets import Runtime
from ..runtime.evaluation import State
from ..values.printer import kind_of
from ..values.types import SCALARS, Cell, Opaque, Value

F = TypeVar("F", bound=Callable[..., Any])

# How many items of collections that share their storage are written out, before they share it in the text.
_COPIED_ITEMS = 100_000


class SavedForm(NamedTuple):
    """A part may be a value, or a `SavedForm` of its own."""

    kind: str
    parts: Sequence[Any] = ()


class Saving:
    """What the savers of one state share."""

    def __init__(self, state: State, bundle: Any) -> None:
        self.state = state
        self.bundle = bundle
        self.copies_left = _COPIED_ITEMS
        # The name of each of the bundle's values, by its id.
        definitions = bundle.definitions if bundle else {}
        self.exports: dict[int, str] = {}
        for ref, export in definitions.items():
            self.exports.setdefault(id(export.value), ref)
        # One entry serves all the closures of a function, and all the copies of an exception.
        self.codes: dict[int, Any] = {}
        self.identities: dict[object, SavedForm] = {}
        # Where each cell of the bundle is. Found on first need.
        self.component_cells: dict[Cell, SavedForm] | None = None

    def may_copy(self, count: int) -> bool:
        """A copy is plainer, and leaves out what the program can no longer see. Many would be quadratic."""
        if count > self.copies_left:
            return False
        self.copies_left -= count
        return True


class Loading:
    """What the loaders of one state share. `rt` has no tools, and pays for what is made."""

    def __init__(self, rt: Runtime, bundle: Any, limits: Limits) -> None:
        self.rt = rt
        self.bundle = bundle
        self.limits = limits
        # By the id of each form that was put together, how many forms it holds.
        self.form_sizes: dict[int, int] = {}
        self.compiled_nodes = 0
        self.has_lazy = False
        self.component_cells: dict[str, list[Cell]] = {}


class UnfitPart(Exception):
    """What is wrong with an entry of the text, as the end of a sentence about it."""


class Loader:
    """Makes a value from its parts, which must have the types that the function's parameters name.

    A kind that can be part of a cycle has a `blank`, which others may hold before the function fills it in.
    """

    def __init__(self, function: Callable[..., Any], blank: Callable[[], Any] | None, skipped: int) -> None:
        self.function = function
        self.blank = blank
        parameters = list(signature(function).parameters.values())[skipped:]
        self.fixed = [_types(p) for p in parameters if p.kind is not Parameter.VAR_POSITIONAL]
        self.rest = [_types(p) for p in parameters if p.kind is Parameter.VAR_POSITIONAL]

    def check(self, parts: list[Any]) -> None:
        count = len(self.fixed)
        if len(parts) < count or (len(parts) > count and not self.rest):
            raise UnfitPart("has the wrong number of parts")
        for part, types in zip(parts, self.fixed):
            _require({type(part)}, types)
        if self.rest:
            _require(set(map(type, parts[count:])), self.rest[0])


def _types(parameter: Parameter) -> frozenset[type] | None:
    """None stands for any value of a program."""
    annotation = parameter.annotation
    if annotation is Value:
        return None
    if isinstance(annotation, UnionType):
        return frozenset(get_args(annotation))
    return frozenset([list if get_origin(annotation) in (list, Sequence) else annotation])


def _require(found: set[type], wanted: frozenset[type] | None) -> None:
    if not (found.isdisjoint(NOT_VALUES) if wanted is None else found <= wanted):
        raise UnfitPart("has a part of the wrong kind")


SAVERS: dict[type, Callable[[Saving, Any], SavedForm]] = {}
LOADERS: dict[str, Loader] = {}
# What entries are made into that no program may get hold of, such as a source.
NOT_VALUES: set[type] = set()


def saves(*types: type) -> Callable[[F], F]:
    def declare(function: F) -> F:
        SAVERS.update(dict.fromkeys(types, function))
        return function

    return declare


def loads(kind: str, blank: Callable[[], Any] | None = None) -> Callable[[F], F]:
    """The function takes the `Loading`, then the blank if there is one, and then the parts."""

    def declare(function: F) -> F:
        LOADERS[kind] = Loader(function, blank, skipped=2 if blank else 1)
        return function

    return declare


def saved_form(saving: Saving, value: Any) -> SavedForm:
    if type(value) is SavedForm:
        return value
    saver = SAVERS.get(type(value))
    if saver is None and isinstance(value, Opaque):
        saver = SAVERS[Opaque]
    if saver is None:
        raise unsaveable(value)
    return saver(saving, value)


def unsaveable(value: Value) -> LispError:
    return LispError("unsaveable", f"holds {kind_of(value)} that has no saved form")


def reachable(value: Value) -> Iterator[Any]:
    """All that a saved copy of the value is made of, in an order that is the same in every process."""
    saving = Saving(State(), None)
    seen = {id(value): value}
    pending = [value]
    for item in pending:
        yield item
        if type(item) in SCALARS:
            continue
        for part in saved_form(saving, item).parts:
            if id(part) not in seen:
                seen[id(part)] = part
                pending.append(part)
