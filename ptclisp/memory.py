"""Measuring what an evaluation still holds."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from types import CellType, FrameType, FunctionType
from typing import Any

from .values import Endless, Function, Keyword, Opaque, Reduced, Set, Version, View

_OURS = {"ptclisp", "ptclisp.compiler", "ptclisp.compiler.forms", "ptclisp.library"}
_LEAVES = {int, float, str, bool, type(None)}
_HOLDERS = (tuple, set, frozenset, CellType, type(iter([])), zip, map, Version, View, Set, Function, Reduced,
            Endless, Keyword, Opaque)  # fmt: skip
_SMALL = 1024


if sys.platform == "win32":

    def peak_memory() -> int:
        return 0

else:
    import resource

    def peak_memory() -> int:
        """The most bytes that the process has held."""
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def held_by(frame: FrameType | None) -> Iterator[Any]:
    """The locals of the interpreter's own frames, from `frame` out to the start of its evaluation."""
    while frame is not None and frame.f_globals.get("__name__") != "ptclisp.evaluation":
        if frame.f_globals.get("__package__") in _OURS:
            yield from frame.f_locals.values()
        frame = frame.f_back


def measure(roots: Iterable[Any], seen: set[int], check: Callable[[], None] = lambda: None) -> int:
    """The bytes reachable from `roots`, leaving out the objects in `seen` and adding to them."""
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
                # holder pays its share instead; two of the references are this loop's.
                total += size // (references(item) - 2 or 1)
            elif id(item) not in seen:
                if kind is list:
                    pending.append(item)
                elif isinstance(item, dict):
                    pending.append(chain(item, item.values()))
                elif kind is FunctionType and item.__globals__.get("__package__") in _OURS:
                    pending.append(item.__closure__ or ())
                elif isinstance(item, _HOLDERS):
                    pending.append(gc.get_referents(item))
                elif kind not in _LEAVES:
                    continue
                seen.add(id(item))
                total += sys.getsizeof(item)
    return total
