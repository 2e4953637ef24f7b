"""The saved forms of lazy sequences. Saving reads nothing on: a cell that is not yet read keeps its step."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..compiler import lazy_loops
from ..compiler.forms import wrapping
from ..library import generating, lazy_steps
from ..values import lazy_seqs
from ..values.types import ABSENT, NUMBERS, LazySeq, Value
from .functions import loop_function
from .kinds import Loader, Loading, SavedForm, Saving, UnfitPart, loads, saves, unsaveable


class _Step(NamedTuple):
    function: lazy_seqs.LazyStep
    # The position of an argument that this step leaves out.
    absent: int | None = None
    # What it needs of its arguments, beyond the types of its annotations.
    accepts: Callable[..., bool] = lambda *arguments: True


STEPS = {
    "body": _Step(wrapping._body_items),
    "concat": _Step(lazy_steps._chain),
    "concat-all": _Step(lazy_steps._join),
    "dedupe": _Step(lazy_steps._dedupe, absent=0),
    "dedupe-after": _Step(lazy_steps._dedupe),
    "distinct": _Step(lazy_steps._distinct),
    "drop": _Step(lazy_steps._drop),
    "drop-while": _Step(lazy_steps._drop_while),
    "filter": _Step(lazy_steps._filter),
    "interpose": _Step(lazy_steps._each_after),
    "iterate": _Step(generating._iterate_on),
    "iteration": _Step(generating._next_page),
    "map": _Step(lazy_steps._map),
    "map-across": _Step(
        lazy_steps._map_across, accepts=lambda f, sources: set(map(type, sources)) == {LazySeq}
    ),
    "partition": _Step(lazy_steps._partition, absent=2),
    "partition-all": _Step(lazy_steps._partition_all),
    "partition-by": _Step(lazy_steps._partition_by),
    "partition-padded": _Step(lazy_steps._partition),
    "positions": _Step(lazy_steps._positions),
    "range": _Step(generating._count, accepts=lambda start, step: {type(start), type(step)} <= NUMBERS),
    "reductions": _Step(lazy_steps._reduce_first),
    "reductions-after": _Step(lazy_steps._reduce_next),
    "repeatedly": _Step(generating._call_again),
    "same": _Step(lazy_seqs._itself),
    "take-while": _Step(lazy_steps._take_while),
    "vector": _Step(lazy_steps._from_list, accepts=lambda items, index, rest: 0 <= index <= len(items)),
}
_NAMES = {(step.function, step.absent): name for name, step in STEPS.items()}
_SIGNATURES = {name: Loader(step.function, None, skipped=1) for name, step in STEPS.items()}


def _blank() -> LazySeq:
    return LazySeq(None, None, is_endless=False)


@saves(LazySeq)
def _save_cell(saving: Saving, cell: LazySeq) -> SavedForm:
    if cell.pending is None:
        return (
            SavedForm("empty-seq")
            if cell.tail is None
            else SavedForm("cons", [cell.is_endless, cell.head, cell.tail])
        )
    function, arguments = cell.pending
    if function is lazy_loops._gather:
        body, _, remaining = arguments
        return SavedForm("lazy-seq", [cell.is_endless, "body", loop_function(saving, body, remaining)])
    absent = next((index for index, argument in enumerate(arguments) if argument is ABSENT), None)
    name = _NAMES.get((function, absent))
    if name is None:
        raise unsaveable(cell)
    given = [list(part) if type(part) is tuple else part for part in arguments if part is not ABSENT]
    return SavedForm("lazy-seq", [cell.is_endless, name, *given])


@loads("empty-seq")
def _empty(loading: Loading) -> LazySeq:
    loading.has_lazy = True
    return _blank()


@loads("cons", blank=_blank)
def _cons(loading: Loading, cell: LazySeq, is_endless: bool, head: Value, tail: LazySeq) -> None:
    loading.has_lazy = True
    cell.is_endless = is_endless
    cell.head = head
    cell.tail = tail


@loads("lazy-seq", blank=_blank)
def _unread(loading: Loading, cell: LazySeq, is_endless: bool, name: str, *given: Value) -> None:
    if name not in STEPS:
        raise UnfitPart("names no known step")
    step = STEPS[name]
    arguments: list[Any] = list(given)
    if step.absent is not None:
        arguments.insert(step.absent, ABSENT)
    _SIGNATURES[name].check(arguments)
    if not step.accepts(*arguments):
        raise UnfitPart("has a part of the wrong kind")
    loading.has_lazy = True
    cell.is_endless = is_endless
    cell.pending = step.function, tuple(arguments)
