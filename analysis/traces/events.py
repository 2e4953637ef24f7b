"""The rules of one run's events, checked in the same pass that counts them.

Pure: events in, a compact `Run` or a `Fault` out. The loop runs once for every event of a directory,
so it is written flat and calls nothing on its common paths.
"""

from functools import lru_cache
from operator import itemgetter
from re import compile as pattern
from sys import intern
from typing import Any, NamedTuple

from ptclisp.codec import decode, encode

from ...kernel.usage import (
    MODEL_CAPABILITY,
    ModelCall,
    model_call,
    resolved_models,
    valid_budget,
    valid_spend,
)
from ..scalars import instant, is_digest, is_text, match_timestamp

SCHEMA_VERSION = 2
Event = dict[str, Any]

_KEYS = ("schema_version", "run_id", "trace_id", "sequence", "timestamp", "type", "data")
_fields = itemgetter("schema_version", "sequence", "timestamp", "type", "data")
_match_type = pattern("[a-z][a-z0-9-]{0,127}").fullmatch
_LIFECYCLE = ("run-started", "run-stopped", "events-dropped")
_SINGLE_MISSION_KEYS = frozenset(
    "mission_" + key
    for key in ("prelude", "inventory_hash", "inventory_bytes", "model_context_hash", "model_context_bytes")
)


class Fault(Exception):
    """A broken rule. `reason` is an isolation reason; `rule` says what is wrong and quotes no value."""

    def __init__(self, reason: str, rule: str, line: int | None = None) -> None:
        super().__init__(reason, rule, line)
        self.reason, self.rule, self.line = reason, rule, line
        self.event: Any = None

    def __str__(self) -> str:
        return self.rule if self.line is None else f"line {self.line}: {self.rule}"


class Tally(NamedTuple):
    """The counts of a run, or of the events of one of its missions."""

    events: int
    errors: int
    evaluations: int
    capability_calls: int
    model_calls: tuple[ModelCall, ...]


class Run(NamedTuple):
    """What filters and counters need of a run. All else is read from its events when asked for."""

    started: str
    run_id: str
    trace_id: str
    status: str | None
    bundle: str | None
    name: str | None
    model: str | None
    provider: str | None
    tags: tuple[tuple[str, str], ...]
    total: Tally
    missions: tuple[tuple[str, Tally], ...]
    workflow_calls: int
    llm_calls: int
    truncated: bool


