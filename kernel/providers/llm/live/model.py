"""One live model. A call is one request: the router retries, not the SDKs, and the deadline cancels it."""

import math
import os
import threading
from collections.abc import Awaitable, Callable, Mapping
from decimal import Decimal
from time import monotonic
from typing import Any

from genai_prices import Usage, calc_price
from genai_prices import __version__ as PRICE_LIST
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model as SdkModel

from ptclisp.engine import Raised, Waits

from ....capability import CapabilityError
from ....usage import usd
from ..model import Model, OutputLimit, Prices
from . import messages
from .failures import classify, may_be_billed
from .reasoning import reasoning_fields
from .selectors import Selector
from .tuning import THINKING_TOKENS, Tuning, members_of, profile_of

_RETRIES = 4

_lasting_loops: dict[int, Waits] = {}  # by process, since a fork keeps no thread
_lasting_lock = threading.Lock()


class Errand:
    """The part of a `Call` that a request needs, for one made outside a run."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.dispatched = True

    def seconds_left(self) -> float:
        return max(0, self.deadline - monotonic())

    def timed_out(self) -> CapabilityError:
        return CapabilityError("timeout", "The provider did not answer in time.", retryable=True)

    def cancellable(self, value: Awaitable[Any]) -> Awaitable[Any]:
        return value


class LiveModel(Model):
    """`settings` are an installation's. A subclass says on which event loop the requests run."""

    def __init__(
        self, model: SdkModel, selector: Selector, settings: Mapping[str, Any], redact: Callable[[str], str]
    ) -> None:
        self._model = model
        self._answerers = [selector]
        self._origin = f"{selector.provider}:{selector.model}"
        self._redact = redact
        self._mode = settings.get("structured_output_mode", "json_schema")
        self.structured = self._mode != "unsupported"
        promises = settings.get("usage_guarantees", {})
        self._promised = ["input", "output"] if promises.get("tokens") else []
        self._promised += ["total_cost"] if promises.get("cost_currency") else []
        self._tuning = Tuning(model, settings)
        self.max_tokens = self._tuning.max_tokens
        self.thinking_tokens = THINKING_TOKENS if self._tuning.thinks else 0
        self.max_retries = int(settings.get("max_retries", _RETRIES))
        self._prices = Prices(**settings["prices"]) if "prices" in settings else None

    def complete(self, request: dict[str, Any], limit: OutputLimit, call: Any) -> dict[str, Any]:
        settings: Any = self._tuning.settings(request, limit.value)
        # The SDK's own timeout is only a backstop, so that one deadline decides.
        settings["timeout"] = call.seconds_left() + 5
        try:
            history = messages.conversation(request, self._origin)
            parameters = messages.parameters(request, self._mode, profile_of(self._model))
        except CapabilityError:
            call.dispatched = False
            raise
        try:
            asking = model_request(
                self._model,
                history,
                model_settings=settings,
                model_request_parameters=parameters,
                instrument=False,
            )
            response: ModelResponse = self._wait(asking, call)
        except CapabilityError:
            raise
        except Exception as error:
            call.dispatched = may_be_billed(error)
            raise classify(error, self._redact) from None
        reply = messages.reply(response, "schema" in request) | reasoning_fields(response, self._origin)
        reply = messages.whole_characters(reply)
        if tokens := self._tokens(response, call):
            reply["tokens"] = tokens
        billed: dict[str, Any] = {"tokens": tokens} if tokens else {}
        if (response.provider_details or {}).get("finish_reason") == "model_context_window_exceeded":
            raise CapabilityError("context_exceeded", "The reply filled the model's context.", **billed)
        if missing := [key for key in self._promised if key not in tokens]:
            message = (
                f"The reply's usage lacks {' and '.join(missing)}, which the installation's usage_guarantees "
                'promises. Drop the promise, or for a cost add "prices".'
            )
            raise CapabilityError("usage_unavailable", message, **billed)
        if response.finish_reason == "length":
            sent, _ = self._model.prepare_request(settings, parameters)
            # The SDK lowers a cap that the model cannot reach.
            if (sent or {}).get("max_tokens") == limit.value:
                reply["output_limit"] = limit.describe()
        return reply

    def most_cost(self, input: int, output: int) -> int | None:
        if self._prices:
            return self._prices.most_cost(input, output)
        plain = {"input": input, "output": output}
        cached = {**plain, "cache_creation": input}
        costs = [_listed_cost(selector, tokens) for selector in self._answerers for tokens in (plain, cached)]
        return None if None in costs else max(cost or 0 for cost in costs)

    def _tokens(self, response: ModelResponse, call: Any) -> dict[str, Any]:
        """The provider's own figure for the cost comes first, then the host's prices, then the list's."""
        tokens = messages.token_counts(response.usage, bool(response.parts))
        cost = None
        if response.usage.cost is not None:
            cost = _microunits(response.usage.cost)
        elif "input" in tokens and "output" in tokens:
            selector = self._answerer(response)
            cost = self._prices.cost(tokens) if self._prices else _listed_cost(selector, tokens)
            listed = f"genai-prices {PRICE_LIST}, {selector.public}"
            call.cost_basis = "the installation's prices" if self._prices else listed
        return tokens if cost is None else {**tokens, "total_cost": usd(cost)}

    def _answerer(self, response: ModelResponse) -> Selector:
        """Of a list of fallbacks, only the reply says which one answered."""
        if len(self._answerers) == 1:
            return self._answerers[0]
        return Selector(response.provider_name or "", response.model_name or "")

    def _wait(self, awaitable: Awaitable[Any], call: Any) -> Any:
        raise NotImplementedError


