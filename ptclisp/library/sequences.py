"""Reading and growing collections"""

from functools import lru_cache
from itertools import chain, islice

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..runtime.cells import read_cell
from ..values import vectors
from ..values.access import items_of
from ..values.keys import as_dict, box_all, in_order, unbox
from ..values.lazy_seqs import before, forced, item_at
from ..values.maps import add_member, key_order, like, size, stored
from ..values.types import COLLECTIONS, MAPS, SEQUENCES, VECTORS, LazySeq, Queue, Set, Transient, Value, View
from ..values.versions import SMALL
from .declare import BUILTINS, CONSTANTS, END, Builtin, Count, Index, Items, builtin, transduced
from .generating import leading
from .kinds import (
    ANY,
    BOOLEAN,
    DICT,
    INT,
    LIST,
    NOTHING,
    SET,
    SHORT_STR,
    SMALL_INT,
    STR,
    VIEW,
    WORD,
    Kinds,
)
from .lazy_steps import concatenated, dropped
from .maps import add_entries
from .shortcuts import Shortcut, making_vector, paying

# Opens a result that copies a part of a short list.
_PAID = paying("len({0})", 12, 3)
# An outdated view has no data of its own, and takes the long way.
_HAS_DATA = "(r := {0}.base.data)"
_LONG_REST = Shortcut(
    [VIEW], "View({0}.base, {0}.start + 1, {0}.stop)", when="{0}.stop - {0}.start > 17", gives=VIEW
)


def _shortened(result: str, gives: Kinds) -> list[Shortcut]:
    """For a loop that uses up a vector which nothing else holds. `result` is what is left of a list.

    What is left of a long view is never empty.
    """
    # `pop` moves all the other items, which for a longer list is slower than making a view of it.
    is_short = "0 < len({0}) < 256"
    return [
        Shortcut([LIST], f"({{0}}.pop(0), {result})[1]", is_short, gives, in_place=True),
        _LONG_REST._replace(result="setattr({0}, 'start', {0}.start + 1) or {0}", in_place=True),
    ]


def _at_position(*default: Kinds) -> list[Shortcut]:
    in_view = "0 <= {1} < {0}.stop - {0}.start and " + _HAS_DATA
    return [
        Shortcut([LIST, INT, *default], "{0}[{1}]", when="0 <= {1} < len({0})"),
        Shortcut([VIEW, INT, *default], "r[{0}.start + {1}]", when=in_view),
        Shortcut([STR, INT, *default], "{0}[{1}]", when="0 <= {1} < len({0})", gives=SHORT_STR),
    ]


_PAST_THE_END = Shortcut([LIST | NOTHING, INT, ANY], "{2}", when="not {0} or {1} >= len({0})")


def _without_first(count_is_first: bool) -> list[Shortcut]:
    """Shortcuts that drop some items."""
    coll = "{1}" if count_is_first else "{0}"
    n = "{0}" if count_is_first else "{1}"
    of_list = Shortcut(
        [INT, LIST] if count_is_first else [LIST, INT],
        paying(f"len({coll})", 12, 3) + f"{coll}[{n} :]",
        when=f"0 <= {n} <= len({coll}) < 32",
        gives=LIST,
    )
    return [of_list, _view_without_first(coll, n, [INT, VIEW] if count_is_first else [VIEW, INT])]


def _view_without_first(coll: str, n: str, needs: list[Kinds]) -> Shortcut:
    result = f"View({coll}.base, {coll}.start + {n}, {coll}.stop)"
    return Shortcut(needs, result, when=f"0 <= {n} < {coll}.stop - {coll}.start - 16", gives=VIEW)


def as_vector(rt: Runtime, coll: Value) -> Value:
    """`coll` as a vector, without the copy that reading a view as a list takes."""
    if type(coll) in VECTORS:
        return coll
    return coll.items if type(coll) is Queue else items_of(rt, coll)


