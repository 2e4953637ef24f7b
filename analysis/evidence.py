"""The one read model. Python, the REPL, the commands and the `analysis/*` capabilities all call it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, Unpack

from ptclisp.hints import for_caller

from .errors import EvidenceError
from .queries.collections import COLLECTIONS, descriptors
from .queries.options import (
    COUNTERS_OPTIONS,
    MAX_LIMIT,
    PAGING,
    PRIVATE_TEXT_BYTES,
    PUBLIC_TEXT_BYTES,
    RUNS_OPTIONS,
    checked,
    invalid,
    merged,
)
from .queries.pages import Json, fit
from .queries.selection import checked_selection, of_model
from .reports.chains import Chains, status_of
from .store.ceilings import OPERATOR, Ceilings
from .store.files import Directory, StrPath
from .store.labels import LabelTexts, RunLabels, label_files
from .store.scalars import is_text
from .store.traces import capture
from .store.traces.capture import Privacy, Progress, Snapshot, Trace
from .store.traces.events import RunSummary
from .store.traces.isolation import IsolatedGroup
from .store.traces.queries import TraceQueries, run_item

if TYPE_CHECKING:
    from pandas import DataFrame

    from .queries.keywords import (
        CountersKeywords,
        ItemFilters,
        ReadKeywords,
        RunsKeywords,
        WorkFilters,
    )
    from .reports.cohorts import CohortMeasure
    from .reports.rows import CallRow, ProgramRow, TurnRow
    from .reports.search import SearchReport
    from .reports.tallies import RowGroup
    from .store.inspection.capture import Inspection, LeftOut

Options = Mapping[str, Any] | None
RowKind = Literal["runs", "calls", "programs", "turns"]


class HeldRecords(Protocol):
    """An in-memory sink, such as the Kernel's MemorySink."""

    @property
    def lines(self) -> Sequence[bytes]: ...


