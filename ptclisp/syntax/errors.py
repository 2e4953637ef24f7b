"""Why a text cannot be read, from the runs of tokens that the scanner found in it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import Source

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPENERS = {*_CLOSERS, "#(", "#{"}


class Diagnosis(NamedTuple):
    message: str
    at: int
    # More text could still complete the program.
    ends_early: bool = False


def _tokens(runs: list[Any]) -> Iterator[tuple[str, int]]:
    """Each token with its offset. An empty one stands where no more can be read."""
    at = 0
    for space, mark, *leaves, closers in runs:
        at += len(space)
        for token in [*filter(None, (mark, *leaves, *closers))] or [""]:
            yield token, at
            at += len(token)


def diagnose(text: str, runs: list[Any], stuck: int) -> Diagnosis:
    """Why the parser stopped at offset `stuck`. The brackets are matched again, to find the one at fault."""
    opened: list[tuple[str, int]] = []
    last = ""
    last_at = 0
    for token, at in _tokens(runs):
        if not token and at < len(text):
            return Diagnosis(_stray(text[at : at + 40]), at, ends_early=text.startswith(('"', '#"'), at))
        prefixed = last in ("'", "#'", "#_", "#inst", "^", "@")
        if not token:
            if opened and not prefixed:
                bracket, at = opened[-1]
                missing = "".join(_CLOSERS[bracket[-1]] for bracket, _ in reversed(opened[-20:]))
                message = f"This {bracket} is never closed. The program ends without {missing}"
                return Diagnosis(message, at, ends_early=True)
            return Diagnosis("The program ends where a form should follow.", last_at, ends_early=prefixed)
        if token in _OPENERS:
            opened.append((token, at))
        elif token in _CLOSERS.values():
            if not opened:
                return Diagnosis(f"This {token} closes nothing. Remove it, or add its opening bracket.", at)
            bracket, start = opened.pop()
            wanted = _CLOSERS[bracket[-1]]
            if wanted != token:
                _, line, column, _ = Source("", text).position(start)
                return Diagnosis(
                    f"Expected {wanted} to close the {bracket} at {line}:{column}, not {token}", at
                )
            if prefixed or at == stuck:
                return Diagnosis(f"A form is missing before this {token}", at)
        last = token
        last_at = at
    raise AssertionError("the scanner always finds the end")


def _stray(text: str) -> str:
    word = re.split(r"[\s()\[\]{}]", text)[0] or text[0]
    if text.startswith(('"', '#"')):
        return 'This string is never closed. Add a " at its end, and write \\" for a quote inside it.'
    if text.startswith("```"):
        return "This is a Markdown fence. Send the program alone."
    advice = {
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
