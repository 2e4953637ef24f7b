"""Compiling one component into its definitions."""

import hashlib
from collections.abc import Collection
from inspect import cleandoc
from time import thread_time
from typing import Any, NamedTuple

from ..errors import LispError, Site, Source, as_lisp_error
from ..hints import one_of
from ..library import BUILTINS
from ..limits import Limits
from ..runtime.budgets import Runtime
from ..syntax.reader import ListForm, MapForm, Name
from ..values.access import caller
from ..values.maps import lookup
from ..values.settling import settled
from ..values.types import ABSENT, Code, ComponentOwner, Delay, Function, Keyword, Returned, Value, keyword
from . import preflight
from .analyzer import Analyzer
from .builder import NodeBuilder
from .forms.defining import split_definition
from .forms.functions import function
from .forms.quoting import quoted
from .names import RESERVED_NAMESPACES, Names, defined_name
from .nodes import FAULTY, Const, Node, Primitive, Role
from .observing import CallObserver, ObservedFunction
from .problems import as_one, offset_of
from .program import read_source
from .signatures import Signature, parse_signature, parse_type
from .survey import Survey

_LIMITS = Limits(source_bytes=4_000_000)
_CONTRACT_ERROR = "prelude_contract_error"
_CHOICES = {"visibility": ("prompt", "discoverable"), "effect": ("read", "write", "unknown")}


