"""Source text to forms.

`grammar.lark` defines the syntax. Lark builds the terminals and the LALR table from it, and the loop here
runs them, several times faster than Lark's own.
"""

import re
import threading
from collections.abc import Callable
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


def _meta(at: int, meta: Any, form: Any) -> Any:
    if type(form) is Name:
        form.meta = form.meta or []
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


# What the grammar's rules build. A leaf is made from a token's text and offset, a bracketed form is filled
# as it is read, and any other rule takes its parts, with each token as its offset.
_LEAVES: dict[str, Callable[[str, int], Any]] = {
    "symbol": Name,
    "keyword": lambda text, at: keyword(text[1:]),
    "integer": _integer,
    "decimal": _decimal,
    "string": _string,
    "character": lambda text, at: (
        text[1] if len(text) == 2 else _CHARACTERS.get(text[1:]) or _unescaped(text, at)
    ),
    "regex": lambda text, at: RegexForm(text[2:-1], at),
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
_LEAF, _OPEN, _CLOSE, _SHIFT, _REDUCE, _ACCEPT = range(6)


def stock_parser() -> Any:
    from lark import Lark

    grammar = (get_data("ptclisp", "grammar.lark") or b"").decode()
    return Lark(grammar, parser="lalr", lexer="basic")


def _tables() -> list[Any]:
    with _building:  # or each of a server's first requests would build them
        if not _built:
            _built.extend(_build_tables())
    return _built


def _build_tables() -> tuple[re.Pattern[str], dict[str, Any]]:
    """A scanner, and the state at the top level. A state maps each symbol to a step and two values for it.

    Nearly every token is a leaf or a bracket, whose shift can be followed by one reduction only. Those pairs
    become one step each.
    """
    parser = stock_parser()
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in parser.terminals}
    space = patterns.pop("SPACE")
    tokens = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
    scanner = re.compile(rf"(?:{space})*+(?:{tokens}|(?P<END>\Z)|(?P<STRAY>[\s\S]))")
    table = parser.parser.parser._parse_table
    rows = {
        number: {str(symbol).lstrip("$"): target for symbol, (_, target) in row.items()}
        for number, row in table.states.items()
    }
    opened = {
        rule.expansion[0].name: _BRACKETED[rule.alias] for rule in parser.rules if rule.alias in _BRACKETED
    }
    states: dict[int, dict[str, Any]] = {number: {} for number in rows}
    for number, row in rows.items():
        for symbol, target in row.items():
            if not isinstance(target, int):
                step = _REDUCE, _OTHERS.get(target.alias), (len(target.expansion), str(target.origin.name))
            else:
                following = {getattr(action, "alias", None) for action in rows[target].values()}
                only: Any = following.pop() if len(following) == 1 else None
                if symbol in opened:
                    step = _OPEN, opened[symbol], states[rows[target]["items"]]
                elif only in _LEAVES or only in _BRACKETED:
                    step = _LEAF if only in _LEAVES else _CLOSE, _LEAVES.get(only), None
                else:
                    # After `push` and `drop` the state is the same again: None and False stand for them.
                    step = _SHIFT, None, {"push": None, "drop": False}.get(only, states[target])
            states[number][symbol] = step
    for state in states.values():
        state.update(
            {symbol: (*step[:2], state["form"][2]) for symbol, step in state.items() if step[0] == _LEAF}
        )
    top = states[rows[table.start_states["start"]]["items"]]
    top["END"] = _ACCEPT, None, None
    return scanner, top


def read(text: str, name: str = "<program>") -> list[Any]:
    """The forms of a program."""
    scanner, state = _built or _tables()
    states: list[Any] = [None]
    values: list[Any] = [[]]
    at = 0
    try:
        for match in scanner.finditer(text):
            symbol: Any = match.lastgroup
            at = match.start(symbol)
            step, build, target = state[symbol]
            while step == _REDUCE:
                size, rule = target
                keep = len(values) - size
                value, state = build(*values[keep:]), states[keep] if size else state
                del values[keep:], states[keep:]
                if (target := state[rule][2]) is None:
                    values[-1].append(value)
                elif target:
                    states.append(state)
                    values.append(value)
                    state = target
                step, build, target = state[symbol]
            if step == _LEAF:
                token = match[symbol]
                value = _KNOWN[token] if token in _KNOWN else build(token, at)
            elif step == _OPEN:
                value = build()
                value.at = at
            elif step == _CLOSE:
                value, state = values.pop(), states.pop()
                value.end = at + 1
                target = state["form"][2]
            elif step == _SHIFT:
                value = at
            else:
                break
            if target is None:
                values[-1].append(value)
            else:
                states.append(state)
                values.append(value)
                state = target
        return values[0]
    except KeyError:
        message, at, _ = _diagnose(text, at)
    except _Refused as refusal:
        message, at = refusal.args
    raise LispError("parse_error", message).passed((Source(name, text), at, None))


def is_complete(text: str) -> bool:
    """False while more text could still close a string or bracket, or follow a prefix."""
    try:
        read(text)
    except LispError:
        return not _diagnose(text, len(text))[2]
    return True


def _diagnose(text: str, stuck: int) -> tuple[str, int, bool]:
    """Why the parser stopped at offset `stuck`, where to point, and whether the text merely ends early."""
    opened: list[tuple[str, int]] = []
    last = "", 0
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
