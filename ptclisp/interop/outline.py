"""What a JSON Schema allows at each place in a value, with its references and alternatives folded in."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

from ..errors import LispError
from ..limits import MAX_DATA_NESTING
from ..runtime.budgets import Budget
from ..values.keys import as_dict, in_order, too_nested, unbox_all
from ..values.types import MAPS, VECTORS, Keyword, Set, Value
from ..values.vectors import as_list

JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    Decimal: "number",
    bool: "boolean",
    type(None): "null",
    list: "array",
    dict: "object",
}
# The `propertyNames` of maps with typed keys.
INTEGER_KEYS = {"pattern": "^-?[0-9]+$"}
STRING_KEYS = {"type": "string"}
# Our own keyword: further names that an object's properties answer to.
OTHER_NAMES = "x-other-names"
# Two more: the host changes this value before its rules apply, and it reads this text as a date.
CONVERTED = "x-converted"
PARSED = "x-parsed"

_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")
_BRANCHES = ("anyOf", "oneOf", "allOf")


def referred(reference: Any, root: Any) -> Any:
    """The part of `root` that a `$ref` points to. One that leads nowhere allows anything."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return {}
    node = root
    pointer = _ESCAPES.sub(
        lambda run: bytes.fromhex(run[0].replace("%", "")).decode(errors="replace"), reference
    )
    for step in pointer.split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        try:
            node = node[int(step)] if isinstance(node, list) else node[step]
        except (LookupError, TypeError, ValueError):
            return {}
    return node


def types_of(schema: dict[str, Any]) -> list[str]:
    kind = schema.get("type", [])
    return kind if isinstance(kind, list) else [kind]


def has_hyphens(schema: Any) -> bool:
    """Whether the schema may declare a key with a `-` in it."""
    if isinstance(schema, list):
        return any(map(has_hyphens, schema))
    if not isinstance(schema, dict):
        return False
    has_listed_keys = schema.get("propertyNames") not in (None, INTEGER_KEYS, STRING_KEYS)
    if has_listed_keys or any("-" in name for name in _declared_names(schema)):
        return True
    return any(map(has_hyphens, schema.values()))


def _declared_names(schema: dict[str, Any]) -> list[str]:
    groups = [schema.get("properties"), schema.get("required")]
    return [name for group in groups if isinstance(group, dict | list) for name in group if type(name) is str]


class Outline:
    """The schemas of which a value at one place has to fit some. It may allow more than they do."""

    def __init__(self, schemas: list[Any], root: Any, known: dict[Any, "Outline"]) -> None:
        self.schemas = schemas
        self.root = root
        # The outlines of this root, so that a schema that holds itself has only so many.
        self._known = known
        self._fields: dict[str, Outline] = {}
        self._items: dict[int, Outline] = {}
        self.options: list[dict[str, Any]] = []
        seen: set[int] = set()
        for schema in schemas:
            self._gather(schema, seen)
        # The JSON types that may stand here. None stands for any.
        self.types: set[str] | None = None
        if all("type" in option for option in self.options):
            self.types = {kind for option in self.options for kind in types_of(option)}
        self.formats = {option.get("format") for option in self._options_of("string", "number")}
        self._objects = self._options_of("object")
        self._arrays = self._options_of("array")
        self.prefix_length = max((len(_prefix_items(option)) for option in self._arrays), default=0)

    @classmethod
    def of(cls, schema: Any) -> "Outline":
        return cls([schema], schema, {})

    def _gather(self, schema: Any, seen: set[int]) -> None:
        if schema is True:
            self.options.append({})
        if not isinstance(schema, dict) or id(schema) in seen:
            return
        seen.add(id(schema))
        inner = [branch for word in _BRANCHES for branch in schema.get(word, ())]
        inner += [schema[word] for word in ("then", "else") if word in schema]
        inner += schema.get("dependentSchemas", {}).values()
        if "$ref" in schema:
            inner.append(referred(schema["$ref"], self.root) or True)
        if not inner or not schema.keys().isdisjoint(("type", "properties", "required", "items")):
            self.options.append(schema)
        for branch in inner:
            self._gather(branch, seen)

    def _options_of(self, *kinds: str) -> list[dict[str, Any]]:
        return [each for each in self.options if "type" not in each or set(kinds) & set(types_of(each))]

    def _outline(self, schemas: Iterable[Any]) -> "Outline":
        distinct = {id(schema): schema for schema in schemas}
        key = frozenset(distinct)
        if key not in self._known:
            self._known[key] = Outline(list(distinct.values()), self.root, self._known)
        return self._known[key]

    @cached_property
    def is_free(self) -> bool:
        """Whether nothing is said of the value here, or of its parts."""
        return not any(self.options)

    @cached_property
    def names(self) -> dict[str, None]:
        """The keys that are declared for a map here, in order."""
        names = [name for option in self._objects for name in _declared_names(option)]
        for option in self._objects:
            keys = self._outline([option.get("propertyNames", True)])
            for rule in keys.options:
                names += [name for name in rule.get("enum", [rule.get("const")]) if type(name) is str]
        return dict.fromkeys(names)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        others = {key: name for option in self._objects for key, name in option.get(OTHER_NAMES, {}).items()}
        spellings = others | {name: name for name in self.names}
        return {key.replace("-", "_"): name for key, name in spellings.items()}

    @cached_property
    def is_closed(self) -> bool:
        return all(option.get("additionalProperties") is False for option in self._objects)

    @cached_property
    def takes_no_other_keys(self) -> bool:
        return self.is_closed and not any("patternProperties" in option for option in self._objects)

    @cached_property
    def required(self) -> list[str]:
        """The keys that each alternative needs."""
        needs = [option.get("required", ()) for option in self._objects]
        return [name for name in self.names if all(type(need) is list and name in need for need in needs)]

    def has_keys(self, kind: dict[str, str]) -> bool:
        """Whether a map here must have INTEGER_KEYS, or STRING_KEYS."""
        rules = [option.get("propertyNames") for option in self._objects]
        return bool(rules) and all(isinstance(rule, dict) and kind.items() <= rule.items() for rule in rules)

    def declared(self, key: str) -> str | None:
        """The declared name that a key stands for: itself, or else one that differs in `-` and `_`."""
        return key if key in self.names else self._spellings.get(key.replace("-", "_"))

    def field(self, name: Any) -> "Outline":
        if name not in self.names:
            return self._undeclared
        if name not in self._fields:
            self._fields[name] = self._outline(
                option.get("properties", {}).get(name, option.get("additionalProperties", True))
                for option in self._objects
            )
        return self._fields[name]

    @cached_property
    def _undeclared(self) -> "Outline":
        schemas = []
        for option in self._objects:
            schemas += option.get("patternProperties", {}).values()
            schemas.append(option.get("additionalProperties", True))
        return self._outline(schemas)

    def item(self, index: int) -> "Outline":
        index = min(index, self.prefix_length)
        if index not in self._items:
            self._items[index] = self._outline(_item_schema(option, index) for option in self._arrays)
        return self._items[index]


