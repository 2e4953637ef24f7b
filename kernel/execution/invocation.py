"""Running the host's code for one call, and making an envelope of whatever it does."""

from collections.abc import Awaitable, Mapping
from queue import Empty
from typing import Any

from ptclisp.codec import encode
from ptclisp.engine import IS_APPROVED, bytes_held, exact_parts, is_for_the_model
from ptclisp.errors import LispError

from ..capability import CapabilityError, run_closed
from ..crossing import MAX_MESSAGE_BYTES, EncodedJson, clip, host_to_json, is_too_deep
from ..limits import WORD_BYTES, exceeded
from .call import CURRENT_CALL, Call, Envelope

# Decoded JSON never takes more than this many times its text, so most results need no measuring.
_MOST_GROWTH = 100


def perform(call: Call) -> tuple[Envelope, BaseException | None]:
    """The envelope, and what the host's code raised, unless that was a CapabilityError."""
    if call.capability.inline:
        envelope, exception = _invoke(call) if _may_start(call) else (run_closed().envelope(), None)
        if call.is_cancelled and exception is not None:  # its coroutine was stopped
            return run_closed().envelope(), None
        return envelope, exception
    tasks = call.run.tasks
    if not tasks.take(call.deadline):
        message = f"No worker came free in time: {exceeded('live_provider_tasks', call.run.limits)}"
        return CapabilityError("live_provider_tasks", kind="limit_exceeded", message=message).envelope(), None
    if not _may_start(call):
        tasks.give_back()
        return run_closed().envelope(), None

    def work() -> tuple[Envelope, BaseException | None]:
        try:
            # A thread may take a while to wake.
            return (run_closed().envelope(), None) if call.is_cancelled else _invoke(call)
        except BaseException:  # such as SystemExit, which must not end the worker in silence
            return CapabilityError("exit").envelope(), None
        finally:
            tasks.give_back()

    call.run.workers.start(work, call.reply)
    try:
        return call.reply.get(timeout=call.seconds_left())
    except Empty:
        return call.timed_out().envelope(), None


def _may_start(call: Call) -> bool:
    """Whatever may change something is in the journal before it starts, or a crash could repeat it."""
    if call.capability.effect != "read" and not call.is_model and not call.is_cancelled:
        call.run.journal.intend(call)
    call.dispatched = not call.is_cancelled and not call.run.fault
    return call.dispatched


def _invoke(call: Call) -> tuple[Envelope, BaseException | None]:
    token = CURRENT_CALL.set(call)
    approval = IS_APPROVED.set(call.standing == "approved")
    try:
        try:
            value = call.capability.invoke(call)
            if isinstance(value, Awaitable):
                value = call.wait(value)
        except CapabilityError as error:
            envelope = copy_result(call, error.envelope())
            words = {key: call.run.redact(envelope[key]) for key in ("details", "message") if key in envelope}
            return envelope | words, None
        value = copy_result(call, value)
        call.capability.check_result(value)
        exact = {"exact": call.exact} if call.exact else {}
        return {"status": "ok", "value": value, **exact}, None
    except CapabilityError as error:
        return error.envelope(), None
    except Exception as error:
        if is_for_the_model(error):
            call.answered = True
            words = call.run.redact(clip(str(error), MAX_MESSAGE_BYTES)[0])
            return CapabilityError("domain_error", words).envelope(), None
        return CapabilityError("exception").envelope(), error
    finally:
        IS_APPROVED.reset(approval)
        CURRENT_CALL.reset(token)


def copy_result(call: Call, value: Any) -> Any:
    """The host's value as JSON data that the host no longer holds."""
    limits = call.run.limits
    is_exact = call.capability.keeps_exact_values
    try:
        value, encoded, original = host_to_json(value, limits["capability_result_bytes"], is_exact)
        call.result_bytes = len(encoded)
    except LispError as error:
        if error.reason != "size_exceeded":
            raise CapabilityError(
                "invalid_provider_return", call.run.redact(error.public_message), kind="invalid_result"
            ) from None
        raise _too_large(limits) from None
    if is_too_deep(value, call.capability.result_depth):
        message = f"The result is nested more than {call.capability.result_depth} deep."
        raise CapabilityError("invalid_provider_return", message, kind="invalid_result")
    room = limits["provider_heap_words"] * WORD_BYTES
    if len(encoded) * _MOST_GROWTH > room and bytes_held(value) > room:
        raise CapabilityError("provider_heap_exceeded", exceeded("provider_heap_words", limits))
    call.copied = EncodedJson(value, encoded)
    value = call.run.redact.result(value, encoded)
    if original is not None and is_exact:
        call.exact = exact_parts(original, value)
        if call.exact and len(encoded) + len(encode(call.exact)) > limits["capability_result_bytes"]:
            raise _too_large(limits)
    return value


def _too_large(limits: Mapping[str, int]) -> CapabilityError:
    message = exceeded("capability_result_bytes", limits)
    return CapabilityError("provider_result_limit", message, kind="result_exceeded")
