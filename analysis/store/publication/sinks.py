"""The two file sinks that a Kernel writes to: the canonical trace and the sealed inspection artifact."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from ..files import PRIVATE_SUFFIX, TRACE_SUFFIX, StrPath
from ..inspection import container
from .destinations import DestinationError
from .new_file import NewFile


def trace_path(directory: StrPath, run_id: str, private: bool) -> Path:
    return Path(directory, run_id + (PRIVATE_SUFFIX if private else TRACE_SUFFIX))


class _FileSink:
    """Making one reserves its destination. After one failed write it takes no more, and keeps `failure`."""

    def __init__(self, file: NewFile) -> None:
        self._file = file
        self.path = file.path
        self.failure: DestinationError | None = None

    @property
    def visible(self) -> bool:
        return self._file.visible

    def _attempt(self, step: Callable[..., None], *data: bytes | str) -> None:
        """A Kernel knows nothing of files, so it is given the system's own error to report."""
        if self.failure:
            raise self.failure
        try:
            step(*data)
        except DestinationError as error:
            self.failure = error
            raise error.__cause__ or error from None

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TraceFile(_FileSink):
    """One `write` for each event, so a reader or a crash finds whole lines and an open run.

    The file takes its name with its first event: an empty trace would read as a damaged one.
    """

    def __init__(self, path: StrPath, *, private: bool = False, kind: type[NewFile] = NewFile) -> None:
        name = Path(path).name
        if not name.endswith(TRACE_SUFFIX) or name.endswith(PRIVATE_SUFFIX) != private:
            wanted = PRIVATE_SUFFIX if private else f"{TRACE_SUFFIX} but not {PRIVATE_SUFFIX}"
            message = (
                f"{path}: the name of a {'private' if private else 'normal'} trace must end in {wanted}."
            )
            raise DestinationError("invalid_trace_destination", message)
        super().__init__(kind(path, "trace", private=private))

    def write(self, record: bytes, /) -> None:
        self._attempt(self._file.write, record + b"\n")
        if not self.visible:
            self._attempt(self._file.reveal)

    def publish(self) -> None:
        """Make the events durable, and close. With no events there is no file."""
        with self:
            if self.failure:
                raise self.failure
            if self._file.size:
                self._file.publish()


class SealedFile(_FileSink):
    """Streams one run's records into a `.ptcins` artifact, which appears only once `publish` has sealed it.

    Until then the records are in `RUN.unsealed` beside it, which is what a killed run leaves. That name
    is the run's own, so a later run with the same destination does not clear it.
    """

    def __init__(self, path: StrPath, run_id: str, kind: type[NewFile] = NewFile) -> None:
        if Path(path).suffix != container.SUFFIX:
            message = f"{path}: the name of an inspection artifact must end in {container.SUFFIX}."
            raise DestinationError("invalid_inspection_destination", message)
        super().__init__(kind(path, "inspection", private=True))
        self._run_id = run_id
        self._seal = container.Seal()
        self._unwritten = self._seal.header
        self.unsealed: Path | None = None

    def write(self, record: bytes, /) -> None:
        self._attempt(self._file.write, self._unwritten + self._seal.frame(record))
        self._unwritten = b""
        if self.unsealed is None:
            name = self._run_id + container.UNSEALED_SUFFIX
            self._attempt(self._file.move_to, name)
            self.unsealed = self.path.with_name(name)

    def publish(self, trace_id: str) -> None:
        """Seal, synchronize, publish and close. An artifact that missed a record stays unsealed."""
        with self:
            if self.failure:
                raise self.failure
            ending = self._unwritten + self._seal.footer(self._run_id, trace_id)
            self._file.publish(ending)

    def discard(self) -> None:
        if self.unsealed:
            self._file.remove_name(self.unsealed.name)

    def digest(self, trace_id: str) -> str:
        """The `artifact_digest` in the footer that `publish` wrote."""
        claims = self._seal.claims(container.id_digest(self._run_id), container.id_digest(trace_id))
        return f"sha256:{claims.artifact_digest.hex()}"
