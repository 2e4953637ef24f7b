"""Calls that failed in a mission, and whether its programs noticed.

An error envelope has no `:value`, so a program that never looks at it computes on with nil. The Kernel
watches each one, and tells the workflow of those that went unchecked.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ptclisp.engine import Function, State, keyword

from ..crossing import keywords

_WORD = re.compile(r"""[^\s,()\[\]{}"`~@^;]+""")
_HISTORY_NAMES = ("*1", "*2", "*3")
_VALUE = keyword("value")


class FailedCall:
    """Watches one error envelope. It is `checked` once a program reads a field, or tests for `:value`."""

    def __init__(self, name: str, envelope: Mapping[str, Any]) -> None:
        self.name = name
        self.kind = envelope["kind"]
        self.reason = envelope["reason"]
        self.checked = False
        self.gave_nil = False  # whether a program read the `:value` that it lacks
        self._fields = frozenset(map(keyword, envelope))

    def read(self, key: Any) -> None:
        if key in self._fields:
            self.checked = True
        elif key is _VALUE:
            self.gave_nil = True

    def tested(self, key: Any) -> None:
        if key is _VALUE or key == "value":
            self.checked = True


class Doubts:
    """The unchecked failures that each definition, history entry and changed atom of a mission rests on."""

    def __init__(self) -> None:
        self._by_name: dict[str, Sequence[FailedCall]] = {}
        self._by_cell: dict[object, Sequence[FailedCall]] = {}
        # A function reads the definitions that it names when it is called, so later doubts reach it too.
        self._function_sources: dict[str, str] = {}

    def behind(self, source: str, after: State) -> list[FailedCall]:
        """Those of the names in a program or in a function that it names, and the atoms it read."""
        if not self._by_name and not self._by_cell:
            return []
        names: set[str] = set()
        unread = {source}
        while unread:
            new = {word.lstrip("#'") for word in _WORD.findall(unread.pop())} - names
            names |= new
            unread.update(self._function_sources[name] for name in new if name in self._function_sources)
        doubts = [self._by_name.get(name, ()) for name in names]
        doubts += [self._by_cell.get(cell, ()) for cell in after.cells_read]
        found = {id(failure): failure for failures in doubts for failure in failures}
        return list(found.values())

    def commit(self, source: str, before: State, after: State, failures: Sequence[FailedCall]) -> None:
        """What a program defined, put in an atom or left in the history rests on `failures`."""
        by_cell = {}
        for cell, value in after.cells.items():
            is_unchanged = cell in before.cells and before.cells[cell] is value
            by_cell[cell] = self._by_cell.get(cell, ()) if is_unchanged else failures
        self._by_cell = {cell: doubted for cell, doubted in by_cell.items() if doubted}
        doubts = dict(self._by_name)
        for name, value in after.definitions.items():
            if name not in before.definitions or before.definitions[name] is not value:
                doubts[name] = failures
                self._function_sources[name] = source if isinstance(value, Function) else ""
        if after.history is not before.history:
            earlier = [doubts.get(name, ()) for name in _HISTORY_NAMES]
            doubts.update(zip(_HISTORY_NAMES, [failures, *earlier]))
        self._by_name = {name: doubted for name, doubted in doubts.items() if doubted}


def unchecked(failures: Iterable[FailedCall]) -> list[FailedCall]:
    return [failure for failure in failures if not failure.checked]


def only_printed(failures: Iterable[FailedCall]) -> list[FailedCall]:
    """Those of a program that printed and then returned. Its check may have been a print that nobody read."""
    return [failure for failure in failures if failure.checked and failure.gave_nil]


def summary(failures: Iterable[FailedCall]) -> list[dict[Any, Any]]:
    """One Lisp map for each tool and error, in an order that `pmap` cannot change."""
    counts = Counter((failure.name, failure.kind, failure.reason) for failure in failures)
    return [
        keywords({"name": name, "kind": kind, "reason": reason, "count": count})
        for (name, kind, reason), count in sorted(counts.items())
    ]
