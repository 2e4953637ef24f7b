"""A granted directory: bounded listing, and reads that prove which file they came from.

Every access is relative to one descriptor and follows no link, so nothing outside the grant is read. Windows
cannot open a directory, so there each access is by path, and rests on the checks of a file's identity.
"""

import os
import re
import stat
import threading
import time
from itertools import islice
from typing import NamedTuple, Self

from ...kernel.system import BINARY, NO_FOLLOW, NO_WAIT, POSIX
from ..errors import EvidenceError

TRACE_SUFFIX = ".jsonl"
PRIVATE_SUFFIX = ".private.jsonl"
OLD_INSPECTION_SUFFIX = ".inspection.jsonl"
HIDDEN_PREFIX = ".ptc-private-"  # of what is still being written

valid_stem = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,255}").fullmatch

# Without O_NONBLOCK, a pipe put in a file's place would hang the open.
_FLAGS = os.O_RDONLY | NO_FOLLOW | NO_WAIT | BINARY
_SEEKING = threading.Lock()

StrPath = str | os.PathLike[str]


class Member(NamedTuple):
    """A directory entry as it was inventoried."""

    name: str
    kind: int
    device: int
    inode: int
    size: int
    modified: int
    changed: int

    @property
    def regular(self) -> bool:
        return self.kind == stat.S_IFREG


def trace_name(name: str) -> tuple[str, bool] | None:
    """The stem of a trace file's name and whether it is private. None for any other kind of file."""
    if name.endswith(PRIVATE_SUFFIX):
        return name[: -len(PRIVATE_SUFFIX)], True
    if name.endswith(TRACE_SUFFIX) and not name.endswith(OLD_INSPECTION_SUFFIX):
        return name[: -len(TRACE_SUFFIX)], False
    return None


def shown(name: str) -> str:
    """A file's name for a message: itself if ordinary, otherwise escaped."""
    return name if name.isprintable() else ascii(name)


def changed(name: str) -> EvidenceError:
    return EvidenceError("source_changed", f"{shown(name)} changed while it was in use. Open it again.")


def _seek_and_read(descriptor: int, size: int, offset: int) -> bytes:
    with _SEEKING:  # threads share a descriptor's position
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)


_read_at = os.pread if POSIX else _seek_and_read


def read_range(descriptor: int, offset: int, size: int) -> bytes:
    """Up to `size` bytes; fewer only at the end of the file."""
    data = _read_at(descriptor, size, offset)
    while len(data) < size and (more := _read_at(descriptor, size - len(data), offset + len(data))):
        data += more
    return data


class Directory:
    """An open directory. `role` names it in messages, which never hold its path."""

    def __init__(self, path: StrPath, role: str) -> None:
        self.path = os.path.abspath(path)
        self.role = role
        self._descriptor: int | None = None
        self._prefix = ""
        try:
            if POSIX:
                self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            else:
                self._prefix = os.path.join(self.path, "")
                os.scandir(path).close()
            self._identity = os.stat(self._place)
        except NotADirectoryError:
            message = f"the {role} directory is given as a file. Name the directory that holds it."
            raise EvidenceError("source_unavailable", message) from None
        except OSError as error:
            raise self._unavailable(error) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    @property
    def _place(self) -> int | str:
        return self.path if self._descriptor is None else self._descriptor

    def names(self, limit: int) -> list[str]:
        """The sorted names. It stops one past `limit`, so a huge directory is refused quickly."""
        try:
            with os.scandir(self._place) as entries:
                return sorted([entry.name for entry in islice(entries, limit + 1)])
        except OSError as error:
            raise self._unavailable(error) from None

    def find(self, name: str) -> Member | None:
        try:
            return _member(name, os.lstat(self._prefix + name, dir_fd=self._descriptor))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unavailable(error) from None

    def inventory(self, names: list[str]) -> list[Member]:
        members = []
        for name in names:
            if (member := self.find(name)) is None:
                raise changed(name)
            members.append(member)
        return members

    def pin(self, member: Member) -> int:
        """A descriptor of exactly the inventoried file. OSError if that file cannot be opened."""
        try:
            descriptor = os.open(self._prefix + member.name, _FLAGS, dir_fd=self._descriptor)
        except OSError:
            if (now := self.find(member.name)) is None or now[:4] != member[:4]:
                raise changed(member.name) from None
            raise
        if _member(member.name, os.fstat(descriptor))[:4] != member[:4]:
            os.close(descriptor)
            raise changed(member.name)
        return descriptor

    def read(self, name: str, size: int) -> bytes | None:
        """The inventoried length of a file, or None if it is unreadable. Trust it only after `confirm`."""
        try:
            descriptor = os.open(self._prefix + name, _FLAGS, dir_fd=self._descriptor)
            try:
                return read_range(descriptor, 0, size)
            finally:
                os.close(descriptor)
        except OSError:
            return None

    def confirm(self, member: Member, content: bytes | None) -> bool:
        """Prove that the name still holds `content`, and say whether the file has grown since."""
        now = self.find(member.name)
        if now == member:
            return False
        if now is not None and now.size == member.size:
            time.sleep(0.02)  # an append touches the file's times just before its size
            now = self.find(member.name)
        if now is None or now[:4] != member[:4]:
            raise changed(member.name)
        if not member.regular:
            return False
        grown = now.size > member.size
        if (
            content is None
            or not (grown or now[:6] == member[:6])
            or self.read(member.name, member.size) != content
        ):
            raise changed(member.name)
        return grown

    def confirm_root(self) -> None:
        try:
            same = os.path.samestat(os.stat(self.path), self._identity)
        except OSError:
            same = False
        if not same:
            raise changed(f"the {self.role} directory")

    def _unavailable(self, error: OSError) -> EvidenceError:
        return EvidenceError(
            "source_unavailable",
            f"the {self.role} directory cannot be read ({error.strerror}). Name a directory that exists.",
        )


def _member(name: str, found: os.stat_result) -> Member:
    kind = stat.S_IFMT(found.st_mode)
    size = found.st_size
    return Member._make((name, kind, found.st_dev, found.st_ino, size, found.st_mtime_ns, found.st_ctime_ns))
