"""What the sequence functions do with a lazy sequence: give another, and compute nothing yet.

Each has a step, which `later` calls when the first item is wanted. The step computes that item, and hands the
rest of the work to `later` again.
"""

from collections.abc import Sequence

from ..errors import LispError, wrong
from ..runtime.budgets import Runtime
from ..values.access import caller, items_of
from ..values.equality import equal
from ..values.lazy_seqs import Computed, before, first_items, forced, later
from ..values.maps import add_member
from ..values.types import ABSENT, COLLECTIONS, SEQUENCES, LazySeq, Reduced, Set, Value
from .declare import BUILTINS, Builtin, Count, lazily

_JOINABLE = COLLECTIONS | SEQUENCES | {str}


def as_lazy(rt: Runtime, coll: Value) -> LazySeq:
    return coll if type(coll) is LazySeq else followed_by(rt, items_of(rt, coll), None)


def followed_by(rt: Runtime, items: list[Value], rest: LazySeq | None) -> LazySeq:
    return later(rt, rest is not None and rest.is_endless, _from_list, items, 0, rest)


def _from_list(rt: Runtime, items: list[Value], index: int, rest: LazySeq | None) -> Computed:
    if index == len(items):
        return rest
    is_endless = rest is not None and rest.is_endless
    return items[index], later(rt, is_endless, _from_list, items, index + 1, rest)


@lazily("map")
def mapped(rt: Runtime, f: Value, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _map, f, source)


def _map(rt: Runtime, f: Value, source: LazySeq) -> Computed:
    cell = forced(rt, source)
    if cell.tail is None:
        return None
    return caller(rt, f, 1)(rt, cell.head), later(rt, cell.tail.is_endless, _map, f, cell.tail)


def mapped_across(rt: Runtime, f: Value, sources: Sequence[LazySeq]) -> LazySeq:
    return later(rt, all(source.is_endless for source in sources), _map_across, f, sources)


def _map_across(rt: Runtime, f: Value, sources: Sequence[LazySeq]) -> Computed:
    rt.charge(len(sources))
    heads = []
    tails = []
    is_endless = True
    for source in sources:
        cell = forced(rt, source)
        if cell.tail is None:
            return None
        heads.append(cell.head)
        tails.append(cell.tail)
        is_endless = is_endless and cell.tail.is_endless
    return caller(rt, f, len(heads))(rt, *heads), later(rt, is_endless, _map_across, f, tails)


@lazily("map-indexed")
def mapped_with_index(rt: Runtime, f: Value, source: LazySeq) -> LazySeq:
    return mapped_across(rt, f, [_positions(rt, 0), source])


def _positions(rt: Runtime, start: int) -> LazySeq:
    return before(start, later(rt, True, _positions, start + 1))


@lazily("filter")
def filtered(rt: Runtime, pred: Value, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _filter, pred, True, source)


@lazily("remove")
def removed(rt: Runtime, pred: Value, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _filter, pred, False, source)


def _filter(rt: Runtime, pred: Value, wanted: bool, source: LazySeq) -> Computed:
    cell = forced(rt, source)
    if cell.tail is None:
        return None
    rest = later(rt, cell.tail.is_endless, _filter, pred, wanted, cell.tail)
    verdict = caller(rt, pred, 1)(rt, cell.head)
    return (cell.head, rest) if (verdict is not None and verdict is not False) is wanted else rest


@lazily("keep")
def kept(rt: Runtime, f: Value, source: LazySeq) -> LazySeq:
    return _without_nil(rt, mapped(rt, f, source))


@lazily("keep-indexed")
def kept_with_index(rt: Runtime, f: Value, source: LazySeq) -> LazySeq:
    return _without_nil(rt, mapped_with_index(rt, f, source))


def _without_nil(rt: Runtime, source: LazySeq) -> LazySeq:
    return filtered(rt, BUILTINS["some?"], source)


