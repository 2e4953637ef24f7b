"""The order of a large map's keys, kept from one version of the map to the next.

Most maps are sorted only when they are read whole. One with a comparator, or one that a program keeps asking
for its first key, would then be sorted at every step. Its `Table` carries a `KeyOrder` instead.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

from ..runtime.budgets import Budget
from .types import Comparison, Ordered, Table

# A change copies one run, and the list of runs.
_RUN = 256

# Gives, for a stored key, something that Python's `<` orders rightly.
Rank = Callable[[Any], Any]


class KeyPlace(NamedTuple):
    run: int
    offset: int


class KeyOrder(NamedTuple):
    """Stored keys in order, cut into runs that are never empty and never change."""

    runs: list[list[Any]]
    # None for the natural order.
    comparison: Comparison | None

    def keys(self) -> list[Any]:
        return list(chain.from_iterable(self.runs))

    def place_of(self, wanted: Any, rank: Rank, bisect: Callable[..., int]) -> KeyPlace:
        """Where a key of this rank belongs: `bisect_left` puts it before its ties, the other after."""
        index = bisect(self.runs, wanted, key=lambda run: rank(run[-1]))
        return KeyPlace(index, bisect(self.runs[index], wanted, key=rank) if index < len(self.runs) else 0)

    def between(self, start: KeyPlace, stop: KeyPlace) -> list[Any]:
        keys = []
        for index in range(start.run, min(stop.run + 1, len(self.runs))):
            first = start.offset if index == start.run else 0
            keys += self.runs[index][first : stop.offset if index == stop.run else None]
        return keys

    def adding(self, rt: Budget, key: Any, rank: Rank) -> "KeyOrder":
        """The key goes after any that tie with it."""
        if not self.runs:
            return KeyOrder([[key]], self.comparison)
        wanted = rank(key)
        index = max(bisect_right(self.runs, wanted, key=lambda run: rank(run[0])) - 1, 0)
        run = self.runs[index].copy()
        run.insert(bisect_right(run, wanted, key=rank), key)
        return self._replacing(rt, index, [run] if len(run) < 2 * _RUN else [run[:_RUN], run[_RUN:]])

    def without(self, rt: Budget, key: Any, rank: Rank) -> "KeyOrder":
        start = bisect_left(self.runs, rank(key), key=lambda run: rank(run[-1]))
        # Ties put it in a later run, and a comparator that contradicts itself in any.
        for index in chain(range(start, len(self.runs)), range(start)):
            run = self.runs[index]
            rt.charge(len(run) >> 3)
            if key in run:
                rest = run.copy()
                rest.remove(key)
                return self._replacing(rt, index, [rest] if rest else [])
        return self

    def _replacing(self, rt: Budget, index: int, runs: list[list[Any]]) -> "KeyOrder":
        rt.charge((len(self.runs) + 2 * _RUN) >> 3)
        changed = self.runs.copy()
        changed[index : index + 1] = runs
        return KeyOrder(changed, self.comparison)


def order_of(keys: list[Any], comparison: Comparison | None) -> KeyOrder:
    """For keys that are in order already."""
    return KeyOrder([keys[start : start + _RUN] for start in range(0, len(keys), _RUN)], comparison)


def comparison_of(mapping: Any) -> Comparison | None:
    if type(mapping) is Table:
        order = getattr(mapping, "order", None)
        return order and order.comparison
    return mapping.comparison if type(mapping) is Ordered else None
