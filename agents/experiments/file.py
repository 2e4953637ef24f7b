"""An experiment's own file: `ROOT/experiments/NAME.jsonl`, a plan and then a line for each step."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import Field, TypeAdapter, ValidationError

from ...analysis.store.files import StrPath
from ...analysis.store.publication.layout import EXPERIMENTS
from ...kernel.errors import KernelError
from .records import (
    KIND,
    VERSION,
    ExperimentPlan,
    LaterRecord,
    Sitting,
    Trial,
    TrialKey,
    TrialStart,
    VoidTrial,
)

SUFFIX = ".jsonl"

_PLAN = TypeAdapter(ExperimentPlan)
_LATER: TypeAdapter[LaterRecord] = TypeAdapter(Annotated[LaterRecord, Field(discriminator="type")])


class ExperimentState:
    """What the records so far come to. `under_way` has the runs that began for each trial with no end."""

    def __init__(self, plan: ExperimentPlan) -> None:
        self.plan = plan
        self.repeat = 1
        self.budget_microusd: int | None = None
        self.spent_microusd = 0
        self.trials: dict[TrialKey, Trial] = {}
        self.under_way: dict[TrialKey, list[TrialStart]] = {}

    @property
    def planned(self) -> int:
        return len(self.plan.arms) * len(self.plan.cases) * self.repeat

    @property
    def is_finished(self) -> bool:
        return len(self.trials) >= self.planned

    def add(self, record: LaterRecord) -> None:
        match record:
            case Sitting():
                self.repeat = record.repeat
                self.budget_microusd = record.budget_microusd
            case TrialStart():
                self.under_way.setdefault(record.key, []).append(record)
            case Trial() | VoidTrial():
                self.under_way.pop(record.key, None)
                self.spent_microusd += record.charged_microusd
        if isinstance(record, Trial):
            self.trials[record.key] = record


class ExperimentLog:
    """The file, held by the one process that may add to it."""

    def __init__(self, file: BinaryIO, state: ExperimentState) -> None:
        self._file = file
        self.state = state

    def add(self, record: LaterRecord) -> None:
        _append(self._file, _LATER.dump_json(record))
        self.state.add(record)


def experiment_files(root: StrPath) -> list[Path]:
    """Those of a store such as `.ptc`, the one last added to first."""
    paths = Path(root, EXPERIMENTS).glob(f"*{SUFFIX}")
    return sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True)


def read_state(path: Path) -> ExperimentState:
    try:
        return _state_of(path, path.read_bytes())
    except OSError as error:
        raise KernelError("file_not_found", f"{path} cannot be read: {error.strerror}.") from None


@contextmanager
def held(path: Path, plan: ExperimentPlan) -> Iterator[ExperimentLog]:
    """Open the file, or begin it with `plan`. The system takes the lock back if the process dies."""
    import fcntl  # POSIX alone has it

    with ExitStack() as stack:
        try:
            file = stack.enter_context(open(path, "a+b", opener=_private))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = f"the experiment {path.stem} is being run elsewhere. Wait for that to end."
            raise KernelError("run_busy", message) from None
        except OSError as error:
            raise KernelError("invalid_destination", f"{path} cannot be written: {error.strerror}.") from None
        file.seek(0)
        content = file.read()
        whole = content[: content.rfind(b"\n") + 1]
        state = _state_of(path, whole) if whole else ExperimentState(plan)
        file.truncate(len(whole))  # or the next record would run into one that a crash tore
        if not whole:
            _append(file, _PLAN.dump_json(plan))
        yield ExperimentLog(file, state)


def _private(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOFOLLOW, 0o600)


def _append(file: BinaryIO, record: bytes) -> None:
    file.write(record + b"\n")
    file.flush()


def _state_of(path: Path, content: bytes) -> ExperimentState:
    *lines, _torn = content.split(b"\n")
    try:
        state = ExperimentState(_PLAN.validate_json(lines[0]))
    except (IndexError, ValidationError):
        raise KernelError("experiment_invalid", f"{path} is not version {VERSION} of {KIND}.") from None
    for number, line in enumerate(lines[1:], 2):
        try:
            state.add(_LATER.validate_json(line))
        except ValidationError:
            message = f"{path}:{number}: this record is damaged. Delete the line, and its trial is run again."
            raise KernelError("experiment_invalid", message) from None
    return state
