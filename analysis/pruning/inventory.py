"""The files of a store, gathered by the run or the chain that they belong to."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from ..evidence import Evidence, open_traces
from ..reports.chains import status_of
from ..running.journal.files import SUFFIX as JOURNAL_SUFFIX
from ..store.files import PRIVATE_SUFFIX, TRACE_SUFFIX
from ..store.inspection.container import SUFFIX, UNSEALED_SUFFIX
from ..store.publication.layout import COMPANIONS, DIRECTORIES, JOURNALS, LABEL_TEXTS
from ..store.traces.capture import Progress, is_run_reference

# For each folder, the longer of two suffixes that end alike stands first.
_DERIVED = {
    DIRECTORIES["result"]: (".private.json", ".json"),
    DIRECTORIES["inspection"]: (SUFFIX, UNSEALED_SUFFIX),
    DIRECTORIES["envelope"]: (".json",),
    LABEL_TEXTS: (".json",),
    COMPANIONS: (".json",),
}


class RunFile(NamedTuple):
    path: str
    info: os.stat_result


class StoredWork(NamedTuple):
    """A run, or a chain under the ID of its last run. The files of each kind are oldest first.

    `status` is None if no trace tells it. A run that was refused before it started has only an envelope.
    """

    run_ids: list[str]
    status: str | None
    is_damaged: bool  # one of its traces cannot be read
    last_active: datetime
    derived: list[RunFile]
    traces: list[RunFile]
    journals: list[RunFile]

    @property
    def run_id(self) -> str:
        return self.run_ids[-1]

    @property
    def files(self) -> list[RunFile]:
        return [*self.derived, *self.traces, *self.journals]

    @property
    def size(self) -> int:
        """A chain's journal has a name for each run, and counts once."""
        return sum({file.info.st_ino: file.info.st_size for file in self.files}.values())


def stored_work(
    root: Path, journal_directory: Path | None, progress: Progress | None
) -> Iterator[StoredWork]:
    """`journal_directory` is None where the journals are not files."""
    folder = root / DIRECTORIES["trace"]
    traces = _files(folder, (PRIVATE_SUFFIX, TRACE_SUFFIX))
    evidence = open_traces(folder, private=True, progress=progress) if traces else None
    journals = _files(journal_directory, (JOURNAL_SUFFIX,)) if journal_directory else {}
    derived: defaultdict[str, list[RunFile]] = defaultdict(list)
    for name, suffixes in _DERIVED.items():
        for run_id, files in _files(root / name, suffixes).items():
            # Any other name is one that somebody gave to `--output` or `--inspect`.
            if run_id in traces or run_id in journals or is_run_reference(run_id):
                derived[run_id] += files
    damaged = {run_id for run_id in traces if not (evidence and run_id in evidence)}
    # A directory of journals that is not the store's own may serve other stores too.
    is_shared = journal_directory != root.absolute() / JOURNALS
    own = [*traces, *derived, *(() if is_shared else journals)]
    for run_ids in _chains(list(dict.fromkeys(own)), evidence, journals):
        work = StoredWork(
            run_ids=run_ids,
            status=None,
            is_damaged=not damaged.isdisjoint(run_ids),
            last_active=datetime.min,
            derived=[file for run_id in run_ids for file in derived.get(run_id, ())],
            traces=[file for run_id in run_ids for file in traces.get(run_id, ())],
            journals=[file for run_id in run_ids for file in journals.get(run_id, ())],
        )
        yield _dated(work, evidence)


def _files(folder: Path, suffixes: tuple[str, ...]) -> dict[str, list[RunFile]]:
    """By run ID. A hidden file is some writer's, and a link or a directory is not ours."""
    found: defaultdict[str, list[RunFile]] = defaultdict(list)
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            suffix = next((each for each in suffixes if entry.name.endswith(each)), None)
            if suffix and not entry.name.startswith(".") and entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    found[entry.name.removesuffix(suffix)].append(RunFile(entry.path, entry.stat()))
    return dict(found)


def _chains(
    run_ids: list[str], evidence: Evidence | None, journals: dict[str, list[RunFile]]
) -> list[list[str]]:
    """Runs belong together if their traces say so, or if they share a journal."""
    lasts = {run_id: evidence.chains.last_of(run_id) if evidence else run_id for run_id in run_ids}
    inodes = {run_id: file.info.st_ino for run_id, (file,) in journals.items()}
    inode_of_chain = {lasts[run_id]: inodes[run_id] for run_id in run_ids if run_id in inodes}
    groups: defaultdict[int | str, list[str]] = defaultdict(list)
    for run_id, last in lasts.items():
        groups[inode_of_chain.get(last, last)].append(run_id)

    def started(run_id: str) -> str:
        return evidence.trace(run_id).run.started if evidence and run_id in evidence else ""

    return [sorted(group, key=started) for group in groups.values()]


def _dated(work: StoredWork, evidence: Evidence | None) -> StoredWork:
    """A trace tells when its run ended, even in a copy. Without one, the files' own times must do."""
    run = evidence.trace(work.run_id).run if evidence and work.run_id in evidence else None
    if run and run.duration_ms is not None:
        started = datetime.fromisoformat(run.started[:26].rstrip(".")).replace(tzinfo=UTC)
        last_active = started + timedelta(milliseconds=run.duration_ms)
    else:
        last_active = datetime.fromtimestamp(max(file.info.st_mtime for file in work.files), UTC)
    return work._replace(status=run and status_of(run), last_active=last_active)
