"""Running a program once, against data, tools and the state that earlier programs left."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ..compiler.program import Program
from ..convert import to_python
from ..errors import LispError, as_lisp_error
from ..limits import DEFAULT_LIMITS, Limits
from ..values.printer import describe_briefly, show
from ..values.settling import settled
from ..values.types import LazySeq, Returned, Value
from .budgets import Runtime
from .memory import measure, starts_evaluation
from .tools import Tool

_HISTORY = 3


class State:
    """What a session carries from one evaluation to the next. It never changes; keep a new one to commit."""

    __slots__ = ("_measured", "definitions", "history", "may_be_lazy")

    def __init__(
        self,
        definitions: Mapping[str, Value] | None = None,
        history: tuple[Value, ...] = (),
        earlier: "State | None" = None,
        may_be_lazy: bool = False,
    ) -> None:
        self.definitions = definitions or {}
        self.history = history
        self.may_be_lazy = may_be_lazy or (earlier is not None and earlier.may_be_lazy)
        # Each value with its size, by its id, so that a program pays only for measuring what it made.
        self._measured: dict[int, tuple[Value, int]] = earlier._measured if earlier else {}
        if may_be_lazy:  # reading a lazy sequence makes it larger
            self._measured = {}

    def sizes(self) -> tuple[int, int]:
        """The bytes of the definitions, and of the history. A part of two different values counts twice."""
        groups = [
            {id(value): value for value in values} for values in (self.definitions.values(), self.history)
        ]
        known = self._measured
        known = self._measured = {
            key: known.get(key) or (value, measure([value], set()))
            for key, value in (groups[0] | groups[1]).items()
        }
        return sum(known[key][1] for key in groups[0]), sum(known[key][1] for key in groups[1])


class Outcome(NamedTuple):
    value: Value
    signal: str | None
    prints: list[str]
    prints_truncated: bool
    state: State
    # The tool whose answer was the very operand of `return`, if one was.
    returned_tool: str | None


@starts_evaluation
def evaluate(
    program: Program,
    data: Mapping[str, Value] | None = None,
    tools: Mapping[str, Tool] | None = None,
    limits: Limits = DEFAULT_LIMITS,
    state: State = State(),  # noqa: B008
    runtime: Runtime | None = None,
) -> Outcome:
    """Run `program`. `data` holds Lisp values. A caller that may want to cancel brings the `runtime`."""
    rt = runtime or Runtime(limits)
    rt.data = data or {}
    rt.tools = {} if tools is None else tools
    rt.bundle = program.bundle
    rt.definitions = dict(state.definitions)
    rt.history = state.history
    signal = tool = None
    try:
        if program.tool_sites:
            program.require_tools(rt.tools)
        value = _value_of(rt, program, state)
        history = (value, *state.history[: _HISTORY - 1])
    except Returned as returned:
        value = returned.value
        signal = "return"
        tool = returned.tool
        history = state.history
    except Exception as cause:
        error = _finished(rt, program, program.locate(as_lisp_error(cause)))
        # The interpreter's frames mean nothing to a reader, and would keep the program's values alive.
        raise error.with_traceback(None) from error.__cause__
    left = State(rt.definitions, history, state, rt.shared.met_lazy)
    return Outcome(value, signal, rt.prints, rt.shared.truncated, left, tool)


def _value_of(rt: Runtime, program: Program, state: State) -> Value:
    try:
        value = program.body.run([rt, *program.padding])
    except Returned as returned:
        returned.value = _settled(rt, returned.value, state)
        raise
    return _settled(rt, value, state)


def _settled(rt: Runtime, value: Value, state: State) -> Value:
    may_be_lazy = rt.shared.met_lazy or state.may_be_lazy or type(value) is LazySeq
    return settled(rt, value) if may_be_lazy else value


def _finished(rt: Runtime, program: Program, error: LispError) -> LispError:
    error.prints = rt.prints
    error.prints_truncated = rt.shared.truncated
    if error.wants_subject:
        error.wants_subject = False
        error.reword(before="The program ")
    if error.reason == "explicit_failure":
        # If the value is too large, or the time runs out, the longest text so far stands for it.
        error.value = error.text = describe_briefly(error.raw)
        with suppress(LispError):
            error.value = error.text = show(error.raw, rt=rt)
            error.value = to_python(error.raw, rt.limits.memory_bytes // 4, rt)
    return error
