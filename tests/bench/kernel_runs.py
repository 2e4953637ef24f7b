"""What a Kernel run costs in process, with its trace in memory. Prints the best of five, in CPU time."""

import threading
import time

from ptclisp.kernel import Application, Capability, Component, Kernel, MemorySink, Mission

CASES = [
    ("a run", '{"greeting" (str "hello " (:name input))}', 1),
    ("a run with one mission evaluation", '(kernel/eval-source "default" "(+ 1 2)")', 1),
    ("a traced call", "(dotimes [n 100] (tool/echo {:n n}))", 100),
    ("a traced inline call", "(dotimes [n 100] (tool/inline {:n n}))", 100),
]


def microseconds(body, runs):
    main = Component("main", f"(ns main) (defn run [input] {body})", ["kernel"])
    kernel = Kernel(
        Application("main/run", [main, "kernel"], {"default": Mission()}, {"name": "world"}),
        capabilities=[Capability("echo", dict), Capability("inline", dict, inline=True)],
    )
    rounds = []
    for _ in range(5):
        began = time.process_time()
        for _ in range(runs):
            assert kernel.run(events=MemorySink()).ok
        rounds.append(time.process_time() - began)
    return min(rounds) / runs * 1e6


if __name__ == "__main__":
    for label, body, repeats in CASES:
        print(f"{label:36}{microseconds(body, 1000 // repeats) / repeats:8.0f} µs")
    print(f"{'threads left':36}{threading.active_count() - 1:8}")
