"""The problems that are found before a program runs, and the one error that carries them."""

from collections.abc import Iterable

from ..errors import LispError, Position

MAX_PROBLEMS = 20


def as_one(problems: Iterable[LispError], in_order: bool = False) -> LispError:
    """The first problem in the source, carrying the others. Each is told once."""
    distinct: dict[tuple[str, Position | None], LispError] = {}
    for problem in problems if in_order else sorted(problems, key=offset_of):
        distinct.setdefault((problem.message, problem.position), problem)
    first, *others = list(distinct.values())[:MAX_PROBLEMS]
    first.later_problems = others
    return first


def offset_of(problem: LispError) -> int:
    place = problem.position
    return place.offset if place else 0
