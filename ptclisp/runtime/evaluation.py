"""Running a program once, against data, tools and the state that earlier programs left."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..compiler.program import Program
from ..convert import to_python
from ..errors import LispError, as_lisp_error
from ..limits import DEFAULT_LIMITS, Limits
from ..values.printer import describe_briefly, show
from ..values.settling import settled
from ..values.types import Cell, ComponentOwner, Returned, Value
from .budgets import Runtime
from .frame_room import with_room
from .memory import measure, starts_evaluation
from .tools import Tool

_HISTORY = 3


class _Measured(NamedTuple):
    # Kept, so that its id is not used again.
    value: Value
    size: int
    cells: list[Cell]


class State:
    """What a session carries from one evaluation to the next. It never changes; keep a new one to commit."""

    __slots__ = ("_measured", "cells", "cells_read", "definitions", "history", "may_be_lazy")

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
        # The values of the cells that have changed since the evaluation that made them.
        self.cells: Mapping[Cell, Value] = {}
        # The older cells that the last evaluation read.
        self.cells_read: Collection[Cell] = ()
        # By the id of each value, so that a program pays only for measuring what it made.
        self._measured: dict[int, _Measured] = earlier._measured if earlier else {}
        if may_be_lazy:  # reading a lazy sequence makes it larger
            self._measured = {}

    def replace(
        self, definitions: Mapping[str, Value] | None = None, history: tuple[Value, ...] | None = None
    ) -> "State":
        """The same state with other definitions or another history. Its atoms keep their values."""
        changed = State(
            self.definitions if definitions is None else definitions,
            self.history if history is None else history,
            self,
        )
        changed.cells = self.cells
        return changed

    def sizes(self) -> tuple[int, int]:
        """The bytes of the definitions, and of the history. A part of two different values counts twice.

        The cells that no program can reach any more are forgotten here.
        """
        known: dict[int, _Measured] = {}
        reached = {cell: value for cell, value in self.cells.items() if type(cell.owner) is ComponentOwner}
        definitions = self._size([*self.definitions.values(), *reached.values()], known, reached)
        history = self._size(self.history, known, reached)
        self._measured = known
        self.cells = reached
        return definitions, history

    def _size(self, values: Iterable[Value], known: dict[int, _Measured], reached: dict[Cell, Value]) -> int:
        """Of these values, and of what the changed cells in them hold that has not been `reached` yet."""
        sizes = {}
        pending = list(values)
        for value in pending:
            if id(value) in sizes:
                continue
            measured = known.get(id(value)) or self._measured.get(id(value)) or _measured(value)
            known[id(value)] = measured
            sizes[id(value)] = measured.size
            for cell in measured.cells:
                if cell in self.cells and cell not in reached:
                    reached[cell] = self.cells[cell]
                    pending.append(self.cells[cell])
        return sum(sizes.values())


def _measured(value: Value) -> _Measured:
    cells: list[Cell] = []
    size = measure([value], set(), cells=cells)
    return _Measured(value, size, cells)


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
    rt.shared.inherits_lazy = state.may_be_lazy
    rt.shared.cells.update(state.cells)
    signal = tool = None
    try:
        if program.tool_sites or program.data_sites:
            program.check(rt.tools, rt.data)
        if program.may_be_long or state.definitions:
            value = with_room(_value_of, rt, program)
        else:
            value = _value_of(rt, program)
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
    left.cells = rt.shared.cells
    left.cells_read = rt.shared.cells_read
    return Outcome(value, signal, rt.prints, rt.shared.truncated, left, tool)


def _value_of(rt: Runtime, program: Program) -> Value:
    try:
        value = program.body.run([rt, *program.padding])
    except Returned as returned:
        returned.value = settled(rt, returned.value)
        raise
    return settled(rt, value)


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
