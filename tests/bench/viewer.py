"""Time the viewer's pages over HTTP. Usage: python tests/bench/viewer.py [RUNS [EVENTS]]

`first` is a page that nothing has been computed for, and `again` is the best of five more requests.
"""

import http.client
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from html import unescape
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from stories import Store  # noqa: E402

ROUTE = {"alias": "model", "installation_revision": "v1"}


def write_many(store, count):
    """Short agent runs, spread over a month."""
    chance, samples = random.Random(0), []
    for turns in range(1, 9):
        story = store.story(
            "RUN", labels={"tags": {"cohort": "baseline" if turns % 2 else "candidate"}}
        ).begin()
        usage = {"input": 900, "output": 40, "total_cost": {"currency": "USD", "microunits": 310}}
        for _ in range(turns // 2):
            story.call("llm-request", {}, {"status": "ok"}, **ROUTE, usage=usage, duration_ms=700)
            story.evaluate("(return 1)")
        story.stop("error" if turns == 8 else "ok")
        spend = {"state": "available", **usage} if turns > 1 else {"state": "empty"}
        story.events[-1]["data"]["usage"]["llm_spend"] = spend
        for event in story.events:
            event["timestamp"] = "BEGAN"
        story.events[-1]["timestamp"] = "ENDED"
        samples.append(story.trace().decode())
    for number in range(count):
        began = datetime(2026, 9, 1) + timedelta(days=chance.triangular(0, 30, 22))
        ended = began + timedelta(seconds=chance.lognormvariate(1, 0.6))
        text = chance.choice(samples).replace("RUN", store.ref(number))
        text = text.replace("BEGAN", began.isoformat() + "Z").replace("ENDED", ended.isoformat() + "Z")
        (store.traces / f"{store.ref(number)}.jsonl").write_text(text)


def write_long(store, events):
    """Two runs of programs that each make nine calls. They differ in one program out of fifty.

    A third run has twenty calls with 100 kB each way.
    """
    for number in (1, 2):
        story = store.story(number).begin()
        while len(story.events) < events:
            for _ in range(9):
                story.call("shop.stock", {"sku": "A-1"}, {"status": "ok", "value": [1, 2, 3]}, duration_ms=1)
            story.evaluate(f"(return {number if story.count % 500 == 9 else 0})")
        store.save(story.finish(0))
    story, rows = store.story(3).begin(), [{"id": n, "sku": f"A-{n}"} for n in range(4_000)]
    for _ in range(20):
        story.call("shop.rows", {"rows": rows}, {"status": "ok", "value": rows})
    store.save(story.finish(0))


@contextmanager
def viewer(title, *arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "ptclisp.cli", "viewer", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        address = urlsplit(process.stdout.readline().strip())
        print(f"{title}: serving after {time.perf_counter() - start:.1f} s")
        connection = http.client.HTTPConnection(address.netloc)

        def measure(name, path):
            times = []
            for _ in range(6):
                start = time.perf_counter()
                connection.request("GET", address.path + path)
                response = connection.getresponse()
                body = response.read().decode()
                times.append((time.perf_counter() - start) * 1000)
                assert response.status == 200, body
            first, again = times[0], min(times[1:])
            print(f"  {name:<18} first {first:5.0f} ms, again {again:3.0f} ms, {len(body) // 1000} kB")
            return body

        try:
            yield measure
        finally:
            process.send_signal(signal.SIGINT)


def time_following(store, count):
    """In processor time: a look that finds no change, and the reading after one new run."""
    from ptclisp.analysis.locations import locate
    from ptclisp.cli.viewer.source import Grant, ServedEvidence

    for number in range(count):
        store.save(store.rich(number))
    time.sleep(0.2)  # the index leaves out files that are newer than this
    for private in (False, True):
        start = time.process_time()
        source = ServedEvidence(Grant(locate(traces=store.root), private, None))
        times = [time.process_time() - start]
        for is_changed in (False, False, True):
            if is_changed:
                store.save(store.rich(count + private))
                time.sleep(5)  # past its rest
            start = time.process_time()
            source.follow()
            times.append(time.process_time() - start)
        assert source.evidence.capture["traces"]["run_count"] == count + private + 1
        opening, _, look, reading = (each * 1000 for each in times)
        print(f"following {count:,} runs, {private=}:")
        print(f"  open {opening:.0f} ms, look {look:.2f} ms, read again {reading:.0f} ms")
        source.evidence.close()


def main(runs=100_000, events=16_000):
    with tempfile.TemporaryDirectory() as root:
        os.environ["XDG_CACHE_HOME"] = root
        many, long = Store(Path(root, "many")), Store(Path(root, "long"))
        time_following(Store(Path(root, "followed")), runs // 10)
        write_many(many, runs)
        write_long(long, events)
        with viewer(f"{runs:,} runs", "--traces", many.traces) as measure:
            older = re.search(r'rel="next" href="\./([^"]+)', measure("runs", ""))[1]
            measure("next page", unescape(older))
            measure("failed runs", "?status=error")
            measure("one tag, one day", "?tags=cohort%3Dbaseline&from=2026-09-20&to=2026-09-20")
            measure("one run", f"run?id={many.ref(7)}")
        with viewer(
            f"{events:,} events", "--traces", long.traces, "--inspection", long.inspection
        ) as measure:
            measure("waterfall", f"run?id={long.ref(1)}")
            measure("its second page", f"run?id={long.ref(1)}&page=2")
            measure("events", f"read?id={long.ref(1)}&collection=activity")
            measure("calls", f"read?id={long.ref(1)}&collection=capability_calls")
            measure("large calls", f"read?id={long.ref(3)}&collection=capability_calls")
            measure("two runs", f"compare?id={long.ref(1)}&id={long.ref(2)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