@builtin(
    "count alength",
    Shortcut([LIST | DICT | STR], "len({0})", gives=SMALL_INT),
    Shortcut([VIEW], "{0}.stop - {0}.start", gives=SMALL_INT),
    Shortcut([SET], "len({0}.members)", when="type({0}.members) is dict", gives=SMALL_INT),
    Shortcut([NOTHING], "0", gives=SMALL_INT),
)
def count(rt: Runtime, coll: Value) -> int:
    """The number of items, or of characters.
    (count {:a 1 :b 2}) ; => 2
    """
    kind = type(coll)
    if kind is list or kind is dict or kind is str:
        return len(coll)
    if kind is Transient:
        return count(rt, read_cell(rt, coll))
    if kind in MAPS or kind is Set:
        return size(coll.members if kind is Set else coll)
    return vectors.length(as_vector(rt, coll))


@builtin(
    "empty?",
    Shortcut([LIST | VIEW | DICT | STR | NOTHING], "not {0}", gives=BOOLEAN),
    Shortcut([SET], "not {0}.members", when="type({0}.members) is dict", gives=BOOLEAN),
)
def is_empty(rt: Runtime, coll: Value) -> bool:
    """Whether there are no items. nil is empty.
    (empty? "") ; => true
    """
    if type(coll) is LazySeq:
        return forced(rt, coll).tail is None
    return not count(rt, coll)


@builtin("not-empty", Shortcut([LIST | VIEW | DICT | STR | NOTHING], "{0} or None"))
def not_empty(rt: Runtime, coll: Value) -> Value:
    """The collection, or nil if it is empty.
    (not-empty []) ; => nil
    """
    return None if is_empty(rt, coll) else coll


@builtin("empty")
def empty(rt: Runtime, coll: Value) -> Value:
    """An empty collection of the same kind.
    (empty {:a 1}) ; => {}
    """
    if type(coll) is Set:
        return Set(like(rt, coll.members, {}))
    if type(coll) in MAPS:
        return like(rt, coll, {})
    if type(coll) is Queue:
        return Queue([])
    return [] if type(coll) in SEQUENCES else None


@builtin("seq", Shortcut([LIST | VIEW | NOTHING], "{0} or None", gives=LIST | VIEW | NOTHING))
def seq(rt: Runtime, coll: Value) -> Value:
    """The items as a vector, or nil if there are none. A map gives `[key value]` pairs.
    (seq {:a 1}) ; => [[:a 1]]
    """
    # A view is never empty.
    return not_empty(rt, coll) if type(coll) is LazySeq else as_vector(rt, coll) or None


# What the compiler calls where only the truth of `seq` is used.
SEQ_AS_TEST = Builtin(["seq"], not_empty, BUILTINS["seq"].fast, None, False)


@builtin("vec doall", Shortcut([LIST], "{0}", gives=LIST))
def vec(rt: Runtime, coll: Value) -> Value:
    """The items as a vector.
    (vec #{2 1}) ; => [1 2]
    """
    return as_vector(rt, coll)


@builtin("vector list", *map(making_vector, range(7)))
def vector(rt: Runtime, *items: Value) -> Value:
    """A vector of the arguments.
    (vector 1 2) ; => [1 2]
    """
    return list(items)


@builtin("nth", *_at_position(), *_at_position(ANY), _PAST_THE_END)
def nth(rt: Runtime, coll: Value, index: Index, default: Value = None) -> Value:
    """The item at a position counted from 0, or else the default.
    (nth [:a :b] 1) ; => :b
    """
    if type(coll) is Transient:
        coll = read_cell(rt, coll)
    if type(coll) is str:
        return coll[index] if 0 <= index < len(coll) else default
    if type(coll) is LazySeq:
        return item_at(rt, coll, index, default)
    if type(coll) in _KEYED and (held := count(rt, coll)) and index in (0, held - 1):
        end = -1 if index else 0
        (item,) = items_under(rt, coll, [_runs_of_keys(rt, coll)[end][end]])
        return item
    return vectors.item(rt, as_vector(rt, coll), index, default)


_KEYED = MAPS | {Set}


def _runs_of_keys(rt: Runtime, coll: Value) -> list[list[Value]]:
    mapping = coll.members if type(coll) is Set else coll
    is_small = type(mapping) is dict and len(mapping) <= SMALL
    return [in_order(rt, mapping)] if is_small else key_order(rt, mapping).runs


