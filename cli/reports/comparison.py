"""The screen of two runs."""

from ...analysis.queries.pages import Json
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
    "cost_microusd": ("cost", words.dollars),
}
_MARKS = {"same": (" ", ""), "changed": ("~", YELLOW), "only_a": ("-", RED), "only_b": ("+", GREEN)}
_NAMES = {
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


def show_comparison(screen: Screen, comparison: Json, way_to_records: str) -> None:
    for side in "ab":
        run = comparison[side]
        screen.text(f"{side.upper()}  {run['run_id']}  {words.status(run)}", BOLD)
        if run["truncated"]:
            screen.text("Events were dropped from this trace, so its steps are partial.", YELLOW, 3)
    _totals(screen, comparison)
    _components(screen, comparison["components"])
    if comparison["settings"]:
        screen.heading("Settings")
        for item in comparison["settings"]:
            a, b = (words.plain(item[side] or "none") for side in "ab")
            screen.text(f"{item['name']}: {a} → {b}", indent=2)
    rows = comparison["rows"]
    first = comparison["first_divergence"]
    if first is None:
        screen.heading(f"No divergence: both runs took the same {counted(len(rows), 'step')}.")
    else:
        _steps(screen, rows)
        _divergence(screen, rows[first], first)
    if moved := sum(row["moved"] for row in rows):
        screen.text(f"Amid parallel calls, {counted(moved, 'step')} of B came in another order.", DIM)
    if not comparison["private"]:
        screen.heading(f"Sources, messages and values were not compared: {way_to_records}.", DIM)


def _totals(screen: Screen, comparison: Json) -> None:
    totals = comparison["totals"]
    starts = {side.upper(): words.started(comparison[side]) for side in "ab"}
    rows = [{"run": "started (UTC)", **starts, "change": ""}]
    for key, (label, spell) in _TOTALS.items():
        a, b, change = (totals[key][part] for part in ("a", "b", "change"))
        if (a, b) != (0, 0) or key in ("duration_ms", "cost_microusd"):
            signed = "unknown" if change is None else "+-"[change < 0] + spell(abs(change)) if change else ""
            rows.append({"run": label, "A": spell(a), "B": spell(b), "change": signed})
    print()
    screen.table(rows, right="A B change")


def _components(screen: Screen, components: list[Json]) -> None:
    screen.heading("Components" if components else "The components are the same.", BOLD if components else "")
    for item in components:
        place = f"mission {item['mission_name']}" if item["mission_name"] else "workflow"
        name = item["component_id"] or "some component"
        screen.text(f"{place}: {name} {item['change']}", indent=2)
        if item["change"] == "changed" and item["a"] is not None:
            screen.diff(item["a"], item["b"], 4)


def _steps(screen: Screen, rows: list[Json]) -> None:
    differing = [at for at, row in enumerate(rows) if row["state"] != "same"]
    near = {other for at in differing for other in range(at - _CONTEXT, at + _CONTEXT + 1)}
    shown = [at for at in range(len(rows)) if screen.whole or at in near]
    if not screen.whole and len(shown) > _MOST_ROWS:
        shown = shown[: _MOST_ROWS - 10] + shown[-10:]
    lines = []
    styles = []
    for last, at in zip([-1, *shown], [*shown, len(rows)]):
        if at > last + 1:
            skipped = rows[last + 1 : at]
            kind = "same step" if all(row["state"] == "same" for row in skipped) else "more step"
            lines.append(
                {"#": "", "step": f"… {counted(len(skipped), kind)}", "A": "", "B": "", "differs in": ""}
            )
            styles.append(DIM)
        if at < len(rows):
            row = rows[at]
            (mark, style) = _MARKS[row["state"]]
            step = row["a"] or row["b"]
            name = "model" if step["kind"] == "model" else words.step_name(step)
            sides = {side.upper(): _outcome(row[side]) for side in "ab"}
            keys = [_NAMES.get(key) or key for key in row["differences"]]
            is_tight = screen.bounded and screen.width < _WIDE and len(keys) > 1
            names = f"{keys[0]} +{len(keys) - 1}" if is_tight else ", ".join(keys)
            indent = " " * min(step["depth"], 8)
            lines.append({"#": f"{at + 1} {mark}", "step": indent + name, **sides, "differs in": names})
            styles.append(style)
    print()
    screen.table(lines, styles, right="#")


def _outcome(step: Json | None) -> str:
    if step is None:
        return "-"
    alias = step["kind"] == "model" and step["data"].get("alias")
    return (f"{words.plain(alias)}: " if alias else "") + (words.step_cause(step) or step["status"] or "")


def _divergence(screen: Screen, row: Json, index: int) -> None:
    a = row["a"]
    b = row["b"]
    only = "" if a and b else f", which only {'A' if a else 'B'} has"
    screen.heading(f"First divergence: step {index + 1}, {words.step_name(a or b)}{only}")
    if only and "program" in (a or b):
        screen.block((a or b)["program"]["source"])
    for name, (old, new) in row["differences"].items():
        label = _NAMES.get(name, name)
        if name == "source_hash" and "program" in a and "program" in b:
            screen.line(f"{label}:", indent=2)
            screen.diff(a["program"]["source"], b["program"]["source"], 4)
        elif type(old) is type(new) is str and "\n" in old + new:
            screen.line(f"{label}:", indent=2)
            screen.diff(old, new, 4)
        elif type(old) in (dict, list) or type(new) in (dict, list):
            screen.line(f"{label}:", indent=2)
            screen.diff_values(old, new, 4)
        else:
            screen.text(f"{label}: {words.plain(old)} → {words.plain(new)}", indent=2)
