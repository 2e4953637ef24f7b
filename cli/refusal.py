"""The one way for a command to stop with a message."""


class Refusal(Exception):
    """Raise it anywhere in a command: `main` prints `error: CODE: message` and exits with `status`.

    `code` is `area/name`, such as `repl/source_changed`. The message names the place, the cause and the
    way on. It may hold untrusted text and several lines.
    """

    def __init__(self, code: str, message: str, status: int = 1) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status = code, message, status


def bad_arguments(message: str, code: str = "invalid_arguments") -> Refusal:
    """A command line that is wrong before any file is read."""
    return Refusal(f"arguments/{code}", message, 2)
