"""A host's data, on its way into a program."""

import gc
import math
import sys
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import Any

from ..errors import LispError, not_data
from ..limits import MAX_DATA_NESTING
from ..runtime.budgets import FREE, Budget
from ..values import decimals
from ..values.keys import box
from ..values.types import SCALARS, Set, Value

_JSON = SCALARS | {list, dict}
# There, the values in an object's own `__dict__` are not among that dict's referents.
_HIDES_VALUES = sys.version_info >= (3, 13)
# So many items of a list are paid for, and copied, at once.
_BATCH = 500
# A record has up to so many fields, and a table at least so many records.
_RECORD_FIELDS = 20
_TABLE_ROWS = 6
# A longer string is charged for.
_SHORT_TEXT = 1000


def share(data: Any) -> Value:
    """Host data as a Lisp value: the very same objects if they are plain already, and else a copy."""
    return data if _is_plain(data) else from_python(data)


def _is_plain(data: Any) -> bool:
    """Check a level at a time, so that the loops run in C."""
    level: list[Any] | None = [data]
    for _ in range(MAX_DATA_NESTING):
        if level is None:
            return False
        # Most values are in the last level, where this is the quickest test. Elsewhere it stops early.
        if SCALARS.issuperset(map(type, level)):
            return True
        kinds = {*map(type, level)}
        if not kinds <= _JSON:
            return False
        holders = _holders_among(level, kinds)
        count = sum(map(len, holders))
        if count > 2_000_000:  # perhaps the same few objects, many times over
            holders = list(dict(zip(map(id, holders), holders)).values())
            count = sum(map(len, holders))
        level = _values_in(holders, count)
    return False


def _holders_among(level: list[Any], kinds: set[type]) -> list[Any]:
    if kinds.isdisjoint(SCALARS):
        return level
    if dict in kinds:
        return [x for x in level if type(x) not in SCALARS]
    # The collector tracks every list and no scalar. It may let go of a dict.
    return list(filter(gc.is_tracked, level))


def _values_in(holders: list[Any], count: int) -> list[Any] | None:
    """The `count` values in these lists and dicts, or None if a key is not stored as itself."""
    values = [] if _HIDES_VALUES else gc.get_referents(*holders)
    # CPython leaves a dict's keys out of its referents only when it knows them all to be strings.
    if len(values) == count:
        return values
    maps = [holder for holder in holders if type(holder) is dict]
    if not {str}.issuperset(map(type, chain.from_iterable(maps))) and not all(
        type(key) is str or (type(key) is int and box(FREE, key) is key) for key in chain.from_iterable(maps)
    ):
        return None
    lists = (holder for holder in holders if type(holder) is list)
    return [*chain.from_iterable(map(dict.values, maps)), *chain.from_iterable(lists)]


def from_python(data: Any, rt: Budget = FREE, *, is_result: bool = False) -> Value:
    """A copy of host data as a Lisp value. Anything that is not data is refused.

    Only a tool's result may hold a generator. As data, one would be empty for the next run.
    """
    return (type(data) is dict and record_copy(data)) or _Import(rt, is_result).copy(data, 0)


def record_copy(data: dict[Any, Any]) -> Value:
    """A copy of the commonest data: a few string keys, with numbers and short strings. Otherwise None."""
    if len(data) > _RECORD_FIELDS:
        return None
    for key, item in data.items():
        if type(key) is not str:
            return None
        if len(item) > _SHORT_TEXT if type(item) is str else type(item) not in SCALARS:
            return None
    return data.copy()


def _is_table(items: list[Any]) -> bool:
    """Whether these are small dicts of numbers and short strings, so that each can be copied at once."""
    if type(items[0]) is not dict or {*map(type, items)} != {dict}:
        return False
    count = sum(map(len, items))
    values = _values_in(items, count) if count <= _RECORD_FIELDS * len(items) else None
    if values is None:
        return False
    for value in values:
        if type(value) is str:
            if len(value) > _SHORT_TEXT:
                return False
        elif type(value) not in SCALARS:
            return False
    return True


class _Import:
    __slots__ = ("copies", "is_result", "rt")

    def __init__(self, rt: Budget, is_result: bool) -> None:
        self.rt = rt
        self.is_result = is_result
        # Shared parts stay shared. Each original is kept too, so that its id is not reused.
        self.copies: dict[int, tuple[Any, Value]] = {}

    def copy(self, data: Any, depth: int) -> Value:
        kind = type(data)
        if kind is not dict and kind is not list:
            if kind in SCALARS:
                if kind is str and len(data) > _SHORT_TEXT:
                    self.rt.charge(len(data) >> 6)
                return data
            if isinstance(data, Decimal):
                return _decimal(data)
        if depth > MAX_DATA_NESTING:
            raise not_data(f"data that contains itself, or is nested over {MAX_DATA_NESTING} levels deep")
        address = id(data)
        if address in self.copies:
            _, copied = self.copies[address]
            return copied
        depth += 1
        result: Any
        if kind is dict:
            self.rt.charge(2 * len(data))
            result = {}
            for key, item in data.items():
                if type(key) is not str:
                    key = box(self.rt, self.copy(key, depth))
                is_small = len(item) <= _SHORT_TEXT if type(item) is str else type(item) in SCALARS
                result[key] = item if is_small else self.copy(item, depth)
        elif kind is list:
            result = self.copy_items(data, depth)
        elif isinstance(data, set | frozenset):
            result = Set({box(self.rt, self.copy(item, depth)): None for item in data})
        else:
            result = self.copy_object(data, depth)
        self.copies[address] = data, result
        return result

    def copy_items(self, items: list[Any], depth: int) -> list[Value]:
        result = []
        if len(items) > _BATCH:
            for start in range(0, len(items), _BATCH):
                result += self.copy_items(items[start : start + _BATCH], depth)
            return result
        self.rt.charge(4 * len(items))
        may_be_record = depth <= MAX_DATA_NESTING
        if may_be_record and len(items) >= _TABLE_ROWS and _is_table(items):
            return list(map(dict.copy, items))
        for item in items:
            if len(item) <= _SHORT_TEXT if type(item) is str else type(item) in SCALARS:
                result.append(item)
                continue
            if may_be_record and type(item) is dict:
                if record := record_copy(item):
                    result.append(record)
                    continue
                may_be_record = False  # the rows of one list tend to be alike
            result.append(self.copy(item, depth))
        return result

    def copy_object(self, data: Any, depth: int) -> Value:
        objects = _host_objects()
        try:
            return self.copy(objects.simpler(data, self.is_result), depth)
        except LispError as error:
            if error.reason != "invalid_data" or not objects.is_pydantic_record(data):
                raise
        # A record's JSON form comes second, as it has its decimals as text. It may know how to write more.
        return self.copy(objects.as_pydantic_json(data), depth)


@cache
def _host_objects() -> Any:
    """Imported on first use, and only once: an `import` statement for each object would double its cost."""
    from . import host_objects

    return host_objects


def _decimal(data: Decimal) -> Value:
    """A program's decimals are finite, so the others become floats."""
    if not data.is_finite():
        return math.nan if data.is_nan() else float(data)
    number = decimals.bounded(data)
    if number is None:
        raise LispError("invalid_data", f"Got {decimals.TOO_LONG}. Round it first, or pass it as text.")
    return number
