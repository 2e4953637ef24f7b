"""An agent on each hosted provider. It spends money, so it runs only with PTC_TEST_HOSTED=1 and a key."""

import os

import pytest

from ptclisp.kernel import Application, Kernel, Mission

pytestmark = pytest.mark.skipif(os.environ.get("PTC_TEST_HOSTED") != "1", reason="set PTC_TEST_HOSTED=1")

HOSTED = {
    "anthropic:claude-haiku-5-5": "ANTHROPIC_API_KEY",
    "openai:gpt-5.6-luna": "OPENAI_API_KEY",
    "google:gemini-3.8-flash": "GOOGLE_API_KEY",
    "groq:openai/gpt-oss-120b": "GROQ_API_KEY",
    "openrouter:deepseek/deepseek-v4-pro": "OPENROUTER_API_KEY",
}
TASK = "Print data/note and read it. In a later program, return the integer that it asks for."


@pytest.mark.parametrize("selector", HOSTED)
def test_an_agent_takes_several_turns_on_a_hosted_model(selector):
    if not os.environ.get(HOSTED[selector]):
        pytest.skip(f"needs {HOSTED[selector]}")
    mission = Mission(data={"note": "Multiply seventeen by the number of days in a week."})
    application = Application("agent.main/run", ["agent.main"], {"default": mission})
    result = Kernel(application, models={"model": selector}).run({"task": TASK, "agent": {"max_turns": 6}})
    assert result.ok, result.error.report()
    assert result.value == 119
    (usage,) = result.llm_usage["llm_usage"]
    assert usage["successful_calls"] >= 2 and usage["usage"]["output"] > 0
