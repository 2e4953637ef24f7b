"""The one fold of model usage, behind the run envelope, `llm_spend` and the trace counters.

Everything here reads the `data` of canonical events and is pure. Two rules run through it: what was
not reported is unknown, never zero; and sums saturate at `MAX_COUNT`, saying so.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ptclisp.codec import encode

MAX_COUNT = 2**53 - 1
MODEL_CAPABILITY = "llm-request"
TOKEN_KEYS = ("input", "output", "cache_creation", "cache_read")

_DATA_CLASSES = (["normal"], ["private_inspection"], ["normal", "private_inspection"])
_SNAPSHOT_KEYS = {"provider", "declaration", "acquisition", "acquisition_identity_hash", "snapshot_hash"}
_DECLARATION_KEYS = {
    "name",
    "source",
    "installation_revision",
    "data_class",
    "accepts_data",
    "authorization_mode",
    "config",
}


class ModelCall(NamedTuple):
    """One routed call. `usage` counts cost in microunits; `expected` is false if it was never sent."""

    alias: str
    revision: str
    model: str | None
    ok: bool
    usage: dict[str, int] | None
    expected: bool


def usd(microunits: int) -> dict[str, Any]:
    return {"currency": "USD", "microunits": microunits}


def microunits(cost: Any) -> int | None:
    """A cost object, or a bare number of dollars rounded up. None if it is neither."""
    if type(cost) is dict:
        valid = len(cost) == 2 and cost.get("currency") == "USD" and _count(cost.get("microunits"))
        return cost["microunits"] if valid else None
    if type(cost) not in (int, float) or not 0 <= cost <= MAX_COUNT:
        return None
    from fractions import Fraction

    # Through the shortest decimal, since that is the number the provider wrote.
    amount = math.ceil(Fraction(repr(cost)) * 1_000_000)
    return amount if amount <= MAX_COUNT else None


def read_usage(usage: Any) -> dict[str, int] | None:
    """Reported usage as integers. One bad or unknown field voids the whole report."""
    if type(usage) is not dict:
        return None
    amounts = {}
    for key, value in usage.items():
        if key == "total_cost":
            value = microunits(value)
        elif key not in TOKEN_KEYS:
            return None
        if not _count(value):
            return None
        amounts[key] = value
    return amounts


def model_call(data: Mapping[str, Any], models: Mapping[tuple[str, str], str]) -> ModelCall | None:
    """The call that an `llm-request` stop (or an unanswered start) describes, if it was routed."""
    alias = data.get("alias")
    revision = data.get("installation_revision")
    if type(alias) is not str or type(revision) is not str:
        return None
    return ModelCall(
        alias,
        revision,
        models.get((alias, revision)),
        data.get("status") == "ok",
        read_usage(data.get("usage")),
        data.get("usage_observation") != "not_expected",
    )


def resolved_models(snapshots: Any) -> dict[tuple[str, str], str]:
    """The attested model of each (alias, revision) that has exactly one sound snapshot."""
    found: dict[tuple[str, str], list[str]] = {}
    for snapshot in snapshots if type(snapshots) is list else ():
        if _attests(snapshot):
            route = snapshot["provider"], snapshot["declaration"]["installation_revision"]
            found.setdefault(route, []).append(snapshot["acquisition"]["resolved_model"])
    return {route: models[0] for route, models in found.items() if len(models) == 1}


def summarize(calls: Iterable[ModelCall]) -> dict[str, Any]:
    """`llm_usage`, `llm_usage_by_model` and `unattributed_model_calls` of these calls."""
    by_route: dict[tuple[str, str], list[ModelCall]] = {}
    by_model: dict[str | None, list[ModelCall]] = {}
    for call in calls:
        by_route.setdefault((call.alias, call.revision), []).append(call)
        by_model.setdefault(call.model, []).append(call)
    unattributed = len(by_model.pop(None, ()))
    return {
        "llm_usage": [
            {"alias": alias, "installation_revision": revision, **_row(by_route[alias, revision])}
            for alias, revision in sorted(by_route)
        ],
        "llm_usage_by_model": [
            {"resolved_model": model, **_row(by_model[model])} for model in sorted(by_model, key=str)
        ],
        "unattributed_model_calls": unattributed,
    }


def spend(stops: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """`llm_spend`, from the data of a run's `llm-request` stops. Pass a start for a call with no stop."""
    reports = []
    for data in stops:
        usage = read_usage(data.get("usage"))
        if usage is not None or data.get("usage_observation") != "not_expected":
            reports.append(usage or {})
    totals = _sums(reports)
    if not reports:
        return {"state": "empty"}
    if any(total > MAX_COUNT for total in totals.values()):
        return {"state": "overflow"}
    if not all("input" in usage and "output" in usage for usage in reports):
        return {"state": "incomplete"}
    tokens = {"input": totals["input"], "output": totals["output"]}
    if all("total_cost" in usage for usage in reports):
        return {"state": "available", **tokens, "total_cost": usd(totals["total_cost"])}
    return {"state": "unpriced", **tokens}


