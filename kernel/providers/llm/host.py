"""The models of `Kernel(models=...)`, as the installations that a host file would hold."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from ...credentials import Credentials
from ...errors import KernelError
from ...recording.vocabulary import NAME
from .. import Installation, Request
from .model import FunctionModel, Model
from .script import Script, checked_replies
from .sources import ModelSource, Opened

# Like a capability, a model that is not a selector is the host's own code.
_ANY_DATA = ("normal", "private_inspection")


def install_models(models: Mapping[str, Any]) -> dict[str, Installation]:
    return {alias: _installation(alias, given) for alias, given in models.items()}


class _HostSource(ModelSource):
    """A `Model`, or the replies of a script, which each run serves afresh."""

    def __init__(self, given: Model | list[Any]) -> None:
        self._given = given

    def model(self, request: Request) -> Opened:
        model = Script(self._given) if isinstance(self._given, list) else self._given
        return nullcontext((model, {}))


def _installation(alias: str, given: Any) -> Installation:
    if not re.fullmatch(NAME, alias):
        raise _refused(f"The model alias {alias!r} must match {NAME}")
    if isinstance(given, str):
        return _selector_installation(alias, given)
    if _is_pydantic_ai(given):
        from .live.borrowed import borrowed_installation

        return borrowed_installation(given, _ANY_DATA)
    if isinstance(given, list | tuple):
        source = _HostSource(checked_replies(alias, given))
        return Installation("llm_host", "scripted", accepts_data=_ANY_DATA, factory=source)
    if not isinstance(given, Model) and not callable(given):
        raise _refused(
            f'The model {alias} must be a function, a selector such as "anthropic:claude-haiku-4-5", '
            "a Pydantic AI model, a Model or a list of scripted replies."
        )
    source = _HostSource(given if isinstance(given, Model) else FunctionModel(given))
    return Installation("llm_host", "host", accepts_data=_ANY_DATA, factory=source)


def _selector_installation(alias: str, text: str) -> Installation:
    from .live.selectors import parse_selector
    from .live.source import LiveSource

    try:
        variables = parse_selector(text).key_variables
    except ValueError as error:
        raise _refused(f"The model {alias} is refused: {error}") from None
    if not variables:
        return Installation("llm", "host", {"model": text}, factory=LiveSource())
    variable = next(filter(os.environ.get, variables), variables[0])
    credentials = Credentials({variable: {"env": variable}})
    settings = {"model": text, "credential": variable}
    return Installation("llm", "host", settings, credentials=credentials, factory=LiveSource())


def _is_pydantic_ai(given: Any) -> bool:
    models = sys.modules.get("pydantic_ai.models")  # whoever holds such a model has imported this
    return models is not None and isinstance(given, models.Model)


def _refused(message: str) -> KernelError:
    return KernelError("selection_invalid", message)
