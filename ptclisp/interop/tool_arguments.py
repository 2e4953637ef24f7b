"""Checking a tool's arguments, and saying what is wrong with them in a program's terms.

pydantic builds the values and applies their rules. Its lax mode would take "2" for 2 and 1 for true, and
its strict modes refuse a map for a record or lose a decimal's digits. So the arguments are first held to
the JSON types and keys of the schema that the model was shown, and then given to the lax mode.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pydantic

from ..errors import LispError
from ..hints import one_of
from ..runtime.budgets import Budget
from ..values.types import SCALARS, Value
from .outline import JSON_TYPES, STRING_KEYS, Outline, has_hyphens, respelled
from .parameters import Parameters
from .tool_types import arguments_adapter, arguments_schema, is_numeral
from .tool_usage import type_text

Path = tuple[Any, ...]

_TIME_FORMATS = {"date", "date-time"}
# pydantic words these from the rule alone. Its other messages, and a validator's own, may quote a value.
_RULES = ("greater_than", "less_than", "multiple_of", "too_", "string_too_", "string_pattern", "decimal_")
_REPORTED_PROBLEMS = 3
# A long float with more than these came of arithmetic: nobody wrote it.
_MOST_PLACES = 9
_MOST_DIGITS = 16


class ArgumentError(LispError):
    """Arguments that a tool refuses. `path` leads to the fault, and `constraint` names the broken rule."""

    path: Path = ()
    constraint = "type"


class _Misfit(Exception):
    """`path` is filled in on the way out, so that arguments that fit pay nothing for it."""

    def __init__(self, constraint: str, words: str, *values: Any, advice: str = "") -> None:
        self.constraint = constraint
        self.error = ArgumentError("type_error", words, *values)
        self.error.reword(after=advice)
        self.expected = ""
        self.path: Path = ()


class Checker:
    """Raises TypeError if pydantic cannot read the annotations."""

    def __init__(self, parameters: Parameters) -> None:
        if parameters.schema is None:
            self.schema, self._validate = _schema_and_validator(parameters)
        else:
            self.schema = parameters.schema
            self._validate = lambda arguments, **_: arguments
        self.outline = Outline.of(self.schema)
        self._has_hyphens = has_hyphens(self.schema)
        self._fixed = parameters.fixed
        # `limit: int = None` is a common way to write an optional parameter.
        self._nil_is_absent = {
            name
            for name, parameter in parameters.named.items()
            if parameter.defaults_to_none and "null" not in (self.outline.field(name).types or ["null"])
        }

    def spelled(self, rt: Budget, given: Value) -> Value:
        return respelled(rt, given, self.outline) if self._has_hyphens else given

    def keywords(self, rt: Budget, arguments: dict[Any, Any], label: str) -> dict[str, Any]:
        if self._nil_is_absent:
            absent = self._nil_is_absent
            arguments = {key: x for key, x in arguments.items() if x is not None or key not in absent}
        try:
            for key in arguments:
                if type(key) is not str or key in self._fixed:
                    raise _unknown_key(key, self.outline)
            fitted = _fitted_map(rt, arguments, self.outline)
        except _Misfit as misfit:
            raise _refusal(misfit, label) from None
        try:
            return self._validate(fitted, strict=False, by_alias=True, by_name=True)
        except pydantic.ValidationError as error:
            raise self._explained(error, fitted, label) from error
        except Exception as error:  # a record's own code, raising what pydantic does not expect
            refusal = ArgumentError("type_error", f"{label} got arguments that are not valid")
            refusal.message += f": {str(error)[:500]}"
            raise refusal.reword(after=".") from error

    def _explained(self, error: pydantic.ValidationError, arguments: Any, label: str) -> ArgumentError:
        refusal = ArgumentError("type_error", "")
        places = set()
        for problem in error.errors(include_url=False, include_context=False):
            misfit = _misfit(problem, arguments, self.outline)
            place = (misfit.path, problem["loc"][-1:] if misfit.constraint == "required" else ())
            if place in places:  # each member of a union has its own complaint
                continue
            found = _refusal(misfit, label)
            if not places:
                refusal = found
            else:
                refusal.message += f" {found.message}"
                refusal.public_message += f" {found.public_message}"
            places.add(place)
            if len(places) == _REPORTED_PROBLEMS:
                break
        return refusal


def _schema_and_validator(parameters: Parameters) -> tuple[dict[str, Any], Callable[..., Any]]:
    try:
        adapter = arguments_adapter(parameters)
        return arguments_schema(adapter), adapter.validator.validate_python
    except (pydantic.PydanticUserError, TypeError) as error:
        reason = getattr(error, "message", error)
        raise TypeError(f"{parameters.title} cannot be a tool, for its annotations. {reason}") from None


def _fitted(rt: Budget, value: Any, outline: Outline) -> Any:
    """A copy with its keys as they are declared. Raises `_Misfit` for a wrong type or an unknown key."""
    kind = type(value)
    allowed = outline.types
    if allowed is not None and JSON_TYPES.get(kind) not in allowed:
        is_number = kind in (int, float, Decimal)
        is_whole = is_number and kind is not int and _is_whole(value)
        if is_whole and "integer" in allowed:  # division gives floats, so a whole one will do
            return int(value)
        if not (is_number and "number" in allowed):
            raise _wrong_type(value, outline)
    if kind is dict:
        return _fitted_map(rt, value, outline)
    if kind is list:
        return _fitted_list(rt, value, outline)
    if kind is float and "decimal" in outline.formats:
        return _without_noise(value)
    if kind is str and outline.formats and outline.formats <= _TIME_FORMATS and is_numeral(value):
        raise _wrong_type(value, outline)
    return value


def _fitted_list(rt: Budget, items: list[Any], outline: Outline) -> list[Any]:
    if len(items) > 8 and not outline.prefix_length and _fit_as_they_are(items, outline.item(0)):
        return items.copy()
    fitted = []
    try:
        for index, item in enumerate(rt.pace(items, 4)):
            fitted.append(_fitted(rt, item, outline.item(index)))
    except _Misfit as misfit:
        misfit.path = (len(fitted), *misfit.path)
        raise
    return fitted


def _fit_as_they_are(items: list[Any], outline: Outline) -> bool:
    """The usual long list, of scalars, checked with the loops running in C."""
    kinds = set(map(type, items))
    if not kinds <= SCALARS or any(outline.formats):
        return False
    return outline.types is None or all(JSON_TYPES[kind] in outline.types for kind in kinds)


def _fitted_map(rt: Budget, entries: dict[Any, Any], outline: Outline) -> dict[Any, Any]:
    rt.charge(4 * len(entries))
    fitted = {}
    names = outline.names
    for key, value in entries.items():
        name = key if key in names else _name_for(key, outline)
        if name in fitted:
            raise _Misfit("additionalProperties", " got {} twice, under two spellings. Keep one.", name)
        try:
            fitted[name] = _fitted(rt, value, outline.field(name))
        except _Misfit as misfit:
            misfit.path = (name if name in names else ..., *misfit.path)
            raise
    return fitted


def _name_for(key: Any, outline: Outline) -> Any:
    declared = outline.declared(key) if type(key) is str else None
    if declared is not None:
        return declared
    if outline.is_closed:
        raise _unknown_key(key, outline)
    if type(key) is int and outline.has_keys(STRING_KEYS):
        return str(key)
    return key


def _is_whole(number: float | Decimal) -> bool:
    try:
        return number == int(number)
    except (ValueError, OverflowError):  # NaN and the infinities
        return False


def _without_noise(number: float) -> float:
    """0.1 + 0.2 as 0.3. A float holds 15 digits, so a short number that far off is the one that was meant.

    Noise can be larger, as in 100.1 - 100. Then nothing says what was meant, and the program must.
    """
    if number.is_integer() or not math.isfinite(number):
        return number
    short = float(f"{number:.12g}")
    if float(f"{number:.15g}") == short:
        return short
    written = Decimal(repr(number)).as_tuple()
    if -int(written.exponent) > _MOST_PLACES or len(written.digits) > _MOST_DIGITS:
        advice = ' Compute with decimals, as in 19.99M or (bigdec x), or round it: (format "%.2f" x).'
        raise _Misfit("format", " must be exact, but is the inexact float {}.", number, advice=advice)
    return number


def _wrong_type(value: Any, outline: Outline) -> _Misfit:
    misfit = _Misfit("type", ", but is {}.", value)
    misfit.expected = " must be " + type_text({"anyOf": outline.schemas}, outline.root)
    return misfit


def _unknown_key(key: Any, outline: Outline) -> _Misfit:
    advice = one_of(f":{key}"[:80], (f":{name}" for name in outline.names), "It takes")
    return _Misfit("additionalProperties", " has no argument {}.", key, advice=advice)


def _misfit(problem: Any, value: Any, outline: Outline) -> _Misfit:
    """One of pydantic's complaints. Its location names a union's members too, which no program wrote."""
    kind = problem["type"]
    steps = problem["loc"]
    is_missing = kind.startswith("missing") and type(steps[-1]) is str
    path = []
    for step in steps[:-1] if is_missing else steps:
        if type(value) is dict and step in value:
            path.append(step if step in outline.names else ...)
            outline = outline.field(step)
            value = value[step]
        elif type(value) is list and type(step) is int and step < len(value):
            path.append(step)
            outline = outline.item(step)
            value = value[step]
    if is_missing:
        misfit = _Misfit("required", f" needs :{steps[-1]}.")
    elif kind in ("literal_error", "enum", "missing") and steps[-1] != "[key]":
        misfit = _wrong_type(value, outline)
    elif kind.startswith(_RULES):
        misfit = _Misfit(kind, f" is not valid: {problem['msg']}.")
    else:
        misfit = _Misfit(kind, " is not valid.")
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
        misfit.error.message = f" is not valid: {reason[:500].rstrip('.')}."
    misfit.path = tuple(path)
    return misfit


def _refusal(misfit: _Misfit, label: str) -> ArgumentError:
    """A key that the schema does not declare is the program's data, and is left out of the path."""
    place = label
    for step in misfit.path:
        if type(step) is int:
            place += f"[{step}]"
        else:
            place += " (one of its values)" if step is ... else f" :{step}"
    error = misfit.error
    error.path = tuple("*" if step is ... else step for step in misfit.path)
    error.constraint = misfit.constraint
    error.reword(before=place + misfit.expected)
    return error