def check_run(events: list[Event]) -> Run:
    """Check the events that share one run ID and trace ID."""
    evaluations: dict[str, tuple[Any, Any] | None] = {}  # environment and parent; None once stopped
    missions: dict[str, list[Any]] = {}  # the fields of a Tally
    stops: list[tuple[Event, list[Any] | None]] = []
    last = errors = started = calls = workflow_calls = llm_calls = 0
    truncated, stop, event = False, None, events[0]
    try:
        for event in events:
            try:
                version, sequence, timestamp, kind, data = _fields(event)
                sound = version == 2 and type(version) is int and len(event) == 7 and type(data) is dict
                sound = sound and match_timestamp(timestamp)
            except (KeyError, TypeError):
                raise envelope_fault(event) from None
            if not sound:
                raise envelope_fault(event)
            if type(sequence) is not int or sequence <= last:
                raise Fault("sequence_conflict", "sequence must be a positive integer that rises")
            if stop is not None:
                raise Fault("lifecycle_conflict", "no event may follow run-stopped")
            if (kind == "run-started") is (last > 0):
                raise Fault("lifecycle_conflict", "run-started must come first, and only once")
            last = sequence

            environment = data.get("environment")
            mission = None
            if environment == "mission":
                name = data.get("mission_name")
                mission = missions.get(name) if type(name) is str else None
                if mission is None:
                    if not is_text(name):
                        raise _malformed("a mission's event needs a mission_name of 1 to 256 bytes")
                    mission = missions[intern(name)] = [0, 0, 0, 0, ()]
                if kind in _LIFECYCLE:
                    raise _malformed("a lifecycle event cannot belong to a mission")
                mission[0] += 1
            elif "mission_name" in data:
                raise _malformed('mission_name is allowed only beside environment "mission"')

            failed = False
            if kind == "evaluation-started":
                _start_evaluation(data, environment, evaluations)
                started += 1
                if mission:
                    mission[2] += 1
            elif kind == "evaluation-stopped":
                _stop_evaluation(data, environment, evaluations)
                failed = data.get("status") == "error"
            elif "parent_evaluation_id" in data:
                raise Fault("lifecycle_conflict", "only evaluation events may have a parent_evaluation_id")
            elif kind == "capability-started":
                calls += 1
                if mission:
                    mission[3] += 1
                elif environment == "workflow":
                    workflow_calls += 1
                if data.get("name") == MODEL_CAPABILITY:
                    llm_calls += 1
            elif kind == "capability-stopped":
                failed = data.get("status") == "error"
                if data.get("name") == MODEL_CAPABILITY:
                    stops.append((data, mission))
            elif kind == "run-started":
                check_start(data)
            elif kind == "run-stopped":
                check_stop(data)
                stop = data
            elif kind == "limit-exceeded":
                failed = True
            elif kind == "events-dropped":
                truncated = True
            elif type(kind) is not str or not _match_type(kind):
                raise _malformed("type must be a lower-case name of at most 128 characters")
            if failed:
                errors += 1
                if mission:
                    mission[1] += 1
    except Fault as fault:
        fault.event = event
        raise

    first = events[0]
    start, run_id, trace_id = first["data"], first["run_id"], first["trace_id"]
    total = Tally(len(events), errors, started, calls, _model_calls(start, stops) if stops else ())
    return Run(
        instant(first["timestamp"]),
        run_id,
        run_id if trace_id == run_id else trace_id,
        _word(stop and stop.get("outcome")),
        _word((start.get("workflow_prelude") or {}).get("hash")),
        *_labels(start.get("labels")),
        total,
        tuple([(name, Tally(*counts[:4], tuple(counts[4]))) for name, counts in missions.items()]),
        workflow_calls,
        llm_calls,
        truncated,
    )


def envelope_fault(event: Event) -> Fault:
    """Which rule an unsound envelope breaks."""
    version = event.get("schema_version")
    if type(version) is int and version != SCHEMA_VERSION:
        return Fault("unsupported_version", f"only trace schema {SCHEMA_VERSION} can be read")
    if event.keys() != set(_KEYS):
        return _malformed(f"an event has exactly the keys {', '.join(_KEYS)}")
    if type(version) is not int:
        return _malformed("schema_version must be an integer")
    if not (is_text(event["run_id"]) and is_text(event["trace_id"])):
        return _malformed("run_id and trace_id must be strings of 1 to 256 bytes")
    if type(event["data"]) is not dict:
        return _malformed("data must be an object")
    return _malformed("timestamp must be ISO 8601 in UTC, such as 2026-09-01T10:15:06Z")


def check_start(data: Event) -> None:
    missions = data.get("missions")
    if type(missions) is not dict or not _SINGLE_MISSION_KEYS.isdisjoint(data):
        raise _malformed("run-started must describe its missions in the `missions` object alone")
    _check_prelude(data.get("workflow_prelude"))
    for mission in missions.values():
        if type(mission) is not dict:
            raise _malformed("each of run-started's missions must be an object")
        _check_prelude(mission.get("prelude"))


def check_stop(data: Event) -> None:
    usage = data.get("usage")
    if type(usage) is not dict or "llm_budget" not in usage:
        raise _malformed("run-stopped has no usage.llm_budget; `ptc import` converts traces written by 0.13")
    if not valid_budget(usage["llm_budget"]):
        raise _malformed("usage.llm_budget must hold two ledgers, each null or settled")
    if "llm_spend" in usage and not valid_spend(usage["llm_spend"]):
        raise _malformed("usage.llm_spend is in none of its five forms")
    checks = usage.get("subordinate_source_checks", 0)
    if type(checks) is not int or checks < 0:
        raise _malformed("usage.subordinate_source_checks must be a count")
    if "result_hash" in data and not (
        data.get("outcome") == "ok" and is_digest(data["result_hash"], prefixed=True)
    ):
        raise _malformed("result_hash must be a sha256: digest, and only a successful run has one")


