"""The rules of one run's events, checked in the same pass that counts them.

Pure: events in, a compact `RunSummary` or a `BrokenRule` out. The loop runs once for every event of a
directory, so it is written flat and calls nothing on its common paths.
"""

from functools import lru_cache
from operator import itemgetter
from re import compile as pattern
from sys import intern
from typing import Any, NamedTuple

import orjson

from ptclisp.codec import decode, encode

from ....kernel.usage import (
    MODEL_CAPABILITY,
    ModelCall,
    model_call,
    resolved_models,
    valid_budget,
    valid_spend,
)
from ..scalars import duration_ms, instant, is_digest, is_text, match_timestamp, text_at

SCHEMA_VERSION = 2
Event = dict[str, Any]

_KEYS = ("schema_version", "run_id", "trace_id", "sequence", "timestamp", "type", "data")
_fields = itemgetter(*_KEYS)
_match_type = pattern("[a-z][a-z0-9-]{0,127}").fullmatch
_LIFECYCLE = ("run-started", "run-stopped", "events-dropped")
_SINGLE_MISSION_KEYS = frozenset(
    "mission_" + key
    for key in ("prelude", "inventory_hash", "inventory_bytes", "model_context_hash", "model_context_bytes")
)


class BrokenRule(Exception):
    """A broken rule. `reason` is an isolation reason; `rule` says what is wrong and quotes no value."""

    def __init__(self, reason: str, rule: str, line: int | None = None) -> None:
        super().__init__(reason, rule, line)
        self.reason = reason
        self.rule = rule
        self.line = line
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


class RunSummary(NamedTuple):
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
    duration_ms: int | None  # None while it is open
    spend_state: str | None
    # The sums of `llm_spend`. Each is 0 if that state has none.
    input_tokens: int
    output_tokens: int
    microunits: int
    resumed_from: str | None
    waits: bool  # it stopped at a call that needs a decision
    user_labels: tuple[tuple[str, str], ...]  # the fingerprints of each key and value


class _MissionCounts:
    """A `Tally` while it is being counted."""

    __slots__ = Tally._fields

    def __init__(self) -> None:
        self.events = 0
        self.errors = 0
        self.evaluations = 0
        self.capability_calls = 0
        self.model_calls: list[ModelCall] = []

    def tally(self) -> Tally:
        return Tally(
            self.events, self.errors, self.evaluations, self.capability_calls, tuple(self.model_calls)
        )


class _Start(NamedTuple):
    """What `run-started` says: a `RunSummary`'s fields from `bundle` to `tags`, and the attested models."""

    fields: tuple[Any, ...]
    models: dict[tuple[str, str], str]
    resumed_from: str | None = None
    user_labels: tuple[tuple[str, str], ...] = ()


_NO_START = _Start((), {})


def check_run(events: list[Event]) -> RunSummary:
    """Check the events of one run. They must all have the IDs of the first."""
    evaluations: dict[str, tuple[Any, Any] | None] = {}  # environment and parent; None once stopped
    missions: dict[str, _MissionCounts] = {}
    model_calls: list[ModelCall] = []
    last = errors = started = calls = workflow_calls = llm_calls = 0
    truncated = False
    start = _NO_START
    stop = None
    first = event = events[0]
    run_id = first.get("run_id")
    trace_id = first.get("trace_id")
    try:
        if not (is_text(run_id) and is_text(trace_id)):
            raise _envelope_fault(first)
        for event in events:
            try:
                version, run, trace, sequence, timestamp, kind, data = _fields(event)
                if not (
                    version == 2
                    and type(version) is int
                    and len(event) == 7
                    and type(data) is dict
                    and run == run_id
                    and trace == trace_id
                    and match_timestamp(timestamp)
                ):
                    raise _envelope_fault(event)
            except (KeyError, TypeError):
                raise _envelope_fault(event) from None
            if type(sequence) is not int or sequence <= last:
                raise BrokenRule("sequence_conflict", "sequence must be a positive integer that rises")
            if stop is not None or not (last or kind == "run-started"):
                raise BrokenRule("lifecycle_conflict", "events must lie between run-started and run-stopped")
            last = sequence

            environment = data.get("environment")
            mission = None
            if environment == "mission":
                name = data.get("mission_name")
                mission = missions.get(name) if type(name) is str else None
                if mission is None:
                    if not is_text(name):
                        raise _malformed("a mission's event needs a mission_name of 1 to 256 bytes")
                    mission = missions[intern(name)] = _MissionCounts()
                if kind in _LIFECYCLE:
                    raise _malformed("a lifecycle event cannot belong to a mission")
                mission.events += 1
            elif "mission_name" in data:
                raise _malformed('mission_name is allowed only beside environment "mission"')

            if "parent_evaluation_id" in data and kind not in ("evaluation-started", "evaluation-stopped"):
                raise BrokenRule(
                    "lifecycle_conflict", "only evaluation events may have a parent_evaluation_id"
                )
            if kind == "capability-started":
                calls += 1
                if mission:
                    mission.capability_calls += 1
                elif environment == "workflow":
                    workflow_calls += 1
                if data.get("name") == MODEL_CAPABILITY:
                    llm_calls += 1
                continue
            if kind == "capability-stopped":
                call = model_call(data, start.models) if data.get("name") == MODEL_CAPABILITY else None
                if call:
                    model_calls.append(call)
                    if mission:
                        mission.model_calls.append(call)
            elif kind == "evaluation-started":
                _start_evaluation(data, environment, evaluations)
                started += 1
                if mission:
                    mission.evaluations += 1
                continue
            elif kind == "evaluation-stopped":
                _stop_evaluation(data, environment, evaluations)
            elif kind != "limit-exceeded":
                if kind == "run-started":
                    if event is not first:
                        raise BrokenRule("lifecycle_conflict", "a run starts only once")
                    start = _read_start(data)
                elif kind == "run-stopped":
                    _check_stop(data)
                    stop = data
                elif kind == "events-dropped":
                    truncated = True
                elif kind != "workflow-annotation" and not (type(kind) is str and _match_type(kind)):
                    raise _malformed("type must be a lower-case name of at most 128 characters")
                continue
            if data.get("status") == "error" or kind == "limit-exceeded":
                errors += 1
                if mission:
                    mission.errors += 1
    except BrokenRule as fault:
        fault.event = event
        raise

    spend = stop["usage"].get("llm_spend", {}) if stop else {}
    return RunSummary._make(
        (
            instant(first["timestamp"]),
            run_id,
            run_id if trace_id == run_id else trace_id,
            _word(stop and stop.get("outcome")),
            *start.fields,
            Tally._make((len(events), errors, started, calls, tuple(model_calls))),
            tuple([(name, counts.tally()) for name, counts in missions.items()]),
            workflow_calls,
            llm_calls,
            truncated,
            duration_ms(first["timestamp"], event["timestamp"]) if stop else None,
            _word(spend.get("state")),
            spend.get("input", 0),
            spend.get("output", 0),
            spend["total_cost"]["microunits"] if "total_cost" in spend else 0,
            start.resumed_from,
            stop is not None and stop.get("reason") == "approval_required",
            start.user_labels,
        )
    )


