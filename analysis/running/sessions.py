"""Recording a Kernel's session into a store, and resuming one."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self

from ptclisp.engine import State

from ...kernel import Evaluation, Kernel, PendingCall, Sink
from ...kernel.recording.interrupts import holding_signals
from ...kernel.recording.sinks import both
from ..store.labels import label_document
from .journal.recorder import Recorder
from .recording import checked_labels, checked_notes, checked_run_id, publish
from .stores import RunStore

# After one of these, a session with a journal can go on only by being resumed.
_STOPPING = ("approval_required", "cancelled", "resume_diverged")


class StoredSession:
    """A `KernelSession`, in `session`, whose evidence is sealed when it is closed.

    If it has a journal, a form that waits, is cancelled or is interrupted closes it. `last` is the latest
    evaluation. `held` has whatever must be let go of at the end.
    """

    def __init__(
        self,
        kernel: Kernel,
        store: RunStore,
        run_id: str,
        recorder: Recorder | None,
        held: ExitStack,
        *,
        mission: str | None,
        data: Mapping[str, Any],
        state: State | None,
        events: Sink | None = None,
        inspection: Sink | None = None,
        profile: Mapping[str, str] | None = None,
        labels: Mapping[str, str] = {},
    ) -> None:
        self.store = store
        self.run_id = run_id
        self.resumed_from: str | None = None
        self.last: Evaluation | None = None
        self.is_closed = False
        self._recorder = recorder
        self._reserved = held.enter_context(store.reserve(run_id, kernel.private))
        if labels and (document := label_document(kernel.application.labels, labels)):
            store.keep_labels(run_id, document)
        self.session = kernel.session(
            mission,
            events=both(self._reserved.events, kernel.events if events is None else events),
            inspection=both(self._reserved.records, kernel.inspection if inspection is None else inspection),
            run_id=run_id,
            profile=profile,
            state=state,
            data=data,
            journal=recorder,
            labels=labels,
        )
        self._held = held.pop_all()

    @property
    def state(self) -> State:
        return self.session.state

    @property
    def pending(self) -> Sequence[PendingCall]:
        return self.last.pending if self.last else ()

    def evaluate(self, source: str, name: str = "<repl>") -> Evaluation:
        try:
            self.last = self.session.evaluate(source, name)
        except (KeyboardInterrupt, SystemExit):
            if self._recorder:
                self.close("interrupted")
            raise
        error = self.last.error
        if self._recorder and error and error.reason in _STOPPING:
            self.close(error.reason)
        return self.last

    def close(self, reason: str | None = None) -> None:
        """End the trace, as an error if there is a `reason`. Raises KernelError if evidence was lost."""
        if self.is_closed:
            return
        self.is_closed = True
        with holding_signals(), self._held:
            try:
                self.session.close(reason)
            finally:
                failures = publish(self._reserved, self._recorder, self.session.fault_reason or reason)
        if failures:
            raise failures[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(None if kind is None else "interrupted" if kind is KeyboardInterrupt else "aborted")


def record_session(
    kernel: Kernel,
    store: RunStore,
    mission: str | None = None,
    *,
    data: Mapping[str, Any] = {},
    state: State | None = None,
    notes: Mapping[str, Any] = {},
    labels: Mapping[str, str] = {},
    run_id: str | None = None,
    events: Sink | None = None,
    inspection: Sink | None = None,
) -> StoredSession:
    """As `Kernel.session`, recorded in the store as `record_run` records a run."""
    run_id = checked_run_id(run_id)
    facts = {"notes": checked_notes(notes), "labels": checked_labels(labels), "session": {"mission": mission}}
    with ExitStack() as held:
        recorder = Recorder(kernel, held.enter_context(store.new_journal(run_id)), run_id, facts)
        return StoredSession(
            kernel,
            store,
            run_id,
            recorder,
            held,
            mission=mission,
            data=data,
            state=state,
            events=events,
            inspection=inspection,
            labels=labels,
        )


def resume_session(
    kernel: Kernel,
    store: RunStore,
    run: str,
    *,
    approve: Iterable[str] = (),
    deny: Mapping[str, str] = {},
    answers: Mapping[str, Any] = {},
    state: State | None = None,
    run_id: str | None = None,
    events: Sink | None = None,
    inspection: Sink | None = None,
) -> StoredSession:
    """As `resume_run`. Each form is evaluated again, and `last` tells what became of the one that stopped.

    The journal does not keep `state`, so give the one that the first session began with.
    """
    from .journal.decisions import Decisions
    from .journal.resumption import Resumption

    run_id = checked_run_id(run_id)
    with ExitStack() as held:
        log, history = held.enter_context(store.claimed(run))
        history.require_kind(is_session=True)
        resumption = Resumption(kernel, log, run_id, history, Decisions(approve, deny, answers))
        session = StoredSession(
            kernel,
            store,
            run_id,
            resumption,
            held,
            mission=history.header["session"]["mission"],
            data=history.input,
            state=state,
            events=events,
            inspection=inspection,
            labels=history.labels,
        )
    session.resumed_from = resumption.resumed_from
    with ExitStack() as undo:
        undo.enter_context(session)
        for form in history.forms:
            if not session.is_closed:
                session.evaluate(form.source, form.name)
        undo.pop_all()
    return session
