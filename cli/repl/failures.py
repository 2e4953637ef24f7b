"""What went wrong in a session, in words for a person and in fields for a program."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ptclisp.engine import lookup
from ptclisp.errors import LispError, Position

from ..refusal import Refusal

_ROLES = {"session_trace": "--session-trace-dir", "session_trace_auto": "the session's temporary trace"}


class ReplRefusal(Refusal):
    """A refusal, with the `category` and further `facts` of its JSON Lines record."""

    def __init__(self, category: str, code: str, message: str, **facts: Any) -> None:
        super().__init__(f"repl/{code}", message)
        self.category = category
        self.facts = facts


def too_large(most: int) -> ReplRefusal:
    message = f"the value is over this session's limit of {most:,} bytes. Ask for less of it, or sum it up."
    return ReplRefusal("evaluation", "result_limit_exceeded", message)


def _explain(result: Any) -> str:
    """Why an evaluation failed. A refusal is told in its own words, at the user's own line."""
    error: LispError = result.error
    if message := _refusal_message(result):
        reason = lookup(result.value, "reason", "failed")
        return f"{_place(error)}: {getattr(reason, 'name', reason)}: {message}"
    return error.report()


def report(session: Any, result: Any, values: bool = True) -> str:
    """The error, with the way on that fits this kind of session."""
    text = _explain(result) if values else result.error.report(values=False)
    if profile := getattr(session, "profile", None):
        way_on = "" if profile.operator else " `ptc repl --traces` allows more."
        text = re.sub(r' To allow more, raise "limits\.\w+"\.', way_on, text)
    missions = getattr(session, "other_missions", ())
    if not profile and re.search(r"no namespace (explore|analysis)\.(?!\w)", result.error.message):
        text += "\nTo question recorded runs, start the session with --traces DIR, such as .ptc/traces."
    elif missions and any(
        words in result.error.message for words in ("no namespace", "not granted", "data/")
    ):
        text += (
            f"\nThis is the workflow. For a mission's code and data, give --mission: {', '.join(missions)}."
        )
    return text


@contextmanager
def reported(category: str) -> Iterator[None]:
    """Turn the refusals of the Kernel and of evidence into this command's own."""
    try:
        yield
    except Exception as error:
        from ...analysis.errors import EvidenceError
        from ...analysis.store.publication.separation import DirectoryConflict
        from ...kernel.errors import KernelError

        if isinstance(error, DirectoryConflict):
            left = error.left_role
            right = error.right_role
            relation = error.relation
            conflict = {"left_role": left, "right_role": right, "relation": relation}
            message = DirectoryConflict(_role_flag(left), _role_flag(right), relation).message
            raise ReplRefusal("cli", error.code, message, directory_conflict=conflict) from None
        if isinstance(error, KernelError):
            raise ReplRefusal(category, error.code, error.all_messages) from None
        if isinstance(error, EvidenceError):
            raise ReplRefusal(category, error.code, error.message) from None
        raise


def error_fields(result: Any, values: bool) -> Mapping[str, Any]:
    place = _place(result.error)
    return {
        "kind": result.kind,
        "reason": result.error.reason,
        "message": (_refusal_message(result) or result.error.message)
        if values
        else result.error.public_message,
        "message_redacted": not values,
        "position": place and place._asdict(),
        "capability_activity": result.capability_activity,
        "capability_failure": result.capability_failure,
        "retryable": result.retryable,
    }


def _place(error: LispError) -> Position | None:
    """The innermost place that is not in a shipped library."""
    return next((at for _, at in error.stack if not at.file.startswith("<library")), error.position)


def _refusal_message(result: Any) -> str | None:
    """The words with which a capability, or a shipped library, turned a call down."""
    if result.capability_failure:
        message = lookup(result.value, "message")
    else:
        message = result.value if _place(result.error) != result.error.position else None
    return message if type(message) is str else None


def _role_flag(role: str) -> str:
    return _ROLES.get(role) or "--" + role.replace("_", "-").replace(".", " ")
