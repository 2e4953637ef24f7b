"""One request to a server, and the ways in which it can go unanswered."""

from contextvars import ContextVar
from time import monotonic
from typing import Any

from ptclisp.hints import for_caller

_SHOWN_CHARACTERS = 2_000
_BY_STATUS = {401: "unauthenticated", 403: "denied", 429: "rate_limited"}


class Unanswered(Exception):
    """`cause` is a word from a closed set, and `problem` finishes a sentence that starts with the server."""

    def __init__(self, cause: str, problem: str) -> None:
        super().__init__(problem)
        self.cause = cause
        self.problem = problem
        # Of a server that could not be opened: its last words, and whether it never gave a first answer.
        self.stderr = ""
        self.starting = False

    def sentence(self, alias: str) -> str:
        message = f"The MCP server of {alias} {self.problem}" + ("" if self.problem.endswith("?") else ".")
        if self.cause == "unauthorized":
            message += for_caller(
                python=" Call the McpServer's authorize() once.",
                command=f" Run once with --authorize-mcp {alias}.",
            )
        return message


class McpExchange:
    """What the transports saw of a request. `response` is only ever what the server itself sent."""

    def __init__(self, wants_stderr: bool = False) -> None:
        self.wants_stderr = wants_stderr
        self.request: dict[str, Any] | None = None
        self.response: dict[str, Any] | None = None
        self.failure: Unanswered | None = None
        self.status: int | None = None
        self.in_session = False
        self.stderr = ""
        self.stderr_truncated = False

    @property
    def undelivered(self) -> bool:
        """It was never sent, or found no server. After a status, only the reply's stream was lost."""
        unconnected = self.failure is not None and self.failure.cause in ("refused", "unresolved")
        return self.request is None or (unconnected and self.status is None)


# The SDK carries the sender's context into its transports, which is how they know whose request they hold.
CURRENT: ContextVar[McpExchange | None] = ContextVar("exchange", default=None)


def explain(alias: str, failure: Unanswered, stderr: str, deadline: float, setting: str) -> str:
    """For the operator. `stderr` is already free of secrets."""
    message = failure.sentence(alias)
    if failure.cause == "timeout" and monotonic() >= deadline:
        message += " That was all the time that its run, evaluation or check had left."
    elif failure.cause == "timeout":
        message += f" If it needs longer, raise {setting}."
    if lines := stderr.strip()[-_SHOWN_CHARACTERS:].splitlines():
        message += " Its stderr:\n" + "\n".join(f"  {line}" for line in lines)
    return message


def status_failure(status: int | None) -> Unanswered | None:
    """The SDK turns every HTTP refusal into a JSON-RPC error, which hides what kind it was."""
    if status is None or status == 200:
        return None
    cause = _BY_STATUS.get(status, "unavailable" if status >= 500 else "http")
    return Unanswered(cause, f"answered with HTTP status {status}")


def too_large(limit: int) -> Unanswered:
    return Unanswered("too_large", f"sent a message of more than {limit:,} bytes")


def unreadable() -> Unanswered:
    return Unanswered("malformed", "sent a reply that is not MCP")
