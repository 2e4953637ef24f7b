"""`ptc test`: run the examples of preludes and test files, once or after every change."""

import argparse
import os
import sys
import time
from contextlib import closing
from pathlib import Path

from ...analysis.authoring.coverage import Coverage
from ...analysis.authoring.files import Workspace, find_files
from ...analysis.authoring.statements import Traces
from ...analysis.authoring.testing import FileResult, Tester
from ...analysis.authoring.watching import Watched
from ...kernel.errors import KernelError
from ..options import whole_number
from ..progress import Progress
from ..refusal import Refusal, bad_arguments
from ..reports.examples import as_json, show_coverage, show_file, show_summary
from ..reports.privacy import require_private_sink
from ..screen import DIM, Screen
from ..terminal import complain, say_json

_POLL_SECONDS = 0.15


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a prelude, a NAME_test.clj, a directory, or a shipped prelude's name (default: this directory)",
    )
    add(
        "--prelude", metavar="FILE", type=Path, action="append", help="use this for its namespace; repeatable"
    )
    add("--traces", metavar="DIR", type=Path, help="for files that state none (default: the project's)")
    add("--inspection", metavar="DIR", type=Path, help="with --traces: read the private records too")
    add("--private-unattended", action="store_true", help="allow that when the output is no terminal")
    add(
        "--timeout-ms",
        metavar="N",
        type=whole_number(1, 9_999_999),
        default=10_000,
        help="for one example (default: 10000)",
    )
    add("--coverage", action="store_true", help="name the functions that no example ran")
    add("--own-only", action="store_true", help="do not try a replacement on the shipped prelude's examples")
    add("--watch", action="store_true", help="run again whenever a file changes, until Ctrl-C")
    add("--all", action="store_true", help="show every value and diff whole")
    add("--json", action="store_true", help="report as one JSON object for each pass")


def run(args: argparse.Namespace) -> int:
    if args.inspection:
        if not args.traces:
            raise bad_arguments("--inspection needs --traces.")
        require_private_sink(args.private_unattended)
    if args.traces and not os.path.exists(args.traces):
        raise Refusal("test/source_unavailable", f"there are no traces at {args.traces}. Check the path.")
    args.paths = args.paths or ["."]
    return _watch(args) if args.watch else _run_once(args, Watched())


def _watch(args: argparse.Namespace) -> int:
    find_files(args.paths)  # a mistyped path is refused now, and not waited for
    status = 1
    try:
        while True:
            files = _present(args.paths)
            watched = Watched()
            try:
                status = _run_once(args, watched)
            except (KernelError, Refusal) as error:  # an editor may be halfway through saving
                complain(str(error))
                status = 1
            if not args.json:
                Screen().line("Watching for changes. Ctrl-C stops.", DIM)
            sys.stdout.flush()
            while not watched.changed() and _present(args.paths) == files:
                time.sleep(_POLL_SECONDS)
            time.sleep(_POLL_SECONDS / 3)  # for the rest of a save that takes several steps
            if not args.json:
                print(
                    "\x1b[H\x1b[2J" if sys.stdout.isatty() and os.environ.get("TERM") != "dumb" else "\n",
                    end="",
                )
    except KeyboardInterrupt:
        return status


def _run_once(args: argparse.Namespace, watched: Watched) -> int:
    files = find_files(args.paths, tests=True)
    workspace = Workspace(files, args.prelude or (), watched)
    screen = Screen(args.all)
    outcomes = []
    traces = Traces(args.traces, args.inspection) if args.traces else None
    coverage = Coverage() if args.coverage else None

    def keep(outcome: FileResult) -> None:
        outcomes.append(outcome)
        if not args.json:
            show_file(screen, outcome)

    with closing(Tester(workspace, traces, args.timeout_ms, coverage)) as tester:
        for file in files:
            with Progress(f"testing {screen.clipped(file.name, 40)}"):
                outcome = tester.run(file)
            keep(outcome)
        if not args.own_only:
            for outcome in tester.run_inherited(list(outcomes)):
                keep(outcome)
    report = as_json(outcomes)
    if not (report["passed"] or report["failed"] or report["problems"]):
        where = ", ".join(args.paths)
        advice = "Write `(f 1) ; => 2` in a docstring, or in a NAME_test.clj file."
        raise Refusal("test/no_examples", f"there are no examples in {where}. {advice}")
    if args.json:
        if coverage:
            report["coverage"] = [file.as_json() for file in coverage.files()]
        say_json(report)
    else:
        if coverage:
            show_coverage(screen, coverage.files())
        show_summary(screen, report)
    return 1 if report["failed"] or report["problems"] else 0


def _present(paths: list[str]) -> list[Path]:
    return find_files(filter(os.path.exists, paths), tests=True)
