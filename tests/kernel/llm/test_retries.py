"""Retries and fallbacks of llm/request."""

import asyncio

import pytest
from live_models import every_provider, stops

from ptclisp.kernel import CapabilityError


@pytest.fixture
def waits(monkeypatch):
    """The seconds that attempts were told to wait, in place of the waits."""
    asked = []
    sleep = asyncio.sleep

    def skipped(seconds, *more):
        if seconds:
            asked.append(seconds)
        return sleep(0, *more)

    monkeypatch.setattr(asyncio, "sleep", skipped)
    return asked


@every_provider
def test_rejected_attempts_are_in_the_trace_and_cost_nothing(provider, server, live, run_with):
    server.replies += [{"status": status} for status in (429, 529, 503, 500)]
    installation = live(provider, prices={"input": 1, "output": 1})
    done = run_with('(ask "x")', installation, limits={"llm_cost_microusd": 5000})
    assert done.value["content"] == "ok"
    assert [stop["status"] for stop in stops(done)] == ["error"] * 4 + ["ok"]
    ledger = done.result.usage["llm_budget"]["cost"]
    assert (ledger["state"], ledger["charged_microusd"]) == ("available", 107)
    assert done.result.usage["llm_spend"]["state"] == "available"
    assert all(seen.body == server.seen[0].body for seen in server.seen)


def test_the_wait_doubles_until_the_retries_run_out(server, live, run_with, waits):
    server.replies += [{"status": 429, "headers": {}}] * 6
    error = run_with('(ask "x")', live("anthropic")).value
    assert (error["reason"], error["retryable?"], len(server.seen)) == ("rate_limited", True, 5)
    assert all(0.75 * most <= wait <= most for wait, most in zip(waits, (0.5, 1, 2, 4), strict=True))


def test_retry_after_decides_the_wait_and_is_no_part_of_the_requests_time(server, live, run_with, waits):
    server.replies.append({"status": 429, "headers": {"retry-after": "20"}})
    limits = {"llm_request_timeout_ms": 10_000, "workflow_timeout_ms": 200_000}
    assert run_with('(ask "x")', live("openai"), limits=limits).value["content"] == "ok"
    assert waits == [20]


@pytest.mark.parametrize(("seconds", "limits"), [(60, {"workflow_timeout_ms": 30_000}), (3600, {})])
def test_a_wait_that_is_too_long_is_not_begun(seconds, limits, server, live, run_with, waits):
    server.replies.append({"status": 429, "headers": {"retry-after": str(seconds)}})
    error = run_with('(ask "x")', live("openai"), limits=limits).value
    assert (error["reason"], error["retry_after_ms"], waits) == ("rate_limited", seconds * 1000, [])


def test_a_provider_can_say_not_to_retry(server, live, run_with):
    server.replies.append({"status": 500, "headers": {"x-should-retry": "false"}})
    assert run_with('(ask "x")', live("anthropic")).value["retryable?"] is False


@pytest.mark.parametrize("reply", [{"drop": True}, {"status": 504}, {"edit": lambda d: d.update(choices=[])}])
def test_an_attempt_that_may_have_been_served_is_not_counted_as_free(reply, server, live, run_with, waits):
    server.replies.append(reply)
    done = run_with('(ask "x")', live("openai-compat"))
    assert done.value["content"] == "ok" and done.result.usage["llm_spend"] == {"state": "incomplete"}


def test_the_bare_capability_makes_one_attempt(server, live, run_with):
    server.replies.append({"status": 429})
    error = run_with('(tool/llm-request {:messages [{:role "user" :content "x"}]})', live("openai")).value
    assert error["retry"] == {"attempt": 2, "wait_ms": 1} and len(server.seen) == 1


@pytest.mark.parametrize(
    ("failure", "answered"),
    [
        (CapabilityError("payment_required"), True),
        (CapabilityError("context_exceeded"), True),
        (CapabilityError("invalid_request"), False),
        (ValueError("a bug of the host's"), False),
    ],
)
def test_a_fallback_is_asked_for_the_providers_faults_alone(failure, answered, kernel_for):
    def failing(request):
        raise failure

    models = {"main": failing, "spare": ["Here."]}
    reply = kernel_for('(ask "x" {:model "main" :fallback "spare"})', models=models).run().value
    assert reply["model"] == ("spare" if answered else "main")


def test_a_fallback_is_asked_once_and_is_checked_before_it_is_needed(kernel_for):
    models = {"main": [{"error": "unavailable"}], "spare": [{"error": "denied"}, "unused"]}
    body = '[(ask "x" {:model "main" :fallback "spair"}) (ask "x" {"model" "main" "fallback" "spare"})]'
    slip, failed = kernel_for(body, models=models).run().value
    assert "Did you mean spare?" in slip["details"]
    assert (failed["model"], failed["reason"]) == ("spare", "denied")
