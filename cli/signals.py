"""What a supervisor's SIGTERM, or the SIGHUP of a closed terminal, does to a command that records."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from ..kernel.recording.interrupts import ENDING_SIGNALS, Terminated


@contextmanager
def ending_in_order() -> Iterator[None]:
    """They unwind the command as Ctrl-C does, so that its evidence and its providers are closed."""
    with ExitStack() as stack:
        for number in ENDING_SIGNALS:
            if signal.getsignal(number) is signal.SIG_DFL:  # under `nohup` it stays ignored
                signal.signal(number, _terminate)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _terminate(*_: object) -> NoReturn:
    raise Terminated
