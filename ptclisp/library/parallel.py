"""Side by side"""

import contextvars
import copy
import queue
import sys
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any

from ..errors import LispError, as_lisp_error
from ..runtime.budgets import Runtime
from ..runtime.catching import is_catchable, is_exit
from ..runtime.frame_room import with_room
from ..runtime.stopwatch import Baton
from ..values.access import caller
from ..values.types import Returned, Value
from .declare import builtin
from .generating import aligned
from .turns import APPROVAL, ItemOrder

_KEPT_REASONS = {"timeout", "memory_exceeded", "depth_exceeded", APPROVAL}

Job = Callable[[Runtime, int], Value]

# The index of the item in hand, for each enclosing `pmap`. It names work whose order is left to chance.
STRAND: contextvars.ContextVar[tuple[int, ...]] = contextvars.ContextVar("strand", default=())


def outside_own_items(rt: Runtime, function: Callable[[], Value]) -> Value:
    """Call in the strand where this evaluation began, for what any `pmap` item may be the first to need."""
    noted = rt.shared.memos.get(STRAND)
    token = STRAND.set(noted["first"] if noted else STRAND.get())
    try:
        return function()
    finally:
        STRAND.reset(token)


@builtin("pmap")
def pmap(rt: Runtime, f: Value, coll: Value, *colls: Value) -> Value:
    """`map`, with the tool calls of several items under way at once. Results and prints keep their order.
    (pmap inc [1 2]) ; => [2 3]
    """
    columns = aligned(rt, (coll, *colls))
    code = caller(rt, f, len(columns), len(columns[0]))
    return _run(
        rt, "pmap", len(columns[0]), lambda rt, index: code(rt, *(column[index] for column in columns))
    )


@builtin("pcalls")
def pcalls(rt: Runtime, *functions: Value) -> Value:
    """The results of functions of no arguments, called as `pmap` calls its own.
    (pcalls #(+ 1 2) #(* 2 3)) ; => [3 6]
    """
    return _run(rt, "pcalls", len(functions), lambda rt, index: caller(rt, functions[index], 0)(rt))


def _run(rt: Runtime, name: str, count: int, job: Job) -> list[Value]:
    outer = STRAND.get()
    rt.shared.memos.setdefault(STRAND, {"first": outer})

    def guarded(rt: Runtime, index: int) -> Value:
        token = STRAND.set((*outer, index))
        try:
            rt.charge(8)
            return job(rt, index)
        except Returned:
            raise LispError(
                f"{name}_error", f"return cannot be used inside {name}. Return its result."
            ) from None
        except Exception as cause:
            error = as_lisp_error(cause)
            if error.reason not in _KEPT_REASONS and not error.from_host:
                error.reason = f"{name}_error"
                error.reword(after=f" (This was item {index + 1} of {name}.)")
            raise error from error.__cause__
        finally:
            STRAND.reset(token)

    workers = min(count, int(rt.limits.parallel_workers) - rt.shared.workers)
    # A time limit of its own takes a worker even where nothing can overlap, unless it runs within one.
    timed = rt.limits.parallel_timeout_ms is not None and rt.lock is None
    if workers > 0 and (timed or (rt.tools and workers > (count > 1))):
        return _Workers(rt, count, guarded).run(name, workers)
    return _one_by_one(rt, count, guarded)


def _one_by_one(rt: Runtime, count: int, job: Job) -> list[Value]:
    results = []
    try:
        for index in range(count):
            results.append(job(rt, index))
    except LispError as error:
        if error.reason == APPROVAL:
            _go_on_after_wait(rt, error, range(len(results) + 1, count), job)
        raise
    return results


def _go_on_after_wait(rt: Runtime, wait: LispError, indexes: range, job: Job) -> None:
    """Run the items after one that waits, so that the host is asked about all of them at once."""

    def never(rt: Runtime, keeper: object) -> None:
        raise LispError.from_snapshot(wait.snapshot())

    later = copy.copy(rt)
    later.wait_turn = never
    for index in indexes:
        later.keeper = object()
        try:
            job(later, index)
        except LispError as error:
            if is_catchable(error) or is_exit(error):
                break  # it comes again once the run is resumed
            if error.reason != APPROVAL:
                raise
    later.refuel()


