"""What the router asks of a model, and the simplest one: a host's own function."""

import math
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ...schemas import Schema, closed, integer, pointer
from ...usage import MAX_COUNT, TOKEN_KEYS, read_usage, usd

if TYPE_CHECKING:
    from ...execution.call import Call

FINISH_REASONS = ("stop", "length", "tool_calls", "content_filter", "error")
RETRYABLE = ("timeout", "unavailable", "rate_limited", "transport_error", "empty_reply")
_REFUSED_FOR_GOOD = (
    "authentication_failed",
    "payment_required",
    "denied",
    "not_found",
    "invalid_request",
    "context_exceeded",
    "tool_calling_unsupported",
)
PERMANENT = (*_REFUSED_FOR_GOOD, "invalid_result")
REJECTED = (*_REFUSED_FOR_GOOD, "rate_limited")
"""A request that fails for one of these reasons was turned away, and no model worked on it."""

_COUNT = integer(0, MAX_COUNT)
_DOLLARS = {"type": "number", "minimum": 0, "maximum": 1_000_000}
TOKENS = closed(
    {
        **dict.fromkeys(TOKEN_KEYS, _COUNT),
        "total_cost": {
            **closed({"currency": {"const": "USD"}, "microunits": _COUNT}, "currency", "microunits"),
            "type": ["number", "object"],
            "minimum": 0,
            "maximum": MAX_COUNT // 1_000_000,
        },
    }
)
PRICES = closed(dict.fromkeys(TOKEN_KEYS, _DOLLARS), "input", "output")


class OutputLimit(NamedTuple):
    """The `max_tokens` of a request, and which settings decided it."""

    value: int
    bindings: tuple[str, ...]

    def describe(self) -> dict[str, Any]:
        return {"name": "max_tokens", "value": self.value, "bindings": list(self.bindings)}


class Model:
    """One model, open for one run. `complete` is called from several threads at once under `pmap`."""

    max_tokens: int | None = None
    """The installation's own cap on a reply."""

    thinking_tokens = 0
    """The room that a reply needs if the model thinks first. It raises the default cap, and no other."""

    max_retries = 0
    """How often a passing failure is tried again."""

    structured = True
    """Whether a request may have a `schema`."""

    def skip(self, request: dict[str, Any]) -> None:
        """An earlier run of the chain had this request answered. If replies come in order, pass one."""

    def complete(self, request: dict[str, Any], limit: OutputLimit, call: "Call") -> Any:
        """The reply, or a CapabilityError. Clear `call.dispatched` if nothing can have been billed."""
        raise NotImplementedError

    def most_cost(self, input: int, output: int) -> int | None:
        """The most that so many tokens can cost, in microunits. None if the price is unknown."""
        return None


class Prices(NamedTuple):
    """Dollars for a million tokens, which is microunits for one. Cache rates default to `input`."""

    input: float
    output: float
    cache_creation: float | None = None
    cache_read: float | None = None

    def cost(self, tokens: Mapping[str, int]) -> int:
        """`input` counts the whole prompt, so its cached part is taken out and priced at its own rate."""
        from fractions import Fraction

        counts = {key: tokens.get(key, 0) for key in self._fields}
        counts["input"] = max(0, counts["input"] - counts["cache_creation"] - counts["cache_read"])
        rates = (self.input if rate is None else rate for rate in self)
        return math.ceil(sum(Fraction(str(rate)) * count for rate, count in zip(rates, counts.values())))

    def most_cost(self, input: int, output: int) -> int:
        kinds = ("input", "cache_creation", "cache_read")
        return max(self.cost({"input": input, kind: input, "output": output}) for kind in kinds)


class FunctionModel(Model):
    """`function` takes the request and gives a reply or its text. It may be async.

    `prices` (the fields of `Prices`) give a cost to replies that report only tokens.
    """

    def __init__(
        self, function: Callable[[dict[str, Any]], Any], prices: Mapping[str, float] | None = None
    ) -> None:
        if prices is not None:
            for fault in Schema(PRICES).faults(dict(prices)):
                raise ValueError(f"prices{pointer(fault.path)} {fault.problem}")
        self._function = function
        self._prices = None if prices is None else Prices(**prices)

    def complete(self, request: dict[str, Any], limit: OutputLimit, call: "Call") -> Any:
        reply = self._function(request)
        if isinstance(reply, Awaitable):
            reply = call.wait(reply)
        if type(reply) is str:
            return {"content": reply}
        tokens = read_usage(reply.get("tokens")) if type(reply) is dict else None
        if self._prices and tokens and tokens.keys() >= {"input", "output"} and "total_cost" not in tokens:
            call.cost_basis = "the host's prices"
            return {**reply, "tokens": {**reply["tokens"], "total_cost": usd(self._prices.cost(tokens))}}
        return reply

    def most_cost(self, input: int, output: int) -> int | None:
        return self._prices.most_cost(input, output) if self._prices else None


def stated_cost(reply: Mapping[str, Any]) -> int:
    """The cost that a written reply reports, which is all that serving it can charge."""
    return (read_usage(reply.get("tokens")) or {}).get("total_cost", 0)
