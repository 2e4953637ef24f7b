"""Describing data"""

from collections import Counter
from decimal import Decimal
from typing import Any

from ..runtime.budgets import Runtime
from ..values.access import get, items_of
from ..values.decimals import is_finite
from ..values.keys import as_dict, box, in_order, unbox
from ..values.printer import show
from ..values.types import COLLECTIONS, MAPS, NUMBERS, Keyword, Value, keyword
from .arithmetic import max_, min_
from .declare import Entries, builtin, truthy
from .predicates import type_of
from .sequences import count, take

_SCANNED = 1000
_KEYS = 100
_PATHS = 300
_EXAMPLE_CHARS = 120


def _record(**fields: Value) -> dict[Any, Value]:
    return {keyword(name): value for name, value in fields.items() if value is not None}


class _Survey:
    def __init__(self, rt: Runtime, options: Value) -> None:
        def option(name: str, default: int, most: int) -> int:
            value = get(rt, options, name)
            return max(1, min(value, most)) if type(value) is int else default

        self.rt = rt
        self.sample = option("sample", 3, 3)
        self.depth = option("depth", 1, 5)
        self.caps: set[str] = set()

    def type_name(self, value: Value) -> str:
        simple = {int: "integer", float: "float", Decimal: "decimal", type(None): "nil"}
        return simple.get(type(value)) or type_of(self.rt, value).name

    def types(self, values: list[Value]) -> Value:
        return dict(Counter(map(self.type_name, self.rt.pace(values, 8))))

    def example(self, value: Value) -> Value:
        if type(value) is str:
            return value if len(value) <= _EXAMPLE_CHARS else value[:_EXAMPLE_CHARS] + "..."
        plain = value is None or type(value) in (bool, int, float, Decimal, Keyword)
        return value if plain else show(value, _EXAMPLE_CHARS, self.rt)

    def field(self, values: list[Value], rows: int | None) -> Value:
        """What the values under one key have in common."""
        distinct = {box(self.rt, self.example(value)): None for value in self.rt.pace(values, 8)}
        numbers = [x for x in values if type(x) in NUMBERS and is_finite(x)]
        sized = [x for x in values if type(x) is str or type(x) in COLLECTIONS]
        return _record(
            present=rows and len(values),
            pct=rows and round(100 * len(values) / rows, 1),
            types=self.types(values),
            examples=[unbox(self.rt, key) for key in list(distinct)[: self.sample]],
            distinct_count=len({x if type(x) is str else box(self.rt, self.example(x)) for x in values}),
            range=_record(min=min_(self.rt, *numbers), max=max_(self.rt, *numbers)) if numbers else None,
            non_empty=sum(x != "" and (type(x) is str or count(self.rt, x) > 0) for x in sized)
            if sized and not rows
            else None,
        )

    def columns(self, maps: list[Value]) -> dict[Any, list[Value]]:
        columns: dict[Any, list[Value]] = {}
        for mapping in maps:
            data = as_dict(self.rt, mapping)
            for key in self.rt.pace(in_order(self.rt, data), 2):
                if key not in columns and len(columns) == _KEYS:
                    self.caps.add("max_keys")
                    continue
                columns.setdefault(key, []).append(data[key])
        return columns

    def label(self, key: Any) -> str:
        return (
            key.name if type(key) is Keyword else key if type(key) is str else show(unbox(self.rt, key), 80)
        )

    def paths(
        self, maps: list[Value], rows: int | None, prefix: str, depth: int, found: dict[str, Value]
    ) -> None:
        for key, values in self.columns(maps).items():
            if len(found) == _PATHS:
                self.caps.add("max_paths")
                return
            path = prefix + self.label(key)[:_EXAMPLE_CHARS]
            found[path] = self.field(values, rows)
            if depth > 1:
                self.paths([x for x in values if type(x) in MAPS], rows, f"{path}.", depth - 1, found)


@builtin("describe")
def describe(rt: Runtime, x: Value, options: Entries = {}) -> Value:  # noqa: B006
    """A bounded summary of a value's shape: types, keys, ranges and examples. It reads the first 1,000 items.
    Options are `:sample` (1 to 3 examples), `:paths true` for nested keys, and their `:depth` (1 to 5).
    (describe [1 nil]) ; => {:count 2 :item_types {"integer" 1 "nil" 1} :scanned 2 :type "vector"}
    """
    survey = _Survey(rt, options)
    summary = _record(type=survey.type_name(x))
    if type(x) not in COLLECTIONS:
        return summary | _record(count=count(rt, x) if type(x) is str else None, examples=[survey.example(x)])
    summary |= _record(count=count(rt, x))
    maps = [x]
    rows = None
    if type(x) not in MAPS:
        items = items_of(rt, take(rt, _SCANNED, x))
        maps = [item for item in items if type(item) in MAPS]
        rows = len(items)
        summary |= _record(scanned=rows, item_types=survey.types(items))
        survey.caps |= {"max_items"} if rows < count(rt, x) else set()
    if maps:
        columns = survey.columns(maps)
        keys = {survey.label(key): survey.field(values, rows) for key, values in columns.items()}
        names = [unbox(rt, key) for key, values in columns.items() for _ in values]
        summary |= _record(keys=keys, key_types=survey.types(names))
        if truthy(get(rt, options, "paths")):
            survey.paths(maps, rows, "", survey.depth, found := {})
            summary |= _record(paths=found)
    return summary | (_record(truncated=True, caps_hit=sorted(survey.caps)) if survey.caps else {})
