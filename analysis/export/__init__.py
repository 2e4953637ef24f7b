"""Canonical evidence for other engines: Parquet tables and OpenTelemetry spans."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import EvidenceError


@contextmanager
def needing_extra() -> Iterator[None]:
    """Around the imports of libraries that only the extra installs."""
    try:
        yield
    except ImportError:
        message = "exporting needs the export extra. Install it with: pip install 'ptclisp[export]'"
        raise EvidenceError("extra_missing", message) from None


def unwritable(path: object, error: OSError) -> EvidenceError:
    message = f"cannot write {path}: {error.strerror or error}. Name a place that you can write to."
    return EvidenceError("destination_unavailable", message)
