"""Running a command so that neither it nor the caller can tell that this process is between them.

The command keeps the streams, descriptors and process group. This process takes its own signals from a
queue, so none can come between a run's start and its finish. That suits only a process with one thread.
"""

import os
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from signal import SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH

ABORTS = {SIGHUP, SIGINT, SIGQUIT, SIGTERM}
_PAUSES = {SIGTSTP, SIGTTIN, SIGTTOU}
_FROM_TERMINAL = {SIGINT, SIGQUIT, SIGWINCH, *_PAUSES}  # which signals its whole foreground group
_RELAYED = {*ABORTS, *_FROM_TERMINAL, SIGCONT, signal.SIGALRM, signal.SIGUSR1, signal.SIGUSR2}


class Relay:
    """Passes signals to one command. `aborted` says whether one of them asked it to end."""

    def __init__(self, watched: set[signal.Signals], mask: set[int | signal.Signals]) -> None:
        self._watched = watched
        self._mask = mask
        self.aborted = False

    def run(self, command: Sequence[str], cwd: Path, exported: Mapping[str, str], stdin: bytes | None) -> int:
        """The exit code, or minus the signal that ended it. OSError if it cannot start."""
        with ExitStack() as stack:
            fed = None
            if stdin is not None:
                import tempfile

                fed = stack.enter_context(tempfile.TemporaryFile())
                fed.write(stdin)
                fed.seek(0)
            moved = {} if cwd == Path.cwd() else {"PWD": str(cwd)}
            child = subprocess.Popen(
                command,
                stdin=fed,
                cwd=cwd,
                env={**_callers_environment(), **moved, **exported},
                close_fds=False,
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, self._mask),
            )
        child.returncode = code = self._wait(child.pid)
        return code

    def _wait(self, child: int) -> int:
        pausing = False
        stopped_by = None
        while True:
            changed, status = os.waitpid(child, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            if changed:
                if os.WIFEXITED(status) or os.WIFSIGNALED(status):
                    break
                stopped_by = os.WSTOPSIG(status) if os.WIFSTOPPED(status) else None
            # A shell sees only this process, so it stops when the command has. A bare SIGSTOP is a
            # debugger's, which would never continue this one.
            if stopped_by and (pausing or stopped_by in _PAUSES) and SIGCONT not in signal.sigpending():
                _take(stopped_by)
                stopped_by = None
            number, reached_child = _next_signal({*self._watched, SIGCHLD}, child)
            self.aborted |= number in ABORTS
            pausing = number in _PAUSES or (pausing and number != SIGCONT)
            if number != SIGCHLD and not reached_child:
                with suppress(PermissionError):  # it has become another user's
                    os.kill(child, number)
        while late := self._watched & signal.sigpending():
            self.aborted |= signal.sigwait(late) in ABORTS
        return os.waitstatus_to_exitcode(status)


@contextmanager
def relaying() -> Iterator[Relay]:
    # What the caller ignores, as nohup does, stays ignored for both.
    watched = {each for each in _RELAYED if signal.getsignal(each) != signal.SIG_IGN}
    on_child = signal.signal(SIGCHLD, lambda *_: None)  # an ignored signal need not be queued
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*watched, SIGCHLD})
    try:
        yield Relay(watched, mask)
    finally:
        signal.signal(SIGCHLD, on_child)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def abort_is_waiting() -> bool:
    return bool(ABORTS & signal.sigpending())


def die_of(number: int) -> None:
    """A shell's loop stops at Ctrl-C only if its command died of the signal; exit code 130 won't do."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # keep the command's own core file
    _take(number)


def _take(number: int) -> None:
    """Let a signal have its default effect on this process. After a stop, return once continued."""
    if number not in (signal.SIGKILL, signal.SIGSTOP):
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_UNBLOCK, {number}))


def _next_signal(numbers: set[signal.Signals], child: int) -> tuple[int, bool]:
    """A signal, and whether the child has had it too."""
    if sys.platform == "darwin":  # which does not say who sent it
        number = signal.sigwait(numbers)
        return number, number in _FROM_TERMINAL
    info = signal.sigwaitinfo(numbers)
    from_terminal = info.si_signo in _FROM_TERMINAL and info.si_code > 0
    return info.si_signo, from_terminal or info.si_pid == child


def _callers_environment() -> dict[str, str]:
    """In the C locale Python sets LC_CTYPE as it starts (PEP 538). Only Linux keeps what was there before."""
    environment = dict(os.environ)
    with suppress(OSError):
        given = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
        environment.pop("LC_CTYPE", None)
        for entry in given:
            if entry.startswith("LC_CTYPE="):
                environment["LC_CTYPE"] = entry.removeprefix("LC_CTYPE=")
    return environment
