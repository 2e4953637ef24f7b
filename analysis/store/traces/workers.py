"""Spare cores read a large directory from its far end, while the capture reads it from the front.

What they send is only a shortcut: readings by the digest of the bytes that they saw. The capture reads
and hashes every file itself, so a changed file finds no entry, and a worker that fails costs only time.
"""

import hashlib
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, PIPE

from ..files import Directory, Member
from .columns import pack_runs, unpack_runs
from .reading import Reading, read_trace, sound_readings

_BATCH = 256


@contextmanager
def reading_ahead(path: str, members: list[Member], workers: int) -> Iterator[dict[bytes, Reading]]:
    """A table that fills while the block runs. The workers end with it."""
    known: dict[bytes, Reading] = {}
    with ExitStack() as stack:
        for index in range(workers):
            try:
                command = [sys.executable, "-P", "-m", __name__]
                worker = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            except OSError:
                break
            work = path, [(member.name, member.size) for member in members[::-1][index::workers]]
            thread = threading.Thread(target=_collect, args=(worker, work, known), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(worker.kill)
        yield known


def _collect(worker: "subprocess.Popen[bytes]", work: object, known: dict[bytes, Reading]) -> None:
    assert worker.stdin and worker.stdout
    with suppress(OSError, EOFError, pickle.UnpicklingError), worker:
        pickle.dump(work, worker.stdin)
        worker.stdin.close()
        while True:
            digests, packed = pickle.load(worker.stdout)
            known.update(zip(digests, sound_readings(unpack_runs(packed))))


def _work() -> None:
    path, files = pickle.load(sys.stdin.buffer)
    with Directory(path, "traces") as directory:
        for start in range(0, len(files), _BATCH):
            contents = filter(None, (directory.read(*file) for file in files[start : start + _BATCH]))
            batch = {hashlib.sha256(content).digest(): read_trace(content) for content in contents}
            # Columns pickle in a third of the time of objects. The capture reads any other file itself.
            sound = {digest: each.runs[0] for digest, each in batch.items() if len(each.runs) == 1}
            pickle.dump((list(sound), pack_runs(list(sound.values()))), sys.stdout.buffer)
            sys.stdout.flush()


if __name__ == "__main__":
    _work()
