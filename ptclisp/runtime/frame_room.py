"""Room for Python's frames, so that a program's speed does not depend on how deep its host's stack is.

CPython keeps frames in blocks of 16 kB, and gives a block back to the system as soon as it is empty. A loop
whose calls happen to start a new block pays for that on every turn, and runs up to ten times slower
(python/cpython#142183). A frame that is larger than a block gets a block of the next power of two, and the
calls below it use the rest.
"""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

# Just over 64 kB, which leaves nearly as much again: some 400 frames.
_SLOTS = 8200


def with_room(function: Callable[..., T], *arguments: Any) -> T:
    """Make the call at the start of a large block, which takes some microseconds to get."""
    return function(*arguments)


with_room.__code__ = with_room.__code__.replace(co_stacksize=_SLOTS)
