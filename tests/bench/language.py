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

WORDS = "how do I reset my password billing refund export the report for a team plan invoice api key limit"


def sentence(length):
    return " ".join(rng.choices(WORDS.split(), k=length))


DATA |= {
    "invoices": [
        {
            "number": f"INV-{n:04}",
            "issued": f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            "lines": [
                {"quantity": rng.randint(1, 5), "cents": 500 * rng.randint(1, 9)}
                for _ in range(rng.randint(1, 4))
            ],
        }
        for n in range(600)
    ],
    "payments": [
        {"invoice": f"INV-{rng.randrange(620):04}", "cents": 2500 * rng.randint(1, 9)} for _ in range(900)
    ],
    "contacts": [
        {
            "email": rng.choice(["p{}@example.com", " P{}@Example.com", ""]).format(rng.randrange(700)),
            "name": f"Person {n}",
            "updated": 1_700_000_000 + rng.randrange(10**7),
            "source": rng.choice(["crm", "form", "import"]),
        }
        for n in range(2000)
    ],
    "messages": [
        {
            "author": f"dev{rng.randrange(12)}",
            "text": f"{sentence(9)} {rng.choice(['OPS', 'WEB', 'ok'])}-{rng.randrange(40)}, {sentence(6)}",
        }
        for _ in range(400)
    ],
    "clicks": [{"user": f"u{rng.randrange(150)}", "at": rng.randrange(86_400)} for _ in range(5000)],
}
ARTICLES = [{"title": sentence(4).title(), "body": sentence(40), "url": f"/help/{n}"} for n in range(40)]


def get_ticket(id):
    return {"id": id, "title": f"Ticket {id}", "open": id % 3 > 0, "owner": "pqrs"[id % 4]}


def list_tickets(cursor):
    return {
        "items": [get_ticket(cursor + n) for n in range(50)],
        "next": cursor + 50 if cursor < 450 else None,
    }


def get_order(order_id):
    return {"id": order_id, "total": 180, "age_days": 41, "customer": {"id": 9, "tier": "gold"}}


def issue_refund(order_id, amount):
    return {"refund_id": f"R-{order_id}", "amount": amount}


def get_package(name):
    n = int(name[3:])
    needs = [f"lib{k}" for k in (2 * n + 1, 2 * n + 2, 3 * n + 2) if k < 60]
    return {"name": name, "license": "GPL-3.0" if n % 11 == 7 else "MIT", "dependencies": needs}


def get_calendar(person):
    starts = range(540 + 15 * len(person), 1020, 170)
    return [{"title": "Meeting", "start": start, "end": start + 30} for start in starts]


def search_help(query):
    return {"query": query, "results": ARTICLES}


TOOLS = [get_ticket, list_tickets, get_order, issue_refund, get_package, get_calendar, search_help]


def compare(job, monty):
    data = {name: DATA[name] for name in job.get("data", ())}
    ours, theirs, stop = [], [], time.monotonic() + 1
    while len(ours) < 7 or time.monotonic() < stop:
        began = time.perf_counter()
        value = ptclisp.run(f"; {len(ours)}\n{job['lisp']}", data=data, tools=TOOLS).value
        between = time.perf_counter()
        with monty.checkout(limits={"max_feed_duration_secs": 5, "max_memory": 256_000_000}) as session:
            source = f"# {len(ours)}\n{job['python']}"
            expected = session.feed_run(source, inputs=data, external_lookup={f.__name__: f for f in TOOLS})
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
