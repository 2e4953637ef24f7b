"""How a project's run begins: afresh, as a continuation or as a replay, each with its Kernel and journal."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

from ...kernel import Kernel, KernelError, Project
from ..store.files import StrPath
from .assembly import (
    Input,
    load_application,
    load_kernel,
)
from .journal.decisions import Decisions
from .journal.recorder import Recorder
from .journal.store import JournalLog
from .project_notes import Changes
from .project_store import ProjectStore
from .recording import Live, checked_labels


class ProjectPlan(NamedTuple):
    kernel: Kernel
    input: Mapping[str, Any] | None
    recorder: Recorder | None
    is_resumable: bool


class ProjectPlanner:
    """The three ways to begin. `held` takes the journal, for as long as the run lasts."""

    def __init__(
        self,
        project: Project,
        store: ProjectStore,
        run_id: str,
        held: ExitStack,
        changes: Changes,
        labels: dict[str, str],
        host: Mapping[str, Any],
    ) -> None:
        self._project = project
        self._store = store
        self._run_id = run_id
        self._held = held
        self._changes = changes
        self._host = host
        self.labels = labels
        self.warnings: dict[str, str] = {}

    def afresh(self, input: Input | None, private_input: Input | None) -> ProjectPlan:
        kernel = self._kernel(input, private_input)
        kernel.check_input()
        log = self._new_journal() if self._store.keeps_journal or _may_wait(kernel) else None
        facts = {"notes": self._notes(), "labels": self.labels}
        return ProjectPlan(kernel, None, log and Recorder(kernel, log, self._run_id, facts), log is not None)

    def resume(self, run: str, decisions: Decisions) -> ProjectPlan:
        from .journal.resumption import Resumption

        log, history = self._held.enter_context(self._store.claimed(run))
        history.require_kind(is_session=False)
        self.labels = checked_labels(history.labels | self.labels)
        self._changes = self._changes.over(history.header.get("notes", {}), self._project)
        kernel = self._kernel(None, {} if history.header.get("private_input") else None)
        resumption = Resumption(kernel, log, self._run_id, history, decisions)
        return ProjectPlan(kernel, history.input, resumption, is_resumable=True)

    def replay(
        self, run: StrPath, replay_dir: StrPath | None, live: Live | None, writes: bool
    ) -> ProjectPlan:
        from .replay.artifacts import find_history
        from .replay.playback import Playback
        from .replay.stand_ins import recorded_kernel

        history = find_history(run, self._store, self._store.root, replay_dir)
        if live:  # what a live provider is sent must be data that it accepts
            kernel = self._kernel(None, {} if history.header.get("private_input", history.private) else None)
        else:
            kernel = recorded_kernel(load_application(self._project, **self._changes._asdict()), history)
        log = self._new_journal() if self._store.keeps_journal or (writes and _may_wait(kernel)) else None
        # A replay's journal takes over these notes, and it began with changes of its own.
        history.header["notes"] = history.header.get("notes", {}) | self._notes()
        playback = Playback(kernel, log or JournalLog(), self._run_id, history, live, writes)
        return ProjectPlan(playback.kernel, history.input, playback, writes and log is not None)

    def _notes(self) -> dict[str, Any]:
        return self._changes.as_notes(self._project, {**self._host, **self._store.destinations._asdict()})

    def _kernel(self, input: Input | None, private_input: Input | None) -> Kernel:
        return load_kernel(
            self._project, input=input, private_input=private_input, **self._changes._asdict(), **self._host
        )

    def _new_journal(self) -> JournalLog | None:
        try:
            return self._held.enter_context(self._store.new_journal(self._run_id))
        except KernelError as error:
            if not self._store.is_beside_a_manifest:
                raise
            self.warnings["replay_unavailable"] = f"this run cannot be replayed or resumed: {error.message}"
            return None


def _may_wait(kernel: Kernel) -> bool:
    """Without a journal, a run that waits could never go on."""
    if any(each.factory.asks_approval(each.installation.settings) for each in kernel.providers):
        return True
    environments = (kernel.workflow, *kernel.missions.values())
    return any(each.approval for environment in environments for each in environment.capabilities.values())
