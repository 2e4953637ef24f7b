"""The screen of two runs."""

from collections.abc import Callable
from itertools import pairwise

from ...analysis.reports.comparison import ComponentChange, RunComparison
from ...analysis.reports.costs import dollars
from ...analysis.reports.diffs import text_diff
from ...analysis.reports.pairing import StepPair
from ...analysis.reports.timeline import Step
from ..screen import BOLD, DIM, GREEN, RED, YELLOW, Screen
from ..terminal import counted
from . import words

_TOTALS = {
    "duration_ms": ("time", words.duration),
    "evaluations": ("evaluations", words.number),
    "capability_calls": ("calls", words.number),
    "llm_calls": ("model calls", words.number),
    "input_tokens": ("tokens in", words.number),
    "output_tokens": ("tokens out", words.number),
    "cost_microusd": ("cost", dollars),
}
_MARKS = {"same": (" ", ""), "changed": ("~", YELLOW), "only_a": ("-", RED), "only_b": ("+", GREEN)}
FACT_NAMES = {
    "source_hash": "program",
    "request_hash": "request",
    "messages_added": "messages",
    "assistant": "reply",
    "result_hash": "result",
    "installation_revision": "revision",
}
_CONTEXT = 2
_MOST_ROWS = 60
_WIDE = 120


def show_comparison(screen: Screen, comparison: RunComparison, way_to_records: str) -> None:
    for side, run in (("A", comparison.a), ("B", comparison.b)):
        screen.text(f"{side}  {run.run_id}  {words.status(run)}", BOLD)
        if run.item["truncated"]:
            screen.text("Events were dropped from this trace, so its steps are partial.", YELLOW, 3)
    _totals(screen, comparison)
    _components(screen, comparison.components)
    if comparison.settings:
        screen.heading("Settings")
        for name, a, b in comparison.settings:
            screen.text(f"{name}: {words.plain(a or 'none')} → {words.plain(b or 'none')}", indent=2)
    rows = comparison.rows
    first = comparison.first_divergence
    if first is None:
        screen.heading(f"No divergence: both runs took the same {counted(len(rows), 'step')}.")
    else:
        _steps(screen, rows)
        _divergence(screen, rows[first], first)
    if moved := sum(row.moved for row in rows):
        screen.text(f"Amid parallel calls, {counted(moved, 'step')} of B came in another order.", DIM)
    if not comparison.private:
        screen.heading(f"Sources, messages and values were not compared: {way_to_records}.", DIM)


def _totals(screen: Screen, comparison: RunComparison) -> None:
    starts = {"A": words.started(comparison.a), "B": words.started(comparison.b)}
    rows = [{"run": "started (UTC)", **starts, "change": ""}]
    for key, (label, spell) in _TOTALS.items():
        total = comparison.totals[key]
        if total.a.value == total.b.value == 0 and key not in ("duration_ms", "cost_microusd"):
            continue
        change = _signed(total.change, spell)
        rows.append({"run": label, "A": total.a.text(spell), "B": total.b.text(spell), "change": change})
    print()
    screen.table(rows, right="A B change")


def _signed(change: int | None, spell: Callable[[int], str]) -> str:
    if change is None:
        return "unknown"
    if change == 0:
        return ""
    return f"+{spell(change)}" if change > 0 else f"-{spell(-change)}"


def _components(screen: Screen, components: list[ComponentChange]) -> None:
    screen.heading("Components" if components else "The components are the same.", BOLD if components else "")
    for item in components:
        place = f"mission {item.mission_name}" if item.mission_name else "workflow"
        screen.text(f"{place}: {item.component_id or 'some component'} {item.change}", indent=2)
        screen.diff(item.diff, 4)


def _steps(screen: Screen, rows: list[StepPair]) -> None:
    differing = [at for at, row in enumerate(rows) if row.state != "same"]
    near = {other for at in differing for other in range(at - _CONTEXT, at + _CONTEXT + 1)}
    shown = [at for at in range(len(rows)) if screen.whole or at in near]
    if not screen.whole and len(shown) > _MOST_ROWS:
        shown = shown[: _MOST_ROWS - 10] + shown[-10:]
    lines = []
    styles = []
    for last, at in pairwise([-1, *shown, len(rows)]):
        if skipped := rows[last + 1 : at]:
            kind = "same step" if all(row.state == "same" for row in skipped) else "more step"
            gap = f"… {counted(len(skipped), kind)}"
            lines.append({"#": "", "step": gap, "A": "", "B": "", "differs in": ""})
            styles.append(DIM)
        if at < len(rows):
            mark, style = _MARKS[rows[at].state]
            lines.append({"#": f"{at + 1} {mark}", **_cells(screen, rows[at])})
            styles.append(style)
    print()
    screen.table(lines, styles, right="#")


def _cells(screen: Screen, row: StepPair) -> dict[str, str]:
    name = "model" if row.step.kind == "model" else words.step_name(row.step)
    keys = [FACT_NAMES.get(key, key) for key in row.differences]
    is_tight = screen.bounded and screen.width < _WIDE and len(keys) > 1
    return {
        "step": " " * min(row.step.depth, 8) + name,
        "A": _outcome(row.a),
        "B": _outcome(row.b),
        "differs in": f"{keys[0]} +{len(keys) - 1}" if is_tight else ", ".join(keys),
    }


def _outcome(step: Step | None) -> str:
    if step is None:
        return "-"
    outcome = words.step_cause(step) or step.status or ""
    alias = step.data.get("alias") if step.kind == "model" else None
    return f"{words.plain(alias)}: {outcome}" if alias else outcome


def _divergence(screen: Screen, row: StepPair, index: int) -> None:
    title = f"First divergence: step {index + 1}, {words.step_name(row.step)}"
    if row.a is None or row.b is None:
        screen.heading(f"{title}, which only {'A' if row.a else 'B'} has")
        if row.step.program:
            screen.block(row.step.program["source"])
        return
    screen.heading(title)
    for name, (old, new) in row.differences.items():
        label = FACT_NAMES.get(name, name)
        if name == "source_hash" and row.a.program and row.b.program:
            screen.line(f"{label}:", indent=2)
            screen.diff(text_diff(row.a.program["source"], row.b.program["source"]), 4)
        elif type(old) is type(new) is str and "\n" in old + new:
            screen.line(f"{label}:", indent=2)
            screen.diff(text_diff(old, new), 4)
        elif type(old) in (dict, list) or type(new) in (dict, list):
            screen.line(f"{label}:", indent=2)
            screen.diff_values(old, new, 4)
        else:
            screen.text(f"{label}: {words.plain(old)} → {words.plain(new)}", indent=2)
