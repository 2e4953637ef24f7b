"""A run's state is the fold of its events. What no event states is None, and is named in `unknown_fields`."""

import re
from typing import Any

from .errors import TelemetryError
from .events import ENDINGS, FINISHED, NOTE, SCHEMA, STARTED, Json, is_run_id, moment
from .spending import TOKENS, is_amount, is_count

_START_TEXTS = (
    *("capture", "reconstructed_from", "task", "task_ref", "role", "provider", "model", "model_id"),
    *("model_source", "agent_session_id", "branch", "worktree", "start_commit"),
)
_WANTED = (
    *("provider", "model", "model_id", "agent_session_id", "role", "task", "task_ref", "branch", "worktree"),
    *("start_commit", "finished_at", "outcome", "duration_seconds", *(f"{key}_tokens" for key in TOKENS)),
    *("provider_usd", "estimated_usd", "prompt_digest"),
)
_is_commit = re.compile("[0-9a-fA-F]{7,64}").fullmatch


def fold(events: list[Json]) -> Json:
    run_id, start, finish = _boundaries(events)
    notes = [event for event in events if event.get("kind") == NOTE]
    tokens = _typed(finish, "tokens", dict) or {}
    cost = _typed(finish, "cost", dict) or {}
    tokens = {"cache_write": tokens.get("cache_creation"), **tokens}  # the providers' own name for it
    if not (_typed(cost, "estimate_basis", str) or "").strip():
        cost = cost | {"estimated_usd": None}  # a guess that another writer let through
    prompt = _typed(start, "prompt", dict)
    # A Kernel run is noted when it starts and again when it stops.
    links = {link["run_id"]: link for link in _objects([note.get("kernel_run") for note in notes], "run_id")}
    run = {
        "run_id": run_id,
        "status": finish.get("status", "interrupted"),
        "outcome": _typed(finish, "outcome", str),
        **{key: _typed(start, key, str) for key in _START_TEXTS},
        "started_at": _typed(start, "at", str),
        "finished_at": _typed(finish, "at", str),
        "exit_code": _typed(finish, "exit_code", int),
        "error": _typed(finish, "error", dict),
        **{f"{key}_tokens": tokens[key] if is_count(tokens.get(key)) else None for key in TOKENS},
        **{key: cost[key] if is_amount(cost.get(key)) else None for key in ("provider_usd", "estimated_usd")},
        "estimate_basis": _typed(cost, "estimate_basis", str),
        "prompt": prompt,
        "prompt_digest": _typed(prompt or {}, "digest", str),
        "provider_meta": _provider_meta(start) | _provider_meta(finish),
        "notes": [note["note"] for note in notes if type(note.get("note")) is str],
        "kernel_runs": list(links.values()),
        "ledger_links": [
            link for event in (start, finish) for link in _typed(event, "ledger_links", list) or ()
        ],
        "commits": [each.lower() for each in _typed(finish, "commits", list) or () if _names_commit(each)],
        "artifacts": _objects(_typed(finish, "artifacts", list) or [], "path"),
    }
    run["duration_seconds"] = _duration(run, finish.get("duration_seconds"))
    run["unknown_fields"] = [key for key in _WANTED if run[key] is None]
    return run


def _boundaries(events: list[Json]) -> tuple[str, Json, Json]:
    """The run's id, its start, and its last finish or an empty one."""
    starts = [event for event in events if event.get("kind") == STARTED]
    finish = next((event for event in reversed(events) if event.get("kind") == FINISHED), {})
    ids = {str(event.get("run_id")).lower() for event in events}
    if not events:
        fault = "it holds no event"
    elif len(starts) != 1:
        fault = f"it holds {len(starts)} {STARTED} events" if starts else f"it holds no {STARTED} event"
    elif len(ids) > 1:
        fault = f"its events name {len(ids)} different runs"
    elif not is_run_id(run_id := ids.pop()):
        fault = "its run_id is not a UUID"
    elif any(event.get("schema", SCHEMA) != SCHEMA for event in events):
        fault = f"it is not of schema {SCHEMA}"
    elif finish and finish.get("status") not in ENDINGS:
        fault = f"the status of its last finish is none of {', '.join(ENDINGS)}"
    else:
        return run_id, starts[0], finish
    raise TelemetryError("unfoldable_run", fault)


def _duration(run: Json, measured: Any) -> float | None:
    if is_amount(measured):
        return measured
    began = moment(run["started_at"])
    ended = moment(run["finished_at"])
    # A reconstructed run's instants say when it was written down, not when it ran.
    if began and ended and began <= ended and run["capture"] != "reconstructed":
        return round((ended - began).total_seconds(), 3)
    return None


def _provider_meta(event: Json) -> Json:
    beside = {"remote_session_id": event["remote_session_id"]} if "remote_session_id" in event else {}
    return beside | (_typed(event, "provider_meta", dict) or {})


def _names_commit(value: Any) -> bool:
    return type(value) is str and _is_commit(value) is not None


def _objects(values: list[Any], key: str) -> list[Json]:
    return [value for value in values if type(value) is dict and type(value.get(key)) is str]


def _typed(fields: Json, key: str, kind: type) -> Any:
    value = fields.get(key)
    return value if type(value) is kind else None
