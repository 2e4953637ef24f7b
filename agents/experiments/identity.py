"""Digests that stay the same from one process to the next, by which an experiment knows its own plan."""

import inspect
import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ...kernel.recording.vocabulary import digest


def digest_of(value: Any) -> str:
    return digest(json.dumps(value, default=_stand_in).encode())


def name_of_object(value: Any) -> str:
    """A Pydantic AI model goes by its model's name, a function by its own, and any other by its class."""
    if isinstance(name := getattr(value, "model_name", None), str):
        return name
    return getattr(value, "__qualname__", type(value).__qualname__)


def _stand_in(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return str(value)
    if inspect.isfunction(value):
        # Its source may be out of a worker's reach. Its code and literals travel with it.
        code = value.__code__
        literals = [each for each in code.co_consts if isinstance(each, str | int | float)]
        return [code.co_name, code.co_code.hex(), code.co_names, literals]
    return name_of_object(value)