class Evidence:
    """An immutable capture of runs. Queries take a map of options, keyword arguments, or both."""

    def __init__(
        self,
        snapshot: Snapshot,
        inspection: "Inspection | None",
        ceilings: Ceilings,
        label_texts: LabelTexts | None = None,
    ) -> None:
        self.label_texts = label_texts or LabelTexts()
        self.ceilings = ceilings
        self._snapshot = snapshot
        self._inspection = inspection
        self._traces = TraceQueries(snapshot, ceilings.result_bytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        kind = "private" if self._inspection else "canonical"
        return f"<Evidence: {len(self._snapshot.traces):,} runs, {kind}, {len(self.isolated):,} isolated>"

    def __contains__(self, run_id: str) -> bool:
        """Whether a run of exactly this ID was admitted."""
        return run_id in self._traces.by_id

    def close(self) -> None:
        """Let go of the pinned artifacts."""
        if self._inspection:
            self._inspection.close()

    @property
    def snapshot_hash(self) -> str:
        """The identity of the whole capture: of its artifacts if it has any, else of its traces."""
        return (self._inspection or self._snapshot).identity

    @property
    def capture(self) -> dict[str, dict[str, int]]:
        """How many files and runs each resource gave."""
        counts = {
            "traces": {"file_count": self._snapshot.file_count, "run_count": len(self._snapshot.traces)}
        }
        if inspection := self._inspection:
            counts["inspection"] = {"file_count": inspection.file_count, "run_count": len(inspection.runs)}
        return counts

    @property
    def isolated(self) -> list[IsolatedGroup]:
        """Every damaged component, with the line and the rule that each of its files breaks."""
        return self._snapshot.isolated

    @property
    def unpaired(self) -> list[str]:
        """The artifacts that were checked and set aside, because no trace here has their run ID."""
        return list(self._inspection.unpaired) if self._inspection else []

    @property
    def left_out(self) -> "list[LeftOut]":
        """The damaged, repeated and stray files of the inspection directory, each with its fault."""
        return list(self._inspection.left_out) if self._inspection else []

    @property
    def unsealed(self) -> list[str]:
        """The IDs of the runs whose records have no seal, so that they may stop short."""
        runs = self._inspection.runs if self._inspection else {}
        return [run_id for run_id, run in runs.items() if not run.artifact.sealed]

    def why_left_out(self, run_id: str) -> str | None:
        """What is wrong with this run's artifact, if it has one that was left out."""
        file = self._inspection.why_left_out(run_id) if self._inspection else None
        return file.message if file else None

    def runs(self, options: Options = None, /, **keywords: "Unpack[RunsKeywords]") -> Json:
        """One page of runs, newest first."""
        return self._traces.runs(checked(merged(options, keywords), RUNS_OPTIONS, PUBLIC_TEXT_BYTES))

    def counters(self, options: Options = None, /, **keywords: "Unpack[CountersKeywords]") -> Json:
        """Counts and model usage, summed over the runs that the filters select."""
        return self._traces.counters(checked(merged(options, keywords), COUNTERS_OPTIONS, PUBLIC_TEXT_BYTES))

    def open(self, run_id: str) -> Json:
        """A run's metadata, its result if that is private evidence here, and its collections."""
        answer: Json = {"run": run_item(self._find(run_id)) | {"snapshot_hash": self._snapshot.identity}}
        if private := self._inspection and self._inspection.runs.get(run_id):
            answer |= private.describe(self.snapshot_hash) | {"collections": descriptors(private.counts)}
        else:
            answer |= {key: {"available?": False} for key in ("inspection", "result")}
            answer["collections"] = descriptors(None)
        return fit([answer], self.ceilings.item_bytes)

    def read(self, run_id: str, options: Options = None, /, **keywords: "Unpack[ReadKeywords]") -> Json:
        """One page of a run's `collection`."""
        given = merged(options, keywords)
        name = checked({"collection": given.pop("collection", None)}, ["collection"], 0)["collection"]
        public = name == "activity"
        keys = (*COLLECTIONS[name].filters, *PAGING)
        given = checked(given, keys, PUBLIC_TEXT_BYTES if public else PRIVATE_TEXT_BYTES)
        trace = self._find(run_id)
        if public:
            return self._traces.activity(trace, given)
        if private := self._inspection and self._inspection.runs.get(run_id):
            return private.page(name, given, self.snapshot_hash, self._snapshot.identity)
        if fault := self.why_left_out(run_id):
            raise EvidenceError("evidence_unavailable", f"this run's artifact is left out: {fault}")
        raise EvidenceError(
            "evidence_unavailable",
            f"{name} is private evidence, and this run has none here. "
            + for_caller(
                python="Record the run with an inspection artifact, and give its directory as inspection=.",
                command="Record it with `ptc run --inspect`, and open its inspection directory too.",
            ),
        )

    def all_runs(self, **options: "Unpack[RunsKeywords]") -> Iterator[Json]:
        """The items of every page of `runs`."""
        return _every_item(self.runs, options)

    def summaries(self, **filters: "Unpack[WorkFilters]") -> list[RunSummary]:
        """What the capture keeps in memory of each selected run, newest first. No event is decoded."""
        selection = checked_selection(merged(None, filters), self._snapshot.traces, self.label_texts)
        return self._traces.summaries(selection)

    @cached_property
    def chains(self) -> Chains:
        return Chains([trace.run for trace in self._snapshot.traces])

    def work(self, options: Options = None, /, **keywords: "Unpack[WorkFilters]") -> list[RunSummary]:
        """As `summaries`, with a resumed chain as one run, and `waiting` as a status that is no error.

        A chain has the ID, the start and the labels of its last run. The ID of any of its runs selects it.
        `labels` keeps the runs that have all of these, and `model` those that called it, by its name or its
        alias, or have it as their label. A value that no run could have is refused, and so is the key of a
        label that none has.
        """
        filters = checked_selection(merged(options, keywords), self._snapshot.traces, self.label_texts)
        status = filters.pop("status", None)
        model = filters.pop("model", None)
        if "run_id" in filters:
            filters["run_id"] = self.chains.last_of(filters["run_id"])
        pieces = self.chains.pieces(self._traces.summaries(filters))
        if model is not None:
            pieces = of_model(pieces, model)
        return pieces if status is None else [run for run in pieces if status_of(run) == status]

    def labels(self, run_id: str) -> RunLabels:
        """A run's name and labels, as plain text where this evidence was given their directory."""
        return self.label_texts.of(self._find(run_id).run)

    def search(
        self, text: str, /, *, limit: int = 1_000, per_run: int = 1, **filters: "Unpack[WorkFilters]"
    ) -> "SearchReport":
        """Where the private records of the selected runs hold this text, in either case."""
        from .reports.search import search

        return search(self, text, self.work(**filters), limit, per_run)

    def history(self, options: Options = None, /, **keywords: "Unpack[WorkFilters]") -> Json:
        """The outcomes, durations and spend of the selected runs: in `total`, and in up to 48 `periods`."""
        from .reports.history import history

        return history(self.work(options, **keywords)[::-1])

    def calls(self, *, where: Mapping[str, Any] = {}, **filters: "Unpack[WorkFilters]") -> "list[CallRow]":
        """A row for each call of a tool in the selected runs. `where` keeps rows by their own columns."""
        return self._rows("calls", where, filters)

    def programs(
        self, *, where: Mapping[str, Any] = {}, **filters: "Unpack[WorkFilters]"
    ) -> "list[ProgramRow]":
        """A row for each program that a mission was given, with its outcome and the kind of its error."""
        return self._rows("programs", where, filters)

    def turns(self, *, where: Mapping[str, Any] = {}, **filters: "Unpack[WorkFilters]") -> "list[TurnRow]":
        """A row for each call of a model."""
        return self._rows("turns", where, filters)

    def frame(
        self, kind: RowKind, *, where: Mapping[str, Any] = {}, **filters: "Unpack[WorkFilters]"
    ) -> "DataFrame":
        """Rows of this kind as a pandas data frame, with a column for each tag and label."""
        from .reports.frames import data_frame

        return data_frame(kind, self._rows(kind, where, filters))

    def tally(
        self,
        kind: RowKind,
        by: str | Sequence[str] = (),
        *,
        where: Mapping[str, Any] = {},
        **filters: "Unpack[WorkFilters]",
    ) -> "list[RowGroup]":
        """Counts, failures, times and costs of the rows of this kind, grouped by columns, tags or labels."""
        from .reports.tallies import tally

        return tally(self, kind, self.work(**filters), [by] if isinstance(by, str) else by, where)

    def compare(self, a: "WorkFilters", b: "WorkFilters") -> "list[CohortMeasure]":
        """The runs that two sets of filters select, side by side."""
        from .reports.cohorts import compare_cohorts

        return compare_cohorts(self, self.work(**a), self.work(**b))

    def has_records(self, run_id: str) -> bool:
        return self._inspection is not None and run_id in self._inspection.runs

    def records(self, run_id: str, is_wanted: Callable[[bytes], bool]) -> Iterator[Json]:
        """Those of a run's private records whose JSON text is wanted, in order."""
        private = self._inspection and self._inspection.runs.get(run_id)
        return private.records(is_wanted) if private else iter(())

    def recorded_calls(self, run_id: str) -> dict[str, bool] | None:
        """Whether each call that has a private input has an output too. None with no private evidence."""
        private = self._inspection and self._inspection.runs.get(self._find(run_id).run.run_id)
        return private.recorded_calls() if private else None

    def trace(self, run_id: str) -> Trace:
        """A run's summary with the bytes of its events, for work over whole runs."""
        return self._find(run_id)

    def items(self, run_id: str, collection: str, **filters: "Unpack[ItemFilters]") -> Iterator[Json]:
        """The items of every page of `read`."""
        return _every_item(lambda **page: self.read(run_id, collection=collection, **page), filters)

    def transcript(self, run_id: str) -> Json:
        """The certified conversation of one run, as `ptc transcript` writes it."""
        from .certification import certified

        page = self.read(run_id, collection="turns", limit=1)
        turns = self.items(run_id, "turns")
        sealed = run_id not in self.unsealed
        return certified(run_id, page, turns, sealed=sealed, ceiling=self.ceilings.result_bytes)

    def with_inspection(self, path: StrPath, ceilings: Ceilings | None = None) -> "Evidence":
        """New evidence: these same traces, and the artifacts in the directory `path`."""
        return _with_inspection(
            lambda: self._snapshot, path, None, ceilings or self.ceilings, self.label_texts
        )

    def _rows(self, kind: RowKind, where: Mapping[str, Any], filters: "WorkFilters") -> list[Any]:
        from .reports.tallies import rows_where

        return rows_where(self, kind, self.work(**filters), where, private=True)

    def _find(self, run_id: str) -> Trace:
        if not is_text(run_id):
            raise invalid("run_id must be a string of 1 to 256 bytes.")
        return self._traces.find(run_id)


def open_traces(
    source: StrPath | HeldRecords,
    *,
    inspection: StrPath | None = None,
    labels: StrPath | None = None,
    private: Privacy | None = None,
    runs: Sequence[str] | None = None,
    ceilings: Ceilings = OPERATOR,
    progress: Progress | None = None,
    index: bool = True,
    earlier: Evidence | None = None,
) -> Evidence:
    """Capture a directory of traces, one trace file, or an in-memory sink.

    `inspection` is a directory of `.ptcins` artifacts, and makes the private collections readable.
    `labels` is the directory that has the plain text of the runs' names and labels.
    `private=True` reads `.private.jsonl` traces too, which is the default with `inspection`;
    `"only"` reads just those. `runs` admits exactly 1 to 16 runs of a directory, or none.
    `index=False` reads every file of a large directory, and leaves nothing in the cache directory.
    `earlier` is a capture of the same place. Its artifacts that have not changed are taken over, unread.
    """
    grant: Privacy = inspection is not None if private is None else private
    if grant not in (True, False, "only"):
        raise ValueError('private must be True, False or "only"')
    selected = None if runs is None else capture.check_selection(runs)

    def take() -> Snapshot:
        if not isinstance(source, (str, os.PathLike)):
            if selected:
                raise ValueError("runs selects from a directory. For a sink, filter by run_id")
            return capture.capture_lines(source.lines, grant == "only", ceilings)
        if selected:
            return capture.capture_selected(source, selected, grant, ceilings)
        if os.path.isfile(source):
            return capture.capture_file(source, grant, ceilings)
        indexed = index and not os.environ.get("PTC_NO_INDEX")
        return capture.capture_directory(source, grant, ceilings, progress, indexed)

    texts = LabelTexts(None if labels is None else label_files(labels))
    if inspection is None:
        return Evidence(take(), None, ceilings, texts)
    return _with_inspection(take, inspection, selected, ceilings, texts, earlier and earlier._inspection)


def _with_inspection(
    take: Callable[[], Snapshot],
    path: StrPath,
    selected: list[str] | None,
    ceilings: Ceilings,
    texts: LabelTexts,
    earlier: "Inspection | None" = None,
) -> Evidence:
    from .store.inspection.capture import Inspection, inventory

    snapshot = take() if selected else None
    with Directory(path, "inspection") as directory:
        # Artifacts are listed first, so one that is published meanwhile cannot be newer than its trace.
        members = inventory(directory, selected, ceilings)
        snapshot = snapshot or take()
        inspection = Inspection(directory, members, snapshot, bool(selected), ceilings, earlier)
        return Evidence(snapshot, inspection, ceilings, texts)


def _every_item(fetch: Callable[..., Json], options: Mapping[str, Any]) -> Iterator[Json]:
    options = {"limit": MAX_LIMIT, **options}
    while True:
        page = fetch(**options)
        yield from page["items"]
        if not (cursor := page["next_cursor"]):
            return
        options["cursor"] = cursor
