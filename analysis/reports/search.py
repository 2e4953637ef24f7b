"""Finding text in the private records of many runs."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.codec import encode
from ptclisp.hints import for_caller

from ...kernel.usage import MODEL_CAPABILITY
from ..errors import EvidenceError
from ..queries.options import PRIVATE_TEXT_BYTES, invalid
from ..queries.pages import Json
from ..store.inspection.records import Record
from ..store.scalars import is_text
from ..store.traces.events import RunSummary

if TYPE_CHECKING:
    from ..evidence import Evidence

MAX_HITS = 100_000
_MAX_SECONDS = 60
_CONTEXT_CHARS = 40
# The place that each type of record stands for, and the keys of its payload that hold what the run said.
# A prelude's source is left out: it is the same in every run, and so tells none from another.
_SEARCHED = {
    "capability-input": ("arguments", ["arguments"]),
    "capability-output": ("result", ["result"]),
    "capability-exception": ("exception", ["exception_class", "message"]),
    "mcp-response": ("server", ["body"]),
    "mcp-stderr": ("server", ["text"]),
    "evaluation-source": ("program", ["source"]),
    "execution-prints": ("prints", ["prints"]),
    "execution-error": ("error", ["details"]),
    "explicit-failure-value": ("failure", ["value"]),
    "run-input": ("input", ["value"]),
    "run-result": ("value", ["value"]),
}
_MODEL_PLACES = {"arguments": "prompt", "result": "reply"}


class SearchHit(NamedTuple):
    """`id` is that of a call or an evaluation, `name` the call's, and `path` leads to the text inside it."""

    run_id: str
    started: str
    place: str
    id: str | None
    name: str | None
    path: str
    before: str
    match: str
    after: str

    @property
    def excerpt(self) -> str:
        return self.before + self.match + self.after

    def as_json(self) -> Json:
        fields = ("run_id", "started", "place", "id", "name", "path", "excerpt")
        return {field: getattr(self, field) for field in fields}


class SearchReport(NamedTuple):
    """`hits` are newest run first. Unless it `is_complete`, a bound stopped it before the oldest runs."""

    hits: list[SearchHit]
    searched_runs: int
    runs_without_records: int
    is_complete: bool

    @property
    def caveats(self) -> list[str]:
        caveats = []
        if not self.is_complete:
            caveats.append(
                f"The search stopped at {len(self.hits):,} hits, in the newest {self.searched_runs:,} runs. "
                "Select fewer runs, or allow more hits."
            )
        if self.runs_without_records:
            caveats.append(f"Runs with no private records to search: {self.runs_without_records:,}.")
        return caveats


def search(
    evidence: "Evidence", text: str, runs: Iterable[RunSummary], limit: int, per_run: int
) -> SearchReport:
    """The text is taken as it stands, in either case."""
    if not is_text(text, PRIVATE_TEXT_BYTES):
        raise invalid(f"the text to find must be a string of 1 to {PRIVATE_TEXT_BYTES:,} bytes.")
    for name, bound in {"limit": limit, "per_run": per_run}.items():
        if type(bound) is not int or not 1 <= bound <= MAX_HITS:
            raise invalid(f"{name} must be an integer from 1 to {MAX_HITS:,}.")
    if "inspection" not in evidence.capture:
        option = for_caller(python="inspection=DIR", command="--inspection DIR")
        message = f"a trace holds no text to search. Open the runs' private records too, with {option}."
        raise EvidenceError("evidence_unavailable", message)
    finder = _Finder(text)
    deadline = monotonic() + min(_MAX_SECONDS, evidence.ceilings.seconds)
    hits: list[SearchHit] = []
    searched = 0
    without_records = 0
    for run in runs:
        chain = evidence.chains.up_to(run)
        recorded = [link for link in chain if evidence.has_records(link.run_id)]
        if not recorded:
            without_records += 1
            continue
        searched += 1
        hits += islice(_hits_in_chain(evidence, finder, run, recorded), per_run)
        if len(hits) > limit or monotonic() > deadline:
            return SearchReport(hits[:limit], searched, without_records, is_complete=False)
    return SearchReport(hits, searched, without_records, is_complete=True)


def _hits_in_chain(
    evidence: "Evidence", finder: "_Finder", run: RunSummary, recorded: list[RunSummary]
) -> Iterator[SearchHit]:
    """A continuation repeats the records of the runs before it, but for what went on inside their calls."""
    *earlier, last = recorded
    yield from finder.hits(run, evidence.records(last.run_id, finder.may_be_in))
    for link in reversed(earlier):
        hits = finder.hits(link, evidence.records(link.run_id, finder.may_be_in))
        yield from (hit for hit in hits if hit.place in ("exception", "server"))


class _Finder:
    def __init__(self, text: str) -> None:
        self._pattern = re.compile(re.escape(text), re.IGNORECASE)
        self._spelling = encode(text)[1:-1].decode().casefold()

    def may_be_in(self, record: bytes) -> bool:
        """A record has one spelling, so most are ruled out without being decoded."""
        return self._spelling in record.decode().casefold()

    def hits(self, run: RunSummary, records: Iterable[Record]) -> Iterator[SearchHit]:
        seen = set()  # each request to a model repeats the conversation so far
        for record in records:
            place, keys = _SEARCHED.get(record["record_type"], ("", []))
            payload = record["payload"]
            correlation = record["correlation"]
            if payload.get("name") == MODEL_CAPABILITY:
                place = _MODEL_PLACES.get(place, place)
            for path, text in _texts({key: payload[key] for key in keys if key in payload}):
                found = self._pattern.search(text)
                if found is None or (place == "prompt" and text in seen):
                    continue
                seen.add(text)
                yield SearchHit(
                    run_id=run.run_id,
                    started=run.started[:19] + "Z",
                    place=place,
                    id=correlation.get("capability_id") or correlation.get("evaluation_id"),
                    name=payload.get("name"),
                    path=path,
                    before=text[max(0, found.start() - _CONTEXT_CHARS) : found.start()],
                    match=found[0],
                    after=text[found.end() : found.end() + _CONTEXT_CHARS],
                )


def _texts(parts: Json) -> Iterator[tuple[str, str]]:
    """Each key, string and number in these parts of a record, in order, with the path to it."""
    waiting: list[tuple[str, Any]] = list(reversed(parts.items()))
    while waiting:
        path, value = waiting.pop()
        if type(value) is dict:
            for key, inner in reversed(value.items()):
                waiting += [(f"{path}.{key}", inner), (path, key)]
        elif type(value) is list:
            waiting += reversed([(f"{path}[{at}]", inner) for at, inner in enumerate(value)])
        elif type(value) is str:
            yield path, value
        elif type(value) in (int, float):
            yield path, encode(value).decode()
