"""A tool's annotations in pydantic's hands: their validator and their JSON Schemas."""

import dataclasses
import enum
import inspect
import json
import math
import re
import sys
import types
import typing
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime
from typing import Annotated, Any, NotRequired, Required

import pydantic
import typing_extensions
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticSerializationError

from .outline import CONVERTED, INTEGER_KEYS, JSON_TYPES, OTHER_NAMES, PARSED, STRING_KEYS
from .parameters import EMPTY, Parameters

_CONFIG = pydantic.ConfigDict(arbitrary_types_allowed=True)
_TEXT_CHANGES = ("strip_whitespace", "to_lower", "to_upper")
_NUMBER_KEYWORDS = {
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
}
# Its functional form takes names that are known only at run time, which a type checker does not allow.
_typed_dict: Any = typing_extensions.TypedDict


def arguments_adapter(parameters: Parameters) -> pydantic.TypeAdapter[Any]:
    """The parameters as one record. An argument that is left out stays out, and gets Python's default."""
    copies: dict[Any, Any] = {}
    fields = {}
    for name, parameter in parameters.named.items():
        annotation = _readable(parameter.annotation, copies)
        fields[name] = NotRequired[annotation] if parameter.has_default else annotation
    options = {}
    if typing.get_origin(parameters.others) in (typing.Unpack, typing_extensions.Unpack):
        (record,) = typing.get_args(parameters.others)
        unpacked = _fields_of(record, copies)
        fields |= {name: field for name, field in unpacked.items() if name not in parameters.fixed}
    elif parameters.others is not EMPTY:
        options["extra_items"] = _readable(parameters.others, copies)
    return _adapter(_typed_dict("Arguments", fields, **options))


def arguments_schema(adapter: pydantic.TypeAdapter[Any]) -> dict[str, Any]:
    return adapter.json_schema(schema_generator=_Schemas)


def result_schema(annotation: Any) -> dict[str, Any] | None:
    """None where the annotation says nothing, or nothing that JSON Schema can."""
    if annotation is Any:
        return None
    try:
        adapter = _adapter(_readable(annotation, {}))
        return adapter.json_schema(mode="serialization", by_alias=False, schema_generator=_Schemas) or None
    except pydantic.PydanticUserError:
        return None


def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    # pydantic refuses a config for a record, but lets one inherit the config of what is around it.
    adapter = pydantic.TypeAdapter(typing_extensions.NewType("Whole", annotation), config=_CONFIG)  # type: ignore
    missing: dict[str, Any] = {}
    while not adapter.pydantic_complete:
        try:
            adapter.rebuild(_types_namespace=missing)
        except pydantic.PydanticUndefinedAnnotation as error:
            if not error.name or error.name in missing:
                raise TypeError(error.message) from None
            missing[error.name] = Any  # a record's field names what only a type checker imports
    return adapter


def _readable(annotation: Any, copies: dict[Any, Any]) -> Any:
    """The annotation with a stand-in for each part that pydantic refuses, or would check too late."""
    origin = typing.get_origin(annotation)
    parts = typing.get_args(annotation)
    if (origin or annotation) in (Iterable, Collection):
        return list[_readable(parts[0], copies) if parts else Any]
    if hasattr(annotation, "__supertype__"):  # a NewType
        return _readable(annotation.__supertype__, copies)
    if origin is None:
        return _readable_class(annotation, copies) if isinstance(annotation, type) else annotation
    if origin is Annotated:
        return Annotated[_readable(parts[0], copies), *parts[1:]]
    if origin in (typing.Literal, Callable, type) or not parts:
        return annotation
    readable = tuple(_readable(part, copies) for part in parts)
    if origin in (typing.Union, types.UnionType):
        return _union(readable)
    if _needs_backport(origin):
        origin = _readable_class(origin, copies)
    elif readable == parts:
        return annotation
    first, *others = readable
    return origin[readable if others else first]


