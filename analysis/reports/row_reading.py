"""Reading rows from traces. This passes over every event of every run, so it builds no timeline."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from ...kernel.recording.vocabulary import ROUTE_NAMES
from ...kernel.usage import MODEL_CAPABILITY, ModelCall, read_usage
from ..queries.options import not_one_of
from ..queries.pages import Json
from ..store.labels import short_fingerprint
from ..store.scalars import text_at, text_or_none
from ..store.traces.capture import Trace, contents
from ..store.traces.events import RunSummary
from ..store.traces.queries import ends
from .chains import WAITING
from .costs import ModelCost, calls_cost, run_cost
from .endings import read_ending
from .rows import ROW_TYPES, CallRow, ProgramRow, Row, RowRun, RunRow, TurnRow, row_runs
from .timeline import GOOD_STATUSES

if TYPE_CHECKING:
    from ..evidence import Evidence

_OPEN = "open"
_UNFINISHED = (_OPEN, WAITING, "interrupted")
# Half of an agent's events are calls of the Kernel's routes, which give no row. A line that begins just as we
# write those is passed over undecoded. Any other spelling is decoded, and then left out.
_ROUTE_EVENT = (
    r'\{"data":\{"capability_id":"[-\w]++",(?:"duration_ms":\d++,)?"environment":"workflow",'
    rf'"name":"(?:{"|".join(sorted(ROUTE_NAMES))})"'
)
_later_lines = re.compile(rf"\n(?!{_ROUTE_EVENT})([^\n{{]*+\{{.*+)".encode()).findall


class _Span:
    """A call or a program. `data` is that of its stop, or of its start while it has none."""

    __slots__ = ("at", "data", "id", "ms", "program", "status", "turn")

    def __init__(self, identifier: str | None, at: str, data: Json, turn: int, program: str | None) -> None:
        self.id = identifier
        self.at = at
        self.data = data
        self.turn = turn
        self.program = program
        self.status: str | None = _OPEN
        self.ms: int | None = None


class _Spans(NamedTuple):
    """Those of one trace, in the order in which they began."""

    run: RunSummary
    calls: list[_Span]
    programs: list[_Span]
    turns: list[_Span]


def read_rows(evidence: "Evidence", kind: str, runs: list[RunSummary]) -> list[Any]:
    """`runs` are pieces of work."""
    if kind not in ROW_TYPES:
        raise not_one_of("the kind of row", kind, ROW_TYPES)
    if kind == "runs":
        return [_run_row(evidence, run, owner) for run, owner in zip(runs, row_runs(evidence, runs))]
    (rows,) = read_kinds(evidence, [kind], runs)
    return rows


def read_kinds(evidence: "Evidence", kinds: Sequence[str], runs: list[RunSummary]) -> list[list[Any]]:
    """The calls, programs or turns of these runs, from one reading of their traces."""
    chains = [evidence.chains.up_to(run) for run in runs]
    traces = [evidence.trace(link.run_id) for chain in chains for link in chain]
    spans = map(_read_spans, traces, contents(traces))
    tables: dict[str, list[Row]] = {kind: [] for kind in kinds}
    for owner, chain in zip(row_runs(evidence, runs), chains):
        links = list(islice(spans, len(chain)))
        for kind, rows in tables.items():
            rows += _BUILDERS[kind](owner, links)
    return list(tables.values())


def _read_spans(trace: Trace, content: bytes) -> _Spans:
    spans = _Spans(trace.run, [], [], [])
    running: dict[tuple[bool, str | None], _Span] = {}
    under_way: dict[str | None, str | None] = {}  # the ID of each mission's program
    # The trace was admitted, so it needs no more checking, and its first event is `run-started`.
    for event in orjson.loads(b"[%b]" % b",".join(_later_lines(content))):
        kind = event["type"]
        data = event["data"]
        is_call = kind in ("capability-started", "capability-stopped")
        if is_call:
            name = data.get("name")
            if type(name) is str and name in ROUTE_NAMES:
                continue
            identifier = text_or_none(data.get("capability_id"))
            group = spans.turns if name == MODEL_CAPABILITY else spans.calls
        elif kind in ("evaluation-started", "evaluation-stopped") and "mission_name" in data:
            identifier = under_way[data["mission_name"]] = data["evaluation_id"]
            group = spans.programs
        else:
            continue
        is_stop = kind.endswith("stopped")
        span = running.pop((is_call, identifier), None) if is_stop else None
        if span is None:  # a start, or a stop whose start was dropped
            program = under_way.get(data.get("mission_name"))
            span = _Span(identifier, event["timestamp"], data, len(spans.turns), program)
            group.append(span)
        if is_stop:
            lasted = data.get("duration_ms")
            span.data = data
            span.status = text_or_none(data.get("status"))
            span.ms = lasted if type(lasted) is int else None
        else:
            running[is_call, identifier] = span
    return spans


def _run_row(evidence: "Evidence", run: RunSummary, owner: RowRun) -> RunRow:
    error = None
    if owner.status not in ("ok", WAITING, _OPEN):
        _, stopped = ends(evidence.trace(run.run_id))
        error = read_ending(stopped["data"]).name or "error"
    at = run.started.rstrip(".") + "Z"
    return RunRow(owner, at, owner.status, error, run.duration_ms, run_cost(run))


def _call_rows(owner: RowRun, chain: list[_Spans]) -> list[CallRow]:
    return [
        CallRow(
            run=owner,
            at=span.at,
            name=text_or_none(span.data.get("name")),
            status=span.status,
            error=_call_error(span),
            ms=span.ms,
            mission=span.data.get("mission_name"),
            program=span.program,
            id=span.id,
            recorded_in=link.run.run_id,
        )
        for link in chain
        for span in link.calls
        if "recalled" not in span.data
    ]


def _call_error(span: _Span) -> str | None:
    if span.status != "error":
        return None
    for key in ("reason", "kind"):
        if word := text_at(span.data, key):
            return word
        if mark := text_at(span.data, f"{key}_fingerprint"):
            return short_fingerprint(mark)
    return "error"


def _program_rows(owner: RowRun, chain: list[_Spans]) -> list[ProgramRow]:
    """A continuation evaluates every program again. Each counts where it first came to an end."""
    rows: dict[int, ProgramRow] = {}
    for link in chain:
        for position, span in enumerate(link.programs):
            if position not in rows or rows[position].outcome in _UNFINISHED:
                has_failed = span.status not in (*GOOD_STATUSES, _OPEN)
                rows[position] = ProgramRow(
                    run=owner,
                    at=span.at,
                    turn=span.turn or None,
                    outcome=span.status,
                    error=(text_at(span.data, "reason") or span.status) if has_failed else None,
                    ms=span.ms,
                    mission=span.data["mission_name"],
                    id=span.id,
                    recorded_in=link.run.run_id,
                )
    return list(rows.values())


def _turn_rows(owner: RowRun, chain: list[_Spans]) -> list[TurnRow]:
    programs: dict[int | None, list[ProgramRow]] = {}
    for program in _program_rows(owner, chain):
        programs.setdefault(program.turn, []).append(program)
    rows = []
    for link in chain:
        models = {call.alias: call.model for call in link.run.total.model_calls}
        for span in link.turns:
            if "recalled" in span.data:
                continue
            alias = text_at(span.data, "alias")
            model = models.get(alias or "")
            usage = read_usage(span.data.get("usage"))
            was_sent = span.data.get("usage_observation") != "not_expected"
            cost = calls_cost([ModelCall(alias or "", "", model, span.status != "error", usage, was_sent)])
            turn = span.turn + 1
            written = programs.get(turn, []) if span.status == "ok" else []
            row = TurnRow(
                run=owner,
                at=span.at,
                turn=turn,
                model=ModelCost(model, alias, cost).name,
                status=span.status,
                error=_call_error(span),
                ms=span.ms,
                cost=cost,
                id=span.id,
                recorded_in=link.run.run_id,
                programs=len(written),
                outcome=written[-1].outcome if written else None,
                program_error=written[-1].error if written else None,
            )
            rows.append(row)
    return rows


_BUILDERS: dict[str, Callable[[RowRun, list[_Spans]], Sequence[Row]]] = {
    "calls": _call_rows,
    "programs": _program_rows,
    "turns": _turn_rows,
}


def with_text(evidence: "Evidence", rows: Sequence[Row]) -> Iterator[Row]:
    """Programs get their source, and turns their reply, where the private records are at hand."""
    for row in rows:
        if isinstance(row, ProgramRow) and evidence.has_records(row.recorded_in):
            items = evidence.items(row.recorded_in, "generated_sources", evaluation_id=row.id)
            yield row._replace(source=text_at(next(items, None), "source"))
        elif isinstance(row, TurnRow) and row.id and evidence.has_records(row.recorded_in):
            items = evidence.items(row.recorded_in, "model_exchanges", capability_id=row.id)
            yield row._replace(text=text_at(next(items, None), "result", "value", "content"))
        else:
            yield row
