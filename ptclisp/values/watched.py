"""Maps that tell the host when a program looks into them.

One is a `Table`, since every read of a table goes through its data's `get`, and `assoc` by its owner hands
that very data on. So no other map pays for the watching. A write finds its key with `dict.get`,
which no watcher sees.
"""

from typing import Any, Protocol

from .types import Table, Value
from .versions import first_version


class Watcher(Protocol):
    def read(self, key: Any) -> None:
        """The program looked for the value of this key."""

    def tested(self, key: Any) -> None:
        """The program asked whether this key is there."""


class _Entries(dict[Any, Value]):
    __slots__ = ("watcher",)
    watcher: Watcher

    def get(self, key: Any, default: Any = None, /) -> Any:
        self.watcher.read(key)
        return super().get(key, default)


def watched(entries: dict[Any, Value], watcher: Watcher, owner: object) -> Value:
    data = _Entries(entries)
    data.watcher = watcher
    return first_version(Table, data, owner)


def watcher_of(value: Value) -> Watcher | None:
    if type(value) is Table and type(value.data) is _Entries:
        return value.data.watcher
    return None
