"""Pages by number, so that a link to one outlives the reading that it was made from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from ...analysis.evidence import Evidence
from ...analysis.queries.options import invalid
from ...analysis.queries.pages import Json, cursor_at
from .addresses import integer

ROWS = 250


class Part(NamedTuple):
    """One page of a list. `skipped` rows come before it."""

    rows: Sequence[Any]
    number: int
    last: int
    total: int
    skipped: int


def part_of(rows: Sequence[Any], query: QueryParams, size: int = ROWS) -> Part:
    part = _place(len(rows), query, size)
    return part._replace(rows=rows[part.skipped : part.skipped + size])


def read_page(evidence: Evidence, run_id: str, options: Json, query: QueryParams) -> tuple[Json, Part]:
    """The query's own answer for the page that is asked for, and where that page stands."""
    answer = evidence.read(run_id, options)
    part = _place(len(answer["items"]) + answer["omitted_count"], query, options["limit"])
    if part.skipped:
        answer = evidence.read(run_id, options | {"cursor": cursor_at(answer["next_cursor"], part.skipped)})
    return answer, part


def read_part(evidence: Evidence, run_id: str, options: Json, query: QueryParams) -> tuple[Json, Part]:
    """The same, with all of the page's rows: large ones may take several answers."""
    answer, part = read_page(evidence, run_id, options, query)
    rows = answer["items"]
    while len(rows) < options["limit"] and answer["next_cursor"]:
        answer = evidence.read(run_id, options | {"cursor": answer["next_cursor"]})
        rows += answer["items"]
    return answer, part._replace(rows=rows[: options["limit"]])


def _place(total: int, query: QueryParams, size: int) -> Part:
    """A page past the end is the last one, since the list may have been longer when the link was made."""
    number = integer(query.get("page", "1"))
    last = max(1, -(-total // size))
    if type(number) is not int or number < 1:
        raise invalid(f"page must be a number from 1 to {last:,}.")
    number = min(number, last)
    return Part([], number, last, total, (number - 1) * size)
