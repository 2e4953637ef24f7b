"""The state of one evaluation, and the budgets that it spends.

Work is counted in fuel. A unit stands for about one item visited and up to `UNIT_BYTES` allocated.
Each time the fuel runs out we read the clock, and once enough may have been allocated to pass the
memory limit we measure what is still live, since garbage is not use.
"""

import contextvars
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from time import monotonic
from types import FrameType
from typing import Any

from ..errors import LispError, too_deep
from ..limits import MAX_PRINTED_CHARS, MAX_PRINTED_LINES, Limits
from ..values.types import Cell, Code, Value
from .frame_room import with_room
from .memory import character_bytes, held_by, measure
from .stopwatch import Stopwatch

UNIT_BYTES = 64
STRIDE = 1024

# Python frames: how many calls may add between two looks at the stack, how many are kept free for
# builtins and tools, and how many threads' worth one evaluation may fill.
_ALLOWANCE = 400
_SPARE_FRAMES = 400
_MAX_STACKS = 128


class Budget:
    """Charges nothing: for reading values outside an evaluation."""

    __slots__ = ()
    stride = STRIDE
    owner: object = object()
    precision: Any = None

    def charge(self, units: int) -> None:
        pass

    def reserve(self, size: int) -> None:
        pass

    def met_text(self, length: int) -> None:
        pass

    def check_time(self) -> None:
        pass

    def pace(self, items: list[Any], weight: int = 1) -> Iterable[Any]:
        return items


FREE = Budget()


class Shared:
    """What an evaluation's `pmap` workers have in common."""

    __slots__ = (
        "allocated",
        "caught_causes",
        "cells",
        "cells_read",
        "ended",
        "finishes_items",
        "host",
        "headroom",
        "inherits_lazy",
        "makes_constants",
        "memos",
        "met_lazy",
        "next_measure",
        "parked",
        "print_room",
        "stopwatch",
        "truncated",
        "workers",
    )

    def __init__(self, limits: Limits) -> None:
        # `allocated` counts on from what was live at the last measure.
        self.allocated = 0
        self.next_measure = limits.memory_bytes
        self.headroom = limits.memory_bytes
        # Set to stop the evaluation: to the error that ends it, if there is one.
        self.ended: BaseException | bool = False
        # Whether the items of a `pmap` that are under way run to their end when one fails, as inside `try`.
        self.finishes_items = False
        self.truncated = False
        self.host: set[int] | None = None
        # What has been written to the cells that earlier evaluations made, and those of them that were read.
        self.cells: dict[Cell, Value] = {}
        self.cells_read: set[Cell] = set()
        self.caught_causes: dict[Value, BaseException | None] = {}
        self.memos: dict[object, dict[Any, Value]] = {}
        # The innermost frame of each thread that waits, whose values are live too.
        self.parked: set[FrameType] = set()
        self.print_room: tuple[int, int] = MAX_PRINTED_LINES, MAX_PRINTED_CHARS
        self.workers = 0
        # Whether it has made or computed a part of a lazy sequence.
        self.met_lazy = False
        # Whether an earlier program of its session has.
        self.inherits_lazy = False
        # Whether its values are a bundle's, which every run shares.
        self.makes_constants = False
        self.stopwatch = Stopwatch(limits.compute_seconds)


