"""A conversation as JSON data: its messages, and the definitions that its programs made."""

import copy
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from ptclisp.codec import JsonError, decode
from ptclisp.convert import to_json
from ptclisp.engine import Bundle, State
from ptclisp.errors import LispError
from ptclisp.limits import Limits

from ..kernel import KernelError
from ..kernel.schemas import Schema, closed

KIND = "ptc-conversation"
VERSION = 1

_MESSAGE = {
    "type": "object",
    "properties": {"role": {"enum": ["user", "assistant", "tool"]}},
    "required": ["role"],
}
_HISTORY = closed(
    {
        "kind": {"const": KIND},
        "version": {"const": VERSION},
        "messages": {"type": "array", "items": _MESSAGE},
        "definitions": {"type": ["string", "null"]},
    },
    "kind",
    "version",
    "messages",
)
# The messages were bounded when they were sent, so this only has to be above that.
_MAX_BYTES = 1_000_000_000


class ChatEnding(NamedTuple):
    """Where a run left its conversation. `messages` and `answer` are Lisp values."""

    messages: Any
    answer: Any
    state: State
    bundle: Bundle
    limits: Limits

    def as_history(self) -> dict[str, Any]:
        return {
            "kind": KIND,
            "version": VERSION,
            "messages": to_json(self.messages, _MAX_BYTES),
            "definitions": saved_definitions(self.state, self.bundle, self.limits),
        }


def saved_definitions(state: State, bundle: Bundle, limits: Limits) -> str | None:
    if not state.definitions and not state.history:
        return None
    from ptclisp.engine import save_state

    def saved(definitions: Mapping[str, Any], latest_values: tuple[Any, ...]) -> str | None:
        part = copy.copy(state)
        part.definitions = definitions
        part.history = latest_values
        try:
            return save_state(part, bundle, limits)
        except LispError:
            return None

    whole = saved(state.definitions, state.history)
    if whole is not None:
        return whole
    # One odd value must not end a conversation. A program that names it is told that it is undefined.
    kept = {name: value for name, value in state.definitions.items() if saved({name: value}, ())}
    return saved(kept, ())


def checked_history(history: Mapping[str, Any] | str | bytes) -> dict[str, Any]:
    try:
        value = decode(history) if isinstance(history, str | bytes) else history
        faults = _schema().faults(dict(value) if isinstance(value, Mapping) else value)
    except (JsonError, ValueError):
        raise _refused("It is not JSON data.") from None
    if faults:
        raise _refused(str(faults[0]))
    return dict(value)


def restored_state(history: Mapping[str, Any], bundle: Bundle, limits: Limits) -> State | None:
    if not history.get("definitions"):
        return None
    from ptclisp.engine import load_state

    try:
        return load_state(history["definitions"], bundle, limits)
    except LispError as error:
        advice = 'To go on without them, set its "definitions" to None.'
        raise _refused(f"Its definitions cannot be loaded. {error.message} {advice}") from None


def _refused(problem: str) -> KernelError:
    return KernelError("input_invalid", f"history must be an earlier run, or that run's history. {problem}")


@cache
def _schema() -> Schema:
    return Schema(_HISTORY)
