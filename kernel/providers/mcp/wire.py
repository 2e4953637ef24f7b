"""What servers really send, put so that the SDK can read it."""

import json
import re
from contextlib import suppress

# An escaped backslash and a whole pair are matched first, so that only a lone half is captured.
_ESCAPE = re.compile(
    r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_BATCH = re.compile(r"\s*\[")


def messages_in(text: str) -> list[str]:
    """The JSON text of each message. Text that is not JSON comes back for the caller to judge.

    A JavaScript server that cuts a string inside an emoji sends half of it, which becomes U+FFFD.
    Protocol version 2025-03-26 lets a server send several messages as one array.
    """
    if _SURROGATE.search(text):
        text = _ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], text)
    if _BATCH.match(text):
        with suppress(ValueError, RecursionError):
            return [json.dumps(message) for message in json.loads(text)]
    return [text]


def reply_in(text: str) -> str:
    """The answer in the body of an HTTP response, which may also hold notifications."""
    messages = messages_in(text)
    if len(messages) == 1:
        return messages[0]
    for message in messages:
        claim = json.loads(message)
        if type(claim) is dict and "method" not in claim:
            return message
    return text
