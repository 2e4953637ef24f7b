"""How long a reply may be, and how much of it may be thinking."""

import json

import pytest

EFFORTS = ["minimal", "low", "medium", "high"]


@pytest.mark.parametrize("cap", [None, 1_025, 4_096, 11_000, 17_000])
def test_more_effort_never_gets_less_thinking(cap, server, live, run_with):
    for effort in EFFORTS:
        params = {"reasoning_effort": effort} | ({"max_tokens": cap} if cap else {})
        assert run_with('(ask "x")', live("anthropic", "claude-haiku-4-5", params=params)).value["content"]
    budgets = [seen.body["thinking"]["budget_tokens"] for seen in server.seen]
    assert budgets == sorted(budgets)
    assert cap or budgets == [1_024, 2_048, 10_000, 16_384]


def test_a_cap_with_no_room_for_thinking_goes_without(server, live, run_with):
    params = {"reasoning_effort": "high", "max_tokens": 500}
    assert run_with('(ask "x")', live("anthropic", "claude-haiku-4-5", params=params)).value["content"]
    assert "thinking" not in server.seen[0].body


@pytest.mark.parametrize(
    ("model", "params", "limits", "sent"),
    [
        ("claude-haiku-4-5", {}, {}, 4_096),
        ("claude-haiku-4-5", {"reasoning_effort": "none"}, {}, 4_096),
        ("claude-haiku-4-5", {"max_tokens": 16_000}, {}, 16_000),
        ("claude-haiku-4-5", {"reasoning_effort": "high"}, {}, 32_000),
        ("claude-haiku-5-5", {}, {}, 32_000),  # it thinks unasked
        ("claude-haiku-5-5", {}, {"llm_request_output_tokens": 4_096}, 4_096),
        ("claude-haiku-5-5", {}, {"llm_total_tokens": 10_000}, 8_000),
    ],
)
def test_the_default_cap_gives_way_to_the_models_needs(model, params, limits, sent, server, live, run_with):
    run_with('(ask "x")', live("anthropic", model, params=params), limits=limits)
    assert server.seen[0].body["max_tokens"] == sent


def test_the_hosts_ceiling_holds_and_a_lowered_max_tokens_is_told(server, live, project, ptc):
    directory = project('(ask "x")', live("anthropic", params={"max_tokens": 16_000}))
    host = json.loads((directory / "ptc-host.json").read_text())
    (directory / "ptc-host.json").write_text(
        json.dumps({**host, "limits": {"llm_request_output_tokens": 9000}})
    )
    done = ptc("run", directory)
    assert server.seen[0].body["max_tokens"] == 9000
    assert "max_tokens of m is 16000" in done.err


@pytest.mark.parametrize(
    ("provider", "model"), [("anthropic", "claude-haiku-4-5"), ("openai", "gpt-5.6-luna")]
)
def test_doctor_sends_a_request_that_a_thinking_model_accepts(provider, model, server, live, project, ptc):
    directory = project("nil", live(provider, model, params={"reasoning_effort": "high"}))
    assert ptc("doctor", directory, "--connect").status == 0
    assert server.seen[0].body.keys() & {"thinking", "reasoning"}


@pytest.mark.parametrize("effort", ["none", "high"])
def test_a_compatible_server_is_sent_the_effort_whatever_the_models_name(effort, server, live, run_with):
    run_with('(ask "x")', live("openai-compat", params={"reasoning_effort": effort}))
    assert server.seen[0].body["reasoning_effort"] == effort


@pytest.mark.parametrize("model", ["deepseek-v4-pro", "deepseek-flash"])
def test_deepseek_has_room_to_think_unasked_and_answers_a_schema(model, server, live, run_with):
    server.replies.append({"thought": "Count.", "text": '{"n": 3}'})
    schema = '{"type" "object" "properties" {"n" {"type" "integer"}} "required" ["n"]}'
    reply = run_with(f'(ask "x" {{:schema {schema}}})', live("openai-compat", model)).value
    assert reply.get("structured_output") == {"n": 3}, reply
    assert server.seen[0].body["max_tokens"] == 32_000
