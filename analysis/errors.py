"""The one error of reading evidence."""

from ptclisp.errors import PtcError


class EvidenceError(PtcError):
    """Evidence that cannot be admitted, or a query that cannot be answered.

    `code` is a stable name such as `malformed_source`. `message` gives the place, the cause and the way
    on. It names files relative to their directory and never holds a payload, so it is safe to show.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
