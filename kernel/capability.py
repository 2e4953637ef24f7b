"""A capability: one piece of host authority that Lisp calls as `tool/NAME`."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ptclisp.errors import LispError, PtcError

from .crossing import MAX_DEPTH
from .schemas import Schema

if TYPE_CHECKING:
    from .execution.dispatch import Call

EFFECTS = ("read", "write", "unknown")


class CapabilityError(PtcError):
    """Raise this from a capability to answer with an error envelope.

    `details` is JSON data for the program and the private record. The trace gets `kind` and `reason`
    alone, and only a fingerprint of one that is outside its vocabulary. `extra` joins the envelope.
    """

    def __init__(
        self,
        reason: str,
        details: Any = None,
        *,
        retryable: bool = False,
        kind: str = "provider_error",
        **extra: Any,
    ) -> None:
        super().__init__(reason if details is None else f"{reason}: {details}")
        self.kind, self.reason, self.details, self.retryable = kind, reason, details, retryable
        self.extra = extra

    def envelope(self) -> dict[str, Any]:
        envelope = {**self.extra, "status": "error", "kind": self.kind, "reason": self.reason}
        envelope["retryable?"] = self.retryable
        if self.details is not None:
            envelope["details"] = self.details
        return envelope


def run_closed() -> CapabilityError:
    """The answer to a call whose evaluation ended first."""
    return CapabilityError("run_closed", kind="capability_unavailable")


class Capability:
    """`function` takes one dict of JSON arguments and returns JSON data. It may be async.

    It runs on a worker thread, several at once under `pmap`, and is abandoned at its deadline. With
    `inline` it runs on the evaluating thread instead and must bound itself. Only after calls whose
    `effect` is "read" is a failed program safe to run again. With `digest_results`, the private record
    keeps the identity of each result in place of the result.
    """

    result_depth = MAX_DEPTH  # the containers that a result may nest

    def __init__(
        self,
        name: str,
        function: Callable[[dict[str, Any]], Any],
        *,
        description: str = "",
        input_schema: Mapping[str, Any] | None = None,
        output_schema: Mapping[str, Any] | None = None,
        effect: str = "unknown",
        model_visible: bool = True,
        digest_results: bool = False,
        timeout_ms: int | None = None,
        inline: bool = False,
    ) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9._/-]{0,127}", name):
            raise ValueError(f"capability name {name!r}: use a lowercase letter, then a-z 0-9 . _ / or -")
        if effect not in EFFECTS:
            raise ValueError(f"capability {name}: effect must be one of {', '.join(EFFECTS)}")
        if digest_results and effect != "read":
            raise ValueError(f'capability {name}: digest_results needs effect="read"')
        self.name, self.function, self.description, self.effect = name, function, description, effect
        self.model_visible, self.digest_results = model_visible, digest_results
        self.timeout_ms, self.inline = timeout_ms, inline
        self.input_schema = None if input_schema is None else Schema(input_schema)
        self.output_schema = None if output_schema is None else Schema(output_schema)

    @classmethod
    def of(cls, function: Callable[..., Any], name: str | None = None, **options: Any) -> "Capability":
        """A capability that calls `function` with keyword arguments, as its signature describes them."""
        from ptclisp.host_tools import describe_function

        about = describe_function(function)
        name = name or str(getattr(function, "__name__", "")).replace("_", "-")

        def call(arguments: dict[str, Any]) -> Any:
            try:  # this makes the dates, enums and records that the annotations ask for
                keywords = about.arguments(arguments, f"tool/{name}")
            except LispError as error:
                message = error.public_message
                raise CapabilityError("invalid_arguments", kind="protocol_error", message=message) from None
            return function(**keywords)

        return cls(name, call, **{"description": about.doc, "input_schema": about.schema, **options})

    @cached_property
    def usage(self) -> str:
        from ptclisp.host_tools import argument_usage

        return f"(tool/{self.name} {argument_usage(self.describe()['input_schema'])})"

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "effect": self.effect,
            "model_visible": self.model_visible,
            "input_schema": self.input_schema.document if self.input_schema else {"type": "object"},
            "output_schema": self.output_schema and self.output_schema.document,
        }

    # A provider that needs more than a function of its arguments overrides the methods below.

    def admit(self, call: "Call") -> None:
        """Runs before the call is counted or recorded. May add to `call.facts`, or raise CapabilityError."""

    def invoke(self, call: "Call") -> Any:
        return self.function(call.arguments)

    def settle(self, call: "Call", envelope: dict[str, Any]) -> dict[str, Any]:
        """Runs once for each admitted call, however it ended. Returns safe facts for its stop event."""
        return {}

    def join(self, other: "Capability") -> "Capability | None":
        """One capability that serves both this and another of the same name, if they can share it."""
        return None
