"""`ptc check`: each error as `file:line:column`, and exit status 1 if there is one."""

import argparse

from ...analysis.authoring.checking import check
from ...analysis.authoring.files import Workspace, find_files
from ..refusal import Refusal
from ..terminal import counted, say, say_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", metavar="PATH", nargs="*", help="a .clj file, or a directory to search (default: this one)"
    )
    parser.add_argument("--json", action="store_true", help="report as one JSON object")


def run(args: argparse.Namespace) -> int:
    paths = args.paths or ["."]
    if not (files := find_files(paths)):
        raise Refusal("check/no_files", f"there is no .clj file in {', '.join(paths)}. Name one.")
    workspace = Workspace(files)
    # An error in a component comes up again for each file that calls it.
    problems = list(dict.fromkeys(problem for file in files for problem in check(workspace, file)))
    if args.json:
        say_json({"files": len(files), "problems": [problem.as_json() for problem in problems]})
    else:
        for problem in problems:
            say(problem.report)
        found = counted(len(problems), "error") if problems else "no errors"
        say(f"Checked {counted(len(files), 'file')}: {found}.")
    return 1 if problems else 0
