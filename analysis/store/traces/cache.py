"""Disposable files in the user's cache directory: owner-only, checksummed, and bounded in number and size.

Nothing here raises. A file that cannot be read or written costs only the time that it would have saved.
"""

import hashlib
import os
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ....kernel.system import POSIX

MAX_FILES = 32
MAX_BYTES = 500_000_000
MAX_IDLE_SECONDS = 30 * 86_400


def load(name: str, header: bytes) -> memoryview | None:
    """What was stored under this name and header, if it is whole."""
    with suppress(OSError), _folder() as folder, open(name, "rb", opener=partial(_open, folder)) as file:
        found = os.fstat(file.fileno())
        if stat.S_ISREG(found.st_mode) and found.st_size <= MAX_BYTES and file.read(len(header)) == header:
            rest = memoryview(file.read())
            if rest[:4] == _checksum(rest[4:]):
                with suppress(OSError):
                    os.utime(file.fileno())
                return rest[4:]
    return None


def store(name: str, header: bytes, body: bytes) -> None:
    """Of several writers, the last wins whole. There is no fsync: the checksum finds a torn file."""
    draft = f"{name}.{os.urandom(8).hex()}"
    with suppress(OSError), _folder(create=True) as folder:
        try:
            with open(draft, "xb", opener=partial(_open, folder)) as file:
                file.writelines((header, _checksum(body), body))
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            os.unlink(draft, dir_fd=folder)
            raise
        _prune(folder)


def discard(name: str) -> None:
    with suppress(OSError), _folder() as folder:
        os.unlink(name, dir_fd=folder)


@contextmanager
def _folder(*, create: bool = False) -> Iterator[int]:
    if not POSIX:
        raise PermissionError  # nothing would show that the folder is its owner's alone
    base = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/.cache")
    if not os.path.isabs(base):
        raise FileNotFoundError
    path = os.path.join(base, "ptclisp", "indexes")
    for each in (base, os.path.dirname(path), path) if create else ():
        os.makedirs(each, 0o700, exist_ok=True)
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        found = os.fstat(folder)
        if found.st_uid != os.geteuid() or found.st_mode & 0o077:
            raise PermissionError  # someone else could have written what is in it
        yield folder
    finally:
        os.close(folder)


def _open(folder: int, name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder)


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(4)


def _prune(folder: int) -> None:
    """Keep the most recently used files. The drafts of killed writers go the same way."""
    files = []
    for name in os.listdir(folder):
        with suppress(OSError):
            found = os.lstat(name, dir_fd=folder)
            files.append((found.st_mtime, found.st_size, name))
    total = 0
    for count, (used, size, name) in enumerate(sorted(files, reverse=True), 1):
        total += size
        if count > MAX_FILES or total > MAX_BYTES or time.time() - used > MAX_IDLE_SECONDS:
            with suppress(OSError):
                os.unlink(name, dir_fd=folder)


def file_name(directory: str) -> str:
    """Of the index of the directory with this real path."""
    return hashlib.sha256(os.fsencode(directory)).hexdigest()
