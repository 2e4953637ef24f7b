"""`ProgramTool` in OpenAI's Agents SDK. Usage: python openai_agents_tool.py "What do orders 1 to 9 cost?" """

import sys
from dataclasses import dataclass

from agents import Agent, RunContextWrapper, Runner, function_tool

from ptclisp.agents import ProgramTool


@dataclass
class Chat:
    id: str
    currency: str


@function_tool
def get_order(ctx: RunContextWrapper[Chat], order_id: int) -> dict:
    """One order, with its price in cents."""
    return {"id": order_id, "cents": 100 * order_id, "currency": ctx.context.currency}


programs = ProgramTool([get_order])


@function_tool(description_override=programs.description, failure_error_function=None)
async def run_ptc_lisp(ctx: RunContextWrapper[Chat], program: str) -> str:
    return await programs.run(program, conversation=ctx.context.id, context=ctx)


agent = Agent(name="support", tools=[run_ptc_lisp])

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(Runner.run_sync(agent, sys.argv[1], context=Chat("chat-1", "EUR")).final_output)
