"""The runs that the filter form selects."""

import shlex
from contextlib import suppress

from ...analysis.errors import EvidenceError
from ...analysis.queries.options import invalid
from ...analysis.queries.pages import Json
from ...analysis.reports.lookup import moment
from ...analysis.store.scalars import is_timestamp
from ...analysis.store.traces.events import RunSummary
from .source import ServedEvidence

_EXAMPLES = {"tags": "mode=agent cohort=baseline", "labels": 'region=eu customer="Acme Ltd"'}


def selected_runs(source: ServedEvidence, given: dict[str, str]) -> list[RunSummary]:
    """Newest first, with a resumed chain as one."""
    return source.kept("selection", frozenset(given.items()), lambda: _select(source, given))


def narrowed(given: dict[str, str], field: str, key: str, value: str) -> dict[str, str]:
    """These filters, with one more pair among the `tags` or the `labels`."""
    pairs = {}
    with suppress(EvidenceError):
        pairs = _pairs(field, given.get(field, ""))
    pairs[key] = value
    return given | {field: " ".join(f"{shlex.quote(key)}={shlex.quote(text)}" for key, text in pairs.items())}


def _select(source: ServedEvidence, given: dict[str, str]) -> list[RunSummary]:
    filters: Json = dict(given)
    if "model" in given:  # as the table of costs spells an alias
        filters["model"] = given["model"].removeprefix("(alias ").removesuffix(")")
    if "run_id" in given:
        filters["run_id"] = source.run_id(given["run_id"])
    for field in given.keys() & _EXAMPLES.keys():
        filters[field] = _pairs(field, given[field])
    for field in given.keys() & {"from", "to"}:
        filters[field] = _moment(field, given[field])
    return source.evidence.work(filters)


def _pairs(field: str, text: str) -> dict[str, str]:
    misspelt = invalid(f"write {field} as KEY=VALUE, such as {_EXAMPLES[field]}.")
    try:
        words = shlex.split(text.replace(",", " ") if field == "tags" else text)
    except ValueError:
        raise misspelt from None
    pairs = {}
    for word in words:
        key, _, value = word.partition("=")
        if not (key and value):
            raise misspelt
        if pairs.setdefault(key, value) != value:
            raise invalid(f"a run has one value for each of its {field}, so give each key once.")
    return pairs


def _moment(field: str, text: str) -> str:
    try:
        return text if is_timestamp(text) else moment(text, end=field == "to")
    except ValueError as error:
        raise invalid(f"{field}: {error}.") from None
