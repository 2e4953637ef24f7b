"""Which of a program's questions an approval from Pydantic AI answers.

A program may wait several times within one call, and the agent's messages are the same at each. So an
approval that is sent twice looks like the next one, unless it names the run that asked.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from ...analysis.running.journal.history import JournalRun

if TYPE_CHECKING:
    from pydantic_ai import DeferredToolRequests, DeferredToolResults

# The note of a program that began within an approved call. That approval was for none of its own calls.
BEGAN_APPROVED = "began_approved"
_RUN_MARK = "@ptc:"

_Value = TypeVar("_Value")


def approval_metadata(context: Any) -> Mapping[str, Any]:
    metadata = context.tool_call_metadata
    return metadata if isinstance(metadata, Mapping) else {}


def answered_calls(run: JournalRun, metadata: Mapping[str, Any]) -> list[str]:
    """Those that the host was asked about, and that still wait. With no run named, in the first question."""
    first = None if run.notes.get(BEGAN_APPROVED) else run.chain[0]
    asker = metadata.get("run_id", first)
    return [call.id for call in run.pending if asker in run.asked_by[call.id]]


def question_id(call_id: str, run_id: str) -> str:
    return f"{call_id}{_RUN_MARK}{run_id}"


def renamed_requests(requests: "DeferredToolRequests", ids: Mapping[str, str]) -> "DeferredToolRequests":
    approvals = [
        replace(call, tool_call_id=ids.get(call.tool_call_id, call.tool_call_id))
        for call in requests.approvals
    ]
    return replace(
        requests,
        approvals=approvals,
        metadata=_rekeyed(requests.metadata, ids),
        validated_args=_rekeyed(requests.validated_args, ids),
    )


def results_by_call(results: "DeferredToolResults") -> "DeferredToolResults":
    """Under the IDs that the model gave, with the run of each `question_id` in its metadata."""
    ids = {}
    metadata = dict(results.metadata)
    for question in results.approvals:
        call_id, is_marked, run_id = question.partition(_RUN_MARK)
        if is_marked:
            ids[question] = call_id
            metadata[call_id] = {**metadata.pop(question, {}), "run_id": run_id}
    return replace(
        results,
        approvals=_rekeyed(results.approvals, ids),
        metadata=metadata,
        answered_by=_rekeyed(results.answered_by, ids),
    )


def _rekeyed(values: Mapping[str, _Value], keys: Mapping[str, str]) -> dict[str, _Value]:
    return {keys.get(key, key): value for key, value in values.items()}
