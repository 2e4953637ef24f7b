"""How people name runs and moments."""

import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from os.path import commonprefix
from typing import TYPE_CHECKING

from ptclisp.hints import did_you_mean

from ..errors import EvidenceError
from ..run_names import ID_PREFIX, ambiguity, runs_named
from ..store.traces.capture import is_run_reference

if TYPE_CHECKING:
    from ..evidence import Evidence

_SHORTEST = 8
_RANKED = {"latest": {}, "failed": {"status": "error"}}
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def find_run(evidence: "Evidence", name: str) -> str:
    """The ID of the run that `name` stands for.

    That is an ID or the start of one (`cmd-` may be left out), `latest`, or `failed` for the latest that
    failed. `latest~N` and `failed~N` go N runs further back, and count a resumed chain once.
    """
    if name in evidence:
        return name
    if ranked := re.fullmatch(r"(?P<kind>latest|failed)(?:~(?P<back>[0-9]{1,9}))?", name):
        runs = evidence.work(**_RANKED[ranked["kind"]])
        back = int(ranked["back"] or 0)
        if back < len(runs):
            return runs[back].run_id
        kind = "failed run" if ranked["kind"] == "failed" else "run"
        if len(runs) > 1:
            kind += "s"
        count = f"only {len(runs):,} {kind}" if runs else f"no {kind}"
        raise EvidenceError("not_found", f"{name} names nothing: the evidence holds {count}.")
    # A damaged run counts, or its prefix would quietly name another.
    ids = [run.run_id for run in evidence.summaries()]
    ids += sorted(run_id for component in evidence.isolated for run_id in component.run_ids)
    found = runs_named(name, ids)
    if not found:
        hint = did_you_mean(name[:64], _RANKED) or " `ptc runs` lists them."
        raise EvidenceError("not_found", f"no run's ID begins with {name[:64]!r}.{hint}")
    if len(found) > 1:
        raise EvidenceError("ambiguous_run", ambiguity(name, found))
    return found[0]


def short_ids(evidence: "Evidence") -> dict[str, str]:
    """For each run, a short name that `find_run` takes."""
    ids = [run.run_id for run in evidence.summaries()]
    damaged = [run_id for component in evidence.isolated for run_id in component.run_ids]
    bare = sorted(each.removeprefix(ID_PREFIX) for each in ids + damaged)
    sizes = dict.fromkeys(bare, _SHORTEST)
    # In sorted order, the ID that shares most with another is its neighbour.
    for before, after in pairwise(bare):
        if before[:_SHORTEST] == after[:_SHORTEST]:
            needed = len(commonprefix([before, after])) + 1
            sizes[before] = max(sizes[before], needed)
            sizes[after] = max(sizes[after], needed)
    names = ((each, each.removeprefix(ID_PREFIX)) for each in ids)
    return {each: name[: sizes[name]] if is_run_reference(each) else each for each, name in names}


def moment(text: str, *, end: bool = False, now: datetime | None = None) -> str:
    """The timestamp for `30m`, `12h`, `7d` or `2w` ago, `today`, `yesterday`, or an ISO date or time.

    All is UTC unless it names an offset. With `end`, a day stands for its last moment. Raises ValueError.
    """
    now = now or datetime.now(UTC)
    try:
        if text in _DAYS_AGO:
            text = (now - timedelta(days=_DAYS_AGO[text])).date().isoformat()
        if ago := re.fullmatch(r"(?P<count>[0-9]+(?:\.[0-9]+)?)(?P<unit>[smhdw])", text):
            found = now - timedelta(**{_UNITS[ago["unit"]]: float(ago["count"])})
        else:
            whole_day = end and re.fullmatch(r"\d{4}-?\d\d-?\d\d", text)
            found = datetime.fromisoformat(f"{text}T23:59:59.999999" if whole_day else text)
        found = found.astimezone(UTC) if found.tzinfo else found
    except (ValueError, OverflowError):
        forms = "30m, 12h, 7d, 2w, today, yesterday, 2026-09-01 or 2026-09-01T12:00:00Z"
        raise ValueError(f"{text[:64]!r} is not a time. Write it as {forms}") from None
    return found.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
