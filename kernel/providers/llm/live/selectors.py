"""Model selectors, `provider:model`, and the SDK model that each one opens."""

from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ptclisp.hints import one_of

COMPATIBLE = "openai-compat"


class _Provider(NamedTuple):
    sdk: str
    key_variables: tuple[str, ...]


_PROVIDERS = {
    "anthropic": _Provider("anthropic", ("ANTHROPIC_API_KEY",)),
    "google": _Provider("google.genai", ("GOOGLE_API_KEY", "GEMINI_API_KEY")),
    "groq": _Provider("groq", ("GROQ_API_KEY",)),
    "openai": _Provider("openai", ("OPENAI_API_KEY",)),
    COMPATIBLE: _Provider("openai", ()),
    "openrouter": _Provider("openai", ("OPENROUTER_API_KEY",)),
}
# pydantic-ai's model and provider classes, each in a module of the provider's name.
_CLASSES = {
    "anthropic": ("AnthropicModel", "AnthropicProvider"),
    "google": ("GoogleModel", "GoogleProvider"),
    "groq": ("GroqModel", "GroqProvider"),
    "openai": ("OpenAIResponsesModel", "OpenAIProvider"),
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
        return _PROVIDERS[self.provider].sdk

    @property
    def key_variables(self) -> tuple[str, ...]:
        """Where the provider's key is usually kept."""
        return _PROVIDERS[self.provider].key_variables

    def connect(self, key: str | None, base_url: str | None) -> Any:
        key = key or "none"  # given no key, the SDK would look for one in the environment
        if self.provider in _CLASSES:
            model_class, provider_class = _CLASSES[self.provider]
            model = getattr(import_module(f"pydantic_ai.models.{self.provider}"), model_class)
            provider = getattr(import_module(f"pydantic_ai.providers.{self.provider}"), provider_class)
            return model(self.model, provider=provider(api_key=key, base_url=base_url))
        from .compatible import compatible_model, openrouter_model

        if self.endpoint:
            return compatible_model(COMPATIBLE, self.model, key, self.endpoint)
        return openrouter_model(self.model, key, base_url)


def parse_selector(text: str) -> Selector:
    """Raises ValueError, whose text never repeats an address."""
    provider, colon, model = text.partition(":")
    if not colon or not model.strip():
        raise ValueError('write the model as "provider:name", as in "anthropic:claude-haiku-4-5".')
    if provider not in _PROVIDERS:
        hint = one_of(provider, _PROVIDERS, "The providers")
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
