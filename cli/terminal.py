"""Writing to a terminal: text from programs, files and evidence stays text."""

import os
import sys
from typing import Any, TextIO

from ..analysis.text import counted as counted
from ..analysis.text import safe


def use_color(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(text: str) -> None:
    """A line of results, on stdout."""
    print(safe(text))


def say_json(value: Any) -> None:
    """A line of deterministic JSON, on stdout. A pipe gets the exact bytes that hashes cover."""
    from ptclisp.codec import encode

    text = encode(value).decode()
    print(safe(text) if sys.stdout.isatty() else text)


def say_bytes(document: bytes) -> None:
    """A document in UTF-8, on stdout. A pipe gets its exact bytes."""
    if sys.stdout.isatty():
        print(safe(document.decode().replace("\r\n", "\n")), end="", flush=True)
        return
    sys.stdout.flush()
    sys.stdout.buffer.write(document)
    sys.stdout.buffer.flush()


def note(text: str) -> None:
    """A line for the person watching, on stderr."""
    print(safe(text), file=sys.stderr)


def complain(text: str, label: str = "error") -> None:
    """`error: text` or `warning: text`, on stderr."""
    text = f"{label}: {safe(text)}"
    if sys.stderr.isatty():
        # The indented lines of a report hold an excerpt, whose caret must stay in place.
        lines = text.split("\n")
        text = "\n".join(line if line.startswith(" ") else wrapped(line, "  ") for line in lines)
    if use_color(sys.stderr):
        text = f"\x1b[1;{31 if label == 'error' else 33}m{label}:\x1b[0m{text[len(label) + 1 :]}"
    print(text, file=sys.stderr)


def stderr_width() -> int:
    return (os.get_terminal_size(2).columns if os.isatty(2) else 0) or 80


def wrapped(text: str, indent: str = "") -> str:
    """Broken at spaces, to the width of stderr. A long path or ID stays whole, so that it can be copied."""
    import textwrap

    return textwrap.fill(
        text, stderr_width(), subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