class Runtime(Budget):
    __slots__ = ("bundle", "calls", "captures_prints", "clock", "data", "deadline", "definitions", "fuel",
                 "history", "home", "keeper", "limits", "lock", "owner", "precision", "prints", "seed",
                 "shared", "stacks", "stride", "tools", "trying", "wait_turn")  # fmt: skip

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.shared = Shared(limits)
        self.deadline = monotonic() + limits.total_seconds
        self.stride = STRIDE
        self.fuel = STRIDE
        self.calls = 100
        self.stacks = 0
        self.owner = object()
        # Stands for the item of a `pmap` that is running, and waits until that may touch the cells of others.
        self.keeper = self.owner
        self.wait_turn: Callable[[Runtime, object], None] | None = None
        # How many `try` forms the running code is inside.
        self.trying = 0
        self.prints: list[str] = []
        self.definitions: dict[str, Value] = {}
        self.history: tuple[Value, ...] = ()
        self.data: Mapping[str, Value] = {}
        self.tools: Mapping[str, Any] = {}
        self.bundle: Any = None
        # Gives the time in milliseconds, for a host that records or replays it.
        self.clock: Callable[[], int] | None = None
        # Likewise takes a fresh seed for random numbers, and gives the one to use. Called at most once.
        self.seed: Callable[[int], int] | None = None
        # Inside `with-out-str`, `prints` holds the pieces of its text.
        self.captures_prints = False
        # The decimal context of an enclosing `with-precision`.
        self.precision = None
        # Held by the one pmap worker that is running Lisp; None outside pmap.
        self.lock: Any = None
        # Where a deep recursion sends the calls that belong on the thread it started from.
        self.home: queue.SimpleQueue[Any] | None = None

    def charge(self, units: int) -> None:
        self.fuel -= units
        if self.fuel < 0:
            self.refuel()

    def charge_bytes(self, size: int) -> None:
        """For a value that was made elsewhere, and that this evaluation now holds."""
        self.charge(size // UNIT_BYTES)

    def refuel(self) -> None:
        shared = self.shared
        shared.allocated += (self.stride - self.fuel) * UNIT_BYTES
        self.fuel = self.stride
        self.check_time()
        if shared.allocated > shared.next_measure:
            self._require_room(0)

    def allocated(self) -> int:
        """What was live at the last measure, and what may have been allocated since."""
        return self.shared.allocated + (self.stride - self.fuel) * UNIT_BYTES

    def reserve(self, size: int) -> None:
        """Call before allocating `size` bytes in one step."""
        if size > self.limits.memory_bytes:
            raise self._out_of_memory()
        if self.shared.allocated + size > self.shared.next_measure or size > self.shared.headroom:
            self._require_room(size)
        self.charge(size // UNIT_BYTES + 1)

    def reserve_text(self, length: int, pieces: Iterable[str] = ()) -> None:
        """Call before making a string of this length from these pieces."""
        self.reserve(length * character_bytes(pieces))
        self.met_text(length)

    def met_text(self, length: int) -> None:
        # Comparing two long strings, as any map lookup may, is slow and costs no fuel. Once one exists,
        # the clock is read more often.
        if length > 100_000:
            spent = self.stride - self.fuel
            self.stride = min(self.stride, 100_000_000 // length + 1)
            self.fuel = self.stride - spent

    def check_time(self) -> None:
        now = monotonic()
        shared = self.shared
        if now > self.deadline or shared.ended:
            raise self.timed_out()
        if now > shared.stopwatch.deadline and shared.stopwatch.is_spent():
            raise self.timed_out()

    def seconds_left(self) -> float:
        """For one long step of computing, so never negative and never more than a clock can hold."""
        deadline = min(self.deadline, self.shared.stopwatch.deadline)
        return min(max(deadline - monotonic(), 0.0), 1e6)

    def timed_out(self) -> LispError:
        computing = self.shared.stopwatch.ran_out
        allowed = self.limits.allowed_compute_ms if computing else self.limits.allowed_total_ms
        return LispError(
            "timeout",
            f"The program {'computed' if computing else 'ran'} past its time limit of {allowed:,.0f} ms. "
            "Check that each loop ends, or work on less data.",
        )

    def pace(self, items: list[Any], weight: int = 1) -> Iterable[Any]:
        """`items`, charged for as they are read, so that a long loop over them can be stopped."""
        if len(items) <= self.stride:
            self.fuel = room = self.fuel - len(items) * weight
            if room < 0:
                self.refuel()
            return items
        return chain.from_iterable(self._batches(items, weight))

    def overdrawn(self, items: list[Any], weight: int) -> Iterable[Any]:
        """`pace`, for code that took the fuel for all the items itself and found too little."""
        self.fuel += len(items) * weight
        return self.pace(items, weight)

    def _batches(self, items: list[Any], weight: int) -> Iterator[list[Any]]:
        start = 0
        while batch := items[start : start + self.stride]:
            start += len(batch)
            self.charge(len(batch) * weight + 1)
            yield batch

    def _require_room(self, size: int) -> None:
        """Measure what is live, refuse if `size` more would not fit, and say when to measure next."""
        shared = self.shared
        limit = self.limits.memory_bytes
        live = self._live(shared.host or {id(self.data), *map(id, self.data.values())})
        if live + size > limit // 2 and shared.host is None and self.data:
            # Parts of the host's data that the program holds were counted as its own.
            shared.host = {id(self.data)}
            measure(self.data.values(), shared.host, self.check_time)
            live = self._live(shared.host)
        if live + size > limit:
            raise self._out_of_memory()
        # A program close to its limit would otherwise spend all its time being measured.
        shared.headroom = max(limit - live, size + limit // 4)
        shared.next_measure = live + max(shared.headroom, live * 3 // 4)
        shared.allocated = live

    def _live(self, excluded: set[int]) -> int:
        frames = [sys._getframe(2), *self.shared.parked]
        shared = self.shared
        roots = chain((self.definitions, self.history, shared.memos, shared.cells), *map(held_by, frames))
        return measure(roots, set(excluded), self.check_time)

    def _out_of_memory(self) -> LispError:
        return LispError(
            "memory_exceeded",
            f"The program needs more than its {self.limits.memory_bytes:,} bytes of memory. "
            "Filter or aggregate earlier, or work on less data at a time.",
        )

    def print(self, line: str) -> None:
        lines, chars = self.shared.print_room
        if lines and chars:
            self.prints.append(line[:chars])
            self.shared.print_room = lines - 1, max(0, chars - len(line))
        if not lines or len(line) > chars:
            self.shared.truncated = True

    def descend(self, weight: int, code: Code, *arguments: Value) -> Value:
        """Make a call that found `calls` used up.

        Calls spend `calls` by the frames that they may take and never give it back, which is cheaper than
        tracking depth. Here we look at the real stack. Python's recursion limit is not ours to raise, but
        it applies to each thread alone, so a full stack continues on a new one.
        """
        self.charge(_ALLOWANCE + weight)
        for allowance, depth in _allowances(sys.getrecursionlimit()):
            try:
                sys._getframe(depth)
            except ValueError:
                self.calls = allowance + weight
                return code(self, *arguments)
        if self.stacks == _MAX_STACKS:
            raise too_deep()
        return self._on_new_stack(weight, code, arguments)

    def _on_new_stack(self, weight: int, code: Code, arguments: tuple[Value, ...]) -> Value:
        """Make the call on a new thread, while this one waits at its inbox.

        A list that arrives there is a call to the host, sent home by `_at_home`, since a tool may rely on
        its thread. The one tuple is the outcome.
        """
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        run = contextvars.copy_context().run
        thread = threading.Thread(target=run, args=(_send, inbox, self._timed, code, arguments), daemon=True)
        home = self.home
        here = sys._getframe()
        self.home = home or inbox
        self.calls = weight
        self.stacks += 1
        self.shared.parked.add(here)
        self.shared.stopwatch.stop()
        try:
            thread.start()
            message = inbox.get()
            while type(message) is list:
                _send(*message)
                message = inbox.get()
            return _opened(message)
        except KeyboardInterrupt:
            self.shared.ended = True
            raise
        finally:
            self.home = home
            self.calls = 0
            self.stacks -= 1
            self.shared.parked.discard(here)
            self.shared.stopwatch.start()

    def _timed(self, code: Code, arguments: tuple[Value, ...]) -> Value:
        self.shared.stopwatch.start()
        try:
            return with_room(code, self, *arguments)
        finally:
            self.shared.stopwatch.stop()

    def outside(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call out to the host, on the thread that started this Lisp code, while other workers go on."""
        lock = self.lock
        home = self.home
        stopwatch = self.shared.stopwatch
        if lock is None and home is None:
            stopwatch.pause()
            try:
                result = function(*arguments)
            finally:
                stopwatch.resume()
        else:
            self.shared.parked.add(sys._getframe())
            if lock:
                lock.release()
            else:
                stopwatch.pause()
            try:
                result = self._at_home(home, function, arguments) if home else function(*arguments)
            finally:
                if lock:
                    lock.acquire()
                else:
                    stopwatch.resume()
                self.shared.parked.discard(sys._getframe())
        self.check_time()
        return result

    def _at_home(self, home: Any, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        reply: queue.SimpleQueue[Any] = queue.SimpleQueue()
        home.put([reply, function, *arguments])
        while True:
            try:
                return _opened(reply.get(timeout=1))
            except queue.Empty:
                if self.shared.ended:  # nobody is left to answer
                    raise self.timed_out() from None


@lru_cache(maxsize=4)
def _allowances(recursion_limit: int) -> list[tuple[int, int]]:
    """The frames that calls may add, most first, each with the depth of stack that leaves room for it."""
    ceiling = min(recursion_limit, 1000) - _SPARE_FRAMES
    return [(allowance, max(ceiling - allowance, 50)) for allowance in (_ALLOWANCE, _ALLOWANCE // 4)]


def _send(to: queue.SimpleQueue[Any], function: Callable[..., Any], *arguments: Any) -> None:
    try:
        to.put((function(*arguments), None))
    except BaseException as error:
        to.put((None, error))


def _opened(message: tuple[Any, BaseException | None]) -> Any:
    result, error = message
    if error is not None:
        raise error.with_traceback(None)
    return result
