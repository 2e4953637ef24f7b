"""A host's ordinary Python function, described by its own signature and docstring."""

import dataclasses
import datetime
import enum
import functools
import inspect
import json
import sys
import types
import typing
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .errors import LispError
from .hints import one_of

_SCALARS: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
_LISP_NAMES: dict[Any, str] = {
    "integer": ":int",
    "number": ":float",
    "boolean": ":bool",
    "object": ":map",
    "null": "nil",
}
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class Shape(NamedTuple):
    """An annotation as JSON Schema, and how to make such a value from the plain data at a path."""

    schema: dict[str, Any]
    build: Callable[[Any, str], Any]
    # The scalar types whose values `build` would give back as they are.
    unchanged: frozenset[type] = frozenset()


_ANY = Shape({}, lambda value, path: value, frozenset(_SCALARS))


def lisp_type(schema: Any) -> str:
    """A JSON Schema in the notation of signatures."""
    if not isinstance(schema, Mapping):
        return ":any"
    if "enum" in schema:
        return "|".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    kind: Any = schema.get("type")
    if options := [{**schema, "type": one} for one in kind] if type(kind) is list else schema.get("anyOf"):
        names = [lisp_type(option) for option in options]
        return "|".join(name for name in names if name != "nil") + "?" * ("nil" in names)
    if kind == "array":
        return f"[{lisp_type(schema.get('items'))}]"
    if schema.get("properties"):
        return "{" + ", ".join(f"{name} {text}" for name, text in _field_types(schema)) + "}"
    return _LISP_NAMES.get(kind, f":{kind or 'any'}")


def _field_types(schema: Mapping[str, Any]) -> list[tuple[str, str]]:
    texts = ((name, lisp_type(field)) for name, field in schema.get("properties", {}).items())
    return [
        (name, text if name in schema.get("required", ()) else text.rstrip("?") + "?") for name, text in texts
    ]


def argument_usage(schema: Mapping[str, Any]) -> str:
    """The map that a tool with this JSON Schema takes."""
    return "{" + ", ".join(f":{field} {text}" for field, text in _field_types(schema)) + "}"


def _refusal(path: str, schema: dict[str, Any], value: Any) -> LispError:
    wanted = lisp_type(schema) + (f" ({schema['format']})" if "format" in schema else "")
    return LispError("type_error", ", but is {}.", value).reword(before=f"{path} must be {wanted}")


def _checked(schema: dict[str, Any], kinds: tuple[type, ...], make: Callable[[Any, str], Any]) -> Shape:
    def build(value: Any, path: str) -> Any:
        try:
            if type(value) in kinds:
                return make(value, path)
        except (ValueError, TypeError, ArithmeticError):
            pass
        raise _refusal(path, schema, value)

    return Shape(schema, build)


def _integer(value: Any, path: str) -> int:
    if value != int(value):  # division gives floats, so a whole one will do
        raise ValueError
    return int(value)


def _shape(annotation: Any, depth: int = 0) -> Shape:
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if depth > 8 or annotation is inspect.Parameter.empty:  # the first is a type that holds itself
        return _ANY
    if origin is typing.Annotated:
        return _shape(parts[0], depth)
    if (meant := getattr(origin, "__supertype__", None) or getattr(origin, "__value__", None)) is not None:
        return _shape(meant, depth + 1)  # a NewType, or a `type` statement's alias
    if origin in (typing.Union, types.UnionType):
        return _union([_shape(part, depth + 1) for part in parts])
    if origin is typing.Literal:
        return _choice({part: part for part in parts})
    if not isinstance(origin, type):
        return _ANY
    if origin in _SCALARS:
        kinds = (int, float) if origin in (int, float) else (origin,)
        shape = _checked({"type": _SCALARS[origin]}, kinds, _integer if origin is int else _ANY.build)
        return shape._replace(unchanged=frozenset([int] if origin is int else kinds))
    if origin is tuple and parts and parts[-1] is not ...:
        return _fixed_tuple([_shape(part, depth + 1) for part in parts])
    if origin in (list, Sequence, Collection, Iterable, set, frozenset, tuple):
        item = _shape(parts[0], depth + 1) if parts else _ANY
        make: Any = origin if origin in (set, frozenset, tuple) else list
        schema = {"type": "array", "items": item.schema}
        return _checked(
            schema, (list,), lambda xs, path: make(item.build(x, f"{path}[{i}]") for i, x in enumerate(xs))
        )
    if origin in (dict, Mapping):
        value = _shape(parts[-1], depth + 1) if parts else _ANY
        return _checked(
            {"type": "object"},
            (dict,),
            lambda given, path: {key: value.build(x, f"A value in {path}") for key, x in given.items()},
        )
    return _class_shape(origin, depth)


