"""Scratch forms in a batch that leaves no record. They need no Kernel, and start sooner without one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ptclisp.engine import Program, State, evaluate
from ptclisp.errors import LispError
from ptclisp.limits import Limits

_LANGUAGE = Limits(timeout_ms=30_000)
# The same bounds in the Kernel's words, for a scratch session that does go through it.
LIMITS = {
    "evaluation_timeout_ms": int(_LANGUAGE.allowed_total_ms),
    "entry_source_bytes": _LANGUAGE.source_bytes,
    "workflow_heap_words": _LANGUAGE.memory_bytes // 8,
    "evaluation_memory_bytes": _LANGUAGE.memory_bytes,
    "evaluation_history_bytes": 3 * _LANGUAGE.memory_bytes,
    "terminal_result_bytes": 64_000_000,
}


class ScratchResult(NamedTuple):
    """As much of the Kernel's `Evaluation` as plain output needs."""

    value: Any
    prints: Sequence[str]
    prints_truncated: bool
    error: LispError | None = None
    capability_failure: bool = False


class Scratch:
    limits = LIMITS
    trace_paths = ()

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = {"input": {}, **data}
        self.state = State()

    def evaluate(self, source: str, name: str) -> ScratchResult:
        try:
            program = Program(source, name, None, self.state.definitions, _LANGUAGE, {}, self._data)
            outcome = evaluate(program, self._data, limits=_LANGUAGE, state=self.state)
        except LispError as error:
            return ScratchResult(error.raw, error.prints, error.prints_truncated, error)
        self.state = outcome.state
        return ScratchResult(outcome.value, outcome.prints, outcome.prints_truncated)

    def restore(self, state: State) -> None:
        self.state = state

    def close(self, reason: str | None = None) -> None:
        """There is no trace to end."""
