"""What the pages about one run share. It is read once, and again only when that run's evidence changes."""

from collections.abc import Hashable
from itertools import islice
from typing import NamedTuple

from ...analysis.evidence import Evidence
from ...analysis.queries.pages import Json
from ...analysis.reports.chains import WAITING
from ...analysis.reports.failures import RunFailure, read_failure
from ...analysis.reports.outline import outline
from ...analysis.reports.overlay import Overlay, overlay
from ...analysis.reports.overview import Overview, work_overview
from ...analysis.reports.timeline import Step, timeline
from .conversation import Dialogue, dialogue
from .source import ServedEvidence

MAX_EVENTS = 100_000


class RunView(NamedTuple):
    """`recorded` maps a call's ID to whether its output was kept, and is None with no private evidence."""

    key: Hashable  # another view has it only if it is of the same evidence
    overview: Overview
    collections: list[Json]
    steps: list[Step]  # as an outline
    programs: dict[str | None, Step]  # by ID
    read_whole: bool
    recorded: dict[str, bool] | None
    overlay: Overlay | None
    fault: str | None  # why its artifact was left out
    failure: RunFailure | None
    dialogue: Dialogue

    @property
    def run(self) -> Json:
        return self.overview.item


def run_view(source: ServedEvidence, name: str) -> RunView:
    evidence = source.evidence
    run_id = source.run_id(name)
    opened = evidence.open(run_id)
    run = work_overview(evidence, run_id, opened["run"])
    records = opened["inspection"]
    key = (
        evidence.trace(run_id).digest,
        records.get("record_count"),
        records.get("sealed?"),
        evidence.why_left_out(run_id),
    )
    view = source.kept("run", key, lambda: _read(evidence, key, run, opened["collections"]))
    return view._replace(overview=run)


def _read(evidence: Evidence, key: Hashable, run: Overview, collections: list[Json]) -> RunView:
    run_id = run.run_id
    events = evidence.items(run_id, "activity")
    steps = timeline(islice(events, MAX_EVENTS))
    whole = next(events, None) is None
    recorded = evidence.recorded_calls(run_id)
    covered = None
    turns = []
    if recorded is not None:
        sealed = run_id not in evidence.unsealed
        covered = overlay(run.item, steps, recorded, read_whole=whole, sealed=sealed)
        turns = list(evidence.items(run_id, "turns"))
    failure = None
    if run.status not in ("ok", "open", WAITING):
        failure = read_failure(evidence, run, steps, private=recorded is not None)
    return RunView(
        key=key,
        overview=run,
        collections=collections,
        steps=outline(steps, turns),
        programs={step.id: step for step in steps if step.is_program},
        read_whole=whole,
        recorded=recorded,
        overlay=covered,
        fault=evidence.why_left_out(run_id),
        failure=failure,
        dialogue=dialogue(turns),
    )
