"""The public queries of a trace snapshot: runs, one run's metadata and activity, and counters."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

from ptclisp.codec import decode

from ....kernel.usage import summarize
from ...errors import EvidenceError
from ...queries.index import Index, remembering
from ...queries.options import with_fingerprints
from ...queries.pages import Json, Query, fit
from ..scalars import duration_ms
from .capture import Snapshot, Trace
from .events import SCHEMA_VERSION, Event, RunSummary
from .isolation import Isolation
from .reading import event_lines

DEFAULT_LIMIT = 20
_SUMMARY = (
    "run_id",
    "status",
    "duration_ms",
    "llm_calls",
    "evaluations",
    "terminal_reason",
    "complete",
    "truncated",
)


class TraceQueries:
    """Options arrive checked. Each answer is built afresh, so a caller may change it."""

    def __init__(self, snapshot: Snapshot, ceiling: int) -> None:
        self.snapshot = snapshot
        self._ceiling = ceiling
        self.isolation = Isolation(snapshot.isolated)
        # By the run, and not by its content, which would be read and hashed again for every page.
        self._activity = lru_cache(maxsize=4)(self._read_activity)

    @cached_property
    def by_id(self) -> dict[str, Trace]:
        return {trace.run.run_id: trace for trace in self.snapshot.traces}

    def find(self, run_id: str) -> Trace:
        if trace := self.by_id.get(run_id):
            return trace
        if run_id in self.isolation.run_ids:
            files = next(each.files for each in self.isolation.components if run_id in each.run_ids)
            name, displayable, faults = next(file for file in files if file.faults)
            cause = f"{name}: {faults[0]}" if displayable else faults[0]
            raise EvidenceError("run_isolated", f"the run is isolated by damaged trace evidence ({cause}).")
        raise EvidenceError("not_found", "no such run is in this evidence; list the runs to see their IDs.")

    def runs(self, options: Json) -> Json:
        full = options.pop("view", None) == "full"
        query = Query(self.snapshot.identity, "runs", with_fingerprints(options), DEFAULT_LIMIT)
        newest_first = _Reversed(self._select(query.filters))
        page = query.page(
            newest_first,
            lambda positions: (run_item(self._oldest_first[at]) for at in positions),
            self._ceiling,
            self._source_keys(),
        )
        if not full:  # after fitting, so that both views page alike
            page["items"] = [{key: item[key] for key in _SUMMARY} for item in page["items"]]
        return page

    def summaries(self, filters: Json) -> list[RunSummary]:
        """`labels` is a set of pairs of fingerprints."""
        labels = filters.pop("labels", None)
        runs = [self._oldest_first[at].run for at in reversed(self._select(with_fingerprints(filters)))]
        return [run for run in runs if labels.issubset(run.user_labels)] if labels else runs

    def activity(self, trace: Trace, options: Json) -> Json:
        query = Query(self.snapshot.identity, ["activity", trace.run.run_id], options, DEFAULT_LIMIT)
        activity = self._activity(trace.run.run_id)
        return query.page(
            activity.select(frozenset(query.filters.items())),
            lambda positions: (decode(activity.lines[at]) for at in positions),
            self._ceiling,
            [{"snapshot_hash": self.snapshot.identity}],
        )

    def counters(self, options: Json) -> Json:
        mission = options.pop("mission_name", None)
        if options:
            runs = [self._oldest_first[at].run for at in self._select(with_fingerprints(options))]
        else:
            runs = [trace.run for trace in self.snapshot.traces]
        missions = [(name, tally) for run in runs for name, tally in run.missions if mission in (None, name)]
        tallies = [run.total for run in runs] if mission is None else [tally for _, tally in missions]
        evaluations: Counter[str] = Counter()
        for name, tally in missions:
            evaluations[name] += tally.evaluations
        counts = {
            "events": sum(tally.events for tally in tallies),
            "runs": len(tallies),
            "errors": sum(tally.errors for tally in tallies),
            "evaluations": sum(tally.evaluations for tally in tallies),
            "evaluations_by_mission": dict(sorted((+evaluations).items())),
            "workflow_capability_calls": sum(run.workflow_calls for run in runs) if mission is None else 0,
            "mission_capability_calls": sum(tally.capability_calls for _, tally in missions),
            **summarize(chain.from_iterable(tally.model_calls for tally in tallies)),
        }
        return fit((counts | keys for keys in self._source_keys()), self._ceiling)

    def _read_activity(self, run_id: str) -> "_Activity":
        return _Activity(self.by_id[run_id].content)

    def _source_keys(self) -> Iterator[Json]:
        keys = {"snapshot_hash": self.snapshot.identity, **self.snapshot.excluded}
        if not self.snapshot.isolated:
            return iter([keys])
        return (keys | {"isolation": form} for form in self.isolation.forms())

    @cached_property
    def _oldest_first(self) -> list[Trace]:
        return sorted(self.snapshot.traces, key=attrgetter("run.started", "run.run_id"))

    @cached_property
    def _matching(self) -> Callable[[frozenset[Any]], Sequence[int]]:
        return remembering(Index(self._oldest_first, _run_values))

    def _select(self, filters: Json) -> Sequence[int]:
        exact = [(key, value) for key, value in filters.items() if key not in ("tags", "from", "to")]
        found = self._matching(frozenset(exact + [("tags", tag) for tag in filters.get("tags", {}).items()]))

        def started(position: int) -> str:
            return self._oldest_first[position].run.started

        low = bisect_left(found, filters["from"], key=started) if "from" in filters else 0
        high = bisect_right(found, filters["to"], key=started) if "to" in filters else len(found)
        return found if (low, high) == (0, len(found)) else found[low:high]


class _Reversed(Sequence[Any]):
    """A sequence from its end, without the copy."""

    def __init__(self, forward: Sequence[int]) -> None:
        self._forward = forward

    def __len__(self) -> int:
        return len(self._forward)

    def __getitem__(self, part: Any) -> Any:
        return [self._forward[at] for at in range(len(self._forward))[::-1][part]]


class _Activity:
    """The lines of one run, indexed on the first filter."""

    def __init__(self, content: bytes) -> None:
        self.lines = event_lines(content)
        self.select = remembering(Index(self.lines, _event_values))


def _run_values(trace: Trace, key: str) -> Iterable[Any]:
    run = trace.run
    if key == "status" and run.duration_ms is None:
        return ("open",)
    return run.tags if key == "tags" else (getattr(run, key),)


def _event_values(line: bytes, key: str) -> Iterable[str]:
    data = decode(line)["data"]
    value = data.get("name" if key == "capability" else key)
    if key == "status" and value is None:
        value = data.get("outcome")
    return (value,) if type(value) is str else ()


def terminal_facts(first: Event, last: Event) -> Json:
    """What the first and last events say of a run, for run items and catalog rows alike."""
    complete = last["type"] == "run-stopped"
    stop = last["data"] if complete else {}
    labels = _typed(first["data"], "labels", {})
    return {
        "start_timestamp": first["timestamp"],
        "stop_timestamp": last["timestamp"] if complete else None,
        "duration_ms": duration_ms(first["timestamp"], last["timestamp"]) if complete else None,
        "complete": complete,
        "status": stop.get("outcome"),
        "terminal_reason": stop.get("reason"),
        "result_hash": stop.get("result_hash"),
        "labels": labels,
        "tags": dict(_typed(labels, "tags", {})),
        **{key: labels.get(key) for key in ("name", "model", "provider")},
    }


def ends(trace: Trace) -> tuple[Event, Event]:
    """A run's first and last events, which are the same if it has only one."""
    content = trace.content.removeprefix(b"\xef\xbb\xbf").strip()
    first, _, _ = content.partition(b"\n")
    return decode(first), decode(content[content.rfind(b"\n") + 1 :])


