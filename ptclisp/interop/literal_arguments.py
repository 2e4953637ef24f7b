"""The faults in arguments that a program writes out, by the tool's schema.

An outline may allow more than its schema, never less, and a rule counts as broken only if each alternative
has one that is. So whatever is refused here, the call would refuse too.
"""

import operator
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any

from ..errors import LispError
from ..hints import did_you_mean, one_of
from ..values.types import Keyword
from .effort import Effort
from .outline import CONVERTED, JSON_TYPES, PARSED, Outline, types_of
from .tool_usage import type_text

_MOST_FAULTS = 5
_PATTERN_SECONDS = 0.01
# The effort of matching one pattern, in parts.
_PATTERN_PARTS = 200
_NUMBERS = (int, float, Decimal)

# Each keyword, with the test that a value or its size must pass, and the words for it.
_BOUNDS = {
    "minimum": (operator.ge, "be at least {}"),
    "maximum": (operator.le, "be at most {}"),
    "exclusiveMinimum": (operator.gt, "be greater than {}"),
    "exclusiveMaximum": (operator.lt, "be less than {}"),
}
_LENGTHS = {
    "minLength": (operator.ge, "have at least {} characters"),
    "maxLength": (operator.le, "have at most {} characters"),
}
_SIZES = {
    "minItems": (operator.ge, "have at least {} items"),
    "maxItems": (operator.le, "have at most {} items"),
}


def faults_in(arguments: dict[Any, Any], outline: Outline, label: str, effort: Effort) -> list[LispError]:
    return list(islice(_Search(effort).in_map(arguments, outline, label), _MOST_FAULTS))


class _Search:
    def __init__(self, effort: Effort) -> None:
        self.effort = effort

    def in_value(self, value: Any, outline: Outline, place: str) -> Iterator[LispError]:
        self.effort.parts -= 1
        kinds = _kinds_of(value)
        if not kinds or outline.is_free or self.effort.parts < 0 or _is_converted(outline):
            return
        options = [each for each in outline.options if "type" not in each or kinds & set(types_of(each))]
        if not options or not any(_is_a_choice(value, option) for option in options):
            yield _wrong_kind(value, outline, place)
            return
        self.effort.parts -= _PATTERN_PARTS * sum("pattern" in option for option in options)
        broken = [_broken_rule(value, option) for option in options]
        if all(broken):
            yield LispError("type_error", f"{place} is not valid: it must {broken[0]}.")
        elif type(value) is dict:
            yield from self.in_map(value, outline, place)
        elif type(value) is list:
            for index, item in enumerate(value[: max(0, self.effort.parts)]):
                yield from self.in_value(item, outline.item(index), f"{place}[{index}]")

    def in_map(self, entries: dict[Any, Any], outline: Outline, place: str) -> Iterator[LispError]:
        self.effort.parts -= len(entries)
        if self.effort.parts < 0 or _is_converted(outline):
            return
        if not all(type(key) in (str, Keyword) for key in entries):
            return
        texts = {key: key.name if type(key) is Keyword else key for key in entries}
        names = {key: outline.declared(text) for key, text in texts.items()}
        missing = [name for name in outline.required if name not in names.values()]
        for key, name in names.items():
            if name is None and outline.takes_no_other_keys:
                word = f":{texts[key]}"[:80]
                choices = [f":{each}" for each in outline.names if each not in names.values()]
                advice = did_you_mean(word, choices) or one_of(
                    "", (f":{n}" for n in outline.names), "It takes"
                )
                # A misspelt key is one mistake, though it leaves another missing.
                missing = [each for each in missing if not advice.endswith(f" :{each}?")]
                yield LispError("type_error", f"{place} has no argument {{}}.", _spelled(key)).reword(
                    after=advice
                )
            elif entries[key] is not None or name in outline.required:  # nil may stand for "left out"
                inner = f"{place} :{name}" if name else f"{place} (one of its values)"
                yield from self.in_value(entries[key], outline.field(name), inner)
        if missing:
            yield LispError("type_error", f"{place} needs {' and '.join(f':{name}' for name in missing)}.")


def _kinds_of(value: Any) -> set[str]:
    """The JSON types that a value may pass for. There are none for one that is not known."""
    kind = type(value)
    if kind in _NUMBERS:
        is_whole = kind is int or float(value).is_integer()
        return {"number", "integer"} if is_whole else {"number"}
    if kind is Keyword:
        return {"string"}
    return {JSON_TYPES[kind]} if kind in JSON_TYPES else set()


def _is_converted(outline: Outline) -> bool:
    return any(type(each) is dict and CONVERTED in each for each in [*outline.schemas, *outline.options])


def _is_a_choice(value: Any, option: dict[str, Any]) -> bool:
    choices = option.get("enum", [option["const"]] if "const" in option else None)
    if choices is None or type(value) in (dict, list, Decimal):
        return True
    if type(value) is Keyword:
        return value.name in choices or value.name.replace("-", "_") in choices
    return value in choices


def _broken_rule(value: Any, option: dict[str, Any]) -> str | None:
    kind = type(value)
    if kind is str:
        return _out_of_bounds(len(value), _LENGTHS, option) or _broken_text_rule(value, option)
    if kind is list and not option.get("uniqueItems"):  # a set drops its repeats first
        return _out_of_bounds(len(value), _SIZES, option)
    if kind not in _NUMBERS:
        return None
    step = option.get("multipleOf")
    if kind is int and type(step) is int and step and value % step:
        return f"be a multiple of {step}"
    return _out_of_bounds(float(value) if kind is Decimal else value, _BOUNDS, option)


def _out_of_bounds(amount: float, rules: dict[str, Any], option: dict[str, Any]) -> str | None:
    for word, (passes, words) in rules.items():
        bound = option.get(word)
        if type(bound) in (int, float) and not passes(amount, bound):
            return words.format(bound)
    return None


def _broken_text_rule(text: str, option: dict[str, Any]) -> str | None:
    if PARSED in option and not _starts_with_date(text):
        return 'start with a date, such as "2025-01-31"'
    pattern = option.get("pattern")
    # Dialects differ on which letters and digits of other scripts a class takes.
    if type(pattern) is str and text.isascii() and not _may_match(pattern, text):
        return f"match pattern {pattern[:200]}"
    return None


def _starts_with_date(text: str) -> bool:
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return True


def _may_match(pattern: str, text: str) -> bool:
    import regex

    try:
        return regex.search(pattern, text, timeout=_PATTERN_SECONDS) is not None
    except (regex.error, TimeoutError):
        return True


def _wrong_kind(value: Any, outline: Outline, place: str) -> LispError:
    """A collection is not shown, since parts of it may not be known yet."""
    words = f"{place} must be {type_text({'anyOf': outline.schemas}, outline.root)}"
    if type(value) is dict:
        return LispError("type_error", f"{words}, but is a map.")
    if type(value) is list:
        return LispError("type_error", f"{words}, but is a vector of {len(value)}.")
    shown = value.name if type(value) is Keyword else value
    return LispError("type_error", ", but is {}.", shown).reword(before=words)


def _spelled(key: str | Keyword) -> str:
    """A key as the tool would get it."""
    return key.name.replace("-", "_") if isinstance(key, Keyword) else key
