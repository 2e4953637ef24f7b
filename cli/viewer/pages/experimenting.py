"""The experiments of a store, and one of them."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.datastructures import QueryParams

from ....analysis.errors import EvidenceError
from ....analysis.queries.pages import Json
from ....kernel.errors import KernelError
from ..paging import part_of
from ..plots import interval_plots
from ..source import ServedEvidence
from ..watching import stamps

if TYPE_CHECKING:
    from ....agents.experiments import ChangedCase, ExperimentReport, Trial

_EXPERIMENTS = 20
_CASES = 100


def experiments(source: ServedEvidence, query: QueryParams) -> Json:
    part = part_of(source.experiments, query, _EXPERIMENTS)
    reports = {}
    faults = {}
    for path in part.rows:
        try:
            reports[path] = _report(source, path)
        except EvidenceError as error:
            faults[path] = error.message
    return {"part": part, "reports": reports, "faults": faults}


def experiment(source: ServedEvidence, query: QueryParams) -> Json:
    report = _named(source, query)
    trials: defaultdict[str, defaultdict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in report.trials:
        trials[trial.case][trial.arm].append(trial)
    changed: dict[str, dict[str, ChangedCase]] = {}  # by case, and then by arm
    for comparison in report.comparisons:
        for case in comparison.changed:
            changed.setdefault(case.id, {})[comparison.arm] = case
    cases = [*changed, *sorted(trials.keys() - changed.keys())]
    return {
        "report": report,
        "intervals": interval_plots(report.comparisons),
        "trials": trials,
        "changed": changed,
        "part": part_of(cases, query, _CASES),
    }


def experiment_document(source: ServedEvidence, query: QueryParams) -> Json:
    return _named(source, query).as_json()


def _named(source: ServedEvidence, query: QueryParams) -> "ExperimentReport":
    """The name is looked for among those that were listed, and never made into a path."""
    name = query.get("name", "")
    for path in source.experiments:
        if path.stem == name:
            return _report(source, path)
    raise EvidenceError("not_found", f"there is no experiment {name[:64]!r} here. `ptc eval` makes one.")


def _report(source: ServedEvidence, path: Path) -> "ExperimentReport":
    from ....agents.experiments import read_report

    granted = source.grant.private
    key = path, stamps([path])[path]
    try:
        return source.kept("experiment", key, lambda: read_report(path, private=granted, texts=granted))
    except KernelError as error:
        raise EvidenceError("malformed_source", error.message) from None
