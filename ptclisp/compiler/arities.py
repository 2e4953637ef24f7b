"""How many arguments each kind of function takes, and the error of a call with another number."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..errors import LispError
from ..library.classes import JavaMember, all_classes
from ..library.declare import Arity, Builtin
from ..values.access import caller
from ..values.types import SCALARS, Keyword
from . import primitives
from .nodes import (
    FAULTY,
    Block,
    Const,
    ConstantKeyMap,
    Each,
    Invoke,
    Local,
    Logic,
    Loop,
    Node,
    Op,
    Primitive,
    Role,
    Unary,
)
from .observing import ObservedFunction
from .scope import Locals

# These take their function as a plain value, so no annotation says how they call it.
_FOLDS = {"reduce": 2, "reduce-kv": 3}
# A call that is refused never looks at the runtime.
_NO_RUNTIME: Any = None
# A survey never knows the value that one of these gives.
_COMPUTING_NODES = (Invoke, Each, Logic, Loop)
_COMPUTING_ROLES = (Role.FIELD, Role.ELEMENT, Role.FINISH)
_COMPUTING_PRIMITIVES = (primitives.Data, primitives.NamedTool)


def takes(function: Any, count: int) -> bool:
    """False only if no call of this value with `count` arguments can work."""
    if type(function) is Keyword:
        return count in (1, 2)
    if isinstance(function, Builtin):
        return _builtin_takes(function, count)
    if type(function) in SCALARS:
        return False
    templates = getattr(function, "templates", ())
    for template in templates:
        if template.takes(count):
            return True
    return not templates


@lru_cache(maxsize=2048)
def _builtin_takes(builtin: Builtin, count: int) -> bool:
    if count in builtin.entries or count == builtin.transducer:
        return True
    if isinstance(builtin, JavaMember) and not any(row.takes(count) for row in builtin.arities):
        all_classes()  # a class that is not loaded yet may have a method of this name
    return any(arity.takes(count) for arity in builtin.arities)


@lru_cache(maxsize=2048)
def called_operands(builtin: Builtin, count: int) -> Mapping[int, int]:
    """The positions of the operands that a builtin calls, each with the number of arguments that it gives."""
    arity = next((arity for arity in builtin.arities if arity.takes(count)), None)
    if type(arity) is not Arity or count == builtin.transducer:
        return {}
    if builtin.name in _FOLDS:
        return {0: _FOLDS[builtin.name]}
    counts = {position: arity.param(position).called_with for position in range(min(count, len(arity.fixed)))}
    return {position: given for position, given in counts.items() if given}


@lru_cache(maxsize=2048)
def is_plain_call(builtin: Builtin, count: int) -> bool:
    """Whether the builtin takes so many operands, and calls none of them."""
    return _builtin_takes(builtin, count) and not called_operands(builtin, count)


class DoubtfulCalls:
    """The calls that are not plainly right. Most short programs have none, and so need no survey."""

    __slots__ = ("calls", "contents")

    def __init__(self) -> None:
        # What is called, and with how many arguments.
        self.calls: list[tuple[Node, int]] = []
        # The function that goes into each box of a `letfn`, by the node that makes the box.
        self.contents: dict[Node, Node] = {}

    def add(self, scope: Locals, callee: Node, count: int) -> None:
        if type(callee) is Unary and callee.operation is primitives.UNBOX:
            box: Any = callee.arguments[0]
            callee = Local(box.slot)
        source = scope.source_of(callee)
        if source is not None and _may_refuse(source, count):
            self.calls.append((source, count))

    def note(self, scope: Locals, call: Op) -> None:
        """Note a call of a builtin, and the calls that it makes."""
        builtin: Any = call.operation
        count = len(call.arguments)
        if not _builtin_takes(builtin, count):
            self.calls.append((FAULTY, count))
        for position, given in called_operands(builtin, count).items():
            self.add(scope, call.arguments[position], given)

    def remain(self, defined: dict[str, Node]) -> bool:
        """Whether any is left, once the functions that a program's top level defines are known."""
        for callee, count in self.calls:
            function = self.contents.get(callee) or defined.get(_subject(callee, Role.DEFINITION), callee)
            if _may_refuse(function, count):
                return True
        return False


def top_level_definitions(body: Node) -> dict[str, Node]:
    """What each `def` among a program's own forms gives its name."""
    defined = {}
    for _, step in body.steps if type(body) is Block else ():
        name = _subject(step, Role.DEFINE)
        if name and isinstance(step, Op):
            (defined[name],) = step.arguments
    return defined


def _may_refuse(callee: Node, count: int) -> bool:
    """Whether a survey could find that the value of this node does not take so many arguments."""
    if type(callee) is Const:
        return not takes(callee.value, count)
    operation: Any = callee.operation if isinstance(callee, Op) else None
    if type(operation) is Primitive and operation.role is Role.CLOSURE:
        return not operation.subject.takes(count)
    if type(callee) is Block:
        return _may_refuse(callee.result, count)
    return type(callee) is not ConstantKeyMap and not is_computed(callee)


def is_computed(node: Node) -> bool:
    """Whether a survey is sure not to know this value."""
    if not isinstance(node, Op):
        return isinstance(node, _COMPUTING_NODES)
    operation = node.operation
    if isinstance(operation, Builtin):
        return operation.name != "not"
    return operation.role in _COMPUTING_ROLES or type(operation) in _COMPUTING_PRIMITIVES


def _subject(node: Node, role: Role) -> Any:
    operation: Any = node.operation if isinstance(node, Op) else None
    return operation.subject if getattr(operation, "role", None) is role else None


def refusal(function: Any, count: int) -> LispError:
    """The error of a call that `takes` rules out, in the words that running it would give."""
    if isinstance(function, JavaMember):
        given = f"{count} argument{'s' * (count != 1)}"
        usage = " or ".join(function.usage[:8])
        return LispError("arity_error", f"{function.name} cannot take {given}. Write {usage}.")
    if isinstance(function, ObservedFunction):  # no call is made, so there is none to observe
        function = function.function
    try:
        caller(_NO_RUNTIME, function, count)(_NO_RUNTIME, *[None] * count)
    except LispError as error:
        return error.with_traceback(None)
    raise AssertionError(f"{function!r} takes {count} arguments after all.")