def _envelope_fault(event: Event) -> BrokenRule:
    """Which rule an unsound envelope breaks."""
    version = event.get("schema_version")
    if type(version) is int and version != SCHEMA_VERSION:
        return BrokenRule("unsupported_version", f"only trace schema {SCHEMA_VERSION} can be read")
    if event.keys() != set(_KEYS):
        return _malformed(f"an event has exactly the keys {', '.join(_KEYS)}")
    if type(version) is not int:
        return _malformed("schema_version must be an integer")
    if not (is_text(event["run_id"]) and is_text(event["trace_id"])):
        return _malformed("run_id and trace_id must be strings of 1 to 256 bytes")
    if type(event["data"]) is not dict:
        return _malformed("data must be an object")
    return _malformed("timestamp must be ISO 8601 in UTC, such as 2026-09-01T10:15:06Z")


def _read_start(data: Event) -> _Start:
    marks = data.get("user_labels")
    if marks is not None:  # they differ between runs that start alike
        data = {key: value for key, value in data.items() if key != "user_labels"}
    try:
        start = _read_start_text(orjson.dumps(data))
    except TypeError:  # an integer beyond 64 bits
        start = _read_start_text(encode(data))
    if type(marks) is not dict:
        return start
    pairs = [(intern(key), intern(value)) for key, value in marks.items() if type(value) is str]
    return start._replace(user_labels=tuple(pairs))


@lru_cache(maxsize=64)
def _read_start_text(text: bytes) -> _Start:
    """The runs of a project start alike, so each way of starting is proved once and its strings shared."""
    data = decode(text)
    missions = data.get("missions")
    if type(missions) is not dict or not _SINGLE_MISSION_KEYS.isdisjoint(data):
        raise _malformed("run-started must describe its missions in the `missions` object alone")
    _check_prelude(data.get("workflow_prelude"))
    for mission in missions.values():
        if type(mission) is not dict:
            raise _malformed("each of run-started's missions must be an object")
        _check_prelude(mission.get("prelude"))
    labels = data["labels"] if type(data.get("labels")) is dict else {}
    tags = labels["tags"] if type(labels.get("tags")) is dict else {}
    fields = (
        _word((data.get("workflow_prelude") or {}).get("hash")),
        *(_word(labels.get(key)) for key in ("name", "model", "provider")),
        tuple((key, tag) for key, tag in tags.items() if type(tag) is str),
    )
    models = resolved_models(data.get("connector_snapshots"))
    return _Start(fields, models, text_at(data, "resumed_from", "run_id"))


def _check_stop(data: Event) -> None:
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
        ids = prelude["component_ids"]
        edges = prelude["dependency_indices"]
        digest = prelude["hash"]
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
    key = data.get("evaluation_id")
    parent = data.get("parent_evaluation_id")
    if not is_text(key):
        raise _malformed("an evaluation needs an evaluation_id of 1 to 256 bytes")
    if key in evaluations:
        raise BrokenRule("lifecycle_conflict", "this evaluation_id was used earlier in the run")
    if parent is not None and (
        environment != "mission" or type(parent) is not str or evaluations.get(parent) != ("workflow", None)
    ):
        raise BrokenRule(
            "lifecycle_conflict", "a parent must be an open workflow evaluation, named by a mission"
        )
    evaluations[key] = environment, parent


def _stop_evaluation(data: Event, environment: Any, evaluations: dict[str, Any]) -> None:
    key = data.get("evaluation_id")
    parent = data.get("parent_evaluation_id")
    if not is_text(key):
        raise _malformed("an evaluation needs an evaluation_id of 1 to 256 bytes")
    # The start may have been dropped, but then nothing proves a parent.
    if evaluations.get(key, (environment, None)) != (environment, parent):
        raise BrokenRule(
            "lifecycle_conflict", "an evaluation stops once, with its start's environment and parent"
        )
    evaluations[key] = None


def _word(value: Any) -> str | None:
    return intern(value) if type(value) is str else None


def _malformed(rule: str) -> BrokenRule:
    return BrokenRule("malformed_event", rule)
