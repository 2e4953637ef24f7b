import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptclisp.kernel import FunctionModel, KernelError
from ptclisp.kernel.providers.llm.model import Prices
from ptclisp.kernel.usage import MAX_COUNT, valid_budget

SMALL = {"llm_request_output_tokens": 100}
PRICES = {"input": 1, "output": 2}


def using(**tokens):
    return lambda request: {"content": "ok", "tokens": tokens}


def test_budgets_are_off_until_set_and_a_host_ceiling_sets_them(kernel_for):
    models = {"m": using(input=30, output=10)}
    assert kernel_for('(ask "x")', models=models).run().usage["llm_budget"] == {
        "cost": None,
        "total_tokens": None,
    }
    ledger = (
        kernel_for('(ask "x")', models=models, ceilings={"llm_total_tokens": 5000}).run().usage["llm_budget"]
    )
    amounts = {"limit": 5000, "reserved": 0, "charged": 40, "remaining": 4960, "refused": 0}
    assert ledger == {"cost": None, "total_tokens": {"state": "available", **amounts}}
    with pytest.raises(KernelError, match="above the installed ceiling"):
        kernel_for("nil", ceilings={"llm_total_tokens": 5000}, limits={"llm_total_tokens": 5001})


@pytest.mark.parametrize(
    ("limit", "ledger", "unit"),
    [("llm_total_tokens", "total_tokens", ""), ("llm_cost_microusd", "cost", "_microusd")],
)
def test_a_budget_holds_under_pmap(limit, ledger, unit, kernel_for):
    def slow(request):
        time.sleep(0.005)
        return {"tokens": {"input": 100, "output": 100}}

    models = {"m": FunctionModel(slow, {"input": 1, "output": 1})}
    result = kernel_for(
        '(pmap (fn [_] (ask "x")) (range 40))', models=models, limits={**SMALL, limit: 2000}
    ).run()
    # Each call holds 272 and uses 200, so a tenth would not fit, however the first nine overlap.
    assert sum("tokens" in reply for reply in result.value) == 9
    assert {reply.get("reason") for reply in result.value} == {None, limit}
    found = result.usage["llm_budget"][ledger]
    assert (found["state"], found["charged" + unit], found["refused"]) == ("available", 1800, 31)


def test_calls_that_only_crowd_each_other_take_turns(kernel_for):
    running, overlaps = [], []

    def model(request):
        running.append(1)
        time.sleep(0.002)
        overlaps.append(len(running))
        running.pop()
        return {"tokens": {"input": 1, "output": 1}}

    kernel = kernel_for(
        '(pmap (fn [_] (ask "x")) (range 16))', models={"m": model}, limits={**SMALL, "llm_total_tokens": 400}
    )
    assert kernel.run().usage["llm_budget"]["total_tokens"]["charged"] == 32 and overlaps == [1] * 16


def test_unknown_usage_is_charged_its_whole_reservation(kernel_for):
    limits = {**SMALL, "llm_total_tokens": 600, "llm_cost_microusd": 9000}
    result = kernel_for(
        '(mapv ask ["x" "x" "x"])', models={"m": FunctionModel(using(input=3), PRICES)}, limits=limits
    ).run()
    budget = result.usage["llm_budget"]
    assert (budget["total_tokens"]["state"], budget["total_tokens"]["charged"]) == ("incomplete", 544)
    assert (budget["cost"]["state"], budget["cost"]["charged_microusd"]) == ("incomplete", 744)
    assert result.value[2]["details"] | {"requested": 272, "remaining": 56} == result.value[2]["details"]


def test_a_provider_that_passes_its_bound_overruns_and_sums_saturate(kernel_for):
    models = {"m": using(input=MAX_COUNT, output=MAX_COUNT)}
    result = kernel_for('(mapv ask ["x" "x"])', models=models, limits={"llm_total_tokens": 9000}).run()
    ledger = result.usage["llm_budget"]["total_tokens"]
    assert (ledger["state"], ledger["charged"], ledger["remaining"], ledger["refused"]) == (
        "overrun",
        MAX_COUNT,
        0,
        1,
    )
    result = kernel_for('(mapv ask ["x" "x"])', models=models).run()
    assert (
        result.usage["llm_spend"] == {"state": "overflow"}
        and result.llm_usage["llm_usage"][0]["usage_overflow"]
    )


def test_a_model_with_no_price_is_not_called_under_a_cost_budget(kernel_for):
    result = kernel_for('(ask "x")', models={"m": pytest.fail}, limits={"llm_cost_microusd": 9000}).run()
    assert result.value["reason"] == "reservation_attestation_unavailable"


def test_a_run_that_ends_in_mid_call_leaves_a_settled_ledger(kernel_for):
    asked, release = threading.Barrier(3, timeout=20), threading.Event()
    result = kernel_for(
        '(pmap #(if (= 5 %) (fail (tool/until-two-asked {})) (ask "x")) (range 6))',
        models={"m": lambda _: str((asked.wait(), release.wait(20)))},
        capabilities={"until-two-asked": lambda: asked.wait()},
        limits={**SMALL, "llm_total_tokens": 600},
    ).run()
    release.set()
    assert valid_budget(result.usage["llm_budget"]) and result.usage["llm_spend"] == {"state": "incomplete"}
    assert result.usage["llm_budget"]["total_tokens"]["charged"] == 544


def test_a_session_has_one_budget_for_all_its_forms(kernel_for):
    kernel = kernel_for(
        "nil", models={"m": using(input=100, output=100)}, limits={**SMALL, "llm_total_tokens": 400}
    )
    with kernel.session() as session:
        assert [
            session.evaluate('(= :llm_total_tokens (:reason (main/ask "x")))').value for _ in range(2)
        ] == [False, True]


RATE = st.decimals(0, 500, places=4).map(float)
COUNT = st.integers(0, 10**6)


@settings(max_examples=100)
@given(st.builds(Prices, RATE, RATE, st.none() | RATE, st.none() | RATE), COUNT, COUNT, COUNT, COUNT)
def test_no_split_of_a_prompt_costs_more_than_its_reservation(prices, plain, created, read, output):
    tokens = {
        "input": plain + created + read,
        "cache_creation": created,
        "cache_read": read,
        "output": output,
    }
    assert prices.cost(tokens) <= prices.most_cost(tokens["input"], output)


@pytest.mark.parametrize("prices", [{"input": 1}, {"input": -1, "output": 1}, {"input": "3", "output": 1}])
def test_prices_that_would_give_a_wrong_cost_are_refused(prices):
    with pytest.raises(ValueError, match="prices"):
        FunctionModel(using(input=1, output=1), prices)


def test_calls_still_waiting_when_a_run_fails_are_not_refusals(kernel_for):
    asked, over = threading.Semaphore(0), threading.Event()

    def model(request):
        asked.release()
        return str(over.wait(60))

    def until_asked():
        asked.acquire(timeout=20)
        time.sleep(0.02)  # makes it likely that the others are waiting; the outcome is the same if not

    kernel = kernel_for(
        '(pmap #(if (= 3 %) (fail (tool/until-asked {})) (ask "x")) (range 4))',
        models={"m": model},
        capabilities=[until_asked],
        limits={**SMALL, "llm_total_tokens": 400},
    )
    ledgers = [kernel.run().usage["llm_budget"]["total_tokens"] for _ in range(5)]
    over.set()
    assert [(ledger["state"], ledger["refused"]) for ledger in ledgers] == [("incomplete", 0)] * 5
