"""Running the Kernel from asyncio: a run borrows the loop of the task that awaits it, and ends with it."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from .run import Run

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _AwaitingTask:
    def __init__(self, loop: "AbstractEventLoop") -> None:
        self.loop = loop
        self._lock = threading.Lock()
        self._runs: set[Run] = set()
        self._is_cancelled = False

    def add(self, run: Run) -> None:
        with self._lock:
            self._runs.add(run)
            if self._is_cancelled:
                run.cancel()

    def remove(self, run: Run) -> None:
        with self._lock:
            self._runs.remove(run)

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            for run in self._runs:
                run.cancel()


_TASK: ContextVar[_AwaitingTask | None] = ContextVar("awaiting_task", default=None)


async def cancellable(
    function: Callable[_Arguments, _Result], /, *arguments: _Arguments.args, **keywords: _Arguments.kwargs
) -> _Result:
    """Await a function that runs a Kernel or evaluates in a session, without blocking the loop.

    Async tools and models run on this loop. Once the task is cancelled no further call starts, and
    CancelledError is raised when the function has ended, so that its evidence is sealed.
    """
    import asyncio

    from ptclisp.engine import on_a_thread

    task = _AwaitingTask(asyncio.get_running_loop())

    def work() -> _Result:
        _TASK.set(task)
        return function(*arguments, **keywords)

    return await on_a_thread(work, task.cancel, lingers=True)


@contextmanager
def following_caller(run: Run, loop: "AbstractEventLoop | None" = None) -> Iterator[None]:
    """Tie the run to the task that awaits this thread, if one does. A `loop` replaces that task's."""
    task = _TASK.get()
    # An async tool that runs a Kernel of its own blocks the loop that it is on, so cannot lend it.
    if task is None or sys.modules["asyncio"]._get_running_loop() is not None:
        run.use_loop(loop)
        yield
        return
    run.use_loop(loop or task.loop)
    task.add(run)
    try:
        yield
    finally:
        task.remove(run)
