"""Input and result contracts: JSON Schema, with objects closed by default and faults put in plain words."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ptclisp.hints import did_you_mean

from ..errors import KernelError
from ..schemas import Fault, Place, Schema, pointer, quote
from .files import Document

_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_RANGES = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))
# The keywords that hold other schemas: those of an object's values or an array's items,
_OF_PARTS = (
    "properties",
    "patternProperties",
    "additionalProperties",
    "unevaluatedProperties",
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
)
# those that say more of the same value,
_OF_WHOLE = ("allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas")
# those that only ask a question, so that closing them would change the answer,
_OF_TESTS = ("if", "not", "contains", "propertyNames")
# and those that references lead to.
_DEFINITIONS = ("$defs", "definitions")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", *_DEFINITIONS)
_OTHER_KEYWORDS = """
    $schema $id $ref $anchor $comment title description default examples deprecated readOnly writeOnly
    discriminator type enum const required dependentRequired minProperties maxProperties
    minItems maxItems uniqueItems minContains maxContains minLength maxLength pattern format
    contentEncoding contentMediaType contentSchema minimum maximum exclusiveMinimum exclusiveMaximum
    multipleOf
"""
_KEYWORDS = (*_OTHER_KEYWORDS.split(), *_OF_PARTS, *_OF_WHOLE, *_OF_TESTS, *_DEFINITIONS)


class ContractError(KernelError):
    def __init__(self, path: Place, problem: str) -> None:
        message = f"{pointer(path) or 'the contract'} {problem}"
        super().__init__("contract_invalid", message, pointer(path))
        self.path = path


class Contract:
    """The shape of a value, as JSON Schema. An object is closed unless it has `additionalProperties`."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        if not isinstance(schema, Mapping):
            raise ContractError((), "must be an object.")
        self.document: dict[str, Any] = _checked(schema, ())
        _close_objects(self.document)
        try:
            self._schema = _UnionAwareSchema(self.document)
        except ValueError as error:
            place = tuple(getattr(error, "instance_path", ()))
            raise ContractError(place, f"is not valid: {getattr(error, 'message', error)}.") from None

    def faults(self, value: Any) -> list[Fault]:
        return self._schema.faults(value)

    @cached_property
    def usage(self) -> str:
        """The compact type that a model is shown, then a line for each field that has a description."""
        from ptclisp.prompting import value_usage

        return value_usage(self.document)


def load_contract(path: Path) -> Contract:
    document = Document(path, "reference_missing")
    try:
        return Contract(document.value)
    except ContractError as error:
        raise document.fault(error.path, error.code, error.message) from None


class _UnionAwareSchema(Schema):
    """Where a value fits no branch of a union, it reports on the branch that the value was meant for."""

    def _explain(self, error: Any) -> Fault:
        if error.schema_path[-1:] == ["unevaluatedProperties"] and getattr(error.kind, "unexpected", None):
            key = error.kind.unexpected[0]
            return Fault(
                tuple(error.instance_path), "additionalProperties", f"has the unknown key {quote(key)}.", key
            )
        branches = getattr(error.kind, "context", None)
        if not branches or not all(branches):  # the second is a value that fits two branches of a oneOf
            return super()._explain(error)
        place = tuple(error.instance_path)
        faults = [[self._explain(each) for each in branch] for branch in branches]
        of_its_type = [found for found in faults if not any(_is_wrong_type(each, place) for each in found)]
        if not of_its_type:
            types = [self._stated(each) for branch in branches for each in branch]
            named = " or ".join(dict.fromkeys(name for name in types if name in _TYPES))
            return Fault(place, "type", f"must be of type {named}.") if named else faults[0][0]
        with_its_tag = [found for found in of_its_type if not any(_is_tag(each, place) for each in found)]
        if with_its_tag or len(of_its_type) == 1:
            return min(with_its_tag or of_its_type, key=len)[0]
        tag = next(each for each in of_its_type[0] if _is_tag(each, place))
        tags = [each for branch in branches for each in branch if tuple(each.instance_path) == tag.path]
        choices = [self._stated(each) for each in tags if each.schema_path[-1] == "const"]
        return Fault(tag.path, "enum", f"must be one of {', '.join(map(quote, choices))}.")

    def _stated(self, error: Any) -> Any:
        return self._rule(error.schema_path[:-1]).get(str(error.schema_path[-1]))


def _is_wrong_type(fault: Fault, place: Place) -> bool:
    return fault.constraint == "type" and fault.path == place


def _is_tag(fault: Fault, place: Place) -> bool:
    return fault.constraint == "const" and len(fault.path) <= len(place) + 1


