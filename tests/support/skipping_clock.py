"""Time that a test moves forward, so that a limit can be generous and still run out where the test wants."""

import sys
import time

from ptclisp.kernel.execution.dispatch import Call


class SkippingClock:
    """Takes the place of `monotonic` in each loaded module of ours, until the test ends."""

    def __init__(self, monkeypatch):
        self._ahead, self._monkeypatch = 0, monkeypatch
        for name, module in list(sys.modules.items()):
            if name.startswith("ptclisp") and vars(module).get("monotonic") is time.monotonic:
                monkeypatch.setattr(module, "monotonic", self)

    def __call__(self):
        return time.monotonic() + self._ahead

    def skip(self, seconds):
        self._ahead += seconds

    def run_out_in_the_next_call(self):
        """That capability call begins with 50 ms left of its evaluation's time."""
        begin, once = Call.__init__, iter([True])

        def late(call, *arguments):
            begin(call, *arguments)
            if next(once, False):
                self.skip(call.seconds_left() - 0.05)

        self._monkeypatch.setattr(Call, "__init__", late)
