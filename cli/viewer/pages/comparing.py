"""Two runs side by side."""

from starlette.datastructures import QueryParams

from ....analysis.queries.options import invalid
from ....analysis.queries.pages import Json
from ....analysis.reports import comparison
from ....analysis.reports.story import read_story
from ..changes import fact_changes
from ..paging import ROWS, part_of
from ..run_view import RunView, run_view
from ..source import ServedEvidence


def compare(source: ServedEvidence, query: QueryParams) -> Json:
    views = _views(source, query)
    compared = _compared(source, views)
    only_differences = query.get("show") == "differences"
    numbered = enumerate(compared.rows, 1)
    rows = [(number, row) for number, row in numbered if not (only_differences and row.state == "same")]
    first = compared.first_divergence
    return {
        "given": {"id": [view.overview.run_id for view in views], "swap": query.get("swap")},
        "views": views,
        "compared": compared,
        "first": None if first is None else first + 1,
        "page_of_first": None if first is None else first // ROWS + 1,
        "only_differences": only_differences,
        "part": part_of(rows, query),
        "fact_changes": fact_changes,
    }


def compare_document(source: ServedEvidence, query: QueryParams) -> Json:
    return _compared(source, _views(source, query)).as_json()


def _views(source: ServedEvidence, query: QueryParams) -> list[RunView]:
    """The older run is A, unless they are swapped."""
    names = [each.strip() for each in query.getlist("id")]
    if len(names) != 2 or not all(names):
        raise invalid("choose exactly two runs to compare.")
    runs = [source.evidence.trace(source.run_id(name)).run for name in names]
    runs.sort(key=lambda run: (run.started, run.run_id), reverse="swap" in query)
    return [run_view(source, run.run_id) for run in runs]


def _compared(source: ServedEvidence, views: list[RunView]) -> comparison.RunComparison:
    def compute() -> comparison.RunComparison:
        a, b = (read_story(source.evidence, view.overview.run_id) for view in views)
        return comparison.compare(a, b, routine=False)

    return source.kept("comparison", tuple(view.key for view in views), compute)
