"""A Python type as a result contract."""

from typing import Any

from ptclisp import tool
from ptclisp.engine import ArgumentError

from ..kernel import Contract
from ..kernel.schemas import Fault

_PLACE = "tool/answer :value"


class TypedOutput(Contract):
    """The answer is checked and built as a tool's one argument would be, by the type's validators too."""

    def __init__(self, output: Any) -> None:
        def answer(value): ...

        answer.__annotations__ = {"value": output}
        self._tool = tool(answer)
        unknown = TypeError(f"output must be a type that pydantic knows, not {output!r}.")
        try:
            arguments = self._tool.input_schema
        except TypeError as error:
            raise unknown from error
        if not arguments["properties"]["value"] and output is not Any:  # a tool would take any data for it
            raise unknown
        self.document = {**arguments["properties"]["value"], "$defs": arguments.get("$defs", {})}

    @property
    def takes_text(self) -> bool:
        """Whether words may be the answer. A date or a choice is text too, but not what a reply holds."""
        options = self.document.get("anyOf", [self.document])
        return any(
            option.get("type") == "string" and not option.keys() & {"format", "enum"} for option in options
        )

    def build(self, value: Any) -> Any:
        return self._tool.keywords({"value": value})["value"]

    def faults(self, value: Any) -> list[Fault]:
        try:
            self.build(value)
        except ArgumentError as error:
            problem = error.message.removeprefix(_PLACE).replace(_PLACE, "$").strip()
            problem = problem.replace("has no argument", "has no key")
            return [Fault((), error.constraint, problem)]
        return []
