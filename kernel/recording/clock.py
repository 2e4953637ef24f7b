"""The timestamp of events and records."""

import time
from functools import lru_cache


def timestamp() -> bytes:
    second, micros = divmod(time.time_ns() // 1000, 1_000_000)
    return b"%b.%06dZ" % (_second(second), micros)


@lru_cache(maxsize=1)
def _second(second: int) -> bytes:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second)).encode()
