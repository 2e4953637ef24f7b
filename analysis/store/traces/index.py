"""The index of a large directory: for each sound, sanitized trace, its digest and its summary.

An entry stands for a file only while the file's device, inode, size and both times are as recorded. No
program can set the change time, so an edit that restores the size and the modification time still shows.
The events themselves are never taken from here: they are read when asked for, and must match the digest.
"""

import hashlib
import os
import stat
import sys
from collections.abc import Sequence
from functools import cache as once
from itertools import repeat

import orjson

from ..files import TRACE_SUFFIX, Directory, Member
from . import cache
from .columns import columns, pack_runs, rows, unpack_runs
from .isolation import SelectedFile
from .reading import sound_readings
from .stored import Stored

_SECOND = 1_000_000_000
# Whatever decides a summary. A change to any of them retires every index.
_RULES = (
    "ptclisp.codec",
    "ptclisp.kernel.usage",
    "ptclisp.analysis.store.scalars",
    *(f"{__package__}.{name}" for name in ("events", "reading", "columns", "index")),
)


class DirectoryIndex:
    """One directory's index, for one capture. `began` is a time from before the capture's inventory."""

    def __init__(self, directory: Directory, began: int) -> None:
        self._path = os.path.realpath(directory.path)
        self._began = began
        self._name = cache.file_name(self._path)
        self._header = b"ptc-trace-index %b %b\n" % (_rules_digest(), self._name.encode())
        self._entries = 0

    def recall(self, members: list[Member]) -> list[SelectedFile | None]:
        """For each member, its source if the file is as it was when indexed."""
        body = cache.load(self._name, self._header)
        try:
            known = self._decode(body) if body else {}
        except (TypeError, ValueError, LookupError):
            known = {}
        self._entries = len(known)
        return list(map(known.get, members))

    def update(self, members: list[Member], sources: list[SelectedFile], recalled: int) -> None:
        """Write it anew once a hundredth is out of date. Until then, reading those files is cheaper."""
        if max(len(members), self._entries) - recalled <= self._entries // 100:
            return
        sound = [
            at
            for at, source in enumerate(sources)
            if not source.private and [run.run_id for run in source.reading.runs] == [source.stem]
            if self._settled(members[at].changed) and abs(members[at].modified) < 2**63
        ]
        if len(sound) + self._entries - 2 * recalled > self._entries // 100:
            kept = [sources[at] for at in sound]
            body = [
                columns([members[at] for at in sound], len(Member._fields))[2:],
                b"".join([source.digest for source in kept]).hex(" ", 32).split(),
                pack_runs([source.reading.runs[0] for source in kept]),
            ]
            cache.store(self._name, self._header, orjson.dumps(body))

    def _settled(self, changed_at: int) -> bool:
        """Whether the clock had moved on. A second write within one tick would leave the same times.

        A tick is at most 10 ms where times have fractions, and 2 s where they do not.
        """
        return changed_at + (_SECOND // 10 if changed_at % _SECOND else 3 * _SECOND) < self._began

    def _decode(self, body: memoryview) -> dict[Sequence[object], SelectedFile]:
        (devices, inodes, sizes, modified, changed_at), hashes, packed = orjson.loads(body)
        runs = unpack_runs(packed)
        ids = [run.run_id for run in runs]
        readings = sound_readings(runs)
        names = [run_id + TRACE_SUFFIX for run_id in ids]
        digests = list(map(bytes.fromhex, hashes))
        stored = rows(Stored, repeat(self._path), names, sizes, digests)
        members = zip(names, repeat(stat.S_IFREG), devices, inodes, sizes, modified, changed_at)
        return dict(
            zip(members, rows(SelectedFile, names, ids, repeat(False), stored, sizes, digests, readings))
        )


@once
def _rules_digest() -> bytes:
    digest = hashlib.sha256()
    for name in _RULES:
        with open(sys.modules[name].__file__ or "", "rb") as file:
            digest.update(file.read())
    return digest.hexdigest().encode()
