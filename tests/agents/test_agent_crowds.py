import json
import subprocess
import sys

import pytest

from ptclisp.analysis import open_store

AT_ONCE = 500
# In a process of its own, since it lowers a limit for good and counts all that the process holds.
CROWD = """
import asyncio, gc, json, os, resource, sys, threading
from ptclisp.agents import Agent
from ptclisp.kernel.execution.run import Run

resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

def held():
    gc.collect()
    runs = sum(type(each) is Run for each in gc.get_objects())
    return {"runs": runs, "threads": threading.active_count(), "files": len(os.listdir("/dev/fd"))}

async def main(count, record=None):
    together = asyncio.Barrier(int(count))

    async def meet(number: int) -> int:
        await together.wait()
        return number

    agent = Agent(["(return (tool/meet {:number data/number}))"], tools=[meet], record=record)

    async def output(number):
        run = await agent.run("Meet.", data={"number": number}, labels={"guest": str(number)})
        return run.output

    before = held()
    outputs = await asyncio.gather(*map(output, range(int(count))))
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(30)
    await asyncio.sleep(0)
    print(json.dumps({"outputs": outputs, "before": before, "after": held()}))

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize("has_files", [False, True])
def test_500_agents_at_once_fit_the_usual_limit_on_open_files_and_leak_nothing(tmp_path, has_files):
    record = [tmp_path / "runs"] if has_files else []
    command = [sys.executable, "-c", CROWD, str(AT_ONCE), *record]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["outputs"] == list(range(AT_ONCE))
    assert report["after"] == report["before"]
    if has_files:
        evidence = open_store(tmp_path / "runs").evidence()
        assert [run.status for run in evidence.summaries()] == ["ok"] * AT_ONCE
        assert not evidence.left_out
        assert [path.suffix for path in (tmp_path / "runs/inspection").iterdir()] == [".ptcins"] * AT_ONCE
        assert [path.suffix for path in (tmp_path / "runs/traces").iterdir()] == [".jsonl"] * AT_ONCE
