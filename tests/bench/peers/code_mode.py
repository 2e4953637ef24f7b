"""The job of `python_agents.py` for Pydantic AI's CodeMode, in an environment of its own.

For each line of its input it makes one run, and prints the seconds that it took.
"""

import asyncio
import sys
import time

from pydantic_ai import Agent, Tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai_harness import CodeMode

PROGRAMS = [
    "a = [await get_order(id=n) for n in range(10)]\nlen(a)",
    "b = [await get_order(id=n) for n in range(10, 20)]\nsum(order['cents'] for order in a + b)",
]


async def model(messages, info):
    turn = len(messages) // 2
    if turn < len(PROGRAMS):
        return ModelResponse([ToolCallPart("run_code", {"code": PROGRAMS[turn]})])
    assert messages[-1].parts[0].content == 19000
    return ModelResponse([TextPart("19000 cents.")])


def get_order(id: int) -> dict:
    """One order."""
    return {"id": id, "cents": 100 * id, "status": "paid"}


async def get_order_async(id: int) -> dict:
    """One order."""
    return get_order(id)


async def main():
    agents = {
        kind: Agent(FunctionModel(model), tools=[Tool(function, name="get_order")], capabilities=[CodeMode()])
        for kind, function in (("sync", get_order), ("async", get_order_async))
    }
    for line in sys.stdin:
        began = time.perf_counter()
        result = await agents[line.strip()].run("Add up the orders.")
        print(time.perf_counter() - began, flush=True)
        assert result.output == "19000 cents."


asyncio.run(main())
