"""The registry's one error."""

from collections.abc import Collection
from typing import Any

from ptclisp.errors import PtcError


class TelemetryError(PtcError):
    """A refusal. `code` is a stable name, and `message` gives the place, the cause and the way on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def invalid(message: str) -> TelemetryError:
    return TelemetryError("invalid_field", message)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise invalid(f"{name} cannot be {value!r}. Use one of: {', '.join(choices)}.")
