"""What a Python callable says of itself: its named parameters, its result and its docstring."""

import functools
import inspect
import sys
import types
import typing
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ..values.types import SCALARS, Keyword, Value
from .frameworks import injection_mark

EMPTY = inspect.Parameter.empty
# An argument of up to this many characters is passed as it is, and counted as this many bytes.
SHORT = 1000
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_PLAIN_ANNOTATIONS = (str, int, float, bool, type(None))

if sys.version_info >= (3, 14):
    from annotationlib import Format

    # Annotations are evaluated when they are read, and one may name what only a type checker imports.
    _signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    _signature = inspect.signature


class Parameter(NamedTuple):
    # With a default of `Field(...)` moved into it.
    annotation: Any
    has_default: bool
    defaults_to_none: bool


class Parameters:
    """It is remembered for as long as its function lives, so it must not refer to the function."""

    def __init__(self, function: Callable[..., Any], schema: dict[str, Any] | None = None) -> None:
        """A `schema` describes the arguments of a function that takes any, and checks them itself."""
        self.schema = schema
        signature = _signature(function)
        definition = _definition(function)
        scope = _scope(definition)
        self.doc = _docstring(function, definition)
        self.title = getattr(definition, "__qualname__", type(function).__name__)
        self.result = _resolved(signature.return_annotation, scope)
        if inspect.isclass(definition):
            self.result = Any  # the annotation is that of `__init__`
        self.fixed = _fixed_keywords(function)
        self.named: dict[str, Parameter] = {}
        # The annotation of `**keywords`, if there is such a parameter.
        self.others: Any = EMPTY
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.POSITIONAL_ONLY and parameter.default is EMPTY:
                raise ValueError(f"{name} can only be given by position")
            if parameter.kind is parameter.VAR_KEYWORD:
                self.others = _resolved(parameter.annotation, scope)
            elif parameter.kind in _NAMED and name not in self.fixed:
                self.named[name] = _parameter(parameter, scope)
        # What a framework would fill, by its mark. A program neither sees nor gives these.
        marks = {name: injection_mark(each.annotation) for name, each in self.named.items()}
        self.injected = {name: mark for name, mark in marks.items() if mark is not None}
        self.optional = frozenset(name for name, each in self.named.items() if each.has_default)
        self.named = {name: each for name, each in self.named.items() if name not in self.injected}
        self.fixed |= frozenset(self.injected)
        # Arguments need no checker if each has one of the types listed for it, and none is missing.
        self.unchanged: dict[Any, frozenset[type]] = {
            name: _unchanged_types(each.annotation) for name, each in self.named.items()
        }
        self.required = frozenset(name for name, each in self.named.items() if not each.has_default)
        if self.others not in (EMPTY, Any) or schema is not None:
            # `**keywords` may stand for a record with required fields, so no call goes unchecked.
            self.unchanged["**"] = frozenset()
            self.required |= {"**"}
        self.is_plain = all(self.unchanged.values())
        # What `FunctionTool` builds from these on first use, kept here so that it lasts as long.
        self.checker: Any = None
        self.contract: Any = None
        self.result_schema: Any = EMPTY

    def simple_keywords(self, given: Value) -> dict[str, Any] | None:
        """A few numbers and short strings of the right types need only their Python names. Otherwise None."""
        if type(given) is not dict:
            return None
        unchanged = self.unchanged
        keywords = {}
        for key, value in given.items():
            name: Any = key.others[-1] if type(key) is Keyword else key
            kind = type(value)
            if kind not in unchanged.get(name, ()):
                if kind is not int or float not in unchanged.get(name, ()) or value.bit_length() > 53:
                    return None
                value = float(value)
            elif kind is str and len(value) > SHORT:
                return None
            keywords[name] = value
        count = len(keywords)
        is_complete = count == len(unchanged) or keywords.keys() >= self.required
        return keywords if is_complete and count == len(given) else None


_known: "weakref.WeakKeyDictionary[Any, dict[Any, Parameters]]" = weakref.WeakKeyDictionary()


