"""Many runs: analysed in private, running at once, and offered for completion. Usage: python crowds.py"""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
from runs import PTC

import ptclisp
from ptclisp.analysis import run_project
from ptclisp.kernel import Application, Component, Kernel, MemorySink

# The number of turns in the newest LIMIT runs.
QUERY = """(let [pages (fn [fetch step] (get (cap/fold-pages fetch step [] {"max_pages" 99}) "value"))
      ids (pages #(analysis/runs (cond-> {"limit" 100} % (assoc "cursor" %))) #(conj %1 (:run-id %2)))]
  (sum-by #(count (:items (analysis/read % {"collection" "turns"}))) (take LIMIT ids)))"""
SLOW_CALLS = "(count (mapv (fn [_] (tool/slow)) (range 5)))"


def cold(command, answer):
    seconds = []
    for _ in range(5):
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        assert child.stdout.read().strip() == answer
        usage = os.wait4(child.pid, 0)[2]
        seconds.append(time.perf_counter() - began)
    return f"{statistics.median(seconds):6.2f} s {usage.ru_maxrss / 1024:5.0f} MB"


def private_analysis(project, count):
    for _ in range(count - len(list(project.glob(".ptc/traces/*")))):
        run_project(project)
    folders = ["--traces", project / ".ptc/traces", "--inspection", project / ".ptc/inspection"]
    repl = [PTC, "repl", *folders, "--private-unattended", "-e"]
    print(
        f"{cold([*repl, QUERY.replace('LIMIT', '1')], '4')}  open {count:,} agent runs, and read one's turns"
    )
    print(f"{cold([*repl, QUERY.replace('LIMIT', str(count))], str(4 * count))}  and read every run's turns")


def at_once(count):
    async def slow():
        await asyncio.sleep(0.1)

    async def gathered():
        return await asyncio.gather(*(ptclisp.run_async(SLOW_CALLS, tools=[slow]) for _ in range(count)))

    main = Component("main", f"(ns main) (defn run [_] {SLOW_CALLS})")
    kernel = Kernel(Application("main/run", [main]), capabilities={"slow": lambda: time.sleep(0.1)})
    with ThreadPoolExecutor(count) as pool:
        for label, run in {
            "run_async": lambda: asyncio.run(gathered()),
            "Kernel.run": lambda: list(pool.map(lambda _: kernel.run(events=MemorySink()), range(count))),
        }.items():
            began = time.perf_counter()
            assert [result.value for result in run()] == [5] * count
            print(f"{time.perf_counter() - began:6.2f} s  {label}: {count:,} at once, of 0.5 s each")


def completion(project, traces, count):
    sample = next(project.glob(".ptc/traces/*"))
    text = sample.read_text()
    for number in range(count):
        (traces / f"cmd-{number:026d}.jsonl").write_text(text.replace(sample.stem, f"cmd-{number:026d}"))
    terminal = pexpect.spawn(
        PTC, ["repl", "--traces", str(traces)], timeout=120, env={**os.environ, "PROMPT_TOOLKIT_NO_CPR": "1"}
    )
    terminal.delaybeforesend = None
    terminal.expect(b"> ")
    for attempt in ("first", "next"):
        began = time.perf_counter()
        terminal.send('(analysis/open "cmd-\t')
        terminal.expect(b"0000000000")
        print(f"{time.perf_counter() - began:6.2f} s  the {attempt} Tab on a run id, over {count:,} runs")
        terminal.sendintr()
        terminal.expect(pexpect.TIMEOUT, timeout=0.5)
        terminal.send("(+ 4000 2)\r")
        terminal.expect(b"4002")
    terminal.close()


def main():
    with tempfile.TemporaryDirectory() as work:
        os.environ |= {"XDG_CACHE_HOME": f"{work}/cache", "XDG_STATE_HOME": f"{work}/state"}
        project = Path(work, "bookshop")
        subprocess.run([PTC, "init", project, "--example", "bookshop"], check=True, capture_output=True)
        for size in (300, 3000):
            private_analysis(project, size)
        for size in (200, 2000):
            at_once(size)
        (traces := Path(work, "traces")).mkdir()
        completion(project, traces, 10_000)


if __name__ == "__main__":
    main()
