"""A run at a glance: how it ended, and what it took. Few of its events are read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.codec import decode

from ..queries.pages import Json
from ..store.labels import RunLabels
from ..store.traces.capture import Trace
from ..store.traces.events import RunSummary
from ..store.traces.queries import ends, run_item
from .chains import WAITING, joined, status_of
from .costs import Amount, Cost, run_cost
from .endings import Ending, read_ending
from .timeline import timeline

if TYPE_CHECKING:
    from ..evidence import Evidence


class ChainLink(NamedTuple):
    """One run of a chain, with what it spent itself."""

    run_id: str
    started: str
    status: str | None
    cost: Cost

    def as_json(self) -> Json:
        return self._asdict() | {"cost": self.cost.as_json()}


class Overview(NamedTuple):
    """`item` is the run as `analysis/runs` gives it in full. Only a failed run has an `ending`.

    A run that waits has that as its status, and the wait is none of its errors. A continuation has a `chain`,
    which ends with itself, and its time, model calls and cost are those of the whole chain.
    """

    item: Json
    ending: Ending | None
    cost: Cost
    chain: Sequence[ChainLink] = ()
    labels: RunLabels = RunLabels()

    @property
    def run_id(self) -> str:
        return self.item["run_id"]

    @property
    def status(self) -> Any:
        return self.item["status"] if self.item["complete"] else "open"

    @property
    def failure(self) -> str | None:
        return self.ending.name if self.ending else None

    @property
    def capability_calls(self) -> int:
        return self.item["workflow_capability_calls"] + self.item["mission_capability_calls"]

    @property
    def totals(self) -> dict[str, Amount]:
        """The figures by which runs are compared."""
        return {
            "duration_ms": Amount(self.item["duration_ms"] or 0, self.item["complete"]),
            "evaluations": Amount(self.item["evaluations"]),
            "capability_calls": Amount(self.capability_calls),
            "llm_calls": Amount(self.item["llm_calls"]),
            "input_tokens": self.cost.input_tokens,
            "output_tokens": self.cost.output_tokens,
            "cost_microusd": self.cost.microusd,
        }

    def as_json(self) -> Json:
        """The item, with the name of its `failure`, its `cost`, its `chain` and its `plain_labels`."""
        chain = [link.as_json() for link in self.chain]
        added = {"failure": self.failure, "cost": self.cost.as_json(), "chain": chain}
        return self.item | added | {"plain_labels": self.labels._asdict()}


def overview(trace: Trace, item: Json | None = None, chain: Sequence[RunSummary] = ()) -> Overview:
    """Pass the run's `item` if it is at hand. Without its `chain`, the figures are this run's alone."""
    item = item or run_item(trace)
    ending = None
    if trace.run.waits:
        item = item | {"status": WAITING, "error_count": item["error_count"] - _cut_short(trace)}
    elif item["complete"] and item["status"] != "ok":
        _, stopped = ends(trace)
        ending = read_ending(stopped["data"])
    if len(chain) < 2:
        return Overview(item, ending, run_cost(trace.run))
    whole = joined(chain)
    item = item | {"duration_ms": whole.duration_ms, "llm_calls": whole.llm_calls}
    links = [ChainLink(run.run_id, run.started, status_of(run), run_cost(run)) for run in chain]
    return Overview(item, ending, run_cost(whole), links)


def work_overview(evidence: "Evidence", run_id: str, item: Json | None = None) -> Overview:
    """Of a run, together with those that it resumed."""
    trace = evidence.trace(run_id)
    return overview(trace, item, evidence.chains.up_to(trace.run))._replace(labels=evidence.labels(run_id))


def _cut_short(trace: Trace) -> int:
    """A trace counts among its errors the steps that its wait cut short."""
    *lines, last = trace.content.strip().split(b"\n")
    steps = timeline(decode(line) for line in [*(each for each in lines if b'"error"' in each), last])
    return sum(step.status == WAITING and step.data.get("status") == "error" for step in steps)
