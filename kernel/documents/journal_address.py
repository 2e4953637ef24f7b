"""The host file's `journal`: the PostgreSQL server that keeps the journals of its runs."""

import re
from typing import NamedTuple

from ..credentials import Credentials
from ..schemas import A_NAME, closed

SCHEMA = closed(
    {
        "url": {"type": "string", "maxLength": 4_096},
        "credential": A_NAME,
    },
    "url",
)


class JournalAddress(NamedTuple):
    """`credential` names the password, which the `url` lacks."""

    url: str
    credential: str | None
    credentials: Credentials

    def with_password(self) -> str:
        """Reads the credential. Raises KernelError."""
        if self.credential is None:
            return self.url
        from urllib.parse import quote

        password = quote(self.credentials.read(self.credential), safe="")
        separator = "&" if "?" in self.url else "?"
        return f"{self.url}{separator}password={password}"


def is_url(text: str) -> bool:
    """Not left to the schema, whose refusal would quote the text, and any password in it."""
    return re.fullmatch(r"postgres(ql)?://[^\s\x00]*", text) is not None


def holds_password(url: str) -> bool:
    """In either place where libpq takes one: after the user, or as a parameter."""
    return re.search(r"://[^/@]*:[^/@]*@|[?&](ssl)?password=", url) is not None
