"""Model selectors, `provider:model`, and the SDK model that each one opens."""

from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ptclisp.hints import one_of

COMPATIBLE = "openai-compat"

# The provider's SDK, and pydantic-ai's module for it, with that module's model and provider classes.
_SDKS = {
    "anthropic": ("anthropic", "anthropic", "AnthropicModel", "AnthropicProvider"),
    "google": ("google.genai", "google", "GoogleModel", "GoogleProvider"),
    "groq": ("groq", "groq", "GroqModel", "GroqProvider"),
    "openai": ("openai", "openai", "OpenAIResponsesModel", "OpenAIProvider"),
    COMPATIBLE: ("openai", "openai", "OpenAIChatModel", "OpenAIProvider"),
    "openrouter": ("openai", "openrouter", "OpenRouterModel", "OpenRouterProvider"),
}


class Selector(NamedTuple):
    provider: str
    model: str
    endpoint: str | None = None

    @property
    def public(self) -> str | None:
        """The selector, unless it holds an address."""
        return None if self.provider == COMPATIBLE else f"{self.provider}:{self.model}"

    @property
    def sdk(self) -> str:
        return _SDKS[self.provider][0]

    def connect(self, key: str | None, base_url: str | None) -> Any:
        _, module, model_class, provider_class = _SDKS[self.provider]
        model = getattr(import_module(f"pydantic_ai.models.{module}"), model_class)
        provider = getattr(import_module(f"pydantic_ai.providers.{module}"), provider_class)
        # Given no key, the SDK would send the environment's OpenAI key to this other server.
        connection = provider(api_key=key or "none", base_url=self.endpoint or base_url)
        if self.provider != COMPATIBLE:
            return model(self.model, provider=connection)
        # Some servers ignore `max_completion_tokens`, and would then spend past a reservation.
        profile = {"openai_chat_supports_max_completion_tokens": False}
        return model(self.model, provider=connection, profile=profile)


def parse_selector(text: str) -> Selector:
    """Raises ValueError, whose text never repeats an address."""
    provider, colon, model = text.partition(":")
    if not colon or not model.strip():
        raise ValueError('write the model as "provider:name", as in "openai:gpt-5-mini".')
    if provider not in _SDKS:
        hint = one_of(provider, _SDKS, "The providers")
        raise ValueError(f"that provider is unknown.{hint} Any OpenAI-style server works with {COMPATIBLE}.")
    if provider != COMPATIBLE:
        if len(text.encode()) > 256 or "://" in model:
            raise ValueError('give only a name, of at most 256 bytes. An address goes in "base_url".')
        return Selector(provider, model)
    endpoint, _, model = model.partition("|")
    if not model:
        raise ValueError(
            f'write "{COMPATIBLE}:URL|name", as in "{COMPATIBLE}:http://127.0.0.1:8080/v1|name".'
        )
    check_address(endpoint)
    return Selector(provider, model, endpoint)


def check_address(url: str) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise ValueError("the address is not a URL. Check its host and port.") from None
    if not sound:
        raise ValueError("the address must start with http:// or https:// and name a host.")
    if "@" in parts.netloc:
        raise ValueError('the address holds a user or password. Bind a secret with "credential" instead.')