class Component(NamedTuple):
    id: str
    source: str
    dependencies: Collection[str] = ()
    # How errors name the source.
    file: str | None = None

    @property
    def source_hash(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()


class Export:
    """One definition of a component. `tools` covers what it reaches through other definitions too."""

    def __init__(self, namespace: str, name: str, component_id: str) -> None:
        self.ref = f"{namespace}/{name}"
        self.namespace = namespace
        self.name = name
        self.component_id = component_id
        self.value: Value = ABSENT
        self.public = True
        self.kind = "constant"
        self.doc = ""
        self.source = ""
        self.visibility = "prompt"
        self.effect = "unknown"
        self.signature: str | None = None
        self.usage: list[str] = [self.ref]
        self.params: list[str] = []
        # For each arity, its number of fixed parameters and whether it takes more.
        self.arities: list[tuple[int, bool]] = []
        self.uses: set[str] = set()
        # Whether it is public, or used by something that is.
        self.reachable = False
        self.tool_sites: dict[str, Site] = {}
        # The tool that this export calls itself, when it reaches no other.
        self.wrapped_tool: str | None = None

    @property
    def tools(self) -> Collection[str]:
        return self.tool_sites.keys()


class Signed(Function):
    """A function whose arguments and results are checked against its signature."""

    __slots__ = ("function", "ref", "signature")

    def __init__(self, ref: str, function: Value, signature: Signature) -> None:
        self.ref = ref
        self.function = function
        self.signature = signature

    @property
    def label(self) -> str:
        return self.ref

    @property
    def templates(self) -> Any:
        return getattr(self.function, "templates", None)

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        code = caller(rt, self.function, count, calls)
        (params, result) = self.signature
        if count != len(params):
            return code

        def checked(rt: Runtime, *arguments: Value) -> Value:
            for (name, kind), argument in zip(params.items(), arguments):
                kind.check(rt, argument, self.ref, name, _CONTRACT_ERROR)
            try:
                value = code(rt, *arguments)
            except Returned as returned:
                result.check(rt, returned.value, self.ref, "the result", _CONTRACT_ERROR)
                raise
            result.check(rt, value, self.ref, "the result", _CONTRACT_ERROR)
            return value

        return checked


class _ComponentNames(Names):
    """A component sees its own definitions, and the exports of the components that it declares."""

    def __init__(self, component: Component, compiled: dict[str, Export], forms: list[Any]) -> None:
        needed = component.dependencies
        super().__init__(
            {r: e for r, e in compiled.items() if e.public and e.component_id in needed}, (), forms
        )
        self.component = component
        self.compiled = compiled
        # Whether a component before this one has a problem.
        self.is_unsound = False
        self.observer: CallObserver | None = None
        self.definitions: dict[str, Export] = {}

    def hides(self, text: str) -> bool:
        return text in self.defined

    def define(self, an: NodeBuilder, name: Name) -> None:
        raise an.error(
            "invalid_form", "A component is frozen, so it defines names only at its top level.", name
        )

    def own(self, an: NodeBuilder, name: Name) -> Node | None:
        text = name.text.removeprefix(f"{self.namespace}/")
        export = self.definitions.get(text)
        # As in Clojure, a name means the builtin until the component has defined it.
        if export is None or (text not in self.defined and text == name.text and text in BUILTINS):
            return None
        self.used.add(export.ref)
        self.meanings.append((name.text, export.ref))
        if export.value is not ABSENT:
            return Const(export.value)

        def read(rt: Runtime) -> Value:
            if export.value is ABSENT:
                raise LispError("unbound_var", f"{text} is used before its definition. Move that up.")
            return export.value

        return an.op(Primitive(read, role=Role.EXPORT, subject=export.ref), at=name)

    def export(self, an: NodeBuilder, name: Name, ref: str) -> Node:
        self.used.add(ref)
        value = self.exports[ref].value
        return FAULTY if value is ABSENT else Const(value)

    def candidates(self) -> list[str]:
        return list(self.definitions)

    def unknown(self, an: NodeBuilder, name: Name, text: str, space: str, call: ListForm | None) -> LispError:
        if (export := self.compiled.get(text)) is None:
            error = super().unknown(an, name, text, space, call)
            if error.message.startswith("There is no namespace"):
                owner = self.component.id
                error.reword(
                    after=f" If it is yours, list it as a component, and in any dependencies of {owner}."
                )
            return error
        if not export.public:
            return an.error("unbound_var", f"{text} is private to its component.", name)
        message = f"{text} is in {export.component_id}. Add that to the dependencies of {self.component.id}."
        return an.error("undeclared_dependency", message, name)


def compile_component(
    component: Component,
    compiled: dict[str, Export],
    owners: dict[str, str],
    problems: list[LispError],
    observer: CallObserver | None = None,
) -> tuple[str, str, list[Export]]:
    """A component's namespace, its docstring and its definitions. `owners` has the namespaces taken.

    What is wrong with a definition is added to `problems`, and the rest are compiled even so.
    """
    source = Source(component.file or component.id, component.source)
    forms = read_source(source, _LIMITS)
    names = _ComponentNames(component, compiled, forms)
    names.is_unsound = bool(problems)
    names.observer = observer
    an = Analyzer(source, names, _LIMITS, thread_time())
    if not forms or _head(forms[0]) != "ns":
        raise an.error("invalid_form", f"A component starts with its namespace, as in (ns {component.id}).")
    header = forms[0]
    an.form(header)
    if an.problems:
        raise as_one(an.problems)
    space = names.namespace = header[1].text
    if space in RESERVED_NAMESPACES or space in owners or "/" in space:
        taken = f"is taken by {owners[space]}" if space in owners else "is reserved"
        raise an.error("invalid_form", f"The namespace {space} {taken}. Choose another name.", header[1])
    meta = next((part for part in header[2:] if type(part) is MapForm), None)
    visibility = _choice(an, meta, "visibility") or "prompt"

    for form in forms[1:]:
        if name := defined_name(form):
            if name in names.definitions:
                raise an.error("invalid_form", f"{name} is defined twice in {space}. Keep one.", form)
            names.definitions[name] = Export(space, name, component.id)
    bodies: dict[Node, Export | None] = {}
    for form in forms[1:]:
        try:
            bodies[_top_level(an, names, form, visibility)] = names.definitions.get(defined_name(form) or "")
        except LispError as problem:
            an.note(problem, form)
            an.return_to_top()
    exports = {export.ref: export for export in names.definitions.values()}
    public = {body for body, export in bodies.items() if export and export.public}
    found = preflight.survey(Survey(source, exports), bodies, public)
    problems += sorted([*an.problems, *preflight.wrong_calls(found, ())], key=offset_of)
    definitions = list(names.definitions.values())
    _spread_tools(definitions, compiled)
    return space, next((cleandoc(part) for part in header[2:] if type(part) is str), ""), definitions


def _top_level(an: Analyzer, names: _ComponentNames, form: Any, visibility: str) -> Node:
    if defined_name(form):
        return _define(an, names, form, visibility)
    if _head(form) in ("comment", "declare", "require"):
        return an.form(form)
    raise an.error("invalid_form", "After its ns, a component holds only def, defn and defn-.", form)


def _head(form: Any) -> str | None:
    return form[0].text if type(form) is ListForm and form and type(form[0]) is Name else None


def _define(an: Analyzer, names: _ComponentNames, form: ListForm, visibility: str) -> Node:
    an.at = form.at
    if len(form) < 3:
        raise an.misuse(form, "needs more than a name", "invalid_arity")
    name, doc, meta, parts = split_definition(an, form)
    export = names.definitions[name.text]
    names.used = export.uses
    names.tools = {}
    tags = [quoted(an, tag) for tag in getattr(name, "meta", ())]
    hidden = keyword("private") in tags or any(lookup(tag, "private") for tag in tags)
    export.public = _head(form) != "defn-" and not hidden and not lookup(quoted(an, meta), "private")
    export.doc = cleandoc(doc)
    export.source = an.source.text[form.at : form.end]
    export.visibility = _choice(an, meta, "visibility") or visibility
    export.effect = _choice(an, meta, "effect") or "unknown"

    is_function = "defn" in form[0].text
    if is_function:
        names.defined.add(name.text)
    node = function(an, form, export.ref, parts, export.doc) if is_function else an.form(parts[0])
    names.defined.add(name.text)
    export.tool_sites = {tool: (an.source, at.at, None) for tool, at in names.tools.items()}
    if (an.problems or names.is_unsound) and not is_function:
        return node  # it may need a definition that cannot run
    rt = Runtime(_LIMITS)
    rt.shared.makes_constants = True
    rt.owner = rt.keeper = ComponentOwner()
    try:
        value = node.run([rt, *(None,) * an.scope.size])
        value = settled(rt, value)
    except Returned:
        raise an.error("invalid_form", "return cannot end the definition of a constant.", form) from None
    except Exception as error:
        raise as_lisp_error(error).passed(an.site(form)) from None
    if any(type(cell) is not Delay for cell in rt.shared.cells):
        message = (
            "A constant cannot change the atom of another definition. Give the atom its whole first value."
        )
        raise an.error("invalid_form", message, form)
    if isinstance(value, Function):
        export.kind = "function"
    if templates := getattr(value, "templates", None):
        export.params = templates[0].param_names
        export.usage = [f"({' '.join([export.ref, *template.param_names])})" for template in templates]
        export.arities = [(template.count - template.variadic, template.variadic) for template in templates]
    export.value = _under_contract(an, rt, export, value, meta)
    if names.observer and isinstance(export.value, Function):
        export.value = ObservedFunction(export.ref, export.value, names.observer)
    return node


def _under_contract(an: Analyzer, rt: Runtime, export: Export, value: Value, meta: MapForm | None) -> Value:
    word = "signature" if export.kind == "function" else "type"
    text = export.signature = lookup(quoted(an, meta), word)
    if text is None:
        return value
    try:
        if type(text) is not str:
            raise ValueError("it must be a string")
        if word == "type":
            parse_type(text).check(rt, value, export.ref, "its value", "invalid_signature")
            return value
        signature = parse_signature(text)
        if export.arities != [(len(signature.params), False)]:
            raise ValueError(
                f"its {len(signature.params)} parameters do not match {' or '.join(export.usage)}"
            )
    except ValueError as problem:
        raise an.error(
            "invalid_signature", f"The :{word} of {export.ref} is wrong: {problem}", meta
        ) from None
    except LispError as error:
        raise error.passed(an.site(meta)) from None
    return Signed(export.ref, value, signature)


def _choice(an: Analyzer, meta: MapForm | None, word: str) -> str | None:
    value = lookup(quoted(an, meta), word)
    if value is not None and (type(value) is not Keyword or value.name not in _CHOICES[word]):
        advice = one_of(str(value), (f":{choice}" for choice in _CHOICES[word]), "It is one of")
        raise an.error("invalid_form", f"This is not a :{word}.{advice}", meta)
    return value and value.name


def _spread_tools(definitions: list[Export], compiled: dict[str, Export]) -> None:
    """Give each definition the tools, and any write effect, of all that it reaches."""
    known = compiled | {export.ref: export for export in definitions}
    direct = {export.ref: dict(export.tool_sites) for export in definitions}
    for export in definitions:
        seen = {export.ref}
        pending = [export]
        own_tools = set()
        while pending:
            reached = pending.pop()
            own_tools.update(direct.get(reached.ref, ()))
            export.tool_sites = reached.tool_sites | export.tool_sites
            if reached.effect == "write":
                export.effect = "write"
            if reached.ref in direct:
                reached.reachable |= export.public
                pending += (known[ref] for ref in reached.uses - seen)
                seen |= reached.uses
        if len(export.tool_sites) == 1 and own_tools:
            (export.wrapped_tool,) = own_tools
