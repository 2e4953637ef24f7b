"""Add runs to a Parquet dataset, each of them once.

All the rows of a run lie in one part, under the UTC date on which it started. The `runs` table is the only
record of what the dataset holds, so datasets can be copied, merged and trimmed as plain files.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack

from ..errors import EvidenceError
from ..evidence import Evidence
from ..extras import needing_extra
from ..store.files import StrPath
from ..store.traces.capture import Progress, Trace
from . import dataset
from .runs import selected
from .tables import SCHEMAS, Rows, events_hash

if TYPE_CHECKING:
    from ..queries.keywords import RunFilters

with needing_extra("export"):
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq

# In events. A row group is all that is ever decoded at once.
_GROUP = 30_000
_PART = 1_000_000


class Exported(NamedTuple):
    """Counts of runs. `conflicts` are IDs under which the dataset holds, and keeps, other events."""

    added: int
    updated: int
    unchanged: int
    conflicts: list[str]


class _Held(NamedTuple):
    """One copy of a run in the dataset. `part` is its path below each table."""

    trace_id: str
    events: int
    events_hash: str
    part: str


def check_destination(path: StrPath) -> Path:
    try:
        return dataset.check_destination(path, SCHEMAS)
    except OSError as error:
        raise _unwritable(path, error, "Name a place that you can write to.") from None


def export_parquet(
    evidence: Evidence, path: StrPath, *, progress: Progress | None = None, **filters: "Unpack[RunFilters]"
) -> Exported:
    """Add the runs that the filters select. One that has grown since, or is there twice, is replaced."""
    root = check_destination(path)
    traces = selected(evidence, filters)
    try:
        with dataset.locked(root):
            held = _held(root, traces)
            groups: dict[str, list[Trace]] = {name: [] for name in Exported._fields}
            for trace in traces:
                groups[_compare(trace, held.get(trace.run.run_id, []))].append(trace)
            added, updated, unchanged, conflicts = groups.values()
            done = count(1)
            total = len(added) + len(updated)
            for runs in _parts(added + updated):
                with dataset.change(root) as draft:
                    # In this order, since the new part may have the name of one that held these runs.
                    _remove(root, draft, [trace.run.run_id for trace in runs], held)
                    _write(draft, runs, lambda: progress and progress(next(done), total))
    except OSError as error:
        way_on = "When that is put right, export again to finish; until then its tables may disagree."
        raise _unwritable(path, error, way_on) from None
    return Exported(len(added), len(updated), len(unchanged), [trace.run.run_id for trace in conflicts])


def _held(root: Path, traces: list[Trace]) -> dict[str, list[_Held]]:
    """A run has several copies only where datasets were merged."""
    files = [str(file) for file in (root / "runs").glob("date=*/[!._]*.parquet")]
    if not files:
        return {}
    wanted = pc.field("run_id").isin(pa.array([trace.run.run_id for trace in traces], pa.string()))
    try:
        found = ds.dataset(files, SCHEMAS["runs"]).to_table(
            columns=["run_id", *_Held._fields[:-1], "__filename"], filter=wanted
        )
    except (pa.ArrowException, OSError) as error:
        raise _damaged(error) from None
    held: dict[str, list[_Held]] = {}
    for run_id, *facts, file in zip(*found.to_pydict().values()):
        held.setdefault(run_id, []).append(_Held._make((*facts, "/".join(file.split("/")[-2:]))))
    return held


def _compare(trace: Trace, copies: list[_Held]) -> str:
    """The field of `Exported` that this run counts under."""
    if not copies:
        return "added"
    if not all(_same_run(trace, held) for held in copies):
        return "conflicts"
    events = trace.run.total.events
    sizes = [held.events for held in copies]
    return "unchanged" if sizes == [events] or max(sizes) > events else "updated"


def _same_run(trace: Trace, held: _Held) -> bool:
    run = trace.run
    if run.total.events < held.events:  # a trace that was copied while the run went on
        return _is_open(trace) and run.trace_id == held.trace_id and held.part.startswith(_date(trace))
    return events_hash(trace.content, held.events) == held.events_hash


def _is_open(trace: Trace) -> bool:
    return trace.run.duration_ms is None


def _date(trace: Trace) -> str:
    return "date=" + trace.run.started[:10]


def _parts(traces: list[Trace]) -> Iterator[list[Trace]]:
    """Open runs get parts of their own, which keeps the files that may be rewritten small."""
    groups: dict[tuple[str, bool], list[Trace]] = {}
    for trace in traces:
        groups.setdefault((_date(trace), _is_open(trace)), []).append(trace)
    for group in groups.values():
        yield from _batches(group, _PART)


def _batches(traces: list[Trace], events: int) -> Iterator[list[Trace]]:
    batch = []
    size = 0
    for trace in traces:
        batch.append(trace)
        if (size := size + trace.run.total.events) >= events:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _write(draft: Path, traces: list[Trace], tick: Callable[[], object]) -> None:
    """Every table gets its file, even with no rows, so that an engine always finds the columns."""
    # Named after its runs, so that machines that write apart choose the same name only for the same rows.
    name = hashlib.sha256(repr([(*trace.run[:3], trace.run.total.events) for trace in traces]).encode())
    part = f"{_date(traces[0])}/part-{name.hexdigest()[:32]}.parquet"
    rows = Rows()
    with ExitStack() as stack:
        writers = {table: stack.enter_context(_writer(draft, table, part)) for table in SCHEMAS}
        for batch in _batches(traces, _GROUP):
            for trace in batch:
                rows.add(trace)
                tick()
            for table, writer in writers.items():
                writer.write_table(rows.take(table))


def _remove(root: Path, draft: Path, run_ids: list[str], held: dict[str, list[_Held]]) -> None:
    """Rewrite the parts that hold earlier rows of these runs, under the same names."""
    earlier = [run_id for run_id in run_ids if run_id in held]
    for part in {copy.part for run_id in earlier for copy in held[run_id]}:
        for table, schema in SCHEMAS.items():
            try:
                kept = ds.dataset(root / table / part, schema).to_table(
                    filter=~pc.field("run_id").isin(earlier)
                )
            except (pa.ArrowException, OSError) as error:
                raise _damaged(error) from None
            with _writer(draft, table, part) as writer:
                writer.write_table(kept)


def _writer(draft: Path, table: str, part: str) -> pq.ParquetWriter:
    path = draft / table / part
    path.parent.mkdir(parents=True, exist_ok=True)
    return pq.ParquetWriter(path, SCHEMAS[table], compression="zstd")


def _unwritable(path: StrPath, error: OSError, way_on: str) -> EvidenceError:
    cause = os.strerror(error.errno) if error.errno else error  # the library's own text buries it
    return EvidenceError("destination_unavailable", f"cannot write {path}: {cause}. {way_on}")


def _damaged(error: Exception) -> EvidenceError:
    return EvidenceError(
        "dataset_damaged",
        f"a file of the dataset cannot be read: {error}\n"
        "Delete the file of that name from each of the four tables, and export its runs again.",
    )
