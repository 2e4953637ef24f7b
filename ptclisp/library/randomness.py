"""Chance"""

import re
from collections import Counter
from functools import partial

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..values import vectors
from ..values.types import Value
from .declare import Each, Items, Num, Text, builtin
from .parallel import STRAND, outside_own_items
from .sequences import as_vector

# As many as a float holds, and so a JSON reader too.
_FLOAT_BITS = 53


def _seed(rt: Runtime) -> int:
    from secrets import randbits

    fresh = randbits(_FLOAT_BITS)
    return outside_own_items(rt, partial(rt.seed, fresh)) if rt.seed else fresh


class _Dice:
    """Each draw is a hash of the seed, the `pmap` item and a count.

    So it depends neither on the order in which workers run, nor on the version of Python.
    """

    def __init__(self, seed: int) -> None:
        from hashlib import blake2b

        self.hash = blake2b
        self.seed = seed
        self.counts: Counter[tuple[int, ...]] = Counter()

    def draw(self) -> int:
        strand = STRAND.get()
        self.counts[strand] += 1
        text = f"{self.seed} {strand} {self.counts[strand]}"
        return int.from_bytes(self.hash(text.encode(), digest_size=16).digest())


def _bits(rt: Runtime) -> int:
    """128 of them."""
    rt.charge(4)
    memos = rt.shared.memos
    if _Dice not in memos:
        if rt.shared.makes_constants:
            raise fault("cannot be replayed in a constant. Call it in a function.", reason="runtime_error")
        dice = _Dice(_seed(rt))
        # The counts are here too so that they are measured.
        memos[_Dice] = {"dice": dice, "counts": dice.counts}
    return memos[_Dice]["dice"].draw()


@builtin("rand")
def rand(rt: Runtime, n: Num = 1) -> float:
    """A float from 0 up to n, or up to 1. A recorded run keeps its seed, and replays alike.
    (<= 0 (rand 5) 5) ; => true
    """
    return n * ((_bits(rt) >> (128 - _FLOAT_BITS)) / 2**_FLOAT_BITS)


@builtin("Math/random")
def math_random(rt: Runtime) -> float:
    """A float from 0 up to 1.
    (< (Math/random) 1) ; => true
    """
    return rand(rt)


@builtin("rand-int")
def rand_int(rt: Runtime, n: Num) -> int:
    """An integer from 0 up to but not including n.
    (rand-int 1) ; => 0
    """
    return int(rand(rt, n))


@builtin("rand-nth")
def rand_nth(rt: Runtime, coll: Value) -> Value:
    """One of the items.
    (rand-nth [:a]) ; => :a
    """
    if coll is None:
        return None
    items = as_vector(rt, coll)
    if not vectors.length(items):
        raise wrong("at least one item", coll)
    return vectors.item(rt, items, _bits(rt) % vectors.length(items))


@builtin("shuffle")
def shuffle(rt: Runtime, coll: Items) -> Value:
    """The items in a random order.
    (sort (shuffle [2 3 1])) ; => [1 2 3]
    """
    items = coll.copy()
    for index in range(1, len(items)):
        other = _bits(rt) % (index + 1)
        items[index], items[other] = items[other], items[index]
    return items


@builtin("random-sample")
def random_sample(rt: Runtime, chance: Num, coll: Each) -> Value:
    """Each item, with this chance from 0 to 1.
    (random-sample 1 [:a :b]) ; => [:a :b]
    """
    return [item for item in coll if rand(rt) < chance]


@builtin("random-uuid UUID/randomUUID")
def random_uuid(rt: Runtime) -> str:
    """A version 4 UUID, as a string. It comes from the run's seed, so it is no secret.
    (count (random-uuid)) ; => 36
    """
    from uuid import UUID

    return str(UUID(int=_bits(rt), version=4))


@builtin("parse-uuid")
def parse_uuid(rt: Runtime, s: Text) -> Value:
    """The UUID in small letters, or nil if s is not one.
    (parse-uuid "550E8400-E29B-41D4-A716-446655440000") ; => "550e8400-e29b-41d4-a716-446655440000"
    """
    return s.lower() if re.fullmatch("[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", s) else None


@builtin("UUID/fromString")
def uuid_from_string(rt: Runtime, s: Text) -> str:
    """`parse-uuid`, with an error in place of nil.
    (count (UUID/fromString (random-uuid))) ; => 36
    """
    uuid = parse_uuid(rt, s)
    if uuid is None:
        raise wrong("a UUID (parse-uuid gives nil instead)", s, "java_domain_error")
    return uuid