def _union(members: tuple[Any, ...]) -> Any:
    others = [member for member in members if member not in (str, type(None))]
    are_classes = all(isinstance(member, type) and member not in (int, float, bool, Any) for member in others)
    if str not in members or not others or not are_classes:
        return typing.Union[members]  # type: ignore  # noqa: UP007
    # Text would always fit `str` best, so `date | str` would never give a date.
    no_numeral = pydantic.BeforeValidator(_refuse_numeral)
    guarded = tuple(Annotated[each, no_numeral] if each in (date, datetime) else each for each in members)
    return Annotated[typing.Union[guarded], pydantic.Field(union_mode="left_to_right")]  # type: ignore  # noqa: UP007


def is_numeral(text: str) -> bool:
    """As a date, pydantic would read "2024" as seconds since 1970."""
    return re.fullmatch(r"[-+]?[\d.]+", text) is not None


def _refuse_numeral(value: Any) -> Any:
    if type(value) is str and is_numeral(value):
        raise ValueError("a number is not a date")
    return value


def _readable_class(kind: type, copies: dict[Any, Any]) -> Any:
    if kind in copies:
        return copies[kind]
    if _needs_backport(kind):
        return _backported(kind, copies)
    if kind in (str, int, float, bool) or issubclass(kind, pydantic.BaseModel):
        return kind
    is_record = dataclasses.is_dataclass(kind) or issubclass(kind, tuple | dict)
    try:
        if is_record:
            _adapter(kind)
        else:
            pydantic.TypeAdapter(kind)
    except pydantic.PydanticSchemaGenerationError:
        return Any  # no data could be an instance of it, so the function gets the data itself
    except pydantic.PydanticUserError as error:
        if error.code != "typed-dict-version":
            raise
        return _backported(kind, copies)
    return kind


def _needs_backport(kind: Any) -> bool:
    """Before Python 3.12, pydantic takes only the TypedDict of typing_extensions."""
    return sys.version_info < (3, 12) and typing.is_typeddict(kind)


def _backported(kind: Any, copies: dict[Any, Any]) -> Any:
    """A TypedDict that pydantic takes, in place of one that it does not, or of a record that holds one."""
    variables = getattr(kind, "__parameters__", ())
    generic: Any = typing.Generic
    bases = (_typed_dict, generic[variables]) if variables else (_typed_dict,)
    copy: Any = types.new_class(kind.__name__, bases)
    builds = pydantic.AfterValidator(lambda fields: kind(**fields))
    # It is known before its fields are read, since they may hold it.
    copies[kind] = copy if issubclass(kind, dict) else Annotated[copy, builds]
    copy.__annotations__ = _fields_of(kind, copies)
    return copies[kind]


def _fields_of(record: Any, copies: dict[Any, Any]) -> dict[str, Any]:
    missing: dict[str, Any] = {}
    while True:
        try:
            hints = typing.get_type_hints(record, localns=missing or None, include_extras=True)
            break
        except NameError as error:
            if not error.name or error.name in missing:
                raise TypeError(str(error)) from None
            missing[error.name] = record if error.name == record.__name__ else Any
    required = getattr(record, "__required_keys__", None)
    if required is None:
        taken = inspect.signature(record).parameters
        hints = {name: hints.get(name, Any) for name in taken}
        required = {name for name in taken if taken[name].default is EMPTY}
    fields = {}
    for name, hint in hints.items():
        if typing.get_origin(hint) not in (Required, NotRequired):
            hint = Required[hint] if name in required else NotRequired[hint]
        fields[name] = _readable(hint, copies)
    return fields


def _with_types(choices: JsonSchemaValue) -> JsonSchemaValue:
    """pydantic states no type for choices of several, and would take true for the choice 1."""
    if "type" not in choices and "enum" in choices:
        choices["type"] = sorted({JSON_TYPES[type(value)] for value in choices["enum"]})
    return choices


