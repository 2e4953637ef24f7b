"""`runs`, `open`, `read` and `counters` over one capture of a registry, paged as traces are.

Prompt text is never read, so the answers are as public as the records.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..analysis.errors import EvidenceError
from ..analysis.queries.index import Index, remembering
from ..analysis.queries.options import PAGING, PRIVATE_TEXT_BYTES, checked, not_one_of
from ..analysis.queries.pages import Query, fit
from ..analysis.store.ceilings import OPERATOR, PROFILE
from ..analysis.store.scalars import instant
from .events import CAPTURES, FINISHED, NOTE, OUTCOMES, STARTED, STATUSES, Json, moment
from .records import Record, distinct, read_directory, read_record
from .spending import DOLLARS, TOKENS

DEFAULT_LIMIT = 20
_EXACT = (
    *("run_id", "status", "outcome", "capture", "role", "provider", "model", "task_ref", "branch"),
    *("worktree", "agent_session_id", "prompt_digest"),
)
RUN_FILTERS = (*_EXACT, "commit", "artifact", "kernel_run_id", "from", "to")
RUNS_OPTIONS = (*RUN_FILTERS, "view", *PAGING)
CHOICES = {"status": STATUSES, "outcome": OUTCOMES, "capture": CAPTURES, "kind": (STARTED, NOTE, FINISHED)}

_SUMMARY = ("run_id", "started_at", "status", "outcome", "capture", "duration_seconds", "model", "task")
_GROUPS = ("status", "outcome", "capture", "provider", "model")
_SUMS = ("duration_seconds", *(f"{key}_tokens" for key in TOKENS), *DOLLARS)


class RegistryCollection(NamedTuple):
    filters: tuple[str, ...]
    order: str
    items: Callable[[Record], list[Json]]


def _activity(record: Record) -> list[Json]:
    events = [{**event, "sequence": number} for number, event in enumerate(record.events, 1)]
    for event in events:
        if type(event.get("artifacts")) is list:  # one event could otherwise outgrow any page
            event["artifact_count"] = len(event.pop("artifacts"))
    return events


def _notes(record: Record) -> list[Json]:
    notes = (event for event in record.events if event.get("kind") == NOTE and type(event.get("note")) is str)
    return [{"at": event.get("at"), "note": event["note"]} for event in notes]


COLLECTIONS = {
    "activity": RegistryCollection(("kind",), "sequence_asc", _activity),
    "notes": RegistryCollection((), "sequence_asc", _notes),
    "commits": RegistryCollection(
        (), "newest_first", lambda record: [{"commit": each} for each in record.run["commits"]]
    ),
    "artifacts": RegistryCollection(("path", "sha256"), "path_asc", lambda record: record.run["artifacts"]),
    "kernel_runs": RegistryCollection((), "sequence_asc", lambda record: record.run["kernel_runs"]),
}


class RegistrySnapshot:
    """The registry as it was at one moment. Queries take a map of options."""

    def __init__(self, directory: Path) -> None:
        digest = hashlib.sha256()
        records = []
        size = 0
        self._contents: dict[str, bytes | OSError] = {}
        for name, content in read_directory(directory):
            seen = content if isinstance(content, bytes) else b""
            digest.update(f"{name!a} {len(seen)}\n".encode() + seen)
            size += len(seen)
            OPERATOR.check("files", len(records) + 1)
            OPERATOR.check("trace_bytes", size)
            # Keep the bytes, and decode a run's events again when they are asked for.
            self._contents[name] = content
            records.append(read_record(name, content)._replace(events=[]))
        self.identity = f"sha256:{digest.hexdigest()}"
        self.file_count = len(records)
        self.damaged = sum(record.damaged for record in records)
        self._by_id = {record.run["run_id"]: record for record in distinct(records)}
        self._faults = {
            record.name.removesuffix(".jsonl"): record.fault for record in records if record.fault
        }
        self._started = {run_id: _instant(record.run["started_at"]) for run_id, record in self._by_id.items()}
        newest = sorted(self._by_id, key=lambda run_id: (self._started[run_id], run_id), reverse=True)
        self._runs = [self._by_id[run_id].run for run_id in newest]
        self._matching = remembering(Index(self._runs, _run_values))
        self._select = lru_cache(maxsize=8)(self._selection)
        self._items = lru_cache(maxsize=8)(self._collection)

    @property
    def run_count(self) -> int:
        return len(self._runs)

    def runs(self, options: Json) -> Json:
        given = _checked(options, RUNS_OPTIONS)
        item = _full if given.pop("view", None) == "full" else _summary
        query = Query(self.identity, "runs", given, DEFAULT_LIMIT)
        selection = self._select(frozenset(query.filters.items()))
        return query.page(
            selection, lambda runs: map(item, runs), PROFILE.result_bytes, [self._source_keys()]
        )

    def open(self, options: Json) -> Json:
        run = self._find(options).run
        collections = [
            {
                **{"name": name, "authority": "public", "available?": True, "order": collection.order},
                "filters": list(collection.filters),
                "item_count": len(self._items(run["run_id"], name)),
            }
            for name, collection in COLLECTIONS.items()
        ]
        answer = {"run": _full(run) | {"snapshot_hash": self.identity}, "collections": collections}
        return fit([answer], PROFILE.result_bytes)

    def read(self, options: Json) -> Json:
        run_id = self._find(options).run["run_id"]
        name = options.get("collection")
        if name not in COLLECTIONS:
            raise not_one_of("collection", name, COLLECTIONS)
        given = {key: value for key, value in options.items() if key not in ("run_id", "collection")}
        given = _checked(given, (*COLLECTIONS[name].filters, *PAGING))
        query = Query(self.identity, [name, run_id], given, DEFAULT_LIMIT)
        items = self._items(run_id, name)
        for key, value in query.filters.items():
            items = [item for item in items if item.get(key) == value]
        return query.page(items, iter, PROFILE.result_bytes, [{"snapshot_hash": self.identity}])

    def counters(self, options: Json) -> Json:
        runs = self._select(frozenset(_checked(options, RUN_FILTERS).items()))
        counts: Json = {"runs": len(runs)}
        counts |= {name: sum(len(run[name]) for run in runs) for name in COLLECTIONS if name != "activity"}
        for key in _GROUPS:
            counts[f"runs_by_{key}"] = dict(Counter(run[key] for run in runs if run[key] is not None))
        for key in _SUMS:
            # A sum says how many runs it covers, so that a part is never taken for the whole.
            amounts = [run[key] for run in runs if run[key] is not None]
            total = round(sum(amounts), 6) if amounts else None
            counts[key] = {
                "total": total,
                "known_runs": len(amounts),
                "unknown_runs": len(runs) - len(amounts),
            }
        return fit([counts | self._source_keys()], PROFILE.result_bytes)

    def _source_keys(self) -> Json:
        return {"snapshot_hash": self.identity, **({"damaged_files": self.damaged} if self.damaged else {})}

    def _find(self, options: Json) -> Record:
        run_id = checked({"run_id": options.get("run_id")}, ["run_id"], 256)["run_id"].lower()
        if run_id in self._by_id:
            return self._by_id[run_id]
        if run_id in self._faults:
            raise EvidenceError("run_isolated", f"the run's record does not fold: {self._faults[run_id]}.")
        raise EvidenceError("not_found", "no such run is in this registry; list the runs to see their IDs.")

    def _selection(self, conditions: frozenset[tuple[str, Any]]) -> list[Json]:
        filters = dict(conditions)
        low = filters.pop("from", None)
        high = filters.pop("to", None)
        commit = filters.pop("commit", "").lower()
        runs = [self._runs[at] for at in self._matching(frozenset(filters.items()))]
        if commit:  # either side may be abbreviated
            runs = [
                run for run in runs if any(commit.startswith(each[: len(commit)]) for each in run["commits"])
            ]
        if low or high:
            runs = [
                run
                for run in runs
                if (at := self._started[run["run_id"]]) and (low or at) <= at <= (high or at)
            ]
        return runs

    def _collection(self, run_id: str, name: str) -> list[Json]:
        record = self._by_id[run_id]
        if name in ("activity", "notes"):
            record = read_record(record.name, self._contents[record.name])
        return COLLECTIONS[name].items(record)


def _checked(options: Json, keys: Sequence[str]) -> Json:
    given = checked(options, keys, PRIVATE_TEXT_BYTES)
    for key in given.keys() & CHOICES.keys():
        if given[key] not in CHOICES[key]:
            raise not_one_of(key, given[key], CHOICES[key])
    return given


def _run_values(run: Json, key: str) -> Iterable[Any]:
    if key == "artifact":
        return {artifact["path"] for artifact in run["artifacts"]}
    return [link["run_id"] for link in run["kernel_runs"]] if key == "kernel_run_id" else [run[key]]


def _instant(text: str | None) -> str:
    """Comparable with `from` and `to`. Empty if unknown."""
    at = moment(text)
    return instant(at.isoformat()) if at else ""


def _summary(run: Json) -> Json:
    return {key: run[key] for key in _SUMMARY}


def _full(run: Json) -> Json:
    """The folded run, with a count in place of each list that `read` pages."""
    counts = {f"{key[:-1]}_count": len(run[key]) for key in COLLECTIONS if key in run}
    return {key: value for key, value in run.items() if key not in COLLECTIONS} | counts
