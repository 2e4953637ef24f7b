"""Running programs from Python."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, TypeVar

from .compiler.program import Program
from .convert import to_python
from .errors import LispError, ToolCall
from .interop.frameworks import is_control_flow
from .interop.host_data import from_python, share
from .interop.host_tools import Tools, named
from .interop.toolbox import Toolbox
from .interop.writes import note_writes
from .limits import DEFAULT_LIMITS, Limits
from .runtime.budgets import Runtime
from .runtime.evaluation import Outcome, State, evaluate
from .runtime.memory import measure
from .values.printer import show
from .values.types import Value

Data = Mapping[str, Any]

_Done = TypeVar("_Done")

_FRESH = State()


class Result:
    """`value` is plain Python data, and `text` is what `pr-str` gives, cut at a million characters."""

    __slots__ = ("_calls", "_raw", "_text", "prints", "prints_truncated", "signal", "value")

    def __init__(self, value: Any, outcome: Outcome, calls: list[Any]) -> None:
        self.value = value
        # "return" if the program ended with it, and otherwise None.
        self.signal: str | None = outcome.signal
        self.prints: list[str] = outcome.prints
        self.prints_truncated: bool = outcome.prints_truncated
        self._calls = calls
        self._raw: Value = outcome.value
        self._text: str | None = None

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = show(self._raw)
        return self._text

    @property
    def tool_calls(self) -> list[ToolCall]:
        if self._calls and type(self._calls[0]) is list:
            self._calls = list(map(ToolCall._make, self._calls))
        return self._calls

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        slots = {name: getattr(self, name) for name in self.__slots__}
        # The Lisp value may hold compiled code, so its text and its plain data stand for it.
        return None, slots | {"_text": self.text, "_raw": self.value}

    def __repr__(self) -> str:
        return f"<Result {show(self._raw, 200)}>"


def _checked_data(data: Data | None, convert: Callable[[Any], Value]) -> dict[str, Value]:
    values = {}
    for name, value in (data or {}).items():
        try:
            values[name] = convert(value)
        except LispError as error:
            raise error.reword(before=f"data/{name}: ") from None
    return values


def _execute(
    program: Program, data: dict[str, Value], tools: Toolbox, state: State, rt: Runtime
) -> tuple[Result, State]:
    for name in program.tool_sites:
        tools.get(name)  # a function that cannot be a tool is the host's mistake, and raises its own error
    try:
        outcome = evaluate(program, data, tools, state=state, runtime=rt)
        value = to_python(outcome.value, rt.limits.memory_bytes, rt)
    except LispError as error:
        if error.__cause__ and is_control_flow(error.__cause__):
            raise error.__cause__ from error.__cause__.__cause__
        error.tool_calls = tools.recorded()
        note_writes(error, tools.writes())
        error.prints = rt.prints
        error.prints_truncated = rt.shared.truncated
        program.locate(error)
        raise
    finally:
        tools.close()
    return Result(value, outcome, tools.calls), outcome.state


def _run(program: Program, data: Data | None, tools: Toolbox, rt: Runtime) -> Result:
    values = dict.fromkeys(data) if data else {}
    if data:
        # Only what the program names is checked. The other keys stay, for "did you mean".
        keys = program.data_keys
        spellings = keys | {key.replace("-", "_") for key in keys}
        read = {name: data[name] for name in spellings if name in data}
        values |= _checked_data(read, share)
    result, _ = _execute(program, values, tools, _FRESH, rt)
    return result


def _run_source(source: str, name: str, data: Data | None, tools: Toolbox, rt: Runtime) -> Result:
    return _run(Program(source, name, None, (), rt.limits, tools, data or (), is_last=True), data, tools, rt)


async def _in_background(
    work: Callable[[Toolbox, Runtime], _Done], tools: Tools | None, limits: Limits
) -> _Done:
    import asyncio

    from .interop.waiting import Waits, on_a_thread

    rt = Runtime(limits)
    waits = Waits(asyncio.get_running_loop())

    def stop() -> None:
        rt.shared.ended = True
        waits.close()

    return await on_a_thread(lambda: work(Toolbox(named(tools), waits), rt), stop)


class Compiled:
    """A program that is read and checked once. It can run many times, on many threads, and be pickled."""

    def __init__(self, program: Program, limits: Limits) -> None:
        self._program = program
        self._limits = limits

    @property
    def tools(self) -> set[str]:
        """The names after `tool/` in the program."""
        return self._program.tools

    @property
    def data_keys(self) -> set[str]:
        """The names after `data/` in the program."""
        return self._program.data_keys

    def run(
        self, *, data: Data | None = None, tools: Tools | None = None, limits: Limits | None = None
    ) -> Result:
        return _run(self._program, data, Toolbox(named(tools)), Runtime(limits or self._limits))

    async def run_async(
        self, *, data: Data | None = None, tools: Tools | None = None, limits: Limits | None = None
    ) -> Result:
        return await _in_background(partial(_run, self._program, data), tools, limits or self._limits)

    def __reduce__(self) -> Any:
        source = self._program.source
        return partial(compile, name=source.name, limits=self._limits), (source.text,)


def compile(source: str, *, name: str = "<program>", limits: Limits = DEFAULT_LIMITS) -> Compiled:
    """Read and check a program without running it. Raises `LispError`."""
    return Compiled(Program(source, name, limits=limits, is_last=True), limits)


def run(
    source: str,
    *,
    data: Data | None = None,
    tools: Tools | None = None,
    limits: Limits = DEFAULT_LIMITS,
    name: str = "<program>",
) -> Result:
    """Run a program on this thread. Every failure of the program raises `LispError`."""
    return _run_source(source, name, data, Toolbox(named(tools)), Runtime(limits))


async def run_async(
    source: str,
    *,
    data: Data | None = None,
    tools: Tools | None = None,
    limits: Limits = DEFAULT_LIMITS,
    name: str = "<program>",
) -> Result:
    """`run`, on a thread of its own. Async tools run on the caller's loop, and cancelling stops it."""
    return await _in_background(partial(_run_source, source, name, data), tools, limits)


