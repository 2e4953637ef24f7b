"""Many runs in one process, and what the process holds after them."""

import asyncio
import gc
import itertools
import json
import os
import sys
import threading
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from ptclisp.analysis import run_project
from ptclisp.kernel import Capability, Kernel, MemorySink, load_manifest

# Runs take these four in turn. The first has source of its own each time, so that an unbounded cache shows.
MAIN = r"""
(ns main)
(defn run [{n "n" :as input}]
  (case (mod n 4)
    0 (kernel/eval-source "m" (str "(def v" n " {:k" n " (re-find #\"a" n "\" \"a\")}) 1"))
    1 [(tool/soon input) (tool/now input)]
    2 (pmap #(if (odd? %) (tool/soon input) (tool/now input)) (range 4))
    3 (pmap #(do (tool/broken input) (/ 1 %)) (range 2))))
"""


class Held(NamedTuple):
    blocks: int
    threads: int
    descriptors: int


def held(bystanders):
    # The workers that a failed pmap abandoned end soon after their run, not with it.
    for thread in set(threading.enumerate()) - bystanders:
        thread.join(10)
    gc.collect()
    return Held(sys.getallocatedblocks(), threading.active_count(), len(os.listdir("/dev/fd")))


async def soon(arguments):
    await asyncio.sleep(0)
    return arguments


def write_project(directory):
    main = {"id": "main", "path": "main.clj", "dependencies": ["kernel"]}
    workflow = {"components": [main, {"library": "kernel"}], "entry": "main/run"}
    manifest = {"version": 1, "workflow": workflow, "missions": {"m": {}}}
    project = {"kind": "ptc-project", "version": 1, "application": {"path": "ptc.json"}}
    project["artifacts"] = {"root": ".ptc", "inspection": True, "result": True}
    Path(directory, "ptc.json").write_text(json.dumps(manifest))
    Path(directory, "ptc-project.json").write_text(json.dumps(project))
    Path(directory, "main.clj").write_text(MAIN)


def growth(directory, count, files):
    """What `count` runs add, once earlier ones have filled the bounded caches."""
    write_project(directory)
    tools = [Capability("soon", soon), Capability("now", dict), Capability("broken", lambda _: 1 / 0)]
    kernel = Kernel(load_manifest(Path(directory, "ptc.json")), capabilities=tools)

    def run(n, files):
        if files:
            done = run_project(directory, input={"n": n}, capabilities=tools)
        else:
            done = kernel.run({"n": n}, events=MemorySink(), inspection=MemorySink())
        assert done.ok == (n % 4 != 3)
        assert n % 4 or done.value["value"] == 1

    bystanders = set(threading.enumerate())
    # fsync holds nothing, and would take most of the time. pathlib interns each file name, and CPython 3.12
    # alone never frees an interned string.
    intern = str if sys.version_info[:2] == (3, 12) else sys.intern
    with patch.object(os, "fsync", lambda _: None), patch.object(sys, "intern", intern):
        for n in range(-2_400, 0, 4):
            run(n, False)
        numbers = itertools.count()
        for n in itertools.islice(numbers, 40):
            run(n, files)
        before = held(bystanders)
        for n in itertools.islice(numbers, count):
            run(n, files)
        return Held(*(now - then for now, then in zip(held(bystanders), before)))