class _Workers:
    """Threads that take turns: only the one that holds the lock runs Lisp, and it lets go to call a tool.

    So tool calls overlap, while the budgets, definitions and shared values need no locks of their own.

    After an item that waits for approval the others go on, so that the host is asked about all at once.
    An error ends the evaluation at once, unless a `try` may stop it. Then the items under way run to their
    end, and which items those are must not depend on timing, or a replay would make other calls. So inside
    `try`, an item starts only if none has failed that is more than a `window` before it.
    """

    def __init__(self, rt: Runtime, count: int, job: Job) -> None:
        self.rt = rt
        self.job = job
        self.indexes = iter(range(count))
        self.results: list[Value] = [None] * count
        self.prints: dict[int, list[str]] = {}
        self.order = ItemOrder(rt)
        self.window = int(rt.limits.parallel_workers)
        self.finished: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def run(self, name: str, workers: int) -> list[Value]:
        rt = self.rt
        results = self.results
        prints = self.prints
        here = sys._getframe()
        lock = rt.lock or Baton(rt.shared.stopwatch)
        deadline = min(rt.deadline, monotonic() + (rt.limits.parallel_timeout_ms or 1e12) / 1000)
        rt.shared.workers += workers
        rt.shared.parked.add(here)
        if rt.lock:
            lock.release()
        else:
            rt.shared.stopwatch.stop()
        try:
            for _ in range(workers):
                worker = copy.copy(rt)
                worker.lock = lock
                worker.home = None
                worker.calls = 0
                worker.deadline = deadline
                threading.Thread(
                    target=contextvars.copy_context().run, args=(with_room, self.work, worker), daemon=True
                ).start()
            for _ in range(workers):
                if error := self.finished.get(timeout=min(max(deadline - monotonic(), 0), 1e6)):
                    raise error
        except BaseException as error:
            # Nothing can catch this, so the evaluation is over. Workers in a tool are left to finish it.
            cause = rt.shared.ended = rt.shared.ended or error
            cause = cause if isinstance(cause, BaseException) else error
            if not isinstance(cause, queue.Empty) and getattr(cause, "reason", None) != "timeout":
                raise cause from cause.__cause__
            if deadline == rt.deadline or rt.shared.stopwatch.ran_out:
                raise rt.timed_out() from None
            message = f"{name} ran past its time limit of {rt.limits.parallel_timeout_ms:,.0f} ms."
            raise LispError("timeout", message) from None
        finally:
            self.order.close()
            lock.acquire()
            for index in sorted(prints):
                rt.prints += prints[index]
            rt.shared.workers -= workers
            rt.shared.parked.discard(here)
            if not rt.lock:
                lock.release()
                rt.shared.stopwatch.start()
        error = self.order.wait or self.order.failure
        if error is not None:
            raise error
        return results

    def work(self, rt: Any) -> None:
        with rt.lock:
            try:
                for index in self.indexes:
                    self.item(rt, index)
                rt.refuel()  # or what this worker spent would end with it
            except BaseException as error:
                rt.shared.ended = rt.shared.ended or error
                self.finished.put(error)
            else:
                self.finished.put(None)

    def item(self, rt: Runtime, index: int) -> None:
        order = self.order
        rt.check_time()
        goes_on = rt.trying or rt.shared.finishes_items
        if goes_on:
            order.await_first(rt, index - self.window + 1)
            if order.first_failed <= index - self.window:
                order.end(index)
                return
        rt.keeper = object()
        rt.wait_turn = order.turn_of(index)
        rt.prints = self.prints[index] = []
        try:
            self.results[index] = self.job(rt, index)
        except LispError as error:
            may_be_stopped = goes_on and (is_catchable(error) or is_exit(error))
            if not may_be_stopped and error.reason != APPROVAL:
                raise
            order.end(index, error)
        else:
            order.end(index)
        if not rt.prints:
            del self.prints[index]
