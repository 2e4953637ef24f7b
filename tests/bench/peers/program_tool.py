"""Processor time of one program through each framework's door, at a usual size and ten times that.

Usage: python tests/bench/peers/program_tool.py
"""

import asyncio
import os
import tempfile
from time import process_time

os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}

import agents as openai_agents  # noqa: E402
import pydantic_ai  # noqa: E402
from langchain_core.tools import tool as langchain_tool  # noqa: E402
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart  # noqa: E402
from pydantic_ai.models.function import FunctionModel  # noqa: E402

import ptclisp  # noqa: E402
from ptclisp.agents import ProgramTool  # noqa: E402
from ptclisp.agents.pydantic_ai import LispMode  # noqa: E402

ROUNDS = 7
WRAPPERS = {
    "functions": lambda function: function,
    "Pydantic AI's tools": pydantic_ai.Tool,
    "LangChain's tools": langchain_tool,
    "OpenAI's tools": openai_agents.function_tool,
}


def functions(count):
    def numbered(number):
        async def get_order(order_id: int) -> dict:
            """One order."""
            return {"id": order_id, "cents": 100 * order_id}

        get_order.__name__ = f"get_order_{number}"
        return get_order

    return [numbered(number) for number in range(count)]


def source(calls):
    return f"(sum (map #(:cents (tool/get-order-0 {{:order-id %}})) (range {calls})))"


def plain_run(wrap, size):
    tools = [wrap(function) for function in functions(size)]
    return lambda: ptclisp.run_async(source(size), tools=tools)


def program_tool(wrap, size, record=None, rows=0):
    programs = ProgramTool([wrap(function) for function in functions(size)], record=record)
    programs.run_sync(
        f'(def rows (mapv #(hash-map :id % :name (str "n" %)) (range {rows}))) 1', conversation="a"
    )

    async def call():
        assert (await programs.execute(source(size), conversation="a")).status == "done"

    return call


def pydantic_agent(size, folds):
    def reply(messages, info):
        if len(messages) > 1:
            return ModelResponse([TextPart("Done.")])
        if folds:
            return ModelResponse([ToolCallPart("run_ptc_lisp", {"program": source(size)})])
        return ModelResponse([ToolCallPart("get_order_0", {"order_id": n}) for n in range(size)])

    capabilities = [LispMode()] if folds else []
    agent = pydantic_ai.Agent(FunctionModel(reply), tools=functions(size), capabilities=capabilities)
    return lambda: agent.run("go")


async def least_ms(call):
    times = []
    for _ in range(ROUNDS):
        began = process_time()
        await call()
        times.append(process_time() - began)
    return 1000 * min(times)


def main(directory):
    plain = WRAPPERS["functions"]
    cases = {}
    for name, wrap in WRAPPERS.items():
        cases[f"ptclisp.run_async, {name}"] = lambda size, wrap=wrap: plain_run(wrap, size)
        cases[f"ProgramTool, {name}"] = lambda size, wrap=wrap: program_tool(wrap, size)
    cases["ProgramTool, recorded"] = lambda size: program_tool(plain, size, directory)
    cases["the same, with 50 rows defined for each tool"] = lambda size: program_tool(
        plain, size, directory, 50 * size
    )
    cases["Pydantic AI, LispMode"] = lambda size: pydantic_agent(size, folds=True)
    cases["Pydantic AI, direct calls"] = lambda size: pydantic_agent(size, folds=False)
    print(f"{'ms, with as many tools as calls':48}{20:8}{200:8}")
    for name, make in cases.items():
        usual, large = (asyncio.run(least_ms(make(size))) for size in (20, 200))
        print(f"{name:48}{usual:8.1f}{large:8.1f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(f"{scratch}/.ptc")
