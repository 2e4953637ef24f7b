"""An experiment's report on a screen: the arms side by side, what changed, and how their programs fared."""

import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...agents.experiments.wording import LABELS, difference_text, figure
from ...analysis.reports.costs import dollars
from ..screen import BOLD, DIM, GREEN, RED, YELLOW, Screen
from ..terminal import counted

if TYPE_CHECKING:
    from ...agents.experiments import ArmComparison, ArmReport, Ergonomics, ExperimentReport

_STYLES = {"better": GREEN, "worse": RED, "unclear": ""}
_SHOWN = 10


def show_experiment(screen: Screen, report: "ExperimentReport", project: str) -> None:
    size = [counted(report.cases, "case"), counted(len(report.arms), "arm"), counted(report.repeat, "repeat")]
    screen.text(f"Experiment {report.name}: {', '.join(size)}, {dollars(report.spent_microusd)} spent", BOLD)
    for arm in report.arms:
        if arm.changes:
            screen.text(f"{arm.name}: {', '.join(arm.changes)}", DIM, indent=2)
    screen.line()
    _show_arms(screen, report.arms)
    for comparison in report.comparisons:
        if comparison.cases:
            _show_differences(screen, report, comparison)
            _show_changed(screen, comparison, project)
    for arm in report.arms:
        if arm.ergonomics.programs:
            _show_ergonomics(screen, arm.name, arm.ergonomics)
    screen.heading(report.verdict)
    for caveat in report.caveats:
        screen.text(caveat, YELLOW)


def _show_arms(screen: Screen, arms: Sequence["ArmReport"]) -> None:
    rows = []
    for arm in arms:
        row = {"arm": arm.name, "passed": f"{arm.passed:,} of {arm.runs:,}"}
        row |= {LABELS[measure]: figure(measure, mean) for measure, mean in arm.means.items()}
        rows.append(row)
    screen.table(rows, right=" ".join(["passed", *LABELS.values()]))
    for arm in arms:
        if arm.failures:
            screen.text(f"{arm.name} failed with: {_counts(screen, arm.failures)}", indent=2)


def _show_differences(screen: Screen, report: "ExperimentReport", comparison: "ArmComparison") -> None:
    screen.heading(
        f"{comparison.arm} against {comparison.baseline}, over {counted(comparison.cases, 'case')}"
    )
    rows = [
        {
            "for a trial": LABELS[measure],
            f"difference ({report.confidence:.0%} interval)": difference_text(measure, difference),
            "verdict": difference.verdict,
        }
        for measure, difference in comparison.differences.items()
    ]
    screen.table(rows, [_STYLES[row["verdict"]] for row in rows])


def _show_changed(screen: Screen, comparison: "ArmComparison", project: str) -> None:
    if not comparison.changed:
        return
    screen.heading(f"Cases that changed under {comparison.arm}")
    shown = comparison.changed if screen.whole else comparison.changed[:_SHOWN]
    for case in shown:
        style = GREEN if case.passed > case.baseline_passed else RED
        screen.text(f"{case.id}: from {case.baseline_passed} to {case.passed} of {case.trials}", style, 2)
        command = ["ptc", "diff", case.baseline_run, case.run]
        if project != ".":
            command += ["--project", project]
        screen.line(shlex.join([*command, "--private"]), DIM, indent=4)
    if len(shown) < len(comparison.changed):
        screen.line(f"… {len(comparison.changed) - len(shown):,} more (--all shows them)", DIM, indent=2)


def _show_ergonomics(screen: Screen, arm: str, ergonomics: "Ergonomics") -> None:
    screen.heading(f"The programs of {arm}")
    share = ergonomics.ran_first_time / ergonomics.first_attempts
    lines = {
        "ran the first time": f"{ergonomics.ran_first_time:,} of {ergonomics.first_attempts:,} ({share:.0%})",
        "errors": _counts(screen, ergonomics.errors),
        "names not found": _counts(screen, ergonomics.unknown_names),
    }
    functions = ergonomics.functions
    lines["calls"] = _counts(screen, {ref: use.calls for ref, use in functions.items() if use.calls})
    lines["misuses"] = _counts(screen, {ref: use.misuses for ref, use in functions.items() if use.misuses})
    indirect = [ref for ref, use in functions.items() if use.indirect_calls and not use.calls]
    lines["used only by other functions"] = _listed(screen, indirect)
    lines["never used"] = _listed(screen, [ref for ref, use in functions.items() if use.is_unused])
    for label, text in lines.items():
        if text:
            screen.text(f"{label}: {text}", indent=2)


def _counts(screen: Screen, counts: Mapping[str, int]) -> str:
    """Commonest first."""
    names = sorted(counts, key=counts.__getitem__, reverse=True)
    return _listed(screen, [f"{name} ×{counts[name]:,}" for name in names])


def _listed(screen: Screen, items: Sequence[str]) -> str:
    if screen.whole or len(items) <= _SHOWN:
        return ", ".join(items)
    return f"{', '.join(items[:_SHOWN])} and {len(items) - _SHOWN:,} more (--all shows them)"
