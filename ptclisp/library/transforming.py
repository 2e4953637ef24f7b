"""Transforming sequences"""

from collections.abc import Iterable
from itertools import chain

from ..runtime.budgets import Runtime
from ..values.access import caller, items_of
from ..values.equality import equal
from ..values.keys import box_all
from ..values.types import Code, LazySeq, Value
from ..values.versions import SMALL
from .columns import OF_FIELD, at_once, at_once_across, results_of
from .combined import rows_of
from .declare import (
    BUILTINS,
    CONSTANTS,
    Count,
    Each,
    Fn1,
    Fn2,
    FnValue1,
    FnValue2,
    Items,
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

_VECTOR = BUILTINS["vector"]


@builtin("map", OF_FIELD, transducer=1)
def map_one(rt: Runtime, f: FnValue1, coll: Items) -> Value:
    """f of each item. With several collections, f takes one item of each, until the shortest ends.
    (map + [1 2] [10 20]) ; => [11 22]
    """
    return results_of(rt, f, coll)


@builtin("map")
def map_across(rt: Runtime, f: Value, coll: Value, *colls: Value) -> Value:
    if type(coll) is LazySeq and _all_lazy(colls):
        return mapped_across(rt, f, (coll, *colls))
    return mapv_across(rt, f, coll, *colls)


def _all_lazy(colls: tuple[Value, ...]) -> bool:
    return all(type(coll) is LazySeq for coll in colls)


@builtin("mapv", OF_FIELD, transducer=1)
def mapv(rt: Runtime, f: FnValue1, coll: Items) -> Value:
    """`map`, which reads even a lazy sequence at once.
    (mapv inc [1 2]) ; => [2 3]
    """
    return results_of(rt, f, coll)


@builtin("mapv")
def mapv_across(rt: Runtime, f: Value, coll: Value, *colls: Value) -> Value:
    return _results_across(rt, f, aligned(rt, (coll, *colls)))


def _results_across(rt: Runtime, f: Value, columns: list[list[Value]]) -> list[Value]:
    if f is _VECTOR:
        return rows_of(rt, columns)
    results = at_once_across(rt, f, columns)
    if results is not None:
        return results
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
def map_indexed(rt: Runtime, f: FnValue2, coll: Items) -> Value:
    """f of each position and item.
    (map-indexed vector [:a :b]) ; => [[0 :a] [1 :b]]
    """
    results = []
    if f is _VECTOR:
        results += map(list, enumerate(rt.pace(coll, 2)))
        return results
    code = caller(rt, f, 2, len(coll))
    for index, item in enumerate(rt.pace(coll, 2)):
        results.append(code(rt, index, item))
    return results


@builtin("mapcat", transducer=1)
def mapcat(rt: Runtime, f: FnValue1, coll: Items) -> Value:
    """`map`, and then `concat` the results.
    (mapcat :tags [{:tags [1 2]} {:tags [3]}]) ; => [1 2 3]
    """
    return joined_items(rt, results_of(rt, f, coll))


@builtin("mapcat")
def mapcat_across(rt: Runtime, f: Value, coll: Value, *colls: Value) -> Value:
    mapped = map_across(rt, f, coll, *colls)
    return joined(rt, mapped) if type(mapped) is LazySeq else joined_items(rt, mapped)


@builtin("filter", transducer=1)
def filter_items(rt: Runtime, pred: FnValue1, coll: Items) -> Value:
    """The items for which pred is true.
    (filter odd? [1 2 3]) ; => [1 3]
    """
    verdicts = at_once(rt, pred, coll)
    if verdicts is None:
        return filter_(rt, caller(rt, pred, 1, len(coll)), rt.pace(coll, 2))
    kept = []
    for item, verdict in zip(coll if len(coll) <= rt.stride else rt.pace(coll), verdicts):
        if verdict is not False and verdict is not None:
            kept.append(item)
    return kept


def filter_(rt: Runtime, holds: Code, items: Iterable[Value]) -> list[Value]:
    kept = []
    for item in items:
        verdict = holds(rt, item)
        if verdict is not False and verdict is not None:
            kept.append(item)
    return kept


@builtin("filterv", transducer=1)
def filterv(rt: Runtime, pred: FnValue1, coll: Items) -> Value:
    """`filter`, which reads even a lazy sequence at once.
    (filterv odd? [1 2 3]) ; => [1 3]
    """
    return filter_items(rt, pred, coll)


@builtin("remove", transducer=1)
def remove(rt: Runtime, pred: FnValue1, coll: Items) -> Value:
    """The items for which pred is false.
    (remove nil? [1 nil]) ; => [1]
    """
    kept = []
    verdicts = at_once(rt, pred, coll)
    if verdicts is not None:
        for item, verdict in zip(coll if len(coll) <= rt.stride else rt.pace(coll), verdicts):
            if verdict is False or verdict is None:
                kept.append(item)
        return kept
    holds = caller(rt, pred, 1, len(coll))
    for item in rt.pace(coll, 2):
        verdict = holds(rt, item)
        if verdict is False or verdict is None:
            kept.append(item)
    return kept


@builtin("keep", transducer=1)
def keep(rt: Runtime, f: FnValue1, coll: Items) -> Value:
    """The results of f that are not nil.
    (keep parse-long ["1" "x"]) ; => [1]
    """
    kept = []
    for result in results_of(rt, f, coll):
        if result is not None:
            kept.append(result)
    return kept


@builtin("keep-indexed", transducer=1)
def keep_indexed(rt: Runtime, f: Fn2, coll: Each) -> Value:
    """The results of `map-indexed` that are not nil.
    (keep-indexed #(when (odd? %2) %1) [4 5]) ; => [1]
    """
    kept = []
    for index, item in enumerate(coll):
        result = f(rt, index, item)
        if result is not None:
            kept.append(result)
    return kept


@builtin("take-while", transducer=1)
def take_while(rt: Runtime, pred: Value, coll: Stream) -> Value:
    """The items before the first for which pred is false.
    (take-while #(< % 3) (range)) ; => [0 1 2]
    """
    taken = []
    holds = caller(rt, pred, 1, len(coll) if type(coll) is list and len(coll) < 100 else 100)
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
    if type(coll) is list and len(coll) <= SMALL:
        return coll[len(take_while(rt, pred, rt.pace(coll, 2))) :]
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
    if n == 2 and 32 < stop < len(coll):
        return rows_of(rt, [coll[:stop:step], coll[1::step]])
    windows = []
    for start in starts if len(starts) < 1000 else rt.pace(list(starts)):
        windows.append(coll[start : start + n])
    return windows


@builtin("partition")
def partition(rt: Runtime, n: Count, coll: Items) -> Value:
    """Full groups of n items, each starting step after the last. Given pad, a short last group is filled.
    (partition 2 1 [1 2 3]) ; => [[1 2] [2 3]]
    """
    return _windows(rt, n, n, coll, len(coll) - n + 1)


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
        return [*dict.fromkeys(rt.pace(items))]
    kept: dict[Value, Value] = {}
    for key, item in zip(rt.pace(boxed), items):
        if key not in kept:
            kept[key] = item
    return [*kept.values()]


@builtin("distinct", transducer=0)
def distinct(rt: Runtime, coll: Items) -> Value:
    """The first of each value.
    (distinct [1 2 1]) ; => [1 2]
    """
    return _first_of_each(rt, coll, coll)


@builtin("distinct-by")
def distinct_by(rt: Runtime, key: FnValue1, coll: Items) -> Value:
    """The first item with each key.
    (distinct-by :g [{:g 1 :n 1} {:g 1 :n 2}]) ; => [{:g 1 :n 1}]
    """
    return _first_of_each(rt, results_of(rt, key, coll, True), coll)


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
        return joined(rt, mapped_across(rt, _VECTOR, colls))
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
    return map_across(rt, _VECTOR, coll, *colls)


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
