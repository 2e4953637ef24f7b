"""Runs `ptc` commands that meet a fault, each in a fork of one warm process.

It reads one JSON job a line: `argv`, `cwd`, and a fault. `die_at` sends `signal` just before the nth change
to the file system, and `room` is the size at which the system refuses to grow a file. A `warm` job runs
unforked, so that later ones find their modules loaded.
"""

import io
import itertools
import json
import os
import resource
import signal
import sys
from contextlib import chdir, redirect_stdout

from ptclisp.cli.main import main

CHANGES = ("write", "fsync", "link", "unlink", "rename", "mkdir")


def die_at(step, number):
    counter = itertools.count()

    def dying(real):
        def call(*arguments, **options):
            if next(counter) == step:
                os.kill(os.getpid(), number)
            return real(*arguments, **options)

        return call

    for name in CHANGES:
        setattr(os, name, dying(getattr(os, name)))


def attempt(job, report):
    os.chdir(job["cwd"])
    sys.stdout, sys.stderr = io.StringIO(), io.StringIO()
    sys.dont_write_bytecode = True
    if "room" in job:
        resource.setrlimit(resource.RLIMIT_FSIZE, (job["room"], job["room"]))
    if "die_at" in job:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        die_at(job["die_at"], job.get("signal", signal.SIGKILL))
    status = main(job["argv"])
    report.write(sys.stderr.getvalue())
    report.close()
    return status


if __name__ == "__main__":
    for line in sys.stdin:
        job = json.loads(line)
        if job.get("warm"):
            with redirect_stdout(io.StringIO()), chdir(job["cwd"]):
                status = main(job["argv"])
            print(json.dumps([status, ""]), flush=True)
            continue
        reading, writing = os.pipe()
        if (pid := os.fork()) == 0:
            os._exit(attempt(job, open(writing, "w")))  # noqa: SIM115
        os.close(writing)
        with open(reading) as report:
            err = report.read()
        print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), err]), flush=True)
