"""The contract of a Python function, which clears a plain and sound program without importing pydantic."""

import dataclasses
import types
import typing
from typing import Any

from ..errors import LispError
from ..values.access import is_short
from ..values.types import SCALARS, Keyword
from .contracts import ITEM, Lack, Route, ToolContract
from .effort import Effort
from .host_tools import FunctionTool
from .parameters import Parameters

_KEPT_ROUTES = 256
_UNIONS = (typing.Union, types.UnionType)
_FREE = (Any, dict, *SCALARS)


def contract_for(parameters: Parameters) -> ToolContract:
    if parameters.contract is None:
        parameters.contract = FunctionContract(parameters)
    return parameters.contract


def _has_anything(annotation: Any) -> bool:
    """Whether no field of such a value, at any depth, is sure to be missing."""
    origin = typing.get_origin(annotation)
    parts = typing.get_args(annotation)
    if origin in _UNIONS:
        return any(_has_anything(part) for part in parts if part is not type(None))
    return _has_anything(parts[1]) if origin is dict and len(parts) == 2 else annotation in _FREE


class FunctionContract(ToolContract):
    def __init__(self, parameters: Parameters) -> None:
        super().__init__(None, None)
        self.describes_result = not _has_anything(parameters.result)
        self._parameters = parameters
        self._plain_routes: set[Route] = set()
        self._fields: dict[type, dict[str, Any]] = {}

    def schema(self, side: str) -> Any:
        tool = FunctionTool(dict, "", "", "read", self._parameters)  # its schemas need no more
        return tool.input_schema if side == "arguments" else tool.output_schema

    def refusals(self, name: str, arguments: Any, effort: Effort) -> list[LispError]:
        return [] if self._are_plainly_right(arguments) else super().refusals(name, arguments, effort)

    def _are_plainly_right(self, arguments: Any) -> bool:
        if type(arguments) is not dict:
            return False
        unchanged = self._parameters.unchanged
        names = set()
        for key, value in arguments.items():
            name = key.others[-1] if type(key) is Keyword else key
            kinds = unchanged.get(name)
            kind = type(value)
            is_written_out = kind in SCALARS or kind in (dict, list, Keyword)
            if not kinds or (is_written_out and kind not in kinds and not (kind is int and float in kinds)):
                return False
            names.add(name)
        return names >= self._parameters.required

    def lack(self, route: Route) -> Lack | None:
        if route in self._plain_routes:
            return None
        if not self._plainly_has(self._parameters.result, route):
            return super().lack(route)
        if len(self._plain_routes) < _KEPT_ROUTES and all(key is ITEM or is_short(key) for key in route):
            self._plain_routes.add(route)
        return None

    def _plainly_has(self, annotation: Any, route: Route) -> bool:
        if not route or annotation in _FREE:
            return True
        key = route[0]
        origin = typing.get_origin(annotation)
        parts = typing.get_args(annotation)
        if origin in _UNIONS:
            return any(self._plainly_has(part, route) for part in parts if part is not type(None))
        if origin is dict and parts:
            return key is ITEM or self._plainly_has(parts[1], route[1:])
        if key is ITEM:
            return annotation is list or (
                origin is list and bool(parts) and self._plainly_has(parts[0], route[1:])
            )
        name = key.name.replace("-", "_") if isinstance(key, Keyword) else key
        fields = self._fields_of(annotation)
        return name in fields and self._plainly_has(fields[name], route[1:])

    def _fields_of(self, record: Any) -> dict[str, Any]:
        if not isinstance(record, type):
            return {}
        if record not in self._fields:
            is_record = dataclasses.is_dataclass(record) or issubclass(record, dict | tuple)
            try:
                self._fields[record] = typing.get_type_hints(record) if is_record else {}
            except NameError:  # the schema knows what to do with a name that only a type checker sees
                self._fields[record] = {}
        return self._fields[record]
