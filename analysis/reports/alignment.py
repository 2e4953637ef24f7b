"""Line up two sequences with as few gaps as can be found quickly."""

from collections.abc import Hashable, Sequence

Pair = tuple[int | None, int | None]

# The search is quadratic in the gaps, so after this many it settles for the furthest point and goes on.
_GAPS_AT_ONCE = 128


def align(left: Sequence[Hashable], right: Sequence[Hashable]) -> list[Pair]:
    """Every position of both, in order: equal items as a pair, and each other item beside None.

    This is Myers's search. difflib's takes quadratic time on the long repeats that runs are made of.
    """
    pairs: list[Pair] = []
    x = y = 0
    while x < len(left) and y < len(right):
        for next_x, next_y in _path(left, right, x, y):
            if next_x - x > next_y - y:
                pairs.append((x, None))
                x += 1
            elif next_x - x < next_y - y:
                pairs.append((None, y))
                y += 1
            pairs += zip(range(x, next_x), range(y, next_y))
            x = next_x
            y = next_y
    return [*pairs, *((at, None) for at in range(x, len(left))), *((None, at) for at in range(y, len(right)))]


def _path(left: Sequence[Hashable], right: Sequence[Hashable], x: int, y: int) -> list[tuple[int, int]]:
    """Points from (x, y) on. Each is reached from the last by at most one gap, and then by matches."""
    end = len(left), len(right)

    def slide(x: int, y: int, before: tuple | None) -> tuple:
        while x < end[0] and y < end[1] and left[x] == right[y]:
            x = x + 1
            y = y + 1
        return x, y, before

    furthest = {x - y: slide(x, y, None)}  # by diagonal
    for _ in range(_GAPS_AT_ONCE):
        if (goal := furthest.get(end[0] - end[1])) and goal[:2] == end:
            break
        starts: dict[int, tuple] = {}
        for point in furthest.values():
            for x, y in ((point[0] + 1, point[1]), (point[0], point[1] + 1)):
                if x <= end[0] and y <= end[1] and x > starts.get(x - y, (-1,))[0]:
                    starts[x - y] = x, y, point
        furthest = {diagonal: slide(*start) for diagonal, start in starts.items()}
    point = max(furthest.values(), key=lambda point: point[0] + point[1])
    path = []
    while point:
        path.append(point[:2])
        point = point[2]
    return path[::-1]
