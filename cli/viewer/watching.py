"""Whether evidence has changed since it was read, at a cost that does not grow with the runs that ended."""

import os
import time
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from ...analysis.evidence import Evidence
from ...analysis.store.files import PRIVATE_SUFFIX, TRACE_SUFFIX
from ...analysis.store.inspection.container import UNSEALED_SUFFIX

Stamps = dict[Path, Hashable]

_TICK_NS = 20_000_000  # two changes this close together may leave a file with the same times


def stamps(paths: Iterable[Path]) -> Stamps:
    return {path: _stamp(path) for path in paths}


def unfinished_files(evidence: Evidence, traces: Path, inspection: Path | None) -> Iterator[Path]:
    """Those that may yet grow. Any other change adds or removes a name, which shows in its directory."""
    for run in evidence.summaries(status="open"):
        suffix = PRIVATE_SUFFIX if evidence.trace(run.run_id).private else TRACE_SUFFIX
        yield traces / (run.run_id + suffix)
    for group in evidence.isolated:  # a trace is empty for its first moment
        yield from (traces / file.name for file in group.files)
    if inspection:
        yield from (inspection / (run_id + UNSEALED_SUFFIX) for run_id in evidence.unsealed)
        yield from (inspection / file.name for file in evidence.left_out)


def _stamp(path: Path) -> Hashable:
    try:
        found = os.stat(path)
    except (OSError, ValueError):  # a run in a file of many may have an ID that no file could
        return None
    if abs(time.time_ns() - found.st_ctime_ns) < _TICK_NS:
        return object()  # equal to no later stamp
    return found.st_ino, found.st_size, found.st_ctime_ns
