"""The saved forms of scalars and collections."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from ..library.patterns import re_pattern
from ..library.sorting import ByComparator
from ..runtime.budgets import FREE
from ..values import decimals
from ..values.keys import as_dict, box, box_all, unbox, unbox_all
from ..values.maps import size
from ..values.orders import comparison_of
from ..values.types import (
    ABSENT,
    Keyword,
    Ordered,
    Queue,
    Quoted,
    Reduced,
    Regex,
    Set,
    Symbol,
    Table,
    Value,
    Version,
    View,
    keyword,
)
from ..values.vectors import as_list, length
from ..values.versions import first_version
from .kinds import NOT_VALUES, Loading, SavedForm, Saving, UnfitPart, loads, saves

NOT_VALUES.add(Version)

saves(str)(lambda saving, text: SavedForm("string", [text]))
saves(int)(lambda saving, number: SavedForm("integer", [f"{number:x}"]))
saves(float)(lambda saving, number: SavedForm("float", [repr(number)]))
saves(Decimal)(lambda saving, number: SavedForm("decimal", [decimals.text_of(number)]))
saves(Keyword)(lambda saving, word: SavedForm("keyword", [word.name]))
saves(Symbol)(lambda saving, symbol: SavedForm("symbol", [symbol.content]))
saves(Quoted)(lambda saving, program: SavedForm("program", [program.source]))
saves(Regex)(lambda saving, pattern: SavedForm("regex", [pattern.content]))
saves(Reduced)(lambda saving, reduced: SavedForm("reduced", [reduced.value]))
saves(Queue)(lambda saving, queue: SavedForm("queue", [queue.items]))
saves(Set)(lambda saving, members: SavedForm("set", [members.members]))
saves(list)(lambda saving, items: SavedForm("vector", items))


@loads("string")
def _string(loading: Loading, text: str) -> str:
    loading.rt.met_text(len(text))
    return text


@loads("integer")
def _integer(loading: Loading, digits: str) -> int:
    if not re.fullmatch("-?[0-9a-f]+", digits):
        raise UnfitPart("is not hexadecimal")
    loading.rt.charge_bytes(len(digits))
    return int(digits, 16)


@loads("float")
def _float(loading: Loading, name: str) -> float:
    if name not in ("inf", "-inf", "nan"):
        raise UnfitPart("is not inf, -inf or nan")
    return float(name)


@loads("decimal")
def _decimal(loading: Loading, text: str) -> Decimal:
    loading.rt.charge_bytes(len(text))
    number = decimals.bounded(text) if decimals.is_spelling(text) else None
    if number is None:
        raise UnfitPart("is not a decimal")
    return number


@loads("keyword")
def _keyword(loading: Loading, name: str) -> Keyword:
    loading.rt.charge_bytes(len(name))
    return keyword(name)


@loads("symbol")
def _symbol(loading: Loading, name: str) -> Symbol:
    return Symbol(name)


@loads("program")
def _program(loading: Loading, source: str) -> Quoted:
    return Quoted(source)


@loads("regex")
def _regex(loading: Loading, pattern: str) -> Value:
    return re_pattern(loading.rt, pattern)


@loads("reduced")
def _reduced(loading: Loading, value: Value) -> Reduced:
    return Reduced(value)


@loads("queue")
def _queue(loading: Loading, items: list | View) -> Queue:
    return Queue(items)


@loads("set")
def _set(loading: Loading, members: dict | Ordered | Table) -> Set:
    return Set(members)


@loads("vector")
def _vector(loading: Loading, *items: Value) -> list[Value]:
    return list(items)


@saves(dict, Ordered)
def _save_map(saving: Saving, entries: dict[Any, Value]) -> SavedForm:
    pairs = chain.from_iterable(zip(unbox_all(FREE, list(entries)), entries.values()))
    comparison: Any = comparison_of(entries)
    if comparison is None:
        return SavedForm("map", list(pairs))
    return SavedForm("sorted-map", [comparison.comparator, *pairs])


@loads("map")
def _map(loading: Loading, *pairs: Value) -> dict[Any, Value]:
    return _entries(loading, pairs)


@loads("sorted-map")
def _sorted_map(loading: Loading, comparator: Value, *pairs: Value) -> Ordered:
    """The pairs are in order, so the comparator is not called."""
    entries = Ordered(_entries(loading, pairs))
    entries.comparison = ByComparator(comparator)
    return entries


def _entries(loading: Loading, pairs: Sequence[Value]) -> dict[Any, Value]:
    if len(pairs) % 2:
        raise UnfitPart("has a key with no value")
    return dict(zip(box_all(loading.rt, list(pairs[::2])), pairs[1::2]))


# A program that keeps every step of a growing collection holds them in little memory, since each is a slice
# of one list, or the next one but for a change. These kinds keep it so.


@saves(View)
def _save_view(saving: Saving, view: View) -> SavedForm:
    if saving.may_copy(length(view)):
        return SavedForm("vector", as_list(FREE, view))
    return SavedForm("slice", [view.base, view.start, view.stop])


@saves(Version)
def _save_items(saving: Saving, version: Version) -> SavedForm:
    if version.undo is None:
        return SavedForm("items", [version.data])
    newer, index, item, _ = version.undo
    return SavedForm("items-with", [newer, index, item])


@saves(Table)
def _save_table(saving: Saving, table: Table) -> SavedForm:
    undo = table.undo
    if undo is None or comparison_of(table) or saving.may_copy(size(table)):
        return _save_map(saving, as_dict(FREE, table))
    newer, stored, value, count = undo
    key = unbox(FREE, stored)
    if value is ABSENT:
        return SavedForm("map-without", [newer, key])
    return SavedForm("map-with", [newer, key, value, count > size(newer)])


@loads("slice")
def _slice(loading: Loading, items: Version, start: int, stop: int) -> View:
    if not 0 <= start <= stop <= _count(items):
        raise UnfitPart("is outside its items")
    return View(items, start, stop)


@loads("items")
def _items(loading: Loading, vector: list) -> Version:
    return first_version(Version, vector, None)


@loads("items-with")
def _items_with(loading: Loading, newer: Version, index: int, item: Value) -> Version:
    if not 0 <= index < _count(newer):
        raise UnfitPart("is outside its items")
    return _earlier(newer, index, item, _count(newer))


@loads("map-without")
def _map_without(loading: Loading, newer: dict | Table, key: Value) -> Table:
    if not size(newer):
        raise UnfitPart("takes a key from an empty map")
    return _earlier(_as_table(newer), box(loading.rt, key), ABSENT, size(newer) - 1)


@loads("map-with")
def _map_with(loading: Loading, newer: dict | Table, key: Value, value: Value, is_new_key: bool) -> Table:
    return _earlier(_as_table(newer), box(loading.rt, key), value, size(newer) + is_new_key)


def _as_table(mapping: Any) -> Table:
    return mapping if type(mapping) is Table else first_version(Table, mapping, None)


def _count(version: Version) -> int:
    if version.undo is None:
        return len(version.data)
    _, _, _, count = version.undo
    return count


def _earlier(newer: Version, key: Any, value: Value, count: int) -> Any:
    version = first_version(type(newer), (), None)
    version.data = None
    version.undo = newer, key, value, count
    return version