def terminal_usage(events: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The envelope's `llm_usage_state` and usage rows, from all the events of one run."""
    unavailable = {"llm_usage_state": "unavailable", **dict.fromkeys(summarize(()))}
    models: dict[tuple[str, str], str] = {}
    latest: dict[str, Mapping[str, Any]] = {}
    running: set[str] = set()
    for event in events:
        kind = event["type"]
        data = event["data"]
        if kind == "run-started":
            models = resolved_models(data.get("connector_snapshots"))
        elif kind == "events-dropped":
            if data.get("counts", {}).keys() & {"capability-started", "capability-stopped", "$overflow"}:
                return unavailable
        elif kind in ("capability-started", "capability-stopped") and data.get("name") == MODEL_CAPABILITY:
            key = data.get("capability_id")
            if type(key) is not str:
                return unavailable
            if kind == "capability-started" and key not in latest:
                running.add(key)
            elif kind == "capability-stopped" and key in running and _route(latest[key]) == _route(data):
                running.remove(key)
            else:
                return unavailable
            latest[key] = data
    calls = (model_call(data, models) for data in latest.values())
    return {"llm_usage_state": "available", **summarize(filter(None, calls))}


def valid_spend(value: Any) -> bool:
    """Whether `value` is one of the five closed forms of `llm_spend`."""
    if type(value) is not dict:
        return False
    state = value.get("state")
    if state in ("empty", "incomplete", "overflow"):
        return len(value) == 1
    if not (_count(value.get("input")) and _count(value.get("output"))):
        return False
    if state == "available":
        cost = value.get("total_cost")
        return len(value) == 4 and type(cost) is dict and microunits(cost) is not None
    return state == "unpriced" and len(value) == 3


def valid_budget(value: Any) -> bool:
    """Whether `value` is a terminal `llm_budget`: two ledgers, each null or settled."""
    if type(value) is not dict or len(value) != 2:
        return False
    tokens = value.get("total_tokens", 0)
    cost = value.get("cost", 0)
    return (tokens is None or _settled(tokens, "", 6)) and (
        cost is None or (_settled(cost, "_microusd", 7) and cost.get("currency") == "USD")
    )


def _settled(ledger: Any, unit: str, size: int) -> bool:
    if type(ledger) is not dict or len(ledger) != size:
        return False
    amounts: list[Any] = [ledger.get(key + unit) for key in ("limit", "reserved", "charged", "remaining")]
    if not all(map(_count, [*amounts, ledger.get("refused")])):
        return False
    limit, reserved, charged, remaining = amounts
    if limit == 0 or reserved != 0:
        return False
    if ledger.get("state") == "overrun":
        return remaining == 0
    return ledger.get("state") in ("available", "incomplete") and remaining == limit - charged


def _row(calls: list[ModelCall]) -> dict[str, Any]:
    reports = [call.usage for call in calls if call.usage is not None]
    missing = sum(call.usage is None and call.expected for call in calls)
    totals = _sums(reports)
    if missing or not all("total_cost" in usage for usage in reports):
        totals.pop("total_cost", None)
    usage: dict[str, Any] = {key: min(total, MAX_COUNT) for key, total in totals.items()}
    if "total_cost" in usage:
        usage["total_cost"] = usd(usage["total_cost"])
    return {
        "calls": len(calls),
        "successful_calls": sum(call.ok for call in calls),
        "usage_calls": len(reports),
        "missing_usage_calls": missing,
        "usage_overflow": any(total > MAX_COUNT for total in totals.values()),
        "usage": usage,
    }


def _sums(reports: list[dict[str, int]]) -> dict[str, int]:
    totals: dict[str, int] = {}
    for usage in reports:
        for key, amount in usage.items():
            totals[key] = totals.get(key, 0) + amount
    return totals


def _route(data: Mapping[str, Any]) -> list[Any]:
    return [data.get(key) for key in ("environment", "mission_name", "alias", "installation_revision")]


def _count(value: Any, low: int = 0, high: int = MAX_COUNT) -> bool:
    return type(value) is int and low <= value <= high


def _attests(snapshot: Any) -> bool:
    """Whether this is a live model's snapshot, in its closed shape, with both hashes intact."""
    if type(snapshot) is not dict or snapshot.keys() - {"installation_config_digest"} != _SNAPSHOT_KEYS:
        return False
    declaration = snapshot["declaration"]
    acquisition = snapshot["acquisition"]
    if type(declaration) is not dict or declaration.keys() != _DECLARATION_KEYS:
        return False
    config = declaration["config"]
    if type(config) is not dict or type(acquisition) is not dict:
        return False
    model = acquisition.get("resolved_model")
    hashed = {key: value for key, value in snapshot.items() if key not in ("provider", "snapshot_hash")}
    return (
        acquisition == {"source": "llm", "resolved_model": model}
        and type(model) is str
        and 0 < len(model.encode()) <= 256
        and type(snapshot["provider"]) is str
        and snapshot["provider"] == declaration["name"]
        and type(declaration["installation_revision"]) is str
        and (declaration["source"], declaration["authorization_mode"]) == ("llm", "none")
        and [declaration["data_class"]] in _DATA_CLASSES
        and declaration["accepts_data"] in _DATA_CLASSES
        and config.keys() - {"max_calls"} == {"default", "max_request_bytes", "max_response_bytes"}
        and type(config["default"]) is bool
        and _count(config["max_request_bytes"], 1, 1_048_576)
        and _count(config["max_response_bytes"], 1, 1_048_576)
        and _count(config.get("max_calls", 1), 1, 2_592_000_000)
        and (
            "installation_config_digest" not in snapshot
            or re.fullmatch("sha256:[0-9a-f]{64}", str(snapshot["installation_config_digest"])) is not None
        )
        and snapshot["acquisition_identity_hash"] == hashlib.sha256(encode(acquisition)).hexdigest()
        and snapshot["snapshot_hash"] == hashlib.sha256(encode(hashed)).hexdigest()
    )
