"""A capability: one piece of host authority that Lisp calls as `tool/NAME`."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from ptclisp.engine import checked_approval, key_speller
from ptclisp.errors import PtcError

from .crossing import MAX_DEPTH
from .schemas import Schema

if TYPE_CHECKING:  # a capability is given each of its calls, and a call holds its capability
    from .execution.call import Call

EFFECTS = ("read", "write", "unknown")
_NAME = re.compile(r"[a-z][a-z0-9._/-]{0,127}")


def capability_name(name: str) -> str:
    """A tool's name as the evidence can hold it: `getUser` is `get-user`, and `paid?` is `paid-p`."""
    if _NAME.fullmatch(name):
        return name
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower()
    words = words.replace("_", "-").replace("?", "-p")
    # Other characters are spelt by number. If they were dropped, `tool/delete!` would find `delete`.
    words = re.sub(r"[^a-z0-9./-]", lambda found: f"-u{ord(found[0]):x}", words)
    return words.lstrip("-")


class ByToolName(dict[str, Any]):
    """Finds a tool under any name that `ptclisp.run` would: `-` also finds `_`, and `getUser` its own."""

    def key_for(self, name: str) -> str | None:
        if super().__contains__(name):
            return name
        spellings = (name.replace("-", "_"), capability_name(name))
        return next(filter(super().__contains__, spellings), None)

    def __contains__(self, name: Any) -> bool:
        return self.key_for(name) is not None

    def __missing__(self, name: str) -> Any:
        key = self.key_for(name)
        if key is None:
            raise KeyError(name)
        return self[key]

    def get(self, name: str, default: Any = None) -> Any:  # type: ignore[override]
        key = self.key_for(name)
        return default if key is None else self[key]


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
        self.kind = kind
        self.reason = reason
        self.details = details
        self.retryable = retryable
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


def is_run_closed(envelope: Mapping[str, Any]) -> bool:
    return envelope.get("reason") == "run_closed" and envelope.get("kind") == "capability_unavailable"


def invalid_arguments(name: str, places: list[tuple[str, str]], problem: str) -> CapabilityError:
    """`places` holds the path to each faulty argument, and the rule that it breaks."""
    details = [{"argument": argument, "constraint": constraint} for argument, constraint in places]
    message = f"The arguments of {name} were refused. {problem}"
    return CapabilityError("invalid_arguments", details, kind="protocol_error", message=message)


class CapabilityKeywords(TypedDict, total=False):
    """The keywords of `Capability`, for `Capability.of`."""

    description: str
    input_schema: Mapping[str, Any] | None
    output_schema: Mapping[str, Any] | None
    effect: str
    model_visible: bool
    digest_results: bool
    timeout_ms: int | None
    inline: bool
    approval: bool | Callable[..., object]


class Capability:
    """`function` takes one dict of JSON arguments and returns JSON data. It may be async.

    It runs on a worker thread, several at once under `pmap`, and is abandoned at its deadline. With
    `inline` it runs on the evaluating thread instead and must bound itself. Only after calls whose
    `effect` is "read" is a failed program safe to run again. With `digest_results`, the private record
    keeps the identity of each result in place of the result. `approval` is True, or a function of the
    arguments that says whether the run must stop, and wait for the host, before the call is made.
    """

    result_depth = MAX_DEPTH  # the containers that a result may nest
    # Whether the program gets a result's decimals, integer keys and sets as they were, and not as JSON.
    keeps_exact_values = False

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
        approval: bool | Callable[..., object] = False,
    ) -> None:
        if not _NAME.fullmatch(name):
            raise ValueError(f"capability name {name!r}: use a lowercase letter, then a-z 0-9 . _ / or -")
        if effect not in EFFECTS:
            raise ValueError(f"capability {name}: effect must be one of {', '.join(EFFECTS)}")
        if digest_results and effect != "read":
            raise ValueError(f'capability {name}: digest_results needs effect="read"')
        self.name = name
        self.function = function
        self.description = description
        self.effect = effect
        self.model_visible = model_visible
        self.digest_results = digest_results
        self.timeout_ms = timeout_ms
        self.inline = inline
        self.approval = checked_approval(approval)
        self.input_schema = None if input_schema is None else Schema(input_schema)
        self.output_schema = None if output_schema is None else Schema(output_schema)

    @classmethod
    def of(
        cls, function: Callable[..., Any], name: str | None = None, **options: Unpack[CapabilityKeywords]
    ) -> "Capability":
        """A capability that calls `function` with keyword arguments, as its signature describes them."""
        from .function_capability import FunctionCapability

        return FunctionCapability(function, name, **options)

    @cached_property
    def usage(self) -> str:
        from ptclisp.engine import usage

        described = self.describe()
        return usage(self.name, described["input_schema"], described["output_schema"])

    def spelled(self, rt: Any, given: Any) -> Any:
        """A program's arguments, with their keyword keys as the input schema spells them."""
        return given if self._speller is None else self._speller(rt, given)

    @cached_property
    def _speller(self) -> Callable[[Any, Any], Any] | None:
        return key_speller(self.input_schema and self.input_schema.document)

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

    def accept(self, rt: Any, given: Any, arguments: dict[str, Any]) -> Any:
        """Refuse bad arguments, while the program's own map, `given`, can still be read.

        `arguments` is that map as JSON. What this returns becomes `call.accepted`.
        """
        faults = self.input_schema.faults(arguments) if self.input_schema else []
        if faults:
            places = [(fault.argument, fault.constraint) for fault in faults]
            raise invalid_arguments(self.name, places, " ".join(map(str, faults)))

    def check_result(self, value: Any) -> None:
        faults = self.output_schema.faults(value) if self.output_schema else []
        if faults:
            details = [{"result": fault.argument, "constraint": fault.constraint} for fault in faults]
            raise CapabilityError("output_schema_mismatch", details, kind="invalid_result")

    def screen(self, call: "Call") -> None:
        """Refuse bad arguments, as `accept` does, but after the journal has been asked. Holds nothing."""

    def needs_approval(self, call: "Call") -> bool:
        return bool(self.approval(call.arguments)) if callable(self.approval) else self.approval

    def skip(self, call: "Call", envelope: dict[str, Any]) -> None:
        """An earlier run of the chain got this answer. It takes the place of all the steps below."""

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
