"""The evidence that one viewer was granted, and the few whole answers that it keeps between requests."""

from collections.abc import Callable, Hashable
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ...analysis.errors import EvidenceError
from ...analysis.evidence import Evidence, open_traces
from ...analysis.queries.pages import Json
from ...analysis.reports.lookup import find_run
from ...analysis.reports.overlay import Overlay, overlay
from ...analysis.reports.overview import Overview, overview
from ...analysis.reports.timeline import Step, timeline
from ..progress import reading

Answer = TypeVar("Answer")

MAX_EVENTS = 100_000
_KEPT = {"totals": 32, "run": 4, "comparison": 1}  # the larger an answer, the fewer


class Grant(NamedTuple):
    """Chosen on the command line, and never by the browser. `inspection` is None unless `private`."""

    traces: Path
    inspection: Path | None
    private: bool


class RunView(NamedTuple):
    """`recorded` maps a call's ID to whether its output was kept, and is None with no private evidence."""

    overview: Overview
    collections: list[Json]
    steps: list[Step]
    read_whole: bool
    recorded: dict[str, bool] | None
    overlay: Overlay | None
    fault: str | None  # why its artifact was left out

    @property
    def run(self) -> Json:
        return self.overview.item


class ServedEvidence:
    """`refusal` says why the inspection directory could not be read. The traces are served without it."""

    def __init__(self, grant: Grant) -> None:
        self.grant = grant
        self._answers: dict[str, dict[Hashable, Any]] = {}
        self._capture()

    def reload(self) -> None:
        """If the traces cannot be read now, the earlier capture goes on answering."""
        earlier = self.evidence
        self._capture()
        self._answers.clear()
        earlier.close()

    def _capture(self) -> None:
        traces, inspection, private = self.grant
        evidence = None
        refusal = None
        with reading() as progress:
            if inspection:
                try:
                    evidence = open_traces(traces, inspection=inspection, progress=progress)
                except EvidenceError as error:
                    refusal = EvidenceError(error.code, error.message)  # without the frames that it holds
            evidence = evidence or open_traces(traces, private=private, progress=progress)
        self.evidence: Evidence = evidence
        self.refusal = refusal
        self.captured = datetime.now(UTC)

    def kept(self, kind: str, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        """A capture never changes, so the later pages of one answer repeat no work."""
        answers = self._answers.setdefault(kind, {})
        answers[key] = answer = answers.pop(key) if key in answers else compute()
        if len(answers) > _KEPT[kind]:
            del answers[next(iter(answers))]
        return answer

    def run(self, name: str) -> RunView:
        return self.kept("run", name, lambda: self._run(name))

    def run_id(self, name: str) -> str:
        """`name` is whatever `ptc show` takes: an ID, its start, or `latest`."""
        return find_run(self.evidence, name)

    def _run(self, name: str) -> RunView:
        evidence = self.evidence
        run_id = self.run_id(name)
        opened = evidence.open(run_id)
        events = evidence.items(run_id, "activity")
        steps = timeline(islice(events, MAX_EVENTS))
        whole = next(events, None) is None
        recorded = evidence.recorded_calls(run_id)
        covered = None
        if recorded is not None:
            sealed = run_id not in evidence.unsealed
            covered = overlay(opened["run"], steps, recorded, read_whole=whole, sealed=sealed)
        fault = evidence.why_left_out(run_id)
        run = overview(evidence.trace(run_id), opened["run"])
        return RunView(run, opened["collections"], steps, whole, recorded, covered, fault)
