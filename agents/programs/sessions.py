"""Running a conversation's programs, and resuming one that waits.

Each program is a recorded session of its own, which starts from the definitions that the last one left. So
its evidence is sealed as soon as it ends, and nothing is held open while the conversation goes on.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, TypeVar

from ptclisp.engine import State, is_pause
from ptclisp.errors import LispError

from ...analysis.running.journal.decisions import Decisions
from ...analysis.running.journal.history import JournalRun
from ...analysis.running.journal.store import JournalStore
from ...analysis.running.sessions import StoredSession, record_session, resume_session
from ...analysis.running.stores import RunStore, open_store
from ...analysis.store.files import StrPath
from ...kernel import KernelError, PendingCall, cancellable
from ..chat_kernel import MISSION
from .conversations import HeldConversation, HeldConversations
from .kernel import ProgramKernel
from .questions import BEGAN_APPROVED
from .reachable import saved_for

_SOURCE_NAME = "<mission>"
_NOTHING_KEPT = "\nThis conversation keeps nothing between programs: no definition, and no *1."
_STILL_WAITING = "Nothing was run: an earlier program still waits for approval. Send this one after it."
PROGRESS_LOST = (
    "Nothing was run. This program was sent before, and the record of how far it got is lost. "
    "Its calls may have been made, so find out before you repeat any."
)
_NO_PROGRAM = 'Nothing was run: the argument "program" must be the text of a program.'


class ProgramResult(NamedTuple):
    """How one program stopped. `text` is for the model, and `run_id` is None if nothing was run.

    `exceptions` holds the first few that tools raised, by the tool's name. The model is not shown them.
    """

    text: str
    status: Literal["done", "waiting", "failed"]
    run_id: str | None = None
    pending: Sequence[PendingCall] = ()
    error: LispError | None = None
    exceptions: Sequence[tuple[str, BaseException]] = ()


class UnfinishedProgram(NamedTuple):
    """A program that waits for a decision, or was cut off. Give its `run_id` to `resume`."""

    run_id: str
    status: str
    pending: Sequence[PendingCall]
    program: str
    conversation: str | None
    started: str


class ProgramEnding(NamedTuple):
    """`pauses` are the frameworks' own exceptions for which calls wait, by the ID of the call."""

    result: ProgramResult
    pauses: Mapping[str, BaseException] = {}


_Outcome = TypeVar("_Outcome")
Work = Callable[[HeldConversation], _Outcome]