def items_under(rt: Runtime, coll: Value, keys: list[Value]) -> list[Value]:
    """The members of a set, or the entries of a map, with these stored keys."""
    items = []
    for key in rt.pace(keys, 4):
        items.append(unbox(rt, key) if type(coll) is Set else [unbox(rt, key), stored(rt, coll, key)])
    return items


def _from_position(rt: Runtime, coll: Value, index: Index) -> Value:
    return drop(rt, index, coll) if index >= 0 else None


@lru_cache(maxsize=64)
def only_first(listing: Builtin, wanted: int = 1) -> Builtin:
    """`seq`, `keys` or `vals`, where only the first few of their items are read."""

    def list_first(rt: Runtime, coll: Value) -> Value:
        has_keys = type(coll) in MAPS or (type(coll) is Set and listing.name == "seq")
        is_shortened = has_keys and count(rt, coll) > wanted
        return listing.code(rt, take(rt, wanted, coll) if is_shortened else coll)

    return Builtin(listing.names, list_first, listing.fast, None, False)


def only_counted(listing: Builtin) -> Builtin:
    """`seq`, `keys` or `vals`, where only the number of their items is read."""

    def as_many(rt: Runtime, coll: Value) -> Value:
        return coll if type(coll) in MAPS else listing.code(rt, coll)

    return Builtin(listing.names, as_many, listing.fast, None, False)


# The first half of an `nth` that lets go of the items before its own.
FROM_POSITION = Builtin(["nth"], _from_position, (), None, False)


@builtin(
    "first key",
    Shortcut([LIST | STR | NOTHING], "{0}[0] if {0} else None"),
    Shortcut([VIEW], "r[{0}.start]", when=_HAS_DATA),
)
def first(rt: Runtime, coll: Value) -> Value:
    """The first item, or nil.
    (first [4 5]) ; => 4
    """
    if type(coll) is LazySeq:
        rt.charge(1)
        return forced(rt, coll).head
    return vectors.item(rt, coll.items, 0) if type(coll) is Queue else nth(rt, coll, 0)


@builtin("second val fnext", Shortcut([LIST | NOTHING], "{0}[1] if {0} and len({0}) > 1 else None"))
def second(rt: Runtime, coll: Value) -> Value:
    """The second item, or nil.
    (second [4 5]) ; => 5
    """
    return nth(rt, coll, 1)


_LAST = [
    Shortcut([LIST | STR | NOTHING], "{0}[-1] if {0} else None"),
    Shortcut([VIEW], "r[{0}.stop - 1]", when=_HAS_DATA),
]


@builtin("last", *_LAST)
def last(rt: Runtime, coll: Value) -> Value:
    """The last item, or nil.
    (last [4 5]) ; => 5
    """
    return nth(rt, coll, count(rt, coll) - 1)


CONSTANTS["PersistentQueue/EMPTY"] = Queue([])


@builtin("peek", *_LAST)
def peek(rt: Runtime, coll: Value) -> Value:
    """The item that `pop` removes: the last of a vector, or the first of a queue.
    (peek (conj clojure.lang.PersistentQueue/EMPTY 4 5)) ; => 4
    """
    return first(rt, coll) if type(coll) is Queue else last(rt, coll)


@builtin("ffirst")
def ffirst(rt: Runtime, coll: Value) -> Value:
    """The first of the first.
    (ffirst [[1 2]]) ; => 1
    """
    return first(rt, first(rt, coll))


@builtin(
    "rest",
    *_shortened("{0}", LIST),
    Shortcut([LIST], _PAID + "{0}[1:]", when="len({0}) < 32", gives=LIST),
    _LONG_REST,
)
def rest(rt: Runtime, coll: Value) -> Value:
    """All but the first item.
    (rest [1]) ; => []
    """
    if type(coll) is LazySeq:
        return forced(rt, coll).tail or []
    return drop(rt, 1, coll)


@builtin(
    "next",
    *_shortened("{0} or None", LIST | NOTHING),
    Shortcut([LIST], _PAID + "{0}[1:] or None", when="len({0}) < 32", gives=LIST | NOTHING),
    _LONG_REST,
)
def next_(rt: Runtime, coll: Value) -> Value:
    """All but the first item, or nil if that leaves none.
    (next [1]) ; => nil
    """
    return nthnext(rt, coll, 1) if type(coll) in VECTORS else seq(rt, rest(rt, coll))


