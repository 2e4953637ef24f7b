"""Line up two sequences with as few gaps as can be found quickly.

This is Myers's search; difflib's takes quadratic time on the long repeats that runs are made of. A point
(x, y) has used x items of the left and y of the right. A match moves along a diagonal and is free, and a
gap moves to the next diagonal. Each round allows one more gap, and keeps on each diagonal only the point
that got furthest, so the first path to reach both ends has the fewest gaps.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

Pair = tuple[int | None, int | None]

# The search is quadratic in the gaps, so after this many it settles for the furthest point and goes on.
_GAPS_AT_ONCE = 128


class _Point(NamedTuple):
    x: int
    y: int
    before: "_Point | None"


def align(left: Sequence[Hashable], right: Sequence[Hashable]) -> list[Pair]:
    """Every position of both, in order: equal items as a pair, and each other item beside None."""
    pairs: list[Pair] = []
    x = y = 0
    while x < len(left) and y < len(right):
        for point in _path(left, right, x, y):
            if point.x - x > point.y - y:
                pairs.append((x, None))
                x += 1
            elif point.x - x < point.y - y:
                pairs.append((None, y))
                y += 1
            pairs += zip(range(x, point.x), range(y, point.y))
            x = point.x
            y = point.y
    pairs += ((at, None) for at in range(x, len(left)))
    pairs += ((None, at) for at in range(y, len(right)))
    return pairs


def _path(left: Sequence[Hashable], right: Sequence[Hashable], x: int, y: int) -> list[_Point]:
    """Points from (x, y) on. Each is reached from the last by at most one gap, and then by matches."""
    width = len(left)
    height = len(right)

    def slide(x: int, y: int, before: _Point | None) -> _Point:
        while x < width and y < height and left[x] == right[y]:
            x += 1
            y += 1
        return _Point(x, y, before)

    furthest = {x - y: slide(x, y, None)}  # by diagonal
    for _ in range(_GAPS_AT_ONCE):
        goal = furthest.get(width - height)
        if goal and goal.x == width:
            break
        starts: dict[int, _Point] = {}
        for point in furthest.values():
            for x, y in ((point.x + 1, point.y), (point.x, point.y + 1)):
                rival = starts.get(x - y)
                if x <= width and y <= height and (rival is None or x > rival.x):
                    starts[x - y] = _Point(x, y, point)
        furthest = {diagonal: slide(*start) for diagonal, start in starts.items()}
    path = []
    last = max(furthest.values(), key=lambda point: point.x + point.y)
    while last:
        path.append(last)
        last = last.before
    return path[::-1]