def _checked(schema: Any, path: Place) -> Any:
    """A copy. JSON Schema would ignore a misspelt keyword, and with it the author's rule."""
    if not isinstance(schema, Mapping):
        return schema  # true, false, or something for the validator to refuse
    for key in schema:
        if key not in _KEYWORDS and not str(key).startswith("x-"):
            advice = ' Add "null" to the "type".' if key == "nullable" else did_you_mean(key, _KEYWORDS)
            raise ContractError((*path, key), f"is not a keyword of JSON Schema.{advice}")
    for kind in _types(schema):
        if kind not in _TYPES:
            hint = did_you_mean(str(kind), _TYPES)
            raise ContractError((*path, "type"), f"must be one of {', '.join(_TYPES)}.{hint}")
    for low, high in _RANGES:
        if all(type(schema.get(key)) in (int, float) for key in (low, high)) and schema[low] > schema[high]:
            raise ContractError((*path, low), f"is above {high}, so no value can pass.")
    node = {key: value for key, value in schema.items() if key not in ("$schema", "$id")}
    for key in (*_OF_PARTS, *_OF_WHOLE, *_OF_TESTS, *_DEFINITIONS):
        held = node.get(key)
        if isinstance(held, list):
            node[key] = [_checked(item, (*path, key, index)) for index, item in enumerate(held)]
        elif isinstance(held, Mapping) and key in _BY_NAME:
            node[key] = {name: _checked(item, (*path, key, name)) for name, item in held.items()}
        elif isinstance(held, Mapping):
            node[key] = _checked(held, (*path, key))
    return node


def _close_objects(root: dict[str, Any]) -> None:
    """An object that is put together from several schemas is closed as a whole, and its pieces stay open."""
    nodes = dict(_walk(root, ()))
    pieces = set()
    unvisited = [
        piece for path, node in nodes.items() if _is_assembled(node) for piece in _pieces(nodes, path)
    ]
    while unvisited:
        path = unvisited.pop()
        if path not in pieces:
            pieces.add(path)
            unvisited += _pieces(nodes, path)
    for path, node in nodes.items():
        if path in pieces or "additionalProperties" in node or "unevaluatedProperties" in node:
            continue
        if _is_assembled(node):
            node["unevaluatedProperties"] = False
        elif _is_object(node) and not _pieces(nodes, path):
            node["additionalProperties"] = False
            _require_declared(node, path)


def _walk(node: dict[str, Any], path: Place) -> Iterator[tuple[Place, dict[str, Any]]]:
    yield path, node
    for steps, child in _children(node, (*_OF_PARTS, *_OF_WHOLE, *_DEFINITIONS)):
        yield from _walk(child, (*path, *steps))


def _children(node: dict[str, Any], keywords: Place) -> list[tuple[Place, dict[str, Any]]]:
    found: list[tuple[Place, Any]] = []
    for key in keywords:
        held = node.get(str(key))
        if type(held) is list:
            found += [((key, index), item) for index, item in enumerate(held)]
        elif type(held) is dict and key in _BY_NAME:
            found += [((key, name), item) for name, item in held.items()]
        else:
            found.append(((key,), held))
    return [(steps, child) for steps, child in found if type(child) is dict]


def _pieces(nodes: Mapping[Place, dict[str, Any]], path: Place) -> list[Place]:
    """The places of the other schemas that the same value must, or may, fit."""
    node = nodes[path]
    places = [(*path, *steps) for steps, _ in _children(node, _OF_WHOLE)]
    if "$ref" in node:
        places += [place for place in nodes if node["$ref"] == f"#{pointer(place)}"]
    return places


def _is_assembled(node: dict[str, Any]) -> bool:
    return "allOf" in node or ("properties" in node and any(key in node for key in (*_OF_WHOLE, "$ref")))


def _is_object(node: dict[str, Any]) -> bool:
    return "object" in _types(node) or "properties" in node


def _types(node: Mapping[str, Any]) -> list[Any]:
    stated = node.get("type", [])
    return stated if isinstance(stated, list) else [stated]


def _require_declared(node: dict[str, Any], path: Place) -> None:
    """Refuse a closed object that no value could fit."""
    properties = node.get("properties", {})
    required = node.get("required", [])
    if type(properties) is not dict or type(required) is not list or "patternProperties" in node:
        return
    for index, key in enumerate(required):
        if type(key) is str and key not in properties:
            problem = f'requires {quote(key)}, which "properties" lacks.{did_you_mean(key, properties)}'
            raise ContractError((*path, "required", index), problem)