def _check_prelude(prelude: Any) -> None:
    if prelude is None:
        return
    try:
        ids, edges, digest = prelude["component_ids"], prelude["dependency_indices"], prelude["hash"]
    except (KeyError, TypeError):
        raise _malformed("a prelude needs component_ids, dependency_indices and hash") from None
    if type(ids) is not list or type(edges) is not list or len(ids) != len(edges):
        raise _malformed("a prelude needs one list of dependency_indices for each of its component_ids")
    if digest is None and not ids:
        return
    if not is_digest(digest, prefixed=False):
        raise _malformed("a prelude's hash must be a bare SHA-256 digest, or null with no components")
    if not all(map(is_text, ids)) or len(set(ids)) != len(ids):
        raise _malformed("a prelude's component_ids must be distinct identifiers")
    for position, indices in enumerate(edges):
        previous = -1
        for index in indices if type(indices) is list else (None,):
            if type(index) is not int or not previous < index < position:
                raise _malformed("dependency_indices must ascend and name only earlier components")
            previous = index


def _start_evaluation(data: Event, environment: Any, evaluations: dict[str, Any]) -> None:
    key, parent = data.get("evaluation_id"), data.get("parent_evaluation_id")
    if not is_text(key):
        raise _malformed("an evaluation needs an evaluation_id of 1 to 256 bytes")
    if key in evaluations:
        raise Fault("lifecycle_conflict", "this evaluation_id was used earlier in the run")
    if parent is not None and (
        environment != "mission" or type(parent) is not str or evaluations.get(parent) != ("workflow", None)
    ):
        raise Fault("lifecycle_conflict", "a parent must be an open workflow evaluation, named by a mission")
    evaluations[key] = environment, parent


def _stop_evaluation(data: Event, environment: Any, evaluations: dict[str, Any]) -> None:
    key, parent = data.get("evaluation_id"), data.get("parent_evaluation_id")
    if not is_text(key):
        raise _malformed("an evaluation needs an evaluation_id of 1 to 256 bytes")
    # The start may have been dropped, but then nothing proves a parent.
    if evaluations.get(key, (environment, None)) != (environment, parent):
        raise Fault("lifecycle_conflict", "an evaluation stops once, with its start's environment and parent")
    evaluations[key] = None


def _model_calls(start: Event, stops: list[tuple[Event, list[Any] | None]]) -> tuple[ModelCall, ...]:
    """The run's routed calls. Those of a mission are added to its tally too."""
    models = _models(encode(start.get("connector_snapshots")))
    calls = []
    for data, mission in stops:
        if call := model_call(data, models):
            calls.append(call)
            if mission:
                mission[4] = mission[4] or []
                mission[4].append(call)
    return tuple(calls)


@lru_cache(maxsize=64)
def _models(snapshots: bytes) -> dict[tuple[str, str], str]:
    """Runs of one project repeat the same snapshots, and proving them takes two hashes each."""
    return resolved_models(decode(snapshots))


def _labels(labels: Any) -> tuple[str | None, str | None, str | None, tuple[tuple[str, str], ...]]:
    if type(labels) is not dict or not labels:
        return None, None, None, ()
    tags = labels.get("tags")
    pairs = (
        [(key, intern(tag)) for key, tag in tags.items() if type(tag) is str] if type(tags) is dict else ()
    )
    return _word(labels.get("name")), _word(labels.get("model")), _word(labels.get("provider")), tuple(pairs)


def _word(value: Any) -> str | None:
    return intern(value) if type(value) is str else None


def _malformed(rule: str) -> Fault:
    return Fault("malformed_event", rule)
