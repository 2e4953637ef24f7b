"""The methods of String and Character that have no builtin of their own."""

import re
from collections.abc import Callable

from ...errors import fault, wrong
from ...runtime.budgets import Runtime
from ...values.access import items_of
from ...values.printer import as_text
from ...values.types import Code, Value
from ..classes import JavaClass
from ..declare import BUILTINS
from ..java import STRING
from ..text import WHITESPACE, joined


def java_text(rt: Runtime, value: Value) -> str:
    return "null" if value is None else as_text(rt, value)


def _call(rt: Runtime, name: str, *arguments: Value) -> Value:
    return BUILTINS[name].entry(rt, len(arguments))(rt, *arguments)


def _same_as(name: str) -> Code:
    return lambda rt, *arguments: _call(rt, name, *arguments)


def _with_pattern(name: str) -> Code:
    """Java takes the pattern as text."""
    return lambda rt, text, pattern, *more: _call(rt, name, text, _call(rt, "re-pattern", pattern), *more)


def _reading(function: Callable[[str], Value]) -> Code:
    def paid(rt: Runtime, text: str) -> Value:
        rt.charge(len(text) >> 4)
        return function(text)

    return paid


def char_at(text: str, index: int) -> str:
    if not 0 <= index < len(text):
        raise fault(
            "finds no character at {} of {}.",
            index,
            text,
            reason="java_domain_error",
            java_class="StringIndexOutOfBoundsException",
        )
    return text[index]


def _compare(rt: Runtime, text: str, other: str) -> int:
    """The difference of the first characters that differ, or else of the lengths."""
    for start in range(0, min(len(text), len(other)), 256):
        rt.charge(16)
        ours = text[start : start + 256]
        theirs = other[start : start + 256]
        for a, b in zip(ours, theirs) if ours != theirs else ():
            if a != b:
                return ord(a) - ord(b)
    return len(text) - len(other)


def _compare_ignoring_case(rt: Runtime, text: str, other: str) -> int:
    return _compare(rt, _call(rt, "str/lower-case", text), _call(rt, "str/lower-case", other))


def _repeat(rt: Runtime, text: str, count: int) -> str:
    if count < 0:
        raise wrong("a count of 0 or more", count, "java_domain_error")
    rt.reserve_text(len(text) * count, [text])
    return text and text * count


def _matches(rt: Runtime, text: str, pattern: str) -> bool:
    return _call(rt, "re-matches", _call(rt, "re-pattern", pattern), text) is not None


def _lines(rt: Runtime, text: str) -> list[str]:
    rt.reserve(len(text) + 64 * (text.count("\n") + text.count("\r")))
    lines = re.split(r"\r\n?|\n", text)
    return lines if lines[-1] else lines[:-1]


def _hash_code(rt: Runtime, text: str) -> int:
    code = 0
    for character in rt.pace(items_of(rt, text)):
        for unit in _utf16_units(character):
            code = (31 * code + unit) & 0xFFFFFFFF
    return code - (code >> 31 << 32)


def _utf16_units(character: str) -> list[int]:
    code = ord(character)
    return [code] if code < 0x10000 else [0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF)]


def _format(rt: Runtime, template: str, values: Value) -> str:
    return _call(rt, "format", template, *items_of(rt, values))


STRING.add_statics(
    {
        "format(String, Object)": _format,
        # Every Locale here is English.
        "format(Object, String, Object)": lambda rt, _, template, values: _format(rt, template, values),
        "new(String)": lambda text: text,
    }
)
STRING.add_methods(
    {
        "charAt(int)": char_at,
        "codePointAt(int)": lambda text, index: ord(char_at(text, index)),
        "compareTo(String)": _compare,
        "compareToIgnoreCase(String)": _compare_ignoring_case,
        "concat(String)": lambda rt, text, other: joined(rt, [text, other]),
        "hashCode()": _hash_code,
        "isBlank()": _same_as("str/blank?"),
        "isEmpty()": lambda text: not text,
        "lines()": _lines,
        "matches(String)": _matches,
        "repeat(int)": _repeat,
        "replaceAll(String, String)": _with_pattern("str/replace"),
        "replaceFirst(String, String)": _with_pattern("str/replace-first"),
        "split(String)": _with_pattern("str/split"),
        "split(String, int)": _with_pattern("str/split"),
        "strip()": _reading(lambda text: text.strip(WHITESPACE)),
        "stripLeading()": _reading(lambda text: text.lstrip(WHITESPACE)),
        "stripTrailing()": _reading(lambda text: text.rstrip(WHITESPACE)),
        "toCharArray()": items_of,
    }
)
STRING.constants["CASE_INSENSITIVE_ORDER"] = STRING.methods["compareToIgnoreCase"]


def _for_digit(digit: int, radix: int) -> str:
    return "0123456789abcdefghijklmnopqrstuvwxyz"[digit] if 0 <= digit < radix <= 36 else "\0"


CHARACTER = JavaClass(
    "Character",
    [],
    """A string of one character. Its tests are among Java's numbers and strings.
    (Character/forDigit 11 16) ; => "b\"""",
)
CHARACTER.add_statics(
    {
        "forDigit(int, int)": _for_digit,
        "isAlphabetic(String)": lambda c: c[:1].isalpha(),
        "isAlphabetic(int)": lambda rt, code: _call(rt, "char", code).isalpha(),
        "toString(Object)": _same_as("char"),
        "valueOf(String)": _same_as("char"),
    }
)
