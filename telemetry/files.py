"""Writing files so that neither a rival writer nor a kill can leave half of something."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from ..kernel.system import POSIX, UNSUPPORTED, needs_posix
from .errors import TelemetryError


def check_system() -> None:
    if not POSIX:
        raise TelemetryError(UNSUPPORTED, needs_posix("the telemetry registry", "flock"))


def ignored_directory(path: Path) -> Path:
    """Make a directory that keeps itself out of git, whatever the repository's own rules say."""
    path.mkdir(parents=True, exist_ok=True)
    rules = path / ".gitignore"
    if not os.path.lexists(rules):
        rules.write_bytes(b"*\n")
    elif b"*" not in read(rules).splitlines():
        with locked(rules, appending=True) as file:
            append(file, b"*\n")
    return path


def create(path: Path, content: bytes, staging: Path, mode: int = 0o666) -> bool:
    """Make `path` appear whole, by way of the directory `staging`. False if it already exists."""
    with _staged(content, staging, mode) as draft:
        try:
            os.link(draft, path)
        except FileExistsError:
            return False
    return True


def replace(path: Path, content: bytes, mode: int) -> None:
    with _staged(content, path.parent, mode) as draft:
        os.replace(draft, path)


def read(path: str | Path) -> bytes:
    with locked(path) as file:
        return file.readall()


@contextmanager
def locked(path: str | Path, *, appending: bool = False) -> Iterator[FileIO]:
    """An existing regular file, shared among readers or held by one writer.

    The registry arrives by `git pull`, so a link in it could point anywhere and is not followed.
    """
    import fcntl  # POSIX alone has it

    flags = os.O_NOFOLLOW | os.O_NONBLOCK | (os.O_RDWR | os.O_APPEND if appending else os.O_RDONLY)
    descriptor = os.open(path, flags)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError(0, "Not a regular file", str(path))
        fcntl.flock(descriptor, fcntl.LOCK_EX if appending else fcntl.LOCK_SH)
        yield FileIO(descriptor, "r+" if appending else "r", closefd=False)
    finally:
        os.close(descriptor)


def append(file: FileIO, line: bytes) -> None:
    """Add a line to a locked file. A torn line before it stays torn, and does not spoil this one."""
    size = file.seek(0, os.SEEK_END)
    if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
        line = b"\n" + line
    try:
        while line:
            line = line[file.write(line) :]
    except OSError:
        file.truncate(size)
        raise
    os.fsync(file.fileno())


@contextmanager
def _staged(content: bytes, directory: Path, mode: int) -> Iterator[Path]:
    draft = directory / f".{os.urandom(8).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)
