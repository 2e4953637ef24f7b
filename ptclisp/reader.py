"""Source text to forms.

`grammar.lark` defines the syntax. Lark builds the terminals and the LALR table from it, and the loop here
runs them, several times faster than Lark's own.
"""

import re
from collections.abc import Callable
from functools import cache
from pkgutil import get_data
from typing import Any

from .errors import LispError, Source
from .limits import MAX_INTEGER_DIGITS
from .values import keyword


class Name:
    __slots__ = ("at", "meta", "text")

    def __init__(self, text: str, at: int) -> None:
        self.text, self.at = text, at
        self.meta: Any = None


class RegexForm(Name):
    __slots__ = ()


class Form(list[Any]):
    """Bracketed forms, from offset `at` up to `end`. Other literals are read as their values."""

    __slots__ = ("at", "end")
    at: int
    end: int


class ListForm(Form):
    __slots__ = ()


class ShortFn(Form):
    __slots__ = ()


class VectorForm(Form):
    __slots__ = ()


class MapForm(Form):
    __slots__ = ()


class SetForm(Form):
    __slots__ = ()


def list_form(at: int, *items: Any) -> ListForm:
    form = ListForm(items)
    form.at = form.end = at
    return form


class _Refused(Exception):
    """A message and an offset."""


_WORDS = {"nil": None, "true": True, "false": False}
_CHARACTERS = {
    "newline": "\n",
    "space": " ",
    "tab": "\t",
    "return": "\r",
    "backspace": "\b",
    "formfeed": "\f",
}
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", '\\"': '"', "\\\\": "\\", "\r\n": "\n"}
_ESCAPE = re.compile(r'\\[ntr"\\]|\r\n|(?:\\u[0-9a-fA-F]{4})+')
_CLOSERS = {"(": ")", "[": "]", "{": "}"}

# A token is its text and its offset.
Token = tuple[str, int]


def _bracketed(kind: type[Form]) -> Callable[[Token, list[Any], Token], Form]:
    def build(opening: Token, items: list[Any], closing: Token) -> Form:
        form = kind(items)
        form.at, form.end = opening[1], closing[1] + 1
        return form

    return build


def _push(items: list[Any], form: Any) -> list[Any]:
    items.append(form)
    return items


def _meta(_: Token, meta: Any, form: Any) -> Any:
    if type(form) is Name:
        form.meta = [meta, *(form.meta or ())]
    return form


def _integer(token: Token) -> int:
    text = token[0].rstrip("N")
    hexadecimal = "x" in text or "X" in text
    if len(text) > (MAX_INTEGER_DIGITS * 4 // 5 if hexadecimal else MAX_INTEGER_DIGITS):
        raise _Refused(f"An integer may have at most {MAX_INTEGER_DIGITS:,} digits.", token[1])
    return int(text, 16 if hexadecimal else 10)


def _decimal(token: Token) -> float:
    number, _, divisor = token[0].strip("#M").partition("/")
    return float(number) / float(divisor or 1)


def _unescaped(text: str, at: int) -> str:
    try:
        return _ESCAPES.get(text) or bytes.fromhex(text.replace("\\u", "")).decode("utf-16-be")
    except UnicodeError:
        raise _Refused(f"{text[:24]} is half of a surrogate pair, not a character.", at) from None


def _string(token: Token) -> str:
    text = token[0][1:-1]
    return _ESCAPE.sub(lambda m: _unescaped(m[0], token[1]), text) if "\\" in text or "\r" in text else text


def _character(token: Token) -> str:
    name = token[0][1:]
    return name if len(name) == 1 else _CHARACTERS.get(name) or _unescaped(*token)


# What each rule of the grammar builds from its parts.
BUILDERS: dict[str, Callable[..., Any]] = {
    "first": lambda *parts: parts[0],
    "last": lambda *parts: parts[-1],
    "no_items": list,
    "push": _push,
    "list": _bracketed(ListForm),
    "short_fn": _bracketed(ShortFn),
    "vector": _bracketed(VectorForm),
    "map": _bracketed(MapForm),
    "set": _bracketed(SetForm),
    "quote": lambda token, form: list_form(token[1], Name("clojure.core/quote", token[1]), form),
    "meta": _meta,
    "symbol": lambda token: _WORDS[token[0]] if token[0] in _WORDS else Name(*token),
    "keyword": lambda token: keyword(token[0][1:]),
    "integer": _integer,
    "decimal": _decimal,
    "string": _string,
    "character": _character,
    "regex": lambda token: RegexForm(token[0][2:-1], token[1]),
}


def stock_parser() -> Any:
    from lark import Lark

    grammar = (get_data("ptclisp", "grammar.lark") or b"").decode()
    return Lark(grammar, parser="lalr", lexer="basic")


@cache
def _tables() -> tuple[re.Pattern[str], dict[str, Any]]:
    """A scanner, and the first parser state. A state maps a symbol to the next state or to a reduction."""
    parser = stock_parser()
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in parser.terminals}
    space = patterns.pop("SPACE")
    tokens = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
    scanner = re.compile(rf"(?:{space})*+(?:{tokens}|(?P<END>\Z)|(?P<STRAY>[\s\S]))")
    table = parser.parser.parser._parse_table
    states: dict[int, dict[str, Any]] = {number: {} for number in table.states}
    for number, actions in table.states.items():
        for symbol, (_, target) in actions.items():
            states[number][str(symbol).lstrip("$")] = (
                states[target]
                if isinstance(target, int)
                else (len(target.expansion), BUILDERS[target.alias], str(target.origin.name))
            )
    states[table.end_states["start"]]["END"] = {}
    return scanner, states[table.start_states["start"]]


