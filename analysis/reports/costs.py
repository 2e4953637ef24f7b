"""What runs cost. What a call did not report is never taken for zero: the sum is then a lower bound."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...kernel.usage import ModelCall, model_call
from ..queries.pages import Json
from ..store.traces.events import RunSummary

UNRECORDED = "(unrecorded)"


def dollars(microusd: int) -> str:
    whole, fraction = divmod(microusd, 1_000_000)
    return f"${whole:,}.{fraction:06}" if microusd else "$0"


class Amount(NamedTuple):
    """A figure of at least `known`. It is no more than that only if it is `exact`."""

    known: int
    exact: bool = True

    @property
    def value(self) -> int | None:
        return self.known if self.exact else None

    def text(self, spell: Callable[[int], str] = "{:,}".format) -> str:
        if self.exact:
            return spell(self.known)
        return f"≥ {spell(self.known)}" if self.known else "unknown"

    def at_least(self) -> "Amount":
        return Amount(self.known, False)


def added(amounts: Sequence[Amount]) -> Amount:
    return Amount(sum(amount.known for amount in amounts), all(amount.exact for amount in amounts))


class Cost(NamedTuple):
    """Of some model calls. The unpriced ones reported no cost, and the unmetered ones no tokens."""

    calls: int
    failed_calls: int
    unpriced_calls: int
    unmetered_calls: int
    input_tokens: Amount
    output_tokens: Amount
    microusd: Amount

    @property
    def text(self) -> str:
        return self.microusd.text(dollars)

    def at_least(self) -> "Cost":
        return self._replace(
            input_tokens=self.input_tokens.at_least(),
            output_tokens=self.output_tokens.at_least(),
            microusd=self.microusd.at_least(),
        )

    def as_json(self) -> Json:
        """Each `known_` figure is a lower bound. The one without that prefix is null unless it is exact."""
        return {
            "calls": self.calls,
            "failed_calls": self.failed_calls,
            "unpriced_calls": self.unpriced_calls,
            "unmetered_calls": self.unmetered_calls,
            "known_input_tokens": self.input_tokens.known,
            "known_output_tokens": self.output_tokens.known,
            "known_cost_microusd": self.microusd.known,
            "input_tokens": self.input_tokens.value,
            "output_tokens": self.output_tokens.value,
            "cost_microusd": self.microusd.value,
        }


class ModelCost(NamedTuple):
    """Calls go by `alias` if the trace does not attest their `model`, and by neither if it lacks them."""

    model: str | None
    alias: str | None
    cost: Cost

    @property
    def name(self) -> str:
        if self.model:
            return self.model
        return UNRECORDED if self.alias is None else f"(alias {self.alias})"

    def as_json(self) -> Json:
        return {"model": self.model, "alias": self.alias, **self.cost.as_json()}


class CostReport(NamedTuple):
    """`models` are dearest first. `partial_runs` may have calls that their traces do not account for.

    Those calls are the `unrecorded` row, so that the rows add up to the `total`.
    """

    models: list[ModelCost]
    unrecorded: ModelCost | None
    total: Cost
    runs: int
    partial_runs: int

    @property
    def rows(self) -> list[ModelCost]:
        return [*self.models, self.unrecorded] if self.unrecorded else self.models

    def as_json(self) -> Json:
        return {
            "models": [row.as_json() for row in self.models],
            "unrecorded": self.unrecorded.cost.as_json() if self.unrecorded else None,
            "total": self.total.as_json(),
            "runs": self.runs,
            "partial_runs": self.partial_runs,
        }


def calls_cost(calls: Sequence[ModelCall]) -> Cost:
    failed = unpriced = unmetered = 0
    tokens_in = tokens_out = microusd = 0
    for call in calls:
        if not call.ok:
            failed += 1
        if call.usage is None and not call.expected:
            continue  # it was never sent
        usage = call.usage or {}
        if "total_cost" not in usage:
            unpriced += 1
        if "input" not in usage or "output" not in usage:
            unmetered += 1
        tokens_in += usage.get("input", 0)
        tokens_out += usage.get("output", 0)
        microusd += usage.get("total_cost", 0)
    return Cost(
        calls=len(calls),
        failed_calls=failed,
        unpriced_calls=unpriced,
        unmetered_calls=unmetered,
        input_tokens=Amount(tokens_in, not unmetered),
        output_tokens=Amount(tokens_out, not unmetered),
        microusd=Amount(microusd, not unpriced),
    )


def result_cost(model_calls: Iterable[Mapping[str, Any]]) -> Cost:
    """Of a run that has just stopped, from the `model_calls` of its result."""
    routed = (model_call(data, {}) for data in model_calls)
    return calls_cost([call for call in routed if call])


def run_cost(run: RunSummary) -> Cost:
    """A run has two accounts: the events of its calls, and the `llm_spend` that it ends with.

    The second counts calls whose events were dropped too, but gives a sum only if every call reported. So
    each figure is taken from it where it has one, and is otherwise what the events add up to.
    """
    cost = calls_cost(run.total.model_calls)._replace(calls=run.llm_calls)
    if run.spend_state is None:
        return cost.at_least() if _is_partial(run) else cost
    if run.spend_state in ("incomplete", "overflow"):
        return cost.at_least()
    return cost._replace(
        input_tokens=Amount(run.input_tokens),
        output_tokens=Amount(run.output_tokens),
        microusd=cost.microusd.at_least() if run.spend_state == "unpriced" else Amount(run.microunits),
    )


def total_microusd(runs: Iterable[RunSummary]) -> Amount:
    """The sum of `run_cost(run).microusd`, without the work for runs that ended with a sum of their own."""
    settled = 0
    others = []
    for run in runs:
        if run.spend_state in ("available", "empty"):
            settled += run.microunits
        else:
            others.append(run_cost(run).microusd)
    return added([Amount(settled), *others])


def model_costs(runs: Sequence[RunSummary]) -> CostReport:
    groups: defaultdict[tuple[str | None, str | None], list[ModelCall]] = defaultdict(list)
    for run in runs:
        for call in run.total.model_calls:
            groups[call.model, None if call.model else call.alias].append(call)
    partial = sum(map(_is_partial, runs))
    models = []
    for (model, alias), calls in groups.items():
        cost = calls_cost(calls)
        # A call that is missing may have been any model's.
        models.append(ModelCost(model, alias, cost.at_least() if partial else cost))
    models.sort(key=lambda row: (-row.cost.microusd.known, row.model or row.alias))
    total = summed([run_cost(run) for run in runs])
    unrecorded = _remainder(total, summed([row.cost for row in models])) if partial else None
    return CostReport(models, unrecorded, total, len(runs), partial)


def _is_partial(run: RunSummary) -> bool:
    """Whether it dropped events, has a call with no routed stop, or may yet make more calls."""
    if run.spend_state == "empty":
        return False
    is_calling = run.duration_ms is None and run.llm_calls > 0
    return run.truncated or is_calling or run.llm_calls > len(run.total.model_calls)


def summed(costs: Sequence[Cost]) -> Cost:
    return Cost(
        calls=sum(cost.calls for cost in costs),
        failed_calls=sum(cost.failed_calls for cost in costs),
        unpriced_calls=sum(cost.unpriced_calls for cost in costs),
        unmetered_calls=sum(cost.unmetered_calls for cost in costs),
        input_tokens=added([cost.input_tokens for cost in costs]),
        output_tokens=added([cost.output_tokens for cost in costs]),
        microusd=added([cost.microusd for cost in costs]),
    )


def _remainder(total: Cost, seen: Cost) -> ModelCost:
    def left(whole: Amount, part: Amount) -> Amount:
        return Amount(max(0, whole.known - part.known), whole.exact)

    cost = Cost(
        calls=max(0, total.calls - seen.calls),
        failed_calls=0,
        unpriced_calls=0,
        unmetered_calls=0,
        input_tokens=left(total.input_tokens, seen.input_tokens),
        output_tokens=left(total.output_tokens, seen.output_tokens),
        microusd=left(total.microusd, seen.microusd),
    )
    return ModelCost(None, None, cost)