@builtin("nnext")
def nnext(rt: Runtime, coll: Value) -> Value:
    """The next of the next.
    (nnext [1 2 3]) ; => [3]
    """
    return nthnext(rt, coll, 2)


@builtin("nfirst")
def nfirst(rt: Runtime, coll: Value) -> Value:
    """The next of the first.
    (nfirst [[1 2]]) ; => [2]
    """
    return nthnext(rt, first(rt, coll), 1)


@builtin(
    "nthnext",
    Shortcut(
        [LIST, INT], _PAID + "{0}[{1} :] or None", when="len({0}) < 32 and {1} >= 0", gives=LIST | NOTHING
    ),
    _view_without_first("{0}", "{1}", [VIEW, INT]),
)
def nthnext(rt: Runtime, coll: Value, n: Index) -> Value:
    """All but the first n items, or nil if that leaves none.
    (nthnext [1 2 3] 2) ; => [3]
    """
    if type(coll) in VECTORS:
        return vectors.section(rt, coll, n) or None
    return seq(rt, drop(rt, n, coll))


@builtin("nthrest")
def nthrest(rt: Runtime, coll: Value, n: Index) -> Value:
    """All but the first n items.
    (nthrest [1 2 3] 5) ; => []
    """
    return drop(rt, n, coll)


@builtin(
    "take",
    Shortcut([INT, LIST], paying("{0}", 12, 3) + "{1}[:{0}]", when="0 <= {0} < 32", gives=LIST),
    transducer=1,
)
def take(rt: Runtime, n: Count, coll: Value) -> Value:
    """The first n items.
    (take 2 (range)) ; => [0 1]
    """
    if type(coll) is LazySeq:
        return leading(rt, coll, n)
    if type(coll) is str:
        return items_of(rt, coll[: max(n, 0)])
    if type(coll) in _KEYED and 0 <= 4 * n < count(rt, coll):
        return items_under(rt, coll, list(islice(chain.from_iterable(_runs_of_keys(rt, coll)), n)))
    taken = vectors.section(rt, as_vector(rt, coll), 0, n)
    # A copy, so that a few items do not keep a long vector alive.
    return vectors.as_list(rt, taken) if 2 * n < count(rt, coll) else taken


@builtin("drop", *_without_first(count_is_first=True), transducer=1)
def drop(rt: Runtime, n: Count, coll: Value) -> Value:
    """All but the first n items.
    (drop 2 [1 2 3]) ; => [3]
    """
    if type(coll) is LazySeq:
        return dropped(rt, n, coll)
    return vectors.section(rt, as_vector(rt, coll), n)


@builtin("take-last")
def take_last(rt: Runtime, n: Count, coll: Value) -> Value:
    """The last n items, or nil if there are none.
    (take-last 2 [1 2 3]) ; => [2 3]
    """
    items = as_vector(rt, coll)
    return vectors.section(rt, items, vectors.length(items) - n) or None


@builtin("drop-last")
def drop_last(rt: Runtime, n: Count, coll: Value) -> Value:
    """All but the last n items, or the last one.
    (drop-last 2 [1 2 3]) ; => [1]
    """
    if type(coll) is LazySeq and coll.is_endless:
        return coll
    items = as_vector(rt, coll)
    return vectors.section(rt, items, 0, vectors.length(items) - n)


@builtin("drop-last")
def drop_last_one(rt: Runtime, coll: Value) -> Value:
    return drop_last(rt, 1, coll)


@builtin("butlast", Shortcut([LIST], _PAID + "{0}[:-1] or None", when="len({0}) < 32", gives=LIST | NOTHING))
def butlast(rt: Runtime, coll: Value) -> Value:
    """All but the last item, or nil if that leaves none.
    (butlast [1]) ; => nil
    """
    return drop_last(rt, 1, coll) or None


@builtin("pop", Shortcut([LIST], _PAID + "{0}[:-1]", when="0 < len({0}) < 32", gives=LIST))
def pop(rt: Runtime, coll: Value) -> Value:
    """All but the last item, or nil for an empty vector. A queue loses its first item.
    (pop [1 2]) ; => [1]
    """
    if type(coll) is Queue:
        rt.charge(6)
        return Queue(vectors.section(rt, coll.items, 1))
    return drop_last(rt, 1, coll) if count(rt, coll) else None


