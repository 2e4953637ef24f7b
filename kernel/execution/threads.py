"""Waiting with a deadline: for a turn, and for host code that cannot be stopped."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any


class Turns:
    """A semaphore that serves its waiters in the order they came."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._lock = threading.Lock()
        self._waiting: deque[SimpleQueue[None]] = deque()

    def take(self, deadline: float) -> bool:
        with self._lock:
            if self._free:
                self._free -= 1
                return True
            self._waiting.append(ticket := SimpleQueue())
        try:
            ticket.get(timeout=max(0, deadline - monotonic()))
        except BaseException as error:
            with self._lock:
                if unserved := ticket in self._waiting:
                    self._waiting.remove(ticket)
            if not unserved:  # the turn came at the last moment
                self.give_back()
            if isinstance(error, Empty):
                return False
            raise
        return True

    def give_back(self) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().put(None)
            else:
                self._free += 1


class Workers:
    """One run's threads. They start on demand, are reused, and end with the run.

    Python cannot stop a thread, so one whose call was abandoned ends when that call returns.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[tuple[threading.Thread, SimpleQueue[Any]]] = []
        self._closed = False

    def start(self, function: Callable[[], Any], reply: SimpleQueue[Any]) -> None:
        """Put the result of `function`, which must not raise, in `reply`."""
        inbox = None
        with self._lock:
            if self._idle:
                _, inbox = self._idle.pop()
        if inbox is None:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="ptc-capability", daemon=True).start()
        inbox.put((contextvars.copy_context(), function, reply))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle = self._idle
            self._idle = []
        for thread, inbox in idle:
            inbox.put(None)
            thread.join()

    def _serve(self, inbox: SimpleQueue[Any]) -> None:
        while job := inbox.get():
            context, function, reply = job
            result = context.run(function)
            with self._lock:
                reply.put(result)
                if self._closed:
                    return
                self._idle.append((threading.current_thread(), inbox))
