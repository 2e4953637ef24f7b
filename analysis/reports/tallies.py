"""Rows counted in groups: how many, how many failed and since when, how long they took, what they cost."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.hints import did_you_mean

from ...kernel.recording.vocabulary import TAGS, label_fingerprint
from ..queries.options import invalid, not_one_of
from ..queries.pages import Json
from ..store.traces.events import RunSummary
from .chains import STATUSES, WAITING
from .costs import Cost, summed
from .history import percentile
from .row_reading import read_rows, with_text
from .rows import LABEL_PREFIX, PERIODS, ROW_TYPES, Row, RunRow, TurnRow, cost_columns, label_column

if TYPE_CHECKING:
    from ..evidence import Evidence

Column = Callable[[Row], Any]

_OUTCOMES = (
    *("continued", "returned", "failed", "evaluation_error", WAITING, "interrupted", "open"),
    *("timeout", "memory_exceeded", "history_exceeded", "result_exceeded", "limit_exceeded"),
)
_CALL_STATUSES = ("ok", "error", "open")
_NUMBERS = ("ms", "turn", "programs")
_DAY = r"\d{4}-\d\d-\d\d"
_PERIOD_FORMS = {
    "hour": (_DAY + r"T(?:[01]\d|2[0-3]):00", "an hour in UTC, such as 2026-09-07T14:00"),
    "day": (_DAY, "a date, such as 2026-09-07"),
    "week": (_DAY, "the date of a Monday, such as 2026-09-07"),
}
# No group is made of these: they are nested, or private and so not read for a tally.
_UNGROUPED = ("run", "cost", "source", "text")


class RowGroup(NamedTuple):
    """The rows that share a `key`. Times are of those that ended. Only runs and turns have a `cost`."""

    key: Json
    size: int
    failed: int
    first_failed: str | None
    last_failed: str | None
    median_ms: int | None
    p95_ms: int | None
    cost: Cost | None

    @property
    def failure_rate(self) -> float | None:
        return round(self.failed / self.size, 4) if self.size else None

    def as_json(self) -> Json:
        figures = {
            "count": self.size,
            "failed": self.failed,
            "failure_rate": self.failure_rate,
            "first_failed": self.first_failed,
            "last_failed": self.last_failed,
            "median_ms": self.median_ms,
            "p95_ms": self.p95_ms,
        }
        return self.key | figures | (cost_columns(self.cost) if self.cost else {})


def rows_where(
    evidence: "Evidence", kind: str, runs: list[RunSummary], where: Mapping[str, Any], private: bool = False
) -> list[Any]:
    """The rows of these runs whose columns have the values of `where`."""
    if not isinstance(where, Mapping):
        raise invalid('where is a map of columns to values, such as "name": "lookup".')
    conditions = {_column(evidence, kind, name): value for name, value in where.items()}
    for name, value in where.items():
        _require_possible(evidence, kind, name, value)
    rows = read_rows(evidence, kind, runs)
    for column, value in conditions.items():
        rows = [row for row in rows if column(row) == value]
    return list(with_text(evidence, rows)) if private else rows


def tally(
    evidence: "Evidence", kind: str, runs: list[RunSummary], by: Sequence[str], where: Mapping[str, Any]
) -> list[RowGroup]:
    """In order of their keys if a period is among them, and otherwise with the most failures first."""
    columns = [_column(evidence, kind, name) for name in by]
    rows = rows_where(evidence, kind, runs, where)
    keys = zip(*(map(column, rows) for column in columns)) if columns else [()] * len(rows)
    members: defaultdict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for key, row in zip(keys, rows):
        members[key].append(row)
    ordered = sorted(members, key=lambda key: [(value is None, value) for value in key])
    groups = [group_of(dict(zip(by, key)), members[key]) for key in ordered]
    if set(PERIODS).isdisjoint(by):
        groups.sort(key=lambda group: (-group.failed, -group.size))
    return groups


def group_of(key: Json, rows: Sequence[Row]) -> RowGroup:
    failures = [row.at[:19] + "Z" for row in rows if row.error]
    durations = sorted([row.ms for row in rows if row.ms is not None])
    costs = [row.cost for row in rows if isinstance(row, RunRow | TurnRow)]
    cost = summed(costs) if costs else None
    # A run's own sum counts the calls whose events were dropped, which have no rows.
    if cost and any(isinstance(row, TurnRow) and row.run.truncated for row in rows):
        cost = cost.at_least()
    return RowGroup(
        key=key,
        size=len(rows),
        failed=len(failures),
        first_failed=min(failures, default=None),
        last_failed=max(failures, default=None),
        median_ms=percentile(durations, 50),
        p95_ms=percentile(durations, 95),
        cost=cost,
    )


@lru_cache(maxsize=1_024)
def _monday(day: str) -> str:
    found = date.fromisoformat(day)
    return (found - timedelta(days=found.weekday())).isoformat()


_COMMON_COLUMNS: dict[str, Column] = {
    "run_id": attrgetter("run.run_id"),
    "run_status": attrgetter("run.status"),
    "hour": lambda row: row.at[:13] + ":00",
    "day": lambda row: row.at[:10],
    "week": lambda row: _monday(row.at[:10]),
}


def _column(evidence: "Evidence", kind: str, name: str) -> Column:
    if kind not in ROW_TYPES:
        raise not_one_of("the kind of row", kind, ROW_TYPES)
    if type(name) is not str:
        raise invalid('a column is named by a string, such as "day".')
    own = [field for field in ROW_TYPES[kind]._fields if field not in _UNGROUPED]
    if name in own:
        return attrgetter(name)
    if name in _COMMON_COLUMNS:
        return _COMMON_COLUMNS[name]
    if name in TAGS:
        evidence.label_texts.learn_key(name)  # a label may stand in for the tag
    elif name != "run_name":
        name = _label_column(evidence, name, [*own, *_COMMON_COLUMNS, "run_name", *TAGS])
    return lambda row: row.run.columns.get(name)


def _label_column(evidence: "Evidence", name: str, others: list[str]) -> str:
    """A name that no run here has is refused, since it is more likely a slip than a label to come."""
    key = name.removeprefix(LABEL_PREFIX)
    runs = evidence.summaries()
    holders = {mark: run for run in runs for mark, _ in run.user_labels}
    if label_fingerprint(key) in holders or not runs:
        evidence.label_texts.learn_key(key)
        return label_column(key)
    if any(name == tag for run in runs for tag, _ in run.tags):
        return name
    names = [*others, *(label_column(evidence.label_texts.text(run, mark)) for mark, run in holders.items())]
    names = list(dict.fromkeys(names))  # a label may have a tag's name
    hint = did_you_mean(name[:64], names)
    raise invalid(f"no column or label is called {name[:64]!r}.{hint} There are: {', '.join(names[:64])}.")


def _require_possible(evidence: "Evidence", kind: str, name: str, value: Any) -> None:
    choices = {
        "status": STATUSES if kind == "runs" else _CALL_STATUSES,
        "run_status": STATUSES,
        "outcome": _OUTCOMES,
    }
    if value is None:
        return
    if name in choices and value not in choices[name]:
        raise not_one_of(name, value, choices[name])
    if name in _NUMBERS:
        if type(value) not in (int, float):
            raise invalid(f"{name} is a number, so no row has this.")
    elif type(value) is not str:
        raise invalid(f"{name} is text, so no row has this. Put the value in quotes.")
    if name in PERIODS:
        _require_period(name, value)
    if name in TAGS:
        as_label = (label_fingerprint(name), label_fingerprint(name, value))
        if not any(as_label in run.user_labels for run in evidence.summaries()):
            evidence.summaries(tags={name: value})  # which refuses it


def _require_period(name: str, value: str) -> None:
    pattern, example = _PERIOD_FORMS[name]
    with suppress(ValueError):
        day = value[:10]
        if re.fullmatch(pattern, value) and (_monday(day) == day or name != "week"):
            return
    raise invalid(f"{name} is {example}, so no row has this.")
