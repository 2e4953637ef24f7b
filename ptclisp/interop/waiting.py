"""Between a synchronous evaluation and asyncio."""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Awaitable, Callable, Coroutine
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, Protocol

from ..runtime.tools import Raised


class Timed(Protocol):
    """Whoever waits: until when, and the error that says that the time is up."""

    @property
    def deadline(self) -> float: ...

    def timed_out(self) -> Exception: ...


class LoopThread(threading.Thread):
    """An event loop on a thread of its own, which lasts as long as `main` does."""

    def __init__(self, main: Callable[[], Coroutine[Any, Any, Any]], name: str) -> None:
        super().__init__(name=name, daemon=True)
        self.loop = asyncio.new_event_loop()
        self._main = main

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._main())

    def call_soon(self, function: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed already
            self.loop.call_soon_threadsafe(function)


class _LoopCall:
    """As `run_coroutine_threadsafe`, whose two chained futures cost more than a quick tool does."""

    def __init__(self, loop: asyncio.AbstractEventLoop, awaitable: Awaitable[Any]) -> None:
        self._loop = loop
        self._awaitable = awaitable
        self._outcomes: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self._is_over = False
        loop.call_soon_threadsafe(self._start)

    def result(self, seconds: float) -> Any:
        """Raises Empty if none comes in that time."""
        value, error = self._outcomes.get(timeout=seconds)
        if error is not None:
            raise error
        return value

    def cancel(self) -> None:
        if not self._is_over:
            self._end_cancelled()
            with contextlib.suppress(RuntimeError):  # the loop has closed already
                self._loop.call_soon_threadsafe(lambda: self._task.cancel())

    def _start(self) -> None:
        self._task = self._loop.create_task(self._attempt())
        # A loop that shuts down may cancel it before it has begun.
        self._task.add_done_callback(self._end_cancelled)

    async def _attempt(self) -> None:
        if task := asyncio.current_task():
            task.remove_done_callback(self._end_cancelled)
        try:
            self._end(await self._awaitable)
        except Exception as error:
            self._end(Raised(error))
        except asyncio.CancelledError:
            self._end_cancelled()
            raise
        except BaseException as error:
            self._end(None, error)
            raise

    def _end_cancelled(self, _: object = None) -> None:
        self._end(Raised(RuntimeError("it was cancelled")))

    def _end(self, value: Any, error: BaseException | None = None) -> None:
        self._is_over = True
        self._outcomes.put((value, error))


class Waits:
    """Runs async tools on the caller's event loop, or with none, on one that lasts for this evaluation."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None) -> None:
        self._pending: set[_LoopCall] = set()
        self._closed = False
        self._finished = asyncio.Event()
        self._thread = None
        if loop is None:
            self._thread = LoopThread(self._finished.wait, "ptc-loop")
            self._thread.start()
            loop = self._thread.loop
        self._loop = loop

    def result(self, awaitable: Awaitable[Any], rt: Timed) -> Any:
        """Wait until the deadline, and then cancel the call."""
        call = _LoopCall(self._loop, awaitable)
        self._pending.add(call)
        seconds = min(max(rt.deadline - monotonic(), 0), threading.TIMEOUT_MAX)
        try:
            return call.result(0 if self._closed else seconds)
        except Empty:
            raise rt.timed_out() from None
        finally:
            call.cancel()
            self._pending.discard(call)

    def close(self) -> None:
        self._closed = True
        for call in self._pending.copy():
            call.cancel()
        if self._thread:
            self._thread.call_soon(self._finished.set)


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
