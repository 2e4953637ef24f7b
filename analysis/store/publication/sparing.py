"""Files that are open only while they are written, so that hundreds of runs fit the usual `ulimit -n`."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from errno import EBADF, ESTALE

from ..files import StrPath
from .new_file import NewFile

# Taken around a descriptor that is needed for a moment. Every thread may be in a slow `fsync` at once.
BRIEFLY_OPEN = threading.Semaphore(16)


class SparingFile(NewFile):
    """It holds no lock between writes, so its name must be reserved otherwise, as a run's journal does."""

    def __init__(self, path: StrPath, role: str, *, private: bool = False) -> None:
        with BRIEFLY_OPEN:
            super().__init__(os.path.abspath(path), role, private=private)
            self._identity = os.fstat(self._file)
            self._cleanup.pop_all()
            os.close(self._file)
            os.close(self._directory)
        self._file = self._directory = -1
        self._is_closed = False

    def write(self, data: bytes) -> None:
        # Each call of the system lets another thread in, which is slow among hundreds.
        with self._reopened(with_directory=False):
            super().write(data)

    def reveal(self) -> None:
        with self._reopened():
            super().reveal()

    def move_to(self, name: str) -> None:
        with self._reopened():
            self._link(name)
            self._unfinished = name
            self._release()

    def remove_name(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(self.path.with_name(name))

    def publish(self, data: bytes = b"") -> None:
        with self._reopened():
            super().publish(data)

    def close(self) -> None:
        self._is_closed = True
        self._release()

    @contextmanager
    def _reopened(self, with_directory: bool = True) -> Iterator[None]:
        if self._file >= 0:  # within `publish`
            yield
            return
        with BRIEFLY_OPEN, ExitStack() as stack:
            try:
                self._open(stack, with_directory)
                yield
            finally:
                self._file = self._directory = -1

    def _open(self, stack: ExitStack, with_directory: bool) -> None:
        name = self.path.name if self.visible else self._unfinished
        flags = os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
        try:
            if self._is_closed:
                raise OSError(EBADF, "it has been closed")
            if with_directory:
                self._directory = os.open(self.path.parent, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, self._directory)
                self._file = os.open(name, flags, dir_fd=self._directory)
            else:
                self._file = os.open(self.path.with_name(name), flags)
            stack.callback(os.close, self._file)
            if not os.path.samestat(os.fstat(self._file), self._identity):
                raise OSError(ESTALE, "another file has taken its place")
        except OSError as error:
            raise self._failed(error) from error
