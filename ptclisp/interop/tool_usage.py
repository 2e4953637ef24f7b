"""A tool's JSON Schemas as a compact signature for a prompt, whether they came from Python or a server."""

import json
import re
from typing import Any

from .outline import INTEGER_KEYS, referred, types_of

_TYPES = {"integer": ":int", "number": ":float", "boolean": ":bool", "string": ":string", "null": "nil"}
_BOUNDS = {
    "minimum": ">= {}",
    "exclusiveMinimum": "> {}",
    "maximum": "<= {}",
    "exclusiveMaximum": "< {}",
    "multipleOf": "multiple of {}",
    "minLength": "length >= {}",
    "maxLength": "length <= {}",
    "minItems": "count >= {}",
    "maxItems": "count <= {}",
    "pattern": "matches {}",
}
# What can follow a colon and be read as one keyword.
_KEYWORD = re.compile(r"[^\W\d][\w.?!*+-]*")
# References let a small schema spell an enormous type. Past these, the rest is `:any`.
_MAX_PARTS = 2000
_MAX_DEPTH = 24


def call_text(name: str, input_schema: Any) -> str:
    """How to call the tool, such as `(tool/find {:id :int})`."""
    return f"(tool/{name} {_Writer(input_schema).arguments()})"


def usage(name: str, input_schema: Any, output_schema: Any = None) -> str:
    """The call and its result on one line, then a line for each field that has a description."""
    arguments = _Writer(input_schema)
    line = f"(tool/{name} {arguments.arguments()})"
    notes = arguments.notes
    if output_schema:
        result = _Writer(output_schema)
        line += f" -> {result.text(output_schema, ('result',))}"
        notes += result.notes
    return "\n".join([line, *dict.fromkeys(notes)])


def value_usage(schema: Any) -> str:
    """The type of a value that a program must give, then a line for each description in its schema."""
    writer = _Writer(schema)
    line = writer.text(schema, (), prefix=":")
    whole = referred(schema["$ref"], schema) if "$ref" in schema else schema
    description = whole.get("description") if isinstance(whole, dict) else None
    about = [f"  {' '.join(description.split())}"] if description else []
    return "\n".join([line, *about, *dict.fromkeys(writer.notes)])


def type_text(schema: Any, root: Any) -> str:
    """The type of one part of the schema `root`."""
    return _Writer(root).text(schema, ())


def key_text(name: str, prefix: str = "") -> str:
    """A field's name, quoted if no keyword spells it."""
    return prefix + name if _KEYWORD.fullmatch(name) else _literal(name)


