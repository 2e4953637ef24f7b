"""A provider's failure as one of a few reasons, with a short explanation and no body, header or address."""

import math
import re
from collections.abc import Callable
from typing import Any

from pydantic_ai import exceptions as sdk

from ....capability import CapabilityError
from ....usage import MAX_COUNT
from ..model import RETRYABLE

_MAX_CHARACTERS = 300
_BY_STATUS = {
    401: "authentication_failed",
    402: "payment_required",
    403: "denied",
    404: "not_found",
    408: "timeout",
    429: "rate_limited",
    504: "timeout",
}
# The SDK reads each provider's error codes, which can say more than the status: an empty account may be
# a 400 or a 429, and a bad key a 400.
_BY_CLASS = (
    (sdk.ModelContextWindowExceededError, "context_exceeded"),
    (sdk.ModelEmptyResponseError, "empty_reply"),
    (sdk.ContentFilterError, "refused"),
    (sdk.ModelQuotaExceededError, "payment_required"),
    (sdk.ModelAuthenticationError, "authentication_failed"),
    (sdk.ModelNotFoundError, "not_found"),
    (sdk.ModelRateLimitError, "rate_limited"),
    (sdk.ModelTimeoutError, "timeout"),
    (sdk.ModelConnectionError, "transport_error"),
    ((sdk.ModelUnavailableError, sdk.ModelServerError), "unavailable"),
    (sdk.UnexpectedModelBehavior, "invalid_result"),
    ((sdk.ModelRequestRejectedError, sdk.UserError), "invalid_request"),
)
# With these a gateway, or a clock, gave up on a request that the model may have finished.
_MAYBE_SERVED = (408, 502, 504, 520, 524)
_NO_TOOLS = re.compile(
    r"(?:not|n't|no endpoints found that) support (?:tools?|function.call)"
    r"|(?:tools?|tool.call\w*|tool use|function.call\w*)\W* (?:is|are) not (?:supported|enabled)",
    re.IGNORECASE,
)
_ADVICE = {
    "authentication_failed": "The provider refused the credential. Check the installation's.",
    "transport_error": "The connection to the provider failed. Check the address and the network.",
    "empty_reply": "The provider's answer held no reply.",
    "invalid_result": "The provider's answer was not a completion. Check the address and the model's name.",
}


def classify(error: Exception, redact: Callable[[str], str]) -> CapabilityError:
    if isinstance(error, sdk.FallbackExceptionGroup):  # as with our own fallback, the last failure is told
        return classify(error.exceptions[-1], redact)
    status: int = getattr(error, "status_code", 0)
    said = _explanation(getattr(error, "body", None))
    reason = next((reason for kind, reason in _BY_CLASS if isinstance(error, kind)), None)
    if status in (400, 404, 422, 500) and _NO_TOOLS.search(said):
        reason = "tool_calling_unsupported"
    elif status == 403 and reason != "payment_required":
        reason = "denied"
    elif status and reason in (None, "invalid_request"):
        reason = _BY_STATUS.get(status) or reason or ("invalid_request" if status < 500 else "unavailable")
    elif reason is None:  # an answer came, and it either told of a fault or could not be read
        reason = "unavailable" if said else "invalid_result"
    elif reason == "invalid_request":
        said = said or str(error)  # the SDK's own refusal
    # A refused key is often quoted in part, which redaction would not find.
    said = _ADVICE.get(reason) or " ".join(redact(said).split())[:_MAX_CHARACTERS] or type(error).__name__
    failure = CapabilityError(reason, f"HTTP {status}: {said}" if status else said)
    discouraged = isinstance(error, sdk.ModelHTTPError) and error.provider_retry_hint is False
    failure.retryable = reason in RETRYABLE and not discouraged
    seconds = getattr(error, "retry_after", None)
    if failure.retryable and seconds:
        failure.extra["retry_after_ms"] = math.ceil(min(seconds * 1000, MAX_COUNT))
    return failure


def may_be_billed(error: Exception) -> bool:
    """Not if the request never left, or if the provider answered it with an error of its own."""
    if isinstance(error, sdk.FallbackExceptionGroup):
        return any(map(may_be_billed, error.exceptions))
    if isinstance(error, sdk.ModelHTTPError):
        return error.in_stream or error.status_code in _MAYBE_SERVED
    if isinstance(error, sdk.ModelConnectionError):
        return error.phase not in ("pool", "connect")
    return not isinstance(error, sdk.UserError)


def _explanation(body: Any) -> str:
    match body:
        case {"error": {"message": str(text)}} | {"message": str(text)} | {"error": str(text)}:
            return "" if text.lstrip().startswith("<") else text  # one SDK puts a whole error page here
    return ""
