"""Prove an artifact's records against the canonical trace of the same run."""

from typing import Any, NamedTuple

from ....kernel.usage import MODEL_CAPABILITY
from ...errors import EvidenceError
from ..traces.events import Event
from .ledger import Ledger


class Claim(NamedTuple):
    """What one record says of the call or evaluation whose ID is `key`."""

    sequence: int
    key: str
    mission: str | None
    fields: dict[str, Any]


class Facts:
    """What a trace says that private records are held against. A mission name of None is the workflow."""

    def __init__(self, events: list[Event]) -> None:
        start = events[0]["data"]
        last = events[-1]
        self.stop: Event | None = last["data"] if last["type"] == "run-stopped" else None
        self.preludes: dict[str | None, Any] = {
            None: start.get("workflow_prelude"),
            **{name: mission.get("prelude") for name, mission in start["missions"].items()},
        }
        self.started: dict[str, dict[str, Event]] = {"capability": {}, "evaluation": {}}
        self.stopped: dict[str, dict[str, Event]] = {"capability": {}, "evaluation": {}}
        self.repeated_call = False
        markers = []
        for event in events:
            subject, _, edge = event["type"].partition("-")
            key = event["data"].get(subject + "_id")
            if subject in self.started and edge in ("started", "stopped") and type(key) is str:
                table = (self.started if edge == "started" else self.stopped)[subject]
                self.repeated_call |= edge == "started" and key in table
                table[key] = event["data"]
            elif event["type"] == "events-dropped":
                markers.append(event)
        self.complete = self.stop is not None and not markers
        self.dropped: dict[str, Any] = {}
        if self.stop and len(markers) == 1 and markers[0] is events[-2]:
            counts = markers[0]["data"].get("counts")
            if type(counts) is dict and counts == self.stop["usage"].get("events_dropped"):
                self.dropped = counts

    def model_calls(self) -> set[str]:
        return {
            key
            for key, data in self.started["capability"].items()
            if data.get("name") == MODEL_CAPABILITY and data.get("environment") == "workflow"
        }

    def dependencies(self, mission: str | None) -> dict[str, list[str]] | None:
        """Each component's direct dependencies. None if the trace has no graph for this environment."""
        if not (prelude := self.preludes.get(mission)):
            return None
        ids = prelude["component_ids"]
        return {
            own: [ids[index] for index in edges] for own, edges in zip(ids, prelude["dependency_indices"])
        }


def correlate(ledger: Ledger, facts: Facts, sealed: bool) -> None:
    """Unsealed records may stop anywhere, and so may their trace. What both do hold must still agree."""
    if facts.repeated_call:
        raise _missing("the trace starts one capability_id twice")
    _prove_preludes(ledger, facts, sealed)
    calls = [
        Claim(call.input_sequence, call.capability_id, call.mission_name, {"name": call.name})
        for call in ledger.calls.values()
    ]
    sources = [
        Claim(
            each.sequence,
            each.evaluation_id,
            each.mission_name,
            {"source_hash": each.source_hash, "source_bytes": each.source_bytes},
        )
        for each in ledger.programs.values()
    ]
    notes = [
        Claim(note.sequence, note.evaluation_id, note.mission_name, {})
        for table in ledger.notes.values()
        for note in table.values()
    ]
    trace_is_cut = not sealed and facts.stop is None
    for subject, claims in (("capability", calls), ("evaluation", [*sources, *notes])):
        if trace_is_cut:
            claims = [claim for claim in claims if claim.key in facts.started[subject]]
        _prove_starts(subject, claims, facts)
    if trace_is_cut:
        return
    if "run-result" in ledger.once and (facts.stop or {}).get("result_hash") != ledger.result_hash:
        raise _missing(
            "the result's hash is not the one on the trace's run-stopped", ledger.once["run-result"]
        )


def _prove_preludes(ledger: Ledger, facts: Facts, sealed: bool) -> None:
    from ptclisp.engine import bundle_hash

    graphs = {mission: facts.dependencies(mission) or {} for mission in facts.preludes}
    for (mission, component), prelude in ledger.preludes.items():
        if component not in graphs.get(mission, ()):
            raise _missing("the trace lists no such component in this environment", prelude.sequence)
    for mission, graph in graphs.items():
        if (digest := (facts.preludes[mission] or {}).get("hash")) is None:
            continue
        if not all((mission, component) in ledger.preludes for component in graph):
            if not sealed:
                continue
            raise _missing("a component that the trace lists has no prelude-source record")
        entries = [(own, ledger.preludes[mission, own].source_hash, needs) for own, needs in graph.items()]
        if bundle_hash(entries) != digest:
            raise _missing("the prelude sources do not give the bundle hash that the trace commits to")
    for program in ledger.programs.values():
        if not all(component in graphs.get(program.mission_name, ()) for _, component in program.calls):
            raise _missing("a prelude call names a component outside its mission", program.analysis)


def _prove_starts(subject: str, claims: list[Claim], facts: Facts) -> None:
    """Each claim agrees with its start event, or the trace proves that enough starts were dropped."""
    lost: dict[str, str | None] = {}
    for sequence, key, mission, fields in claims:
        expected = {"environment": "workflow" if mission is None else "mission", "mission_name": mission}
        if (data := facts.started[subject].get(key)) is not None:
            expected |= fields
        else:
            dropped = facts.dropped.get(f"{subject}-started")
            if lost.setdefault(key, mission) != mission or type(dropped) is not int or dropped < len(lost):
                raise _missing(f"the trace has no {subject}-started for it, nor proof of a drop", sequence)
            data = facts.stopped[subject].get(key, expected)
            expected = expected | {name: value for name, value in fields.items() if name in data}
        for name, value in expected.items():
            if data.get(name) != value:
                raise _missing(f"its {name} differs from that of the trace's {subject}", sequence)


def _missing(rule: str, sequence: int = 0) -> EvidenceError:
    return EvidenceError("inspection_correlation_missing", f"frame {sequence}: {rule}" if sequence else rule)
