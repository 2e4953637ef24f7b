"""The one way for a command to stop with a message."""

from ptclisp.errors import PtcError

from ..kernel.codes import command_status


class Refusal(PtcError):
    """Raise it anywhere in a command: `main` prints `error: PHASE/CODE: message` and exits.

    `name` is the phase and the code, such as `repl/source_changed`. The message names the place, the cause
    and the way on. It may hold untrusted text and several lines.
    """

    def __init__(self, name: str, message: str) -> None:
        super().__init__(f"{name}: {message}")
        self.phase, _, self.code = name.partition("/")
        self.message = message
        self.exit_status = command_status(self.phase)


def bad_arguments(message: str, code: str = "invalid_arguments") -> Refusal:
    """A command line that is wrong before any file is read."""
    return Refusal(f"arguments/{code}", message)
