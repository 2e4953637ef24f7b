"""Between a synchronous evaluation and asyncio."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import threading
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any

from ..runtime.budgets import Runtime
from ..runtime.tools import Raised


class Waits:
    """Runs async tools on the caller's event loop, or with none, on one that lasts for this evaluation."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None) -> None:
        self._pending: set[concurrent.futures.Future[Any]] = set()
        self._closed = False
        self._loop = loop or asyncio.new_event_loop()
        self._finished = None if loop else asyncio.Event()
        if not loop:
            threading.Thread(target=self._serve, args=(self._finished,), daemon=True).start()

    def _serve(self, finished: asyncio.Event) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(finished.wait())

    def result(self, awaitable: Awaitable[Any], rt: Runtime) -> Any:
        """Wait until the deadline, and then cancel the call."""

        async def attempt() -> Any:
            try:
                return await awaitable
            except Exception as error:
                return Raised(error)

        future = asyncio.run_coroutine_threadsafe(attempt(), self._loop)
        self._pending.add(future)
        seconds = min(max(rt.deadline - monotonic(), 0), threading.TIMEOUT_MAX)
        try:
            return future.result(0 if self._closed else seconds)
        except TimeoutError:
            raise rt.timed_out() from None
        except concurrent.futures.CancelledError:
            return Raised(RuntimeError("it was cancelled"))
        finally:
            future.cancel()
            self._pending.discard(future)

    def close(self) -> None:
        self._closed = True
        for future in self._pending.copy():
            future.cancel()
        if finished := self._finished:
            with contextlib.suppress(RuntimeError):  # a tool that exits takes the loop with it
                self._loop.call_soon_threadsafe(finished.set)


async def on_a_thread(work: Callable[[], Any], rt: Runtime, waits: Waits) -> Any:
    """Run an evaluation without blocking the loop. Cancelling this stops it and its async tools.

    It gets a thread of its own, since a pool would make evaluations queue behind each other's slow tools.
    """
    outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        rt.shared.stopwatch.start()
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        rt.shared.ended = True
        waits.close()
        raise
