"""Thirty whole tasks beside Monty. A model wrote them in Clojure and Python, without sight of the engine.

Do not tune the engine to them: they stand for the programs that it has not met.
"""

import json
import runpy
import statistics
import time
import tomllib
from pathlib import Path

import pydantic_monty

import ptclisp

FOLDER = Path(__file__).with_name("unseen")
WORLD = runpy.run_path(str(FOLDER / "world.py"))
PYTHON_TOOLS = WORLD["TOOLS"]
LISP_TOOLS = {name.replace("_", "-"): function for name, function in PYTHON_TOOLS.items()}
MONTY_LIMITS = {"max_feed_duration_secs": 5, "max_memory": 256_000_000}


def compare(task, monty):
    """Median milliseconds for each engine. They take turns, and each sample reads new source."""
    data = {name: WORLD["DATA"][name] for name in task["data"]}
    ours = []
    theirs = []
    stop = time.monotonic() + 0.7
    while len(ours) < 7 or time.monotonic() < stop:
        began = time.perf_counter()
        value = ptclisp.run(f"; {len(ours)}\n{task['lisp']}", data=data, tools=LISP_TOOLS).value
        between = time.perf_counter()
        with monty.checkout(limits=MONTY_LIMITS) as session:
            source = f"# {len(ours)}\n{task['python']}"
            expected = session.feed_run(source, inputs=data, external_lookup=PYTHON_TOOLS)
        theirs.append(time.perf_counter() - between)
        ours.append(between - began)
    assert value == json.loads(json.dumps(expected)), task["name"]
    return statistics.median(ours) * 1000, statistics.median(theirs) * 1000


with pydantic_monty.Monty() as pool:
    print(f"{'':28}{'ptclisp ms':>12}{'Monty ms':>12}{'times faster':>14}")
    ratios = []
    for task in tomllib.loads((FOLDER / "tasks.toml").read_text("utf-8"))["workloads"]:
        ours, theirs = compare(task, pool)
        ratios.append(theirs / ours)
        print(f"{task['name']:28}{ours:12.2f}{theirs:12.2f}{ratios[-1]:14.2f}")
    slower = sum(ratio < 1 for ratio in ratios)
    print(
        f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}, slower on {slower}"
    )