def _fixed_tuple(shapes: list[Shape]) -> Shape:
    def make(items: list[Any], path: str) -> Any:
        if len(items) != len(shapes):
            raise LispError("type_error", ", but is {}.", items).reword(
                f"{path} must have {len(shapes)} items"
            )
        return tuple(shape.build(x, f"{path}[{i}]") for i, (shape, x) in enumerate(zip(shapes, items)))

    alike = all(shape.schema == shapes[0].schema for shape in shapes)
    return _checked({"type": "array", "items": shapes[0].schema if alike else {}}, (list,), make)


def _class_shape(kind: Any, depth: int) -> Shape:
    if issubclass(kind, enum.Enum):
        return _choice({member.value: member for member in kind})
    if issubclass(kind, datetime.date):
        schema = {"type": "string", "format": "date-time" if issubclass(kind, datetime.datetime) else "date"}
        return _checked(schema, (str,), lambda text, path: kind.fromisoformat(text))
    if kind.__module__ in ("uuid", "decimal"):
        schema = {"type": "string", "format": "uuid"} if kind.__module__ == "uuid" else {"type": "number"}
        return _checked(schema, (str, int, float), lambda value, path: kind(str(value)))
    if typing.is_typeddict(kind):
        fields = {name: _shape(hint, depth + 1) for name, hint in _hints(kind).items()}
        return _record(fields, [name for name in fields if name in kind.__required_keys__], False, dict)
    if dataclasses.is_dataclass(kind) or hasattr(kind, "model_validate") or hasattr(kind, "_asdict"):
        return _parameters(kind, kind, depth + 1)[0]
    return _ANY


def _choice(values: dict[Any, Any]) -> Shape:
    kinds = tuple({type(value) for value in values})
    return _checked(
        {"enum": list(values)}, kinds, lambda value, path: [*values.values()][[*values].index(value)]
    )


def _union(shapes: list[Shape]) -> Shape:
    schema = {"anyOf": [shape.schema for shape in shapes]}
    optional = [shape.schema for shape in shapes[1:]] == [{"type": "null"}]

    def build(value: Any, path: str) -> Any:
        errors = []
        for shape in shapes:
            try:
                return shape.build(value, path)
            except LispError as error:
                errors.append(error)
        raise errors[0] if optional else _refusal(path, schema, value)

    # An earlier shape may convert what a later one would leave alone, as a date does a string.
    unchanged = shapes[0].unchanged | shapes[1].unchanged if optional else shapes[0].unchanged
    return Shape(schema, build, unchanged)


def _hints(owner: Any) -> dict[str, Any]:
    """The annotations of a function or class, less those whose names exist only for a type checker."""
    try:
        return typing.get_type_hints(owner)
    except (NameError, TypeError, AttributeError):
        pass
    module = sys.modules.get(getattr(owner, "__module__", ""))
    names = getattr(inspect.unwrap(owner), "__globals__", None) or getattr(module, "__dict__", {})
    hints = {}
    for name, annotation in getattr(owner, "__annotations__", {}).items():
        try:
            hints |= typing.get_type_hints(types.SimpleNamespace(__annotations__={name: annotation}), names)
        except (NameError, TypeError, AttributeError):
            hints[name] = Any
    return hints


def _definition(function: Any) -> Any:
    """The function or class whose annotations and docstring describe a callable."""
    while isinstance(function, functools.partial):
        function = function.func
    if inspect.isroutine(function) or inspect.isclass(function) or hasattr(function, "__wrapped__"):
        return function
    return type(function).__call__


def _fixed_keywords(function: Any) -> set[str]:
    """What the host settled with `partial`. Python lets a caller override those, which a program must not."""
    function = inspect.unwrap(function, stop=lambda each: isinstance(each, functools.partial))
    is_partial = isinstance(function, functools.partial)
    return {*function.keywords, *_fixed_keywords(function.func)} if is_partial else set()


