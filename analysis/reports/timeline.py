"""A run's events as steps: each start joined to its stop, and placed under the evaluation that made it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ...kernel.recording.vocabulary import ROUTE_NAMES
from ...kernel.usage import MODEL_CAPABILITY
from ..queries.pages import Json
from ..store.scalars import duration_ms, text_or_none
from .chains import WAITING
from .endings import read_ending

Kind = Literal["evaluation", "model", "call", "annotation", "limit", "dropped", "end", "event", "agent"]

GOOD_STATUSES = ("ok", "continued", "returned", WAITING)
_ID_KEYS = {"evaluation": "evaluation_id", "capability": "capability_id"}
# Each event that stands alone: its kind of step, and the key that names it.
_MOMENTS: dict[str, tuple[Kind, str | None]] = {
    "workflow-annotation": ("annotation", "annotation_type"),
    "limit-exceeded": ("limit", "reason"),
    "events-dropped": ("dropped", None),
    "run-stopped": ("end", None),
}
_CAUSE_KEYS = ("kind", "reason", "failure_kind", "limit", "limit_value", "limit_ms")
_RECORDS = ("program", "turn", "call", "server")


@dataclass(slots=True, eq=False)
class Step:
    """An evaluation or a call from its start to its stop, or one other event."""

    kind: Kind  # `event` for a type that is not known; only an outline has an `agent`
    id: str | None  # of the evaluation or the call
    name: str  # the environment, mission, capability or type
    mission_name: str | None
    sequence: int
    start_ms: int
    status: str | None  # as recorded; `open` for a start with no stop; None where there is none to record
    failed: bool
    data: Json  # the event's, with a stop's laid over its start's
    parent: str | None = None  # the ID of the evaluation around it
    depth: int = 0
    stop_sequence: int | None = None
    duration_ms: int | None = None
    routine: bool = False  # one of the Kernel's own routes, which succeeded

    # Its private records, which only a story attaches.
    program: Json | None = None  # a generated source
    turn: Json | None = None
    call: Json | None = None  # a capability call, or a model exchange that is no turn
    server: Json | None = None  # the `error` and `stderr` of the MCP server that failed the call

    @property
    def is_call(self) -> bool:
        return self.kind in ("call", "model")

    @property
    def is_program(self) -> bool:
        return self.kind == "evaluation" and self.mission_name is not None

    @property
    def is_open(self) -> bool:
        return self.status == "open"

    @property
    def reason(self) -> Any:
        """For the end of a run, the name of its failure."""
        return read_ending(self.data).name if self.kind == "end" else self.data.get("reason")

    @property
    def cause(self) -> list[Any]:
        """What the trace says of why it failed, from the broad to the particular."""
        if self.status == WAITING:
            return []
        if self.kind == "end":
            ending = read_ending(self.data)
            said = [ending.name, *map(ending.facts.get, _CAUSE_KEYS)]
        else:
            said = map(self.data.get, _CAUSE_KEYS)
        return [word for word in said if word is not None]

    @property
    def note(self) -> Any:
        """What an annotation says. A trace counts an agent's turns from 0, and people count them from 1."""
        said = self.data.get("data")
        if self.name != "agent-action" or type(said) is not dict:
            return said
        return said | {key: said[key] + 1 for key in ("turn", "phase_turn") if type(said.get(key)) is int}

    def as_json(self) -> Json:
        """Every field, but for the private records that it does not have."""
        fields = {name: getattr(self, name) for name in self.__slots__}
        return {name: value for name, value in fields.items() if value is not None or name not in _RECORDS}


def timeline(events: Iterable[Json]) -> list[Step]:
    """The steps of one run's `activity`, in the order in which they began."""
    steps: list[Step] = []
    running: dict[tuple[str, str | None], Step] = {}  # started and not stopped, by sort and ID
    nesting = _Nesting()
    began = None
    for event in events:
        began = began or event["timestamp"]
        if event["type"] == "run-started":
            continue
        span, _, edge = event["type"].rpartition("-")
        if span not in _ID_KEYS or edge not in ("started", "stopped"):
            steps.append(nesting.place(_moment(event, began)))
            continue
        identifier = text_or_none(event["data"].get(_ID_KEYS[span]))
        step = running.pop((span, identifier), None) if edge == "stopped" else None
        if step is None:  # a start, or a stop whose start was dropped
            step = nesting.place(_span(event, span, identifier, began))
            steps.append(step)
        if edge == "started":
            running[span, identifier] = step
        else:
            _stop(step, event, began)
            nesting.leave(step)
    if steps and steps[-1].kind == "end" and steps[-1].status == WAITING:
        _mark_waiting(steps)
    return steps


