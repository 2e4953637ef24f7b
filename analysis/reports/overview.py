"""A run at a glance: how it ended, and what it took. Only its first and last events are read."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ptclisp.codec import encode

from ...kernel.recording.vocabulary import failure_name
from ..queries.pages import Json
from ..store.traces.capture import Trace
from ..store.traces.queries import ends, run_item
from .costs import Amount, Cost, run_cost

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


class Overview(NamedTuple):
    """`item` is the run as `analysis/runs` gives it in full. Only a failed run has an `ending`."""

    item: Json
    ending: Ending | None
    cost: Cost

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
        """The item, with the name of its `failure` and its `cost`."""
        return self.item | {"failure": self.failure, "cost": self.cost.as_json()}


def overview(trace: Trace, item: Json | None = None) -> Overview:
    """Pass the run's `item` if it is at hand."""
    item = item or run_item(trace)
    ending = None
    if item["complete"] and item["status"] != "ok":
        _, stopped = ends(trace)
        ending = read_ending(stopped["data"])
    return Overview(item, ending, run_cost(trace.run))
