"""Where private records may be shown."""

import sys

from ..refusal import Refusal


def require_private_sink(unattended: bool) -> None:
    """This guards against accidents. Whoever can run the command can read the files themselves."""
    if not (unattended or sys.stdout.isatty()):
        raise Refusal(
            "arguments/private_output_refused",
            "private records hold prompts and payloads, and the output is not going to a terminal. "
            "If they may go there, add --private-unattended.",
        )
