"""Asking the person behind a client about the calls that wait."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types.version import is_version_at_least
from pydantic import ValidationError

from ...analysis.running.journal.decisions import Decisions
from ...kernel import PendingCall

ShowCall = Callable[[PendingCall], str]

_FIRST_VERSION_THAT_ASKS = "2025-06-18"
_CANNOT_ASK = "It needs a person's approval, and this client cannot ask for one."
_UNANSWERED = "It needs a person's approval, and the question got no answer."
_DECLINED = "The person declined it."


def can_ask(context: ServerRequestContext) -> bool:
    forms = types.ElicitationCapability(form=types.FormElicitationCapability())
    has_forms = context.session.check_client_capability(types.ClientCapabilities(elicitation=forms))
    return has_forms and is_version_at_least(context.protocol_version, _FIRST_VERSION_THAT_ASKS)


def refused(calls: Sequence[PendingCall]) -> Decisions:
    return Decisions(deny={call.id: _CANNOT_ASK for call in calls})


def questions(calls: Sequence[PendingCall], show: ShowCall) -> dict[str, types.ElicitRequest]:
    """By the ID of the call. A form has no fields: to accept it is to approve."""
    asked = {}
    for call in calls:
        form = types.ElicitRequestFormParams(
            message=f"{show(call)}\nAccept to make this call.",
            requested_schema={"type": "object", "properties": {}},
        )
        asked[call.id] = types.ElicitRequest(params=form)
    return asked


async def ask_now(context: ServerRequestContext, calls: Sequence[PendingCall], show: ShowCall) -> Decisions:
    """Before 2026-07-28, a server sends its questions while the client's request is still open."""
    replies = {}
    for call_id, question in questions(calls, show).items():
        form = question.params
        assert isinstance(form, types.ElicitRequestFormParams)
        try:
            replies[call_id] = await context.session.elicit_form(
                form.message, form.requested_schema, related_request_id=context.request_id
            )
        except (MCPError, ValidationError):
            break
    return decided(calls, replies)


def decided(calls: Sequence[PendingCall], replies: Mapping[str, Any]) -> Decisions:
    """Anything but a plain yes is a no."""
    approved = []
    denied = {}
    for call in calls:
        reply = replies.get(call.id)
        action = reply.action if isinstance(reply, types.ElicitResult) else None
        if action == "accept":
            approved.append(call.id)
        else:
            denied[call.id] = _DECLINED if action == "decline" else _UNANSWERED
    return Decisions(approved, denied)