def _mark_waiting(steps: list[Step]) -> None:
    """A trace gives the workflow, and the routes that it was inside, an error for having stopped to wait."""
    for step in steps:
        is_workflow = step.kind == "evaluation" and step.mission_name is None
        is_closed_route = step.name in ROUTE_NAMES and step.data.get("reason") == "run_closed"
        if step.failed and (is_workflow or is_closed_route):
            step.status = WAITING
            step.failed = False


def amid_parallel_calls(steps: list[Step]) -> set[int]:
    """The sequences of the steps inside an evaluation of which two calls were under way at once."""
    busy_until: dict[str, int] = {}
    racing = set()
    for step in steps:
        if step.is_call and step.parent:
            until = busy_until.get(step.parent, 0)
            if step.sequence < until:
                racing.add(step.parent)
            busy_until[step.parent] = max(until, step.stop_sequence or 0)
    inside = [step for step in steps if step.parent in racing]
    racing |= {step.id for step in inside if step.kind == "evaluation" and step.id}
    return {step.sequence for step in steps if step.parent in racing}


class _Nesting:
    """Finds the evaluation around each step.

    Only an evaluation names its parent. Any other event names just its mission, which runs one program at
    a time, so it belongs to the one that is under way there, or else to the workflow.
    """

    def __init__(self) -> None:
        self._evaluations: dict[str | None, Step] = {}
        self._under_way: dict[str | None, Step] = {}  # by mission; None is the workflow

    def place(self, step: Step) -> Step:
        parent = None
        if step.kind == "evaluation":
            parent = self._evaluations.get(text_or_none(step.data.get("parent_evaluation_id")))
            self._evaluations[step.id] = step
            self._under_way[step.mission_name] = step
        elif step.kind not in ("end", "dropped"):
            parent = self._under_way.get(step.mission_name) or self._under_way.get(None)
        if parent and parent.id:
            step.parent = parent.id
            step.depth = parent.depth + 1
        return step

    def leave(self, step: Step) -> None:
        if self._under_way.get(step.mission_name) is step:
            del self._under_way[step.mission_name]


def _span(event: Json, span: str, identifier: str | None, began: str) -> Step:
    data = event["data"]
    if span == "evaluation":
        name = text_or_none(data.get("mission_name")) or text_or_none(data.get("environment"))
        return _step(event, began, "evaluation", identifier, name, "open")
    name = text_or_none(data.get("name"))
    return _step(event, began, "model" if name == MODEL_CAPABILITY else "call", identifier, name, "open")


def _moment(event: Json, began: str) -> Step:
    data = event["data"]
    kind, name_key = _MOMENTS.get(event["type"], ("event", None))
    name = text_or_none(data.get(name_key)) if name_key else None
    status = text_or_none(data.get("outcome")) if kind == "end" else None
    if kind == "end" and data.get("reason") == "approval_required":
        status = WAITING
    return _step(event, began, kind, None, name, status)


def _step(
    event: Json, began: str, kind: Kind, identifier: str | None, name: str | None, status: str | None
) -> Step:
    return Step(
        kind=kind,
        id=identifier,
        name=name or event["type"],
        mission_name=text_or_none(event["data"].get("mission_name")),
        sequence=event["sequence"],
        start_ms=duration_ms(began, event["timestamp"]),
        status=status,
        failed=kind == "limit" or (kind == "end" and status not in ("ok", WAITING)),
        data=event["data"],
    )


def _stop(step: Step, event: Json, began: str) -> None:
    data = event["data"]
    lasted = data.get("duration_ms")
    if type(lasted) is not int or lasted < 0:
        lasted = max(0, duration_ms(began, event["timestamp"]) - step.start_ms)
    step.stop_sequence = event["sequence"]
    step.duration_ms = lasted
    step.status = text_or_none(data.get("status"))
    step.failed = step.status is not None and step.status not in GOOD_STATUSES
    step.routine = step.status == "ok" and step.kind == "call" and step.name in ROUTE_NAMES
    step.data = step.data | data
