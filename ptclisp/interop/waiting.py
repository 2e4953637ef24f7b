"""Between a synchronous evaluation and asyncio."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import threading
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any, Protocol

from ..runtime.tools import Raised


class Timed(Protocol):
    """Whoever waits: until when, and the error that says that the time is up."""

    @property
    def deadline(self) -> float: ...

    def timed_out(self) -> Exception: ...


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

    def result(self, awaitable: Awaitable[Any], rt: Timed) -> Any:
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


class _ThreadOutcome(asyncio.Future[Any]):
    """A task passes its cancellation to the future that it awaits, at once. So `stop` is called before the
    loop goes round, and a thread has no time to start another call."""

    def __init__(self, stop: Callable[[], object], lingers: bool) -> None:
        super().__init__()
        self._stop = stop
        self._lingers = lingers
        self._is_stopped = False
        self._message: Any = None

    def cancel(self, msg: Any = None) -> bool:
        if self.done():
            return False
        if not self._is_stopped:
            self._is_stopped = True
            self._message = msg
            self._stop()
        return self._lingers or super().cancel(msg)

    def settle(self, result: Any, error: BaseException | None) -> None:
        if self._is_stopped:
            super().cancel(self._message)
        elif error is None:
            self.set_result(result)
        else:
            self.set_exception(error)


async def on_a_thread(work: Callable[[], Any], stop: Callable[[], object], lingers: bool = False) -> Any:
    """Do the work without blocking the loop. Cancelling calls `stop`, and if `lingers` waits for the end.

    It gets a thread of its own, since a pool would make evaluations queue behind each other's slow tools.
    """
    outcome = _ThreadOutcome(stop, lingers)

    def run() -> None:
        result = None
        failure = None
        try:
            result = work()
        except BaseException as error:
            failure = error
        with contextlib.suppress(RuntimeError):  # the loop has closed meanwhile
            outcome.get_loop().call_soon_threadsafe(outcome.settle, result, failure)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await outcome