class InstalledModel(LiveModel):
    """A model that a selector names. Its connections last for one run."""

    def __init__(
        self, selector: Selector, settings: Mapping[str, Any], key: str | None, redact: Callable[[str], str]
    ) -> None:
        super().__init__(selector.connect(key, settings.get("base_url")), selector, settings, redact)
        # A loop of its own, since the connections must be closed on it after the run's loop has gone.
        self._waits = Waits(None)

    def open(self, deadline: float) -> None:
        self._wait(self._model.__aenter__(), Errand(deadline))

    def close(self, deadline: float) -> None:
        try:
            self._wait(self._model.__aexit__(None, None, None), Errand(deadline))
        finally:
            self._waits.close()

    def _wait(self, awaitable: Awaitable[Any], call: Any) -> Any:
        return _result(self._waits, awaitable, call)


class BorrowedModel(LiveModel):
    """The host's own Pydantic AI model. Its connections are the host's too, and outlive the run."""

    def __init__(self, model: SdkModel, redact: Callable[[str], str]) -> None:
        super().__init__(model, Selector(model.system, model.model_name), {}, redact)
        self._answerers = [Selector(member.system, member.model_name) for member in members_of(model)]

    def _wait(self, awaitable: Awaitable[Any], call: Any) -> Any:
        """A connection works only on the loop that made it: the host's, or one that all runs share."""
        return call.wait(awaitable) if call.run.loop else _result(_lasting_loop(), awaitable, call)


def _lasting_loop() -> Waits:
    process = os.getpid()
    with _lasting_lock:
        if process not in _lasting_loops:
            _lasting_loops[process] = Waits(None)
        return _lasting_loops[process]


def _result(waits: Waits, awaitable: Awaitable[Any], call: Any) -> Any:
    result = waits.result(call.cancellable(awaitable), call)
    if type(result) is Raised:
        raise result.error
    return result


def _listed_cost(selector: Selector, tokens: Mapping[str, int]) -> int | None:
    if selector.public is None:
        return None
    usage = Usage(
        input_tokens=tokens["input"],
        output_tokens=tokens["output"],
        cache_write_tokens=tokens.get("cache_creation", 0),
        cache_read_tokens=tokens.get("cache_read", 0),
    )
    try:
        price = calc_price(usage, selector.model, provider_id=selector.provider)
    except (LookupError, ValueError):  # an unlisted model, or counts that contradict each other
        return None
    # The list also holds models with no rates, and they need not be free.
    listed = price.model_price.output_mtok is not None or selector.model.endswith(":free")
    return _microunits(price.total_price) if listed else None


def _microunits(dollars: Decimal) -> int:
    return math.ceil(dollars.scaleb(6))
