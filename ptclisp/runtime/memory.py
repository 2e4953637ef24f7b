"""Measuring what an evaluation still holds.

A program's values lie in the locals and closures of the Python code that runs it. Code counts as that if it
carries the mark `HOLDS_PROGRAM_VALUES = True`. A module takes the mark of the nearest package that has one,
so the mark of `ptclisp` covers each module of the language wherever it lies, and the layers above opt out.
Generated code has no package, and carries the mark in its globals.
"""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain, filterfalse
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, TypeVar

from ..values.types import Cell, Function, Keyword, LazySeq, Opaque, Queue, Reduced, Set, Version, View

F = TypeVar("F", bound=Callable[..., Any])

MARK = "HOLDS_PROGRAM_VALUES"
# The code of the functions in which an evaluation starts. What lies beyond their frames is the host's.
_STARTS: set[CodeType] = set()
_LEAVES = {int, float, Decimal, str, bool, type(None)}
_HOLDERS = (tuple, set, frozenset, CellType, type(iter([])), zip, map, Version, View, Set, Function, Reduced,
            LazySeq, Queue, Keyword, Opaque, Cell)  # fmt: skip
_SMALL = 1024
# What a function has beside its own object: the tuples of its closure and annotations.
_FUNCTION_PARTS = 200
# A string that is not ASCII has a header of this size, then its characters and a closing one.
_TEXT_HEADER = chr(0x100).__sizeof__() - 4


def character_bytes(pieces: Iterable[str]) -> int:
    """The bytes of each character in a string made of these. Python gives all the size of the widest."""
    widest = 1
    for piece in filterfalse(str.isascii, pieces):
        # Python's shared single letters may carry their UTF-8 too, which would make them look wide.
        if len(piece) > 1 or piece > "\xff":
            widest = max(widest, (piece.__sizeof__() - _TEXT_HEADER) // (len(piece) + 1))
    return min(widest, 4)


def starts_evaluation(function: F) -> F:
    """Mark the function at whose frame the search for a program's values ends."""
    _STARTS.add(function.__code__)
    return function


def is_marked(scope: dict[str, Any]) -> bool:
    """Whether the code with these globals holds a program's values."""
    if MARK in scope:
        return scope[MARK]
    return _package_is_marked(scope.get("__package__") or "")


@lru_cache(maxsize=256)
def _package_is_marked(name: str) -> bool:
    while name:
        scope = getattr(sys.modules.get(name), "__dict__", {})
        if MARK in scope:
            return scope[MARK]
        name = name.rpartition(".")[0]
    return False


def held_by(frame: FrameType | None) -> Iterator[Any]:
    """The locals of the marked frames, from `frame` out to the start of its evaluation."""
    while frame is not None and frame.f_code not in _STARTS:
        if is_marked(frame.f_globals):
            yield from frame.f_locals.values()
        frame = frame.f_back


def _own_references() -> int:
    """The references to a value that come of looking at it in a variable: two, but one from Python 3.14."""
    item = object()
    return sys.getrefcount(item)


_OWN_REFERENCES = _own_references()


def measure(
    roots: Iterable[Any],
    seen: set[int],
    check: Callable[[], None] = lambda: None,
    cells: list[Cell] | None = None,
) -> int:
    """The bytes reachable from `roots`, leaving out the objects in `seen` and adding to them.

    The cells among them are added to `cells`.
    """
    total = steps = 0
    pending: list[Iterable[Any]] = [list(roots)]
    references = sys.getrefcount
    while pending:
        for item in pending.pop():
            steps += 1
            if not steps & 4095:
                check()
            kind = type(item)
            if kind in _LEAVES and (size := item.__sizeof__()) < _SMALL:
                # Remembering every number and short string would take more memory than they do. Each
                # holder pays its share instead.
                total += size // (references(item) - _OWN_REFERENCES or 1)
            elif id(item) not in seen:
                if kind is list:
                    pending.append(item)
                elif isinstance(item, dict):
                    pending.append(chain(item, item.values()))
                elif kind is FunctionType and is_marked(item.__globals__):
                    pending.append(item.__closure__ or ())
                    total += _FUNCTION_PARTS
                elif isinstance(item, _HOLDERS):
                    pending.append(gc.get_referents(item))
                    if cells is not None and isinstance(item, Cell):
                        cells.append(item)
                elif kind not in _LEAVES:
                    continue
                seen.add(id(item))
                total += sys.getsizeof(item)
    return total
