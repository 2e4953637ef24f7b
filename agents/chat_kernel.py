"""The Kernel of an agent, whose input carries a conversation and its mission's data."""

import copy
from collections.abc import Mapping
from typing import Any

from ptclisp.engine import lookup
from ptclisp.limits import Limits

from ..kernel import Kernel, RunResult
from ..kernel.environment import Environment
from ..kernel.execution.run import EMPTY, Run
from ..kernel.limits import WORD_BYTES
from ..kernel.providers.acquisition import Opened
from .history import ChatEnding, restored_state
from .progress import EventReporter

MISSION = "default"


class ChatKernel(Kernel):
    """All that differs from one run to the next is in the input, which the journal keeps for a resume or a
    replay. The loop's options are not: they are today's, so that a replay can try new instructions.
    """

    _options: Mapping[str, Any]
    _progress: EventReporter | None
    _runs: list[Run]

    def for_one_run(self, options: Mapping[str, Any], progress: EventReporter | None) -> "ChatKernel":
        kernel = copy.copy(self)
        kernel._options = options
        kernel._progress = progress
        kernel._runs = []  # a list, since a replay runs a copy of this copy
        return kernel

    def run(self, input: Mapping[str, Any] | None = None, **keywords: Any) -> RunResult:
        input = self.check_input({**(input or {}), "agent": self._options})
        mission = self.missions[MISSION]
        if input.get("data"):
            self.missions = {MISSION: mission.widened(data=input["data"])}
        self._state = restored_state(input.get("history", {}), mission.bundle, self._state_limits())
        return super().run(input, **keywords)

    def granted(self, environment: Environment, opened: Opened) -> Environment:
        """The mission has no provider. Kept as it is, it describes its tools once, and not for each run."""
        return environment if environment.mission else super().granted(environment, opened)

    def ending(self) -> ChatEnding | None:
        """None if the run stopped before its loop began."""
        run = self._runs.pop()
        if run.conversation is None:
            return None
        return ChatEnding(
            messages=lookup(run.conversation, "messages"),
            answer=lookup(run.conversation, "answer"),
            state=run.states.get(MISSION, EMPTY),
            bundle=self.missions[MISSION].bundle,
            limits=self._state_limits(),
        )

    def _state_limits(self) -> Limits:
        return Limits(memory_bytes=self.limits["evaluation_heap_words"] * WORD_BYTES)

    def _new_run(self, *arguments: Any, **keywords: Any) -> Run:
        run = super()._new_run(*arguments, **keywords)
        if self._state:
            run.commit(MISSION, self._state, self._state.sizes())
        if self._progress:
            self._progress.recalled = run.recalled
        self._runs.append(run)
        return run
