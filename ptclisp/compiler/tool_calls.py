"""The tool calls of a program as they are written, which mostly show that a survey would find nothing."""

from collections.abc import Mapping
from typing import Any

from ..interop.contracts import ToolContract
from ..interop.effort import Effort
from .arities import is_computed
from .findings import UNKNOWN
from .nodes import Const, ConstantKeyMap, Local, Node
from .scope import Locals


class WrittenCalls:
    """Of each call, it knows at least as much as a survey would, or else it is not `complete`."""

    __slots__ = ("calls", "complete")

    def __init__(self) -> None:
        # The name of the tool, and its map of arguments.
        self.calls: list[tuple[str, Any]] = []
        self.complete = True

    def add(self, scope: Locals, name: str, operands: list[Node]) -> None:
        if not operands:
            self.calls.append((name, {}))
        elif len(operands) > 1:
            self.complete = False
        else:
            arguments = self._written(scope, operands[0])
            self.calls.append((name, {} if arguments is None else arguments))

    def _written(self, scope: Locals, node: Node) -> Any:
        if type(node) is not ConstantKeyMap:
            return self._value(node)
        record = {}
        for key, value in node.entries:
            is_local = type(value) is Local
            record[key] = self._value(scope.source_of(value)) if is_local else self._written(scope, value)
        return record

    def _value(self, node: Node | None) -> Any:
        if type(node) is Const:
            return node.value
        if node is not None and not is_computed(node):
            self.complete = False
        return UNKNOWN

    def are_sound(self, contracts: Mapping[str, ToolContract | None]) -> bool:
        """True only if a survey can find no refused argument and no missing field."""
        if not self.complete:
            return False
        effort = Effort()
        for name, arguments in self.calls:
            contract = contracts.get(name)
            if contract and (contract.describes_result or contract.refusals(name, arguments, effort)):
                return False
        return effort.parts >= 0
