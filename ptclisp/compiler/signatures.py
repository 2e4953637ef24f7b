"""Contracts, such as `(query :string, limit :int?) -> {items [:string]}`."""

import re
from typing import Any, NamedTuple

from ..errors import LispError
from ..hints import did_you_mean
from ..runtime.budgets import Runtime
from ..values.access import get, items_of
from ..values.decimals import is_finite
from ..values.types import MAPS, NUMBERS, SEQUENCES, Keyword, Moment, Value, keyword

_TOKEN = re.compile(r"->|[()\[\]{}?]|:?[^\s,()\[\]{}?:]+(?:\?(?=[\s]+[:\[{]))?|[^\s,]")
_MAX_NESTING = 32
_SCALARS = {
    ":string": lambda value: type(value) is str,
    ":int": lambda value: type(value) is int,
    ":float": lambda value: type(value) in NUMBERS and is_finite(value),
    ":bool": lambda value: type(value) is bool,
    ":boolean": lambda value: type(value) is bool,
    ":keyword": lambda value: type(value) is Keyword,
    ":datetime": lambda value: isinstance(value, Moment),
    ":map": lambda value: type(value) in MAPS,
    ":any": lambda value: True,
}


class Type(NamedTuple):
    """`shape` is a scalar's name, a list of the item type, or a dict of field types."""

    shape: Any
    optional: bool = False

    def __str__(self) -> str:
        shape = self.shape
        if isinstance(shape, dict):
            shape = "{" + ", ".join(f"{name} {kind}" for name, kind in shape.items()) + "}"
        elif isinstance(shape, list):
            shape = f"[{shape[0]}]"
        return shape + "?" * self.optional

    def mismatch(self, rt: Runtime, value: Value) -> "tuple[str, Type, Value] | None":
        """The path to the first part of `value` that does not fit, the type wanted there, and that part."""
        shape = self.shape
        if value is None and self.optional:
            return None
        if isinstance(shape, str):
            return None if _SCALARS[shape](value) else ("", self, value)
        if type(value) not in (SEQUENCES if isinstance(shape, list) else MAPS):
            return "", self, value
        if isinstance(shape, list):
            for index, item in enumerate(rt.pace(items_of(rt, value), 4)):
                if found := shape[0].mismatch(rt, item):
                    return f"[{index}]{found[0]}", *found[1:]
            return None
        for name, kind in shape.items():
            field = get(rt, value, name)
            if field is None:
                field = get(rt, value, keyword(name.replace("_", "-")))
            if found := kind.mismatch(rt, field):
                return f".{name}{found[0]}", *found[1:]
        return None

    def check(self, rt: Runtime, value: Value, subject: str, place: str, reason: str) -> None:
        if found := self.mismatch(rt, value):
            path, wanted, part = found
            error = LispError(reason, ", but is {}.", part)
            raise error.reword(before=f"{subject}: {place}{path} must be {wanted}")


class Signature(NamedTuple):
    params: dict[str, Type]
    result: Type


def parse_signature(text: str) -> Signature:
    """Raises ValueError with what is wrong."""
    tokens = _Tokens(text)
    params: dict[str, Type] = {}
    if tokens.take("("):
        params = tokens.fields(")", 0)
        if not tokens.take("->"):
            raise ValueError("-> and a result type must follow the parameters")
    return Signature(params, tokens.last_type())


def parse_type(text: str) -> Type:
    return _Tokens(text).last_type()


class _Tokens:
    def __init__(self, text: str) -> None:
        self.rest: list[str] = _TOKEN.findall(text)[::-1]

    def take(self, token: str) -> bool:
        return self.rest[-1:] == [token] and bool(self.rest.pop())

    def next(self) -> str:
        if not self.rest:
            raise ValueError("it ends too early")
        return self.rest.pop()

    def last_type(self) -> Type:
        kind = self.type(0)
        if self.rest:
            raise ValueError(f"{self.rest[-1]} follows its end")
        return kind

    def type(self, depth: int) -> Type:
        token = self.next()
        shape: Any = token
        if depth > _MAX_NESTING:
            raise ValueError(f"types nest at most {_MAX_NESTING} deep")
        if token == "[":
            shape = [Type(":any") if self.rest[-1:] == ["]"] else self.type(depth + 1)]
            if not self.take("]"):
                raise ValueError("a list holds one type, as in [:int]")
        elif token == "{":
            shape = self.fields("}", depth + 1)
        elif token.endswith("?") and token[:-1] in _SCALARS:
            return Type(token[:-1], True)
        elif token not in _SCALARS:
            advice = (
                did_you_mean(token, _SCALARS)
                or f" The types are {' '.join(_SCALARS)}, [type] and {{name type}}"
            )
            raise ValueError(f"{token} is not a type.{advice}")
        return Type(shape, self.take("?"))

    def fields(self, closer: str, depth: int) -> dict[str, Type]:
        fields: dict[str, Type] = {}
        seen = set()
        while not self.take(closer):
            name = self.next().removeprefix(":")
            if not re.fullmatch(r"[^\W\d][\w-]*\??", name):
                raise ValueError(f"expected a name or {closer}, not {name}")
            if (plain := name.replace("-", "_")) in seen:
                raise ValueError(f"{name} is named twice")
            seen.add(plain)
            fields[name] = self.type(depth)
        return fields
