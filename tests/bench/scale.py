"""Time reopening a large directory, and exporting it. Usage: python tests/bench/scale.py [RUNS]

Each figure is the best of three new processes, start to exit, or one for the slow jobs. Runs differ in
their times, lengths and usage, so that the index gains nothing from their being alike.
"""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from ptclisp.codec import decode, encode

ROOT = Path(__file__).parents[2]
PTC = Path(sys.executable).with_name("ptc")
SQL = re.findall(
    r"^```sql\n(.*?)^```", (ROOT / "docs/export.md").read_text("utf-8"), re.MULTILINE | re.DOTALL
)
ON_PARQUET = """
import duckdb, sys
for table in ("events", "model_calls"):
    duckdb.sql(f"CREATE VIEW {table} AS FROM '{sys.argv[1]}/{table}/*/*.parquet'")
for query in sys.argv[2:]:
    duckdb.sql(query).fetchall()
"""
# The least that DuckDB can do with the traces themselves: two counts, and no check of any rule.
ON_TRACES = """
import duckdb, sys
duckdb.sql("SET enable_progress_bar = false")
files = f"read_ndjson('{sys.argv[1]}/*.jsonl', columns={{run_id: 'TEXT'}})"
duckdb.sql(f"SELECT count(*), count(DISTINCT run_id) FROM {files}").fetchall()
"""


def write_runs(directory, count):
    (sample,) = (ROOT / "tests/analysis/export/samples/traces").iterdir()
    events, chance = list(map(decode, sample.read_bytes().splitlines())), random.Random(0)
    directory.mkdir()
    for number in range(count):
        run_id, lines = f"cmd-{chance.getrandbits(100):026x}", []
        moment = datetime(2026, 9, 1) + timedelta(days=30 * number / count)
        for event in events if chance.random() < 0.99 else events[: chance.randrange(1, len(events))]:
            moment += timedelta(microseconds=chance.randrange(300_000))
            if event["type"] == "capability-stopped":
                event["data"]["status"] = "ok" if chance.random() < 0.9 else "error"
                if "usage" in event["data"]:
                    event["data"]["usage"] |= {
                        "input": chance.randrange(9_000),
                        "output": chance.randrange(900),
                    }
            stamp = moment.isoformat(timespec="microseconds") + "Z"
            lines.append(encode(event | {"run_id": run_id, "trace_id": run_id, "timestamp": stamp}) + b"\n")
        (directory / f"{run_id}.jsonl").write_bytes(b"".join(lines))


def report(label, command, repeat=3, before=lambda: None):
    samples = []
    for _ in range(repeat):
        before()
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        samples.append(
            (time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
        )
    seconds, megabytes = min(samples)
    print(f"{label:<44}{seconds:7.2f} s {megabytes:7.0f} MB", flush=True)
    return seconds


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        traces, cache, dataset = work / "traces", work / "cache", work / "dataset"
        os.environ["XDG_CACHE_HOME"] = str(cache)
        os.environ.pop("PTC_NO_INDEX", None)
        write_runs(traces, count)
        print(f"{count:,} runs, {size(traces):.0f} MB")
        counters = [PTC, "repl", "--traces", traces, "-e", "(analysis/counters {})"]
        first = report("counters, first opening", counters, before=lambda: shutil.rmtree(cache, True))
        second = report("counters, second opening", counters)
        print(f"  {first / second:.1f} times faster, through an index of {size(cache):.0f} MB")
        report("counters, after one file changed", counters, before=next(traces.iterdir()).touch)
        report("ptc runs, second opening", [PTC, "runs", "--traces", traces])
        if count <= 10_000:  # it takes minutes for 100,000 small files
            report("DuckDB, two counts over the traces", [sys.executable, "-c", ON_TRACES, traces], 1)
        export = [PTC, "export", "--traces", traces, "--format"]
        report("export to Parquet", [*export, "parquet", "--output", dataset], 1)
        report("export to Parquet again", [*export, "parquet", "--output", dataset], 1)
        report(
            f"DuckDB, counters over {size(dataset):.0f} MB of Parquet",
            [sys.executable, "-c", ON_PARQUET, dataset, *SQL],
        )
        report("export to OTLP", [*export, "otlp", "--output", work / "spans.pb"], 1)


def size(directory):
    return sum(path.stat().st_size for path in directory.rglob("*")) / 1e6


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
