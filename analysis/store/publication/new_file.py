"""Atomic publication that never replaces.

A file is written under a hidden name beside its destination, synchronized, and then hard-linked into
place: `link` fails where `rename` would overwrite. The hidden name derives from the destination's and is
held under `flock`, so it is also the reservation. A second writer is refused before it does any work,
and what a killed writer left behind is cleared by the next.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from ..files import HIDDEN_PREFIX, StrPath
from .destinations import DestinationError, check_directory, check_system, unavailable

# The specification of inspection artifacts has its own names for two faults.
_EXISTS = {"inspection": "inspection_destination_exists"}
_FAILED = {"inspection": "inspection_persistence_failed"}


class NewFile:
    """A reserved destination. `write`, then `publish`; closing without that leaves nothing behind.

    `role` (`trace`, `inspection`, `result`, ...) names the file in errors and their codes. A private file
    has mode 0600 from its creation. Every fault is a `DestinationError`.
    """

    def __init__(self, path: StrPath, role: str, *, private: bool = False) -> None:
        self.path = Path(path)
        self.role = role
        self.size = 0
        self.visible = False
        if self.path.name in ("", "..") or os.fspath(path).endswith(os.sep):
            raise DestinationError(
                f"invalid_{role}_destination", f"{path} does not name a file for the {role}."
            )
        check_system(role)
        check_directory(self.path.parent, role, private=private)
        self._hidden = HIDDEN_PREFIX + hashlib.sha256(os.fsencode(self.path.name)).hexdigest()[:24]
        self._unfinished = self._hidden  # the name that the data has until it is published
        try:
            with contextlib.ExitStack() as stack:
                # Held open, so that renaming an ancestor or changing directory cannot redirect the file.
                self._directory = os.open(self.path.parent, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, self._directory)
                self._file = self._reserve(0o600 if private else 0o666)
                stack.callback(os.close, self._file)
                stack.callback(self._release)
                if self._stat(self.path.name):
                    raise self._taken(
                        "exists already, and is never replaced. Remove it or name another file."
                    )
                self._cleanup = stack.pop_all()
        except OSError as error:
            raise unavailable(role, self.path, error) from None

    def write(self, data: bytes) -> None:
        """Append all of `data`, or none of it."""
        try:
            written = os.write(self._file, data)
            while written < len(data):
                written += os.write(self._file, data[written:])
        except OSError as error:
            with contextlib.suppress(OSError):
                os.ftruncate(self._file, self.size)
            raise self._failed(error) from error
        self.size += written

    def reveal(self) -> None:
        """Give the file its name now, for a log that is read while it grows."""
        self._link(self.path.name)
        self.visible = True
        if self._unfinished != self._hidden:
            self.remove_name(self._unfinished)
        self._release()

    def move_to(self, name: str) -> None:
        """Keep the unfinished file under this name beside its destination, where closing leaves it.

        An empty file takes over the reservation, so that a killed writer leaves no hidden copy of the data.
        """
        import fcntl

        self._link(name)
        self._unfinished = name
        here = self._directory
        spare = HIDDEN_PREFIX + os.urandom(12).hex()
        try:
            holder = os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=here)
            self._cleanup.callback(os.close, holder)
            self._cleanup.callback(self._release)  # while the lock is still held
            fcntl.flock(holder, fcntl.LOCK_EX)
            os.rename(spare, self._hidden, src_dir_fd=here, dst_dir_fd=here)
        except OSError as error:
            self.remove_name(spare)
            raise self._failed(error) from error

    def _link(self, name: str) -> None:
        here = self._directory
        try:
            os.link(self._unfinished, name, src_dir_fd=here, dst_dir_fd=here)
        except OSError as error:
            raise self._failed(error) from error

    def remove_name(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(name, dir_fd=self._directory)

    def publish(self, data: bytes = b"") -> None:
        """Append `data`, make the file durable under its name alone, and close."""
        with self:
            if data:
                self.write(data)
            self._sync(self._file)
            if not self.visible:
                try:
                    self.reveal()
                except DestinationError as error:
                    raise DestinationError(error.code, error.message + self._keep()) from None
            self._sync(self._directory)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._cleanup.close()
        self._file = self._directory = -1  # a late write must not reach whoever gets these numbers next

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _reserve(self, mode: int) -> int:
        """Create the hidden file and lock it. One found unlocked was left by a killed run, and goes."""
        import fcntl  # POSIX alone has it

        flags = os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
        for _ in range(8):
            try:
                file = os.open(self._hidden, flags | os.O_CREAT | os.O_EXCL, mode, dir_fd=self._directory)
                is_fresh = True
            except FileExistsError:
                is_fresh = False
                try:
                    file = os.open(self._hidden, flags, dir_fd=self._directory)
                except FileNotFoundError:
                    continue
            with contextlib.ExitStack() as stack:
                stack.callback(os.close, file)
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    break
                # Only the holder of the lock may remove the name, so this answer stays true.
                named = self._stat(self._hidden)
                if named and os.path.samestat(named, os.fstat(file)):
                    if is_fresh:
                        stack.pop_all()
                        return file
                    os.unlink(self._hidden, dir_fd=self._directory)
        raise self._taken("is being written by another run. Name another file.")

    def _release(self) -> None:
        if self._hidden:
            self.remove_name(self._hidden)
        self._hidden = ""

    def _keep(self) -> str:
        """Finished work that could not take its name is kept where the next writer will not clear it."""
        kept = f"{HIDDEN_PREFIX}kept-{os.urandom(8).hex()}"
        try:
            os.rename(self._unfinished, kept, src_dir_fd=self._directory, dst_dir_fd=self._directory)
        except OSError:
            return ""
        if self._unfinished == self._hidden:
            self._hidden = ""
        return f" The complete file is kept at {self.path.with_name(kept)}"

    def _stat(self, name: str) -> os.stat_result | None:
        try:
            return os.lstat(name, dir_fd=self._directory)
        except FileNotFoundError:
            return None

    def _sync(self, descriptor: int) -> None:
        try:
            os.fsync(descriptor)
        except OSError as error:
            raise self._failed(error) from error

    def _taken(self, why: str) -> DestinationError:
        return DestinationError(_EXISTS.get(self.role, "destination_exists"), f"{self.path} {why}")

    def _failed(self, error: OSError) -> DestinationError:
        if isinstance(error, FileExistsError):
            message = f"{self.path} appeared while it was being made, and was left as it is."
            return DestinationError("destination_collision", message)
        message = f"could not write the {self.role} file {self.path}: {error.strerror}."
        return DestinationError(_FAILED.get(self.role, f"{self.role}_publication_failed"), message)


@contextlib.contextmanager
def new_directory(path: StrPath, role: str, *, private: bool = False) -> Iterator[Path]:
    """Give a hidden directory to fill. It becomes `path` if the block ends well, and is removed if not."""
    import shutil

    path = Path(path)
    check_directory(path.parent, role, private=private)
    if os.path.lexists(path):
        message = f"{path} exists already, and is never replaced. Name a new directory."
        raise DestinationError("destination_exists", message)
    hidden = path.with_name(HIDDEN_PREFIX + os.urandom(12).hex())
    try:
        hidden.mkdir(0o700 if private else 0o777)
        yield hidden
        hidden.rename(path)  # fails if anything but an empty directory has appeared there
    except OSError as error:
        message = f"could not create {path}: {error.strerror}."
        raise DestinationError(f"{role}_publication_failed", message) from None
    finally:
        shutil.rmtree(hidden, ignore_errors=True)
