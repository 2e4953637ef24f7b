"""How far past its limits any builtin gets, called in a loop on hostile arguments.

Usage: python bounds.py [CALLS_PER_ARITY]
"""

import resource
import sys
import time
from pathlib import Path

import ptclisp

sys.path.append(str(Path(__file__).parents[1] / "support"))
from hostile_values import calls, session  # noqa: E402

LIMITS = ptclisp.Limits(timeout_ms=20, memory_bytes=200_000_000)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main():
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
    hostile, slowest, start_peak = session(100_000, LIMITS), [], peak_megabytes()
    for _, program in calls(int(sys.argv[1]) if sys.argv[1:] else 30):
        start, before = time.process_time(), peak_megabytes()
        try:
            hostile.run(f"(loop [] {program} (recur))")
        except ptclisp.LispError as error:
            assert error.reason != "internal_error", (program, error.__cause__)
        slowest.append((time.process_time() - start, program))
        if slowest[-1][0] > 0.3 or peak_megabytes() - before > 100:
            print(f"{slowest[-1][0]:6.2f} s {peak_megabytes() - before:5} MB more  {program}", flush=True)
    seconds, program = max(slowest)
    print(
        f"{len(slowest):,} calls under 20 ms and 200 MB. The slowest took {seconds * 1000:.0f} ms: {program}"
    )
    print(f"The process grew by {peak_megabytes() - start_peak} MB.")


main()
