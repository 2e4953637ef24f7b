"""Why a text cannot be read, from the runs of tokens that the scanner found in it."""

import re
from collections.abc import Iterator
from typing import Any

from ..errors import Source

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPENERS = {*_CLOSERS, "#(", "#{"}


def _tokens(runs: list[Any]) -> Iterator[tuple[str, int]]:
    """Each token with its offset. An empty one stands where no more can be read."""
    at = 0
    for space, mark, *leaves, closers in runs:
        at += len(space)
        for token in [*filter(None, (mark, *leaves, *closers))] or [""]:
            yield token, at
            at += len(token)


def diagnose(text: str, runs: list[Any], stuck: int) -> tuple[str, int, bool]:
    """Why the parser stopped at offset `stuck`, where to point, and whether the text merely ends early."""
    opened: list[tuple[str, int]] = []
    last = "", 0
    for token, at in _tokens(runs):
        if not token and at < len(text):
            return _stray(text[at : at + 40]), at, text.startswith(('"', '#"'), at)
        prefixed = last[0] in ("'", "#'", "#_", "#inst", "^")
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
        "#": f"{word} is not supported. After # may come (, {{, \", ', _ or inst. A comment starts with ;",
        ":": f"{word} is not a keyword. Write one colon and a name, as in :name.",
    }.get(text[0])
    if advice:
        return advice
    return (
        f"{word} is not a number." if text[0].isprintable() else f"Remove the character U+{ord(text[0]):04X}."
    )
