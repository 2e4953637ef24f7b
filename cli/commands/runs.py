"""`ptc runs`: the runs that the filters select, their figures by group, or what each model cost."""

import argparse

from ...analysis.evidence import Evidence
from ...analysis.queries.pages import Json
from ...analysis.reports.chains import WAITING
from ...analysis.reports.costs import Cost, CostReport, model_costs
from ...analysis.reports.lookup import short_ids
from ...analysis.reports.overview import Overview, work_overview
from ...analysis.store.traces.events import RunSummary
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
    parser.add_argument(
        "--by",
        metavar="NAME",
        action="append",
        default=[],
        help="group them by a label, a tag, run_name, status, error, hour, day or week; repeatable",
    )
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
        selected = evidence.work(**chosen_filters(args, evidence))
        listed = selected[: args.limit or (None if args.all or args.cost or args.by else 20)]
        if not (selected or args.json):
            held = len(evidence.work())
            note(f"No run matches, of {held:,}." if held else f"There are no runs in {source.traces}.")
        elif args.by:
            _groups(args, evidence, listed, source.left_out())
        elif args.cost:
            report = model_costs(listed)
            if args.json:
                say_json(report.as_json() | source.left_out())
            else:
                _show_costs(Screen(), report)
        else:
            runs = [work_overview(evidence, each.run_id) for each in listed]
            omitted = len(selected) - len(listed)
            if args.json:
                answer = {"runs": [each.as_json() for each in runs], "omitted_count": omitted}
                say_json(answer | source.left_out())
            else:
                _show_runs(Screen(), runs, omitted, short_ids(evidence))
    if args.status == WAITING and not args.json:
        note("`ptc show RUN` says what one waits for. `ptc resume` also lists the runs that were cut off.")
    return 0


def _groups(args: argparse.Namespace, evidence: Evidence, runs: list[RunSummary], left_out: Json) -> None:
    from ...analysis.reports.tallies import tally
    from ..reports.groups import show_groups

    kind = "turns" if args.cost else "runs"
    by = [*args.by, "model"] if args.cost else args.by
    groups = tally(evidence, kind, runs, list(dict.fromkeys(by)), {})
    if args.json:
        say_json({"groups": [group.as_json() for group in groups]} | left_out)
    elif groups:
        show_groups(Screen(), groups, kind)
    else:
        note(f"No model was called in {counted(len(runs), 'run')}.")


def _show_runs(screen: Screen, runs: list[Overview], omitted: int, short: dict[str, str]) -> None:
    wide = not screen.bounded or screen.width >= _WIDE
    named = any(each.labels.name for each in runs)
    labelled = any(each.labels.labels for each in runs)
    tagged = wide and any(each.item["tags"] for each in runs)
    rows = []
    for each in runs:
        row = {
            "run": each.run_id if wide else short[each.run_id],
            "started (UTC)": words.started(each)[: None if wide else -len(":00")],
            "status": words.status(each) if wide else words.plain(each.failure or words.status(each)),
            "time": words.duration(each.item["duration_ms"]),
            "calls": words.number(each.capability_calls),
            "llm": words.number(each.cost.calls),
            "cost": each.cost.text,
        }
        if named:
            row["name"] = each.labels.name or ""
        if labelled:
            row["labels"] = words.labels(each)
        if tagged:
            row["tags"] = words.pairs(each.item["tags"])
        rows.append(row)
    screen.table(rows, [_style(each) for each in runs], right="time calls llm cost")
    if omitted:
        screen.text(f"… {counted(omitted, 'older run')} (--all lists them)", DIM)


def _style(run: Overview) -> str:
    if run.status == "ok":
        return ""
    return YELLOW if run.status in ("open", WAITING) else RED


def _show_costs(screen: Screen, report: CostReport) -> None:
    if not report.rows:
        screen.text(f"No model was called in {counted(report.runs, 'run')}.")
        return
    rows = [_cost_row(row.name, row.cost) for row in report.rows]
    styles = [""] * len(rows)
    rows.append(_cost_row(f"all, in {counted(report.runs, 'run')}", report.total))
    screen.table(rows, [*styles, BOLD], right="calls failed input output cost")
    for caveat in words.cost_caveats(report):
        screen.text(caveat, DIM)


def _cost_row(name: str, cost: Cost) -> dict[str, str]:
    return {
        "model": name,
        "calls": words.number(cost.calls),
        "failed": words.number(cost.failed_calls),
        "input": cost.input_tokens.text(),
        "output": cost.output_tokens.text(),
        "cost": cost.text,
    }
