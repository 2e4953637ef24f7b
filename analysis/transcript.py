"""The conversation of one run, certified whole and unambiguous, or refused."""

import os
from pathlib import Path

from ptclisp.codec import encode

from .errors import EvidenceError
from .evidence import Evidence, open_traces
from .queries.collections import PROJECTION_NOT_INCLUDED, PROJECTION_SCOPE
from .queries.pages import Json, fit
from .store.ceilings import OPERATOR
from .store.files import StrPath
from .store.inspection.queries import compacted
from .store.publication.destinations import DestinationError
from .store.publication.new_file import NewFile
from .store.publication.separation import require_separate

MAX_TURNS = 1_000


def read_transcript(run_id: str, traces: StrPath, inspection: StrPath) -> Json:
    """Admit exactly this run from the two directories, and give its transcript."""
    ceilings = OPERATOR._replace(strict=True)
    with open_traces(traces, inspection=inspection, runs=[run_id], ceilings=ceilings) as evidence:
        return evidence.transcript(run_id)


def write_transcript(run_id: str, traces: StrPath, inspection: StrPath, path: StrPath) -> Json:
    """The same, in a new private file that stands apart from both directories and behind no link."""
    parent = Path(path).parent
    _refuse_links(parent)
    require_separate({"--traces": traces, "--inspection": inspection, "--private-output": parent})
    with NewFile(path, "transcript", private=True) as file:
        document = read_transcript(run_id, traces, inspection)
        file.publish(encode(document) + b"\n")
    return document


def certified(evidence: Evidence, run_id: str) -> Json:
    page = evidence.read(run_id, collection="turns", limit=1)
    facts = page["evidence"]
    ceiling = evidence.ceilings.result_bytes
    way_on = 'The turns that were kept can be read with (analysis/read RUN {"collection" "turns"}).'
    if not facts["canonical_complete?"]:
        raise EvidenceError("incomplete_evidence", f"the trace has no stop, or it dropped events. {way_on}")
    if run_id in evidence.unsealed:
        raise EvidenceError("incomplete_evidence", f"the run's records were never sealed. {way_on}")
    if count := facts["missing_exchange_count"]:
        raise EvidenceError(
            "incomplete_evidence", f"{count} model exchanges were not captured whole. {way_on}"
        )
    if count := facts["ambiguity_count"]:
        raise EvidenceError("ambiguous_evidence", f"{count} turns have more than one reading. {way_on}")

    streams: dict[str, list[Json]] = {}
    size = 0
    for count, turn in enumerate(compacted(evidence.items(run_id, "turns")), 1):
        kept = {key: value for key, value in turn.items() if key not in ("stream_id", "run_id", "trace_id")}
        streams.setdefault(turn["stream_id"], []).append(kept)
        size += len(encode(kept))
        if count > MAX_TURNS or size > ceiling:
            limits = f"a transcript holds at most {MAX_TURNS:,} turns and {ceiling:,} bytes."
            raise EvidenceError("result_limit_exceeded", f"{limits} {way_on}")
    conversation = {
        "streams": [{"stream_id": stream, "turns": turns} for stream, turns in streams.items()],
        **facts,
        "ambiguous?": False,
        "snapshot_hash": page["snapshot_hash"],
        "trace_snapshot_hash": page["trace_snapshot_hash"],
    }
    document = {
        "schema_version": 2,
        "run_id": run_id,
        "complete_scope": PROJECTION_SCOPE,
        "not_included": list(PROJECTION_NOT_INCLUDED),
        "conversation": conversation,
    }
    return fit([document], ceiling)


def _refuse_links(directory: Path) -> None:
    for step in (directory, *directory.parents):
        if os.path.islink(step):
            message = (
                f"{step} is a symbolic link. Write {os.path.realpath(directory)} if you mean that place."
            )
            raise DestinationError("destination_unsafe", message)
