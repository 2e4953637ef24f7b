"""The libraries that only an extra installs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from ..kernel.errors import needs_extra
from .errors import EvidenceError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around their imports: refuse with the command that installs them."""
    try:
        yield
    except ImportError:
        raise EvidenceError("extra_missing", f"this {needs_extra(extra)}") from None


def found_or_refusing(find: Callable[[str], Any], name: str) -> Any:
    """`find(name)`, or, if its extra is missing, a function that says so when called.

    `help`, completion and `import *` look up every name of a package, and must not fail for one of them.
    """
    try:
        return find(name)
    except EvidenceError as error:
        if error.code != "extra_missing":
            raise
        message = error.message

    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise EvidenceError("extra_missing", message)

    refuse.__name__ = refuse.__qualname__ = name
    refuse.__doc__ = f"Not available: {message}"
    return refuse
