"""The ten collections. `open` describes them, and `read` takes its filters, from this one table."""

from typing import Any, NamedTuple


class Collection(NamedTuple):
    """`identifiers` are dotted paths in an item. `counted_as` is its key in a run's counts."""

    filters: tuple[str, ...]
    order: str
    identifiers: tuple[str, ...]
    counted_as: str | None


def _collection(filters: str, order: str, identifiers: str, count: str | None) -> Collection:
    return Collection(tuple(filters.split()), order, tuple(identifiers.split()), count)


_CALL = "capability_id exception_sequence input_sequence output_sequence"
COLLECTIONS = {
    "activity": _collection(
        "status evaluation_id parent_evaluation_id capability mission_name",
        "sequence_asc",
        "data.evaluation_id data.parent_evaluation_id sequence",
        None,
    ),
    "turns": _collection(
        "stream_id capability_id evaluation_id parent_evaluation_id prelude_call prelude_component",
        "stream_turn_asc",
        "capability_id generated[].evaluation_id generated[].parent_evaluation_id "
        "request_sequence response_sequence stream_id turn",
        "turns",
    ),
    "model_exchanges": _collection(
        "capability_id input_sequence", "input_sequence_asc", _CALL, "model_exchanges"
    ),
    "capability_calls": _collection(
        "capability_id mission_name name", "input_sequence_asc", _CALL, "capability_calls"
    ),
    "provider_exchanges": _collection(
        "capability_id mission_name request_id",
        "request_sequence_asc",
        "capability_id request_id request_sequence response_sequence",
        "provider_exchanges",
    ),
    "generated_sources": _collection(
        "evaluation_id parent_evaluation_id mission_name prelude_call prelude_component",
        "sequence_asc",
        "evaluation_id parent_evaluation_id sequence",
        "generated_sources",
    ),
    "prelude_sources": _collection(
        "component_id environment mission_name", "sequence_asc", "component_id sequence", "effective_preludes"
    ),
    **{
        name: _collection("evaluation_id", "sequence_asc", "evaluation_id sequence", name)
        for name in ("execution_prints", "execution_errors", "explicit_failure_values")
    },
}

# What a published transcript certifies, and what it leaves out.
PROJECTION_SCOPE = "model_conversation"
PROJECTION_NOT_INCLUDED = ("prelude_sources", "capability_schemas", "result")


def descriptors(counts: dict[str, int] | None) -> list[dict[str, Any]]:
    """The catalog of one run. `counts` is None if it has no private evidence."""
    return [_descriptor(name, collection, counts) for name, collection in COLLECTIONS.items()]


def _descriptor(name: str, collection: Collection, counts: dict[str, int] | None) -> dict[str, Any]:
    public = collection.counted_as is None
    domain = "canonical_trace" if public else "private_inspection"
    descriptor: dict[str, Any] = {
        "name": name,
        "authority": "public" if public else "private",
        "available?": public or counts is not None,
        "filters": list(collection.filters),
        "order": collection.order,
        "snapshot_domain": domain,
        "sequence_domain": domain,
        "identifier_locations": {path.split(".")[-1]: path for path in collection.identifiers},
    }
    if collection.counted_as and counts is not None:
        descriptor["item_count"] = counts[collection.counted_as]
    if name in ("model_exchanges", "capability_calls"):
        descriptor["item_completeness_field"] = "complete?"
    if name == "turns":
        descriptor["sequence_domain"] = "reconstructed_stream"
        descriptor["projection_scope"] = PROJECTION_SCOPE
        descriptor["projection_not_included"] = list(PROJECTION_NOT_INCLUDED)
    return descriptor