@builtin(
    "subvec",
    *_without_first(count_is_first=False),
    Shortcut(
        [LIST, INT, INT], "{0}[{1} : {2}]", when="0 <= {1} <= {2} <= {1} + 12 and {2} <= len({0})", gives=LIST
    ),
)
def subvec(rt: Runtime, v: Value, start: Index, end: Index = END) -> Value:
    """The items from start up to end. Both are kept within the vector.
    (subvec [1 2 3] 1 9) ; => [2 3]
    """
    if type(v) not in VECTORS:
        raise wrong("a vector", v)
    return vectors.section(rt, v, start, end)


@builtin("split-at")
def split_at(rt: Runtime, n: Count, coll: Value) -> Value:
    """The first n items, and the others.
    (split-at 1 [1 2 3]) ; => [[1] [2 3]]
    """
    return [take(rt, n, coll), drop(rt, n, coll)]


@builtin("reverse", Shortcut([LIST], _PAID + "{0}[::-1]", when="len({0}) < 32", gives=LIST))
def reverse(rt: Runtime, coll: Items) -> Value:
    """The items from last to first. For text, see `str/reverse`.
    (reverse [1 2]) ; => [2 1]
    """
    return coll[::-1]


@builtin("rseq")
def rseq(rt: Runtime, coll: Items) -> Value:
    """The items from last to first, or nil if there are none.
    (rseq [1 2]) ; => [2 1]
    """
    return coll[::-1] or None


@builtin("cons", Shortcut([ANY, LIST], "[{0}, *{1}]", when="len({1}) < 16", gives=LIST))
def cons(rt: Runtime, x: Value, coll: Value) -> Value:
    """x, and then the items.
    (cons 0 [1]) ; => [0 1]
    """
    if type(coll) is LazySeq:
        rt.charge(2)
        return before(x, coll)
    return vectors.prepend(rt, as_vector(rt, coll), x)


@builtin("list*")
def list_star(rt: Runtime, x: Value, *more: Value) -> Value:
    """The arguments, with the last one's items in its place.
    (list* 1 2 [3]) ; => [1 2 3]
    """
    *front, coll = x, *more
    return seq(rt, concat(rt, front, coll))


_ADDING = [
    Shortcut([LIST, ANY], "{0}.append({1}) or {0}", gives=LIST, in_place=True),
    Shortcut(
        [VIEW, ANY],
        "{0}.base.data.append({1}) or changed_in_place({0}, 1)",
        when="references({0}.base) == 2 and {0}.base.owner is rt.owner"
        " and not {0}.start and {0}.stop == len({0}.base.data)",
        gives=LIST | VIEW,
        in_place=True,
    ),
    Shortcut(
        [SET, WORD | SMALL_INT],
        # Left in `r`, the members would look shared at the next turn.
        "setitem(r, {1}, None) or (r := None) or {0}",
        when="references({0}.members) == 2 and"
        " (type(r := {0}.members) is dict or type(r) is Table and r.owner is rt.owner and (r := r.data))",
        gives=SET,
        in_place=True,
    ),
    Shortcut([LIST, ANY], "[*{0}, {1}]", when="len({0}) < 16", gives=LIST),
    Shortcut(
        [SET, WORD | SMALL_INT],
        "rt.charge(4 + len({0}.members) // 2) or Set({{**{0}.members, {1}: None}})",
        when="type({0}.members) is dict and len({0}.members) < 32",
        gives=SET,
    ),
    Shortcut([NOTHING, ANY], "[{1}]", gives=LIST),
]


@builtin("conj", *_ADDING)
def conj(rt: Runtime, coll: Value, x: Value) -> Value:
    """The collection with more items: at the end of a vector, or as `[key value]` entries of a map.
    (conj [1] 2 3) ; => [1 2 3]
    """
    kind = type(coll)
    if kind is View or kind is list:
        return vectors.append(rt, coll, x)
    if kind is Queue:
        rt.charge(4)
        return Queue(vectors.append(rt, coll.items, x))
    return add_member(rt, coll, x) if kind is Set else _poured(rt, coll, [x])


