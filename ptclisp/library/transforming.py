"""Transforming sequences"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

from ..runtime.budgets import Runtime
from ..values.access import caller, items_of
from ..values.equality import equal
from ..values.keys import box_all
from ..values.types import Function, LazySeq, Value
from .declare import (
    BUILTINS,
    CONSTANTS,
    Count,
    Each,
    Fn1,
    Fn2,
    Items,
    KeyFn,
    Stream,
    Transducer,
    builtin,
    streamed,
    transduced,
)
from .generating import aligned
from .lazy_steps import joined, mapped_across, positive
from .sequences import as_vector, drop, joined_items, take

# Results are gathered in a named list, never a comprehension: that is where live memory is looked for.


class Mapped(Function):
    """Stands for a function that has been called on each item already. Only `map_` can use it.

    The compiler passes it to `sort-by` and its kin, after running a literal function as a loop.
    """

    __slots__ = ("results",)

    def __init__(self, results: list[Value]) -> None:
        self.results = results

    def entry(self, rt: Any, count: int, calls: int = 1) -> Any:
        return self


@builtin("map", transducer=1)
def map_(rt: Runtime, f: Fn1, coll: Each) -> Value:
    """f of each item. With several collections, f takes one item of each, until the shortest ends.
    (map + [1 2] [10 20]) ; => [11 22]
    """
    if isinstance(f, Mapped):
        return f.results
    if hasattr(f, "spellings"):
        return _column(rt, f, coll)
    if hasattr(f, "columns"):
        return _rows_of_columns(rt, f.columns, list(coll))  # type: ignore[attr-defined]
    results = []
    for item in coll:
        results.append(f(rt, item))
    return results


def _rows_of_columns(rt: Runtime, readers: list[Any], rows: list[Value]) -> list[Value]:
    """For a `juxt` of fields. A reader that is None stands for the row itself."""
    rt.reserve(len(rows) * (64 + 16 * len(readers)))
    columns = []
    for read in readers:
        columns.append(rows if read is None else _column(rt, read, rt.pace(rows)))
    return list(map(list, zip(rt.pace(columns[0]), *columns[1:])))


def _column(rt: Runtime, read: Any, rows: Iterable[Value]) -> list[Value]:
    """What a field's reader gives for each row. It makes nothing new, so a comprehension will do."""
    column: list[Value] = []
    for batch in (rows,) if type(rows) is list else _batches(rt, rows):
        # Each spelling's value is the default for the one before it. Only a row that is no dict stops this.
        values: Any = repeat(None)
        for spelling in reversed(read.spellings):
            values = map(dict.get, batch, repeat(spelling), values)
        try:
            column += list(values)
        except TypeError:
            column += [read(rt, row) for row in batch]
    return column


def _batches(rt: Runtime, items: Iterable[Value]) -> Iterator[list[Value]]:
    unread = iter(items)
    while batch := list(islice(unread, rt.stride)):
        yield batch


def _by_column(rt: Runtime, read: Any, rows: list[Value], wanted: bool) -> list[Value]:
    """The rows in which the truth of a field is the one `wanted`."""
    pairs = zip(rt.pace(rows), _column(rt, read, rt.pace(rows)))
    if wanted:
        return [row for row, value in pairs if value is not None and value is not False]
    return [row for row, value in pairs if value is None or value is False]


@builtin("map")
def map_across(rt: Runtime, f: Value, coll: Value, *colls: Value) -> Value:
    if _all_lazy((coll, *colls)):
        return mapped_across(rt, f, (coll, *colls))
    return mapv_across(rt, f, coll, *colls)


def _all_lazy(colls: tuple[Value, ...]) -> bool:
    return all(type(coll) is LazySeq for coll in colls)


@builtin("mapv", transducer=1)
def mapv(rt: Runtime, f: Fn1, coll: Each) -> Value:
    """`map`, which reads even a lazy sequence at once.
    (mapv inc [1 2]) ; => [2 3]
    """
    return map_(rt, f, coll)


@builtin("mapv")
def mapv_across(rt: Runtime, f: Value, coll: Value, *colls: Value) -> Value:
    columns = aligned(rt, (coll, *colls))
    code = caller(rt, f, len(columns), len(columns[0]))
    results = []
    if len(columns) == 2:  # a call without * takes half the time
        for a, b in zip(rt.pace(columns[0], 3), columns[1]):
            results.append(code(rt, a, b))
        return results
    for row in zip(rt.pace(columns[0], 1 + len(columns)), *columns[1:]):
        results.append(code(rt, *row))
    return results


@builtin("map-indexed", transducer=1)
def map_indexed(rt: Runtime, f: Fn2, coll: Each) -> Value:
    """f of each position and item.
    (map-indexed vector [:a :b]) ; => [[0 :a] [1 :b]]
    """
    results = []
    for index, item in enumerate(coll):
        results.append(f(rt, index, item))
    return results


