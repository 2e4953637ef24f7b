"""The host's own Pydantic AI model, installed as a live model whose settings and client stay the host's."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from pydantic_ai.models import Model as SdkModel

from ....credentials import Credentials
from ... import Installation, Request
from ..sources import ModelSource, Opened
from .model import BorrowedModel
from .tuning import members_of

# A local server names a model by its path, and Bedrock by an ARN with the account in it.
_PRIVATE_NAME = re.compile(r":(//|[/~.]|arn:)|\\")
_MAX_NAME_BYTES = 256


def borrowed_installation(model: SdkModel, accepts_data: Sequence[str]) -> Installation:
    """Bound as credentials, the keys of the model's clients are struck from all that comes back."""
    keys = filter(None, map(_key_of, members_of(model)))
    bindings = {f"key-{number}": {"literal": key} for number, key in enumerate(keys)}
    return Installation(
        "llm",
        "host",
        {"credentials": list(bindings)},
        accepts_data=accepts_data,
        credentials=Credentials(bindings),
        factory=_BorrowedSource(model),
    )


class _BorrowedSource(ModelSource):
    def __init__(self, model: SdkModel) -> None:
        self._model = model

    def credential_names(self, settings: Mapping[str, Any]) -> Sequence[str]:
        return settings["credentials"]

    def model(self, request: Request) -> Opened:
        name = self._model.model_id
        public = len(name.encode()) <= _MAX_NAME_BYTES and not _PRIVATE_NAME.search(name)
        identity = {"resolved_model": name} if public else {}
        return nullcontext((BorrowedModel(self._model, request.redact), identity))


def _key_of(model: SdkModel) -> str | None:
    client = getattr(model, "client", None)
    client = getattr(client, "_api_client", client)  # Google's keeps its key one step further in
    key = getattr(client, "api_key", None)
    return key if type(key) is str and key.strip() else None
