"""What a continuation's records lack of the calls that it answered from the journal."""

from collections import deque
from typing import TYPE_CHECKING

from ptclisp.codec import encode

from ..queries.pages import Json

if TYPE_CHECKING:
    from ..evidence import Evidence


def lacks_exception(call: Json) -> bool:
    result = call.get("result")
    return not call.get("exception") and type(result) is dict and result.get("reason") == "exception"


def recalled_exceptions(evidence: "Evidence", run_id: str, collection: str) -> dict[str, Json]:
    """By the ID of a call in this run, the exception that an earlier run of its chain recorded for it."""
    *earlier, _ = evidence.chains.up_to(evidence.trace(run_id).run)
    raised: dict[bytes, deque[Json]] = {}
    for run in earlier:
        for call in evidence.items(run.run_id, collection) if evidence.has_records(run.run_id) else ():
            if call.get("exception"):
                raised.setdefault(_identity(call), deque()).append(call["exception"])
    recalled = {}
    for call in filter(lacks_exception, evidence.items(run_id, collection)) if raised else ():
        if alike := raised.get(_identity(call)):
            recalled[call["capability_id"]] = alike.popleft()
    return recalled


def _identity(call: Json) -> bytes:
    return encode([call.get("mission_name"), call.get("name"), call.get("arguments")])
