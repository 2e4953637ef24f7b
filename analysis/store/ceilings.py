"""How much evidence one capture may hold. There is one code path, and two tables."""

import math
import time
from typing import NamedTuple

from ptclisp.hints import for_caller
from ptclisp.limits import MAX_DATA_NESTING

from ..errors import EvidenceError
from .inspection.container import MAX_ARTIFACT_BYTES, MAX_NESTING, MAX_RECORD_BYTES, MAX_RECORDS

_LARGEST_ITEM_BYTES = 2_000_000_000


class Ceilings(NamedTuple):
    """Lower one with `_replace`. `records` is for one artifact, and `record_*` for one record.

    A `strict` capture admits sealed artifacts only, and all of them or none. Any other leaves out a file
    that it cannot admit, and reads the records of a run that never sealed them.
    """

    directory_entries: int
    files: int
    trace_bytes: int
    trace_retained_bytes: int
    inspection_bytes: int
    records: int
    record_bytes: int
    record_nesting: int
    index_entries: int
    index_bytes: int
    inspection_retained_bytes: int
    result_bytes: int
    seconds: float
    strict: bool

    @property
    def item_bytes(self) -> int:
        """The size of an answer that holds a single item, which no paging could make smaller."""
        return self.result_bytes if self.strict else _LARGEST_ITEM_BYTES

    def check(self, name: str, amount: int) -> None:
        """Refuse an `amount` that is over the named ceiling, giving the number and the way on."""
        limit = getattr(self, name)
        if amount > limit:
            code = "source_retained_limit_exceeded" if "retained" in name else "source_limit_exceeded"
            way_on = _select_runs()
            if limit < getattr(OPERATOR, name):
                way_on += for_caller(
                    python="; the ceilings OPERATOR take far more",
                    command="; `ptc repl --traces` takes far more",
                )
            raise EvidenceError(
                code, f"the evidence is over the limit of {limit:,} {_UNITS[name]}. {way_on}."
            )


# For the named profiles and a manifest's snapshot providers, whose queries a model may write.
PROFILE = Ceilings(
    directory_entries=4_096,
    files=1_024,
    trace_bytes=8_000_000,
    trace_retained_bytes=32_000_000,
    inspection_bytes=MAX_ARTIFACT_BYTES,
    records=MAX_RECORDS,
    record_bytes=MAX_RECORD_BYTES,
    record_nesting=MAX_NESTING,
    index_entries=1_000_000,
    index_bytes=128_000_000,
    inspection_retained_bytes=128_000_000,
    result_bytes=1_000_000,
    seconds=15,
    strict=True,
)

# For people reading their own evidence. It takes any record that a run's limits can permit.
OPERATOR = Ceilings(
    directory_entries=800_000,
    files=200_000,
    trace_bytes=8_000_000_000,
    trace_retained_bytes=9_000_000_000,
    inspection_bytes=1_000_000_000_000,
    records=20_000_000,
    record_bytes=8_000_000_000,
    record_nesting=MAX_DATA_NESTING + 8,  # the deepest value, inside an envelope inside a record
    index_entries=20_000_000,
    index_bytes=4_000_000_000,
    inspection_retained_bytes=8_000_000_000,
    result_bytes=16_000_000,
    seconds=math.inf,
    strict=False,
)

_UNITS = {
    "directory_entries": "entries in a directory",
    "files": "files",
    "trace_bytes": "bytes of traces",
    "trace_retained_bytes": "bytes of traces held in memory",
    "inspection_bytes": "bytes of inspection artifacts",
    "records": "records in one artifact",
    "index_entries": "index entries",
    "index_bytes": "bytes of index",
    "inspection_retained_bytes": "bytes of index held in memory",
}


class Deadline:
    """The end of one phase of work."""

    def __init__(self, seconds: float, code: str = "source_limit_exceeded") -> None:
        self._seconds = seconds
        self._code = code
        self._end = time.monotonic() + seconds

    def check(self) -> None:
        if time.monotonic() >= self._end:
            raise EvidenceError(
                self._code,
                f"reading the evidence took more than the limit of {self._seconds:g} seconds. "
                f"{_select_runs()}.",
            )


def _select_runs() -> str:
    return f"Select runs with {for_caller(python='runs=', command='--run')}, or split the directory"
