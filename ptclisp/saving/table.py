"""Values as a flat table of entries, so that what is shared is written once and depth needs no stack.

An entry is a list: the name of a kind, and then its parts. A part is a JSON scalar, or `[n]` for entry n.
Entries come after their parts, but for those kinds that can be in a cycle.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import LispError
from ..values.types import SCALARS
from .kinds import LOADERS, NOT_VALUES, Loading, Saving, UnfitPart, saved_form

_LONGEST_INLINE_TEXT = 32
# Any reader of JSON keeps an integer up to here.
_LARGEST_INLINE_INTEGER = 2**53


class _Unfinished(NamedTuple):
    """An entry with its parts so far, and those still to come. `key` is None if it has its place already."""

    entry: list[Any]
    parts: Iterator[Any]
    key: Any


class TableWriter:
    def __init__(self, saving: Saving, most_parts: int) -> None:
        self.entries: list[list[Any]] = []
        self._saving = saving
        self._parts_left = most_parts
        # By its id, or by itself for a text, the reference to each value that has an entry.
        self._references: dict[Any, list[int]] = {}
        # So that no id is used again.
        self._kept: list[Any] = []

    def part(self, value: Any) -> Any:
        """Write the value with all that it holds, and give what stands for it."""
        result: list[Any] = []
        stack = [_Unfinished(result, iter([value]), None)]
        postponed: list[_Unfinished] = []
        while stack:
            inner = self._advance(stack[-1], postponed)
            if inner is not None:
                stack.append(inner)
                continue
            finished = stack.pop()
            if finished.key is not None:
                stack[-1].entry.append(self._place(finished.entry, finished.key))
            elif postponed:
                stack.append(postponed.pop())
        return result[0]

    def _advance(self, current: _Unfinished, postponed: list[_Unfinished]) -> _Unfinished | None:
        """Add parts, up to one that needs an entry of its own first."""
        add = current.entry.append
        for value in current.parts:
            if _is_inline(value):
                add(value)
                continue
            key = value if type(value) is str else id(value)
            reference = self._references.get(key)
            if reference is not None:
                add(reference)
                continue
            kind, parts = saved_form(self._saving, value)
            self._kept.append(value)
            self._spend(len(parts))
            if type(value) is str:
                add(self._place([kind, *parts], key))
            elif LOADERS[kind].blank:
                entry = [kind]
                add(self._place(entry, key))
                postponed.append(_Unfinished(entry, iter(parts), None))
            else:
                return _Unfinished([kind], iter(parts), key)
        return None

    def _place(self, entry: list[Any], key: Any) -> list[int]:
        reference = self._references[key] = [len(self.entries)]
        self.entries.append(entry)
        return reference

    def _spend(self, parts: int) -> None:
        self._parts_left -= parts
        if self._parts_left < 0:
            raise LispError("unsaveable", "takes the saved state past the memory limit")


def _is_inline(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return len(value) <= _LONGEST_INLINE_TEXT
    if kind is int:
        return -_LARGEST_INLINE_INTEGER <= value <= _LARGEST_INLINE_INTEGER
    return math.isfinite(value) if kind is float else kind in SCALARS


class TableReader:
    """Makes the value of every entry. Raises `UnfitPart`, with the number of the entry at fault."""

    def __init__(self, loading: Loading, entries: list[Any]) -> None:
        self.values: list[Any] = []
        self._loading = loading
        # One object for each short text, as the keys of many rows had before they were saved.
        self._texts: dict[str, str] = {}
        blanks = []
        for number, entry in enumerate(entries):
            is_named = type(entry) is list and entry and type(entry[0]) is str
            loader = LOADERS.get(entry[0]) if is_named else None
            if loader is None:
                raise UnfitPart(f"entry {number} is of no known kind")
            if loader.blank:
                blanks.append(number)
                self.values.append(loader.blank())
            else:
                self.values.append(self._load(number, entry))
        for number in blanks:
            self._load(number, entries[number], self.values[number])

    def value(self, part: Any) -> Any:
        (value,) = self._resolved([part])
        if type(value) in NOT_VALUES:
            raise UnfitPart("has a part of the wrong kind")
        return value

    def _load(self, number: int, entry: list[Any], *blank: Any) -> Any:
        kind = entry[0]
        loader = LOADERS[kind]
        self._loading.rt.charge(1 + len(entry) // 8)
        try:
            parts = self._resolved(entry[1:])
            loader.check(parts)
            return loader.function(self._loading, *blank, *parts)
        except UnfitPart as problem:
            raise UnfitPart(f"entry {number} ({kind}) {problem}") from None
        except LispError as error:
            if error.reason in ("memory_exceeded", "timeout"):
                raise
            raise UnfitPart(f"entry {number} ({kind}) is refused: {error.message.rstrip('.')}") from None

    def _resolved(self, parts: list[Any]) -> list[Any]:
        values = self.values
        resolved = []
        for part in parts:
            kind = type(part)
            if kind is str:
                part = self._texts.setdefault(part, part)
            elif kind not in SCALARS:
                number = part[0] if kind is list and len(part) == 1 else None
                if type(number) is not int or not 0 <= number < len(values):
                    raise UnfitPart("refers to no earlier entry")
                part = values[number]
            resolved.append(part)
        return resolved
