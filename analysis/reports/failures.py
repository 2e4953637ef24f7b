"""Why a run did not end well: its ending, what failed inside it, and what the private records add."""

from typing import TYPE_CHECKING, NamedTuple

from ...preludes import namespace_of
from ..queries.pages import Json
from ..store.scalars import text_or_none
from .endings import Ending
from .overview import Overview
from .timeline import Step

if TYPE_CHECKING:
    from ..evidence import Evidence


class SourcePlace(NamedTuple):
    """Where in the workflow's own source the error arose."""

    component_id: str
    function: str
    line: int
    column: int
    source: str


class BlamedProgram(NamedTuple):
    """The program that is `proven` to have produced the failure, or else the last one that failed."""

    evaluation_id: str
    mission_name: str | None
    status: str | None
    proven: bool
    source: str
    error: str | None  # the report of its own failure, where that was recorded


class PrivateCause(NamedTuple):
    error: Json | None  # the workflow's item of `execution_errors`
    place: SourcePlace | None
    failed_with: Json | None  # a map with the `value` that was given to `fail`, which may itself be nil
    program: BlamedProgram | None

    def as_json(self) -> Json:
        return {
            "error": self.error,
            "place": self.place._asdict() if self.place else None,
            "failed_with": self.failed_with,
            "program": self.program._asdict() if self.program else None,
        }


class RunFailure(NamedTuple):
    """`ending` is None for an open run, and `private` for one that has no private evidence here."""

    ending: Ending | None
    stopped: Json | None  # the data of `run-stopped`, less its usage and outcome
    failed_steps: list[Step]
    open_steps: list[Step]
    private: PrivateCause | None

    def as_json(self) -> Json:
        """Steps are given by their sequence, and the fields of `private` beside the others."""
        fields = {
            "name": self.ending.name if self.ending else None,
            "ending": self.stopped,
            "failed_steps": [step.sequence for step in self.failed_steps],
            "open_steps": [step.sequence for step in self.open_steps],
        }
        return fields | self.private.as_json() if self.private else fields


def read_failure(evidence: "Evidence", run: Overview, steps: list[Step], *, private: bool) -> RunFailure:
    """With `private`, the evidence has this run's private records. A run that ended well may be asked too."""
    stopped = None
    if run.item["complete"]:
        stopped = {key: value for key, value in steps[-1].data.items() if key not in ("usage", "outcome")}
    inner = [step for step in steps if step.is_call or step.kind == "limit" or step.mission_name]
    return RunFailure(
        ending=run.ending,
        stopped=stopped,
        failed_steps=[step for step in inner if step.failed],
        open_steps=[step for step in steps if step.is_open],
        private=_private_cause(evidence, run.run_id, steps) if private else None,
    )


def _private_cause(evidence: "Evidence", run_id: str, steps: list[Step]) -> PrivateCause:
    errors = [
        item for item in evidence.items(run_id, "execution_errors") if item["environment"] == "workflow"
    ]
    error = errors[-1] if errors else None
    values = list(evidence.items(run_id, "explicit_failure_values"))
    return PrivateCause(
        error=error,
        place=_place(evidence, run_id, error["details"]) if error else None,
        failed_with={"value": values[-1]["value"]} if values else None,
        program=_blamed(evidence, run_id, error, steps),
    )


def _place(evidence: "Evidence", run_id: str, details: Json) -> SourcePlace | None:
    function = details.get("function")
    line = details.get("line")
    column = details.get("column")
    if type(function) is not str or type(line) is not int or type(column) is not int:
        return None
    namespace, _, _ = function.partition("/")
    for item in evidence.items(run_id, "prelude_sources", environment="workflow"):
        if namespace_of(item["source"]) == namespace:
            return SourcePlace(item["component_id"], function, line, column, item["source"])
    return None


def _blamed(evidence: "Evidence", run_id: str, error: Json | None, steps: list[Step]) -> BlamedProgram | None:
    links = error["relationships"] if error else []
    proven = {
        link["filters"]["evaluation_id"]
        for link in links
        if link["rel"] == "generated_source" and link["state"] == "complete"
    }
    latest_first = [step for step in reversed(steps) if step.is_program]
    suspects = [step for step in latest_first if step.id in proven]
    suspects += [step for step in latest_first if step.failed]
    for step in suspects:
        for item in evidence.items(run_id, "generated_sources", evaluation_id=step.id):
            return BlamedProgram(
                evaluation_id=item["evaluation_id"],
                mission_name=step.mission_name,
                status=step.status,
                proven=step.id in proven,
                source=item["source"],
                error=_own_report(error, step),
            )
    return None


def _own_report(error: Json | None, program: Step) -> str | None:
    last = error["details"].get("last_mission_error") if error else None
    if type(last) is dict and last.get("evaluation_id") == program.id:
        return text_or_none(last.get("report"))
    return None
