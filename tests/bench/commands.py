"""Time `ptc runs`, `show`, `diff`, `test` and `check`. Usage: python tests/bench/commands.py [RUNS]

Each figure is the best of three new processes. The runs are copies of one real run of the bookshop agent.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PTC = [sys.executable, "-m", "ptclisp.cli"]


def ptc(*arguments, **variables):
    began = time.perf_counter()
    subprocess.run([*PTC, *arguments], check=True, capture_output=True, env=os.environ | variables)
    return time.perf_counter() - began


def report(*arguments, **variables):
    best = min(ptc(*arguments, **variables) for _ in range(3))
    print(f"  {best:5.2f} s  {' '.join([*variables, 'ptc', *arguments])}")


def question():
    report("show", "latest", PTC_NO_INDEX="1")
    for command in (
        "show latest",
        "show latest --private-unattended",
        "diff",
        "runs",
        "runs --since 7d --cost",
    ):
        report(*command.split())


def main(runs=10_000):
    with tempfile.TemporaryDirectory() as root:
        os.environ["XDG_CACHE_HOME"] = f"{root}/cache"
        ptc("init", f"{root}/shop", "--example", "bookshop")
        os.chdir(f"{root}/shop")
        ptc("run")
        (first,) = Path(".ptc/traces").iterdir()
        ptc("run")
        print("2 runs")
        question()
        content = first.read_bytes()
        for number in range(runs - 2):
            run_id = f"cmd-{number:026}"
            first.with_stem(run_id).write_bytes(content.replace(first.stem.encode(), run_id.encode()))
        print(f"{runs:,} runs, {runs * len(content) / 1e6:.0f} MB")
        question()
        for count in (10, 5_000):
            Path("sums_test.clj").write_text("".join(f"(inc {n}) ; => {n + 1}\n" for n in range(count)))
            print(f"{count:,} examples")
            report("test", "sums_test.clj")
            report("check", "sums_test.clj")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
