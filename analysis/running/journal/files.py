"""Journals as files: `RUN.journal`, a line for each record, with a hard link for each later run.

Whoever writes one holds its `flock`, which the system takes back when the process dies.
"""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from time import time

from ...store.files import read_range, valid_stem
from ...store.publication.layout import JOURNAL_SUFFIX as SUFFIX
from ...store.publication.sparing import BRIEFLY_OPEN
from .store import JournalLog

_ATTACHMENT_SUFFIX = ".attachment"
_ATTACHMENT_GRACE_SECONDS = 600

# A last line of the store's own, so that a listing reads only the end of each file.
_FINISHED = b'{"type":"finished"}'


class _FileLog(JournalLog):
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self._first_name = path
        self._descriptor = descriptor
        self._is_name_synced = False

    def append(self, record: bytes) -> None:
        line = memoryview(record + b"\n")
        while line:
            line = line[os.write(self._descriptor, line) :]

    def attach(self, digest: str, content: bytes) -> bool:
        path = self._first_name.with_name(digest + _ATTACHMENT_SUFFIX)
        try:
            os.utime(path)  # or it might be removed before this journal names it
        except FileNotFoundError:
            from tempfile import NamedTemporaryFile

            # Runs that begin together write the same bytes, so any of them may be the one that links.
            with (
                BRIEFLY_OPEN,
                NamedTemporaryFile(dir=path.parent, prefix=".") as file,
                suppress(FileExistsError),
            ):
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
                os.link(file.name, path)
        return True

    def sync(self) -> None:
        os.fsync(self._descriptor)
        if not self._is_name_synced:
            with BRIEFLY_OPEN:
                directory = os.open(self._first_name.parent, os.O_RDONLY)
                try:
                    os.fsync(directory)
                finally:
                    os.close(directory)
            self._is_name_synced = True

    def add_run(self, run_id: str) -> None:
        self.path = self._first_name.with_name(run_id + SUFFIX)
        os.link(self._first_name, self.path)

    def finish(self) -> None:
        self.append(_FINISHED)

    def close(self) -> None:
        descriptor = self._descriptor
        self._descriptor = -1  # a late write must not reach whoever gets this number next
        os.close(descriptor)


class FileJournals:
    """`directory` must exist before a journal is created."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()

    def create(self, run_id: str) -> JournalLog:
        import fcntl  # POSIX alone has it

        path = self._path(run_id)
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o600)
        log = _FileLog(path, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)  # a listing may have it, for a moment
        except OSError:
            log.close()
            raise
        return log

    def claim(self, run_id: str) -> JournalLog | None:
        path = self._path(run_id)
        descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW)
        log = _FileLog(path, descriptor)
        with ExitStack() as undo:
            undo.callback(log.close)
            if not _try_lock(descriptor):
                return None
            content = read_range(descriptor, 0, os.fstat(descriptor).st_size)
            # A record that a crash tore was never acted on, and the next must not run into it.
            os.ftruncate(descriptor, content.rfind(b"\n") + 1)
            log.records = _whole_records(content)
            undo.pop_all()
        return log

    def read(self, run_id: str) -> Sequence[bytes]:
        return _whole_records(self._path(run_id).read_bytes())

    def attachment(self, digest: str) -> bytes:
        return self._path(digest).with_suffix(_ATTACHMENT_SUFFIX).read_bytes()

    def run_ids(self) -> list[str]:
        return [run_id for run_id, _ in self._listing()]

    def unfinished(self) -> list[str]:
        ids = {info.st_ino: run_id for run_id, info in self._listing()}
        return [run_id for run_id in ids.values() if self._is_unfinished(run_id)]

    def remove(self, run_id: str) -> None:
        own = self._path(run_id).stat()
        names = [run_id]
        if own.st_nlink > 1:
            names = [name for name, info in self._listing() if os.path.samestat(info, own)]
        for name in names:
            self._path(name).unlink()

    def remove_unused_attachments(self) -> None:
        """Those that no journal names, and that no run has just asked for."""
        unused = {path.stem.encode(): path for path in self.directory.glob(f"*{_ATTACHMENT_SUFFIX}")}
        for run_id in self.run_ids() if unused else ():
            with suppress(FileNotFoundError), open(self._path(run_id), "rb") as file:
                header = file.readline()
                unused = {digest: path for digest, path in unused.items() if digest not in header}
        for path in unused.values():
            with suppress(FileNotFoundError):
                if time() - path.stat().st_mtime > _ATTACHMENT_GRACE_SECONDS:
                    path.unlink()

    def _path(self, run_id: str) -> Path:
        if not valid_stem(run_id):
            raise FileNotFoundError(run_id)
        return self.directory / (run_id + SUFFIX)

    def _listing(self) -> list[tuple[str, os.stat_result]]:
        found = {}
        for path in self.directory.glob(f"*{SUFFIX}"):
            with suppress(FileNotFoundError):
                found[path.stem] = path.stat()
        return [(name, found[name]) for name in sorted(found, key=lambda name: found[name].st_mtime_ns)]

    def _is_unfinished(self, run_id: str) -> bool:
        ending = _FINISHED + b"\n"
        with suppress(FileNotFoundError), open(self._path(run_id), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(max(0, size - len(ending)))
            return file.read() != ending and _try_lock(file.fileno())
        return False


def _try_lock(descriptor: int) -> bool:
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _whole_records(content: bytes) -> list[bytes]:
    *lines, _torn = content.split(b"\n")
    return [line for line in lines if line != _FINISHED]
