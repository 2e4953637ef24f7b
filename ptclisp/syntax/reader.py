"""Source text to forms.

`grammar.lark` defines the syntax. Lark builds the terminals and the LALR table from it, and the loop here
runs them, several times faster than Lark's own.
"""

import re
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ..errors import LispError, Source
from ..limits import MAX_INTEGER_DIGITS
from ..values import decimals
from ..values.types import Keyword, keyword
from .errors import diagnose
from .tables import TableRow, load_table, scanners, top_state


class Name:
    __slots__ = ("at", "meta", "text")
    # Set only on a name that has `^` forms before it.
    meta: list[Any]

    def __init__(self, text: str, at: int) -> None:
        self.text = text
        self.at = at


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


_KNOWN = {"nil": None, "true": True, "false": False, **{str(number): number for number in range(101)}}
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


def _meta(at: int, meta: Any, form: Any) -> Any:
    if type(form) is Name:
        form.meta = getattr(form, "meta", [])
        form.meta.append(meta)
    return form


def _integer(text: str, at: int) -> int:
    hexadecimal = "x" in text or "X" in text
    if len(text) > (MAX_INTEGER_DIGITS * 4 // 5 if hexadecimal else MAX_INTEGER_DIGITS):
        raise _Refused(f"An integer may have at most {MAX_INTEGER_DIGITS:,} digits.", at)
    return int(text.rstrip("N"), 16 if hexadecimal else 10)


def _decimal(text: str, at: int) -> decimals.Number:
    if text.endswith("M"):
        exact = decimals.bounded(text[:-1])
        if exact is None:
            raise _Refused(f"A decimal may have at most {MAX_INTEGER_DIGITS:,} digits.", at)
        return exact
    number, _, divisor = text.lstrip("#").partition("/")
    return float(number) / float(divisor or 1)


def _unescaped(text: str, at: int) -> str:
    try:
        return _ESCAPES.get(text) or bytes.fromhex(text.replace("\\u", "")).decode("utf-16-be")
    except UnicodeError:
        raise _Refused(f"{text[:24]} is half of a surrogate pair, not a character.", at) from None


def _string(text: str, at: int) -> str:
    text = text[1:-1]
    return _ESCAPE.sub(lambda m: _unescaped(m[0], at), text) if "\\" in text or "\r" in text else text


def _character(text: str, at: int) -> str:
    name = text.removeprefix("\\")
    if len(name) == 1:
        return name
    return _CHARACTERS.get(name) or _unescaped(text, at)


def _keyword(token: str) -> Keyword:
    """`::name` is in the namespace that Clojure's REPL starts in, whatever `ns` may say."""
    name = token.lstrip(":")
    return keyword(f"user/{name}" if token.startswith("::") and "/" not in name else name)


# Programs name the same few fields again and again.
_recent_keyword = lru_cache(maxsize=512)(_keyword)

# What the grammar's rules build. A literal is made from a token's text and offset, a bracketed form is filled
# as it is read, and any other rule takes its parts, with each token as its offset.
_LITERALS: dict[Any, Callable[[str, int], Any]] = {
    "INTEGER": _integer,
    "DECIMAL": _decimal,
    "STRING": _string,
    "CHARACTER": _character,
    "REGEX": lambda text, at: RegexForm(text[2:-1], at),
}
_BRACKETED = {"list": ListForm, "short_fn": ShortFn, "vector": VectorForm, "map": MapForm, "set": SetForm}
_OTHERS: dict[str, Callable[..., Any]] = {
    "first": lambda *parts: parts[0],
    "last": lambda *parts: parts[-1],
    "quote": lambda at, form: list_form(at, Name("clojure.core/quote", at), form),
    "inst": lambda at, form: list_form(at, Name("clojure.instant/read-instant-date", at), form),
    "deref": lambda at, form: list_form(at, Name("clojure.core/deref", at), form),
    "meta": _meta,
}
_building = threading.Lock()
_built: list[Any] = []


def _tables() -> list[Any]:
    with _building:  # or each of a server's first requests would build them
        if not _built:
            table = load_table()
            _built.extend([*scanners(table, _LITERALS), top_state(table, _BRACKETED)])
    return _built


def _shifted(state: TableRow, top: Any, stack: Any, symbol: str, value: Any) -> tuple[TableRow, Any, Any]:
    """The general step of an LR parser, which only prefixes and what follows them need."""
    while symbol != "skipped" or not state.collects:
        if symbol == "form" and state.collects:
            top.append(value)
            break
        stack = state, top, stack
        state = state.leads[symbol]
        top = value
        rule = state.rule
        if rule is None:
            break
        parts = []
        for _ in range(rule.length):
            parts.append(top)
            state, top, stack = stack
        symbol = rule.symbol
        value = _OTHERS[rule.alias](*reversed(parts))
    return state, top, stack


def _stuck(text: str, runs: list[Any], at: int) -> _Refused:
    diagnosis = diagnose(text, runs, at)
    return _Refused(diagnosis.message, diagnosis.at)


def read(text: str, name: str = "<program>") -> list[Any]:
    """The forms of a program.

    One regex cuts the text into runs: space, an opening mark, a leaf and closing brackets. The loop does the
    common steps of the LR table itself (open a bracket, collect a form, close) and leaves the rest to
    `_shifted`. The stack is a chain of tuples, so nesting uses none of Python's own.
    """
    scan, kind_of, state = _built or _tables()
    runs = scan(text)
    # The last value; and under it the state, the value and the stack that were there before it.
    top: Any = []
    stack: Any = None
    new = object.__new__
    at = 0
    try:
        for space, mark, word, key, literal, closers in runs:
            at += len(space)
            if mark:
                if mark in state.opens:
                    stack = state, top, stack
                    kind, state = state.opens[mark]
                    top = kind()
                    top.at = at
                else:
                    state, top, stack = _shifted(state, top, stack, mark, at)
                at += len(mark)
            if token := word or key or literal:
                if key:
                    value = _recent_keyword(key) if len(key) < 100 else _keyword(key)
                elif token in _KNOWN:
                    value = _KNOWN[token]
                elif word:
                    value = new(Name)  # twice as fast as calling the class
                    value.text = word
                    value.at = at
                elif literal[0] == '"':
                    value = _string(literal, at)
                else:
                    value = _LITERALS[kind_of(literal).lastgroup](literal, at)
                at += len(token)
                if state.collects:
                    top.append(value)
                else:
                    state, top, stack = _shifted(state, top, stack, "form", value)
            elif not mark and not closers:
                if at == len(text) and stack is None:
                    return top
                raise _stuck(text, runs, at)
            if not closers:
                continue
            for closer in closers:
                if closer != state.closer:
                    raise _stuck(text, runs, at)
                value = top
                at += 1
                value.end = at
                state, top, stack = stack
                if state.collects:
                    top.append(value)
                else:
                    state, top, stack = _shifted(state, top, stack, "form", value)
    except _Refused as refusal:
        message, at = refusal.args
        raise LispError("parse_error", message).passed((Source(name, text), at, None)) from None
    raise AssertionError("the scanner always finds the end")


def is_complete(text: str) -> bool:
    """False while more text could still close a string or bracket, or follow a prefix."""
    try:
        read(text)
    except LispError:
        scan, _, _ = _tables()
        return not diagnose(text, scan(text), len(text)).ends_early
    return True
