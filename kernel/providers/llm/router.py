"""`llm-request`: choose an alias, take its quota, reserve its budget, and account for the reply."""

from collections.abc import Iterator, Mapping
from functools import cache
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.codec import encode
from ptclisp.engine import usage
from ptclisp.hints import did_you_mean

from ...capability import Capability, CapabilityError
from ...execution.budget import COST, TOKENS, Reservation
from ...execution.dispatch import model_usage
from ...execution.invocation import copy_result
from ...recording import events
from ...schemas import Schema, closed
from ...usage import MODEL_CAPABILITY, TOKEN_KEYS, read_usage, usd
from .model import FINISH_REASONS, REJECTED, Model, OutputLimit
from .retries import RETRY, Attempt
from .structured import requested_schema, structured_reply

if TYPE_CHECKING:
    from ...execution.call import Call

_OBJECTS = {"type": "array", "items": {"type": "object"}}
_MESSAGE = {
    "type": "object",
    "properties": {"role": {"enum": ["system", "user", "assistant", "tool"]}},
    "required": ["role"],
}
_REQUEST = closed(
    {
        "system": {"type": ["string", "null"]},
        "messages": {"type": "array", "items": _MESSAGE},
        "tools": _OBJECTS,
        "schema": {"type": "object"},
        "cache": {"type": "boolean"},
        "model": {"description": "the alias of a selected model"},
        "fallback": {"description": "the alias of a model that llm/request asks if this one fails"},
        "retry": RETRY,
    }
)
# A token covers at least one byte, and a message's JSON is longer than its frame in a chat template.
# What remains is the text that a provider adds of its own, most of it to explain tools.
_PREAMBLE_TOKENS = 128
_TOOL_PREAMBLE_TOKENS = 1_024


class ModelAlias(NamedTuple):
    """One selected alias. The last four fields are the selection's config.

    `most_output` is the application's cap on a reply, or the host's ceiling if it asks for none.
    """

    alias: str
    revision: str
    model: Model
    timeout_ms: int | None
    most_output: int
    default: bool
    max_calls: int
    max_request_bytes: int
    max_response_bytes: int

    def output_limits(self, usual: int) -> Iterator[OutputLimit]:
        """The cap on a reply, and then any lower ones that may do under a tight budget."""
        if self.model.max_tokens:
            caps = {"application_limit": self.most_output, "installation_param": self.model.max_tokens}
            value = min(caps.values())
            yield OutputLimit(value, tuple(binding for binding, cap in caps.items() if cap == value))
            return
        value = min(self.model.thinking_tokens, self.most_output)
        while value > usual:
            yield OutputLimit(value, ("application_limit",))
            value //= 2
        yield OutputLimit(usual, ("application_limit",))


class Admission(NamedTuple):
    route: ModelAlias
    limit: OutputLimit
    reservation: Reservation
    schema: Schema | None
    attempt: Attempt
    caller_deadline: float


