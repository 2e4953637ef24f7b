"""Selectors and Pydantic AI models in `Kernel(models=...)`."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from live_models import KEY

from ptclisp.kernel import KernelError

SELECTOR = "anthropic:claude-haiku-4-5"


@pytest.fixture
def anthropic_here(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


@pytest.fixture
def claude(server):
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(api_key=KEY, base_url=server.url)
    return lambda name="claude-haiku-4-5", **settings: AnthropicModel(
        name, provider=provider, settings=settings
    )


def test_a_selector_takes_the_usual_key_and_strikes_it(server, anthropic_here, kernel_for):
    server.replies.append({"text": f"Your key is {KEY}."})
    result = kernel_for('(ask "x")', models={"m": SELECTOR}).run()
    assert result.value["content"] == "Your key is [redacted]."
    assert KEY in str(server.seen[0].headers)
    assert result.llm_usage["llm_usage_by_model"][0]["resolved_model"] == SELECTOR
    assert result.usage["llm_spend"]["state"] == "available"


def test_a_missing_key_names_its_variable(anthropic_here, kernel_for, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(KernelError, match="ANTHROPIC_API_KEY is not set"):
        kernel_for('(ask "x")', models={"m": SELECTOR}).run()


def test_a_compatible_server_gets_no_key(server, kernel_for, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    kernel = kernel_for('(ask "x")', models={"m": f"openai-compat:{server.url}/v1|local"})
    assert kernel.run().value["content"] == "ok" and KEY not in str(server.seen)


def test_a_slip_in_a_selector_is_refused_at_once(kernel_for):
    with pytest.raises(KernelError, match="The model m is refused.*Did you mean anthropic?"):
        kernel_for("nil", models={"m": "antropic:claude"})


def test_a_selector_is_not_given_private_input(anthropic_here, kernel_for):
    with pytest.raises(KernelError, match="holds private data"):
        kernel_for("nil", models={"m": SELECTOR}, private_input=True)


def test_a_pydantic_ai_model_keeps_its_settings_and_its_key(server, claude, kernel_for):
    server.replies += [{"status": 529}, {"text": KEY, "thought": "Hm."}]
    reply = kernel_for('(ask "x")', models={"m": claude(max_tokens=9000, thinking="low")}).run().value
    assert (reply["content"], reply["reasoning"]) == ("[redacted]", "Hm.")
    assert reply["tokens"]["total_cost"]["microunits"] == 135
    sent = server.seen[1].body
    assert (sent["max_tokens"], sent["thinking"]["budget_tokens"], len(server.seen)) == (9000, 2048, 2)


def test_one_pydantic_ai_model_serves_many_runs_at_once(server, claude, kernel_for):
    kernel = kernel_for('(get (ask "x") "content")', models={"m": claude()})
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: kernel.run().value, range(12))) == ["ok"] * 12
    assert len(server.seen) == 12


def test_a_pydantic_ai_model_runs_on_the_hosts_loop(server, kernel_for):
    from pydantic_ai.messages import ModelResponse, TextPart
    from pydantic_ai.models.function import FunctionModel

    async def main():
        loop = asyncio.get_running_loop()

        async def answer(messages, info):
            return ModelResponse([TextPart(json.dumps(asyncio.get_running_loop() is loop))])

        kernel = kernel_for('(get (ask "x") "content")', models={"m": FunctionModel(answer)})
        return await asyncio.to_thread(kernel.run, loop=loop)

    assert asyncio.run(main()).value == "true"


def test_pydantic_ais_own_fallbacks_work(server, claude, kernel_for):
    from pydantic_ai.models.fallback import FallbackModel

    server.replies += [{"status": 404}, {"text": "Once", "cut": True}, {"status": 401}, {"status": 401}]
    kernel = kernel_for('[(ask "x") (ask "y")]', models={"m": FallbackModel(claude(), claude())})
    answered, failed = kernel.run().value
    assert (answered["content"], failed["reason"]) == ("Once", "authentication_failed")


def test_a_pydantic_ai_model_is_named_in_the_usage_beside_a_selector(anthropic_here, claude, kernel_for):
    models = {"object": claude("claude-sonnet-4-6"), "text": SELECTOR}
    usage = (
        kernel_for('[(ask "x" {:model "object"}) (ask "y" {:model "text"})]', models=models).run().llm_usage
    )
    assert [row["resolved_model"] for row in usage["llm_usage_by_model"]] == [
        SELECTOR,
        "anthropic:claude-sonnet-4-6",
    ]
    assert usage["unattributed_model_calls"] == 0


@pytest.mark.parametrize("name", ["/home/ann/model.gguf", "arn:aws:bedrock:eu-west-1:1234:model", "m" * 300])
def test_a_name_that_tells_of_the_host_stays_out_of_the_trace(name, claude, kernel_for):
    result = kernel_for('(ask "x")', models={"m": claude(name)}).run()
    assert result.value["content"] == "ok"
    assert result.llm_usage["unattributed_model_calls"] == 1


def test_each_fallback_has_its_own_price_and_its_key_struck(server, claude, kernel_for):
    from pydantic_ai.models.fallback import FallbackModel
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(api_key="google-key-1234", base_url=server.url)
    gemini = GoogleModel("gemini-3.5-flash-lite", provider=provider)
    model = FallbackModel(gemini, claude("claude-sonnet-4-6"), claude())
    server.replies += [{"status": 404}, {"status": 404}, {"text": f"{KEY} google-key-1234"}]
    kernel = kernel_for('(ask "x")', models={"m": model}, limits={"llm_cost_microusd": 1_000_000})
    reply = kernel.run().value
    assert reply["content"] == "[redacted] [redacted]"
    assert reply["tokens"]["total_cost"]["microunits"] == 135  # Haiku's price
