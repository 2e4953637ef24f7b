"""`ptc runs`: the runs that the filters select, or what each model cost over them."""

import argparse
from collections.abc import Callable

from ...analysis.queries.pages import Json
from ...analysis.reports.costs import model_costs, run_totals
from ...analysis.reports.lookup import short_ids
from ..options import whole_number
from ..refusal import bad_arguments
from ..reports import words
from ..reports.filters import add_filters, chosen_filters
from ..reports.source import add_source, opened
from ..screen import BOLD, DIM, RED, YELLOW, Screen
from ..terminal import counted, note, say_json

_WIDE = 120


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PROJECT", nargs="?", help="the same as --project")
    parser.add_argument("--cost", action="store_true", help="sum the selected runs' model calls, by model")
    count = parser.add_mutually_exclusive_group()
    count.add_argument(
        "-n",
        "--limit",
        metavar="N",
        type=whole_number(1, 999_999_999),
        help="list the newest N (default: 20)",
    )
    count.add_argument("--all", action="store_true", help="list them all")
    add_source(parser, records=False)
    add_filters(parser)


def run(args: argparse.Namespace) -> int:
    if args.path is not None:
        if args.project or args.traces:
            raise bad_arguments(
                "name the evidence once: PROJECT, --project or --traces.", "conflicting_arguments"
            )
        args.project = args.path
    with opened("runs", args) as source:
        evidence = source.evidence
        selected = evidence.summaries(**chosen_filters(args, evidence))
        listed = selected[: args.limit or (None if args.all or args.cost else 20)]
        if args.cost:
            answer = model_costs(listed)
        else:
            items = [evidence.runs(run_id=each.run_id, view="full")["items"][0] for each in listed]
            answer = {"runs": items, "omitted_count": len(selected) - len(listed)}
        if args.json:
            say_json(answer | source.left_out())
        elif not selected:
            held = evidence.capture["traces"]["run_count"]
            note(f"No run matches, of {held:,}." if held else f"There are no runs in {source.traces}.")
        elif args.cost:
            _show_costs(Screen(), answer)
        else:
            _show_runs(Screen(), answer, short_ids(evidence))
    return 0


def _show_runs(screen: Screen, answer: Json, short: dict[str, str]) -> None:
    wide = not screen.bounded or screen.width >= _WIDE
    tagged = wide and any(item["tags"] for item in answer["runs"])
    rows = []
    for item in answer["runs"]:
        totals = run_totals(item)
        row = {
            "run": item["run_id"] if wide else short[item["run_id"]],
            "started (UTC)": words.started(item)[: None if wide else -3],
            "status": words.status(item)
            if wide
            else words.plain(item["terminal_reason"] or words.status(item)),
            "time": words.duration(item["duration_ms"]),
            "calls": words.number(totals["capability_calls"]),
            "llm": words.number(item["llm_calls"]),
            "cost": words.dollars(totals["cost_microusd"]),
        }
        rows.append(row | {"tags": words.pairs(item["tags"])} if tagged else row)
    styles = [
        "" if item["status"] == "ok" else RED if item["complete"] else YELLOW for item in answer["runs"]
    ]
    screen.table(rows, styles, right="time calls llm cost")
    if answer["omitted_count"]:
        screen.text(f"… {counted(answer['omitted_count'], 'older run')} (--all lists them)", DIM)


def _show_costs(screen: Screen, answer: Json) -> None:
    if not (answer["models"] or answer["partial_runs"]):
        screen.text(f"No model was called in {counted(answer['runs'], 'run')}.")
        return
    named = [(row["model"] or f"(alias {row['alias']})", row) for row in answer["models"]]
    rows = []
    for name, row in [*named, (f"all, in {counted(answer['runs'], 'run')}", answer["total"])]:
        cost = _sum(row["known_cost_microusd"], row["cost_microusd"] is not None, words.dollars)
        metered = not (row["unmetered_calls"] or (row is answer["total"] and answer["partial_runs"]))
        tokens = {key: _sum(row[f"known_{key}_tokens"], metered, words.number) for key in ("input", "output")}
        calls = {"calls": words.number(row["calls"]), "failed": words.number(row["failed_calls"])}
        rows.append({"model": name, **calls, **tokens, "cost": cost})
    screen.table(rows, [*[""] * len(named), BOLD], right="calls failed input output cost")
    if unpriced := answer["total"]["unpriced_calls"]:
        screen.text(f"{counted(unpriced, 'call')} reported no cost, so the whole cost is unknown.", DIM)
    if answer["partial_runs"]:
        runs = counted(answer["partial_runs"], "run")
        screen.text(
            f"Calls may be missing from {runs}: unfinished, unrouted, or dropped from the trace.", DIM
        )


def _sum(known: int, whole: bool, spell: Callable[[int], str]) -> str:
    return spell(known) if whole else f"≥ {spell(known)}" if known else "unknown"
