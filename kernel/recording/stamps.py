"""The part of the envelope that events and inspection records share."""

import time
from functools import lru_cache

from ptclisp.codec import encode


class Stamper:
    """Numbers one run's events, or its records.

    The envelope's keys are fixed, so it is spliced together in sorted order rather than encoded anew.
    """

    def __init__(self, run_id: str, trace_id: str, schema_version: int) -> None:
        self.count = 0
        self._head = b'"run_id":%b,"schema_version":%d,"sequence":' % (encode(run_id), schema_version)
        self._trace_id = encode(trace_id)

    def next(self) -> bytes:
        """The members from `run_id` to `trace_id`. Add one to `count` once they have been written."""
        second, micros = divmod(time.time_ns() // 1000, 1_000_000)
        stamp = self._head, self.count + 1, _clock(second), micros, self._trace_id
        return b'%b%d,"timestamp":"%b.%06dZ","trace_id":%b' % stamp


@lru_cache(maxsize=1)
def _clock(second: int) -> bytes:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second)).encode()
