"""The libraries that only an extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..kernel.errors import needs_extra
from .errors import EvidenceError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around their imports: refuse with the command that installs them."""
    try:
        yield
    except ImportError:
        raise EvidenceError("extra_missing", f"this {needs_extra(extra)}") from None
