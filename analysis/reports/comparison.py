"""What differs between two runs: their steps side by side, their code and providers, time and cost."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ptclisp.codec import encode

from ..queries.pages import Json
from ..store.scalars import text_at
from .alignment import align
from .costs import run_totals
from .timeline import amid_parallel_calls

# What a step did, as opposed to when, how fast, or under which ID.
_FACTS = {
    "evaluation": ("reason", "source_hash"),
    "model": ("alias", "installation_revision", "kind", "reason", "reason_fingerprint", "finish_reason"),
    "call": ("kind", "kind_fingerprint", "reason", "reason_fingerprint"),
    "limit": ("limit", "limit_value", "name"),
    "dropped": ("counts",),
    "end": ("reason", "failure_kind", "failure_kind_fingerprint", "limit", "result_hash"),
}
_RECORDED = {
    "turn": ("messages_added", "request_hash", "assistant"),
    "call": ("arguments", "result", "result_identity"),
}
_KNOWN_AT_START = {"source_hash", "alias", "installation_revision", "request_hash", "arguments"}


def compare(a: Json, b: Json, *, routine: bool = True) -> Json:
    """Compare two results of `read_story`. Private records count only where both runs have them.

    Without `routine`, routine steps are left out.

    rows              {a, b, state, differences, moved}: a step of each run or None; `same`, `changed`,
                      `only_a` or `only_b`; {name: [a's value, b's value]} for what differs; and whether b's
                      step came at another point amid parallel calls, which is no divergence
    first_divergence  the index of the row whose difference happened first, or None
    components        {mission_name, component_id, change, a, b}: `added`, `removed`, `changed` or
                      `overridden`, with both sources if known. The ID is None where the trace shows that
                      a bundle changed, but not where
    settings          {name, a, b} for each provider, tag, label and mission inventory that differs
    totals            {a, b, change} for each of `run_totals`; None where unknown
    """
    left, right = ([step for step in each["steps"] if routine or not step["routine"]] for each in (a, b))
    rows = _rows(left, right, {})
    if moves := _moves(rows, a, b):
        rows = _rows(left, right, moves)
    ours = _settings(a["run"])
    theirs = _settings(b["run"])
    before = run_totals(a["run"])
    after = run_totals(b["run"])
    return {
        "a": a["run"],
        "b": b["run"],
        "private": a["private"] and b["private"],
        "rows": rows,
        "first_divergence": _first_divergence(rows),
        "components": list(_components(a, b)),
        "settings": [
            {"name": name, "a": ours.get(name), "b": theirs.get(name)}
            for name in sorted(ours | theirs)
            if ours.get(name) != theirs.get(name)
        ],
        "totals": {name: _change(before[name], after[name]) for name in before},
    }


def _rows(left: list[Json], right: list[Json], moves: dict[int, Json]) -> list[Json]:
    """`moves` gives b's step for some sequences of a. The other steps are paired in order."""
    taken = {step["sequence"] for step in moves.values()}
    waiting = deque(step for step in left if step["sequence"] in moves)
    left = [step for step in left if step["sequence"] not in moves]
    right = [step for step in right if step["sequence"] not in taken]
    rows = []
    for x, y in align(*([_identity(step) for step in steps] for steps in (left, right))):
        while x is not None and waiting and waiting[0]["sequence"] < left[x]["sequence"]:
            rows.append(_moved(waiting.popleft(), moves))
        rows.append(_row(None if x is None else left[x], None if y is None else right[y]))
    return rows + [_moved(step, moves) for step in waiting]


def _moved(step: Json, moves: dict[int, Json]) -> Json:
    return _row(step, moves[step["sequence"]]) | {"moved": True}


def _moves(rows: list[Json], a: Json, b: Json) -> dict[int, Json]:
    """Partners for the steps that differ only as parallel workers race: first equal steps, and then those
    that were asked the same. A trace names no worker, so the order of a whole evaluation is left open.
    """
    parallel = [amid_parallel_calls(story["steps"]) for story in (a, b)]
    if not any(parallel):
        return {}
    records = list(_RECORDED) if a["private"] and b["private"] else []
    sources = [{step["id"]: step["data"].get("source_hash") for step in story["steps"]} for story in (a, b)]

    def key(step: Json, side: int, whole: bool) -> bytes:
        facts = _facts(step, [record for record in records if record in step])
        if not (whole or step["kind"] == "annotation"):
            facts = {name: facts[name] for name in facts.keys() & _KNOWN_AT_START}
        return encode([*_identity(step), step["parent"] and sources[side][step["parent"]], facts])

    odd = [row for row in rows if row["state"] != "same"]
    ours, theirs = ({row[side]["sequence"]: row[side] for row in odd if row[side]} for side in "ab")
    moves = {}
    for whole in (True, False):
        alike: defaultdict[bytes, deque[int]] = defaultdict(deque)
        for at, step in theirs.items():
            alike[key(step, 1, whole)].append(at)
        for at, step in list(ours.items()):
            others = alike[key(step, 0, whole)]
            if others and (at in parallel[0] or others[0] in parallel[1]):
                moves[at] = theirs.pop(others.popleft())
                del ours[at]
    stayed = {row["a"]["sequence"]: row["b"] for row in odd if row["a"]}
    return {at: step for at, step in moves.items() if stayed[at] is not step}


