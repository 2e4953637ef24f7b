"""Input and result contracts: a subset of JSON Schema whose faults can always be put in plain words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ptclisp.hints import did_you_mean

from ..errors import KernelError
from ..schemas import Fault, Place, Schema, pointer, quote
from .files import Document

_NOTES = ("$schema", "$id", "$comment", "title", "description", "default", "examples")
_KEYWORDS = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "minItems", "maxItems"),
    "string": ("minLength", "maxLength", "format"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "boolean": (),
    "null": (),
}
_RANGES = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))


class ContractError(KernelError):
    def __init__(self, path: Place, problem: str) -> None:
        message = f"{pointer(path) or 'the contract'} {problem}"
        super().__init__("contract_invalid", message, pointer(path))
        self.path = path


class Contract:
    """The shape of an object. Objects are closed unless they say `"additionalProperties": true`.

    The root may be a `oneOf` of objects that differ in the `const` of one required key.
    """

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._tag: str | None = None
        self._branches: dict[str, Schema] = {}
        if isinstance(schema, Mapping) and "oneOf" in schema:
            branches = _branches(schema)
            self.document = {**schema, "oneOf": branches}
            self._tag = tag = _discriminator(branches)
            constants = [branch["properties"][tag]["const"] for branch in branches]
            self._root = Schema(
                {"type": "object", "required": [tag], "properties": {tag: {"enum": constants}}}
            )
            for index, branch in enumerate(branches):
                self._branches[constants[index]] = _compile(branch, ("oneOf", index))
        else:
            self.document = _object(schema, ())
            self._root = _compile(self.document, ())

    def faults(self, value: Any) -> list[Fault]:
        faults = self._root.faults(value)
        return faults if faults or self._tag is None else self._branches[value[self._tag]].faults(value)


def load_contract(path: Path) -> Contract:
    document = Document(path, "reference_missing")
    try:
        return Contract(document.value)
    except ContractError as error:
        raise document.fault(error.path, error.code, error.message) from None


def _compile(schema: dict[str, Any], path: Place) -> Schema:
    try:
        return Schema(schema)
    except ValueError as error:
        place = (*path, *getattr(error, "instance_path", ()))
        raise ContractError(place, f"is not valid: {getattr(error, 'message', error)}.") from None


def _branches(schema: Mapping[str, Any]) -> list[dict[str, Any]]:
    for key in schema:
        if key not in (*_NOTES, "oneOf") and (key, schema[key]) != ("type", "object"):
            raise ContractError((key,), 'cannot stand beside "oneOf". Put it in each branch.')
    if type(schema["oneOf"]) is not list or len(schema["oneOf"]) < 2:
        raise ContractError(("oneOf",), "must be an array of two or more object schemas.")
    return [_object(branch, ("oneOf", index)) for index, branch in enumerate(schema["oneOf"])]


def _discriminator(branches: list[dict[str, Any]]) -> str:
    for key in branches[0].get("required", ()):
        values = [
            b.get("properties", {}).get(key, {}).get("const")
            for b in branches
            if key in b.get("required", ())
        ]
        if all(type(value) is str for value in values) and len(set(values)) == len(branches):
            return key
    raise ContractError(("oneOf",), 'needs one required key whose string "const" differs in every branch.')


def _object(schema: Any, path: Place) -> dict[str, Any]:
    node = _node(schema, path)
    if node["type"] != "object":
        raise ContractError((*path, "type"), 'must be "object".')
    return node


def _node(schema: Any, path: Place) -> dict[str, Any]:
    """A checked copy with its objects closed."""
    if not isinstance(schema, Mapping) or "type" not in schema:
        raise ContractError(path, 'must be an object with a "type".')
    kind = schema["type"]
    if type(kind) is not str or kind not in _KEYWORDS:
        hint = did_you_mean(str(kind), _KEYWORDS)
        raise ContractError((*path, "type"), f"must be one of {', '.join(_KEYWORDS)}.{hint}")
    allowed = ("type", "enum", "const", *_KEYWORDS[kind])
    for key in schema:
        if key not in allowed and key not in _NOTES:
            hint = did_you_mean(key, allowed) or f" It may have: {', '.join(allowed)}."
            raise ContractError((*path, key), f"is not supported in a contract's {kind}.{hint}")
    if schema.get("format", "sha256") != "sha256":
        raise ContractError((*path, "format"), 'must be "sha256", the only format that a contract checks.')
    for low, high in _RANGES:
        if all(type(schema.get(key)) in (int, float) for key in (low, high)) and schema[low] > schema[high]:
            raise ContractError((*path, low), f"is above {high}, so no value can pass.")
    node = {key: value for key, value in schema.items() if key not in ("$schema", "$id")}
    if "items" in node:
        node["items"] = _node(node["items"], (*path, "items"))
    if kind == "object":
        _close(node, path)
    return node


def _close(node: dict[str, Any], path: Place) -> None:
    properties = node.get("properties", {})
    required = node.get("required", [])
    if not isinstance(properties, Mapping):
        raise ContractError((*path, "properties"), "must be an object.")
    if type(required) is not list or any(type(key) is not str for key in required):
        raise ContractError((*path, "required"), "must be an array of strings.")
    if type(node.setdefault("additionalProperties", False)) is not bool:
        raise ContractError((*path, "additionalProperties"), "must be true or false.")
    node["properties"] = {key: _node(item, (*path, "properties", key)) for key, item in properties.items()}
    for index, key in enumerate(required):
        if key not in properties and not node["additionalProperties"]:
            problem = f'requires {quote(key)}, which "properties" lacks.{did_you_mean(key, properties)}'
            raise ContractError((*path, "required", index), problem)
