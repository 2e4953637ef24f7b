"""Reading and writing the `Version`s behind large maps and vectors.

A value never changes, yet a loop that builds one must not copy it at each step. So a write changes the data
in place and hands it to a new version. The old version keeps an `undo` record, a plain tuple for speed: the
newer version, the key, what the key held, and the old length. To read an old version, follow those records
to the newest, copy its data, and undo them in reverse.
"""

from typing import Any

from ..runtime.budgets import Budget
from .types import ABSENT, Version

# Up to this size, copying a list or dict is cheaper than keeping versions of it.
SMALL = 32
_LOOKED_BACK = 8


def first_version(kind: type[Version], data: Any, owner: object) -> Any:
    version = kind()
    version.data = data
    version.owner = owner
    version.undo = None
    version.writes_left = SMALL + len(data) // 64
    return version


def write(version: Version, key: Any, old: Any, value: Any) -> Any:
    """Replace `old` by `value`, in the newest version of data that the running evaluation owns."""
    data = version.data
    if version.writes_left:
        newer = type(version)()
        newer.data = data
        newer.owner = version.owner
        newer.undo = None
        newer.writes_left = version.writes_left - 1
        version.undo = newer, key, old, len(data)
        version.data = None
        version.owner = None
    else:
        # An old version that is still held keeps all the later ones alive. A copy now and then ends that.
        data = data.copy()
        newer = first_version(type(version), data, version.owner)
        # The writes so far paid for this one copy. Any other has to be charged for.
        version.owner = None
    if value is ABSENT:
        del data[key]
    else:
        data[key] = value
    return newer


def read(rt: Budget, version: Version, key: Any) -> Any:
    """One item, or ABSENT. Reading a value just after writing to it is common, and needs no copy."""
    later = version
    for _ in range(_LOOKED_BACK):
        undo = later.undo
        if undo is None:
            data = later.data
            break
        later, changed, old, _ = undo
        if changed == key:
            return old
    else:
        data = contents(rt, version)
    return data[key] if type(data) is list else data.get(key, ABSENT)


def contents(rt: Budget, version: Version) -> Any:
    """The list or dict of this version. An outdated version first gets a copy of its own."""
    if version.undo is None:
        return version.data
    changes = []
    newest = version
    while (undo := newest.undo) is not None:
        changes.append(undo)
        newest, _, _, _ = undo
    rt.charge(len(changes) + len(newest.data))
    data = newest.data.copy()
    for _, key, old, _ in reversed(changes):
        if old is ABSENT:
            del data[key]
        else:
            data[key] = old
    # In this order, because threads share the constants of a bundle.
    version.data = data
    version.undo = None
    return data
