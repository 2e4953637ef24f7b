"""Scripted replies, for demos and tests. They are served in order, so they outlive a change of prompt."""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ptclisp.codec import encode

from ...capability import CapabilityError
from ...documents.files import Document
from ...errors import KernelError
from ...recording.vocabulary import digest
from ...schemas import Schema, closed, pointer
from .model import FINISH_REASONS, PERMANENT, RETRYABLE, TOKENS, Model, OutputLimit, stated_cost

if TYPE_CHECKING:
    from ...execution.call import Call

PROGRAM_TOOL = "run_ptc_lisp"

_TEXT = {"type": "string"}
_REPLY = closed(
    {
        "when": _TEXT,
        "content": {"type": ["string", "null"]},
        "reasoning": _TEXT,
        "program": _TEXT,
        "tool_calls": {"type": "array", "items": {"type": "object"}},
        "finish_reason": {"enum": list(FINISH_REASONS)},
        "tokens": TOKENS,
        "error": {"enum": [*RETRYABLE, *PERMANENT]},
    }
)
_SCRIPT = closed({"description": _TEXT, "replies": {"type": "array", "items": _REPLY}}, "replies")


class Script(Model):
    """A call takes the first unused reply whose `when`, if it has one, occurs in one of its messages."""

    def __init__(self, replies: Sequence[dict[str, Any]]) -> None:
        self.digest = digest(encode(replies))
        self._unused = dict(enumerate(replies, 1))
        self._lock = threading.Lock()
        self._count = len(replies)
        self._dearest = max(map(stated_cost, replies), default=0)

    def skip(self, request: dict[str, Any]) -> None:
        self._take(request)

    def _take(self, request: dict[str, Any]) -> tuple[int, dict[str, Any]] | None:
        texts = [str(message.get("content") or "") for message in request.get("messages", ())]
        with self._lock:
            for number, reply in self._unused.items():
                if "when" not in reply or any(reply["when"] in text for text in texts):
                    return number, self._unused.pop(number)
        return None

    def complete(self, request: dict[str, Any], limit: OutputLimit, call: "Call") -> Any:
        taken = self._take(request)
        if taken is None:
            call.dispatched = False
            used = self._count - len(self._unused)
            message = f"The script has no reply for this request: {used} of {self._count} are used."
            raise CapabilityError("not_found", message)
        number, reply = taken
        reply = {key: value for key, value in reply.items() if key != "when"}
        call.cost_basis = "a scripted reply"
        if reason := reply.get("error"):
            billed = {"tokens": reply["tokens"]} if "tokens" in reply else {}
            raise CapabilityError(reason, "A scripted error.", retryable=reason in RETRYABLE, **billed)
        reply = with_program_as_call(reply, f"call_{number}")
        if reply.get("finish_reason") == "length":
            reply["output_limit"] = limit.describe()
        return {"content": None, **reply}

    def most_cost(self, input: int, output: int) -> int:
        return self._dearest


def with_program_as_call(reply: dict[str, Any], call_id: str | None) -> dict[str, Any]:
    """The reply as a provider would give it. With no `call_id`, the router makes one."""
    if "program" not in reply:
        return reply
    call = {"id": call_id, "name": PROGRAM_TOOL, "args": {"program": reply["program"]}}
    others = {key: value for key, value in reply.items() if key != "program"}
    return {**others, "tool_calls": [call, *reply.get("tool_calls", ())]}


def load_script(path: Path) -> Script:
    document = Document(path, "fixtures_unreadable", "fixtures_unreadable")
    document.check(Schema(_SCRIPT))
    return Script(document.value["replies"])


def checked_replies(alias: str, given: Iterable[Any]) -> list[dict[str, Any]]:
    """A script given in Python, where a string stands for a reply with that content."""
    replies = [{"content": reply} if type(reply) is str else reply for reply in given]
    for fault in Schema(_SCRIPT).faults({"replies": replies}):
        message = f"The script of {alias}: {pointer(fault.path)} {fault.problem}"
        raise KernelError("selection_invalid", message)
    return replies
