"""Time that a test moves forward, so that a limit can be generous and still run out where the test wants."""

import sys
import time

from ptclisp.kernel.execution.call import Call


class SkippingClock:
    """Takes the place of `monotonic` in each loaded module of ours, until the test ends."""

    def __init__(self, monkeypatch):
        self._ahead = self._worked = 0
        self._monkeypatch = monkeypatch
        for name, module in list(sys.modules.items()):
            if name.startswith("ptclisp") and vars(module).get("monotonic") is time.monotonic:
                monkeypatch.setattr(module, "monotonic", self)
            if name.startswith("ptclisp") and vars(module).get("thread_time") is time.thread_time:
                monkeypatch.setattr(module, "thread_time", lambda: time.thread_time() + self._worked)

    def __call__(self):
        return time.monotonic() + self._ahead

    def skip(self, seconds):
        """The time passes as if this thread had worked."""
        self._ahead += seconds
        self._worked += seconds

    def starve(self, seconds):
        """The time passes as if other threads had the processor."""
        self._ahead += seconds

    def run_out_in_the_next_call(self):
        """That capability call begins with 50 ms left of its evaluation's time."""
        begin, once = Call.__init__, iter([True])

        def late(call, *arguments):
            begin(call, *arguments)
            if next(once, False):
                self.skip(call.seconds_left() - 0.05)

        self._monkeypatch.setattr(Call, "__init__", late)