def read(text: str, name: str = "<program>") -> list[Any]:
    """The forms of a program."""
    scanner, state = _tables()
    states, values = [state], []
    try:
        for match in scanner.finditer(text):
            symbol: Any = match.lastgroup
            while type(action := state.get(symbol)) is tuple:
                size, build, rule = action
                if size == 1:
                    values[-1] = build(values[-1])
                    state = states[-1] = states[-2][rule]
                    continue
                keep = len(values) - size
                values[keep:] = (build(*values[keep:]),)
                state = states[keep][rule]
                states[keep + 1 :] = (state,)
            if action is None:
                raise _Refused(*_diagnose(text, match.start(symbol))[:2])
            if symbol == "END":
                break
            states.append(state := action)
            values.append((match[symbol], match.start(symbol)))
    except _Refused as refusal:
        message, offset = refusal.args
        raise LispError("parse_error", message).passed((Source(name, text), offset, None)) from None
    return values[0]


def is_complete(text: str) -> bool:
    """False while more text could still close a string or bracket, or follow a prefix."""
    try:
        read(text)
    except LispError:
        return not _diagnose(text, len(text))[2]
    return True


def _diagnose(text: str, stuck: int) -> tuple[str, int, bool]:
    """Why the parser stopped at offset `stuck`, where to point, and whether the text merely ends early."""
    opened: list[Token] = []
    last: Token = ("", 0)
    for match in _tables()[0].finditer(text):
        symbol: Any = match.lastgroup
        token, at = match[symbol], match.start(symbol)
        if symbol == "STRAY":
            return _stray(text[at : at + 40]), at, text.startswith(('"', '#"'), at)
        prefixed = last[0] in ("'", "#'", "#_", "^")
        if symbol == "END":
            if opened and not prefixed:
                bracket, at = opened[-1]
                missing = "".join(_CLOSERS[bracket[-1]] for bracket, _ in reversed(opened[-20:]))
                return f"This {bracket} is never closed. The program ends without {missing}", at, True
            return "The program ends where a form should follow.", last[1], prefixed
        if symbol.startswith("OPEN"):
            opened.append((token, at))
        elif symbol.startswith("CLOSE"):
            if not opened:
                return f"This {token} closes nothing. Remove it, or add its opening bracket.", at, False
            bracket, start = opened.pop()
            if (wanted := _CLOSERS[bracket[-1]]) != token:
                _, line, column, _ = Source("", text).position(start)
                return f"Expected {wanted} to close the {bracket} at {line}:{column}, not {token}", at, False
            if prefixed or at == stuck:
                return f"A form is missing before this {token}", at, False
        last = token, at
    raise AssertionError("the scanner always finds the end")


def _stray(text: str) -> str:
    word = re.split(r"[\s()\[\]{}]", text)[0] or text[0]
    if text.startswith(('"', '#"')):
        return 'This string is never closed. Add a " at its end, and write \\" for a quote inside it.'
    if text.startswith("```"):
        return "This is a Markdown fence. Send the program alone."
    advice = {
        "@": "There are no atoms or futures to read with @. Use the value itself.",
        "`": "There are no macros, so no syntax quote. Use ' to quote data.",
        "~": "There are no macros, so no unquote.",
        "\\": f"{word} is not a character. Write one letter after \\, or a string in double quotes.",
        "#": f"{word} is not supported. After # may come (, {{, \", ' or _. A comment starts with ;",
        ":": f"{word} is not a keyword. Write one colon and a name, as in :name.",
    }.get(text[0])
    if advice:
        return advice
    return (
        f"{word} is not a number." if text[0].isprintable() else f"Remove the character U+{ord(text[0]):04X}."
    )
