"""JSON Schema checks, with faults put into words that never repeat a rejected value."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from ptclisp.hints import did_you_mean

from .recording.vocabulary import DIGEST, NAME

Place = tuple[str | int, ...]

# The parts that our own schemas share.
A_NAME = {"type": "string", "pattern": f"^{NAME}$"}
A_DIGEST = {"type": "string", "pattern": f"^{DIGEST}$"}
NAMES = {"type": "array", "items": A_NAME, "uniqueItems": True}
FLAG = {"type": "boolean"}

_BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} keys",
    "maxProperties": "must have at most {} keys",
}
_TYPES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", int: "an integer"}


class Fault(NamedTuple):
    """`path` leads to the value, `constraint` is the schema's keyword, `key` is missing or stray."""

    path: Place
    constraint: str
    problem: str
    key: str | None = None
    # The key that a stray one looks like a misspelling of.
    meant: str | None = None

    @property
    def argument(self) -> str:
        return "$" + "".join(f"[{step}]" if type(step) is int else f".{str(step)[:80]}" for step in self.path)

    @property
    def declared_path(self) -> Place:
        """The path with a missing key added. A stray key is left out, since it is the value's own text."""
        return (*self.path, self.key) if self.constraint == "required" and self.key else self.path

    def __str__(self) -> str:
        return f"{self.argument} {self.problem}"


class Schema:
    """A compiled schema. Raises ValueError if `document` is not one.

    Without `formats`, a `format` is a note and not a rule.
    """

    def __init__(self, document: Mapping[str, Any], formats: bool = True) -> None:
        import jsonschema_rs

        self.document = dict(document)
        self._validator = jsonschema_rs.validator_for(
            self.document,
            formats={"sha256": lambda text: re.fullmatch(DIGEST, text) is not None},
            validate_formats=formats,
            retriever=_no_remote_schemas,
        )

    def faults(self, value: Any) -> list[Fault]:
        """Up to three faults. Unknown keys come first, as a misspelt key is often also the missing one."""
        if self._validator.is_valid(value):
            return []
        faults = [self._explain(error) for error in islice(self._validator.iter_errors(value), 16)]
        return sorted(faults, key=lambda fault: fault.constraint != "additionalProperties")[:3]

    def all_faults(self, value: Any, most: int) -> list[Fault]:
        """For a file's author: a fault for each unknown key, too."""
        faults = []
        for error in islice(self._validator.iter_errors(value), most):
            fault = self._explain(error)
            if fault.constraint == "additionalProperties" and fault.key is not None:
                faults += islice(self._unknown_keys(error), most)
            else:
                faults.append(fault)
        return faults

    def _unknown_keys(self, error: Any) -> Iterator[Fault]:
        known = self._rule(error.schema_path[:-1]).get("properties", {})
        for key in getattr(error.kind, "unexpected", None) or error.instance:
            hint = did_you_mean(key, known) or f" Its keys are: {', '.join(known) or 'none'}."
            problem = f"has the unknown key {quote(key)}.{hint}"
            meant = next((name for name in known if did_you_mean(key, [name]) == hint), None)
            yield Fault(tuple(error.instance_path), "additionalProperties", problem, key, meant)

    def _explain(self, error: Any) -> Fault:
        path = tuple(error.instance_path)
        constraint = str(error.schema_path[-1] if error.schema_path else "")
        rule = self._rule(error.schema_path[:-1])
        stated = rule.get(constraint)
        if constraint == "required":
            return Fault(
                path, constraint, f"needs the key {quote(error.kind.property)}.", error.kind.property
            )
        if constraint == "additionalProperties" and type(error.instance) is dict:
            return next(self._unknown_keys(error))
        if stated is None:
            problem = f"breaks the schema's rule {constraint}."
        elif constraint in _BOUNDS:
            problem = _BOUNDS[constraint].format(stated) + "."
        elif constraint == "type":
            found = "null" if error.instance is None else _TYPES.get(type(error.instance), "a number")
            problem = (
                f"must be of type {stated if type(stated) is str else ' or '.join(stated)}, not {found}."
            )
        elif constraint in ("enum", "const"):
            choices = stated if constraint == "enum" else [stated]
            words = [choice for choice in choices if type(choice) is str]
            hint = did_you_mean(error.instance, words) if type(error.instance) is str else ""
            listed = ", ".join(map(quote, choices[:16]))
            problem = f"must be {'one of ' if len(choices) > 1 else ''}{listed}.{hint}"
        elif constraint in ("pattern", "format"):
            subject = "has a key that must" if "propertyNames" in error.schema_path else "must"
            problem = f"{subject} match the {constraint} {stated}"
        else:
            problem = f"breaks the schema's rule {constraint}."
        return Fault(path, constraint, problem)

    def _rule(self, path: Iterable[str | int]) -> dict[str, Any]:
        node: Any = self.document
        for step in path:
            try:
                node = node[int(step) if type(node) is list else str(step)]
            except (LookupError, TypeError, ValueError):  # the path went through a $ref
                return {}
        return node if type(node) is dict else {}


def closed(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    """The schema of an object that has no keys but these."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(required),
        "additionalProperties": False,
    }


def integer(minimum: int, maximum: int, default: int | None = None) -> dict[str, Any]:
    bounds = {"type": "integer", "minimum": minimum, "maximum": maximum}
    return bounds if default is None else {**bounds, "default": default}


def pointer(path: Iterable[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def quote(value: Any) -> str:
    return json.dumps(value[:80] if type(value) is str else value, ensure_ascii=False)


def _no_remote_schemas(uri: str) -> Any:
    raise ValueError("a schema may refer only to itself")
