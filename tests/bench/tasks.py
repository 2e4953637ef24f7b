"""Batches of thirty whole tasks beside Monty. A model wrote each in Clojure and in Python.

It had no sight of the engine. Do not tune to them: they stand for the programs that the engine has not met.
"""

import json
import runpy
import statistics
import time
import tomllib
from pathlib import Path

import pydantic_monty

import ptclisp

BATCHES = sorted(Path(__file__).with_name("unseen").glob("*/tasks.toml"))
MONTY_LIMITS = {"max_feed_duration_secs": 5, "max_memory": 256_000_000}


def compare(task, world, monty):
    """Median milliseconds for each engine. They take turns, and each sample reads new source."""
    data = {name: world["DATA"][name] for name in task["data"]}
    python_tools = world["TOOLS"]
    lisp_tools = {name.replace("_", "-"): function for name, function in python_tools.items()}
    ours = []
    theirs = []
    stop = time.monotonic() + 0.7
    while len(ours) < 7 or time.monotonic() < stop:
        began = time.perf_counter()
        value = ptclisp.run(f"; {len(ours)}\n{task['lisp']}", data=data, tools=lisp_tools).value
        between = time.perf_counter()
        with monty.checkout(limits=MONTY_LIMITS) as session:
            source = f"# {len(ours)}\n{task['python']}"
            expected = session.feed_run(source, inputs=data, external_lookup=python_tools)
        theirs.append(time.perf_counter() - between)
        ours.append(between - began)
    assert value == json.loads(json.dumps(expected)), task["name"]
    return statistics.median(ours) * 1000, statistics.median(theirs) * 1000


def time_batch(path, monty):
    """Print each task's times, and give the ratios."""
    world = runpy.run_path(str(path.with_name("world.py")))
    ratios = []
    for task in tomllib.loads(path.read_text("utf-8"))["workloads"]:
        ours, theirs = compare(task, world, monty)
        ratios.append(theirs / ours)
        print(f"{task['name']:32}{ours:12.2f}{theirs:12.2f}{ratios[-1]:14.2f}")
    return ratios


def summary(ratios):
    mean = statistics.geometric_mean(ratios)
    slower = sum(ratio < 1 for ratio in ratios)
    return f"geometric mean {mean:.2f}, worst {min(ratios):.2f}, best {max(ratios):.2f}, slower on {slower}"


with pydantic_monty.Monty() as pool:
    print(f"{'':32}{'ptclisp ms':>12}{'Monty ms':>12}{'times faster':>14}")
    every_ratio = []
    for batch in BATCHES:
        ratios = time_batch(batch, pool)
        print(f"batch {batch.parent.name}: {summary(ratios)}")
        every_ratio += ratios
    print(f"all: {summary(every_ratio)}")
