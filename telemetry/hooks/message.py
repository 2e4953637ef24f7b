"""Adding a trailer to a commit message, and changing no other byte of it.

`git interpret-trailers` respells the last paragraph, so that a URL becomes `https: //...`. So it is only
asked what it would read.
"""

import os
import re

from ..git import Git

# Git drops everything from this line on, whichever comment character begins it.
_SCISSORS = re.compile(rb"^\S+ -{24} >8 -{24}$", re.MULTILINE)
_is_trailer = re.compile(rb"[A-Za-z0-9-]+: ").match


class Message:
    """The text of a commit message. With `edited`, it passes through an editor and git drops its comments."""

    def __init__(self, git: Git, content: bytes, edited: bool) -> None:
        self._git = git
        self._content = content
        self._comment = _comment_mark(git) if edited else None
        cut = _SCISSORS.search(content)
        self._lines = content[: cut.start() if cut else None].split(b"\n")

    def written(self) -> list[bytes]:
        """The lines that count when git asks whether a message is empty, or is still its template."""
        return [
            line.rstrip()
            for line in self._lines
            if not (self._is_dropped(line) or line.startswith(b"Signed-off-by: "))
        ]

    def with_trailer(self, trailer: bytes) -> bytes:
        lines = self._lines.copy()
        while lines and self._is_dropped(lines[-1]):
            lines.pop()
        text = b"\n".join(lines)
        rest = self._content[len(text) :].removeprefix(b"\n")
        gap = b"\n" if self._ends_in_trailers(lines, trailer) else b"\n\n"
        return text + gap + trailer + b"\n" + rest

    def _ends_in_trailers(self, lines: list[bytes], trailer: bytes) -> bool:
        """Git reads trailers in the last paragraph alone, and only if little of it is prose.

        So a new paragraph would hide the trailers that are there, and joining prose would hide this one.
        """
        blanks = [number for number, line in enumerate(lines) if not line.strip()]
        if not (blanks and any(map(_is_trailer, lines[blanks[-1] :]))):
            return False
        joined = b"\n".join([*lines, trailer, b""])
        parsed = self._git.run("interpret-trailers", "--parse", "--no-divider", stdin=joined)
        return trailer in os.fsencode(parsed).splitlines()

    def _is_dropped(self, line: bytes) -> bool:
        return not line.strip() or (self._comment is not None and line.startswith(self._comment))


def _comment_mark(git: Git) -> bytes:
    mark = git.answer("config", "core.commentString") or git.answer("config", "core.commentChar")
    return b"#" if mark in (None, "auto") else os.fsencode(mark)
