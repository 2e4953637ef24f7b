"""Source text to forms.

`grammar.lark` defines the syntax. Lark builds the terminals and the LALR table from it, and the loop here
runs them, several times faster than Lark's own.
"""

import re
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from pkgutil import get_data
from typing import Any

from .errors import LispError, Source
from .limits import MAX_INTEGER_DIGITS
from .values import keyword


class Name:
    __slots__ = ("at", "meta", "text")
    # Set only on a name that has `^` forms before it.
    meta: list[Any]

    def __init__(self, text: str, at: int) -> None:
        self.text, self.at = text, at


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
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPENERS = {*_CLOSERS, "#(", "#{"}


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


def _decimal(text: str, at: int) -> float:
    number, _, divisor = text.strip("#M").partition("/")
    return float(number) / float(divisor or 1)


def _unescaped(text: str, at: int) -> str:
    try:
        return _ESCAPES.get(text) or bytes.fromhex(text.replace("\\u", "")).decode("utf-16-be")
    except UnicodeError:
        raise _Refused(f"{text[:24]} is half of a surrogate pair, not a character.", at) from None


def _string(text: str, at: int) -> str:
    text = text[1:-1]
    return _ESCAPE.sub(lambda m: _unescaped(m[0], at), text) if "\\" in text or "\r" in text else text


# Programs name the same few fields again and again, and a keyword that nothing holds has to be made anew.
_recent_keyword = lru_cache(maxsize=512)(lambda token: keyword(token[1:]))

# What the grammar's rules build. A literal is made from a token's text and offset, a bracketed form is filled
# as it is read, and any other rule takes its parts, with each token as its offset.
_LITERALS: dict[Any, Callable[[str, int], Any]] = {
    "INTEGER": _integer,
    "DECIMAL": _decimal,
    "STRING": _string,
    "CHARACTER": lambda text, at: (
        text[1] if len(text) == 2 else _CHARACTERS.get(text[1:]) or _unescaped(text, at)
    ),
    "REGEX": lambda text, at: RegexForm(text[2:-1], at),
}
_BRACKETED = {"list": ListForm, "short_fn": ShortFn, "vector": VectorForm, "map": MapForm, "set": SetForm}
_OTHERS: dict[str, Callable[..., Any]] = {
    "first": lambda *parts: parts[0],
    "last": lambda *parts: parts[-1],
    "quote": lambda at, form: list_form(at, Name("clojure.core/quote", at), form),
    "meta": _meta,
}
_building = threading.Lock()
_built: list[Any] = []


class State:
    """A row of Lark's table. Nearly every token is a leaf or a bracket, so their steps are taken at once."""

    __slots__ = ("closer", "collects", "leads", "opens", "rule")

    def __init__(self) -> None:
        # The rule that is complete here; or else the state after each mark and rule.
        self.rule: Any = None
        self.leads: dict[str, State] = {}
        # For each opening bracket, the form that it starts and the state inside it.
        self.opens: dict[str, tuple[type[Form], State]] = {}
        # Whether a form is simply added to the list at the top, and the bracket that ends that list.
        self.collects = False
        self.closer: str | None = None


def stock_parser() -> Any:
    from lark import Lark

    grammar = (get_data("ptclisp", "grammar.lark") or b"").decode()
    return Lark(grammar, parser="lalr", lexer="basic")


def _tables() -> list[Any]:
    with _building:  # or each of a server's first requests would build them
        if not _built:
            parser = stock_parser()
            _built.extend([*_scanners(parser), _top_state(parser)])
    return _built


def _scanners(parser: Any) -> tuple[Callable[[str], list[Any]], Callable[[str], Any]]:
    """One that splits a text into runs of tokens, and one that tells the kind of a literal.

    Most of the cost is for each match, so one takes several tokens. Any part of a run may be empty: space; an
    opening bracket or other mark; a name, a keyword or a literal; and closing brackets. Where no token
    fits, an empty run takes the rest of the text, which could be slow to scan.
    """
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in parser.terminals}
    blank, comment, name, key = map(patterns.pop, ("BLANK", "COMMENT", "SYMBOL", "KEYWORD"))
    space = f"{blank}*+(?:{comment}(?:{blank}++|{comment})*+|)"
    closer = "".join(map(patterns.pop, ("CLOSE_LIST", "CLOSE_VECTOR", "CLOSE_MAP")))
    literals = {kind: patterns.pop(kind) for kind in _LITERALS}
    mark, literal = "|".join(patterns.values()), "|".join(literals.values())
    run = f"(?:({mark})|)(?:({name})|({key})|({literal})|(?(2)|(?=[{closer}])))([{closer}]*+)"
    runs = re.compile(rf"({space})(?:{run}|[\s\S]*)")
    kinds = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in literals.items()))
    return runs.findall, kinds.fullmatch