class Session:
    """Programs that build on each other's definitions, and read earlier results as `*1`, `*2` and `*3`.

    A program that fails or is cancelled changes nothing. `data` is copied, and limits apply to each program.
    """

    def __init__(
        self, *, data: Data | None = None, tools: Tools | None = None, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        self._data = _checked_data(data, from_python)
        self._tools = named(tools)
        self.limits = limits
        self._state = _FRESH
        # The bytes that the state held when it was last measured, and those that may have been added.
        self._held = 0
        self._added = 0
        self._turn = threading.Lock()

    @property
    def names(self) -> list[str]:
        """The names that are defined."""
        return sorted(self._state.definitions)

    def run(self, source: str, *, data: Data | None = None, name: str = "<program>") -> Result:
        """`data` is added to the session's own for this program alone."""
        with self._exclusively():
            result, self._state = self._next(source, data, name, Toolbox(self._tools), Runtime(self.limits))
        return result

    async def run_async(self, source: str, *, data: Data | None = None, name: str = "<program>") -> Result:
        with self._exclusively():
            work = partial(self._next, source, data, name)
            result, self._state = await _in_background(work, self._tools, self.limits)
        return result

    def save(self) -> str:
        """The definitions and `*1` to `*3`, as JSON text for `load`. Data and tools are not in it."""
        from .saving.state import save_state

        with self._exclusively():
            return save_state(self._state, limits=self.limits)

    @classmethod
    def load(
        cls,
        saved: str | bytes,
        *,
        data: Data | None = None,
        tools: Tools | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Self:
        """A session that goes on from what `save` gave. Loading calls no tool and no function."""
        from .saving.state import load_state

        session = cls(data=data, tools=tools, limits=limits)
        session._state = load_state(saved, limits=limits)
        # So that the next program's additions are measured together with all of this.
        session._added = limits.memory_bytes
        return session

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        # Two programs at once would each start from the same state, and one's definitions would be lost.
        if not self._turn.acquire(blocking=False):
            raise LispError("session_busy", "This session is running another program. Wait for it to end.")
        try:
            yield
        finally:
            self._turn.release()

    def _next(
        self, source: str, data: Data | None, name: str, tools: Toolbox, rt: Runtime
    ) -> tuple[Result, State]:
        state = self._state
        values = self._data | _checked_data(data, from_python)
        program = Program(source, name, None, state.definitions, self.limits, tools, values)
        result, state = _execute(program, values, tools, state, rt)
        if not self._fits(state, rt):
            error = LispError(
                "memory_exceeded",
                f"The session would hold more than its {rt.limits.memory_bytes:,} bytes of memory. "
                "Drop a definition with (def name nil), or keep less.",
            )
            error.tool_calls = result.tool_calls
            note_writes(error, tools.writes())
            error.prints = result.prints
            raise program.locate(error)
        return result, state

    def _fits(self, state: State, rt: Runtime) -> bool:
        """Each program may keep to the memory limit, while what they leave behind adds up."""
        limit = rt.limits.memory_bytes
        self._added += rt.allocated()
        if self._added <= max(limit - self._held, limit // 4):
            return True
        if state.cells:
            state.sizes()  # which forgets the atoms that were dropped
        roots = [state.definitions, state.history, state.cells]
        held = measure(roots, set(map(id, rt.data.values())))
        if held > limit:
            # Parts of the host's data were counted too. Measuring that data lists them, to be left out.
            host: set[int] = set()
            measure([rt.data], host)
            held = measure(roots, host)
        if held <= limit:
            self._held = held
            self._added = 0
        return held <= limit
