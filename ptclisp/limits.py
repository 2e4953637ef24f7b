"""The bounds on one evaluation."""

import math
from dataclasses import dataclass
from functools import cached_property

MAX_SOURCE_NESTING = 100
MAX_DATA_NESTING = 128
# Below the 4,300 digits at which CPython refuses to print an integer.
MAX_INTEGER_DIGITS = 4_000
MAX_INTEGER_BITS = 13_287
MAX_PRINTED_LINES = 1_000
MAX_PRINTED_CHARS = 1_000_000
MAX_TEXT_CHARS = 1_000_000

_DEFAULT_TOTAL_MS = 3_600_000
_DEFAULT_COMPUTE_MS = 5_000


@dataclass(frozen=True)
class Limits:
    """What one evaluation may use. `pmap` workers share their evaluation's time and memory.

    `timeout_ms` bounds all of its time, and `compute_ms` the part that is not spent waiting for tools.
    With neither, they are an hour and 5 seconds. A `timeout_ms` given alone may all go on computing.
    """

    timeout_ms: float | None = None
    memory_bytes: int = 256_000_000
    source_bytes: int = 1_000_000
    parallel_workers: int = 8
    parallel_timeout_ms: float | None = None
    compute_ms: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if (type(value) is int or type(value) is float) and 0 < value < 2**63:
                continue
            if value is not None or not name.endswith("_ms"):
                raise ValueError(f"Limits.{name} must be a positive number, not {value!r}")

    @property
    def allowed_total_ms(self) -> float:
        return self.timeout_ms or max(_DEFAULT_TOTAL_MS, self.allowed_compute_ms)

    @property
    def allowed_compute_ms(self) -> float:
        if self.compute_ms and self.timeout_ms:
            return min(self.compute_ms, self.timeout_ms)
        return self.compute_ms or self.timeout_ms or _DEFAULT_COMPUTE_MS

    # Every evaluation starts by reading these two.
    @cached_property
    def total_seconds(self) -> float:
        return self.allowed_total_ms / 1000

    @cached_property
    def compute_seconds(self) -> float:
        """Endless where the total is no longer, so that one limit alone is passed."""
        if self.allowed_compute_ms >= self.allowed_total_ms:
            return math.inf
        return self.allowed_compute_ms / 1000


DEFAULT_LIMITS = Limits()
