"""Replay fixtures: JSON Lines of replies by request hash, and how to make them from a run."""

import threading
from collections import deque
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ptclisp.codec import JsonError, decode, encode
from ptclisp.hints import for_caller

from ...capability import CapabilityError
from ...documents.files import read_text
from ...errors import KernelError
from ...recording.vocabulary import digest
from ...schemas import A_DIGEST, FLAG, Schema, closed, integer, pointer
from ...usage import MAX_COUNT
from .model import TOKENS, Model, OutputLimit, stated_cost
from .retries import RETRY

if TYPE_CHECKING:
    from ...execution.call import Call

_WORD = {"type": "string", "minLength": 1, "maxLength": 256}
_RESPONSE = {
    "type": "object",
    "properties": {"tokens": TOKENS, "retry": RETRY, "retry_after_ms": integer(0, MAX_COUNT)},
    "if": {"properties": {"status": {"const": "error"}}, "required": ["status"]},
    "then": {"properties": {"kind": _WORD, "reason": _WORD}, "required": ["reason"]},
}
_LINE = closed(
    {
        "schema_version": {"const": 1},
        "request_hash": A_DIGEST,
        "response": _RESPONSE,
        "responses": {"type": "array", "items": _RESPONSE, "minItems": 1},
        "recorded": FLAG,
    },
    "schema_version",
    "request_hash",
)


class Fixtures(Model):
    """Each response is served once. One that a live run recorded was paid for then, and now costs nothing."""

    def __init__(self, path: Path, ceilings: Mapping[str, int]) -> None:
        self._lock = threading.Lock()
        self._responses: dict[str, deque[dict[str, Any]]] = {}
        self._recorded: set[str] = set()
        self._dearest = 0
        try:
            text = read_text(path, "fixtures_unreadable")
        except KernelError as error:
            raise _unreadable(error.message) from None
        self.digest = digest(text.encode())
        for number, line in enumerate(text.split("\n"), 1):
            problem = self._add(line, ceilings) if line.strip() else None
            if problem:
                raise _unreadable(f"{path}:{number}: replay fixture line {number} {problem}")
        if not self._responses:
            how = for_caller(python="run_project(record_fixtures=)", command="ptc run --record-fixtures FILE")
            raise _unreadable(f"{path} holds no fixture. Record some with {how}.")

    def skip(self, request: dict[str, Any]) -> None:
        self._take(self._key(request))

    def _key(self, request: dict[str, Any]) -> str:
        key = digest(encode(request))
        if key in self._responses or "model" not in request:
            return key
        # The alias only routes, so a fixture made without it serves too.
        return digest(encode({name: value for name, value in request.items() if name != "model"}))

    def _take(self, key: str) -> dict[str, Any] | None:
        with self._lock:
            waiting = self._responses.get(key)
            return waiting.popleft() if waiting else None

    def complete(self, request: dict[str, Any], limit: OutputLimit, call: "Call") -> Any:
        key = self._key(request)
        response = self._take(key)
        if response is None:
            call.dispatched = False
            problem = (
                "the replay fixture is used up for" if key in self._responses else "no replay fixture matches"
            )
            # An unsalted hash would let its reader test guesses at private text.
            named = "" if call.run.private else f" (request_hash: {digest(encode(request))})"
            raise CapabilityError("not_found", f"{problem} this request{named}")
        call.prepaid = key in self._recorded
        call.cost_basis = None if call.prepaid else "a written fixture"
        if response.get("status") == "error":
            kept = {
                name: response[name] for name in ("tokens", "retry", "retry_after_ms") if name in response
            }
            kind = response.get("kind", "provider_error")
            retryable = response.get("retryable?") is True
            details = response.get("details")
            raise CapabilityError(response["reason"], details, kind=kind, retryable=retryable, **kept)
        return response

    def most_cost(self, input: int, output: int) -> int:
        return self._dearest

    def _add(self, line: str, ceilings: Mapping[str, int]) -> str | None:
        """Take one line, or say what is wrong with it."""
        try:
            entry = decode(line)
        except JsonError:
            return "is not valid JSON. Write one whole object on each line."
        for fault in _line_schema().faults(entry):
            return f"is refused: {pointer(fault.path) or 'it'} {fault.problem}"
        if ("response" in entry) == ("responses" in entry):
            return 'must have exactly one of "response" and "responses".'
        key = entry["request_hash"]
        responses = entry.get("responses") or [entry["response"]]
        if key in self._responses:
            return 'repeats a request_hash. List the replies to one request in one line\'s "responses".'
        if len(self._responses) == ceilings.get("max_entries"):
            return f"is past the installation's max_entries ({len(self._responses)})."
        most = ceilings.get("max_result_bytes")
        if most and any(len(encode(response)) > most for response in responses):
            return f"has a response larger than the installation's max_result_bytes ({most})."
        self._responses[key] = deque(responses)
        if entry.get("recorded"):
            self._recorded.add(key)
        else:
            self._dearest = max(self._dearest, *map(stated_cost, responses))
        return None


def fixture_lines(exchanges: Iterable[tuple[str, Mapping[str, Any]]]) -> bytes:
    """The fixtures of a run's (request hash, envelope) pairs. Errors are kept, so retries replay too."""
    responses: dict[str, list[dict[str, Any]]] = {}
    for key, envelope in exchanges:
        reply = envelope["value"] if envelope["status"] == "ok" else envelope
        responses.setdefault(key, []).append({name: v for name, v in reply.items() if name != "model"})
    lines = (
        {"schema_version": 1, "request_hash": key, "recorded": True}
        | ({"response": replies[0]} if len(replies) == 1 else {"responses": replies})
        for key, replies in responses.items()
    )
    return b"".join(encode(line) + b"\n" for line in lines)


@cache
def _line_schema() -> Schema:
    return Schema(_LINE)


def _unreadable(message: str) -> KernelError:
    return KernelError("fixtures_unreadable", message)
