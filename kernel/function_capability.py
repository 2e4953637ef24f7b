"""A Python function as a capability, through the adapter that `ptclisp.run` uses."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp import tool
from ptclisp.engine import ArgumentError, name_of

from .capability import Capability, capability_name, invalid_arguments
from .schemas import Fault

if TYPE_CHECKING:
    from .execution.call import Call


class _Accepted(NamedTuple):
    arguments: dict[Any, Any]
    is_checked: bool


class FunctionCapability(Capability):
    """The function gets the program's own values, and not their JSON, in which a decimal is a float.

    Its schemas describe it. Only one that the host gave in their place is enforced as JSON Schema.
    """

    keeps_exact_values = True

    def __init__(self, function: Callable[..., Any], name: str | None = None, **options: Any) -> None:
        self.tool = tool(function, name=capability_name(name or name_of(function)))
        if "approval" in options:
            self.tool = tool(self.tool, approval=options.pop("approval"))
        self._has_own_input_schema = "input_schema" in options
        self._has_own_output_schema = "output_schema" in options
        described = {
            "description": self.tool.description,
            "effect": self.tool.effect,
            "approval": self.tool.approval,
            "input_schema": self.tool.input_schema,
            "output_schema": self.tool.output_schema,
        }
        super().__init__(self.tool.name, self._call_with, **(described | options))

    def _call_with(self, arguments: dict[str, Any]) -> Any:
        return self.tool.invoke(**self.tool.keywords(arguments))

    def accept(self, rt: Any, given: Any, arguments: dict[str, Any]) -> Any:
        if self._has_own_input_schema:
            super().accept(rt, given, arguments)
        keywords = self.tool.parameters.simple_keywords(given)
        if keywords is not None:
            return _Accepted(keywords, is_checked=True)
        plain, _ = self.tool.exported(rt, given, rt.limits.memory_bytes)
        return _Accepted(plain, is_checked=False)

    def screen(self, call: "Call") -> None:
        arguments, is_checked = call.accepted
        # Here and not in `accept`, so that a replay, which has no function to ask, is told of a refusal.
        try:
            call.admission = arguments if is_checked else self.tool.keywords(arguments)
        except ArgumentError as error:
            place = Fault(error.path, error.constraint, "").argument
            problem = call.run.redact(error.message)
            raise invalid_arguments(self.name, [(place, error.constraint)], problem) from None

    def needs_approval(self, call: "Call") -> bool:
        verdict = self.tool.needs_approval(call.admission)
        return bool(call.wait(verdict) if isinstance(verdict, Awaitable) else verdict)

    def invoke(self, call: "Call") -> Any:
        return self.tool.invoke(**call.admission)

    def check_result(self, value: Any) -> None:
        if self._has_own_output_schema:
            super().check_result(value)
