"""The JSON Schema that a Python function's signature implies."""

import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    None: "null",
    types.NoneType: "null",
    dict: "object",
    Mapping: "object",
}


def input_schema(function: Callable[..., Any]) -> dict[str, Any]:
    """A schema for its keyword arguments. An annotation that JSON has no type for allows anything."""
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {},
        "required": [],
        "additionalProperties": False,
    }
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError:  # an annotation names something that is imported only for type checkers
        signature = inspect.signature(function)
    except ValueError:  # a builtin that does not say what it takes
        return {"type": "object"}
    for name, parameter in signature.parameters.items():
        required = parameter.default is parameter.empty
        if parameter.kind is parameter.VAR_KEYWORD:
            schema["additionalProperties"] = True
        elif parameter.kind is parameter.POSITIONAL_ONLY and required:
            raise ValueError(f"a capability is called with keywords, so {name} cannot be positional-only")
        elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            schema["properties"][name] = _schema(parameter.annotation)
            schema["required"] += [name] * required
    return schema


def _schema(annotation: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is typing.Annotated:
        return _schema(arguments[0])
    if origin is typing.Literal:
        return {"enum": list(arguments)}
    if origin in (typing.Union, types.UnionType):
        choices = list(map(_schema, arguments))
        if all(choice.keys() == {"type"} for choice in choices):
            return {"type": sorted({choice["type"] for choice in choices})}
        return {"anyOf": choices}
    if origin in (list, Sequence):
        return {"type": "array", "items": _schema(arguments[0])} if arguments else {"type": "array"}
    return next(({"type": name} for kind, name in _TYPES.items() if origin is kind), {})
