"""Servers that speak OpenAI's Chat Completions and are not OpenAI's."""

import json
import os
from typing import Any

from openai import Omit
from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider


class _CompatibleModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        return super().validate_completion(_mended(response))


class _RoutedModel(OpenRouterModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        return super().validate_completion(_mended(response))


def compatible_model(system: str, name: str, key: str, base_url: str) -> OpenAIChatModel:
    provider = OpenAICompatibleProvider(system, base_url=base_url, api_key=key, profile=_known_profile)
    # Some servers ignore `max_completion_tokens`, and would then spend past a reservation.
    profile: Any = {"openai_chat_supports_max_completion_tokens": False}
    return _CompatibleModel(name, provider=provider, profile=profile, settings=_without_openai_account(key))


def openrouter_model(name: str, key: str, base_url: str | None) -> OpenAIChatModel:
    provider = OpenRouterProvider(api_key=key, base_url=base_url)
    return _RoutedModel(name, provider=provider, settings=_without_openai_account(key))


def _known_profile(name: str) -> ModelProfile | None:
    """DeepSeek refuses a schema, and tool calls that lack its reasoning, as another model's turns do."""
    deepseek = DeepSeekProvider.model_profile(name)
    if deepseek and deepseek.get("thinking_enabled_by_default"):  # true of its own API's names alone
        return deepseek
    return OpenAICompatibleProvider.model_profile(name)


def _without_openai_account(key: str) -> Any:
    """The client reads an OpenAI account's headers from the environment. Only a request can drop them."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    headers: dict[str, str | Omit] = {}
    for name in ("OpenAI-Organization", "OpenAI-Project", *custom):
        headers[name] = f"Bearer {key}" if name.lower() == "authorization" else Omit()
    return {"extra_headers": headers}


def _mended(response: Any) -> ChatCompletion:
    """The client builds a completion unchecked, so its fields hold whatever the server wrote."""
    for choice in response.choices or ():
        for call in getattr(choice.message, "tool_calls", None) or ():
            call.id = call.id or ""  # for which the SDK makes one up
            function = getattr(call, "function", None)
            if function and type(function.arguments) is not str:
                function.arguments = json.dumps(function.arguments or {})
    if response.usage:
        _mend_usage(response.usage)
    return response


def _mend_usage(usage: Any) -> None:
    """Whatever the total holds beyond the prompt is output: some servers count reasoning there alone.

    A count that cannot be worked out becomes 0, which is read as not reported.
    """
    total = usage.total_tokens or 0
    read = usage.prompt_tokens or 0
    written = usage.completion_tokens or 0
    if read:
        written = max(written, total - read)
    elif written:
        read = max(0, total - written)
    usage.prompt_tokens = read
    usage.completion_tokens = written
    usage.total_tokens = read + written
