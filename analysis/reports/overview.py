"""A run at a glance: how it ended, and what it took. Only its first and last events are read."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.codec import encode

from ...kernel.recording.vocabulary import failure_name
from ..queries.pages import Json
from ..store.labels import RunLabels
from ..store.traces.capture import Trace
from ..store.traces.events import RunSummary
from ..store.traces.queries import ends, run_item
from .chains import WAITING, joined, status_of
from .costs import Amount, Cost, run_cost

if TYPE_CHECKING:
    from ..evidence import Evidence

# Beside a failure's name these reasons add nothing, and would read as a second name.
_BROAD_REASONS = ("runtime_limit_exceeded", "llm_provider_failed")


class Ending(NamedTuple):
    """Why a run failed: the `name` that `ptc run` gave, and the other `facts` of its `run-stopped`."""

    name: str | None
    facts: Json

    @property
    def cause(self) -> str:
        """The name, then the words that tell failures of that name apart."""
        words = [self.name, *map(self.facts.get, ("reason", "failure_kind", "limit"))]
        return " ".join(dict.fromkeys(word for word in words if type(word) is str))


def read_ending(stopped: Mapping[str, Any]) -> Ending:
    """From the data of a `run-stopped` event, in which any value may stand under any key."""
    name = failure_name(stopped)
    hidden = {"outcome", "usage", "result_hash", "failure_code"}
    if stopped.get("reason") in (name, *_BROAD_REASONS):
        hidden.add("reason")
    if name is not None and type(name) is not str:
        name = encode(name).decode()
    return Ending(name, {key: value for key, value in stopped.items() if key not in hidden})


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

    A run that waits has that as its status. A continuation has a `chain`, which ends with itself, and its
    time, model calls and cost are those of the whole chain.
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
        item = item | {"status": WAITING}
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
