"""`ptclisp.run` beside Monty. Each sample reads new source, and passes the data in and the result out."""

import json
import random
import statistics
import time
import tomllib
from pathlib import Path

import pydantic_monty

import ptclisp

rng = random.Random(7)
readings = [
    {
        "id": n,
        "station": f"s{rng.randrange(300)}",
        "value": rng.randrange(10**6),
        "faulty": rng.random() < 0.1,
    }
    for n in range(10_000)
]


def tree(depth):
    return {"bytes": rng.randrange(999), "children": [tree(depth - 1) for _ in range(4 * bool(depth))]}


DATA = {
    "readings": readings,
    "stations": [f"s{n}" for n in range(320)],
    "latencies": [rng.expovariate(0.01) for _ in range(20_000)],
    "csv": "\n".join(
        ["id,station,value", *(f"{r['id']},{r['station']},{r['value']}" for r in readings[:3000])]
    ),
    "payload": json.dumps(readings[:3000]),
    "tree": tree(5),
}


def get_ticket(id):
    return {"id": id, "title": f"Ticket {id}", "open": id % 3 > 0, "owner": "pqrs"[id % 4]}


def list_tickets(cursor):
    return {
        "items": [get_ticket(cursor + n) for n in range(50)],
        "next": cursor + 50 if cursor < 450 else None,
    }


def compare(job, monty):
    data, tools = {name: DATA[name] for name in job.get("data", ())}, [get_ticket, list_tickets]
    ours, theirs, stop = [], [], time.monotonic() + 1
    while len(ours) < 7 or time.monotonic() < stop:
        began = time.perf_counter()
        value = ptclisp.run(f"; {len(ours)}\n{job['lisp']}", data=data, tools=tools).value
        between = time.perf_counter()
        with monty.checkout(limits={"max_feed_duration_secs": 5, "max_memory": 256_000_000}) as session:
            source = f"# {len(ours)}\n{job['python']}"
            expected = session.feed_run(source, inputs=data, external_lookup={f.__name__: f for f in tools})
        theirs.append(time.perf_counter() - between)
        ours.append(between - began)
        assert value == expected
    return statistics.median(ours) * 1000, statistics.median(theirs) * 1000


with pydantic_monty.Monty() as pool:
    for group, jobs in tomllib.loads(Path(__file__).with_name("workloads.toml").read_text()).items():
        print(f"{group:12}{'ptclisp ms':>12}{'Monty ms':>12}{'times faster':>14}")
        ratios = []
        for name, job in jobs.items():
            ours, theirs = compare(job, pool)
            ratios.append(theirs / ours)
            print(f"  {name:10}{ours:12.3f}{theirs:12.3f}{ratios[-1]:14.2f}")
        print(f"  geometric mean {statistics.geometric_mean(ratios):.2f}")
