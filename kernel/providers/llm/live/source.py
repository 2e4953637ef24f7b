"""The installation of a live model. Nothing here imports the extra until a model is opened."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any

from ....capability import CapabilityError
from ....errors import KernelError
from ....schemas import FLAG, closed, integer
from ....usage import ModelCall, read_usage, summarize
from ... import Installation, Provider, Request, Selection, require_extra
from ..model import PRICES, Model, OutputLimit
from ..retries import MAX_RETRIES
from ..sources import CEILINGS, ModelSource
from .selectors import COMPATIBLE, check_address, parse_selector

_TEXT = {"type": "string", "minLength": 1, "maxLength": 2048}
_PENALTY = {"type": "number", "minimum": -2, "maximum": 2}
_PARAMS = {
    "max_tokens": integer(1, 1_000_000),
    "temperature": {"type": "number", "minimum": 0, "maximum": 2},
    "top_p": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
    "seed": integer(0, 2**31 - 1),
    "presence_penalty": _PENALTY,
    "frequency_penalty": _PENALTY,
    "reasoning_effort": {"enum": ["none", "minimal", "low", "medium", "high"]},
}
_PROBE = {"messages": [{"role": "user", "content": "Say ok."}]}
_PROBE_TOKENS = 16  # the least that OpenAI accepts
_THINKING_PROBE_TOKENS = 2_048  # above the least budget for thinking that Anthropic accepts


class LiveSource(ModelSource):
    def settings_schema(self) -> dict[str, Any]:
        keys = {
            "model": _TEXT,
            "credential": _TEXT,
            "base_url": _TEXT,
            "cache": FLAG,
            "max_retries": integer(0, MAX_RETRIES),
            "params": closed(_PARAMS),
            "prices": PRICES,
            "structured_output_mode": {"enum": ["json_schema", "json_object", "unsupported"]},
            "usage_guarantees": closed({"tokens": FLAG, "cost_currency": {"enum": ["USD", None]}}),
            "reservation_tariff": closed({"currency": {"const": "USD"}, "id": _TEXT}),
            "ceilings": closed(CEILINGS),
        }
        return closed(keys, "model")

    def credential_names(self, settings: Mapping[str, Any]) -> Sequence[str]:
        return [settings["credential"]] if "credential" in settings else []

    def check_installation(self, installation: Installation) -> None:
        settings = installation.settings
        key = "model"
        try:
            compatible = parse_selector(settings["model"]).provider == COMPATIBLE
            if "credential" not in settings and not compatible:
                raise ValueError('this provider needs a "credential": the name of one under "credentials".')
            key = "base_url"
            if key in settings:
                if compatible:
                    raise ValueError("the selector already holds the address. Remove this key.")
                check_address(settings[key])
        except ValueError as error:
            raise KernelError("host_invalid", str(error), f"/{key}") from None

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        config = super().check(installation, selection)
        self.check_installation(installation)  # one made in Python has met no host file's checks
        return config

    def describe(self, installation: Installation) -> dict[str, Any]:
        public = parse_selector(installation.settings["model"]).public
        return {"model_selector": public} if public else {}

    def preflight(self, installation: Installation, selection: Selection) -> None:
        for module in ("pydantic_ai", "genai_prices", parse_selector(installation.settings["model"]).sdk):
            require_extra("llm", module)

    @contextmanager
    def model(self, request: Request) -> Iterator[tuple[Model, Mapping[str, Any]]]:
        from .model import InstalledModel

        settings = request.installation.settings
        name = request.selection.name
        selector = parse_selector(settings["model"])
        key = request.credentials[settings["credential"]] if "credential" in settings else None
        if key and not (key.isascii() and key.isprintable()):
            message = f"The credential of {name} cannot go in an HTTP header. Make it one line of ASCII."
            raise KernelError("authentication_rejected", message)
        model = InstalledModel(selector, settings, key, request.redact)
        try:
            model.open(request.deadline)
            if request.limits["llm_cost_microusd"] and model.most_cost(1, 1) is None:
                message = (
                    f"llm_cost_microusd is set, and no price is known for the model {name}. Add "
                    '"prices": {"input": N, "output": N}, in dollars a million tokens, to its installation.'
                )
                raise KernelError("provider_unavailable", message)
            yield model, {"resolved_model": selector.public} if selector.public else {}
        finally:
            model.close(monotonic() + request.limits["provider_cleanup_timeout_ms"] / 1000)

    def probe(self, request: Request, provider: Provider) -> list[dict[str, Any]]:
        from .model import Errand

        name = request.selection.name
        model = provider.resource
        limit = OutputLimit(_THINKING_PROBE_TOKENS if model.thinking_tokens else _PROBE_TOKENS, ())
        try:
            reply = model.complete(_PROBE, limit, Errand(request.deadline))
        except CapabilityError as error:
            refused = error.reason in ("authentication_failed", "denied")
            code = "authentication_rejected" if refused else "connectivity_unavailable"
            raise KernelError(code, f"The model {name} failed: {error}") from None
        usage = read_usage(reply.get("tokens"))
        call = ModelCall(name, request.installation.revision, None, True, usage, True)
        return summarize([call])["llm_usage"]
