"""The saved forms of functions."""

from collections.abc import Mapping
from typing import Any

from ..compiler.exports import Signed
from ..compiler.functions import Closure, Overloads
from ..compiler.lazy_loops import LoopBody
from ..compiler.observing import ObservedFunction
from ..compiler.origins import REMAINING, Origin
from ..compiler.scope import Boxed
from ..library import BUILTINS
from ..library.classes import JavaMember, find_member
from ..library.combinators import Combined, Planned
from ..library.declare import CONSTANTS, Builtin, Transducer
from ..library.exceptions import find_constructor
from ..library.strict import StrictBuiltin, strict_versions
from ..runtime.tools import ToolCaller
from ..values.types import ABSENT, LazySeq, Value
from .code import ClosureMaker, FunctionCode
from .kinds import Loading, SavedForm, Saving, UnfitPart, loads, saves, unsaveable

_COMBINATORS = frozenset(
    "comp comparator completing constantly every-pred fnil juxt memoize partial some-fn".split()  # noqa: SIM905
)

saves(Builtin, JavaMember)(lambda saving, builtin: SavedForm("builtin", [builtin.name]))
saves(StrictBuiltin)(lambda saving, builtin: SavedForm("throwing-builtin", [builtin.name]))
saves(ToolCaller)(lambda saving, caller: SavedForm("tool", [caller.name]))
saves(Transducer)(lambda saving, step: SavedForm("transducer", [step.builtin, *step.arguments]))


@loads("builtin")
def named(loading: Loading, name: str) -> Value:
    """A function or constant of the language or of a Java class."""
    if name in BUILTINS or name in CONSTANTS:
        return BUILTINS.get(name) or CONSTANTS[name]
    found = find_constructor(name) or find_member(name)
    if found is ABSENT:
        raise UnfitPart(f"names {name[:80]!r}, which the language does not have")
    return found


@loads("throwing-builtin")
def _throwing_builtin(loading: Loading, name: str) -> Value:
    builtin = named(loading, name)
    return strict_versions().get(builtin, builtin) if type(builtin) is Builtin else builtin


@loads("tool")
def _tool(loading: Loading, name: str) -> ToolCaller:
    return ToolCaller(name)


@loads("transducer")
def _transducer(loading: Loading, builtin: Builtin, *arguments: Value) -> Transducer:
    if builtin.transducer != len(arguments):
        raise UnfitPart("has the wrong number of parts")
    return Transducer(builtin, arguments)


@saves(Combined, Planned)
def _save_combined(saving: Saving, function: Any) -> SavedForm:
    combined = function.combined if type(function) is Planned else function
    return _as_export(saving, function) or SavedForm("combined", [combined.name, *combined.parts])


@loads("combined")
def _combined(loading: Loading, name: str, *parts: Value) -> Value:
    """None of these calls its arguments."""
    if name not in _COMBINATORS:
        raise UnfitPart("names no function that combines others")
    return BUILTINS[name].entry(loading.rt, len(parts))(loading.rt, *parts)


def _as_export(saving: Saving, function: Value) -> SavedForm | None:
    """A component's function is saved by name, and so follows the component when that changes."""
    ref = saving.exports.get(id(function))
    return None if ref is None else SavedForm("component", [ref])


@loads("component")
def component_value(loading: Loading, ref: str) -> Value:
    if loading.bundle is None or ref not in loading.bundle.definitions:
        raise UnfitPart(f"needs {ref[:80]!r}, which none of the components here defines")
    return loading.bundle.definitions[ref].value


@saves(Signed)
def _save_signed(saving: Saving, function: Signed) -> SavedForm:
    return _as_export(saving, function) or SavedForm("component", [function.ref])


@saves(ObservedFunction)
def _save_observed(saving: Saving, function: ObservedFunction) -> SavedForm:
    """Only a component's: the REPL, which observes a session's own functions too, saves none."""
    return SavedForm("component", [function.ref])


@saves(Overloads)
def _save_overloads(saving: Saving, function: Overloads) -> SavedForm:
    return _as_export(saving, function) or SavedForm("arities", function.closures)


@loads("arities")
def _overloads(loading: Loading, first: Closure, *others: Closure) -> Overloads:
    return Overloads((first, *others))


@saves(Closure)
def _save_closure(saving: Saving, closure: Closure) -> SavedForm:
    template = closure.template
    by_slot = dict(enumerate(closure.captured, -len(closure.captured)))
    captured = _by_name(template.origin, by_slot)
    return _as_export(saving, closure) or _function(
        saving, template.origin, template.name, template.doc, captured
    )


@saves(LoopBody)
def _save_loop_body(saving: Saving, body: LoopBody) -> SavedForm:
    return loop_function(saving, body)


def loop_function(saving: Saving, body: LoopBody, remaining: LazySeq | None = None) -> SavedForm:
    """The body as a function of the item, or as one that goes on with what is `remaining` of a `for`."""
    origin = body.loop.origin
    if origin is None:
        raise unsaveable(body)
    captured = _by_name(origin, body.captured)
    if remaining is not None:
        captured[REMAINING] = remaining
    return _function(saving, origin, "fn", "", captured)


def _by_name(origin: Origin, by_slot: Mapping[int, Value]) -> dict[str, Value]:
    captured = {}
    for name, local in origin.locals().items():
        if local.slot in by_slot:
            value = by_slot[local.slot]
            captured[name] = value[0] if type(local) is Boxed else value
    return captured


def _function(saving: Saving, origin: Origin, name: str, doc: str, captured: dict[str, Value]) -> SavedForm:
    if id(origin) not in saving.codes:
        saving.codes[id(origin)] = FunctionCode(origin, name, doc, list(captured))
    return SavedForm("fn", [saving.codes[id(origin)], *captured.values()])


@loads("fn", blank=lambda: Closure.__new__(Closure))
def _closure(loading: Loading, blank: Closure, maker: ClosureMaker, *captured: Value) -> None:
    made = maker.closure(loading.rt, captured)
    Closure.__init__(blank, made.template, made.captured)
