"""Time each question across many runs, through `ptc repl`. Usage: python tests/bench/questions.py [RUNS]

Each figure is the best of three new processes, start to exit, with the CPU time beside it. The first
question of a directory, which builds its index, is timed apart, and so is a search of private records.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scale import PTC, size

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from busy_shop import record_shop

QUESTIONS = {
    "which tool fails most, and since when": '(explore/tally "calls" "name")',
    "p95 latency by tool and day": '(explore/tally "calls" ["name" "day"])',
    "which errors programs make most": '(explore/tally "programs" "error")',
    "cost by model and cohort": '(explore/tally "turns" ["model" "cohort"])',
    "failed runs by day, as bars": '(explore/bars (explore/tally "runs" "day") "day" "failed")',
    "two cohorts side by side": '(explore/compare {"labels" {"cohort" "old"}} {"labels" {"cohort" "new"}})',
    "the slowest calls": "(explore/slowest-calls)",
    "every failed call, as rows": '(count (explore/calls {} {"status" "error"}))',
}


def write_runs(store, count):
    """Copies of 200 runs of an agent, each with an ID of its own, over 30 days."""
    record_shop(store / "recorded", 200)
    originals = [path.read_text("utf-8") for path in sorted((store / "recorded/traces").iterdir())]
    chance = random.Random(0)
    (store / "traces").mkdir()
    for number in range(count):
        run_id = f"cmd-{chance.getrandbits(100):026x}"
        text = re.sub(r"cmd-\w{26}", run_id, chance.choice(originals))
        text = re.sub(r'"timestamp":"[-\d]{10}', f'"timestamp":"2026-09-{1 + 30 * number // count:02}', text)
        (store / "traces" / f"{run_id}.jsonl").write_text(text, "utf-8")


def timed(traces, form, *options):
    start = time.perf_counter()
    command = [PTC, "repl", "--traces", traces, *options, "-e", form]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def report(label, samples):
    seconds, cpu_seconds = map(min, zip(*samples))
    print(f"{label:<44}{seconds:7.2f} s {cpu_seconds:7.2f} s of CPU", flush=True)


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        traces = Path(folder) / "traces"
        os.environ["XDG_CACHE_HOME"] = str(Path(folder) / "cache")
        os.environ.pop("PTC_NO_INDEX", None)
        write_runs(Path(folder), count)
        print(f"{count:,} runs, {size(traces):.0f} MB")
        time.sleep(0.2)  # the index leaves out files that have only just been written
        report("the first question, with no index yet", [timed(traces, next(iter(QUESTIONS.values())))])
        report("a later opening", [timed(traces, "nil") for _ in range(3)])
        for label, form in QUESTIONS.items():
            report(label, [timed(traces, form) for _ in range(3)])
        recorded = Path(folder) / "recorded"
        private = ["--inspection", recorded / "inspection", "--private-unattended"]
        searches = [timed(recorded / "traces", '(explore/search "zoë")', *private) for _ in range(3)]
        report("a search of 200 runs' private records", searches)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