@lazily("mapcat")
def mapped_and_joined(rt: Runtime, f: Value, source: LazySeq) -> LazySeq:
    return joined(rt, mapped(rt, f, source))


def joined(rt: Runtime, colls: LazySeq) -> LazySeq:
    """The items of each of these collections in turn."""
    return later(rt, colls.is_endless, _join, colls)


def _join(rt: Runtime, colls: LazySeq) -> Computed:
    cell = forced(rt, colls)
    if cell.tail is None:
        return None
    if cell.head is not None and type(cell.head) not in _JOINABLE:
        raise LispError("type_error", "A lazy mapcat or concat joins collections, but got {}.", cell.head)
    return chained(rt, cell.head, joined(rt, cell.tail))


def chained(rt: Runtime, front: Value, back: LazySeq) -> LazySeq:
    if type(front) is not LazySeq:
        return followed_by(rt, items_of(rt, front), back)
    return front if front.is_endless else later(rt, back.is_endless, _chain, front, back)


def _chain(rt: Runtime, front: LazySeq, back: LazySeq) -> Computed:
    cell = forced(rt, front)
    return back if cell.tail is None else (cell.head, chained(rt, cell.tail, back))


def concatenated(rt: Runtime, colls: Sequence[Value]) -> LazySeq:
    """The last is not wrapped, so a sequence that ends with a call of itself gets no deeper."""
    result = as_lazy(rt, colls[-1])
    for coll in reversed(colls[:-1]):
        result = chained(rt, coll, result)
    return result


def dropped(rt: Runtime, n: int, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _drop, n, source) if n > 0 else source


def _drop(rt: Runtime, n: int, source: LazySeq) -> Computed:
    rest = forced(rt, source).tail
    return None if rest is None else dropped(rt, n - 1, rest)


@lazily("take-while")
def taken_while(rt: Runtime, pred: Value, source: LazySeq) -> LazySeq:
    return later(rt, False, _take_while, pred, source)


def _take_while(rt: Runtime, pred: Value, source: LazySeq) -> Computed:
    cell = forced(rt, source)
    if cell.tail is None:
        return None
    verdict = caller(rt, pred, 1)(rt, cell.head)
    if verdict is None or verdict is False:
        return None
    return cell.head, later(rt, False, _take_while, pred, cell.tail)


@lazily("drop-while")
def dropped_while(rt: Runtime, pred: Value, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _drop_while, pred, source)


def _drop_while(rt: Runtime, pred: Value, source: LazySeq) -> LazySeq:
    cell = forced(rt, source)
    if cell.tail is None:
        return cell
    verdict = caller(rt, pred, 1)(rt, cell.head)
    if verdict is None or verdict is False:
        return cell
    return later(rt, cell.tail.is_endless, _drop_while, pred, cell.tail)


def positive(n: int) -> int:
    if n < 1:
        raise wrong("a size of 1 or more", n)
    return n


@lazily("take-nth")
def every_nth(rt: Runtime, n: Count, source: LazySeq) -> LazySeq:
    return mapped(rt, BUILTINS["first"], partitioned_all_stepping(rt, 1, n, source))


@lazily("partition")
def partitioned(rt: Runtime, n: Count, source: LazySeq) -> LazySeq:
    return partitioned_padded(rt, n, n, ABSENT, source)


@lazily("partition")
def partitioned_stepping(rt: Runtime, n: Count, step: Count, source: LazySeq) -> LazySeq:
    return partitioned_padded(rt, n, step, ABSENT, source)


@lazily("partition")
def partitioned_padded(rt: Runtime, n: Count, step: Count, pad: Value, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _partition, positive(n), positive(step), pad, source)


def _partition(rt: Runtime, n: int, step: int, pad: Value, source: LazySeq) -> Computed:
    group = first_items(rt, source, n)
    if len(group) == n:
        return group, partitioned_padded(rt, n, step, pad, dropped(rt, step, source))
    if pad is ABSENT or not group:
        return None
    group += first_items(rt, as_lazy(rt, pad), n - len(group))
    return as_lazy(rt, [group])


