"""One request to a server, and the ways in which it can go unanswered."""

from contextvars import ContextVar
from typing import Any


class Unanswered(Exception):
    """`cause` is a word from a closed set, and `problem` finishes a sentence that starts with the server."""

    def __init__(self, cause: str, problem: str) -> None:
        super().__init__(problem)
        self.cause, self.problem = cause, problem


class Exchange:
    """What the transports saw of a request. `response` is only ever what the server itself sent."""

    def __init__(self, wants_stderr: bool = False) -> None:
        self.wants_stderr = wants_stderr
        self.request: dict[str, Any] | None = None
        self.response: dict[str, Any] | None = None
        self.failure: Unanswered | None = None
        self.status: int | None = None
        self.stderr, self.stderr_truncated = "", False


# The SDK carries the sender's context into its transports, which is how they know whose request they hold.
CURRENT: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


def too_large(limit: int) -> Unanswered:
    return Unanswered("too_large", f"sent a message of more than {limit:,} bytes")


def unreadable() -> Unanswered:
    return Unanswered("malformed", "sent a reply that is not MCP")
