"""Adding a trailer to a commit message, and changing no other byte of it.

`git interpret-trailers` will not do: it respells the last paragraph, so that a URL becomes `https: //...`.
"""

import re

# Git drops everything from this line on, whichever comment character begins it.
_SCISSORS = re.compile(rb"^\S+ -{24} >8 -{24}$", re.MULTILINE)
_is_trailer = re.compile(rb"[A-Za-z0-9-]+: ").match


def with_trailer(message: bytes, trailer: bytes, editing: bool) -> bytes:
    """`editing` says that an editor opens next, so the closing comments are git's and not the author's."""
    cut = _SCISSORS.search(message)
    lines = message[: cut.start() if cut else None].split(b"\n")
    while lines and (not lines[-1].strip() or (editing and lines[-1].startswith(b"#"))):
        lines.pop()
    if not (lines or editing):
        return message  # so that git still refuses an empty message
    text = b"\n".join(lines)
    rest = message[len(text) :].removeprefix(b"\n")
    _, below_subject, last = text.rpartition(b"\n\n")
    # Git reads only the last paragraph as trailers, so a new one would hide those that are there.
    joins = below_subject and any(map(_is_trailer, last.split(b"\n")))
    return text + (b"\n" if joins else b"\n\n") + trailer + b"\n" + rest
