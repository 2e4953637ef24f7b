import subprocess
import sys
import uuid

from ptclisp.telemetry import reconcile

# Waits for the others, races them for one id, then writes to its own run and to the shared one.
WRITER = """
import sys
from ptclisp.telemetry import Registry, TelemetryError

registry, (shared, name, count) = Registry(), sys.argv[1:]
print(flush=True)
sys.stdin.read()
try:
    registry.start(name, run_id=shared, prompt="the same brief")
except TelemetryError as error:
    assert error.code == "run_exists"
with registry.record(name, prompt="the same brief"):
    for number in range(int(count)):
        registry.note(shared, f"{name} {number} " + "x" * 9000)
        print(name, number, flush=True)
"""


def start_writers(shared, counts):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    commands = (
        [sys.executable, "-c", WRITER, shared, f"w{at}", str(count)] for at, count in enumerate(counts)
    )
    writers = [subprocess.Popen(command, **pipes) for command in commands]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    return writers


def test_twenty_writers_and_a_kill_lose_nothing(repo):
    shared = str(uuid.uuid4())
    doomed, *others = writers = start_writers(shared, [1_000_000, *[5] * 19])
    acknowledged = [doomed.stdout.readline() for _ in range(3)]
    doomed.kill()
    for writer in writers:
        with writer:
            acknowledged += writer.stdout
    assert [writer.returncode for writer in others] == [0] * 19

    runs = {run["run_id"]: run for run in repo.registry.runs()}
    notes = [note.rstrip("x").strip() for note in runs.pop(shared)["notes"]]
    assert len(set(notes)) == len(notes) and {line.strip() for line in acknowledged} <= set(notes)
    assert len(acknowledged) >= 19 * 5 + 3
    statuses = {run["task"]: run["status"] for run in runs.values()}
    assert statuses == {f"w{at}": "completed" for at in range(1, 20)} | {"w0": "interrupted"}
    # The kill may tear the one note that it cut short, and nothing else.
    assert [finding.kind for finding in reconcile(repo.registry).defects] in ([], ["corrupt_record"])


def test_a_torn_line_does_not_spoil_the_next(bare_place):
    registry = bare_place.registry
    run_id = registry.start()
    with registry.path(run_id).open("ab") as file:
        file.write(b'{"at": "2026-')
    registry.note(run_id, "after the tear")
    (record,) = registry.records()
    assert (record.run["notes"], record.corrupt_lines) == (["after the tear"], [2])