@lazily("partition-all")
def partitioned_all(rt: Runtime, n: Count, source: LazySeq) -> LazySeq:
    return partitioned_all_stepping(rt, n, n, source)


@lazily("partition-all")
def partitioned_all_stepping(rt: Runtime, n: Count, step: Count, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _partition_all, positive(n), positive(step), source)


def _partition_all(rt: Runtime, n: int, step: int, source: LazySeq) -> Computed:
    group = first_items(rt, source, n)
    if not group:
        return None
    return group, partitioned_all_stepping(rt, n, step, dropped(rt, step, source))


@lazily("partition-by")
def partitioned_by(rt: Runtime, f: Value, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _partition_by, mapped(rt, f, source), source)


def _partition_by(rt: Runtime, keys: LazySeq, source: LazySeq) -> Computed:
    first = key = forced(rt, keys)
    run = []
    while key.tail is not None and (not run or equal(rt, key.head, first.head)):
        rt.charge(2)
        cell = forced(rt, source)
        run.append(cell.head)
        source = cell.tail or cell
        key = forced(rt, key.tail)
    return (run, later(rt, source.is_endless, _partition_by, key, source)) if run else None


@lazily("dedupe")
def deduped(rt: Runtime, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _dedupe, ABSENT, source)


def _dedupe(rt: Runtime, previous: Value, source: LazySeq) -> Computed:
    cell = forced(rt, source)
    if cell.tail is None:
        return None
    rest = later(rt, cell.tail.is_endless, _dedupe, cell.head, cell.tail)
    return rest if equal(rt, cell.head, previous) else (cell.head, rest)


@lazily("distinct")
def distinct(rt: Runtime, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless, _distinct, Set({}), source)


def _distinct(rt: Runtime, seen: Set, source: LazySeq) -> Computed:
    cell = forced(rt, source)
    if cell.tail is None:
        return None
    now_seen = add_member(rt, seen, cell.head)
    rest = later(rt, cell.tail.is_endless, _distinct, now_seen, cell.tail)
    return rest if now_seen is seen else (cell.head, rest)


@lazily("interpose")
def interposed(rt: Runtime, separator: Value, source: LazySeq) -> LazySeq:
    return dropped(rt, 1, later(rt, source.is_endless, _each_after, separator, source))


def _each_after(rt: Runtime, separator: Value, source: LazySeq) -> Computed:
    cell = forced(rt, source)
    if cell.tail is None:
        return None
    rest = later(rt, cell.tail.is_endless, _each_after, separator, cell.tail)
    return separator, before(cell.head, rest)


@lazily("reductions")
def reductions(rt: Runtime, f: Value, init: Value, source: LazySeq) -> LazySeq:
    if type(init) is Reduced:
        return as_lazy(rt, [init.value])
    # A function that the program wrote may end it with `reduced`.
    is_endless = source.is_endless and never_stops(f)
    return before(init, later(rt, is_endless, _reduce_next, f, init, source))


def never_stops(f: Value) -> bool:
    """Whether `reduce` with this function is sure to read every item."""
    return type(f) is Builtin


def _reduce_next(rt: Runtime, f: Value, so_far: Value, source: LazySeq) -> Computed:
    cell = forced(rt, source)
    if cell.tail is None:
        return None
    return reductions(rt, f, caller(rt, f, 2)(rt, so_far, cell.head), cell.tail)


@lazily("reductions")
def reductions_from_first(rt: Runtime, f: Value, source: LazySeq) -> LazySeq:
    return later(rt, source.is_endless and never_stops(f), _reduce_first, f, source)


def _reduce_first(rt: Runtime, f: Value, source: LazySeq) -> LazySeq:
    cell = forced(rt, source)
    if cell.tail is None:
        return as_lazy(rt, [caller(rt, f, 0)(rt)])
    return reductions(rt, f, cell.head, cell.tail)
