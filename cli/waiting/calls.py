"""A pending call as a person must see it to decide: whole, and with nothing in it that could hide."""

import json
import re

from ...kernel.execution.answers import PendingCall

# Python counts these as printable, and they show as nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def call_lines(call: PendingCall, *, arguments: bool) -> list[str]:
    place = f"tool/{call.name} in {call.mission}" if call.mission else f"tool/{call.name}"
    state = "is in doubt: it was begun, and may have taken effect" if call.in_doubt else "needs approval"
    lines = [_visible(f"{call.id}  {place} {state}")]
    if arguments:
        text = json.dumps(call.arguments, indent=2, ensure_ascii=False, sort_keys=True)
        lines += ["    " + _visible(line) for line in text.split("\n")]
    return lines


def _visible(line: str) -> str:
    """In JSON's escapes, so that what is shown still reads back as the value."""
    if line.isprintable() and not _BLANK.search(line):
        return line
    return "".join(map(_visible_character, line))


def _visible_character(character: str) -> str:
    if character.isprintable() and not _BLANK.match(character):
        return character
    return json.dumps(character)[1:-1] if character != "\x7f" else "\\u007f"
