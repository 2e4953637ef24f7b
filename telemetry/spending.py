"""Tokens and cost: what may be recorded, and how a run's Kernel runs add up."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .errors import invalid
from .events import Json, known

TOKENS = ("input", "output", "cache_read", "cache_write")
DOLLARS = ("provider_usd", "estimated_usd")
_LARGEST = 2**53 - 1


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= _LARGEST


def is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= _LARGEST


def checked_tokens(tokens: Any) -> Json:
    given = _fields("tokens", tokens, (*TOKENS, "cache_creation"))
    if "cache_creation" in given:
        written = given.pop("cache_creation")
        if given.setdefault("cache_write", written) != written:
            raise invalid("tokens: cache_creation is another name for cache_write. Give one of them.")
    for key, count in given.items():
        if not is_count(count):
            raise invalid(f"tokens: {key} must be a whole number, 0 or more. Leave it out if it is unknown.")
    return given


def checked_cost(cost: Any) -> Json:
    given = _fields("cost", cost, (*DOLLARS, "estimate_basis"))
    for key in DOLLARS:
        if key in given and not is_amount(given[key]):
            raise invalid(
                f"cost: {key} must be a number of dollars, 0 or more. Leave it out if it is unknown."
            )
    basis = given.get("estimate_basis", "")
    if type(basis) is not str or ("estimated_usd" in given) != bool(basis.strip()):
        raise invalid("cost: estimated_usd and estimate_basis go together. Say what the estimate rests on.")
    return given


def totals(kernel_runs: Sequence[Json]) -> Json:
    """The `tokens` and `cost` of those that called a model. A sum with an unknown part is unknown."""
    spenders = [link for link in kernel_runs if link.get("model_calls") != 0]
    tokens, costs = ([_part(link, key) for link in spenders] for key in ("tokens", "cost"))
    cost: Json = {}
    if all(costs):
        # Each run's cost is whole, so one without an estimate adds nothing to the estimates.
        cost = {key: _sum([each for each in costs if key in each], key, is_amount) for key in DOLLARS}
        bases = (basis for each in costs for basis in str(each.get("estimate_basis", "")).split("; "))
        cost["estimate_basis"] = "; ".join(sorted(set(bases) - {""}))
    return {"tokens": known({key: _sum(tokens, key, is_count) for key in TOKENS}), "cost": known(cost)}


def _sum(parts: list[Json], key: str, valid: Callable[[Any], bool]) -> float | None:
    if parts and all(valid(part.get(key)) for part in parts):
        return round(sum(part[key] for part in parts), 6)
    return None


def _part(link: Json, key: str) -> Json:
    return link[key] if type(link.get(key)) is dict else {}


def _fields(name: str, given: Any, keys: Sequence[str]) -> Json:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise invalid(f"{name} must be an object with any of these keys: {', '.join(keys)}.")
    for key in given:
        if key not in keys:
            raise invalid(f"{name} has no key {key!r}. Its keys are: {', '.join(keys)}.")
    return {key: value for key, value in given.items() if value is not None}