class ProgramSessions:
    """Each call brings its Kernel, since a framework may change its tools from one step to the next."""

    def __init__(self, record: StrPath | None, journal: StrPath | JournalStore | None, most: int) -> None:
        store = open_store(record, journal=journal)
        self._store = store if record is not None else RunStore(store.journals)
        self._is_durable = record is not None or journal is not None
        self._conversations = HeldConversations(most, self.release_wait)
        # The state that each waiting run began with. Only a journal that outlives the process has a copy.
        self._starts: dict[str, State | None] = {}

    async def in_turn(self, name: str | None, work: Work[_Outcome]) -> _Outcome:
        import asyncio

        with self._conversations.turn(_checked_name(name)) as turn:
            if not turn.earlier.done():
                await asyncio.wrap_future(turn.earlier)
            return await cancellable(work, turn.conversation)

    def in_turn_sync(self, name: str | None, work: Work[_Outcome]) -> _Outcome:
        with self._conversations.turn(_checked_name(name)) as turn:
            turn.earlier.result()
            return work(turn.conversation)

    def execute(
        self,
        kernel: ProgramKernel,
        conversation: HeldConversation,
        program: str,
        call_id: str | None = None,
        labels: Mapping[str, str] = {},
        is_approved: bool = False,
    ) -> ProgramEnding:
        """`call_id` names the framework's call, and `is_approved` says whether that had to be approved.

        Raises what a tool raised to end its framework's run.
        """
        if not isinstance(program, str) or not program.strip():
            return ProgramEnding(ProgramResult(_NO_PROGRAM, "failed"))
        if self._still_waits(conversation):
            return ProgramEnding(ProgramResult(_STILL_WAITING, "failed"))
        program = program.encode(errors="replace").decode()
        notes: dict[str, object] = {"program": program, "conversation": conversation.name, "call_id": call_id}
        if is_approved:
            notes[BEGAN_APPROVED] = True
        start = conversation.state
        if self._is_durable and start:
            notes["definitions"] = saved_for(program, start, kernel.saved)
        with record_session(kernel, self._store, MISSION, state=start, notes=notes, labels=labels) as session:
            session.evaluate(program, _SOURCE_NAME)
            return self._conclude(kernel, conversation, session, start)

    def resume(
        self, kernel: ProgramKernel, conversation: HeldConversation, run: JournalRun, decisions: Decisions
    ) -> ProgramEnding:
        start = self._starts.get(run.run_id) or kernel.restored(run.notes.get("definitions"))
        with resume_session(kernel, self._store, run.run_id, state=start, **decisions._asdict()) as session:
            self._starts.pop(run.run_id, None)
            if conversation.waiting == run.run_id:
                conversation.waiting = None
            if session.last is None:  # its process died before the program had begun
                session.evaluate(run.notes["program"], _SOURCE_NAME)
            return self._conclude(kernel, conversation, session, start)

    def find(self, run_id: str) -> JournalRun:
        """Raises KernelError unless it is a program's, and the last of its chain."""
        if not isinstance(run_id, str):
            raise TypeError("resume takes the ID of a run, such as result.run_id.")
        run = self._store.find(run_id)
        if "program" not in run.notes:
            raise KernelError("run_not_resumable", f"{run.run_id} is not the run of a program tool.")
        if run_id in run.chain[:-1]:
            message = f"{run_id} was resumed already, and the last run of its chain is {run.run_id}."
            raise KernelError("run_not_resumable", message)
        return run

    def unfinished(self) -> list[UnfinishedProgram]:
        return [
            UnfinishedProgram(
                run_id=run.run_id,
                status=run.status,
                pending=run.pending,
                program=run.notes["program"],
                conversation=run.notes["conversation"],
                started=run.started,
            )
            for run in self._store.unfinished()
            if "program" in run.notes  # an agent may record in the same place
        ]

    def waiting_for(self, conversation: str | None, call_id: str | None, program: str) -> JournalRun | None:
        """The latest program that waits within that call of a framework, in whatever process it began."""
        wanted = {"conversation": conversation, "call_id": call_id, "program": program}
        for run in reversed(self._store.unfinished()):
            if wanted.items() <= run.notes.items():
                return run
        return None

    def add_notes(self, run_id: str, notes: Mapping[str, object]) -> None:
        self._store.add_notes(run_id, notes)

    def close(self, name: str | None) -> None:
        self._conversations.forget(_checked_name(name))

    def release(self, run_id: str) -> None:
        """Let go of what memory holds of a run. One that is recorded can still be resumed."""
        self._starts.pop(run_id, None)
        if not self._is_durable:
            with suppress(FileNotFoundError):  # it went when its chain ended
                self._store.journals.remove(run_id)

    def release_wait(self, conversation: HeldConversation) -> None:
        """Let the conversation go on without the program that waits."""
        if conversation.waiting:
            self.release(conversation.waiting)
        conversation.waiting = None

    def _still_waits(self, conversation: HeldConversation) -> bool:
        """Another process may have resumed it."""
        if conversation.waiting is None:
            return False
        with suppress(KernelError):  # its journal has been removed
            if self._store.find(conversation.waiting).status in ("waiting", "interrupted"):
                return True
        self.release_wait(conversation)
        return False

    def _conclude(
        self,
        kernel: ProgramKernel,
        conversation: HeldConversation,
        session: StoredSession,
        start: State | None,
    ) -> ProgramEnding:
        evaluation = session.last
        assert evaluation is not None
        escapes = dict(session.session.escapes)
        stops = [exception for exception in escapes.values() if not is_pause(exception)]
        if evaluation.ok:
            conversation.state = session.state
        session.close(evaluation.error.reason if evaluation.error else None)
        if evaluation.pending and not stops:
            self._starts[session.run_id] = start
            if self._is_durable and start and session.resumed_from is None:
                # The conversation may go on in whichever process resumes it.
                self.add_notes(session.run_id, {"definitions": kernel.saved(start)})
            return ProgramEnding(_waiting(session), escapes)
        self.release(session.run_id)
        if stops:
            raise stops[0]
        text = kernel.feedback(evaluation)
        is_cut = len(text) > kernel.max_observation_chars
        if evaluation.ok and conversation.name is None and (session.state.definitions or is_cut):
            text += _NOTHING_KEPT
        result = ProgramResult(
            text,
            "done" if evaluation.ok else "failed",
            session.run_id,
            error=evaluation.error,
            exceptions=list(session.session.exceptions),
        )
        return ProgramEnding(result)


def _checked_name(name: str | None) -> str | None:
    if name is not None and (not isinstance(name, str) or not name):
        raise TypeError(f"conversation is text that names one, such as a thread's ID, not {name!r}.")
    return name


def _waiting(session: StoredSession) -> ProgramResult:
    names = ", ".join(dict.fromkeys(f"tool/{call.name}" for call in session.pending))
    text = (
        f"The program waits for a person to approve its call of {names}, and will go on from there. "
        "Do not send it again."
    )
    return ProgramResult(text, "waiting", session.run_id, list(session.pending))