def _prefix_items(schema: dict[str, Any]) -> list[Any]:
    items = schema.get("prefixItems", schema.get("items"))  # older drafts list them under `items`
    return items if isinstance(items, list) else []


def _item_schema(schema: dict[str, Any], index: int) -> Any:
    prefix = _prefix_items(schema)
    if index < len(prefix):
        return prefix[index]
    rest = schema.get("items", True)
    return True if isinstance(rest, list) else rest


def key_speller(schema: Any) -> Callable[[Budget, Value], Value] | None:
    """`respelled` for one schema, or None where `_` for `-` is right for every key."""
    return partial(respelled, outline=Outline.of(schema)) if has_hyphens(schema) else None


def respelled(rt: Budget, value: Value, outline: Outline) -> Value:
    """The Lisp value with each keyword key spelt as the schema declares it, at any depth.

    A keyword that leaves a program otherwise gets `_` for `-`, and a tool that declares `dry-run` would
    never see that flag.
    """
    # Shared parts are done once. Each original is kept too, so that its id is not reused.
    done: dict[tuple[int, Outline], tuple[Value, Value]] = {}

    def visit(part: Value, place: Outline, depth: int) -> Value:
        kind = type(part)
        if kind is Set and not place.is_free:
            keys = in_order(rt, as_dict(rt, part.members))
            return visit(unbox_all(rt, keys), place, depth)
        if place.is_free or not (kind in MAPS or kind in VECTORS):
            return part
        if depth > MAX_DATA_NESTING:
            raise too_nested()
        if (id(part), place) not in done:
            done[id(part), place] = part, copy(part, place, depth + 1)
        _, result = done[id(part), place]
        return result

    def copy(part: Value, place: Outline, depth: int) -> Value:
        if type(part) in VECTORS:
            items = rt.pace(as_list(rt, part), 4)
            return [visit(item, place.item(index), depth) for index, item in enumerate(items)]
        entries = as_dict(rt, part)
        result = {}
        for key, item in rt.pace(list(entries.items()), 4):
            name = place.declared(key.name) if type(key) is Keyword else None
            if name is not None:
                if name in entries or name in result:
                    raise LispError(
                        "not_json", "The key {} is given twice, under two spellings. Keep one.", key
                    )
                key = name
            result[key] = visit(item, place.field(key), depth)
        return result

    return visit(value, outline, 0)
