"""The conversation of one run, certified whole and unambiguous, or refused."""

from collections.abc import Iterator

from ptclisp.codec import encode

from .errors import EvidenceError
from .queries.collections import PROJECTION_NOT_INCLUDED, PROJECTION_SCOPE
from .queries.pages import Json, fit
from .store.inspection.queries import compacted

MAX_TURNS = 1_000


def certified(run_id: str, page: Json, turns: Iterator[Json], *, sealed: bool, ceiling: int) -> Json:
    """`page` is any page of the run's `turns`, for what it says of them all."""
    facts = page["evidence"]
    way_on = 'The turns that were kept can be read with (analysis/read RUN {"collection" "turns"}).'
    if not facts["canonical_complete?"]:
        raise EvidenceError("incomplete_evidence", f"the trace has no stop, or it dropped events. {way_on}")
    if not sealed:
        raise EvidenceError("incomplete_evidence", f"the run's records were never sealed. {way_on}")
    if count := facts["missing_exchange_count"]:
        raise EvidenceError(
            "incomplete_evidence", f"{count} model exchanges were not captured whole. {way_on}"
        )
    if count := facts["ambiguity_count"]:
        raise EvidenceError("ambiguous_evidence", f"{count} turns have more than one reading. {way_on}")

    streams: dict[str, list[Json]] = {}
    size = 0
    for count, turn in enumerate(compacted(turns), 1):
        kept = {key: value for key, value in turn.items() if key not in ("stream_id", "run_id", "trace_id")}
        streams.setdefault(turn["stream_id"], []).append(kept)
        size += len(encode(kept))
        if count > MAX_TURNS or size > ceiling:
            limits = f"a transcript holds at most {MAX_TURNS:,} turns and {ceiling:,} bytes."
            raise EvidenceError("result_limit_exceeded", f"{limits} {way_on}")
    conversation = {
        "streams": [{"stream_id": stream, "turns": held} for stream, held in streams.items()],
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
