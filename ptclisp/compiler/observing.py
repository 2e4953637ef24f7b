"""Observing the calls of named functions, for coverage, tracing and experiments.

A function is wrapped as it is defined, and only when an observer is given, so other code pays nothing.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from ..errors import LispError
from ..runtime.budgets import Runtime
from ..values.types import Code, Function, Returned, Value


class FunctionCall(NamedTuple):
    """`caller` is the nearest observed call around this one in its evaluation: None for a program's own.

    `at_load` marks a call that makes a component's constant, before any program runs.
    """

    ref: str
    arguments: Sequence[Value]
    caller: "FunctionCall | None"
    at_load: bool


class CallObserver:
    """Override what you need. It is called on the program's threads, so under `pmap` on several at once."""

    def entered(self, call: FunctionCall) -> None:
        """The call begins, whether or not the function takes such arguments."""

    def returned(self, call: FunctionCall, value: Value) -> None:
        """It gave this value, or ended the program with it."""

    def raised(self, call: FunctionCall, error: LispError, is_misuse: bool) -> None:
        """A misuse is the caller's fault: the wrong number of arguments, or one that breaks the signature."""

    def evaluated(self, outcome: str, error: LispError | None) -> None:
        """A mission's program has ended, or was refused before it could call anything."""


class _Running(NamedTuple):
    call: FunctionCall
    # What all the threads of one evaluation share.
    evaluation: Any


_RUNNING: ContextVar[_Running | None] = ContextVar("observed_call", default=None)


class ObservedFunction(Function):
    __slots__ = ("function", "observer", "ref")

    def __init__(self, ref: str, function: Function, observer: CallObserver) -> None:
        self.ref = ref
        self.function = function
        self.observer = observer

    @property
    def label(self) -> str:
        return self.function.label

    @property
    def templates(self) -> Any:
        return getattr(self.function, "templates", None)

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        code = self.function.entry(rt, count, calls)

        def observed(rt: Runtime, *arguments: Value) -> Value:
            outer = _RUNNING.get()
            caller = outer.call if outer and outer.evaluation is rt.shared else None
            call = FunctionCall(self.ref, arguments, caller, rt.shared.makes_constants)
            self.observer.entered(call)
            token = _RUNNING.set(_Running(call, rt.shared))
            try:
                value = code(rt, *arguments)
            except Returned as ending:
                self.observer.returned(call, ending.value)
                raise
            except LispError as error:
                self.observer.raised(call, error, self._is_misuse(error))
                raise
            finally:
                _RUNNING.reset(token)
            self.observer.returned(call, value)
            return value

        return observed

    def _is_misuse(self, error: LispError) -> bool:
        # An error from within the body has passed a place in it.
        if error.depth > 0:
            return False
        if error.reason == "prelude_contract_error":
            return not error.message.startswith(f"{self.ref}: the result")
        return error.reason in ("arity_mismatch", "arity_error")
