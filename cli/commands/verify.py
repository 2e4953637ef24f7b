"""`ptc verify`: a line for each damaged file, and exit status 1 if there is one."""

import argparse

from ...analysis.errors import EvidenceError
from ...analysis.locations import find_home
from ...analysis.store.verification import verify
from ..refusal import Refusal
from ..terminal import complain, counted, safe, say, say_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a trace, an artifact, a result, or a directory to search (default: the nearest store)",
    )
    parser.add_argument("--json", action="store_true", help="report as one JSON object")


def run(args: argparse.Namespace) -> int:
    try:
        report = verify(args.paths or [find_home().root])
    except EvidenceError as error:
        raise Refusal(f"verify/{error.code}", error.message) from None
    # A file's name need not be UTF-8, and a newline in it must not pass for another finding.
    problems = [problem._replace(path=safe(problem.path, one_line=True)) for problem in report.problems]
    if args.json:
        say_json(
            {
                "traces": report.traces,
                "artifacts": report.artifacts,
                "results": report.results,
                "unpaired": [safe(path) for path in report.unpaired],
                "running": [safe(path) for path in report.running],
                "problems": [problem._asdict() for problem in problems],
            }
        )
    else:
        for problem in problems:
            say(f"{problem.path}: {problem.code}: {problem.message}")
        for path in report.running:
            say(f"{safe(path, one_line=True)}: unsealed, because its run is still going")
        damaged = len({problem.path for problem in problems})
        say(
            f"Checked {counted(report.traces, 'trace')}, {counted(report.artifacts, 'inspection artifact')} "
            f"and {counted(report.results, 'result')}: {f'{damaged:,} damaged' if damaged else 'all sound'}."
        )
        if report.unpaired:
            complain("no trace was given, so artifacts were checked alone. Name the traces too.", "warning")
    return 1 if problems else 0
