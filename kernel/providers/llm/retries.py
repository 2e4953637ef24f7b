"""When a failed model call is worth another attempt, and how long that attempt waits.

Each attempt is a call of its own, with its own events, records and reservation. The error envelope
offers a `retry`, which `llm/request` puts in the next request. So nothing is remembered here, and a
replay makes the same attempts without the waits.
"""

import random
from typing import Any, NamedTuple

from ...capability import CapabilityError
from ...schemas import closed, integer

MAX_RETRIES = 16
_FIRST_WAIT_MS = 500
_LONGEST_BACKOFF_MS = 8_000
# A provider that asks for more than this is out of quota for now, and no caller wants to sit through it.
_LONGEST_WAIT_MS = 120_000

RETRY = closed(
    {"attempt": integer(1, MAX_RETRIES + 1), "wait_ms": integer(0, _LONGEST_WAIT_MS)}, "attempt", "wait_ms"
)


class Attempt(NamedTuple):
    attempt: int = 1
    wait_ms: int = 0

    @classmethod
    def of(cls, request: dict[str, Any]) -> "Attempt":
        return cls(**request.get("retry", {}))

    def following(self, error: CapabilityError, max_retries: int, seconds_left: float) -> "Attempt | None":
        """None if the failure is lasting, the retries are used up, or the wait would pass the deadline."""
        if not error.retryable or error.kind != "provider_error" or self.attempt > max_retries:
            return None
        backoff = min(_FIRST_WAIT_MS * 2 ** (self.attempt - 1), _LONGEST_BACKOFF_MS)
        # The jitter parts the calls of one `pmap`, which were all refused at the same moment.
        wait_ms = error.extra.get("retry_after_ms") or int(backoff * random.uniform(0.75, 1))
        if wait_ms > _LONGEST_WAIT_MS or wait_ms >= seconds_left * 1000:
            return None
        return Attempt(self.attempt + 1, wait_ms)
