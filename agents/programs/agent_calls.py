"""A `ProgramTool` within a Pydantic AI tool of the host's own, whose call is repeated once it is approved.

`context` is that call's `RunContext`, so Pydantic AI has been imported already.
"""

from typing import Any

from ...analysis.running.journal.history import JournalRun
from .questions import answered_calls, approval_metadata

# In the metadata of the model's reply, the IDs of its calls whose programs have begun and then waited.
_BEGUN = "ptclisp_begun"


def is_approval_to_begin(context: Any) -> bool:
    """Of a call with no journal here. Its program may have begun elsewhere, so this must be certain."""
    metadata = approval_metadata(context)
    if "run_id" in metadata or context.tool_call_id in _reply_metadata(context).get(_BEGUN, ()):
        return False
    definition = context.tools.get(context.tool_name)
    return metadata.get("begin") is True or (definition is not None and definition.kind == "unapproved")


def asked_of_agent(context: Any, exception: BaseException, run_id: str) -> BaseException:
    """A tool's exception. If the call has been approved before, it names the run, as its answer must."""
    from pydantic_ai import ApprovalRequired

    if not context.tool_call_approved or not isinstance(exception, ApprovalRequired):
        return exception
    if reply := _reply(context):
        begun = {*_reply_metadata(context).get(_BEGUN, ()), context.tool_call_id}
        reply.metadata = _reply_metadata(context) | {_BEGUN: sorted(begun)}
    return ApprovalRequired({**(exception.metadata or {}), "run_id": run_id})


def require_answered(context: Any, run: JournalRun, calls: list[str]) -> None:
    """Raises UserError unless the call's approval was given for these calls of the program."""
    from pydantic_ai import UserError

    answered = answered_calls(run, approval_metadata(context)) if context.tool_call_approved else []
    for call in run.pending:
        if call.id in calls and call.id not in answered:
            raise UserError(
                f"The program waits for approval of tool/{call.name}, and this approval does not name that "
                "request, so it may be an earlier one sent again. Nothing was run. Approve with the "
                f'request\'s metadata, which has "run_id": "{run.run_id}".'
            )


def _reply(context: Any) -> Any:
    return next((message for message in reversed(context.messages) if message.kind == "response"), None)


def _reply_metadata(context: Any) -> dict[str, Any]:
    return getattr(_reply(context), "metadata", None) or {}
