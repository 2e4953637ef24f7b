"""The bounds on one evaluation."""

from dataclasses import dataclass

MAX_SOURCE_NESTING = 100
MAX_DATA_NESTING = 128
# Below the 4,300 digits at which CPython refuses to print an integer.
MAX_INTEGER_DIGITS = 4_000
MAX_INTEGER_BITS = 13_287
MAX_PRINTED_LINES = 1_000
MAX_PRINTED_CHARS = 1_000_000
MAX_TEXT_CHARS = 1_000_000


@dataclass(frozen=True)
class Limits:
    """What one evaluation may use. `pmap` workers share their evaluation's time and memory."""

    timeout_ms: float = 5_000
    memory_bytes: int = 256_000_000
    source_bytes: int = 1_000_000
    parallel_workers: int = 8
    parallel_timeout_ms: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if (type(value) is int or type(value) is float) and 0 < value < 2**63:
                continue
            if value is not None or name != "parallel_timeout_ms":
                raise ValueError(f"Limits.{name} must be a positive number, not {value!r}")


DEFAULT_LIMITS = Limits()
