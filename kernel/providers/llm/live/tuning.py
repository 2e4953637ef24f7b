"""The SDK's settings for one request: the installation's params, with thinking and caching worked out."""

from collections.abc import Mapping
from typing import Any

from pydantic_ai.models import Model as SdkModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP

from .selectors import COMPATIBLE

# Thinking comes out of `max_tokens`. This holds Anthropic's budget for high effort and about as much again.
THINKING_TOKENS = 32_000
_LEAST_ANTHROPIC_BUDGET = 1_024


def members_of(model: SdkModel) -> list[SdkModel]:
    """The models that may answer for this one: itself, or those of a list of fallbacks."""
    if not isinstance(model, FallbackModel):
        return [model]
    return [member for each in model.models for member in members_of(each)]


def profile_of(model: SdkModel) -> Mapping[str, Any]:
    """What the SDK knows of a model. A list of fallbacks has no profile, so its first one speaks for it."""
    return members_of(model)[0].profile


class Tuning:
    def __init__(self, model: SdkModel, installed: Mapping[str, Any]) -> None:
        self._profile = profile_of(model)
        self._system = model.system
        params: dict[str, Any] = {**(model.settings or {}), **installed.get("params", {})}
        if effort := params.pop("reasoning_effort", None):
            params["thinking"] = False if effort == "none" else effort
            if model.system == COMPATIBLE:  # the SDK drops `thinking` for a name that it does not know
                params["openai_reasoning_effort"] = effort
        if "cache" in installed:
            params["cache"] = installed["cache"]
        if _uses_responses_api(model):
            params.setdefault("openai_store", False)  # or OpenAI keeps each exchange for later retrieval
        self._params = params
        self.max_tokens = int(params["max_tokens"]) if "max_tokens" in params else None

    @property
    def thinks(self) -> bool:
        if self._system == COMPATIBLE:
            # A name says nothing of the context that such a server allows, unless it has a vendor's own API.
            unasked = self._profile.get("openai_chat_thinking_requires_field_on_tool_calls")
            return bool(self._params.get("thinking", unasked))
        if self._profile.get("thinking_always_enabled"):
            return True
        if "thinking" not in self._params:
            own_setting = any("thinking" in key or "reasoning" in key for key in self._params)
            return own_setting or bool(self._profile.get("thinking_enabled_by_default"))
        return bool(self._params["thinking"] and self._profile.get("supports_thinking"))

    def settings(self, request: Mapping[str, Any], max_tokens: int) -> dict[str, Any]:
        # Writing to a cache costs more than plain input, and pays only if the conversation goes on.
        cache = request.get("cache", bool(request.get("tools")))
        settings = {"cache": cache, **self._params, "max_tokens": max_tokens, "max_retries": 0}
        budgeted = self._system == "anthropic" and not self._profile.get(
            "anthropic_supports_adaptive_thinking"
        )
        if budgeted and settings.get("thinking") and "anthropic_thinking" not in settings:
            _fit_budget(settings, max_tokens)
        return settings


def _uses_responses_api(model: SdkModel) -> bool:
    if model.system != "openai":  # then its SDK need not be installed
        return False
    from pydantic_ai.models.openai import OpenAIResponsesModel

    return isinstance(model, OpenAIResponsesModel)


def _fit_budget(settings: dict[str, Any], max_tokens: int) -> None:
    """Anthropic wants a budget of at least 1,024 and below `max_tokens`. More effort never gets less."""
    room = max(_LEAST_ANTHROPIC_BUDGET, max_tokens * 3 // 4)
    budget = min(ANTHROPIC_THINKING_BUDGET_MAP[settings.pop("thinking")], room)
    if budget < max_tokens:
        settings["anthropic_thinking"] = {"type": "enabled", "budget_tokens": budget}
    else:
        settings["thinking"] = False