def _parameters(function: Any, make: Any, depth: int) -> tuple[Shape, dict[str, Shape]]:
    """The shape of all the named parameters together, and of each."""
    parameters = inspect.signature(function).parameters.values()
    hints, fixed = _hints(_definition(function)), _fixed_keywords(function)
    if stranded := [p.name for p in parameters if p.kind is p.POSITIONAL_ONLY and p.default is p.empty]:
        raise ValueError(f"{stranded[0]} can only be given by position")
    named = [p for p in parameters if p.kind in _NAMED and p.name not in fixed]
    fields = {p.name: _shape(hints.get(p.name, p.annotation), depth) for p in named}
    required = [p.name for p in named if p.default is p.empty]
    for name in (p.name for p in named if p.default is None and fields[p.name].schema.keys() - {"anyOf"}):
        fields[name] = _union([fields[name], _shape(type(None))])
    return _record(fields, required, any(p.kind is p.VAR_KEYWORD for p in parameters), make, fixed), fields


def _record(
    fields: dict[str, Shape],
    required: list[str],
    takes_more: bool,
    make: Callable[..., Any],
    refused: Collection[str] = (),
) -> Shape:
    properties = {name: shape.schema for name, shape in fields.items()}
    schema = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": takes_more,
    }

    def build(given: dict[Any, Any], path: str) -> Any:
        values = {}
        for key, value in given.items():
            name = key if key in fields else str(key).replace("-", "_")
            if name in values:
                raise LispError("type_error", f"{path} got :{name} twice, under two spellings. Keep one.")
            if name in fields:
                shape = fields[name]
                values[name] = value if shape is _ANY else shape.build(value, f"{path} :{name}")
            elif takes_more and type(key) is str and key not in refused:
                values[key] = value
            else:
                advice = one_of(f":{name}"[:80], (f":{field}" for field in fields), "It takes")
                raise LispError("type_error", " has no argument {}.", key).reword(before=path, after=advice)
        if len(values) < len(fields) + takes_more * len(given) and (
            missing := [f":{name}" for name in required if name not in values]
        ):
            raise LispError("type_error", f"{path} needs {' and '.join(missing)}.")
        try:
            return values if make is dict else make(**values)
        except Exception as error:  # the record's own validation
            raise LispError("type_error", f"{path} is not valid").reword(private=_reasons(error)) from error

    return _checked(schema, (dict,), build)


def _reasons(error: Any) -> str:
    """What a record's class objected to. Pydantic's own text spells out Python's types and values."""
    if type(error).__module__.startswith("pydantic") and hasattr(error, "errors"):
        error = "; ".join(" ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())
    return f": {str(error)[:500]}."


class Description(NamedTuple):
    doc: str
    # JSON Schemas of the named arguments, and of the result if that is annotated.
    schema: dict[str, Any]
    result_schema: dict[str, Any]
    # What follows the tool's name in a call of it.
    usage: str
    # Plain arguments and the tool's label, to keyword arguments; or a LispError.
    arguments: Callable[[Any, str], dict[str, Any]]
    # Arguments need none of that if each has one of the types listed for its name, and none is missing.
    unchanged: dict[str, frozenset[type]]
    required: frozenset[str]


_functions: "weakref.WeakKeyDictionary[Any, Description]" = weakref.WeakKeyDictionary()
_methods: "weakref.WeakKeyDictionary[Any, Description]" = weakref.WeakKeyDictionary()


def describe_function(function: Callable[..., Any]) -> Description:
    """Reading a signature takes longer than a short program, so functions' and methods' are remembered."""
    described, key = (_methods, function.__func__) if inspect.ismethod(function) else (_functions, function)
    cached = type(key) is types.FunctionType
    if cached and (known := described.get(key)):
        return known
    if not callable(function):
        raise TypeError(f"A tool is a function, not {type(function).__name__}.")
    try:
        (schema, build, _), fields = _parameters(function, dict, 0)
    except ValueError as problem:
        advice = "Wrap it in a function with named parameters."
        raise TypeError(f"{function!r} cannot be a tool: {problem}. {advice}") from None
    definition = _definition(function)
    # An object's `__call__` may leave the explaining to its class.
    own = getattr(definition, "__name__", "") != "__call__" or definition.__doc__
    doc = inspect.getdoc(definition if own else getattr(function, "func", function)) or ""
    result = _shape(_hints(definition).get("return", Any)).schema
    usage = f"{argument_usage(schema)})" + (f" -> {lisp_type(result)}" if result else "")
    unchanged = {name: shape.unchanged for name, shape in fields.items()}
    description = Description(doc, schema, result, usage, build, unchanged, frozenset(schema["required"]))
    if cached:
        described[key] = description
    return description