def run_item(trace: Trace) -> Json:
    """The full metadata of a run."""
    run = trace.run
    first, last = ends(trace)
    start = first["data"]
    usage = last["data"]["usage"] if last["type"] == "run-stopped" else {}
    no_prelude = {"component_ids": [], "dependency_indices": [], "hash": None}
    return {
        "run_id": run.run_id,
        "trace_id": run.trace_id,
        **terminal_facts(first, last),
        "truncated": run.truncated,
        "evaluations": run.total.evaluations,
        "subordinate_evaluations": sum(tally.evaluations for _, tally in run.missions),
        "subordinate_source_checks": usage.get("subordinate_source_checks", 0),
        "workflow_capability_calls": run.workflow_calls,
        "mission_capability_calls": sum(tally.capability_calls for _, tally in run.missions),
        "llm_calls": run.llm_calls,
        "llm_budget": usage.get("llm_budget"),
        "llm_spend": usage.get("llm_spend"),
        "error_count": run.total.errors,
        "workflow_prelude": _typed(start, "workflow_prelude", no_prelude),
        "missions": dict(sorted(start["missions"].items())),
        "installation_config_digests": _typed(start, "installation_config_digests", {}),
        "component_overrides": _typed(start, "component_overrides", []),
        "connector_snapshots": _typed(start, "connector_snapshots", []),
        "session_profile": start.get("session_profile"),
        "positions": [first["sequence"]],
        "schema_version": SCHEMA_VERSION,
        "source": "private" if trace.private else "sanitized",
    }


def _typed(data: Json, key: str, default: Any) -> Any:
    return data[key] if type(data.get(key)) is type(default) else default
