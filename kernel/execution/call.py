"""One capability call, from the journal's first sight of it to its end."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from queue import SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING, Any

from ptclisp.codec import encode
from ptclisp.engine import STRAND, Raised

from ..capability import Capability, CapabilityError, run_closed
from ..crossing import EncodedJson, with_member
from ..errors import KernelError
from ..recording.vocabulary import digest
from ..usage import MODEL_CAPABILITY
from .answers import PendingCall, Standing

if TYPE_CHECKING:
    from asyncio import Task

    from .scope import Scope

Envelope = dict[str, Any]

CURRENT_CALL: "ContextVar[Call | None]" = ContextVar("current_call", default=None)


def call_key() -> str:
    """Within a tool: the key of the call that it serves, for a service that takes an idempotency key.

    In a recorded run it is the same on every attempt, and is the `id` of the call while it is pending.
    """
    call = CURRENT_CALL.get()
    if call is None:
        raise KernelError("invalid_arguments", "call_key() works only in a tool that a Kernel is calling.")
    return call.key or f"{call.run.id}-{call.id}"


def current_strand() -> tuple[int, ...]:
    """The index of the item in hand, for each enclosing `pmap`."""
    return STRAND.get()


class Call:
    """One capability call, as its provider sees it. `facts` go on both of its canonical events."""

    def __init__(
        self, scope: "Scope", capability: Capability, arguments: EncodedJson, deadline: float
    ) -> None:
        self.run = scope.run
        self.environment = scope.environment
        self.require_open = scope.require_open
        self.capability = capability
        self.arguments = arguments.data
        self.encoded_arguments = arguments.text
        self._arguments_hash = ""
        timeout_ms = capability.timeout_ms
        self.deadline = deadline if timeout_ms is None else min(deadline, monotonic() + timeout_ms / 1000)
        self.id = ""
        self.strand = current_strand()
        self.is_model = capability.name == MODEL_CAPABILITY and scope.environment.mission is None
        self.where = {**scope.environment.where, "name": capability.name}
        # The journal's name for it, and what an earlier run left of it.
        self.key = ""
        self.standing: Standing = "new"
        self.facts: dict[str, Any] = {}
        # `error_facts` join an error envelope, and `admission` is the capability's own, from `admit`.
        self.error_facts: dict[str, Any] = {}
        self.admission: Any = None
        self.accepted: Any = None  # what the capability's `accept` returned
        self.exact: dict[str, Any] | None = None  # what the result's JSON loses
        self.timeout_reason = "provider_timeout"
        self.dispatched = False
        self.paused: PendingCall | None = None  # if its tool asked, as it ran, to be called again later
        self.ended = False
        # Set by a provider whose error is the far side's whole answer, so that a write's outcome is known.
        self.answered = False
        self.outlasted: str | None = None  # "program" or "pmap", if its time ran out during this call
        self._caller_deadline = deadline
        self.prepaid = False  # a model's reply that an earlier run paid for
        self.cost_basis: str | None = None  # what a model's cost rests on, unless its provider reported it
        self.reservation: Mapping[str, int] = {}  # what a model call holds of the run's budgets
        self.result_bytes = 0
        self.copied: EncodedJson | None = None  # the result, from when it was taken from the host
        self.reply: SimpleQueue[tuple[Envelope, BaseException | None]] = SimpleQueue()
        self.is_cancelled = False
        self._task: Task[Any] | None = None

    @property
    def arguments_hash(self) -> str:
        # On Python 3.11, a `cached_property` would have the calls of all runs wait for one lock.
        if not self._arguments_hash:
            self._arguments_hash = digest(self.encoded_arguments)
        return self._arguments_hash

    def encoded(self, envelope: Envelope) -> bytes:
        """As `encode` gives it. A result is encoded once, however many logs keep it."""
        copied = self.copied
        if copied is None or envelope["status"] != "ok" or envelope["value"] is not copied.data:
            return encode(envelope)
        rest = (
            encode({"exact": envelope["exact"], "status": "ok"})
            if "exact" in envelope
            else b'{"status":"ok"}'
        )
        return with_member(rest, "value", copied.text)

    def seconds_left(self) -> float:
        return max(0, self.deadline - monotonic())

    def timed_out(self) -> CapabilityError:
        return CapabilityError(self.timeout_reason, kind="timeout", retryable=True)

    def wait(self, value: Awaitable[Any]) -> Any:
        """Unlike a thread, a coroutine can be cancelled at the deadline."""
        result = self.run.waits().result(self.cancellable(value), self)
        if type(result) is Raised:
            raise result.error
        return result

    async def cancellable(self, value: Awaitable[Any]) -> Any:
        """Await `value`, for as long as the evaluation that made this call goes on."""
        from asyncio import current_task

        self._task = task = current_task()
        if task and self.is_cancelled:
            task.cancel()
        try:
            return await value
        finally:
            self._task = None

    def cancel(self) -> None:
        """The evaluation has ended. Answer its waiting thread, and stop the work if it is a coroutine."""
        self.is_cancelled = True
        self.reply.put((run_closed().envelope(), None))
        if task := self._task:
            with suppress(RuntimeError):  # its loop has closed meanwhile
                task.get_loop().call_soon_threadsafe(task.cancel)

    def end(self, program_deadline: float, envelope: Envelope) -> None:
        self.ended = True
        # A `pmap` watches the deadline too. If it wakes first, its calls are cancelled before they time out.
        unanswered = envelope.get("kind") == "timeout" or envelope.get("reason") == "run_closed"
        if unanswered and not self.outlasted and monotonic() >= self._caller_deadline:
            self.outlasted = "pmap" if self._caller_deadline < program_deadline else "program"

    def record(self, *records: tuple[str, dict[str, Any], dict[str, Any] | bytes]) -> None:
        """Write (type, correlation, payload) records of this call side by side, unless it was abandoned."""
        with self.run.lock:
            for kind, correlation, payload in () if self.ended else records:
                self.run.record(kind, {"capability_id": self.id, **correlation}, payload)
