"""What `on_event` is told. Each is plain data, so `dataclasses.asdict` makes it ready for JSON."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class TurnStarted:
    """The model is being asked. Turns count from 1, and go on counting when a run is resumed."""

    run_id: str
    turn: int
    kind: Literal["turn_started"] = "turn_started"


@dataclass(frozen=True)
class ModelText:
    """The words of one reply, whether they go with a program or are the answer."""

    run_id: str
    text: str
    kind: Literal["model_text"] = "model_text"


@dataclass(frozen=True)
class ProgramStarted:
    run_id: str
    program: str
    kind: Literal["program_started"] = "program_started"


@dataclass(frozen=True)
class ProgramFinished:
    """`outcome` is `continued`, `returned`, `failed`, `waiting`, `evaluation_error` or a limit's name."""

    run_id: str
    outcome: str
    kind: Literal["program_finished"] = "program_finished"


@dataclass(frozen=True)
class CallStarted:
    """A tool is being called. Calls under `pmap` overlap, and `number` pairs each with its end."""

    run_id: str
    number: int
    name: str
    arguments: dict[str, Any]
    kind: Literal["call_started"] = "call_started"


@dataclass(frozen=True)
class CallFinished:
    """`result` is the tool's value as JSON data. If the call failed, `error` has the reason."""

    run_id: str
    number: int
    name: str
    result: Any
    error: str | None
    kind: Literal["call_finished"] = "call_finished"


AgentEvent = TurnStarted | ModelText | ProgramStarted | ProgramFinished | CallStarted | CallFinished
