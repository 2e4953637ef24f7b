"""The two file sinks that a Kernel writes to: the canonical trace and the sealed inspection artifact."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from ..files import PRIVATE_SUFFIX, TRACE_SUFFIX, StrPath
from ..inspection import container
from .destinations import DestinationError
from .publication import NewFile


def trace_path(directory: StrPath, run_id: str, private: bool) -> Path:
    return Path(directory, run_id + (PRIVATE_SUFFIX if private else TRACE_SUFFIX))


class _FileSink:
    """Making one reserves its destination. After one failed write it takes no more, and keeps `failure`."""

    def __init__(self, file: NewFile) -> None:
        self._file, self.path = file, file.path
        self.failure: DestinationError | None = None

    def _attempt(self, step: Callable[..., None], *data: bytes) -> None:
        """A Kernel knows nothing of files, so it is given the system's own error to report."""
        if self.failure:
            raise self.failure
        try:
            step(*data)
        except DestinationError as error:
            self.failure = error
            raise error.__cause__ or error from None

    def _finish(self, data: bytes = b"") -> None:
        if self.failure:
            raise self.failure
        self._file.publish(data)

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

    def __init__(self, path: StrPath, *, private: bool = False) -> None:
        name = Path(path).name
        if not name.endswith(TRACE_SUFFIX) or name.endswith(PRIVATE_SUFFIX) != private:
            wanted = PRIVATE_SUFFIX if private else f"{TRACE_SUFFIX} but not {PRIVATE_SUFFIX}"
            message = (
                f"{path}: the name of a {'private' if private else 'normal'} trace must end in {wanted}."
            )
            raise DestinationError("invalid_trace_destination", message)
        super().__init__(NewFile(path, "trace", private=private))

    def write(self, record: bytes, /) -> None:
        self._attempt(self._file.write, record + b"\n")
        if not self._file.visible:
            self._attempt(self._file.reveal)

    def publish(self) -> None:
        """Make the events durable, and close. With no events there is no file."""
        with self:
            if self._file.size or self.failure:
                self._finish()


class SealedFile(_FileSink):
    """Streams records into a `.ptcins` artifact, which appears only once `publish` has sealed it."""

    def __init__(self, path: StrPath, *, max_records: int = container.DEFAULT_MAX_RECORDS) -> None:
        if not 0 < max_records <= container.MAX_RECORDS:
            raise ValueError(f"max_records must be from 1 to {container.MAX_RECORDS}")
        if Path(path).suffix != container.SUFFIX:
            message = f"{path}: the name of an inspection artifact must end in {container.SUFFIX}."
            raise DestinationError("invalid_inspection_destination", message)
        super().__init__(NewFile(path, "inspection", private=True))
        self._seal, self._max_records = container.Seal(), max_records
        self._unwritten = self._seal.header

    def write(self, record: bytes, /) -> None:
        """Append one record, or raise OverflowError before it would cross a ceiling."""
        evidence_bytes = self._seal.evidence_bytes + container.LENGTH.size + len(record)
        for amount, ceiling, unit in (
            (len(record), container.MAX_RECORD_BYTES, "bytes a record"),
            (self._seal.record_count + 1, self._max_records, "records"),
            (evidence_bytes, container.MAX_EVIDENCE_BYTES, "bytes"),
        ):
            if amount > ceiling:
                message = f"{self.path} was not written: an artifact holds at most {ceiling:,} {unit}."
                self.failure = DestinationError("inspection_capture_limit_exceeded", message, "execution")
                raise OverflowError(message)
        self._attempt(self._file.write, self._unwritten + self._seal.frame(record))
        self._unwritten = b""

    def publish(self, run_id: str, trace_id: str) -> None:
        """Seal, synchronize, publish and close. An artifact that missed a record is never published."""
        with self:
            self._finish(self._unwritten + self._seal.footer(run_id, trace_id))

    def digest(self, run_id: str, trace_id: str) -> str:
        """The `artifact_digest` in the footer that `publish` wrote."""
        claims = self._seal.claims(container.id_digest(run_id), container.id_digest(trace_id))
        return f"sha256:{claims.artifact_digest.hex()}"
