"""The addresses of pages: writing them, and reading their queries."""

import re
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import QueryParams

from ...analysis.evidence import Evidence


def link(page: str, /, *queries: dict[str, Any], **query: Any) -> str:
    """A relative address. Later values replace earlier ones, and None removes one."""
    merged = {key: value for each in (*queries, query) for key, value in each.items()}
    text = urlencode({key: value for key, value in merged.items() if value is not None}, doseq=True)
    return f"./{page}?{text}" if text else f"./{page}"


def record_link(evidence: Evidence, run_id: str, collection: str, **filters: Any) -> str | None:
    """The address of these items of a run, if there are any."""
    if collection != "activity" and not evidence.has_records(run_id):
        return None
    if not evidence.read(run_id, collection=collection, limit=1, **filters)["items"]:
        return None
    return link("read", {"id": run_id, "collection": collection}, filters)


def filled(query: QueryParams) -> dict[str, str]:
    """What was given, but for the page's number. A form sends its blank fields too."""
    return {key: value.strip() for key, value in query.items() if value.strip() and key != "page"}


def integer(text: str) -> int | str:
    """Any other text is left for whoever takes it to refuse."""
    return int(text) if re.fullmatch("[0-9]{1,18}", text) else text
