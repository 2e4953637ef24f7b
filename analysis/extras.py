"""The libraries that only an extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager

from .errors import EvidenceError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around their imports: refuse with the command that installs them."""
    try:
        yield
    except ImportError:
        message = f"this needs the {extra} extra. Install it with: pip install 'ptclisp[{extra}]'"
        raise EvidenceError("extra_missing", message) from None
