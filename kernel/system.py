"""What differs between POSIX systems and Windows.

Running and reading need only portable calls. Whatever rests on `flock`, owner-only files or process groups
is refused without them, since its guarantees would not hold.
"""

import os

POSIX = hasattr(os, "geteuid")

# Flags for `os.open`. Windows lacks the first two, and alone needs the third.
NO_FOLLOW: int = getattr(os, "O_NOFOLLOW", 0)
NO_WAIT: int = getattr(os, "O_NONBLOCK", 0)
BINARY: int = getattr(os, "O_BINARY", 0)

UNSUPPORTED = "unsupported_platform"


def needs_posix(job: str, means: str) -> str:
    return f"{job} needs {means}, which only a POSIX system has. Use Linux, macOS or, on Windows, WSL."


def max_descriptors() -> int:
    return os.sysconf("SC_OPEN_MAX") if POSIX else 8_192  # the fixed table of Windows's C runtime


def utf8_variable(name: str) -> str:
    """An environment variable, or "". On POSIX it is bytes, which are read as UTF-8 whatever the locale."""
    if POSIX:
        return os.environb.get(name.encode(), b"").decode(errors="surrogateescape")
    return os.environ.get(name, "")
