"""Reading the lazy sequences in a value that leaves the program, while its tools and budgets are there."""

from ..limits import MAX_DATA_NESTING
from ..runtime.budgets import Runtime
from .keys import as_dict
from .lazy_seqs import all_items
from .maps import like
from .types import MAPS, SEQUENCES, LazySeq, Queue, Value

# A set holds only keys, which were read when they were stored.
_HOLDERS = MAPS | SEQUENCES


def settled(rt: Runtime, value: Value) -> Value:
    """`value`, with a vector for each lazy sequence. One that is known to be endless stays as it is."""
    shared = rt.shared
    may_be_lazy = shared.met_lazy or shared.inherits_lazy or type(value) is LazySeq
    return _settle(rt, value, {}, 0) if may_be_lazy else value


def _settle(rt: Runtime, value: Value, done: dict[int, tuple[Value, Value]], depth: int) -> Value:
    """`done` holds each collection that has been met, so that its id is not used again, and its result."""
    kind = type(value)
    if kind not in _HOLDERS or depth > MAX_DATA_NESTING or (kind is LazySeq and value.is_endless):
        return value
    if id(value) in done:
        _, result = done[id(value)]
        return result
    parts = list(as_dict(rt, value).values()) if kind in MAPS else all_items(rt, value)
    rt.charge(len(parts))
    if _HOLDERS.isdisjoint(map(type, parts)):
        return parts if kind is LazySeq else value
    results = []
    for part in rt.pace(parts, 2):
        results.append(_settle(rt, part, done, depth + 1))
    if kind is not LazySeq and all(new is old for new, old in zip(results, parts)):
        result = value
    elif kind in MAPS:
        result = like(rt, value, dict(zip(as_dict(rt, value), results)))
    else:
        result = Queue(results) if kind is Queue else results
    done[id(value)] = value, result
    return result
