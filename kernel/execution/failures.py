"""Calls that failed in a mission, and whether its programs noticed.

An error envelope has no `:value`, so a program that never looks at it computes on with nil. The Kernel
watches each one, and tells the workflow of those that went unchecked.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ptclisp.engine import State, keyword

from ..crossing import keywords

_WORD = re.compile(r"""[^\s,()\[\]{}"`~@^;]+""")
_HISTORY_NAMES = ("*1", "*2", "*3")


class FailedCall:
    """Watches one error envelope. It is `checked` once a program reads a field, or tests for one."""

    def __init__(self, name: str, envelope: Mapping[str, Any]) -> None:
        self.name = name
        self.kind = envelope["kind"]
        self.reason = envelope["reason"]
        self.checked = False
        self._fields = frozenset(map(keyword, envelope))

    def read(self, key: Any) -> None:
        if key in self._fields:
            self.checked = True

    def tested(self) -> None:
        self.checked = True


class Doubts:
    """For each definition and history entry of one mission, the unchecked failures that it may rest on."""

    def __init__(self) -> None:
        self._by_name: dict[str, Sequence[FailedCall]] = {}

    def behind(self, source: str) -> list[FailedCall]:
        """Those of every name that stands in a program."""
        if not self._by_name:
            return []
        names = {word.lstrip("#'") for word in _WORD.findall(source)}
        found = {id(failure): failure for name in names for failure in self._by_name.get(name, ())}
        return list(found.values())

    def commit(self, before: State, after: State, failures: Sequence[FailedCall]) -> None:
        """What a program defined or left in the history rests on `failures`."""
        if not failures and not self._by_name:
            return
        doubts = dict(self._by_name)
        for name, value in after.definitions.items():
            if name not in before.definitions or before.definitions[name] is not value:
                doubts[name] = failures
        if after.history is not before.history:
            earlier = [doubts.get(name, ()) for name in _HISTORY_NAMES]
            doubts.update(zip(_HISTORY_NAMES, [failures, *earlier]))
        self._by_name = {name: doubted for name, doubted in doubts.items() if doubted}


def unchecked(failures: Iterable[FailedCall]) -> list[FailedCall]:
    return [failure for failure in failures if not failure.checked]


def summary(failures: Iterable[FailedCall]) -> list[dict[Any, Any]]:
    """One Lisp map for each tool and error, in an order that `pmap` cannot change."""
    counts = Counter((failure.name, failure.kind, failure.reason) for failure in failures)
    return [
        keywords({"name": name, "kind": kind, "reason": reason, "count": count})
        for (name, kind, reason), count in sorted(counts.items())
    ]
