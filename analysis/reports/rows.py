"""Many runs as flat rows: one for each run, tool call, program or model turn.

A resumed chain is one run. Its later traces show the earlier steps again, and each is counted once.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..queries.pages import Json
from ..store.traces.events import RunSummary
from .chains import status_of
from .costs import Cost

if TYPE_CHECKING:
    from ..evidence import Evidence


class RowRun(NamedTuple):
    """The run of a row. `columns` are its name, tags and labels. If `truncated`, it may have lost rows."""

    run_id: str
    status: str | None
    truncated: bool
    columns: Mapping[str, str | None]


class RunRow(NamedTuple):
    """`error` is the name of its failure."""

    run: RowRun
    at: str
    status: str | None
    error: str | None
    ms: int | None
    cost: Cost


class CallRow(NamedTuple):
    """A call of a tool. `id` and `program` are IDs in the trace of the run that it is `recorded_in`."""

    run: RowRun
    at: str
    name: str | None
    status: str | None
    error: str | None
    ms: int | None
    mission: str | None
    program: str | None
    id: str | None
    recorded_in: str


class ProgramRow(NamedTuple):
    """A program in a mission. `turn` is the last model turn before it, and `source` is private."""

    run: RowRun
    at: str
    turn: int | None
    outcome: str | None
    error: str | None
    ms: int | None
    mission: str | None
    id: str | None
    recorded_in: str
    source: str | None = None


class TurnRow(NamedTuple):
    """A call of a model, with how the last of the `programs` that followed it ended. `text` is private."""

    run: RowRun
    at: str
    turn: int
    model: str
    status: str | None
    error: str | None
    ms: int | None
    cost: Cost
    id: str | None
    recorded_in: str
    programs: int = 0
    outcome: str | None = None
    program_error: str | None = None
    text: str | None = None


Row = RunRow | CallRow | ProgramRow | TurnRow
ROW_TYPES: dict[str, type[Row]] = {"runs": RunRow, "calls": CallRow, "programs": ProgramRow, "turns": TurnRow}
RUN_COLUMNS = ("run_id", "run_status", "run_name")
PERIODS = ("hour", "day", "week")
_COST_COLUMNS = ("input", "output", "cost", "microusd", "known_microusd")
# Those of a tally, which may stand beside a label's.
_FIGURES = ("count", "failed", "failure_rate", "first_failed", "last_failed", "median_ms", "p95_ms", "bar")
_TAKEN = {*RUN_COLUMNS, *PERIODS, *_COST_COLUMNS, *_FIGURES}
_TAKEN |= {"started", "cause", "llm_calls", "runs", "turns", "median", "p95"}  # in listings
_TAKEN.update(*(row_type._fields for row_type in ROW_TYPES.values()))
LABEL_PREFIX = "label."


def label_column(key: str) -> str:
    """A label's column has its key for a name, unless that would hide any but a tag's."""
    return LABEL_PREFIX + key if key in _TAKEN or key.startswith(LABEL_PREFIX) else key


def row_runs(evidence: "Evidence", runs: list[RunSummary]) -> Iterator[RowRun]:
    shared: dict[tuple[Any, ...], dict[str, str | None]] = {}
    for run in runs:
        marks = (run.name, run.tags, run.user_labels)
        if marks not in shared:
            plain = evidence.label_texts.of(run)
            labels = {label_column(key): value for key, value in plain.labels.items()}
            shared[marks] = {**dict(run.tags), **labels, "run_name": plain.name}
        yield RowRun(run.run_id, status_of(run), run.truncated, shared[marks])


def cost_columns(cost: Cost) -> Json:
    """A sum that is not known is None. `cost` and `known_microusd` are then lower bounds."""
    return {
        "input": cost.input_tokens.value,
        "output": cost.output_tokens.value,
        "cost": cost.text,
        "microusd": cost.microusd.value,
        "known_microusd": cost.microusd.known,
    }


def column_names(row_type: type[Row]) -> list[str]:
    """Those that every row of this type has."""
    own = [name for name in row_type._fields if name not in ("run", "cost")]
    return [*RUN_COLUMNS, "day", *own, *(_COST_COLUMNS if "cost" in row_type._fields else ())]


def flat(row: Row) -> Json:
    """The row as JSON with nothing nested."""
    own = row._asdict()
    del own["run"]
    if "cost" in own:
        own |= cost_columns(own.pop("cost"))
    run = row.run
    return {**run.columns, "run_id": run.run_id, "run_status": run.status, "day": row.at[:10], **own}
