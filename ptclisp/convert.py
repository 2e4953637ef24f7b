"""Values on their way out to a host."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import Any

from .errors import LispError
from .limits import DEFAULT_LIMITS, MAX_DATA_NESTING, MAX_INTEGER_BITS
from .runtime.budgets import FREE, Budget
from .values import decimals
from .values.keys import BOXED, as_dict, box, in_order, too_nested, unbox
from .values.lazy_seqs import all_items
from .values.printer import show
from .values.types import (
    COLLECTIONS,
    MAPS,
    OTHER_SEQUENCES,
    SCALARS,
    Atom,
    Keyword,
    Opaque,
    Reduced,
    Set,
    Throwable,
    Transient,
    Value,
    View,
)
from .values.vectors import as_list


class _Export:
    """Copies a value out, counting its size as it goes: shared parts are written out each time."""

    def __init__(self, rt: Budget, limit: int) -> None:
        self.rt = rt
        self.limit = limit
        self.room = limit
        self.next_check = limit - 100_000
        # Rows tend to have the same keys, which then need sorting and naming only once.
        self.layouts: dict[tuple[Any, ...], list[tuple[Any, Any]]] = {}
        self.root: Value = None
        # The ids of the collections at which the clock was read; None once the whole has been sized.
        self.sampled: set[int] | None = set()

    # The bytes that a collection, and each item in it, count for.
    holder_size = 64
    item_size = 16
    passing: frozenset[type] = SCALARS
    keeps_decimals = False
    is_for_tool = False

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise LispError(
                "size_exceeded", f"A value takes more than {self.limit:,} bytes when written out."
            )
        self.next_check = self.room - 100_000
        self.rt.check_time()

    def check_at(self, collection: Value) -> None:
        """Meeting one collection twice is a sign of sharing, by which a small value can be a vast copy."""
        self.spend(0)
        if self.sampled is None:
            return
        if id(collection) in self.sampled:
            self.check_whole()
        else:
            self.sampled.add(id(collection))

    def check_whole(self) -> None:
        """Refuse now, if the copy is bound to pass the limit."""
        if self.sampled is not None:
            self.sampled = None
            least = self.least_size(self.root, 0, {})
            if least > self.limit:
                self.spend(least)

    def least_size(self, value: Value, depth: int, sizes: dict[int, int]) -> int:
        """What the copies of the collections in `value` count for, found by visiting each of them once."""
        kind = type(value)
        if (kind not in COLLECTIONS and kind is not tuple) or depth > MAX_DATA_NESTING:
            return 0
        if id(value) in sizes:
            return sizes[id(value)]
        if kind is tuple:  # a boxed key, whose parts are made anew and so have no lasting ids
            sizes[id(value)] = self.least_size(unbox(self.rt, value), depth, {})
            return sizes[id(value)]
        if kind in MAPS:
            data = as_dict(self.rt, value)
            parts = [*data, *data.values()]
        else:
            parts = list(as_dict(self.rt, value.members)) if kind is Set else as_list(self.rt, value)
        size = self.holder_size + self.item_size * len(parts)
        for part in self.rt.pace(parts):
            size += self.least_size(part, depth + 1, sizes)
        sizes[id(value)] = size
        return size

    def copy(self, value: Value, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            self.room -= len(value)
            return value
        if kind is not list and kind not in MAPS and kind is not View:
            return value if kind in self.passing else self.other(value, depth)
        if depth > MAX_DATA_NESTING:
            raise too_nested()
        passing = self.passing
        copy = self.copy
        if kind is list or kind is View:
            items = value if kind is list else as_list(self.rt, value)
            self.room -= self.holder_size + self.item_size * len(items)
            if self.room < self.next_check or self.room < 0:
                self.check_at(value)
            rows = self.flat_rows(items) if len(items) > 8 else None
            if rows is not None:
                return rows
            copied = []
            for item in items:
                copied.append(item if type(item) in passing else copy(item, depth + 1))
            return copied
        data = value if kind is dict else as_dict(self.rt, value)
        self.room -= 2 * (self.holder_size + self.item_size * len(data))
        if self.room < self.next_check or self.room < 0:
            self.check_at(value)
        shape = tuple(data) if kind is dict and len(data) < 50 else None
        layout = None if shape is None else self.layouts.get(shape)
        if layout is None:
            layout = self.small_layout(data) if shape else self.layout(in_order(self.rt, data))
            # A boxed key may be large, and is paid for each time that it is named.
            if shape is not None and len(self.layouts) < 1000 and BOXED.isdisjoint(map(type, shape)):
                self.layouts[shape] = layout
        result = {}
        for name, key in layout:
            item = data[key]
            result[name] = item if type(item) in passing else copy(item, depth + 1)
        return result

    def flat_rows(self, items: list[Value]) -> list[Any] | None:
        """The usual result, a table of scalars, copied with no call for each row."""
        first = items[0]
        if self.passing is not SCALARS or type(first) is not dict or not 1 < len(first) < 50:
            return None
        size = 2 * len(items) * (self.holder_size + self.item_size * len(first))
        if (
            size > min(self.room, 50_000_000)
            or not BOXED.isdisjoint(map(type, first))
            or set(map(type, items)) != {dict}
            or set(map(len, items)) != {len(first)}
        ):
            return None
        layout = self.layout(in_order(self.rt, first))
        try:
            rows = _row_copier(len(first))(items, *chain.from_iterable(layout))
        except KeyError:
            return None
        if len(rows) < len(items):
            return None
        self.spend(size)
        return rows

    def small_layout(self, data: dict[Any, Value]) -> list[tuple[Any, Any]]:
        return self.layout(in_order(self.rt, data))

    def layout(self, keys: list[Any]) -> list[tuple[Any, Any]]:
        """Each stored key, after the name that it gets."""
        names = [key if type(key) is str else self.name(key) for key in keys]
        if len(set(names)) < len(names):
            names = self.told_apart(keys, names)
        return list(zip(names, keys))

    def name(self, key: Any) -> Any:
        if type(key) is Keyword:
            return key.name
        value = unbox(self.rt, key)
        if type(value) is Decimal:
            return self.other(value, 0)
        return value if type(value) in SCALARS else self.printed(value)

    def printed(self, value: Value) -> str:
        """The name for a key that is no scalar."""
        text = show(value, rt=self.rt)
        if len(text) > 1000:  # printing is slower than its size suggests
            self.check_whole()
        self.spend(len(text))
        return text

    def told_apart(self, keys: list[Any], names: list[Any]) -> list[Any]:
        """Keys that differ in Lisp but not in Python, as :a and "a" do, are named as they print."""
        return _numbered([self.printed(unbox(self.rt, key)) for key in keys], str)

    def other(self, value: Value, depth: int) -> Any:
        kind = type(value)
        if kind is Decimal:
            self.rt.charge(decimals.weight(value))
            self.room -= len(decimals.text_of(value))
            return value if self.keeps_decimals else decimals.plain(value)
        if kind is Set:
            keys = in_order(self.rt, as_dict(self.rt, value.members))
            if self.room - self.item_size * len(keys) - self.holder_size < self.next_check:
                self.check_at(value)
            return self.copy([unbox(self.rt, key) for key in keys], depth)
        if kind in OTHER_SEQUENCES:
            return self.copy(all_items(self.rt, value), depth)
        if kind is Reduced:
            return self.copy(value.value, depth + 1)
        if isinstance(value, Opaque):
            return self.copy(value.as_argument() if self.is_for_tool else str(value), depth)
        return self.copy(value.name if kind is Keyword else show(value), depth)

    def run(self, value: Value) -> Any:
        self.root = value
        result = self.copy(value, 0)
        self.spend(0)
        return result


@cache
def _row_copier(width: int) -> Callable[..., list[Any]]:
    """Takes rows, and a name and a key for each column. It leaves out a row that holds more than scalars.

    A dict that is spelled out is made in a third of the time that `dict(zip(names, values))` takes.
    """
    columns = range(width)
    parameters = ", ".join(f"name{n}, key{n}" for n in columns)
    entries = ", ".join(f"name{n}: x{n}" for n in columns)
    tests = " and ".join(f"type(x{n} := row[key{n}]) in SCALARS" for n in columns)
    source = f"lambda rows, {parameters}: [{{{entries}}} for row in rows if {tests}]"
    return eval(source, {"SCALARS": SCALARS})


class _Result(_Export):
    def small_layout(self, data: dict[Any, Value]) -> list[tuple[Any, Any]]:
        """Here a keyword just becomes its name, so a map of keywords is ordered in fewer steps."""
        self.rt.charge(len(data))
        pairs = []
        for key in data:
            if type(key) is not Keyword:
                return super().small_layout(data)
            pairs.append((key.name, key))
        pairs.sort()
        return pairs


class _Arguments(_Export):
    """For a tool, which may well write its arguments out: each use of a string counts."""

    passing = SCALARS - {str}
    keeps_decimals = True
    is_for_tool = True

    def name(self, key: Any) -> Any:
        return key.name.replace("-", "_") if type(key) is Keyword else super().name(key)

    def told_apart(self, keys: list[Any], names: list[Any]) -> list[Any]:
        raise _same_name(self.rt, keys, names)


class _Json(_Export):
    holder_size = item_size = 1
    passing = frozenset({bool, type(None)})
    snake_keys = False
    keywords = True
    nan_as_null = False

    @property
    def is_for_tool(self) -> bool:  # type: ignore[override]
        return self.snake_keys

    def name(self, key: Any) -> Any:
        value = unbox(self.rt, key)
        if type(value) is Keyword:
            return value.name.replace("-", "_") if self.snake_keys else value.name
        if isinstance(value, Opaque):
            return str(value)
        whole = decimals.as_integer(value)
        if whole is not None:
            return str(whole)
        raise LispError("not_json", "JSON keys are strings, keywords or integers, but one is {}.", value)

    def told_apart(self, keys: list[Any], names: list[Any]) -> list[Any]:
        raise _same_name(self.rt, keys, names)

    def layout(self, keys: list[Any]) -> list[tuple[Any, Any]]:
        layout = super().layout(keys)
        size = sum(len(name) for name, _ in layout)
        self.room -= size
        if size > 1000:  # too much to go uncounted in later rows
            self.layouts = _Forgetful()
        return layout

    def other(self, value: Value, depth: int) -> Any:
        kind = type(value)
        if (kind is int and value.bit_length() <= MAX_INTEGER_BITS) or (
            kind is float and math.isfinite(value)
        ):
            self.room -= value.bit_length() // 4 if kind is int else 2
            return value
        if kind is float and self.nan_as_null:
            return None
        if kind is float:
            raise LispError("not_json", "JSON cannot hold NaN or an infinity. Use nil for such a number.")
        if kind is Decimal or kind in OTHER_SEQUENCES:
            return super().other(value, depth)
        if (self.keywords and kind in (Keyword, Set)) or (
            isinstance(value, Opaque) and value.kind in ("symbol", "java_object")
        ):
            return super().other(value, depth)
        advice = {
            Keyword: " Use (name k).",
            Set: " Use (vec s).",
            Atom: " Use @a.",
            Transient: " Use (persistent! t).",
        }.get(kind, "")
        raise LispError("not_json", f"JSON cannot hold {{}}.{advice}", value)


class _Forgetful(dict[Any, Any]):
    def __setitem__(self, key: Any, value: Any) -> None:
        pass


class _Detached(_Export):
    keeps_decimals = True

    def layout(self, keys: list[Any]) -> list[tuple[Any, Any]]:
        names = [box(self.rt, self.copy(unbox(self.rt, key), 0)) for key in keys]
        names = _numbered(names, lambda name: name if type(name) is str else show(unbox(self.rt, name)))
        return list(zip(names, keys))

    def other(self, value: Value, depth: int) -> Any:
        if type(value) is Set:
            return Set(self.copy(value.members, depth))
        if type(value) is Throwable:  # its data may hold code
            return super().other(value, depth)
        return value if type(value) is Keyword or isinstance(value, Opaque) else super().other(value, depth)


def _numbered(names: list[Any], as_text: Callable[[Any], str]) -> list[Any]:
    """Two functions may print alike. Each repeat of a name gets a number, so that no entry is lost."""
    taken = set(names)
    if len(taken) == len(names):
        return names
    counts: dict[Any, int] = {}
    distinct = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        numbered = name
        while counts[name] > 1 and numbered in taken:
            numbered = f"{as_text(name)} ({counts[name]})"
            if numbered in taken:
                counts[name] += 1
        taken.add(numbered)
        distinct.append(numbered)
    return distinct


def _same_name(rt: Budget, keys: list[Any], names: list[Any]) -> LispError:
    first: dict[Any, Any] = {}
    pair = next(
        (first[name], key) for name, key in zip(names, keys) if first.setdefault(name, key) is not key
    )
    values = (unbox(rt, key) for key in pair)
    return LispError("not_json", "The keys {} and {} would get the same name. Keep one of them.", *values)


def to_python(value: Value, max_bytes: int = DEFAULT_LIMITS.memory_bytes, rt: Budget = FREE) -> Any:
    """Plain Python data: keywords and functions become text, sets sorted lists, and decimals numbers."""
    return value if type(value) in SCALARS else _Result(rt, max_bytes).run(value)


def to_arguments(value: Value, max_bytes: int, rt: Budget) -> tuple[Any, int]:
    """Like `to_python`, with `_` for `-` in keyword keys and decimals kept; and the size of the result."""
    export = _Arguments(rt, max_bytes)
    return export.run(value), max_bytes - export.room


def to_json(
    value: Value,
    max_bytes: int = DEFAULT_LIMITS.memory_bytes,
    snake_keys: bool = False,
    *,
    keywords: bool = True,
    keep_decimals: bool = False,
    nan_as_null: bool = False,
    rt: Budget = FREE,
) -> Any:
    """A copy as JSON data, refused with `size_exceeded` once its text must be longer than `max_bytes`.

    Keywords become their names and sets become lists, unless `keywords` is false. A decimal becomes the
    nearest plain number, unless `keep_decimals` leaves it for the caller to write. NaN and the infinities
    are refused, unless `nan_as_null`.
    """
    export = _Json(rt, max_bytes)
    export.snake_keys = snake_keys
    export.keywords = keywords
    export.keeps_decimals = keep_decimals
    export.nan_as_null = nan_as_null
    return export.run(value)


def detach(value: Value, max_bytes: int = DEFAULT_LIMITS.memory_bytes) -> Value:
    """The same Lisp value with each function replaced by its printed form, so that it carries no code."""
    return _Detached(FREE, max_bytes).run(value)
