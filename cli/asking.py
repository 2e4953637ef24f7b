"""Questions to the person at a terminal."""

import os
import sys
from contextlib import suppress

from .terminal import note


def can_ask() -> bool:
    """A job in the background has a terminal too, and would be stopped for reading it."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return False


def confirmed(question: str) -> bool:
    with suppress(EOFError):
        return typed_line(f"{question} [y/N] ").lower() in ("y", "yes")
    return False


def typed_line(question: str) -> str:
    import termios

    # What was typed before the question was shown is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(question, end="", file=sys.stderr, flush=True)
    line = sys.stdin.buffer.readline()
    if not line:
        note("")
        raise EOFError
    return line.decode(errors="replace").strip()
