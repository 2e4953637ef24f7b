"""The arms of an experiment on an `Agent`."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ptclisp.hints import one_of

from ...analysis.running.recorded import RecordedRun
from ...analysis.store.publication.layout import DEFAULT_ROOT
from ...kernel import Kernel, KernelError
from ..agent import Agent
from ..chat_kernel import ChatKernel
from ..history import checked_history
from .arms import Arm, BuiltArm, ExperimentSubject
from .cases import Case

AgentMaker = Callable[[], object]

# A recorded run's input has `agent` too: the options that the loop then had. An arm has its own.
_INPUT_KEYS = ("task", "data", "history", "agent")


class AgentSubject(ExperimentSubject):
    """A function that makes the agent serves where the agent cannot be pickled."""

    def __init__(self, agent: Agent[Any] | AgentMaker) -> None:
        # Only its keywords travel with each trial. A worker compiles them once.
        self._make = partial(Agent, **agent.settings) if isinstance(agent, Agent) else agent
        first = agent if isinstance(agent, Agent) else self._made()
        self.root = Path(os.path.abspath(first.settings["record"] or DEFAULT_ROOT))

    def build(self, arm: Arm) -> BuiltArm:
        agent = self._made()
        changes = {"preludes": [*agent.settings["preludes"], *arm.preludes], **arm.options}
        if arm.model is not None:
            changes["model"] = arm.model
        for name in changes.keys() - agent.settings.keys():
            hint = one_of(name, agent.settings, "Its keywords")
            raise KernelError("invalid_arguments", f"Agent has no option {name}.{hint}")
        return _AgentArm(Agent(**{**agent.settings, **changes}))

    def _made(self) -> Agent[Any]:
        agent = self._make()
        if not isinstance(agent, Agent):
            raise TypeError(f"The function must give an Agent, not {type(agent).__name__}.")
        return agent


class _AgentArm(BuiltArm):
    def __init__(self, agent: Agent[Any]) -> None:
        self._agent = agent
        models = [agent.settings["model"], agent.settings["fallback"]]
        super().__init__(agent._opened_kernel(), [models, agent._options])

    def kernel(self) -> Kernel:
        assert isinstance(self._kernel, ChatKernel)
        return self._kernel.for_one_run(self._agent._options, None)

    def input_of(self, case: Case) -> Mapping[str, Any]:
        given = {"task": case.input} if isinstance(case.input, str) else case.input
        data = given.get("data", {})
        if not (isinstance(given.get("task"), str) and isinstance(data, Mapping)) or set(given) - {
            *_INPUT_KEYS
        }:
            message = 'An agent\'s input is the text of its task, or {"task": TEXT, "data": {...}}.'
            raise KernelError("input_invalid", message)
        input = {"task": given["task"], "data": dict(data)}
        if "history" in given:
            input["history"] = checked_history(given["history"])
        return input

    def output_of(self, run: RecordedRun) -> Any:
        typed = self._agent._output
        return typed.build(run.value) if typed else run.value