class _Schemas(GenerateJsonSchema):
    """Describes values as a program writes and reads them, where that differs from pydantic's JSON."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        kind = ["number", "string"] if self.mode == "validation" else "number"
        stated = {word: float(schema[key]) for key, word in _NUMBER_KEYWORDS.items() if key in schema}
        bounds = {word: bound for word, bound in stated.items() if math.isfinite(bound)}
        return {"type": kind, "format": "decimal", **bounds}

    def encode_default(self, dft: Any) -> Any:
        """A default that JSON cannot hold, such as an infinity, would spoil the whole schema."""
        encoded = super().encode_default(dft)
        try:
            json.dumps(encoded, allow_nan=False)
        except ValueError as error:
            raise PydanticSerializationError(str(error)) from None  # pydantic then leaves it out
        return encoded

    def literal_schema(self, schema: Any) -> JsonSchemaValue:
        return _with_types(super().literal_schema(schema))

    def enum_schema(self, schema: Any) -> JsonSchemaValue:
        described = _with_types(super().enum_schema(schema))
        takes_others = any(
            "_missing_" in vars(kind) for kind in schema["cls"].__mro__ if kind is not enum.Enum
        )
        if takes_others and self.mode == "validation":
            described[CONVERTED] = True
        return described

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        return self._marked(super().function_before_schema(schema), CONVERTED)

    def function_wrap_schema(self, schema: Any) -> JsonSchemaValue:
        return self._marked(super().function_wrap_schema(schema), CONVERTED)

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().str_schema(schema)
        has_flags = isinstance(schema.get("pattern"), re.Pattern)
        is_changed = any(schema.get(word) for word in _TEXT_CHANGES)
        return self._marked(described, CONVERTED) if has_flags or is_changed else described

    def date_schema(self, schema: Any) -> JsonSchemaValue:
        return self._marked(super().date_schema(schema), PARSED)

    def datetime_schema(self, schema: Any) -> JsonSchemaValue:
        return self._marked(super().datetime_schema(schema), PARSED)

    def _marked(self, described: JsonSchemaValue, word: str) -> JsonSchemaValue:
        return {**described, word: True} if self.mode == "validation" else described

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().dict_schema(schema)
        keys = {"int": INTEGER_KEYS, "str": STRING_KEYS}.get(schema.get("keys_schema", {}).get("type"))
        if keys:
            described["propertyNames"] = {**described.get("propertyNames", {}), **keys}
        return described

    def named_tuple_schema(self, schema: Any) -> JsonSchemaValue:
        return self.kw_arguments_schema(schema["fields"], None)

    def arguments_schema(self, schema: Any) -> JsonSchemaValue:
        """A named tuple, before pydantic had a schema for those."""
        return self.kw_arguments_schema(schema["arguments_schema"], None)

    def typed_dict_schema(self, schema: Any) -> JsonSchemaValue:
        return self._closed(super().typed_dict_schema(schema))

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return self._closed(super().dataclass_schema(schema))

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        outer = self.by_alias
        if self.mode == "serialization":
            self.by_alias = schema["cls"].model_config.get("serialize_by_alias", False)
        described = super().model_schema(schema)
        self.by_alias = outer
        if any(schema["cls"].model_config.get(f"str_{word}") for word in _TEXT_CHANGES):
            described = self._marked(described, CONVERTED)
        return self._closed(described)

    def model_fields_schema(self, schema: Any) -> JsonSchemaValue:
        """A field with an alias answers to its own name too, which is the one that a result gives it."""
        described = super().model_fields_schema(schema)
        declared = described["properties"]
        for name, field in schema["fields"].items():
            alias = field.get("validation_alias")
            if alias is None or self.mode != "validation":
                continue
            paths = alias if isinstance(alias, list) and isinstance(alias[0], list) else [[alias]]
            names = [path[0] for path in paths if len(path) == 1 and isinstance(path[0], str)] + [name]
            shown = next((each for each in names if each in declared), None)
            others = {each: shown for each in names if shown and each not in declared}
            if others:
                described.setdefault(OTHER_NAMES, {}).update(others)
        return described

    def _closed(self, described: JsonSchemaValue) -> JsonSchemaValue:
        """pydantic would drop a misspelt field in silence, and a program would read one as nil."""
        described.pop("title", None)
        if "properties" in described:
            described.setdefault("additionalProperties", False)
        return described
