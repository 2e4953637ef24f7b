"""Time an agent, scripted and replayed, and replay at size. Usage: python tests/bench/agents.py"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from runs import CALLS, MANIFEST, PTC, median_ms

from ptclisp.analysis import run_project
from ptclisp.kernel import Application, Capability, Kernel, Mission


def cold(label, *command):
    """The median of 15. On a busy machine, CPU time is the steadier figure."""
    walls, cpus = [], []
    for _ in range(15):
        began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True)
        walls.append(time.perf_counter() - began)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)
    print(
        f"{label:42} {statistics.median(walls) * 1000:7.1f} ms, CPU {statistics.median(cpus) * 1000:7.1f} ms"
    )


def turns_in_process(turns):
    replies = [{"program": "(range 50)"}] * (turns - 1) + [{"program": "(return 1)"}]
    application = Application("agent.main/run", ["agent.main"], {"default": Mission()})
    kernel = Kernel(application, models={"scripted": replies})
    return median_ms(lambda: kernel.run({"task": "Count.", "agent": {"max_turns": turns}}).value, 7)


def replayed_calls(directory, calls):
    work = Capability("work", lambda arguments: "x" * 100, inline=True)
    files = {"trace_dir": directory, "inspect": Path(directory, f"{calls}.ptcins")}
    run_project(directory, input={"calls": calls}, capabilities=[work], **files)
    return median_ms(lambda: run_project(directory, replay=files["inspect"]).value, 5)


def main():
    with tempfile.TemporaryDirectory() as work:
        project = Path(work, "bookshop")
        subprocess.run([PTC, "init", project, "--example", "bookshop"], check=True, capture_output=True)
        artifact = run_project(project).paths["inspection"]
        cold("import lark, orjson (the floor)", sys.executable, "-c", "import lark, orjson")
        cold("four scripted turns, cold", PTC, "run", project)
        cold("four replayed turns, cold (target 400 ms)", PTC, "run", project, "--replay", artifact)
        for turns in (4, 40, 128):
            print(f"{f'{turns} turns in process':42} {turns_in_process(turns):7.1f} ms")

        Path(work, "main.clj").write_text(CALLS)
        Path(work, "ptc.json").write_text(MANIFEST)
        for calls in (200, 2000):
            print(f"{f'replay of {calls} tool calls':42} {replayed_calls(work, calls):7.1f} ms")


if __name__ == "__main__":
    main()
