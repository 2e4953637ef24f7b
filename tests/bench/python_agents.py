"""`Agent` beside Pydantic AI's CodeMode, and 500 agents at once. Usage: python tests/bench/python_agents.py

The job is three turns and twenty reads, with a function as the model. The peer is installed into
build/code-mode, unless CODE_MODE_PYTHON names a Python that has it. The two take turns, run by run.
"""

import asyncio
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from ptclisp.agents import Agent, tool

HERE = Path(__file__).parent
RUNS = 200
WARM_UP = 20
AT_ONCE = 500
PROGRAMS = [
    "(def a (mapv #(tool/get-order {:id %}) (range 10))) (count a)",
    "(def b (mapv #(tool/get-order {:id %}) (range 10 20))) (sum-by :cents (concat a b))",
]


def model(request):
    messages = request["messages"]
    turn = len(messages) // 2
    if turn < len(PROGRAMS):
        return PROGRAMS[turn]
    assert "=> 19000" in messages[-1]["content"]
    return "19000 cents."


def get_order(id: int) -> dict:
    """One order."""
    return {"id": id, "cents": 100 * id, "status": "paid"}


async def get_order_async(id: int) -> dict:
    """One order."""
    return get_order(id)


def agent_with(function, record):
    return Agent(model, tools=[tool(function, name="get_order", effect="read")], record=record)


def peer_python():
    if "CODE_MODE_PYTHON" in os.environ:
        return os.environ["CODE_MODE_PYTHON"]
    home = HERE.parents[1] / "build/code-mode"
    if not home.exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
    subprocess.run([home / "bin/pip", "install", "--quiet", "pydantic-ai-harness[code-mode]"], check=True)
    return home / "bin/python"


async def seconds_of(agent):
    began = time.perf_counter()
    run = await agent.run("Add up the orders.")
    seconds = time.perf_counter() - began
    assert run.output == "19000 cents."
    return seconds


async def compare(peer, kind, function, directory):
    agents = {"in memory": agent_with(function, None), "with files": agent_with(function, directory)}
    times = {name: [] for name in ("CodeMode", *agents)}
    for _ in range(WARM_UP + RUNS):
        print(kind, file=peer.stdin, flush=True)
        times["CodeMode"].append(float(peer.stdout.readline()))
        for name, agent in agents.items():
            times[name].append(await seconds_of(agent))
    medians = {name: statistics.median(seconds[WARM_UP:]) * 1000 for name, seconds in times.items()}
    for name, ms in medians.items():
        print(f"{f'{kind} tools, {name}':28} {ms:6.1f} ms {medians['CodeMode'] / ms:5.1f} times as fast")


def held():
    """Python's objects, threads and open files, once the threads of ended runs have gone."""
    time.sleep(0.5)
    gc.collect()
    return len(gc.get_objects()), threading.active_count(), len(os.listdir("/dev/fd"))


async def crowd(name, record):
    """Every agent is inside its first tool call before any leaves it."""
    together = asyncio.Barrier(AT_ONCE)

    async def meet(id: int) -> dict:
        if id == 0:
            await together.wait()
        return get_order(id)

    agent = agent_with(meet, record)
    for number in range(1, 4):
        began = time.perf_counter()
        await asyncio.gather(*(seconds_of(agent) for _ in range(AT_ONCE)))
        seconds = time.perf_counter() - began
        await asyncio.sleep(0)
        objects, threads, files = held()
        counts = f"{objects:,} objects, {threads} threads, {files} open files"
        print(f"{AT_ONCE} at once {name}, round {number}: {seconds:4.1f} s; then {counts}")


async def main():
    command = [peer_python(), HERE / "peers/code_mode.py"]
    with tempfile.TemporaryDirectory() as work:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
            await compare(peer, "sync", get_order, Path(work, "sync"))
            await compare(peer, "async", get_order_async, Path(work, "async"))
        await crowd("in memory", None)
        await crowd("with files", Path(work, "crowd"))


if __name__ == "__main__":
    asyncio.run(main())