def _identity(step: Json) -> tuple[Any, ...]:
    return step["kind"], step["name"], step["mission_name"]


def _row(a: Json | None, b: Json | None) -> Json:
    if a is None or b is None:
        return {"a": a, "b": b, "state": "only_a" if a else "only_b", "differences": {}, "moved": False}
    records = [record for record in _RECORDED if record in a and record in b]
    ours = _facts(a, records)
    theirs = _facts(b, records)
    if "turn" in records and "system" in a["turn"] and "system" in b["turn"]:  # a repeat is left out
        ours, theirs = (
            {"system": step["turn"]["system"]} | facts for step, facts in ((a, ours), (b, theirs))
        )
    both = {key: [ours.get(key), theirs.get(key)] for key in ours | theirs}
    # As JSON, since Python takes true for 1.
    differences = {key: pair for key, pair in both.items() if encode(pair[0]) != encode(pair[1])}
    state = "changed" if differences else "same"
    return {"a": a, "b": b, "state": state, "differences": differences, "moved": False}


def _first_divergence(rows: list[Json]) -> int | None:
    """An evaluation's outcome comes after all that happens inside it, though its row comes before."""
    differing = [at for at, row in enumerate(rows) if row["state"] != "same"]
    for at, following in pairwise(differing):
        row = rows[at]
        later = rows[following]
        if row["state"] != "changed" or row["differences"].keys() & _KNOWN_AT_START:
            return at
        if not any(later[side] and _is_during(later[side], row[side]) for side in "ab"):
            return at
    return differing[-1] if differing else None


def _is_during(step: Json, span: Json) -> bool:
    return span["status"] == "open" or step["sequence"] < (span["stop_sequence"] or 0)


def _facts(step: Json, records: list[str]) -> Json:
    data = step["data"]
    facts = {"status": step["status"]} | {key: data.get(key) for key in _FACTS.get(step["kind"], ())}
    if step["kind"] == "annotation":
        said = data.get("data")
        facts |= said if type(said) is dict else {"data": said}
        facts.pop("invocation", None)  # an agent's is random
    return facts | {key: step[record].get(key) for record in records for key in _RECORDED[record]}


def _change(a: int | None, b: int | None) -> Json:
    return {"a": a, "b": b, "change": None if a is None or b is None else b - a}


def _components(a: Json, b: Json) -> Iterator[Json]:
    bundles = [_bundles(story["run"]) for story in (a, b)]
    sources = [
        {(item["mission_name"], item["component_id"]): item["source"] for item in story.get("components", ())}
        for story in (a, b)
    ]
    overrides = [_overrides(story["run"]) for story in (a, b)]
    for mission in bundles[0] | bundles[1]:
        ours, theirs = (each.get(mission) or {"component_ids": [], "hash": None} for each in bundles)
        if ours["hash"] == theirs["hash"]:
            continue
        changes = []
        for name in dict.fromkeys([*ours["component_ids"], *theirs["component_ids"]]):
            old, new = (each.get((mission, name)) for each in sources)
            if name not in ours["component_ids"] or name not in theirs["component_ids"]:
                changes.append((name, "added" if name in theirs["component_ids"] else "removed", old, new))
            elif old is not None and new is not None:
                changes += [(name, "changed", old, new)] * (old != new)
            elif overrides[0].get((mission, name)) != overrides[1].get((mission, name)):
                changes.append((name, "overridden", old, new))
        for name, change, old, new in changes or [(None, "changed", None, None)]:
            yield {"mission_name": mission, "component_id": name, "change": change, "a": old, "b": new}


def _bundles(run: Json) -> dict[str | None, Json | None]:
    missions = {name: mission.get("prelude") for name, mission in run["missions"].items()}
    return {None: run["workflow_prelude"], **missions}


def _overrides(run: Json) -> dict[tuple[str | None, str | None], str | None]:
    return {
        (text_at(item, "target", "mission"), text_at(item, "component_id")): text_at(item, "source_hash")
        for item in run["component_overrides"]
    }


def _settings(run: Json) -> dict[str, str | None]:
    settings = {f"label {key}": text_at(run, key) for key in ("name", "model", "provider")}
    settings |= {f"tag {key}": text_at(run, "tags", key) for key in run["tags"]}
    for name in run["missions"]:
        settings[f"mission {name} inventory"] = text_at(run, "missions", name, "inventory_hash")
    for item in run["connector_snapshots"]:
        model = text_at(item, "acquisition", "resolved_model") or text_at(item, "declaration", "source")
        parts = model, text_at(item, "declaration", "installation_revision"), text_at(item, "snapshot_hash")
        settings[f"provider {text_at(item, 'provider')}"] = " ".join(filter(None, parts))
    return settings
