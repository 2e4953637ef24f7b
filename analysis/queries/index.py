"""Exact-match filters over a fixed list, at a cost that follows the matches and not the list."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

Row = TypeVar("Row")
Condition = tuple[str, Hashable]


class Index(Generic[Row]):
    """`values(row, key)` gives the values under which a row is found. A key is indexed on first use."""

    def __init__(self, rows: Sequence[Row], values: Callable[[Row, str], Iterable[Any]]) -> None:
        self.rows = rows
        self._values = values
        self._postings: dict[str, dict[Hashable, list[int]]] = {}

    def select(self, conditions: Iterable[Condition]) -> Sequence[int]:
        """The ascending positions of the rows that meet every condition."""
        found = sorted((self._posting(key).get(value, []) for key, value in conditions), key=len)
        if not found:
            return range(len(self.rows))
        positions = found[0]
        for other in found[1:]:
            positions = _common(positions, other)
        return positions

    def _posting(self, key: str) -> dict[Hashable, list[int]]:
        if key not in self._postings:
            posting: dict[Hashable, list[int]] = {}
            for position, row in enumerate(self.rows):
                for value in self._values(row, key):
                    posting.setdefault(value, []).append(position)
            self._postings[key] = posting
        return self._postings[key]


def _common(few: list[int], many: list[int]) -> list[int]:
    if len(few) * 8 > len(many):
        return list(filter(set(many).__contains__, few))
    common = []
    for each in few:
        at = bisect_left(many, each)
        if at < len(many) and many[at] == each:
            common.append(each)
    return common


def remembering(index: Index[Any]) -> Callable[[frozenset[Condition]], Sequence[int]]:
    """`index.select` for the last few queries, so that their later pages repeat no work."""
    return lru_cache(maxsize=8)(index.select)
