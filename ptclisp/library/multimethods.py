"""The functions that `defmulti` makes."""

from typing import Any

from ..errors import LispError
from ..runtime.budgets import Runtime
from ..runtime.cells import new_cell, read_cell, write_cell
from ..values.access import caller, get
from ..values.types import Atom, Code, Function, Value
from .declare import BUILTINS

# The Python frames of one call, beside those of the method.
_FRAMES = 3


class Multimethod(Function):
    """`methods` holds a map, so a method that a failed program added is rolled back as any atom's change is.

    Each key is in a vector of its own, since a bare keyword would find the string of its name too.
    """

    __slots__ = ("default", "dispatch", "methods", "name")

    def __init__(self, name: str, dispatch: Value, default: Value, methods: Atom) -> None:
        self.name = name
        self.dispatch = dispatch
        self.default = default
        self.methods = methods

    @property
    def label(self) -> str:
        return self.name

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        return self.call

    def call(self, rt: Runtime, *arguments: Value) -> Value:
        rt.charge(4 + len(arguments))
        rt.calls -= _FRAMES
        if rt.calls < 0:
            return rt.descend(_FRAMES, self.call, *arguments)
        value = caller(rt, self.dispatch, len(arguments))(rt, *arguments)
        methods = read_cell(rt, self.methods)
        method = get(rt, methods, [value]) or get(rt, methods, [self.default])
        if method is None:
            message = "{} has no method for {}. Add one with defmethod, or one for {}."
            raise LispError("runtime_error", message, self, value, self.default)
        return caller(rt, method, len(arguments))(rt, *arguments)


def new_multimethod(rt: Runtime, name: str, dispatch: Value, default: Value) -> Multimethod:
    return Multimethod(name, dispatch, default, new_cell(rt, Atom, {}))


def add_method(rt: Runtime, multimethod: Value, value: Value, method: Value) -> Multimethod:
    if type(multimethod) is not Multimethod:
        raise LispError("type_error", "defmethod needs what defmulti made, but got {}.", multimethod)
    methods = BUILTINS["assoc"].entry(rt, 3)(rt, read_cell(rt, multimethod.methods), [value], method)
    write_cell(rt, multimethod.methods, methods)
    return multimethod
