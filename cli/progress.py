"""A line on stderr that shows long work going on. It appears only on a terminal, and leaves no trace."""

import gc
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

_QUIET_SECONDS = 0.6


class Progress:
    """A context manager. Call it with `(done, total)` to show a count beside the time."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._count = ""
        self._finished = threading.Event()
        self._thread: threading.Thread | None = None

    def __call__(self, done: int, total: int) -> None:
        self.tell(f"{done:,} of {total:,} files")

    def tell(self, text: str) -> None:
        self._count = f" {text},"

    def __enter__(self) -> Self:
        self._count = ""
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            self._finished.clear()
            self._thread = threading.Thread(target=self._tick, daemon=True)
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        if self._thread:
            self._thread.join()

    def _tick(self) -> None:
        began = time.monotonic()
        if self._finished.wait(_QUIET_SECONDS):
            return
        while not self._finished.is_set():
            self._show(f"{self._label}:{self._count} {time.monotonic() - began:.0f} s (Ctrl-C stops)")
            self._finished.wait(0.2)
        self._show("")

    def _show(self, text: str) -> None:
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


@contextmanager
def reading() -> Iterator[Progress]:
    """Around a capture of evidence. All that it builds stays, so the collector would search it in vain."""
    gc.disable()
    try:
        with Progress("reading") as progress:
            yield progress
    finally:
        gc.freeze()
        gc.enable()
