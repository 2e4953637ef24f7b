"""Time `ptc run` from cold, and what files add to a run. Usage: python tests/bench/runs.py"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ptclisp.analysis import run_project
from ptclisp.kernel import Capability

PTC = str(Path(sys.executable).with_name("ptc"))
CALLS = "(ns main) (defn run [input] (return (count (mapv (fn [_] (tool/work {})) (range (:calls input))))))"
MANIFEST = """{
  "version": 1,
  "workflow": {"components": [{"id": "main", "path": "main.clj"}], "entry": "main/run"},
  "limits": {"workflow_capability_calls": 2048, "workflow_capability_calls_per_name": 2048}
}"""


def median_ms(action, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def cold(*command):
    return median_ms(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), 15)


def traced_calls(directory, calls, size, effect, roles):
    work = Capability("work", lambda arguments: "x" * size, effect=effect, inline=True)

    def run():
        with tempfile.TemporaryDirectory(dir=directory) as out:
            files = {"trace_dir": out, "inspect": Path(out, "run.ptcins")}
            chosen = {role: files[role] for role in roles}
            assert (
                run_project(directory, input={"calls": calls}, capabilities=[work], **chosen).value == calls
            )

    return median_ms(run, 5)


def main():
    with tempfile.TemporaryDirectory() as work:
        project = Path(work, "hello")
        subprocess.run([PTC, "init", project], check=True, stdout=subprocess.DEVNULL)
        print(f"import lark, orjson (the floor) {cold(sys.executable, '-c', 'import lark, orjson'):7.1f} ms")
        print(f"ptc run, cold                   {cold(PTC, 'run', project):7.1f} ms")
        print(f"ptc validate, cold              {cold(PTC, 'validate', project):7.1f} ms")
        print(f"run_project, warm               {median_ms(lambda: run_project(project), 101):7.1f} ms")

        Path(work, "main.clj").write_text(CALLS)
        Path(work, "ptc.json").write_text(MANIFEST)
        print("\ncalls  result bytes  effect   no files      trace   and inspection (ms)")
        for calls, size in ((200, 100), (2000, 100), (20, 500_000), (200, 500_000)):
            for effect in ("read", "write"):
                roles = [("trace_dir", "inspect")[:count] for count in range(3)]
                times = [traced_calls(work, calls, size, effect, each) for each in roles]
                print(f"{calls:5}  {size:12,}  {effect:6}", *(f"{each:10.1f}" for each in times))


if __name__ == "__main__":
    main()
