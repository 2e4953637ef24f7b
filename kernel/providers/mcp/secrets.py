"""The secrets to strike from what one server says."""

from typing import Any

from ...redaction import Redactor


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
