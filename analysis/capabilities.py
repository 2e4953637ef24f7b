"""The read model as Kernel capabilities. Their whole authority is the capture that they are given."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..kernel.capability import Capability, CapabilityError
from .errors import EvidenceError
from .evidence import Evidence
from .queries.options import CATALOG_OPTIONS, COUNTERS_OPTIONS, READ_OPTIONS, RUNS_OPTIONS, schema
from .queries.pages import Json

if TYPE_CHECKING:
    from .catalog import Catalog

# The `reason` and `details` of each refusal. The error's own words go beside them, as `message`.
Refusals = dict[str | None, tuple[str, str]]
_ANALYSIS: Refusals = {
    "not_found": ("not_found", "analysis run not found"),
    "ambiguous_run": ("invalid_request", "more than one analysis run matches"),
    "run_isolated": ("unavailable", "analysis run is isolated by damaged trace evidence"),
    "evidence_unavailable": ("invalid_request", "private evidence unavailable in this analysis recipe"),
    "invalid_query": ("invalid_request", "invalid analysis query"),
    "source_changed": ("invalid_request", "analysis cursor belongs to another capture"),
    "result_limit_exceeded": ("invalid_request", "analysis result limit exceeded"),
    None: ("internal", "analysis snapshot unavailable"),
}
_CATALOG: Refusals = {
    "invalid_query": ("invalid_request", "invalid catalog query"),
    "source_changed": ("invalid_request", "catalog cursor belongs to another generation"),
    "result_limit_exceeded": ("invalid_request", "catalog result limit exceeded"),
    None: ("internal", "catalog generation unavailable"),
}

_PAGE_NESTING = 2  # an item lies in a list in a page


def analysis_capabilities(evidence: Evidence, prefix: str = "analysis-") -> list[Capability]:
    """`counters`, `open`, `read` and `runs`, each named with `prefix`."""

    def read(options: Json) -> Json:
        return evidence.read(options["run_id"], {key: options[key] for key in options if key != "run_id"})

    operations: dict[str, tuple[Callable[[Json], Json], Json, str]] = {
        "counters": (
            evidence.counters,
            schema(COUNTERS_OPTIONS),
            "Sum events, errors, calls and model usage over the runs that the filters select.",
        ),
        "open": (
            lambda options: evidence.open(options["run_id"]),
            schema(["run_id"], required=["run_id"]),
            "Describe one run, and list its collections with their filters.",
        ),
        "read": (
            read,
            schema(["run_id", *READ_OPTIONS], required=["run_id", "collection"]),
            "Read one page of one of a run's collections.",
        ),
        "runs": (evidence.runs, schema(RUNS_OPTIONS), "List one page of runs, newest first."),
    }
    return [evidence_capability(evidence, prefix + name, *parts) for name, parts in operations.items()]


def evidence_capability(
    evidence: Evidence, name: str, query: Callable[[Json], Any], input_schema: Json, description: str
) -> Capability:
    """A `query_capability` whose answers may be nested as deeply as the records of `evidence`."""
    capability = query_capability(name, query, input_schema, description)
    if not evidence.ceilings.strict:
        capability.result_depth = evidence.ceilings.record_nesting + _PAGE_NESTING
    return capability


def catalog_capability(catalog: "Catalog") -> Capability:
    description = "List one page of catalog rows: safe metadata of runs, with no payload admitted."
    return query_capability("analysis-catalog", catalog.page, schema(CATALOG_OPTIONS), description, _CATALOG)


def query_capability(
    name: str,
    query: Callable[[Json], Json],
    input_schema: Json,
    description: str,
    refusals: Refusals = _ANALYSIS,
) -> Capability:
    """A read capability that turns each EvidenceError of `query` into its envelope."""

    def answer(options: dict[str, Any]) -> Json:
        try:
            return query(options)
        except EvidenceError as error:
            reason, details = refusals.get(error.code, refusals[None])
            raise CapabilityError(reason, details, message=error.message) from None

    # Inline, because a query's work is bounded by the ceilings of its capture.
    return Capability(
        name, answer, description=description, input_schema=input_schema, effect="read", inline=True
    )