@builtin("conj")
def conj_all(rt: Runtime, coll: Value = [], *items: Value) -> Value:  # noqa: B006
    return _poured(rt, coll, list(items)) if items else coll


_JOINING = Shortcut([LIST, LIST], "{0} + {1}", when="len({0}) + len({1}) < 16", gives=LIST)


@builtin("into", _JOINING)
def into(rt: Runtime, to: Value, source: Value) -> Value:
    """`conj` every item of source, after passing them through a transducer if one is given.
    (into {} (map (juxt :id :n)) [{:id 1 :n 5}]) ; => {1 5}
    """
    if type(source) is list and type(to) is dict:
        return add_entries(rt, to, source)
    if type(to) is list and type(source) is list:
        return vectors.extend(rt, to, source)
    if type(to) is Set and type(source) is Set and _are_small(to, source):
        rt.reserve(40 * (len(to.members) + len(source.members)))
        return Set(to.members | source.members)
    if type(source) is list and len(source) < 4 and (type(to) is View or type(to) is Set):
        for item in source:
            to = conj(rt, to, item)
        return to
    whole_map = type(to) in MAPS and type(source) in MAPS
    return _poured(rt, to, [source] if whole_map else items_of(rt, source))


def _are_small(a: Set, b: Set) -> bool:
    return type(a.members) is dict and type(b.members) is dict and len(a.members) + len(b.members) < 64


@builtin("into")
def into_through(rt: Runtime, to: Value, transducer: Value, source: Value) -> Value:
    return into(rt, to, transduced(rt, transducer, source))


@builtin("into")
def into_nothing(rt: Runtime, to: Value = []) -> Value:  # noqa: B006
    return to


def _poured(rt: Runtime, coll: Value, items: list[Value]) -> Value:
    if type(coll) is Queue:
        return Queue(vectors.extend(rt, coll.items, items))
    if coll is None or type(coll) in SEQUENCES:
        return vectors.extend(rt, as_vector(rt, coll), items)
    if type(coll) in MAPS:
        return add_entries(rt, coll, items)
    if type(coll) not in COLLECTIONS:
        raise wrong("a vector, map or set to add to", coll)
    if len(items) < size(coll.members) // 4:
        for item in rt.pace(items, 4):
            coll = add_member(rt, coll, item)
        return coll
    members = as_dict(rt, coll.members)
    rt.reserve(40 * (len(members) + len(items)))
    return Set(like(rt, members, members | dict.fromkeys(rt.pace(box_all(rt, items)))))


@builtin("concat", _JOINING)
def concat(rt: Runtime, *colls: Value) -> Value:
    """The items of each collection in turn.
    (concat [1] nil [2 3]) ; => [1 2 3]
    """
    if not 0 < len(colls) <= _FEW:
        return concatenated(rt, colls) if LazySeq in map(type, colls) else joined_items(rt, colls)
    for coll in colls:
        if type(coll) is LazySeq:
            return concatenated(rt, colls)
    parts = []
    longest = middle = 0
    for coll in colls:
        part = coll if type(coll) is list else as_vector(rt, coll)
        if (length := len(part) if type(part) is list else vectors.length(part)) > longest:
            longest = length
            middle = len(parts)
        parts.append(part)
    if longest <= SMALL:
        rt.charge(4)
        return joined_items(rt, parts)
    # Growing outwards from the longest, which is often an accumulator, does not copy it.
    result = parts[middle]
    for part in parts[middle + 1 :]:
        result = vectors.extend(rt, result, part)
    for part in reversed(parts[:middle]):
        result = vectors.extend(rt, part, result)
    return result


_FEW = 6


def joined_items(rt: Runtime, colls: list[Value] | tuple[Value, ...]) -> Value:
    parts = []
    total = 0
    for coll in colls:
        if type(coll) is not list:
            if type(coll) is LazySeq:
                return concatenated(rt, colls)
            coll = items_of(rt, coll)
        parts.append(coll)
        total += len(coll)
    if total > SMALL:
        rt.reserve(8 * total)
    joined: list[Value] = []
    for part in parts:
        joined += part
    return joined
