"""What LangGraph knows of the step under way: whether it has run before, and the answers to its interrupts.

LangGraph has no public word for either, so this reads the step's scratchpad. Nothing here imports it.
"""

import itertools
from collections.abc import Mapping
from typing import Any

from ptclisp.engine import runnable_config


class GraphStep:
    """A step that is resumed runs from its start, and each `interrupt` takes the next of all its answers."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.name: str = settings["checkpoint_ns"]
        self._scratchpad = settings["__pregel_scratchpad"]
        # An answer that names no interrupt is held apart, and only taking it shows that it is still there.
        newest = self._scratchpad.get_null_resume(True)
        if newest is not None:
            self._scratchpad.resume.append(newest)
        self.answers = len(self._scratchpad.resume)
        self.may_be_repeated = bool(settings.get("__pregel_resuming") or self.answers)

    @classmethod
    def current(cls) -> "GraphStep | None":
        settings = (runnable_config() or {}).get("configurable", {})
        return cls(settings) if settings.get("__pregel_scratchpad") else None

    @property
    def answers_taken(self) -> int:
        """The counter can be read only by advancing it, so it is put back."""
        asked = self._scratchpad.interrupt_counter()
        self._count_from(asked)
        return min(asked, self.answers)

    def pass_over(self, answers: int) -> None:
        """The calls that took those are not made again, so the next would get an answer meant for another."""
        self._count_from(max(self.answers_taken, min(answers, self.answers)))

    def _count_from(self, number: int) -> None:
        object.__setattr__(self._scratchpad, "interrupt_counter", itertools.count(number).__next__)
