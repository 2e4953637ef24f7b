"""All that the evidence says of one run, gathered from the read model's collections."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..queries.pages import Json
from ..store.scalars import text_at
from ..store.traces.events import RunSummary
from .chains import WAITING
from .failures import RunFailure, read_failure
from .overview import Overview, overview
from .timeline import Step, timeline

if TYPE_CHECKING:
    from ..evidence import Evidence


class Story(NamedTuple):
    """`private` says whether the run has private evidence here. If so, its steps have their records."""

    run: Overview
    steps: list[Step]
    failure: RunFailure | None  # None if it ended well, or waits
    replay_of: str | None
    private: bool
    unsealed: bool  # its records may stop short
    artifact_fault: str | None  # why its artifact was left out
    components: list[Json]
    prints: list[str]
    result: Json | None  # a map with its `value`

    def as_json(self) -> Json:
        """`components`, `prints` and `result` are there only with private evidence."""
        fields = self._asdict() | {
            "run": self.run.as_json(),
            "steps": [step.as_json() for step in self.steps],
            "failure": self.failure.as_json() if self.failure else None,
        }
        if not self.private:
            del fields["components"], fields["prints"], fields["result"]
        return fields


def read_story(evidence: "Evidence", run_id: str, chain: Sequence[RunSummary] | None = None) -> Story:
    """A continuation has the steps of its whole chain. Give the `chain` if this evidence lacks its runs."""
    opened = evidence.open(run_id)
    trace = evidence.trace(run_id)
    run = overview(trace, opened["run"], evidence.chains.up_to(trace.run) if chain is None else chain)
    private = opened["inspection"]["available?"]
    events = list(evidence.items(run_id, "activity"))
    steps = timeline(events)
    if private:
        _attach_records(evidence, run_id, steps)
    return Story(
        run=run._replace(labels=evidence.labels(run_id)),
        steps=steps,
        failure=None
        if run.status in ("ok", WAITING)
        else read_failure(evidence, run, steps, private=private),
        replay_of=text_at(events[0]["data"], "replay_of", "run_id"),
        private=private,
        unsealed=run_id in evidence.unsealed,
        artifact_fault=evidence.why_left_out(run_id),
        components=list(evidence.items(run_id, "prelude_sources")) if private else [],
        prints=read_prints(evidence, run_id) if private else [],
        result={"value": opened["result"]["value"]} if opened["result"]["available?"] else None,
    )


def read_prints(evidence: "Evidence", run_id: str) -> list[str]:
    return [line for item in evidence.items(run_id, "execution_prints") for line in item["prints"]]


def _attach_records(evidence: "Evidence", run_id: str, steps: list[Step]) -> None:
    def by(key: str, collection: str) -> dict[str | None, Json]:
        return {item[key]: item for item in evidence.items(run_id, collection)}

    programs = by("evaluation_id", "generated_sources")
    turns = by("capability_id", "turns")
    calls = by("capability_id", "capability_calls")
    for step in steps:
        if step.kind == "evaluation":
            step.program = programs.get(step.id)
        elif step.is_call and step.id:
            step.turn = turns.get(step.id)
            step.call = calls.get(step.id)
            # Each exchange repeats the conversation so far, so only those that are no turn are read.
            if step.kind == "model" and not (step.turn or step.call):
                step.call = next(evidence.items(run_id, "model_exchanges", capability_id=step.id), None)
            if step.kind == "call" and step.failed:
                for item in evidence.items(run_id, "provider_exchanges", capability_id=step.id):
                    step.server = {"error": _server_error(item.get("response")), "stderr": item.get("stderr")}


def _server_error(response: Any) -> str | None:
    """The message of a JSON-RPC error, or the text of a tool's result that is marked as one."""
    match response:
        case {"result": {"isError": is_error, "content": list(parts)}} if is_error:
            return "\n".join(filter(None, (text_at(part, "text") for part in parts))) or None
    return text_at(response, "error", "message")