def _top_state(parser: Any) -> State:
    """The state in which top-level forms are collected, with the states that it leads to.

    No reduction in this grammar depends on the next token, so each is made as soon as its state is reached.
    """
    marks = {each.name: each.pattern.value for each in parser.terminals if each.pattern.type == "str"}
    table = parser.parser.parser._parse_table
    rows = {
        number: {str(symbol): target for symbol, (_, target) in row.items()}
        for number, row in table.states.items()
    }
    opened = {
        rule.expansion[0].name: _BRACKETED[rule.alias] for rule in parser.rules if rule.alias in _BRACKETED
    }
    states = {number: State() for number in rows}
    for number, row in rows.items():
        state = states[number]
        shifts = {symbol: target for symbol, target in row.items() if type(target) is int}
        state.rule = None if shifts else next(iter(row.values()), None)
        for symbol, target in shifts.items():
            if symbol in opened:
                state.opens[marks[symbol]] = opened[symbol], states[rows[target]["items"]]
            state.leads[marks.get(symbol, symbol)] = states[target]
            completed = {getattr(action, "alias", None) for action in rows[target].values()}
            state.collects |= completed == {"push"}
            if completed & _BRACKETED.keys():
                state.closer = marks[symbol]
    return states[rows[table.start_states["start"]]["items"]]


def _shifted(state: State, top: Any, stack: Any, symbol: str, value: Any) -> tuple[State, Any, Any]:
    """The general step of an LR parser, which only prefixes and what follows them need."""
    while symbol != "skipped" or not state.collects:
        if symbol == "form" and state.collects:
            top.append(value)
            break
        state, top, stack = state.leads[symbol], value, (state, top, stack)
        if (rule := state.rule) is None:
            break
        parts = []
        for _ in rule.expansion:
            parts.append(top)
            state, top, stack = stack
        symbol, value = rule.origin.name, _OTHERS[rule.alias](*reversed(parts))
    return state, top, stack


def read(text: str, name: str = "<program>") -> list[Any]:
    """The forms of a program."""
    runs, kind_of, state = _built or _tables()
    # The last value; and under it the state, the value and the stack that were there before it.
    top: Any = []
    stack: Any = None
    new, at = object.__new__, 0
    try:
        for space, mark, word, key, literal, closers in runs(text):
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
                if token in _KNOWN:
                    value = _KNOWN[token]
                elif word:
                    value = new(Name)  # twice as fast as calling the class
                    value.text = word
                    value.at = at
                elif key:
                    value = _recent_keyword(key) if len(key) < 100 else keyword(key[1:])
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
                raise _Refused(*_diagnose(text, at)[:2])
            for closer in closers:
                if closer != state.closer:
                    raise _Refused(*_diagnose(text, at)[:2])
                value = top
                value.end = at = at + 1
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
        return not _diagnose(text, len(text))[2]
    return True


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    """Each token with its offset. An empty one stands where no more can be read."""
    at = 0
    for space, mark, *leaves, closers in _tables()[0](text):
        at += len(space)
        for token in [*filter(None, (mark, *leaves, *closers))] or [""]:
            yield token, at
            at += len(token)


def _diagnose(text: str, stuck: int) -> tuple[str, int, bool]:
    """Why the parser stopped at offset `stuck`, where to point, and whether the text merely ends early."""
    opened: list[tuple[str, int]] = []
    last = "", 0
    for token, at in _tokens(text):
        if not token and at < len(text):
            return _stray(text[at : at + 40]), at, text.startswith(('"', '#"'), at)
        prefixed = last[0] in ("'", "#'", "#_", "^")
        if not token:
            if opened and not prefixed:
                bracket, at = opened[-1]
                missing = "".join(_CLOSERS[bracket[-1]] for bracket, _ in reversed(opened[-20:]))
                return f"This {bracket} is never closed. The program ends without {missing}", at, True
            return "The program ends where a form should follow.", last[1], prefixed
        if token in _OPENERS:
            opened.append((token, at))
        elif token in _CLOSERS.values():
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