@builtin("mapcat", transducer=1)
def mapcat(rt: Runtime, f: Fn1, coll: Each) -> Value:
    """`map`, and then `concat` the results.
    (mapcat :tags [{:tags [1 2]} {:tags [3]}]) ; => [1 2 3]
    """
    return joined_items(rt, map_(rt, f, coll))


@builtin("mapcat")
def mapcat_across(rt: Runtime, f: Value, coll: Value, *colls: Value) -> Value:
    mapped = map_across(rt, f, coll, *colls)
    return joined(rt, mapped) if type(mapped) is LazySeq else joined_items(rt, mapped)


@builtin("filter", transducer=1)
def filter_(rt: Runtime, pred: Fn1, coll: Each) -> Value:
    """The items for which pred is true.
    (filter odd? [1 2 3]) ; => [1 3]
    """
    if hasattr(pred, "spellings"):
        return _by_column(rt, pred, list(coll), True)
    return [item for item in coll if (verdict := pred(rt, item)) is not False and verdict is not None]


@builtin("filterv", transducer=1)
def filterv(rt: Runtime, pred: Fn1, coll: Each) -> Value:
    """`filter`, which reads even a lazy sequence at once.
    (filterv odd? [1 2 3]) ; => [1 3]
    """
    return filter_(rt, pred, coll)


@builtin("remove", transducer=1)
def remove(rt: Runtime, pred: Fn1, coll: Each) -> Value:
    """The items for which pred is false.
    (remove nil? [1 nil]) ; => [1]
    """
    if hasattr(pred, "spellings"):
        return _by_column(rt, pred, list(coll), False)
    return [item for item in coll if (verdict := pred(rt, item)) is False or verdict is None]


@builtin("keep", transducer=1)
def keep(rt: Runtime, f: Fn1, coll: Each) -> Value:
    """The results of f that are not nil.
    (keep parse-long ["1" "x"]) ; => [1]
    """
    return [result for result in map_(rt, f, coll) if result is not None]


@builtin("keep-indexed", transducer=1)
def keep_indexed(rt: Runtime, f: Fn2, coll: Each) -> Value:
    """The results of `map-indexed` that are not nil.
    (keep-indexed #(when (odd? %2) %1) [4 5]) ; => [1]
    """
    return [result for result in map_indexed(rt, f, coll) if result is not None]


@builtin("take-while", transducer=1)
def take_while(rt: Runtime, pred: Value, coll: Stream) -> Value:
    """The items before the first for which pred is false.
    (take-while #(< % 3) (range)) ; => [0 1 2]
    """
    taken = []
    holds = caller(rt, pred, 1, min(len(coll), 100) if type(coll) is list else 100)
    for item in coll:
        verdict = holds(rt, item)
        if verdict is None or verdict is False:
            break
        taken.append(item)
    return taken


@builtin("drop-while", transducer=1)
def drop_while(rt: Runtime, pred: Value, coll: Value) -> Value:
    """The items from the first for which pred is false.
    (drop-while neg? [-1 2 -3]) ; => [2 -3]
    """
    _, rest = split_with(rt, pred, coll)
    return rest


@builtin("split-with")
def split_with(rt: Runtime, pred: Value, coll: Value) -> Value:
    """What `take-while` and `drop-while` give.
    (split-with odd? [1 2 3]) ; => [[1] [2 3]]
    """
    items = coll if type(coll) is LazySeq else as_vector(rt, coll)
    taken = take_while(rt, pred, streamed(rt, items))
    return [taken, drop(rt, len(taken), items)]


@builtin("take-nth", transducer=1)
def take_nth(rt: Runtime, n: Count, coll: Items) -> Value:
    """Every nth item, from the first.
    (take-nth 2 [1 2 3]) ; => [1 3]
    """
    return coll[:: positive(n)]


def _windows(rt: Runtime, n: int, step: int, coll: list[Value], stop: int) -> list[Value]:
    starts = range(0, stop, positive(step))
    rt.reserve(len(starts) * (72 + 8 * min(positive(n), len(coll))))
    windows = []
    for start in starts if len(starts) < 1000 else rt.pace(list(starts)):
        windows.append(coll[start : start + n])
    return windows


@builtin("partition")
def partition(rt: Runtime, n: Count, coll: Items) -> Value:
    """Full groups of n items, each starting step after the last. Given pad, a short last group is filled.
    (partition 2 1 [1 2 3]) ; => [[1 2] [2 3]]
    """
    return partition_stepping(rt, n, n, coll)


@builtin("partition")
def partition_stepping(rt: Runtime, n: Count, step: Count, coll: Items) -> Value:
    return _windows(rt, n, step, coll, len(coll) - n + 1)


@builtin("partition")
def partition_padded(rt: Runtime, n: Count, step: Count, pad: Value, coll: Items) -> Value:
    groups = partition_stepping(rt, n, step, coll)
    if short := coll[len(groups) * step :]:
        groups.append(short + items_of(rt, take(rt, n - len(short), pad)))
    return groups


