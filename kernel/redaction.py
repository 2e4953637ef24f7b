"""Striking the host's secrets from whatever a provider sends back, before a program or a record sees it."""

import re
from collections.abc import Iterable
from typing import Any

from ptclisp.codec import encode

MARK = "[redacted]"

# A shorter secret is struck only where it is a whole word.
_DISTINCT = 8
# What people give a server that wants no key, or bind as a setting. Results hold these for their own reasons.
_SHORTEST = 4
_PLACEHOLDERS = {"none", "null", "empty", "dummy", "unused", "local", "ollama", "test", "true", "false"}
# The passwords that servers are shipped with, which everyone knows.
_PLACEHOLDERS |= {"postgres", "postgresql", "mysql", "redis", "root", "admin", "guest", "password", "example"}
# Each line of a PEM block or the like is struck alone too, since logs indent and prefix lines.
_DISTINCT_LINE = 24

_URL = re.compile(r"(?P<scheme>\w[\w+:]*)://(?P<user>[^:/@]*):(?P<password>[^/]+)@(?P<place>.*)")
_PAIR_OR_TOKEN = re.compile(r"[^:\n]*:(?!//)(.+)|(?i:bearer|basic) +(.+)")
_PASSWORD_SETTING = re.compile(r"(?i)(?:^|[?&; ])(?:password|pwd)=([^&; ]+)")
_PLAIN_WORD = re.compile(r"[a-z]{1,12}")


class Redactor:
    """Finds a secret as it is, and as JSON, a URL or base64 spells it."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        secrets = set(secrets)
        spellings = {spelling for secret in secrets if _hides(secret) for spelling in _spellings(secret)}
        self._all = sorted(spellings, key=len, reverse=True)
        self._distinct = [spelling for spelling in self._all if len(spelling) >= _DISTINCT]
        self._encoded = [encode(spelling)[1:-1] for spelling in self._all]
        short = self._all[len(self._distinct) :]
        self._in_results = _words(short)
        self._in_errors = _words([*short, *(secrets - spellings)])

    def __call__(self, value: Any) -> Any:
        """A diagnostic, as text or JSON data. Here a placeholder is struck too."""
        return self._strike(value, self._in_errors) if self._all or self._in_errors else value

    def result(self, value: Any, encoded: bytes | None = None) -> Any:
        """JSON data, which is given back uncopied if it is clean. `encoded` spares encoding it again."""
        if not self._encoded:
            return value
        encoded = encode(value) if encoded is None else encoded
        clean = not any(each in encoded for each in self._encoded)
        return value if clean else self._strike(value, self._in_results)

    def _strike(self, value: Any, words: re.Pattern[str] | None) -> Any:
        if type(value) is dict:
            return {self._strike(k, self._in_results): self._strike(v, words) for k, v in value.items()}
        if type(value) is list:
            return [self._strike(item, words) for item in value]
        if type(value) is str:
            for spelling in self._distinct:
                value = value.replace(spelling, MARK)
            return words.sub(MARK, value) if words else value
        return MARK if type(value) is int and str(value) in self._all else value


def _hides(secret: str) -> bool:
    return len(secret) >= _SHORTEST and secret.lower() not in _PLACEHOLDERS


def _words(texts: list[str]) -> re.Pattern[str] | None:
    choices = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])") if texts else None


def _parts(secret: str) -> set[str]:
    """What a server may echo alone: a long line, a password, or the token after a scheme."""
    from urllib.parse import unquote

    parts = {line.strip() for line in secret.splitlines() if len(line.strip()) >= _DISTINCT_LINE}
    passwords = _PASSWORD_SETTING.findall(secret)
    if url := _URL.fullmatch(secret):
        password = url["password"]
        passwords.append(f"{url['user']}:{password}")
        # A plain word that also names the user, the host or the database is all over honest results.
        names = re.findall(r"\w+", " ".join(url.group("scheme", "user", "place")))
        if not (password in names and _PLAIN_WORD.fullmatch(password)):
            passwords.append(password)
    elif match := _PAIR_OR_TOKEN.fullmatch(secret):
        passwords.append(match[1] or match[2])
    for password in passwords:
        parts.update(filter(_hides, (password, unquote(password))))
    return parts


def _spellings(secret: str) -> set[str]:
    import json
    from urllib.parse import quote, quote_plus

    spellings = set()
    for text in {secret, *_parts(secret)}:
        escaped = json.dumps(text)[1:-1]
        spellings |= {text, escaped, escaped.replace("/", "\\/"), json.dumps(text, ensure_ascii=False)[1:-1]}
        spellings |= {quote(text), quote(text, safe=""), quote_plus(text)}
        spellings |= _in_base64(text.encode())
    return spellings


def _in_base64(data: bytes) -> set[str]:
    from base64 import b64encode

    spellings = {b64encode(data).decode()}
    for skip in range(3):  # inside longer base64, whole groups of three bytes keep their spelling
        groups = data[skip : skip + (len(data) - skip) // 3 * 3]
        if len(groups) >= 6:
            spellings.add(b64encode(groups).decode())
    return spellings
