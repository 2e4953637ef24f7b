"""Rebuild conversations from model exchanges, and match generated programs to the turns that wrote them.

Only digests of messages and programs are kept, so memory does not follow the size of a conversation.
"""

import hashlib
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from ptclisp.codec import encode


class Exchange:
    """One model call, known by the sequence numbers of its records. `stream` is 0 unless it is a turn."""

    __slots__ = (
        "capability_id",
        "request",
        "response",
        "parent",
        "prefix",
        "ambiguous",
        "digest",
        "stream",
        "turn",
    )

    def __init__(self, capability_id: str, request: int) -> None:
        self.capability_id = capability_id
        self.request = request
        self.response = self.prefix = self.stream = self.turn = 0
        self.parent: Exchange | None = None
        self.ambiguous = False
        self.digest = b""


class Conversation:
    """Give it each model input and output in record order, then call `turns`."""

    def __init__(self) -> None:
        self.exchanges: dict[str, Exchange] = {}
        self.programs: dict[str, list[Exchange]] = {}  # by source hash, one entry for each tool call
        self._answered: dict[bytes, Exchange | None] = {}  # by messages and reply; None for a tie
        self._failed: dict[bytes, list[Exchange]] = {}  # by messages, until another attempt follows
        self._by_reply: dict[bytes, Exchange] = {}  # the latest to give each reply

    def ask(self, capability_id: str, sequence: int, arguments: dict[str, Any]) -> None:
        exchange = self.exchanges[capability_id] = Exchange(capability_id, sequence)
        messages = arguments.get("messages")
        if type(messages) is not list:
            exchange.ambiguous = True
            return
        for length, message in enumerate(messages):
            if exchange.digest in self._answered:  # a longer prefix replaces a shorter one
                exchange.parent = self._answered[exchange.digest]
                exchange.prefix = length
            exchange.digest = _extended(exchange.digest, message)
        exchange.ambiguous = exchange.prefix > 0 and exchange.parent is None
        if messages and type(messages[0]) is dict and "left_out" in messages[0]:
            self._join_shortened(exchange, messages)
        failed = self._failed.get(exchange.digest) if "retry" in arguments else None
        if failed:
            # Another attempt at the same messages follows the failed one, and adds nothing.
            exchange.parent = failed.pop()
            exchange.prefix = len(messages)

    def _join_shortened(self, exchange: Exchange, messages: list[Any]) -> None:
        """A conversation that has lost its start is known by the last reply in it."""
        for place in reversed(range(exchange.prefix, len(messages))):
            parent = self._by_reply.get(_extended(b"", messages[place]))
            if parent:
                exchange.parent = parent
                exchange.prefix = place + 1
                return

    def answer(self, capability_id: str, sequence: int, result: dict[str, Any]) -> int:
        """Returns how many programs the reply holds."""
        exchange = self.exchanges[capability_id]
        reply = assistant_message(result)
        exchange.response = sequence
        if not exchange.ambiguous:
            key = _extended(exchange.digest, reply)
            self._answered[key] = None if key in self._answered else exchange
            self._by_reply[_extended(b"", reply)] = exchange
            if result.get("status") == "error":
                self._failed.setdefault(exchange.digest, []).append(exchange)
        programs = list(_programs(reply))
        for program in programs:
            self.programs.setdefault(hashlib.sha256(program.encode()).hexdigest(), []).append(exchange)
        return len(programs)

    def turns(self) -> list[Exchange]:
        """The answered, unambiguous exchanges, numbered and in stream order."""
        turns = []
        streams = 0
        for exchange in self.exchanges.values():
            if exchange.response and not exchange.ambiguous:
                if parent := exchange.parent:
                    exchange.stream = parent.stream
                    exchange.turn = parent.turn + 1
                else:
                    streams += 1
                    exchange.stream = streams
                    exchange.turn = 1
                turns.append(exchange)
        return sorted(turns, key=lambda turn: (turn.stream, turn.turn))


def assistant_message(result: dict[str, Any]) -> dict[str, Any]:
    value = result.get("value")
    if type(value) is not dict:
        return {"role": "assistant", "content": result}
    parts = {key: value[key] for key in ("content", "tool_calls") if key in value}
    return {"role": "assistant", **(parts or {"content": value})}


def match_sources(responses: Sequence[int], evaluations: Sequence[int]) -> list[tuple[int, bool] | None]:
    """Pair the evaluations of one source text with the tool calls that hold it.

    Both lists are ascending sequence numbers; a response with two such calls appears twice. Each
    evaluation gets the index of an earlier call and whether that is ambiguous, or None if none is earlier.

    Whenever every earlier call has been used up, nothing can be paired across that point. Within such a
    block an evaluation can take any of the block's calls before it, so it is exact if they share a response.
    """
    balanced = len(responses) == len(evaluations) and all(map(int.__lt__, responses, evaluations))
    waiting: deque[int] = deque()
    matches: list[tuple[int, bool] | None] = []
    seen = block = 0
    for evaluation in evaluations:
        if not waiting:
            block = seen
        while seen < len(responses) and responses[seen] < evaluation:
            waiting.append(seen)
            seen += 1
        if not waiting:
            matches.append((seen - 1, True) if seen else None)
        elif len(responses) > len(evaluations):  # some calls never ran, and the stale ones are the likelier
            matches.append((waiting.pop(), True))
        else:
            matches.append((waiting.popleft(), not balanced or responses[block] != responses[seen - 1]))
    return matches


def _extended(digest: bytes, message: Any) -> bytes:
    """The digest of a list of messages with one more at its end."""
    if type(message) is dict and message.get("role") == "assistant":
        # The provider's own record of its reasoning is no part of what was said.
        message = {key: value for key, value in message.items() if key != "provider_state"}
        calls = message.get("tool_calls")
        content = message.get("content")
        if (
            type(calls) is list
            and calls
            and (content is None or (type(content) is str and not content.strip()))
        ):
            message = {key: value for key, value in message.items() if key != "content"}
    try:  # only equality matters here, so any one spelling will do
        text = orjson.dumps(message, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        text = encode(message)
    return hashlib.sha256(digest.ljust(32) + text).digest()


def _programs(reply: dict[str, Any]) -> Iterable[str]:
    calls = reply.get("tool_calls")
    for call in calls if type(calls) is list else ():
        arguments = call.get("args") if type(call) is dict else None
        if type(arguments) is dict and type(arguments.get("program")) is str:
            yield arguments["program"]
