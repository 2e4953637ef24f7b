import asyncio
import json

import pytest

from ptclisp.kernel import CapabilityError, KernelError, MemorySink
from ptclisp.kernel.providers import Selection


def echo(request):
    return request["messages"][-1]["content"]


async def shout(request):
    await asyncio.sleep(0)
    return {"content": echo(request).upper()}


def select(**configs):
    return [Selection(alias, "workflow", config) for alias, config in configs.items()]


def test_a_request_goes_to_its_alias_or_the_default(kernel_for):
    body = '[(ask "a") (ask "b" {:model "loud"})]'
    kernel = kernel_for(
        body, models={"plain": echo, "loud": shout}, providers=select(plain={"default": True})
    )
    assert kernel.run().value == [{"content": "a", "model": "plain"}, {"content": "B", "model": "loud"}]


def test_a_missing_or_unknown_alias_never_falls_back(kernel_for):
    body = '[(ask "a") (ask "a" {:model "luod"}) (ask "a" {:model nil}) (ask "a" {:modle "loud"})]'
    result = kernel_for(body, models={"plain": echo, "loud": shout}).run()
    reasons = ["model_alias_required", "unknown_model_alias", "invalid_model_alias", "invalid_arguments"]
    assert [error["reason"] for error in result.value] == reasons
    assert "Did you mean loud? The aliases: loud, plain." in result.value[1]["details"]
    assert "Did you mean model?" in result.value[3]["message"]
    assert result.llm_usage["llm_usage"] == [] and result.usage["protocol_errors"] == 4


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"providers": select(a={"default": True}, b={"default": True})}, 'a and b each have "default"'),
        ({"providers": select(a={"max_call": 1})}, "Did you mean max_calls?"),
        ({"providers": select(a={"max_request_bytes": 1_000_001})}, "above the installed ceiling"),
        ({"providers": [Selection("a", "mission")]}, "Move it to providers.workflow"),
        ({"models": {"a": 5}}, "must be a function"),
        ({"models": {"A b": echo}}, "must match"),
        ({"models": {"a": [{"progam": "1"}]}}, "Did you mean program?"),
    ],
)
def test_a_bad_selection_is_refused(options, problem, kernel_for):
    with pytest.raises(KernelError) as refusal:
        kernel_for("nil", **{"models": {"a": echo, "b": echo}, **options})
    assert problem in refusal.value.message


def test_max_calls_binds_one_alias_under_pmap(kernel_for):
    body = '(conj (vec (pmap #(ask (str %) {:model "a"}) (range 20))) (ask "x" {:model "b"}))'
    kernel = kernel_for(body, models={"a": echo, "b": echo}, providers=select(a={"max_calls": 3}))
    for _ in range(2):  # each run has its own count
        *replies, other = kernel.run().value
        refused = [reply for reply in replies if "content" not in reply]
        assert len(refused) == 17 and other["content"] == "x"
        assert refused[0]["details"] == {
            "limit": "max_calls",
            "limit_value": 3,
            "alias": "a",
            "name": "llm-request",
        }


def test_the_shared_quota_binds_first_and_holds_no_budget(kernel_for):
    limits = {"workflow_capability_calls_per_name": 1, "llm_total_tokens": 9000}
    models = {"a": [{"tokens": {"input": 2, "output": 1}}]}
    result = kernel_for(
        '[(ask "1") (ask "2")]', models=models, providers=select(a={"max_calls": 1}), limits=limits
    ).run()
    assert result.value[1]["details"]["limit"] == "workflow_capability_calls_per_name"
    assert result.usage["llm_budget"]["total_tokens"]["remaining"] == 8997


def test_byte_limits_refuse_a_request_unsent_and_still_count_a_reply(kernel_for):
    def wordy(request):
        return {"content": "x" * 500, "tokens": {"input": 5, "output": 500, "total_cost": 0.01}}

    providers = select(a={"max_request_bytes": 100, "max_response_bytes": 400})
    result = kernel_for(
        '[(ask (apply str (range 99))) (ask "hi")]', models={"a": wordy}, providers=providers
    ).run()
    assert [error["reason"] for error in result.value] == ["invalid_request", "provider_result_limit"]
    (row,) = result.llm_usage["llm_usage"]
    assert (row["calls"], row["successful_calls"], row["usage"]["total_cost"]["microunits"]) == (1, 0, 10_000)


def test_a_host_function_may_fail_in_any_way(kernel_for):
    def flaky(request):
        if echo(request) == "busy":
            raise CapabilityError("rate_limited", retryable=True)
        return [1 / int(echo(request))]

    errors = kernel_for('(mapv ask ["busy" "0" "1"])', models={"a": flaky}).run().value
    assert [(error["reason"], error["model"]) for error in errors] == [
        ("rate_limited", "a"),
        ("exception", "a"),
        ("invalid_provider_return", "a"),
    ]


def test_no_text_of_a_reply_reaches_the_trace(kernel_for):
    keys = ("content", "model", "finish_reason", "output_limit")
    reply, trace = {**dict.fromkeys(keys, "secret"), "tokens": {"input": "secret"}}, MemorySink()
    result = kernel_for('(ask "secret")', models={"a": lambda _: reply}).run(events=trace)
    assert result.value["model"] == "a" and result.usage["llm_spend"] == {"state": "incomplete"}
    assert "secret" not in json.dumps(trace.records)


def test_a_workflow_with_no_model_is_told_how_to_get_one(kernel_for):
    with pytest.raises(KernelError, match="none is selected. Install one in the host file") as refusal:
        kernel_for('(ask "x")')
    assert refusal.value.exit_status == 4


def test_tokens_that_cannot_be_read_are_unknown_with_one_warning(kernel_for):
    reply = {"content": "ok", "tokens": {"prompt_tokens": 3, "completion_tokens": 1}}
    result = kernel_for('[(ask "x") (ask "y")]', models={"m": lambda request: reply}).run()
    assert result.usage["llm_spend"] == {"state": "incomplete"}
    (warning,) = result.warnings
    assert "from m cannot be read" in warning and "input, output" in warning
