"""From what a run records to typed events, and from those to the host's callback."""

import inspect
import itertools
from collections.abc import AsyncIterator, Callable, Container
from contextlib import asynccontextmanager
from typing import Any

from ptclisp.codec import decode

from .events import (
    AgentEvent,
    CallFinished,
    CallStarted,
    ModelText,
    ProgramFinished,
    ProgramStarted,
    TurnStarted,
)

OnEvent = Callable[[AgentEvent], object]


class EventReporter:
    """A sink for both of a run's logs, which the run writes to from one thread at a time.

    A resumed run goes through its earlier turns again. They were reported at the time, so are not now.
    """

    def __init__(self, on_event: OnEvent) -> None:
        # The IDs of the calls that a journal answered. The run adds each before it records the call.
        self.recalled: Container[str] = ()
        self._on_event = on_event
        self._has_caught_up = False
        self._turn = 0
        self._last_request_failed = False
        self._numbers = itertools.count(1)
        self._open_calls: dict[str, int] = {}

    def write(self, record: bytes, /) -> None:
        event = self._event_of(decode(record))
        if event is None or not self._has_caught_up:
            return
        try:
            self._on_event(event)
        except Exception:
            _log_failure(event)

    def _event_of(self, record: dict[str, Any]) -> AgentEvent | None:
        run_id = record["run_id"]
        match record:
            case {"type": "evaluation-stopped", "data": {"environment": "mission", "status": outcome}}:
                return ProgramFinished(run_id, outcome)
            case {"record_type": "evaluation-source", "payload": {"source": source}}:
                return ProgramStarted(run_id, source)
            case {"record_type": "capability-input", "correlation": {"capability_id": call_id}}:
                return self._call_started(run_id, call_id, record["payload"])
            case {"record_type": "capability-output", "correlation": {"capability_id": call_id}}:
                return self._call_finished(run_id, call_id, record["payload"])
        return None

    def _call_started(self, run_id: str, call_id: str, payload: dict[str, Any]) -> AgentEvent | None:
        is_live = call_id not in self.recalled
        self._has_caught_up |= is_live
        if payload["environment"] == "workflow":
            if self._last_request_failed:  # a retry, a fallback or a shorter request is the same turn
                return None
            self._turn += 1
            return TurnStarted(run_id, self._turn)
        if not is_live:
            return None
        number = next(self._numbers)
        self._open_calls[call_id] = number
        return CallStarted(run_id, number, payload["name"], payload["arguments"])

    def _call_finished(self, run_id: str, call_id: str, payload: dict[str, Any]) -> AgentEvent | None:
        envelope = payload.get("result", {})  # a capability may have only its result's digest recorded
        failed = envelope.get("status") == "error"
        if payload["environment"] == "workflow":
            self._last_request_failed = failed
            text = envelope.get("value", {}).get("content")
            return ModelText(run_id, text) if type(text) is str and text.strip() else None
        number = self._open_calls.pop(call_id, None)
        if number is None:
            return None
        error = envelope["reason"] if failed else None
        return CallFinished(run_id, number, payload["name"], envelope.get("value"), error)


def is_async(callback: OnEvent | None) -> bool:
    return inspect.iscoroutinefunction(callback) or inspect.iscoroutinefunction(type(callback).__call__)


@asynccontextmanager
async def on_this_loop(on_event: OnEvent) -> AsyncIterator[OnEvent]:
    """A callback for any thread, which has `on_event` called here, in order. The run never waits for it."""
    import asyncio

    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[AgentEvent | None] = asyncio.Queue()

    async def deliver() -> None:
        while event := await queue.get():
            try:
                result = on_event(event)
                if inspect.isawaitable(result):
                    await result
            except Exception:
                _log_failure(event)

    delivery = loop.create_task(deliver())
    try:
        yield lambda event: loop.call_soon_threadsafe(queue.put_nowait, event)
        queue.put_nowait(None)
        await delivery
    finally:
        delivery.cancel()


def _log_failure(event: AgentEvent) -> None:
    """A closed browser tab must not stop a run between two of its writes."""
    import logging

    logging.getLogger("ptclisp.agents").exception("on_event failed at %s; the run goes on", event.kind)
