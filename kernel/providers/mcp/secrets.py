"""The secrets to strike from what one server says."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

from ...redaction import Redactor

_SECRET_NAME = re.compile(
    r"(?i)(key|token|secret|passw(or)?d|pass|pwd|auth|authorization|credentials?|cookie|dsn|headers)$"
    r"|(^|[-_])(pat|secret)([-_]|$)"
)
# Narrower, since what follows a switch such as `--no-auth` is not its value.
_SECRET_FLAG = re.compile(r"(?i)(key|token|secret|password|-pat)$")
_IDENTIFIER_NAME = re.compile(r"(?i)(ids?|sha|commit|ref|revision|version)$")
# As in `--token=VALUE`, Docker's `-e NAME=VALUE` and a bridge's `--header "Name: VALUE"`.
_SETTING = re.compile(r"(?P<name>[\w-]+)(?:=|:(?!//) *)(?P<value>.+)")
_URL = re.compile(r"\w[\w+]*://(?P<password>[^:/@]*:[^/]+@)?[^/?]*(?P<path>[^?]*)\??(?P<query>.*)")
_TOKEN = re.compile(r"[\w.+=-]+")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{20,}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


class Secrets:
    """The host's credentials, and those that only a connection learns of, such as an OAuth token."""

    def __init__(self, credentials: Redactor) -> None:
        self._credentials = credentials
        self._known: frozenset[str] = frozenset()
        self._learnt = Redactor()

    def add(self, secret: str) -> None:
        if secret and secret not in self._known:
            self._known |= {secret}
            self._learnt = Redactor(self._known)

    def __call__(self, diagnostic: Any) -> Any:
        return self._learnt(self._credentials(diagnostic))

    def result(self, value: Any, encoded: bytes | None = None) -> Any:
        """JSON data, which is given back uncopied if it is clean."""
        struck = self._credentials.result(value, encoded)
        return self._learnt.result(struck, encoded if struck is value else None)


def names_a_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def written_secrets(settings: Mapping[str, str], arguments: Sequence[str]) -> list[str]:
    """The secrets among an entry's variables or headers, and in its arguments or its URL.

    The format does not say which values are secret, and striking every one would spoil results. So a
    secret is known by its name, or else by its look.
    """
    named = list(settings.items())
    for previous, argument in zip(["", *arguments], arguments):
        flag = previous if previous.startswith("-") and "=" not in previous else ""
        if setting := _SETTING.fullmatch(argument):
            named.append((setting["name"], setting["value"]))
        if _SECRET_FLAG.search(flag) or _IDENTIFIER_NAME.search(flag):
            named.append((flag, argument))
        elif not setting:
            named.append(("", argument))
    return [secret for name, value in named for secret in _secrets_in(name, value)]


def _secrets_in(name: str, value: str) -> Iterator[str]:
    if names_a_secret(name):
        yield value
    if url := _URL.fullmatch(value):
        if url["password"]:
            yield value
        yield from _random_tokens(url["path"])
        for key, parameter in parse_qsl(url["query"]):
            yield from _secrets_in(key, parameter)
    elif not _IDENTIFIER_NAME.search(name) and not value.startswith(("/", "~", ".")):
        yield from _random_tokens(value)


def _random_tokens(text: str) -> Iterator[str]:
    """What people write is made of words. In a random key, the kind of character changes every second one."""
    for token in _TOKEN.findall(text):
        if any(len(run) < 3 * len(_WORD.findall(run)) for run in _UNBROKEN.findall(token)):
            yield token
