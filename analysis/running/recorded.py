"""What recording a run gives back."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ...kernel import KernelError, PendingCall, RunResult
from .stores import RunStore

if TYPE_CHECKING:
    from ..evidence import Evidence


class ReplayReport(NamedTuple):
    """How a replay compares with the run `of`. `unanswered` counts calls that were neither made nor found.

    `difference` holds values that the runs computed, and `summary` none.
    """

    of: str
    same: bool
    summary: str
    difference: str = ""
    unanswered: int = 0


class RecordedRun(NamedTuple):
    """A run that started.

    `errors` holds a replay's divergence, the run's own failure and those of keeping its evidence, in that
    order. `result` is the Kernel's, so a value outlives a file that could not be written. `model_calls`
    covers the whole chain, and is what `result.model_calls` would be had the run never stopped.
    """

    result: RunResult
    errors: list[KernelError]
    store: RunStore
    paths: dict[str, Path]
    model_calls: list[dict[str, Any]]
    resumed_from: str | None = None
    replay: ReplayReport | None = None
    interrupt: BaseException | None = None

    @property
    def run_id(self) -> str:
        return self.result.run_id

    @property
    def status(self) -> Literal["done", "waiting", "failed"]:
        if not self.errors:
            return "done"
        return "waiting" if self.pending and len(self.errors) == 1 else "failed"

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def pending(self) -> Sequence[PendingCall]:
        return self.result.pending

    @property
    def value(self) -> Any:
        """The workflow's value. Raises the first error, if there is one."""
        if self.errors:
            raise self.errors[0]
        return self.result.value

    def evidence(self) -> "Evidence":
        """This run's trace and private records. A continuation's hold the calls of the whole chain."""
        return self.store.evidence(self.run_id)

    def __repr__(self) -> str:
        return f"<RecordedRun {self.run_id} {self.status}>"