class Router(Capability):
    def __init__(self, *routes: ModelAlias) -> None:
        description = "Send messages, and optionally tools, to a model and get its reply."
        super().__init__(MODEL_CAPABILITY, dict, description=description)
        self.input_schema = _request_schema()
        self.usage = _request_usage()
        self.routes = {route.alias: route for route in routes}

    def join(self, other: Capability) -> Capability | None:
        if not isinstance(other, Router) or self.routes.keys() & other.routes.keys():
            return None
        return Router(*self.routes.values(), *other.routes.values())

    def skip(self, call: "Call", envelope: dict[str, Any]) -> None:
        route = self.routes.get(envelope.get("value", envelope).get("model"))
        if route:
            with call.run.lock:
                call.run.spent["max_calls", route.alias] += 1
            route.model.skip(call.arguments)

    def admit(self, call: "Call") -> None:
        run = call.run
        route = self._choose(call.arguments)
        if "fallback" in call.arguments:  # now, so that a slip is not first found in an outage
            self._choose({"model": call.arguments["fallback"]})
        call.error_facts["model"] = route.alias
        size = len(encode(call.arguments))
        if size > route.max_request_bytes:
            message = (
                f"The request has {size} bytes, and the max_request_bytes of {route.alias} is "
                f"{route.max_request_bytes}. Send less, or raise it in the installation's ceilings."
            )
            raise CapabilityError("invalid_request", message, model=route.alias)
        schema = requested_schema(call.arguments, route.model)
        explained = call.arguments.get("tools") or schema
        input = size + (_TOOL_PREAMBLE_TOKENS if explained else _PREAMBLE_TOKENS)
        limit = self._output_limit(call, route, input)
        self._take_call(call, route)
        try:
            reservation = self._reserve(call, route, input, limit)
        except BaseException:
            self._return_call(call, route)
            raise
        call.reservation = reservation
        attempt = Attempt.of(call.arguments)
        call.admission = Admission(route, limit, reservation, schema, attempt, call.deadline)
        call.facts |= {"alias": route.alias, "installation_revision": route.revision}
        timeout_ms = min(filter(None, (run.limits["llm_request_timeout_ms"], route.timeout_ms)))
        deadline = monotonic() + (attempt.wait_ms + timeout_ms) / 1000
        if deadline < call.deadline:
            call.deadline = deadline
            call.timeout_reason = "llm_request_timeout"

    def invoke(self, call: "Call") -> Any:
        route = call.admission.route
        schema = call.admission.schema
        reply = self._ask(call)
        if type(reply) is not dict:
            message = f"The model {route.alias} must reply with a map, such as {{'content': 'text'}}."
            raise CapabilityError("invalid_provider_return", message, kind="invalid_result")
        reply = {**reply, "model": route.alias}
        if type(reply.get("tool_calls")) is list:
            reply["tool_calls"] = _with_ids(reply["tool_calls"], _place(call.arguments.get("messages", ())))
        reported = reply.pop("tokens", None)
        tokens: dict[str, Any] = read_usage(reported) or {}
        if reported and not tokens:
            call.run.warn(
                "model_usage_unreadable",
                route.alias,
                f'The "tokens" of a reply from {route.alias} cannot be read, so its usage counts as unknown. '
                f"Give only whole numbers under {', '.join(TOKEN_KEYS)}, and dollars under total_cost.",
            )
        if "total_cost" in tokens:
            tokens["total_cost"] = usd(tokens["total_cost"])
        billed = {"tokens": tokens} if tokens else {}
        if reply.get("finish_reason") not in FINISH_REASONS:
            reply.pop("finish_reason", None)
        # A reply that is refused has been paid for all the same.
        try:
            reply = copy_result(call, (structured_reply(reply, schema) if schema else reply) | billed)
            if call.result_bytes > route.max_response_bytes:
                message = f"The reply is larger than max_response_bytes ({route.max_response_bytes})."
                raise CapabilityError("provider_result_limit", message, kind="result_exceeded")
        except CapabilityError as error:
            error.extra |= billed
            raise
        return reply

    def settle(self, call: "Call", envelope: dict[str, Any]) -> dict[str, Any]:
        route = call.admission.route
        reservation = call.admission.reservation
        if not call.id:  # refused before it started
            self._return_call(call, route)
        facts = model_usage(call, envelope)
        sent = facts["usage_observation"] != "not_expected"
        call.run.budget.settle(reservation, (read_usage(facts.get("usage")) or {}) if sent else None)
        if envelope["status"] == "error":
            return {"model": route.alias}
        reply = envelope["value"]
        ending = {"finish_reason": reply["finish_reason"]} if "finish_reason" in reply else {}
        # The trace takes no text from a reply, so only the cap that this router gave the model goes in.
        limit = call.admission.limit.describe()
        if reply.get("output_limit") == limit:
            ending["output_limit"] = limit
        return ending

    def _ask(self, call: "Call") -> Any:
        admission: Admission = call.admission
        model = admission.route.model
        if admission.attempt.wait_ms and model.max_retries:  # a recorded reply has no reason to wait
            from asyncio import sleep

            call.dispatched = False
            call.wait(sleep(admission.attempt.wait_ms / 1000))
            call.dispatched = True
        try:
            return model.complete(call.arguments, admission.limit, call)
        except CapabilityError as error:
            if error.reason in REJECTED and "tokens" not in error.extra:
                call.dispatched = False
            seconds_left = admission.caller_deadline - monotonic()
            if following := admission.attempt.following(error, model.max_retries, seconds_left):
                error.extra["retry"] = following._asdict()
            raise

    def _output_limit(self, call: "Call", route: ModelAlias, input: int) -> OutputLimit:
        """The highest cap that the budgets have room for, or else the lowest."""
        asked = route.model.max_tokens
        if asked and asked > route.most_output:
            call.run.warn(
                "model_output_capped",
                route.alias,
                f"The max_tokens of {route.alias} is {asked}, and llm_request_output_tokens allows only "
                f"{route.most_output}, which is what is sent. Raise that limit, or lower max_tokens.",
            )
        *higher, lowest = route.output_limits(call.run.limits["llm_request_output_tokens"])
        ledgers = call.run.budget.ledgers
        for limit in higher:
            wanted = self._worst_case(call, route, input, limit)
            if all(ledger.charged + wanted[name] <= ledger.limit for name, ledger in ledgers.items()):
                return limit
        return lowest

    def _choose(self, request: Mapping[str, Any]) -> ModelAlias:
        routes = self.routes
        if "model" not in request:
            chosen = [route for route in routes.values() if route.default or len(routes) == 1]
            if chosen:
                return chosen[0]
            reason = "model_alias_required"
            problem = 'Several models are selected. Give "model", or select one with "default": true.'
        elif type(alias := request["model"]) is not str:
            reason = "invalid_model_alias"
            problem = '"model" must be the alias of a model, as a string.'
        elif alias in routes:
            return routes[alias]
        else:
            reason = "unknown_model_alias"
            problem = f"No selected model has that alias.{did_you_mean(alias, routes)}"
        message = f"{problem} The aliases: {', '.join(sorted(routes))}."
        raise CapabilityError(reason, message, kind="protocol_error")

    def _take_call(self, call: "Call", route: ModelAlias) -> None:
        run = call.run
        quota = ("max_calls", route.alias)
        with run.lock:
            shared = run.limits["workflow_capability_calls_per_name"]
            if run.spent[quota] < route.max_calls or route.max_calls >= shared:
                run.spent[quota] += 1
                return
        message = (
            f"max_calls of {route.alias} ({route.max_calls}) was exceeded. "
            "To allow more, raise it in the selection's config, or in the installation's ceilings."
        )
        details = {"limit": "max_calls", "limit_value": route.max_calls, "alias": route.alias}
        raise _over_limit(call, "capability_quota", details, message)

    def _return_call(self, call: "Call", route: ModelAlias) -> None:
        with call.run.lock:
            call.run.spent["max_calls", route.alias] -= 1

    def _worst_case(self, call: "Call", route: ModelAlias, input: int, limit: OutputLimit) -> Reservation:
        alias = route.alias
        wanted = {TOKENS: input + limit.value}
        if COST in call.run.budget.ledgers:
            cost = route.model.most_cost(input, limit.value)
            if cost is None:
                message = f"{COST} is set, and the price of {alias} is unknown. Give the model its prices."
                reason = "reservation_attestation_unavailable"
                raise CapabilityError(reason, message, kind="capability_unavailable", model=alias)
            wanted[COST] = cost
        return wanted

    def _reserve(self, call: "Call", route: ModelAlias, input: int, limit: OutputLimit) -> Reservation:
        wanted = self._worst_case(call, route, input, limit)
        refusal = call.run.budget.reserve(wanted, call.deadline, call.require_open)
        if refusal is None:
            return wanted
        name, remaining = refusal
        unit = "tokens" if name == TOKENS else "µUSD"
        ceiling = call.run.limits[name]
        message = (
            f"The call must reserve {wanted[name]} {unit}, and {name} ({ceiling}) has {remaining} left. "
            f"It reserves its worst case, {input} tokens in and {limit.value} out, and pays for its use. "
            f'Lower "limits.llm_request_output_tokens", send less, or raise "limits.{name}".'
        )
        details = {"limit": name, "limit_value": ceiling, "alias": route.alias}
        raise _over_limit(call, name, details, message, requested=wanted[name], remaining=remaining)


def _place(messages: list[dict[str, Any]]) -> int:
    """How many messages came before the reply, with those that a shortened conversation has lost."""
    match messages:
        case [{"left_out": {"messages": int(lost)}}, *_]:
            return lost + len(messages)
    return len(messages)


def _with_ids(calls: list[Any], place: int) -> list[Any]:
    """A result names its call by id, so a call with none is given one from its place in the conversation."""
    return [
        {**call, "id": f"call_{place}_{index}"} if type(call) is dict and not call.get("id") else call
        for index, call in enumerate(calls)
    ]


def _over_limit(
    call: "Call", reason: str, facts: dict[str, Any], message: str, **amounts: int
) -> CapabilityError:
    facts = {**facts, "name": MODEL_CAPABILITY}
    call.run.emit(events.limit_exceeded(reason, facts, call.environment.where))
    details = facts | amounts
    return CapabilityError(reason, details, kind="limit_exceeded", message=message, model=facts["alias"])


@cache
def _request_usage() -> str:
    """Written once, since each run has a router of its own."""
    return usage(MODEL_CAPABILITY, _REQUEST)


@cache
def _request_schema() -> Schema:
    return Schema(_REQUEST)
