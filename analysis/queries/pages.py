"""Cursors, and fitting an answer under the result ceiling."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ptclisp.codec import decode, encode

from ..errors import EvidenceError
from .options import invalid

Json = dict[str, Any]
_WORD = 8


class Query:
    """One paged query of one source. Its cursors are refused by any other."""

    def __init__(self, source: str, operation: Any, options: Json, default_limit: int) -> None:
        self.filters = {key: value for key, value in options.items() if key not in ("limit", "cursor")}
        self.limit: int = options.get("limit", default_limit)
        self._source = _short(source)
        self._query = _short([operation, self.filters, self.limit])
        self.offset = self._offset(options["cursor"]) if "cursor" in options else 0

    def page(
        self,
        selection: Sequence[Any],
        items: Callable[[Sequence[Any]], Iterable[Json]],
        ceiling: int,
        extras: Iterable[Json],
        item_ceiling: int = 0,
    ) -> Json:
        """The longest page that fits.

        `items` builds the items of some of the `selection` lazily, so at most one too many is built.
        `extras` are ever smaller forms of the page's other keys; all are tried before an item is given up.
        A page of one item may take `item_ceiling`, where that is higher.
        """
        if self.offset > len(selection):
            raise invalid("the cursor is past the last item.")
        wanted = selection[self.offset : self.offset + self.limit]
        built = []
        encoded = [0]
        retained = [0]
        for item in items(wanted):
            built.append(item)
            encoded.append(encoded[-1] + len(encode(item)) + (len(built) > 1))
            if encoded[-1] > ceiling:
                break

        def fitted(count: int, extra: Json) -> Json | None:
            omitted = len(selection) - self.offset - count
            page = {
                "items": [],
                "next_cursor": self._cursor(self.offset + count) if omitted else None,
                "truncated": omitted > 0,
                "omitted_count": omitted,
                **extra,
            }
            size = len(encode(page)) + encoded[count]
            room = max(ceiling, item_ceiling) if count == 1 else ceiling
            if size > room:
                return None
            if size * _WORD > room:
                for item in built[len(retained) - 1 : count]:
                    retained.append(retained[-1] + retained_size(item))
                if retained_size(page) + retained[count] > room:
                    return None
            return page | {"items": built[:count]}

        extra: Json = {}
        for extra in extras:
            if page := fitted(len(built), extra):
                return page
        for count in range(len(built) - 1, 0, -1):
            if page := fitted(count, extra):
                return page
        raise too_large(ceiling)

    def _cursor(self, offset: int) -> str:
        return _packed({"offset": offset, "query": self._query, "source": self._source})

    def _offset(self, cursor: str) -> int:
        try:
            fields = _unpacked(cursor)
            offset = fields["offset"]
            query = fields["query"]
            source = fields["source"]
        except (KeyError, TypeError, ValueError):
            raise invalid("cursor must be the next_cursor of an earlier page.") from None
        if source != self._source:
            raise EvidenceError(
                "source_changed", "the cursor belongs to another capture; start again without it."
            )
        if query != self._query or type(offset) is not int or offset < 0 or cursor != self._cursor(offset):
            raise invalid("the cursor belongs to another query; repeat its filters and its limit.")
        return offset


def cursor_at(cursor: str, offset: int) -> str:
    """A cursor of the same query as this one, for the page that starts after `offset` items."""
    return _packed(_unpacked(cursor) | {"offset": offset})


def _packed(fields: Json) -> str:
    return base64.urlsafe_b64encode(encode(fields)).rstrip(b"=").decode()


def _unpacked(cursor: str) -> Any:
    return decode(base64.urlsafe_b64decode(cursor + "=="))


def fit(forms: Iterable[Json], ceiling: int) -> Json:
    """The first of these forms of an answer that fits. An answer that is not a page is never cut."""
    for form in forms:
        size = len(encode(form))
        if size <= ceiling and (size * _WORD <= ceiling or retained_size(form) <= ceiling):
            return form
    raise too_large(ceiling)


def too_large(ceiling: int) -> EvidenceError:
    return EvidenceError(
        "result_limit_exceeded",
        f"the answer is over the limit of {ceiling:,} bytes; narrow it with a filter.",
    )


def retained_size(value: Any) -> int:
    """The memory that a decoded value holds: its text, a word for each value and one for each container.

    That is at most `_WORD` times its encoded size, so small answers need no walk.
    """
    size = 0
    level = [value]
    while level:
        size += _WORD * len(level)
        inner: list[Any] = []
        for each in level:
            kind = type(each)
            if kind is str:
                size += len(each)
            elif kind is dict or kind is list:
                size += _WORD
                inner += each
                if kind is dict:
                    inner += each.values()
        level = inner
    return size


def _short(value: Any) -> str:
    return hashlib.sha256(encode(value)).hexdigest()[:32]