class _Writer:
    def __init__(self, root: Any) -> None:
        self.root = root
        self.notes: list[str] = []
        self._parts = 0
        # The schemas that are being written, outermost first.
        self._open: list[int] = []

    def arguments(self) -> str:
        text = self.text(self.root, (), prefix=":")
        return "{...}" if text in (":map", ":any") else text

    def text(self, schema: Any, path: tuple[str, ...], prefix: str = "") -> str:
        """`?` after a type allows nil."""
        options = self._options(schema, path, prefix)
        return _joined(options, "nil" in options)

    def _options(self, schema: Any, path: tuple[str, ...], prefix: str = "") -> list[str]:
        self._parts += 1
        if not isinstance(schema, dict) or self._parts > _MAX_PARTS or len(self._open) > _MAX_DEPTH:
            return [":any"]
        if id(schema) in self._open:  # a type that holds itself
            return [":map" if "properties" in schema else ":any"]
        self._open.append(id(schema))
        options = list(dict.fromkeys(self._alternatives(schema, path, prefix)))
        self._open.pop()
        return [":any"] if ":any" in options or not options else options

    def _alternatives(self, schema: dict[str, Any], path: tuple[str, ...], prefix: str) -> list[str]:
        if "const" in schema or "enum" in schema:
            return [_literal(value) for value in schema.get("enum") or [schema.get("const")]]
        if "allOf" in schema or ("$ref" in schema and "properties" in schema):
            return self._options(self._merged(schema), path, prefix)
        if "$ref" in schema:
            return self._options(referred(schema["$ref"], self.root), path, prefix)
        branches = schema.get("anyOf") or schema.get("oneOf")
        if branches and "properties" not in schema:
            shared = {key: schema[key] for key in ("type", *_BOUNDS) if key in schema}
            branches = [shared | each if shared and isinstance(each, dict) else each for each in branches]
            return [text for branch in branches for text in self._options(branch, path, prefix)]
        kinds = types_of(schema)
        if schema.get("format") == "decimal" and "number" in kinds:
            return [":decimal" + _rules({**schema, "format": None})]
        if not kinds and "properties" in schema:
            kinds = ["object"]
        return [self._typed(kind, schema, path, prefix) for kind in kinds]

    def _merged(self, schema: dict[str, Any]) -> dict[str, Any]:
        """One schema with the fields of all that `allOf` lists."""
        merged = {key: value for key, value in schema.items() if key not in ("allOf", "$ref")}
        for part in [*schema.get("allOf", ()), {"$ref": schema.get("$ref")}]:
            if isinstance(part, dict) and "$ref" in part:
                part = referred(part["$ref"], self.root)
            if isinstance(part, dict):
                properties = part.get("properties", {}) | merged.get("properties", {})
                required = [*part.get("required", ()), *merged.get("required", ())]
                merged = part | merged
                if properties:
                    merged |= {"properties": properties, "required": required}
        return merged

    def _typed(self, kind: str, schema: dict[str, Any], path: tuple[str, ...], prefix: str) -> str:
        if kind == "object":
            return self._map(schema, path, prefix)
        if kind == "null":
            return "nil"
        if kind != "array":
            return _TYPES.get(kind, ":any") + _rules(schema)
        items = schema.get("prefixItems", schema.get("items"))
        if isinstance(items, list):
            return "[" + ", ".join(self.text(item, path) for item in items) + "]"
        return f"[{self.text(items, path)}]{_rules(schema)}"

    def _map(self, schema: dict[str, Any], path: tuple[str, ...], prefix: str) -> str:
        required = schema.get("required", ())
        fields = []
        for name, field in schema.get("properties", {}).items():
            key = key_text(name, prefix)
            if isinstance(field, dict) and field.get("description"):
                about = " ".join(str(field["description"]).split())
                self.notes.append(f"  {' '.join([*path, key])}: {about}")
            options = self._options(field, (*path, key))
            # Here `?` says that the field may be left out, so one that must be given spells its nil.
            text = "|".join(options) if name in required else _joined(options, True)
            fields.append(f"{key} {text}")
        others = schema.get("additionalProperties")
        if others and isinstance(others, dict):
            fields.append(f"{self._keys(schema)} => {self.text(others, path)}")
        if fields or others is False:
            return "{" + ", ".join(fields) + "}"
        return ":map"

    def _keys(self, schema: dict[str, Any]) -> str:
        rule = schema.get("propertyNames")
        if not isinstance(rule, dict):
            return ":string"
        if INTEGER_KEYS.items() <= rule.items():
            return ":int"
        return self.text({"type": "string", **rule}, ())


def _joined(options: list[str], optional: bool) -> str:
    present = [option for option in options if option != "nil"]
    if not present:
        return "nil"
    return "|".join(present) + ("?" if optional else "")


def _rules(schema: dict[str, Any]) -> str:
    rules = [str(schema["format"])] if schema.get("format") else []
    rules += [words.format(_literal(schema[key])) for key, words in _BOUNDS.items() if key in schema]
    return f"({', '.join(rules)})" if rules else ""


def _literal(value: Any) -> str:
    if type(value) is float and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return "nil" if value is None else json.dumps(value, ensure_ascii=False)
