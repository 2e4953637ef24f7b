"""Gathering the faults of a configuration, so that its author hears of them all at once."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from .errors import KernelError

MAX_PROBLEMS = 30


class Problems:
    def __init__(self) -> None:
        self.found: list[KernelError] = []

    def __bool__(self) -> bool:
        return bool(self.found)

    def add(self, error: KernelError, unless: Collection[str] = ()) -> None:
        """`unless` are the codes that may be mere effects of an earlier problem."""
        for problem in error.problems:
            problem.later_problems = ()
            if problem.code not in unless and all(problem.message != known.message for known in self.found):
                self.found.append(problem)
        if len(self.found) >= MAX_PROBLEMS:
            self.raise_any()

    @contextmanager
    def noting(self, unless: Collection[str] = ()) -> Iterator[None]:
        """A refusal ends the block, and is kept for later."""
        try:
            yield
        except KernelError as error:
            self.add(error, unless)

    def raise_any(self) -> None:
        """Raise the first problem, which carries the others."""
        if self.found:
            first, *others = self.found[:MAX_PROBLEMS]
            first.later_problems = others
            raise first
