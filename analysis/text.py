"""Text for a person to read. It needs the standard library alone, as recording telemetry must."""

import re

# Controls other than tab and newline, the marks that reorder or break a line, lone surrogates, and the
# invisible tag characters.
_UNSAFE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
    "\U000e0000-\U000e007f]"
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def safe(text: str, *, one_line: bool = False) -> str:
    """Spell whatever could drive a terminal as `\\uXXXX`, which leaves JSON and Lisp strings equal."""
    if text.isprintable():
        return text
    if one_line:
        text = text.replace("\n", "\\n").replace("\t", "\\t")
    return re.sub(_UNSAFE, _spelled, text)


def _spelled(match: re.Match[str]) -> str:
    units = match[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).upper()
    return "".join(f"\\u{unit}" for unit in units.split())
