"""What an agent gives back."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple

from typing_extensions import TypeVar

from ptclisp.convert import to_json

from ..analysis.running.recorded import RecordedRun, ReplayReport
from ..kernel import KernelError, PendingCall
from .history import ChatEnding
from .output import TypedOutput

if TYPE_CHECKING:
    from ..analysis import Evidence
    from ..analysis.reports.costs import Cost

Output = TypeVar("Output", default=Any)


class UnfinishedRun(NamedTuple):
    """A run that waits for a decision, or was cut off. Give its `id` to `resume`."""

    id: str
    status: str
    pending: Sequence[PendingCall]
    task: str
    labels: Mapping[str, str]
    started: str


class AgentRun(Generic[Output]):
    """How a run stopped. `recorded` is the run as `ptclisp.analysis` gives it."""

    def __init__(self, recorded: RecordedRun, ending: ChatEnding | None, output: TypedOutput | None) -> None:
        self.recorded = recorded
        self.id: str = recorded.run_id
        self.status: Literal["done", "waiting", "failed"] = recorded.status
        self.pending: Sequence[PendingCall] = list(recorded.pending)
        self.error: KernelError | None = recorded.errors[0] if self.status == "failed" else None
        self._ending = ending
        self._output = output

    @cached_property
    def output(self) -> Output:
        """The answer. Raises the error of a run that failed or waits."""
        value = self.recorded.value
        if self._output is None:
            return value
        if self._ending:  # the result is JSON, in which a decimal is only the nearest float
            value = to_json(self._ending.answer, keep_decimals=True)
        return self._output.build(value)

    @property
    def cost(self) -> Decimal | None:
        """Dollars, with those of the runs that this one resumed. None if a reply's cost is unknown."""
        microunits = self._spent.microusd.value
        return None if microunits is None else Decimal(f"{microunits}E-6")

    @property
    def tokens(self) -> int | None:
        """In and out together, counted as `cost` is."""
        tokens_in = self._spent.input_tokens.value
        tokens_out = self._spent.output_tokens.value
        return None if tokens_in is None or tokens_out is None else tokens_in + tokens_out

    @cached_property
    def history(self) -> dict[str, Any]:
        """The conversation and its definitions as JSON data, for the `history=` of a later run."""
        if self.status == "waiting":
            message = f"{self.id} waits for a decision. Resume it, and carry on from the run that that gives."
            raise KernelError("invalid_arguments", message)
        if self._ending is None:
            raise self.recorded.errors[0]
        return self._ending.as_history()

    @cached_property
    def evidence(self) -> "Evidence":
        """The run's trace and private records."""
        return self.recorded.evidence()

    def __repr__(self) -> str:
        return f"<AgentRun {self.id} {self.status}>"

    @cached_property
    def _spent(self) -> "Cost":
        from ..analysis.reports.costs import result_cost

        return result_cost(self.recorded.model_calls)


class AgentReplay(AgentRun[Output]):
    """A recorded run, run again."""

    @property
    def report(self) -> ReplayReport:
        assert self.recorded.replay is not None
        return self.recorded.replay

    @property
    def same(self) -> bool:
        """Whether it ended as the recorded run did."""
        return self.report.same

    def check(self) -> None:
        """For a test: raises AssertionError, with the difference, unless it is the `same`."""
        __tracebackhide__ = True  # pytest then shows the test's line, and not this one
        if not self.same:
            raise AssertionError(f"{self.report.summary}\n{self.report.difference}".rstrip())
