"""`Agent`: the loop of `agent.core` under a Kernel, recorded so that it can wait, resume and be replayed."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, Generic, Literal

from ..analysis.running.envelope import new_run_ref
from ..analysis.running.journal.history import History
from ..analysis.running.journal.store import JournalStore
from ..analysis.running.recorded import RecordedRun
from ..analysis.running.recording import record_run, replay_run, resume_run
from ..analysis.running.replay.stand_ins import stand_ins
from ..analysis.running.stores import RunStore, open_store
from ..analysis.store.files import StrPath
from ..kernel import Capability, KernelError, cancellable
from ..kernel.providers import Selection
from .assembly import (
    AgentTools,
    application_with,
    approval_names,
    limits_of,
    needing_approval,
    requested,
    sorted_tools,
)
from .chat_kernel import MISSION, ChatKernel
from .history import checked_history
from .keeping import Keeping
from .models import AgentModel, installation
from .output import TypedOutput
from .ownership import name_from, why_not_own
from .progress import EventReporter, OnEvent, is_async, on_this_loop
from .runs import AgentReplay, AgentRun, Output, UnfinishedRun

Earlier = AgentRun[Any] | Mapping[str, Any] | str | None
# Makes one run, given the Kernel, the store, and the run's ID and sinks as keywords.
_Recording = Callable[..., RecordedRun]

# The bounds of the loop's options, which it would itself refuse only once a run had begun.
_MOST = {"max_turns": 128, "max_observation_chars": 65_536, "max_transcript_chars": 1_000_000}


class Agent(Generic[Output]):
    """A model that works by writing programs, which call your tools. Threads and tasks may share one.

    `model` and `fallback` are each a selector such as "anthropic:claude-haiku-4-5", a Pydantic AI model, a
    function of the request, or a list of scripted replies. `tools` are functions and `McpServer`s, and
    `approval` names more of them that must wait for a person. `output` is the type of the answer.

    `record` is the directory for the evidence; with none, no file is written. `journal` is a
    `postgresql://` URL, for runs that another machine may resume. `max_cost` is in dollars, and `limits`
    takes any other limit of the Kernel by name. `name` tells this agent's runs from those of others that
    record in the same place, and keeps them its own when its instructions, models or tools change.
    """

    def __init__(
        self,
        model: AgentModel,
        *,
        tools: AgentTools = (),
        instructions: str = "",
        output: type[Output] | object = None,
        approval: Collection[str] = (),
        record: StrPath | None = None,
        journal: StrPath | JournalStore | None = None,
        preludes: Iterable[StrPath] = (),
        fallback: "AgentModel | None" = None,
        max_turns: int = 24,
        max_cost: float | Decimal | None = None,
        max_total_tokens: int | None = None,
        max_observation_chars: int = 2_048,
        max_transcript_chars: int = 262_144,
        limits: Mapping[str, int] = {},
        name: str | None = None,
    ) -> None:
        if not isinstance(instructions, str):
            raise TypeError(f"instructions is text, not {type(instructions).__name__}.")
        if name is not None and not (isinstance(name, str) and name):
            raise TypeError('name is text, such as "support".')
        self._approval = approval_names(approval)
        if isinstance(tools, Iterator):  # an experiment builds its arms from the settings
            tools = list(tools)
        if isinstance(preludes, Iterator):
            preludes = list(preludes)
        self.settings: Mapping[str, Any] = {
            "model": model,
            "tools": tools,
            "instructions": instructions,
            "output": output,
            "approval": approval,
            "record": record,
            "journal": journal,
            "preludes": preludes,
            "fallback": fallback,
            "max_turns": max_turns,
            "max_cost": max_cost,
            "max_total_tokens": max_total_tokens,
            "max_observation_chars": max_observation_chars,
            "max_transcript_chars": max_transcript_chars,
            "limits": limits,
            "name": name,
        }
        self._output = None if output is None else TypedOutput(output)
        self._options: dict[str, Any] = {
            "instructions": instructions,
            "max_turns": max_turns,
            "max_observation_chars": max_observation_chars,
            "max_transcript_chars": max_transcript_chars,
            "shorten": True,
            "text_answers": self._output is None or self._output.takes_text,
        }
        for option, most in _MOST.items():
            if type(self._options[option]) is not int or not 1 <= self._options[option] <= most:
                raise ValueError(f"{option} is an integer from 1 to {most:,}, not {self._options[option]!r}.")
        self._installations = {"model": installation("model", model)}
        if fallback is not None:
            self._installations["fallback"] = installation("fallback", fallback)
            self._options |= {"model": "model", "fallback": "fallback"}
        self._limits = limits_of(limits, max_cost, max_total_tokens)
        self._application = application_with(preludes)._replace(
            limits=requested(self._limits),
            providers=[Selection(alias, "workflow") for alias in self._installations],
            result_contract=self._output,
        )
        self._functions, self._servers = sorted_tools(tools)
        self._name = name or name_from(self.settings, self._functions, self._servers, self._output)
        self._keeping = Keeping(record, journal)
        self._opening = threading.Lock()
        self._kernel = None
        if not self._servers:  # so that a mistake shows here, and not at the first run
            self._opened_kernel()

    async def run(
        self,
        task: str,
        *,
        data: Mapping[str, Any] = {},
        history: Earlier = None,
        labels: Mapping[str, str] = {},
        on_event: OnEvent | None = None,
    ) -> AgentRun[Output]:
        """Work on the task until it is done, fails, or waits for approval.

        Programs read `data` as `data/NAME`. `history` is an earlier run, or its `history`. Once this is
        cancelled no further call starts, and the evidence is sealed before CancelledError is raised.
        """
        return await self._awaited(_starting(self._name, task, data, history, labels), on_event)

    def run_sync(
        self,
        task: str,
        *,
        data: Mapping[str, Any] = {},
        history: Earlier = None,
        labels: Mapping[str, str] = {},
        on_event: OnEvent | None = None,
    ) -> AgentRun[Output]:
        """As `run`, without a loop."""
        return self._blocking(_starting(self._name, task, data, history, labels), on_event)

    async def resume(
        self,
        run_id: str,
        *,
        approve: Iterable[str] = (),
        deny: Mapping[str, str] = {},
        answers: Mapping[str, Any] = {},
        on_event: OnEvent | None = None,
    ) -> AgentRun[Output]:
        """Go on with a run that waits or was cut off, as a new run. No answered call is made again.

        By the ID of a pending call, `approve` lets it be made, `deny` fails it with a reason for the model,
        and `answers` gives its result in its place. A call with no decision waits again.
        """
        return await self._awaited(_resuming(self._name, run_id, approve, deny, answers), on_event)

    def resume_sync(
        self,
        run_id: str,
        *,
        approve: Iterable[str] = (),
        deny: Mapping[str, str] = {},
        answers: Mapping[str, Any] = {},
        on_event: OnEvent | None = None,
    ) -> AgentRun[Output]:
        """As `resume`, without a loop."""
        return self._blocking(_resuming(self._name, run_id, approve, deny, answers), on_event)

    def unfinished(self) -> list[UnfinishedRun]:
        """This agent's runs that wait, or were cut off, and have not been resumed. Oldest first."""
        tools = self._kernel.missions[MISSION].capabilities if self._kernel else None
        runs = self._keeping.store.unfinished(lambda history: not why_not_own(history, self._name, tools))
        return [
            UnfinishedRun(
                id=run.run_id,
                status=run.status,
                pending=run.pending,
                task=run.input["task"],
                labels=run.notes["labels"],
                started=run.started,
            )
            for run in runs
        ]

    def replay(
        self,
        run_id: str = "latest",
        *,
        live: Literal["model", "tools"] | None = None,
        writes: bool = False,
        record: StrPath | None = None,
    ) -> AgentReplay[Output]:
        """Run a recorded task again on its recorded answers. It needs no key, and writes no file.

        `run_id` may be the start of an ID, and `record` another directory than this agent's own.
        `live="model"` asks the model, and calls no tool. `live="tools"` calls the tools under the recorded
        programs, but only those that read, unless `writes` is true.
        """
        store = self._keeping.store if record is None else open_store(record)
        if self._kernel or live == "tools":
            kernel = self._opened_kernel()
        else:
            # No server is started for a replay. The journal says what its tools were.
            own = {capability.name for capability in self._functions}
            described = stand_ins(store.history(run_id)).get(MISSION, ())
            kernel = self._built_kernel(
                [*self._functions, *(each for each in described if each.name not in own)]
            )
        kernel = kernel.for_one_run(self._options, None)
        recorded = replay_run(kernel, store, run_id, live=live, writes=writes)
        return AgentReplay(recorded, kernel.ending(), self._output)

    async def _awaited(self, recording: _Recording, on_event: OnEvent | None) -> AgentRun[Output]:
        if on_event is None:
            return await cancellable(self._record, recording, None)
        async with on_this_loop(on_event) as send:
            return await cancellable(self._record, recording, send)

    def _blocking(self, recording: _Recording, on_event: OnEvent | None) -> AgentRun[Output]:
        if not is_async(on_event):
            return self._record(recording, on_event)
        import asyncio

        return asyncio.run(self._awaited(recording, on_event))

    def _record(self, recording: _Recording, on_event: OnEvent | None) -> AgentRun[Output]:
        progress = EventReporter(on_event) if on_event else None
        kernel = self._opened_kernel().for_one_run(self._options, progress)
        store = self._keeping.store_for_a_run()
        run_id = new_run_ref()
        is_done = False
        try:
            recorded = recording(kernel, store, run_id=run_id, events=progress, inspection=progress)
            is_done = recorded.ok
        finally:
            self._keeping.note_stop(run_id, is_done)
        return AgentRun(recorded, kernel.ending(), self._output)

    def _opened_kernel(self) -> ChatKernel:
        """A server's tools are known only once it is open, which is left to the first run's thread."""
        with self._opening:
            if self._kernel is None:
                offered = [capability for server in self._servers for capability in server.capabilities()]
                self._kernel = self._built_kernel(
                    needing_approval([*self._functions, *offered], self._approval)
                )
            return self._kernel

    def _built_kernel(self, capabilities: list[Capability]) -> ChatKernel:
        return ChatKernel(
            self._application,
            mission_capabilities={MISSION: capabilities},
            installations=self._installations,
            ceilings=self._limits,
        )