def parameters_of(function: Callable[..., Any]) -> Parameters:
    """Reading a signature takes longer than a short program, so it is done once for each function."""
    if not callable(function):
        raise TypeError(f"A tool is a function, not {type(function).__name__}.")
    owner, binding = _unbound(function)
    bindings = {}
    # Objects that are equal may still differ in their signatures.
    if type(owner).__hash__ is object.__hash__:
        with suppress(TypeError):  # it takes no weak reference
            bindings = _known.get(owner) or _known.setdefault(owner, {})
    if binding not in bindings:
        try:
            bindings[binding] = Parameters(function)
        except ValueError as problem:
            advice = "Wrap it in a function with named parameters."
            raise TypeError(f"{function!r} cannot be a tool: {problem}. {advice}") from None
    return bindings[binding]


def result_annotation(function: Callable[..., Any]) -> Any:
    return _resolved(_signature(function).return_annotation, _scope(_definition(function)))


def _unbound(function: Any) -> tuple[Any, tuple[Any, ...]]:
    """What is inside partials and methods, which are made anew for each request, and how they bind it."""
    binding = []
    while True:
        if type(function) is types.MethodType:
            binding.append("self")
            function = function.__func__
        elif type(function) is functools.partial and not vars(function):
            binding.append((len(function.args), *function.keywords))
            function = function.func
        else:
            return function, tuple(binding)


def _definition(function: Any) -> Any:
    """The function or class whose annotations describe a callable."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return _definition(function.func)
    if inspect.isroutine(function) or inspect.isclass(function):
        return function
    return inspect.unwrap(type(function).__call__)


def _docstring(function: Any, definition: Any) -> str:
    while isinstance(function, functools.partial) and "__doc__" not in vars(function):
        function = function.func
    # An object's `__call__` may explain it better than its class does.
    if getattr(definition, "__name__", "") == "__call__" and definition.__doc__:
        function = definition
    if inspect.isclass(function):  # what it inherits, as from pydantic's BaseModel, does not describe it
        return inspect.cleandoc(function.__doc__ or "")
    return inspect.getdoc(function) or ""


def _fixed_keywords(function: Any) -> frozenset[str]:
    """What the host settled with `partial`. Python lets a caller override those, which a program must not."""
    function = inspect.unwrap(function, stop=lambda each: isinstance(each, functools.partial))
    if isinstance(function, functools.partial):
        return _fixed_keywords(function.func).union(function.keywords)
    return frozenset()


def _scope(definition: Any) -> dict[str, Any]:
    """The global names that annotations may use."""
    module = sys.modules.get(getattr(definition, "__module__", None) or "")
    return getattr(definition, "__globals__", None) or getattr(module, "__dict__", {})


def _resolved(annotation: Any, scope: dict[str, Any]) -> Any:
    """The annotation with its text evaluated. A name that exists only for a type checker takes anything."""
    if annotation is EMPTY:
        return Any
    if type(annotation) is type:
        return annotation
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    missing: dict[str, Any] = {}
    while True:
        try:
            return typing.get_type_hints(holder, scope, missing, include_extras=True)["it"]
        except NameError as error:
            if not error.name or error.name in missing:
                return Any
            missing[error.name] = Any
        except (TypeError, AttributeError, SyntaxError):
            return Any


def _parameter(parameter: inspect.Parameter, scope: dict[str, Any]) -> Parameter:
    annotation = _resolved(parameter.annotation, scope)
    default = parameter.default
    # A host that wrote `Field(...)` has imported pydantic.
    fields = sys.modules.get("pydantic.fields")
    if fields and isinstance(default, fields.FieldInfo):
        return Parameter(typing.Annotated[annotation, default], False, default.default is None)
    return Parameter(annotation, default is not EMPTY, default is None)


def _unchanged_types(annotation: Any) -> frozenset[type]:
    """The types of scalar that checking against this annotation would give back as they are."""
    if annotation is Any:
        return SCALARS
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    members = typing.get_args(annotation) if is_union else (annotation,)
    if all(member in _PLAIN_ANNOTATIONS for member in members):
        return frozenset(members)
    return frozenset()
