"""The queries' options as keyword arguments, for a type checker. None stands for an option not given."""

from typing import Literal, TypedDict


class Paging(TypedDict, total=False):
    limit: int | None
    cursor: str | None


class LabelFilters(TypedDict, total=False):
    status: str | None
    run_id: str | None
    trace_id: str | None
    name: str | None
    model: str | None
    provider: str | None
    tags: dict[str, str] | None
    from_: str | None
    to: str | None


class RunFilters(LabelFilters, total=False):
    bundle: str | None


class WorkFilters(RunFilters, total=False):
    labels: dict[str, str] | None


class RunsKeywords(RunFilters, Paging, total=False):
    view: Literal["summary", "full"] | None


class CountersKeywords(RunFilters, total=False):
    mission_name: str | None


class CatalogKeywords(LabelFilters, Paging, total=False):
    correlation: str | None
    state: str | None


class ItemFilters(Paging, total=False):
    status: str | None
    evaluation_id: str | None
    parent_evaluation_id: str | None
    capability: str | None
    mission_name: str | None
    stream_id: str | None
    capability_id: str | None
    prelude_call: str | None
    prelude_component: str | None
    input_sequence: int | None
    name: str | None
    request_id: int | None
    component_id: str | None
    environment: str | None


class ReadKeywords(ItemFilters, total=False):
    collection: str | None