def _starting(
    name: str, task: str, data: Mapping[str, Any], history: Earlier, labels: Mapping[str, str]
) -> _Recording:
    if not isinstance(task, str) or not task.strip():
        raise ValueError("The task must be text, and not empty.")
    if not isinstance(data, Mapping) or not all(isinstance(key, str) for key in data):
        raise TypeError('data is a dict of values by name, such as {"orders": orders}.')
    if not isinstance(labels, Mapping) or not all(isinstance(x, str) for x in (*labels, *labels.values())):
        raise TypeError('labels is a dict of text by name, such as {"customer": "acme"}.')

    def recording(kernel: ChatKernel, store: RunStore, **keywords: Any) -> RecordedRun:
        input = {"task": task, "data": dict(data)}
        if history is not None:
            input["history"] = history.history if isinstance(history, AgentRun) else checked_history(history)
        notes = {"labels": dict(labels), "agent": name}
        return record_run(kernel, store, input, labels=labels, notes=notes, **keywords)

    return recording


def _resuming(
    name: str, run_id: str, approve: Iterable[str], deny: Mapping[str, str], answers: Mapping[str, Any]
) -> _Recording:
    if not isinstance(run_id, str):
        raise TypeError("resume takes the ID of a run, such as run.id.")

    def recording(kernel: ChatKernel, store: RunStore, **keywords: Any) -> RecordedRun:
        def admit(history: History) -> None:
            if problem := why_not_own(history, name, kernel.missions[MISSION].capabilities):
                message = f"This agent cannot resume {history.run_id}: {problem}."
                raise KernelError("run_not_resumable", message)

        return resume_run(
            kernel, store, run_id, approve=approve, deny=deny, answers=answers, admit=admit, **keywords
        )

    return recording
