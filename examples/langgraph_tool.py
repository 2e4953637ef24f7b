"""`ProgramTool` in a LangChain agent. Usage: python langgraph_tool.py MODEL "What do orders 1 to 9 cost?" """

import sys

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from ptclisp.agents import ProgramTool

refunds = []


@tool
def get_order(order_id: int) -> dict:
    """One order, with its price in cents."""
    return {"id": order_id, "cents": 100 * order_id}


@tool
def refund(cents: int) -> str:
    """Pay money back. A person decides on large amounts."""
    if cents > 5000 and interrupt({"cents": cents}) != "yes":
        return "refused"
    refunds.append(cents)
    return "sent"


programs = ProgramTool([get_order, refund])


@tool(description=programs.description)
def run_ptc_lisp(program: str, runtime: ToolRuntime) -> str:
    thread = runtime.config["configurable"].get("thread_id")
    return programs.run_sync(program, conversation=thread, context=runtime)


def build(model):
    return create_agent(model, [run_ptc_lisp], checkpointer=InMemorySaver())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    state = build(sys.argv[1]).invoke({"messages": [sys.argv[2]]}, {"configurable": {"thread_id": "chat-1"}})
    print(state.get("__interrupt__") or state["messages"][-1].content)
