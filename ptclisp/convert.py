"""Values on their way out to a host."""

import math
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from .errors import LispError
from .keys import as_dict, box, in_order, too_nested, unbox
from .limits import DEFAULT_LIMITS, MAX_DATA_NESTING, MAX_INTEGER_BITS
from .printer import endless_error, show
from .runtime import FREE, Budget
from .values import MAPS, SCALARS, Endless, Keyword, Opaque, Reduced, Set, Value, View
from .vectors import as_list


class _Export:
    """Copies a value out, counting its size as it goes: shared parts are written out each time."""

    def __init__(self, rt: Budget, limit: int) -> None:
        self.rt, self.limit, self.room = rt, limit, limit
        self.next_check = limit - 100_000
        # Rows tend to have the same keys, which then need sorting and naming only once.
        self.layouts: dict[tuple[Any, ...], list[tuple[Any, Any]]] = {}

    # The bytes that a collection, and each item in it, count for.
    holder_size, item_size = 64, 16
    passing: frozenset[type] = SCALARS

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise LispError(
                "size_exceeded", f"A value takes more than {self.limit:,} bytes when written out."
            )
        self.next_check = self.room - 100_000
        self.rt.check_time()

    def copy(self, value: Value, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            self.room -= len(value)
            return value
        if kind is not list and kind not in MAPS and kind is not View:
            return value if kind in self.passing else self.other(value, depth)
        if depth > MAX_DATA_NESTING:
            raise too_nested()
        passing, copy = self.passing, self.copy
        if kind is list or kind is View:
            items = value if kind is list else as_list(self.rt, value)
            self.room -= self.holder_size + self.item_size * len(items)
            if self.room < self.next_check or self.room < 0:
                self.spend(0)
            if len(items) > 8 and (rows := self.flat_rows(items)) is not None:
                return rows
            copied = []
            for item in items:
                copied.append(item if type(item) in passing else copy(item, depth + 1))
            return copied
        data = value if kind is dict else as_dict(self.rt, value)
        self.room -= 2 * (self.holder_size + self.item_size * len(data))
        if self.room < self.next_check or self.room < 0:
            self.spend(0)
        shape = tuple(data) if kind is dict and len(data) < 50 else None
        if shape is None or (layout := self.layouts.get(shape)) is None:
            layout = self.small_layout(data) if shape else self.layout(in_order(self.rt, data))
            if shape is not None and len(self.layouts) < 1000:
                self.layouts[shape] = layout
        result = {}
        for name, key in layout:
            item = data[key]
            result[name] = item if type(item) in passing else copy(item, depth + 1)
        return result

    def flat_rows(self, items: list[Value]) -> list[Any] | None:
        """The usual result, a table of scalars, copied with the loops running in C."""
        first = items[0]
        if self.passing is not SCALARS or type(first) is not dict or not 1 < len(first) < 50:
            return None
        size = 2 * len(items) * (self.holder_size + self.item_size * len(first))
        if (
            size > min(self.room, 50_000_000)
            or set(map(type, items)) != {dict}
            or set(map(len, items)) != {len(first)}
        ):
            return None
        names, keys = zip(*self.layout(in_order(self.rt, first)))
        try:
            rows = list(map(itemgetter(*keys), items))
        except KeyError:
            return None
        if not SCALARS.issuperset(map(type, chain.from_iterable(rows))):
            return None
        self.spend(size)
        return list(map(dict, map(zip, repeat(names), rows)))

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
        return value if type(value) in SCALARS else show(value)

    def told_apart(self, keys: list[Any], names: list[Any]) -> list[Any]:
        """Keys that differ in Lisp but not in Python, as :a and "a" do, are named as they print."""
        return [show(unbox(self.rt, key)) for key in keys]

    def other(self, value: Value, depth: int) -> Any:
        kind = type(value)
        if kind is Set:
            keys = in_order(self.rt, as_dict(self.rt, value.members))
            return self.copy([unbox(self.rt, key) for key in keys], depth)
        if kind is Endless:
            raise endless_error()
        if kind is Reduced:
            return self.copy(value.value, depth + 1)
        text = value.name if kind is Keyword else str(value) if isinstance(value, Opaque) else show(value)
        return self.copy(text, depth)

    def run(self, value: Value) -> Any:
        result = self.copy(value, 0)
        self.spend(0)
        return result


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

    def name(self, key: Any) -> Any:
        return key.name.replace("-", "_") if type(key) is Keyword else super().name(key)

    def told_apart(self, keys: list[Any], names: list[Any]) -> list[Any]:
        raise _same_name(self.rt, keys, names)


class _Json(_Export):
    holder_size = item_size = 1
    passing = frozenset({bool, type(None)})
    snake_keys = False
    keywords = True

    def name(self, key: Any) -> Any:
        value = unbox(self.rt, key)
        if type(value) is Keyword:
            return value.name.replace("-", "_") if self.snake_keys else value.name
        if type(value) is int or isinstance(value, Opaque):
            return str(value)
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
        if (self.keywords and kind in (Keyword, Set)) or (
            isinstance(value, Opaque) and value.kind in ("symbol", "java_object")
        ):
            return super().other(value, depth)
        advice = {Keyword: " Use (name k).", Set: " Use (vec s)."}.get(kind, "")
        raise LispError("not_json", f"JSON cannot hold {{}}.{advice}", value)


class _Forgetful(dict[Any, Any]):
    def __setitem__(self, key: Any, value: Any) -> None:
        pass


class _Detached(_Export):
    def layout(self, keys: list[Any]) -> list[tuple[Any, Any]]:
        return [(box(self.rt, self.copy(unbox(self.rt, key), 0)), key) for key in keys]

    def other(self, value: Value, depth: int) -> Any:
        if type(value) is Set:
            return Set(self.copy(value.members, depth))
        return value if type(value) is Keyword or isinstance(value, Opaque) else super().other(value, depth)


def _same_name(rt: Budget, keys: list[Any], names: list[Any]) -> LispError:
    first: dict[Any, Any] = {}
    pair = next(
        (first[name], key) for name, key in zip(names, keys) if first.setdefault(name, key) is not key
    )
    values = (unbox(rt, key) for key in pair)
    return LispError("not_json", "The keys {} and {} would get the same name. Keep one of them.", *values)


def to_python(value: Value, max_bytes: int = DEFAULT_LIMITS.memory_bytes, rt: Budget = FREE) -> Any:
    """Plain Python data: keywords become strings, sets sorted lists, and functions their printed form."""
    return value if type(value) in SCALARS else _Result(rt, max_bytes).run(value)


def to_arguments(value: Value, max_bytes: int, rt: Budget) -> tuple[Any, int]:
    """Like `to_python`, with `_` for `-` in keyword keys; and the size of the result."""
    export = _Arguments(rt, max_bytes)
    return export.run(value), max_bytes - export.room


def to_json(
    value: Value,
    max_bytes: int = DEFAULT_LIMITS.memory_bytes,
    snake_keys: bool = False,
    *,
    keywords: bool = True,
    rt: Budget = FREE,
) -> Any:
    """A copy as JSON data, refused with `size_exceeded` once its text must be longer than `max_bytes`.

    Keywords become their names and sets become lists, unless `keywords` is false.
    """
    export = _Json(rt, max_bytes)
    export.snake_keys, export.keywords = snake_keys, keywords
    return export.run(value)


def detach(value: Value, max_bytes: int = DEFAULT_LIMITS.memory_bytes) -> Value:
    """The same Lisp value with each function replaced by its printed form, so that it carries no code."""
    return _Detached(FREE, max_bytes).run(value)
