"""Running one command as a run, so that neither the command nor its caller can tell the difference.

The command keeps the streams, descriptors and process group. This process takes its own signals from a
queue, so none can come between the start and the finish. That suits only a process with one thread.
"""

import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from signal import SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2

from . import files
from .errors import TelemetryError
from .events import Json
from .link import REPO_VARIABLE, ROOT_VARIABLE, RUN_VARIABLE
from .registry import Registry

NOT_LAUNCHED = 127
_STOPS = {SIGHUP, SIGINT, SIGQUIT, SIGTERM}


def wrap(
    registry: Registry, command: Sequence[str], start: Json, outcome: str | None, warn: Callable[[str], None]
) -> int:
    """The command's exit code. If a signal ended it, the same signal ends this process."""
    # What the caller ignores, as nohup does, stays ignored for both.
    watched = {
        each for each in (*_STOPS, SIGALRM, SIGUSR1, SIGUSR2) if signal.getsignal(each) != signal.SIG_IGN
    }
    on_child = signal.signal(SIGCHLD, lambda *_: None)  # an ignored signal need not be queued
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*watched, SIGCHLD})
    try:
        run_id = registry.start(**start)
        exported = {
            RUN_VARIABLE: run_id,
            ROOT_VARIABLE: str(registry.root),
            REPO_VARIABLE: str(registry.base),
        }
        opening, began = files.read(registry.path(run_id)), time.monotonic()
        try:
            child = subprocess.Popen(
                command,
                cwd=registry.directory,
                env=os.environ | exported,
                close_fds=False,
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask),
            )
        except OSError as error:
            warn(f"{command[0]}: {error.strerror}")
            cause = {
                "kind": type(error).__name__,
                "message": f"{os.path.basename(command[0])}: {error.strerror}",
            }
            code, ending = NOT_LAUNCHED, _ending(NOT_LAUNCHED, False, outcome)
            ending["error"] = cause
        else:
            stopped = _wait(child, watched)
            code, ending = child.returncode, _ending(child.returncode, stopped, outcome)
        ending["duration_seconds"] = time.monotonic() - began
        try:
            if not registry.path(run_id).exists():  # as after `git clean` or a change of branch
                registry.create(run_id, opening)
            registry.finish(run_id, **ending, give_up=lambda: bool(_STOPS & signal.sigpending()))
        except (TelemetryError, OSError) as error:
            warn(f"the finish of run {run_id} was not recorded: {error}")
        if code < 0:
            _die(-code)
        return ending["exit_code"]
    finally:
        signal.signal(SIGCHLD, on_child)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _wait(child: "subprocess.Popen[bytes]", watched: set[signal.Signals]) -> bool:
    """Pass signals on until the child ends. True if one of them asked it to stop."""
    stopped = False
    while child.poll() is None or watched & signal.sigpending():
        number, reached_child = _next_signal({*watched, SIGCHLD}, child.pid)
        stopped |= number in _STOPS
        if number != SIGCHLD and not reached_child:
            child.send_signal(number)
    return stopped


def _next_signal(numbers: set[signal.Signals], child: int) -> tuple[int, bool]:
    """A signal, and whether the child has had it too: the terminal signals its whole foreground group."""
    if sys.platform == "darwin":  # which does not say who sent it
        number = signal.sigwait(numbers)
        return number, number in (SIGINT, SIGQUIT)
    info = signal.sigwaitinfo(numbers)
    from_terminal = info.si_signo in (SIGINT, SIGQUIT) and info.si_code > 0
    return info.si_signo, from_terminal or info.si_pid == child


def _ending(code: int, stopped: bool, outcome: str | None) -> Json:
    if code == 0:
        return {"status": "completed", "outcome": outcome, "exit_code": 0}
    aborted = stopped or -code in _STOPS
    status, usual = ("aborted", "killed") if aborted else ("failed", "crashed")
    return {"status": status, "outcome": outcome or usual, "exit_code": code if code > 0 else 128 - code}


def _die(number: int) -> None:
    """A shell's loop stops at Ctrl-C only if its command died of the signal; exit code 130 won't do."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # keep the command's own core file
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
