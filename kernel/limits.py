"""The limit catalog. A host installs ceilings; an application asks for values within them."""

from collections.abc import Mapping
from typing import NamedTuple

from ptclisp.hints import did_you_mean

from .errors import KernelError
from .problems import Problems
from .usage import MAX_COUNT

WORD_BYTES = 8
_DAY_MS = 86_400_000

# For each limit on an evaluation's whole time, the limit on the part that it spends computing.
COMPUTE_LIMITS = {
    "workflow_timeout_ms": "workflow_compute_ms",
    "evaluation_timeout_ms": "evaluation_compute_ms",
}


class Limit(NamedTuple):
    """A default of 0 is a budget that is off until the host or the application sets it."""

    default: int
    ceiling: int
    meaning: str
    host_only: bool = False
    minimum: int = 1
    maximum: int = 2_592_000_000


CATALOG: dict[str, Limit] = {
    "run_duration_ms": Limit(7_200_000, _DAY_MS, "The whole run, with the opening of its providers"),
    "workflow_timeout_ms": Limit(7_200_000, _DAY_MS, "The workflow's evaluation"),
    "evaluation_timeout_ms": Limit(3_600_000, _DAY_MS, "One mission evaluation, or one form in a session"),
    "workflow_compute_ms": Limit(
        30_000, _DAY_MS, "The workflow's time, less its waits for calls and missions"
    ),
    "evaluation_compute_ms": Limit(10_000, _DAY_MS, "One evaluation's time, less its waits for calls"),
    "evaluation_admission_timeout_ms": Limit(3_600_000, _DAY_MS, "The wait for a turn in a busy mission"),
    "parallel_timeout_ms": Limit(7_200_000, _DAY_MS, "One `pmap` or `pcalls`"),
    "workflow_heap_words": Limit(32_000_000, 32_000_000, "Live memory of the workflow, in 8-byte words"),
    "evaluation_heap_words": Limit(32_000_000, 32_000_000, "Live memory of one mission evaluation, in words"),
    "provider_heap_words": Limit(32_000_000, 32_000_000, "The result of one call, in memory, in words"),
    "live_provider_tasks": Limit(8, 8, "Capability calls in flight, and `pmap` workers"),
    "workflow_capability_calls": Limit(2_048, 32_768, "Capability calls by the workflow"),
    "workflow_capability_calls_per_name": Limit(2_048, 32_768, "Those to any one name"),
    "mission_capability_calls": Limit(4_096, 32_768, "Capability calls by all missions together"),
    "mission_capability_calls_per_name": Limit(4_096, 32_768, "Those to any one name"),
    "subordinate_evaluations": Limit(1_024, 16_384, "Mission evaluations"),
    "subordinate_source_checks": Limit(1_024, 16_384, "Calls of `kernel/check-source`"),
    "protocol_errors": Limit(64, 512, "Malformed capability calls that a run survives"),
    "entry_source_bytes": Limit(262_144, 4_000_000, "Source evaluated in the workflow environment"),
    "subordinate_source_bytes": Limit(131_072, 2_000_000, "Source of one mission evaluation or check"),
    "capability_argument_bytes": Limit(1_000_000, 4_000_000, "The arguments of one call, as JSON"),
    "capability_result_bytes": Limit(1_000_000, 16_000_000, "The result of a call or a mission, as JSON"),
    "terminal_result_bytes": Limit(1_000_000, 16_000_000, "The workflow's result, as JSON"),
    # These two count Python's objects, in which a map of one key takes about 250 bytes.
    "evaluation_memory_bytes": Limit(32_000_000, 512_000_000, "Definitions that a mission keeps"),
    "evaluation_history_bytes": Limit(16_000_000, 256_000_000, "`*1`, `*2` and `*3` of a mission together"),
    "normal_event_count": Limit(65_536, 262_144, "Events in the trace"),
    "normal_event_bytes": Limit(32_000_000, 128_000_000, "Bytes in the trace"),
    "event_payload_bytes": Limit(262_144, 4_000_000, "The data of one event"),
    "llm_request_output_tokens": Limit(4_096, 65_536, "Tokens in one reply of a model"),
    "llm_request_timeout_ms": Limit(600_000, 3_600_000, "One model call"),
    "llm_total_tokens": Limit(0, MAX_COUNT, "Tokens of all model calls, in and out", maximum=MAX_COUNT),
    "llm_cost_microusd": Limit(0, MAX_COUNT, "Cost of all model calls, in µUSD", maximum=MAX_COUNT),
    "provider_cleanup_timeout_ms": Limit(5_000, 5_000, "Closing the providers", True, 100, 30_000),
    "local_preflight_timeout_ms": Limit(5_000, 5_000, "Finding commands and libraries", True, 100, 30_000),
    "selection_validation_timeout_ms": Limit(5_000, 5_000, "Checking selections", True, 100, 30_000),
    "doctor_connectivity_timeout_ms": Limit(10_000, 10_000, "One connection test", True, 100, 30_000),
}


def resolve_limits(requested: Mapping[str, int], ceilings: Mapping[str, int] | None = None) -> dict[str, int]:
    """The enforced value of every limit. A request above its ceiling is refused, never clamped."""
    ceilings = ceilings or {}
    _check(ceilings, "installed_limit_invalid")
    _check(requested, "schema_violation")
    limits: dict[str, int] = {}
    problems = Problems()
    for name, limit in CATALOG.items():
        ceiling = ceilings.get(name, limit.ceiling)
        default = min(limit.default, ceiling) if limit.default else ceilings.get(name, 0)
        limits[name] = requested.get(name, ceiling if limit.host_only else default)
        if name in requested and limit.host_only:
            message = f"{name} can be set by the host alone. Remove it from the application's limits."
            raise KernelError("schema_violation", message, f"/limits/{name}")
        if limits[name] > ceiling:
            message = (
                f"limits.{name} asks for {limits[name]}, above the installed ceiling of {ceiling}. "
                "Lower it, or raise the ceiling in the host's limits."
            )
            problems.add(KernelError("installed_limit_exceeded", message, f"/limits/{name}"))
    problems.raise_any()
    for whole, computing in COMPUTE_LIMITS.items():
        # A time that the application states alone may all go on computing.
        if whole in requested and computing not in requested:
            limits[computing] = min(requested[whole], ceilings.get(computing, CATALOG[computing].ceiling))
    return limits


def exceeded(name: str, limits: Mapping[str, int]) -> str:
    """The sentence that reports a breached limit. Its reader may have set it in a manifest, or in Python."""
    return f'{name} ({limits[name]}) was exceeded. To allow more, raise "limits.{name}".'


def _check(values: Mapping[str, int], code: str) -> None:
    for name, value in values.items():
        if (limit := CATALOG.get(name)) is None:
            raise KernelError(code, f"There is no limit named {name}.{did_you_mean(name, CATALOG)}")
        if type(value) is not int or not limit.minimum <= value <= limit.maximum:
            message = f"limits.{name} must be an integer from {limit.minimum} to {limit.maximum}."
            raise KernelError(code, message, f"/limits/{name}")
