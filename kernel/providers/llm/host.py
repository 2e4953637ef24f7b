"""The models of `Kernel(models=...)`, as the installations that a host file would hold."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from ...credentials import Credentials
from ...errors import KernelError
from ...recording.vocabulary import NAME
from .. import Installation, ProviderFactory, Request
from .model import FunctionModel, Model
from .script import Script, checked_replies
from .sources import ModelSource, Opened

_OWN_KEY = "api_key"


class HostSource(ModelSource):
    """Functions, `Model` objects, Pydantic AI models and scripts. A selector is installed as `llm`."""

    def __init__(self, models: Mapping[str, Any]) -> None:
        self._models: dict[str, Any] = {}
        self.installations: dict[str, Installation] = {}
        self.factories: dict[str, ProviderFactory] = {"llm_host": self}
        for alias, given in models.items():
            if not re.fullmatch(NAME, alias):
                raise _refused(f"The model alias {alias!r} must match {NAME}")
            self.installations[alias] = self._install(alias, given)

    def credential_names(self, settings: Mapping[str, Any]) -> Sequence[str]:
        return [settings["credential"]] if "credential" in settings else []

    def model(self, request: Request) -> Opened:
        given = self._models[request.selection.name]
        if isinstance(given, list):
            given = Script(given)
        elif not isinstance(given, Model):
            from .live.model import BorrowedModel

            given = BorrowedModel(given, request.redact)
        return nullcontext((given, {}))

    def _install(self, alias: str, given: Any) -> Installation:
        if isinstance(given, str):
            from .live.source import LiveSource

            self.factories["llm"] = LiveSource()
            return _selector_installation(alias, given)
        # Like a capability, each of the others is the host's own code.
        installation = Installation("llm_host", "host", accepts_data=("normal", "private_inspection"))
        if isinstance(given, list | tuple):
            self._models[alias] = checked_replies(alias, given)
            return installation._replace(revision="scripted")
        if _is_pydantic_ai(given):
            self._models[alias] = given
            return _with_its_key(installation, given)
        if not isinstance(given, Model) and not callable(given):
            raise _refused(
                f'The model {alias} must be a function, a selector such as "anthropic:claude-haiku-4-5", '
                "a Pydantic AI model, a Model or a list of scripted replies."
            )
        self._models[alias] = given if isinstance(given, Model) else FunctionModel(given)
        return installation


def _selector_installation(alias: str, text: str) -> Installation:
    from .live.selectors import parse_selector

    try:
        variables = parse_selector(text).key_variables
    except ValueError as error:
        raise _refused(f"The model {alias} is refused: {error}") from None
    if not variables:
        return Installation("llm", "host", {"model": text})
    variable = next(filter(os.environ.get, variables), variables[0])
    credentials = Credentials({variable: {"env": variable}})
    return Installation("llm", "host", {"model": text, "credential": variable}, credentials=credentials)


def _is_pydantic_ai(given: Any) -> bool:
    models = sys.modules.get("pydantic_ai.models")  # whoever holds such a model has imported this
    return models is not None and isinstance(given, models.Model)


def _with_its_key(installation: Installation, model: Any) -> Installation:
    """Bound as a credential, the key of the model's client is struck from all that comes back."""
    key = getattr(getattr(model, "client", None), "api_key", None)
    if type(key) is not str or not key.strip():
        return installation
    credentials = Credentials({_OWN_KEY: {"literal": key}})
    return installation._replace(settings={"credential": _OWN_KEY}, credentials=credentials)


def _refused(message: str) -> KernelError:
    return KernelError("selection_invalid", message)
