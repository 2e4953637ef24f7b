"""A dataset's directory: one writer at a time, and changes that are made whole or finished by the next.

A part is one file of the same name in each table. Files are written under `_ptc_draft`, which is renamed to
`_ptc_ready` once they are all on disk, and only then moved to their places.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...kernel.system import POSIX, UNSUPPORTED, needs_posix
from ..errors import EvidenceError
from ..store.files import StrPath

_LOCK = "_ptc_lock"
_DRAFT = "_ptc_draft"
_READY = "_ptc_ready"


def check_destination(path: StrPath, tables: Iterable[str]) -> Path:
    """Refuse a place that cannot be a dataset, before any work is done for it."""
    if not POSIX:
        raise EvidenceError(UNSUPPORTED, needs_posix("writing a dataset", "flock"))
    if "://" in os.fspath(path):
        message = "a dataset is written to a directory, not a URL. Export to one, then copy it there."
        raise EvidenceError("destination_unavailable", message)
    root = Path(path).absolute()
    if os.fsencode(root).decode(errors="replace") != str(root):
        message = f"Parquet's library takes only UTF-8 paths, and {root} is not one. Name another place."
        raise EvidenceError("destination_unavailable", message)
    names = set(os.listdir(root)) if os.path.lexists(root) else set()
    if _LOCK not in names and any(name[0] not in "._" for name in names.difference(tables)):
        message = f"{path} holds other files. Name a dataset, or a new or empty directory."
        raise EvidenceError("destination_unavailable", message)
    return root


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Wait for other writers. The lock ends with its process, so a killed export leaves none behind."""
    import fcntl  # POSIX alone has it

    root.mkdir(parents=True, exist_ok=True)
    with open(root / _LOCK, "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _settle(root)
        yield


@contextmanager
def change(root: Path) -> Iterator[Path]:
    """A directory laid out like the dataset. Its files all take their places, or none does."""
    draft = root / _DRAFT
    draft.mkdir()
    try:
        yield draft
        for path in (*draft.rglob("*"), draft):
            _sync(path)
        draft.rename(root / _READY)
        _sync(root)
    finally:
        _settle(root)


def _settle(root: Path) -> None:
    ready = root / _READY
    # `runs` sorts last, so a reader that sees a run also sees its other rows.
    for file in sorted(ready.glob("*/*/*.parquet")):
        place = root / file.relative_to(ready)
        place.parent.mkdir(parents=True, exist_ok=True)
        file.replace(place)
        for folder in place.parents[:3]:  # the date and the table may be new names too
            _sync(folder)
    for folder in (ready, root / _DRAFT):
        if folder.exists():
            shutil.rmtree(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
