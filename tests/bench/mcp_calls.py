"""A traced MCP call over stdio, beside the SDK's own client calling the same server."""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from ptclisp.kernel import Application, Kernel, MemorySink, Mission
from ptclisp.kernel.providers import Installation, Selection
from ptclisp.kernel.providers.mcp.source import McpSource

ARGS = ["-S", str(Path(__file__).resolve().parents[1] / "support/mcp_plain_server.py"), "2026-07-28"]
CASES = [("stock", {"sku": "A-1"}, 100), ("Do", {"bytes": 900_000}, 20)]
ROUNDS = 5


def ours(directory, name, arguments, count, inspection):
    settings = {
        "transport": {"type": "stdio", "command": sys.executable, "args": ARGS},
        "tools": {name: {"as": "it", "effect": "read"}},
    }
    kernel = Kernel(
        Application(missions={"m": Mission(providers=["s"])}, providers=[Selection("s", "mission")]),
        installations={"s": Installation("mcp", "v1", settings, directory)},
        factories={"mcp": McpSource()},
    )
    call = f"(tool/it {json.dumps(arguments).replace(':', '')})"
    program = f"(count (filter (fn [_] (= :ok (:status {call}))) (range {count})))"
    began = time.perf_counter()
    with kernel.session("m", events=MemorySink(), inspection=MemorySink() if inspection else None) as session:
        opened = time.perf_counter()
        assert session.evaluate(program).value == count
        calls = time.perf_counter() - opened
    return calls / count, time.perf_counter() - began - calls


async def sdk(directory, name, arguments, count):
    began = time.perf_counter()
    async with Client(StdioServerParameters(command=sys.executable, args=ARGS, cwd=directory)) as client:
        await client.list_tools(cursor=(await client.list_tools()).next_cursor)
        opened = time.perf_counter()
        for _ in range(count):
            assert not (await client.call_tool(name, arguments)).is_error
        calls = time.perf_counter() - opened
    return calls / count, time.perf_counter() - began - calls


def main():
    with tempfile.TemporaryDirectory() as directory:
        for case in CASES:
            given = (Path(directory), *case)
            rounds = [
                (ours(*given, False), ours(*given, True), asyncio.run(sdk(*given))) for _ in range(ROUNDS)
            ]
            for title, times in zip(("traced", "with private records", "the SDK alone"), zip(*rounds)):
                call, around = (min(column) * 1000 for column in zip(*times))
                print(f"{case[1]!s:18} {title:21} {call:6.2f} ms a call {around:5.0f} ms to open and close")


main()
