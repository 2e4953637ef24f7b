"""A tool's schema as servers really spell it: in an older draft, or with OpenAPI's or Python's words."""

from contextlib import suppress
from typing import Any

from ptclisp.codec import encode

from ...schemas import Schema, pointer

_ONE_SCHEMA = (
    *("additionalItems", "additionalProperties", "contains", "else", "if", "items", "not"),
    *("propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"),
)
_LIST_OF_SCHEMAS = ("allOf", "anyOf", "oneOf", "prefixItems")
_SCHEMAS_BY_NAME = ("$defs", "definitions", "dependentSchemas", "patternProperties", "properties")
_NULL_IS_A_VALUE = ("const", "default")
_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}


def compile_schema(document: Any) -> Schema:
    """Raises ValueError with the place of the keyword that cannot be read."""
    if type(document) is not dict:
        raise ValueError("it is not an object")
    # JSON Schema ignores `nullable`, and would refuse the null that it permits.
    if b'"nullable":true' not in encode(document):
        with suppress(Exception):  # the validator has no one class for its errors
            return Schema(document, formats=False)
    try:
        return Schema(_modern(document), formats=False)
    except Exception as error:
        place = pointer(getattr(error, "instance_path", ()))
        if place:
            raise ValueError(f"{place} is not valid JSON Schema") from None
        raise ValueError("a $ref does not lead to a place in the schema itself") from None


def _modern(schema: Any) -> Any:
    """The same rules in draft 2020-12."""
    if type(schema) is not dict:
        return schema
    node = {key: value for key, value in schema.items() if value is not None or key in _NULL_IS_A_VALUE}
    node.pop("$schema", None)
    _respell_type(node)
    _respell_bounds(node)
    _respell_required(node)
    if type(node.get("items")) is list:
        node["prefixItems"] = node.pop("items")
        if "additionalItems" in node:
            node["items"] = node.pop("additionalItems")
    if type(node.get("examples", [])) is not list:
        node["examples"] = [node["examples"]]
    for key, value in node.items():
        if key in _ONE_SCHEMA:
            node[key] = _modern(value)
        elif key in _LIST_OF_SCHEMAS and type(value) is list:
            node[key] = [_modern(item) for item in value]
        elif key in _SCHEMAS_BY_NAME and type(value) is dict:
            node[key] = {name: _modern(item) for name, item in value.items()}
    return node


def _respell_type(node: dict[str, Any]) -> None:
    stated = node.get("type")
    words = [stated] if type(stated) is str else stated
    if type(words) is not list or not all(type(word) is str for word in words):
        return
    words = [_TYPES.get(word.lower(), word.lower()) for word in words]
    if node.get("nullable") is True:
        words.append("null")
        if type(node.get("enum")) is list and None not in node["enum"]:
            node["enum"] = [*node["enum"], None]
    words = list(dict.fromkeys(words))
    if "any" in words:
        del node["type"]
    else:
        node["type"] = words[0] if len(words) == 1 else words


def _respell_bounds(node: dict[str, Any]) -> None:
    """In draft 4, `exclusiveMinimum` is a flag on `minimum`."""
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if type(node.get(flag)) is bool and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)


def _respell_required(node: dict[str, Any]) -> None:
    """In draft 3, a property says of itself that it is required."""
    if type(node.get("required")) is bool:
        del node["required"]
    required = node.get("required", [])
    properties = node.get("properties", {})
    if type(required) is not list or type(properties) is not dict:
        return
    flagged = [
        name for name, rule in properties.items() if type(rule) is dict and rule.get("required") is True
    ]
    names = [*required, *flagged]
    if names and all(type(name) is str for name in names):
        node["required"] = list(dict.fromkeys(names))
