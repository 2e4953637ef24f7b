import pytest

pytest.importorskip("pydantic_ai")

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart  # noqa: E402
from pydantic_ai.models.function import FunctionModel  # noqa: E402

from ptclisp.examples.agent_tool import agent  # noqa: E402


def test_a_scripted_model_mends_its_program_from_the_error():
    def reply(messages, info):
        heard = str(messages[-1].parts[-1].content)
        assert "(tool/list-staff {:team :string?})" in messages[0].instructions
        if heard == '"Ada"':
            return ModelResponse(parts=[TextPart("Ada")])
        name = "list-staff" if "Did you mean tool/list-staff?" in heard else "list-stuff"
        return ModelResponse(
            parts=[ToolCallPart("run_program", {"source": f"(:name (max-by :salary (tool/{name})))"})]
        )

    assert agent.run_sync("Who earns most?", model=FunctionModel(reply)).output == "Ada"
