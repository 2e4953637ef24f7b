"""Recording one command as a run."""

import os
import time
from collections.abc import Callable, Sequence

from .child import ABORTS, abort_is_waiting, die_of, relaying
from .errors import TelemetryError
from .events import Json
from .link import REPO_VARIABLE, ROOT_VARIABLE, RUN_VARIABLE
from .registry import Registry

NOT_LAUNCHED = 127


def wrap(
    registry: Registry,
    command: Sequence[str],
    start: Json,
    outcome: str | None,
    stdin: bytes | None,
    warn: Callable[[str], None],
) -> int:
    """The command's exit code. If a signal ended it, the same signal ends this process.

    `stdin` is the command's input, if this process has already read it.
    """
    with relaying() as relay:
        run_id = registry.start(**start)
        exported = {
            RUN_VARIABLE: run_id,
            ROOT_VARIABLE: str(registry.root),
            REPO_VARIABLE: str(registry.base),
        }
        # Held open, because `git clean` or a change of branch may delete it.
        with registry.path(run_id).open("rb") as record:
            began = time.monotonic()
            cause = None
            try:
                code = relay.run(command, registry.directory, exported, stdin)
            except OSError as error:
                warn(f"{command[0]}: {error.strerror}")
                message = f"{os.path.basename(command[0])}: {error.strerror}"
                code = NOT_LAUNCHED
                cause = {"kind": type(error).__name__, "message": message}
            seconds = time.monotonic() - began
            exit_code = code if code >= 0 else 128 - code
            status, usual = _ending(code, relay.aborted)
            try:
                if not registry.path(run_id).exists():
                    registry.restore(run_id, record.read())
                registry.finish(
                    run_id,
                    status,
                    outcome=outcome or registry.recorded(run_id)["outcome"] or usual,
                    exit_code=exit_code,
                    duration_seconds=seconds,
                    error=cause,
                    give_up=abort_is_waiting,
                )
            except (TelemetryError, OSError) as error:
                warn(f"the finish of run {run_id} was not recorded: {error}")
        if code < 0:
            die_of(-code)
        return exit_code


def _ending(code: int, aborted: bool) -> tuple[str, str | None]:
    """The status, and the outcome if nobody declares one."""
    if code == 0:
        return "completed", None
    return ("aborted", "killed") if aborted or -code in ABORTS else ("failed", "crashed")
