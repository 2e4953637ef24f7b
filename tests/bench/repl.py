"""Time `ptc repl`, start to exit, over a directory of copies of one run. Usage: repl.py [RUNS]"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

from ptclisp.analysis import run_project

PTC = str(Path(sys.executable).with_name("ptc"))
FORMS = ["(explore/latest)", "(explore/cost)", "(count (explore/runs))", "(explore/slowest-calls)"]


def seconds(*command):
    samples = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        samples.append(time.perf_counter() - began)
    return statistics.median(samples)


def main(count):
    print(f"{seconds(sys.executable, '-c', 'import lark, orjson'):6.2f} s  import lark, orjson")
    print(f"{seconds(PTC, 'repl', '-e', '(+ 1 2)'):6.2f} s  (+ 1 2)")
    os.environ["PTC_NO_INDEX"] = "1"  # each figure is that of a first opening
    with tempfile.TemporaryDirectory() as traces:
        run = run_project(str(files("ptclisp.examples") / "ledger/ptc.json"), trace_dir=traces)
        text = run.paths["trace"].read_text()
        for number in range(count - 1):
            name = f"cmd-{number:026d}"
            Path(traces, f"{name}.jsonl").write_text(text.replace(run.run_id, name))
        print(f"{count:,} runs of {text.count(chr(10))} events:")
        for form in FORMS:
            print(f"{seconds(PTC, 'repl', '--traces', traces, '-e', form):6.2f} s  {form}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
