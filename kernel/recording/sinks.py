"""Where events and inspection records go."""

from typing import Any, Protocol

from ptclisp.codec import decode


class Sink(Protocol):
    """Takes one run's events, or its inspection records. The host opens it, and closes it afterwards."""

    def write(self, record: bytes, /) -> object:
        """Keep one whole event or record: deterministic JSON, with no newline.

        A run calls this from one thread at a time, in sequence order. Any exception fails the run, and
        the run then writes to this sink no more.
        """


class _Both:
    def __init__(self, first: Sink, second: Sink) -> None:
        self._first = first
        self._second = second

    def write(self, record: bytes, /) -> None:
        self._first.write(record)
        self._second.write(record)


def both(first: Sink | None, second: Sink | None) -> Sink | None:
    """A sink that writes to whichever of the two are given."""
    if first is None or second is None:
        return second if first is None else first
    return _Both(first, second)


class MemorySink:
    """Keeps what it is given in `lines`. Several runs may share one, even at the same time."""

    def __init__(self, max_bytes: int = 256_000_000) -> None:
        self.lines: list[bytes] = []
        self.max_bytes = max_bytes
        self._size = 0

    def write(self, record: bytes, /) -> None:
        self._size += len(record) + 1
        if self._size > self.max_bytes:
            raise OverflowError(f"the MemorySink is full at {self.max_bytes} bytes; raise its max_bytes")
        self.lines.append(record)

    @property
    def records(self) -> list[dict[str, Any]]:
        """A decoded copy of everything written so far."""
        return [decode(line) for line in self.lines]
