"""Time opening evidence and reading from it. Usage: python tests/bench/evidence.py [RUNS [ARTIFACT_MB]]

Each figure comes from a new process with no index. The floor reads, hashes and decodes every line, and checks
nothing.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ptclisp.analysis.store.inspection.container import Seal, encode_record
from ptclisp.analysis.store.inspection.records import value_hash
from ptclisp.codec import encode

STAMP = "2026-09-01T10:15:06.649201Z"
FLOOR = """
import hashlib, orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    content = path.read_bytes()
    hashlib.sha256(content).digest()
    for line in content.splitlines():
        orjson.loads(line)
"""
DIRECTORY = """
import sys, time
from ptclisp.analysis import open_traces
evidence = open_traces(sys.argv[1])
evidence.counters()
for query in ({}, {"status": "error"}) * 2 if sys.argv[2:] else ():
    start = time.perf_counter()
    evidence.runs(query)
    print(f"  runs {query}: {(time.perf_counter() - start) * 1000:.1f} ms")
"""
ARTIFACT = """
import sys
from ptclisp.analysis import PROFILE, open_traces
with open_traces(sys.argv[1], inspection=sys.argv[2], ceilings=PROFILE) as evidence:
    assert evidence.read("big", collection="turns")["items"]
    assert evidence.read("big", collection="model_exchanges")["items"]
"""


def measure(script, *arguments):
    """Seconds from start to exit, and peak resident megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-c", script, *map(str, arguments)], env=os.environ | {"PTC_NO_INDEX": "1"}
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def trace(run_id, calls, outcome="ok"):
    digest = hashlib.sha256(b"prelude").hexdigest()
    events = [("run-started", {"missions": {"default": {"inventory_hash": digest}}, "labels": {}})]
    for number in range(calls):
        call = {"capability_id": f"capability-{number}", "environment": "workflow", "name": "llm-request"}
        route = {"alias": "model", "installation_revision": "v1"} if number == 0 else {}
        events.append(("capability-started", call | route))
        events.append(("capability-stopped", call | route | {"status": "ok", "duration_ms": 3}))
    usage = {"llm_budget": {"cost": None, "total_tokens": None}}
    events.append(("run-stopped", {"outcome": outcome, "usage": usage}))
    head = {"schema_version": 2, "run_id": run_id, "trace_id": run_id, "timestamp": STAMP}
    lines = (head | {"sequence": n, "type": kind, "data": data} for n, (kind, data) in enumerate(events, 1))
    return b"".join(encode(line) + b"\n" for line in lines)


def write_artifact(path, megabytes):
    """Conversations of twenty turns, whose requests repeat ever more rows of JSON. Returns the calls."""
    seal, calls, messages = Seal(), 0, []
    rows = encode(
        [{"id": n, "sku": f"A-{n}", "note": "in stock, shipped from the north depot"} for n in range(150)]
    )
    with path.open("wb") as file:
        file.write(seal.header)
        while seal.evidence_bytes < megabytes * 1_000_000:
            messages = messages if calls % 20 else [{"role": "user", "content": f"task {calls}"}]
            arguments, reply = {"system": "Be brief.", "messages": messages}, {"content": f"step {calls}"}
            for kind, payload in {
                "capability-input": {"arguments": arguments, "request_hash": value_hash(arguments)},
                "capability-output": {"result": {"status": "ok", "value": reply}},
            }.items():
                record = {"schema_version": 10, "run_id": "big", "trace_id": "big", "timestamp": STAMP}
                record |= {"sequence": seal.record_count + 1, "record_type": kind}
                record["correlation"] = {"capability_id": f"capability-{calls}"}
                record["payload"] = {"environment": "workflow", "name": "llm-request", **payload}
                file.write(seal.frame(encode_record(record)))
            messages = [*messages, {"role": "assistant", **reply}, {"role": "tool", "content": rows.decode()}]
            calls += 1
        file.write(seal.footer("big", "big"))
    return calls


def main(runs=100_000, megabytes=400):
    with tempfile.TemporaryDirectory() as root:
        many, traces, inspection = (Path(tempfile.mkdtemp(dir=root)) for _ in range(3))
        calls = write_artifact(inspection / "big.ptcins", megabytes)
        (traces / "big.jsonl").write_bytes(trace("big", calls))
        seconds, memory = measure(ARTIFACT, traces, inspection)
        print(f"{megabytes} MB artifact, {2 * calls:,} records: {seconds:.1f} s, {memory:.0f} MB")

        size, samples = 0, [trace("RUN", calls, "ok" if calls % 4 else "error") for calls in range(1, 17)]
        for number in range(runs):
            run_id = f"cmd-{number:026}"
            size += (many / f"{run_id}.jsonl").write_bytes(
                samples[number % 16].replace(b"RUN", run_id.encode())
            )
        (floor, _), (seconds, memory) = (
            min(measure(each, many) for _ in range(3)) for each in (FLOOR, DIRECTORY)
        )
        print(
            f"{runs:,} runs, {size / 1e6:.0f} MB: {seconds:.1f} s ({seconds / floor:.1f}x), {memory:.0f} MB"
        )
        measure(DIRECTORY, many, "queries")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
