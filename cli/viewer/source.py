"""The evidence that one viewer was granted, read again as it changes, and the answers that it keeps."""

from collections.abc import Callable, Hashable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from ...agents import experiments
from ...analysis.errors import EvidenceError
from ...analysis.evidence import Evidence, open_traces
from ...analysis.locations import Home, Location
from ...analysis.reports.lookup import find_run
from ...analysis.running.home_store import home_store
from ...analysis.running.stores import RunStore
from ...analysis.store.publication.layout import EXPERIMENTS
from ...analysis.store.traces.capture import Progress
from ...kernel import MemorySink
from ..progress import reading
from .watching import Stamps, stamps, unfinished_files

Answer = TypeVar("Answer")

# The larger an answer, the fewer.
_KEPT = {
    "errors": 500,
    "selection": 8,
    "totals": 32,
    "search": 4,
    "experiment": 64,
    "run": 4,
    "comparison": 1,
}
_REST = 4  # times as long as a reading took, so that following leaves the machine to the runs


class Grant(NamedTuple):
    """Chosen on the command line, and never by the browser. `project` is as it was named there.

    A guest is any user of this machine who lacks the token, and is granted only the sanitized traces.
    """

    location: Location
    private: bool
    project: str | None
    is_guest: bool = False

    @property
    def traces(self) -> Path:
        return self.location.traces

    @property
    def inspection(self) -> Path | None:
        return self.location.inspection if self.private else None

    @property
    def labels(self) -> Path | None:
        return None if self.is_guest else self.location.labels

    @property
    def home(self) -> Home | None:
        """Where the journals and the experiments are."""
        return None if self.is_guest else self.location.home


class ServedEvidence:
    """`refusal` says why the inspection directory could not be read. The traces are served without it.

    `trouble` says why the traces could not be read again. The earlier reading goes on answering.
    """

    def __init__(self, grant: Grant) -> None:
        self.grant = grant
        self.evidence = open_traces(MemorySink())
        self.experiments: list[Path] = []
        self.refusal: EvidenceError | None = None
        self.trouble: str | None = None
        self._answers: dict[str, dict[Hashable, Any]] = {}
        self._unfinished: list[Path] = []
        self._stamps: Stamps = {}
        self._rests_until = 0.0
        with reading() as progress:
            self._capture(progress)

    @property
    def version(self) -> str:
        """A page that was made under another version may be out of date."""
        return f"{self.captured.timestamp()}{'-stale' if self.trouble else ''}"

    @property
    def private_traces_left_out(self) -> int:
        return self.evidence.runs(limit=1).get("excluded_private_trace_files", 0)

    @cached_property
    def journals(self) -> RunStore | None:
        home = self.grant.home
        return home_store(home) if home else None

    def follow(self) -> None:
        """Read the evidence again, if it has changed."""
        began = monotonic()
        if began < self._rests_until or stamps(self._watched()) == self._stamps:
            return
        try:
            self._capture()
        except EvidenceError as error:
            if error.code != "source_changed":  # which a later try gets past
                self.trouble = error.message
        ended = monotonic()
        self._rests_until = ended + _REST * (ended - began)

    def reload(self) -> None:
        """Read it again whatever the directories say, since a file that is edited in place leaves no sign."""
        self._capture()
        self._answers.clear()

    def kept(self, kind: str, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        """The `key` names all that the answer depends on, so that the answer may outlive a reading."""
        answers = self._answers.setdefault(kind, {})
        answer = answers.pop(key) if key in answers else compute()
        answers[key] = answer
        if len(answers) > _KEPT[kind]:
            del answers[next(iter(answers))]
        return answer

    def run_id(self, name: str) -> str:
        """`name` is whatever `ptc show` takes: an ID, its start, or `latest`."""
        try:
            return find_run(self.evidence, name)
        except EvidenceError as error:
            if error.code == "not_found" and self.private_traces_left_out:
                hint = "Private traces are left out: start the viewer with --private to read them."
                raise EvidenceError(error.code, f"{error.message} {hint}") from None
            raise

    def way_to_records(self) -> str:
        """What to do about a run that has no private records here."""
        location = self.grant.location
        if self.grant.inspection:
            return "No inspection artifact was recorded; `ptc run --inspect` records one."
        if location.inspection:
            return "To see the recorded ones, start the viewer with `--private`."
        if location.home:
            return "To record them, set `artifacts.inspection` in the project. Then give `--private`."
        return "If they were recorded, start the viewer with `--inspection DIR`."

    def _watched(self) -> list[Path]:
        grant = self.grant
        home = grant.home
        folders = [grant.traces, grant.inspection, grant.labels, home and home.root / EXPERIMENTS]
        return [*filter(None, folders), *self.experiments, *self._unfinished]

    def _capture(self, progress: Progress | None = None) -> None:
        # Taken first, so that a change during the reading leads to another.
        before = stamps(self._watched())
        earlier = self.evidence
        self.evidence = self._open(progress)
        earlier.close()
        home = self.grant.home
        has_experiments = home and (home.root / EXPERIMENTS).is_dir()  # their reader is slow to import
        self.experiments = experiments.experiment_files(home.root) if home and has_experiments else []
        self.captured = datetime.now(UTC)
        self.trouble = None
        self._unfinished = list(unfinished_files(self.evidence, self.grant.traces, self.grant.inspection))
        self._stamps = {path: before.get(path) for path in self._watched()}
        for kind in ("selection", "totals"):
            self._answers.pop(kind, None)

    def _open(self, progress: Progress | None) -> Evidence:
        location = self.grant.location
        labels = self.grant.labels
        if location.home and not location.traces.exists():  # its first run will make the directory
            self.refusal = None
            return open_traces(MemorySink())
        inspection = self.grant.inspection
        refusal = None
        if inspection and (location.named or inspection.exists()):
            try:
                evidence = open_traces(
                    location.traces,
                    inspection=inspection,
                    labels=labels,
                    progress=progress,
                    earlier=self.evidence,
                )
            except EvidenceError as error:
                if error.code == "source_changed" and self._stamps:
                    raise
                refusal = EvidenceError(error.code, error.message)  # without the frames that it holds
            else:
                self.refusal = None
                return evidence
        evidence = open_traces(location.traces, labels=labels, private=self.grant.private, progress=progress)
        self.refusal = refusal
        return evidence
