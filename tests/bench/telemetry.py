"""Time `wrap`, and the reading of a large registry. Usage: python tests/bench/telemetry.py [RUNS]

Everything happens in a throwaway repository, in which each run has a commit, a prompt and five artifacts.
"""

import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

PTC = str(Path(sys.executable).with_name("ptc"))
TELEMETRY = [PTC, "telemetry"]


def git(*arguments, **options):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True, **options).stdout


def fill(count):
    ids = [str(uuid.uuid4()) for _ in range(count)]
    header = (
        "commit refs/heads/main\ncommitter B <b@example.com> {} +0000\ndata <<END\nWork\n\nRun-Id: {}\nEND\n"
    )
    git("fast-import", input="".join(header.format(1_790_000_000 + at, each) for at, each in enumerate(ids)))
    for run_id, commit in zip(ids, git("rev-list", "--reverse", "main").split()):
        digest = hashlib.sha256(run_id.encode()).hexdigest()
        Path(f"telemetry/prompts/{digest}.txt").write_text(run_id)
        common = {"schema": 1, "run_id": run_id, "at": "2026-09-01T08:00:00Z"}
        start = {
            "kind": "run_started",
            "capture": "contemporaneous",
            "task": "a task " * 10,
            "branch": "main",
        }
        start["prompt"] = {"store": "local-private", "digest": digest, "ref": f"prompts/{digest}.txt"}
        finish = {"kind": "run_finished", "status": "completed", "commits": [commit], "tokens": {"input": 9}}
        finish["artifacts"] = [{"path": f"src/{at}.py", "sha256": digest, "bytes": 99} for at in range(5)]
        lines = "".join(json.dumps(common | event) + "\n" for event in (start, finish))
        Path(f"telemetry/runs/{run_id}.jsonl").write_text(lines)


def measure(label, command, repeats):
    trace = Path.home() / "git-trace"
    trace.write_text("")
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"GIT_TRACE": str(trace)})
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    processes = trace.read_text().count("built-in: git")
    print(f"{label:<52}{statistics.median(times) * 1000:>8,.0f} ms {processes:>3} git processes", flush=True)


def main(count):
    git("init", "-b", "main")
    measure("python -c pass", [sys.executable, "-c", "pass"], 15)
    measure("wrap -- true, new repository", [*TELEMETRY, "wrap", "--prompt-text", "p", "--", "true"], 15)
    fill(count)
    for label, arguments, repeats in [
        ("wrap -- true", ["wrap", "--", "true"], 15),
        ("reconcile", ["reconcile", "--strict"], 3),
        ("reconcile, scanning every commit", ["reconcile", "--strict", "--limit", str(count)], 3),
        ("list", ["list"], 3),
    ]:
        measure(f"{label}, {count:,} runs", [*TELEMETRY, *arguments], repeats)
    repl = [PTC, "repl", "--profile", "telemetry-analysis-v1", "--resource", "registry=telemetry"]
    repl += ["--session-trace-dir", os.environ["HOME"], "-e", "(analysis/counters {})"]
    measure(f"analysis/counters, {count:,} runs", repl, 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as repository:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=home, LC_ALL="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
        os.chdir(repository)
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
