"""Striking the host's secrets from whatever a provider sends back, before a program or a record sees it."""

import re
from collections.abc import Iterable
from typing import Any

from ptclisp.codec import encode

MARK = "[redacted]"

# A shorter credential is usually a placeholder such as "none", which results may hold for their own reasons.
_DISTINCT = 8
# Each line of a PEM block or the like is struck alone too, since logs indent and prefix lines.
_DISTINCT_LINE = 24


class Redactor:
    """Finds a secret as it is, and as JSON, a URL or base64 spells it."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        secrets = set(secrets)
        spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        self._distinct = sorted((s for s in spellings if len(s) >= _DISTINCT), key=len, reverse=True)
        self._encoded = [encode(spelling)[1:-1] for spelling in self._distinct]
        self._short = "|".join(re.escape(s) for s in sorted(secrets, reverse=True) if len(s) < _DISTINCT)

    def __call__(self, value: Any) -> Any:
        """A diagnostic, as text or JSON data. Here a short secret is struck too, where it is a whole word."""
        return self._strike(value, bool(self._short)) if self._distinct or self._short else value

    def result(self, value: Any, encoded: bytes | None = None) -> Any:
        """JSON data, which is given back uncopied if it is clean. `encoded` spares encoding it again."""
        if not self._encoded:
            return value
        encoded = encode(value) if encoded is None else encoded
        return self._strike(value, False) if any(each in encoded for each in self._encoded) else value

    def cut(self, text: str) -> str:
        """A diagnostic whose end is lost, and which may therefore stop in the middle of a secret."""
        text = self(text)
        for spelling in self._distinct:
            start = max(0, len(text) - len(spelling))
            while (start := text.find(spelling[:3], start)) >= 0:
                if spelling.startswith(text[start:]):
                    return text[:start] + MARK
                start += 1
        return text

    def _strike(self, value: Any, short: bool) -> Any:
        if type(value) is dict:
            return {self._strike(key, False): self._strike(item, short) for key, item in value.items()}
        if type(value) is list:
            return [self._strike(item, short) for item in value]
        if type(value) is str:
            for spelling in self._distinct:
                value = value.replace(spelling, MARK)
            return re.sub(rf"(?<!\w)(?:{self._short})(?!\w)", MARK, value) if short else value
        return MARK if type(value) is int and str(value) in self._distinct else value


def _spellings(secret: str) -> set[str]:
    import json
    from base64 import b64encode
    from urllib.parse import quote, quote_plus

    plain = {secret, *(line.strip() for line in secret.splitlines() if len(line.strip()) >= _DISTINCT_LINE)}
    if ":" in secret and "\n" not in secret:  # USER:PASSWORD, whose password a server may echo alone
        password = secret.partition(":")[2]
        plain.add(password if len(password) >= _DISTINCT else secret)
    spellings = {b64encode(secret.encode()).decode()}
    for text in plain:
        escaped = json.dumps(text)[1:-1]
        spellings |= {text, escaped, escaped.replace("/", "\\/"), json.dumps(text, ensure_ascii=False)[1:-1]}
        spellings |= {quote(text), quote(text, safe=""), quote_plus(text)}
    return spellings