@builtin("partition-all", transducer=1)
def partition_all(rt: Runtime, n: Count, coll: Items) -> Value:
    """Like `partition`, keeping the short groups at the end.
    (partition-all 2 [1 2 3]) ; => [[1 2] [3]]
    """
    return _windows(rt, n, n, coll, len(coll))


@builtin("partition-all")
def partition_all_stepping(rt: Runtime, n: Count, step: Count, coll: Items) -> Value:
    return _windows(rt, n, step, coll, len(coll))


@builtin("partition-by", transducer=1)
def partition_by(rt: Runtime, f: Fn1, coll: Each) -> Value:
    """Runs of items for which f gives the same value.
    (partition-by odd? [1 3 2]) ; => [[1 3] [2]]
    """
    runs: list[list[Value]] = []
    current = None
    for item in coll:
        key = f(rt, item)
        if runs and (key == current if type(key) is str and len(key) < 100 else equal(rt, key, current)):
            runs[-1].append(item)
        else:
            runs.append([item])
            current = key
    return runs


@builtin("dedupe", transducer=0)
def dedupe(rt: Runtime, coll: Each) -> Value:
    """Each run of equal items as one.
    (dedupe [1 1 2 1]) ; => [1 2 1]
    """
    kept: list[Value] = []
    for item in coll:
        if not kept or not equal(rt, item, kept[-1]):
            kept.append(item)
    return kept


def _first_of_each(rt: Runtime, keys: list[Value], items: list[Value]) -> list[Value]:
    boxed = box_all(rt, keys)
    if boxed is items:
        return list(dict.fromkeys(rt.pace(items)))
    kept: dict[Value, Value] = {}
    for key, item in zip(rt.pace(boxed), items):
        if key not in kept:
            kept[key] = item
    return list(kept.values())


@builtin("distinct", transducer=0)
def distinct(rt: Runtime, coll: Items) -> Value:
    """The first of each value.
    (distinct [1 2 1]) ; => [1 2]
    """
    return _first_of_each(rt, coll, coll)


@builtin("distinct-by")
def distinct_by(rt: Runtime, key: KeyFn, coll: Items) -> Value:
    """The first item with each key.
    (distinct-by :g [{:g 1 :n 1} {:g 1 :n 2}]) ; => [{:g 1 :n 1}]
    """
    return _first_of_each(rt, map_(rt, key, rt.pace(coll, 2)), coll)


@builtin("distinct?")
def are_distinct(rt: Runtime, x: Value, *more: Value) -> bool:
    """Whether no two are the same.
    (distinct? 1 2 1) ; => false
    """
    return len(distinct(rt, [x, *more])) == 1 + len(more)


@builtin("interleave")
def interleave(rt: Runtime, *colls: Value) -> Value:
    """The first of each collection, then the second of each, until the shortest ends.
    (interleave [1 2] [:a :b]) ; => [1 :a 2 :b]
    """
    if colls and _all_lazy(colls):
        return joined(rt, mapped_across(rt, BUILTINS["vector"], colls))
    return list(chain.from_iterable(zip(*aligned(rt, colls)))) if colls else []


@builtin("interpose", transducer=1)
def interpose(rt: Runtime, separator: Value, coll: Items) -> Value:
    """The items with the separator between them.
    (interpose 0 [1 2]) ; => [1 0 2]
    """
    rt.reserve(16 * len(coll))
    result = [separator] * (2 * len(coll) - 1)
    result[::2] = coll
    return result


@builtin("zip")
def zip_(rt: Runtime, coll: Value, *colls: Value) -> Value:
    """A vector of the first items, one of the second items, and so on.
    (zip [1 2] [:a :b]) ; => [[1 :a] [2 :b]]
    """
    return map_across(rt, BUILTINS["vector"], coll, *colls)


@builtin("sequence eduction")
def sequence(rt: Runtime, transducer: Value, coll: Value) -> Value:
    """The items, passed through a transducer if one is given. `cat` is the transducer that concatenates.
    (sequence (comp cat (map inc)) [[1] [2]]) ; => [2 3]
    """
    return sequence_of(rt, transduced(rt, transducer, coll))


@builtin("sequence")
def sequence_of(rt: Runtime, coll: Value) -> Value:
    return coll if type(coll) is LazySeq else as_vector(rt, coll)


@builtin("run!")
def run(rt: Runtime, f: Fn1, coll: Stream) -> None:
    """Call f on each item, for its effects.
    (run! println [1 2]) ; => nil
    """
    for item in coll:
        f(rt, item)


@builtin("dorun")
def dorun(rt: Runtime, coll: Items) -> None:
    """nil, once every item has been computed. Only a lazy sequence needs it.
    (dorun (map println [1])) ; => nil
    """


CONSTANTS["cat"] = Transducer(BUILTINS["mapcat"], (BUILTINS["vec"],))
