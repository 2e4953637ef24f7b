"""`ptc repl`: the command line. The work is in `cli/repl/`."""

import argparse
import os

from ..options import whole_number
from ..refusal import Refusal, bad_arguments

_NEAREST = object()
DOCUMENT_FORMATS = ("json", "csv", "raw")

# The flag on the left means nothing without one of those on the right.
_NEEDS = {
    "mission": ("manifest", "project"),
    "host_config": ("manifest", "project"),
    "env_file": ("manifest", "project"),
    "resource": ("profile",),
    "inspection": ("traces",),
    "run": ("profile", "traces"),
    "session_trace_dir": ("profile", "traces"),
}
_CONFLICTS = {
    "manifest": ("project", "profile", "traces"),
    "traces": ("project", "profile", "trace"),
    "profile": ("mission", "host_config", "env_file", "trace"),
    "eval": ("script",),
    "output": ("private_output",),
    "private_terminal": ("private_unattended",),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "ptc repl [SESSION] [INPUT] [OUTPUT]"

    add = parser.add_argument_group("session (a scratch one unless chosen here)").add_argument
    add(
        "--traces",
        metavar="DIR",
        nargs="?",
        const=_NEAREST,
        help="question these traces, with analysis/* and explore/* (default: the nearest store's)",
    )
    add(
        "--inspection",
        metavar="DIR",
        nargs="?",
        const=_NEAREST,
        help="with --traces: read the private records too (default: the same store's)",
    )
    add("--profile", metavar="ID", help="question evidence under a fixed profile")
    add("--resource", metavar="NAME=DIR", action="append", help="a directory that the profile reads")
    add("--run", metavar="RUN_ID", action="append", help="admit only this run; up to sixteen")
    add("--describe-profile", metavar="ID", help="print a profile's contract and exit")
    add("-m", "--manifest", metavar="FILE", help="work in an application's workflow environment")
    add("--project", metavar="FILE", help="the same for a project; with --profile, take its evidence")
    add("--mission", metavar="NAME", help="work in this mission instead of the workflow")
    add("--host-config", metavar="FILE", help="the host file that installs the providers")
    add("--env-file", metavar="FILE", help="the dotenv file that holds their credentials")
    add("--prelude", metavar="FILE", action="append", help="replace or add the component of this namespace")

    add = parser.add_argument_group("input (the prompt unless chosen here)").add_argument
    add("script", metavar="SCRIPT", nargs="?", help="evaluate this file, or standard input for -")
    add("-e", "--eval", metavar="FORM", action="append", help="evaluate this; may be repeated")
    add("-l", "--load", metavar="FILE", action="append", help="evaluate this first; with no terminal, exit")
    add("--param", metavar="NAME=JSON", action="append", help="give the forms data/NAME")
    add("--params", metavar="JSON", help="the same for each key of an object, or of a JSON file")
    add(
        "--fail-if",
        metavar="FORM",
        action="append",
        help="after printing the value, exit with 9 if this holds of it, as *1; may be repeated",
    )
    add("--continue-on-error", action="store_true", help="go on to the next -e after a failure")

    add = parser.add_argument_group("output").add_argument
    add(
        "--format",
        choices=("clojure", *DOCUMENT_FORMATS, "jsonl"),
        help="each value as Lisp (the default), the last as JSON, CSV or bare text, or the session's records",
    )
    add("--columns", metavar="A,B,C", type=_names, help="the columns of a CSV, in order")
    add(
        "--preview-chars",
        metavar="N",
        type=whole_number(64, 65_536),
        help="show at most N characters of a value",
    )
    add("--output", metavar="FILE", help="write the value to a new file, or to stdout for -")
    add("--private-output", metavar="FILE", help="write it only there, readable by you alone")
    add("--private-terminal", action="store_true", help="let private data reach this terminal")
    add("--private-unattended", action="store_true", help="let private data reach stdout and stderr")
    add("--trace", metavar="FILE", help="record a scratch or application session in a new file")
    add("--session-trace-dir", metavar="DIR", help="record a profile or --traces session here")


def run(args: argparse.Namespace) -> int:
    from ..repl.command import repl

    _check_combination(args)
    _settle_formats(args)
    if args.traces is not None:
        _locate_evidence(args)
    return repl(args)


def _locate_evidence(args: argparse.Namespace) -> None:
    from ...analysis.errors import EvidenceError
    from ...analysis.locations import locate

    # The session itself says what is wrong with a path, in the format that was asked for.
    if args.traces is _NEAREST or os.path.isdir(args.traces):
        try:
            location = locate(traces=None if args.traces is _NEAREST else args.traces)
        except EvidenceError as error:
            raise Refusal(f"repl/{error.code}", error.message) from None
        if location.home:
            args.traces = str(location.traces)
        if args.inspection is _NEAREST and location.inspection:
            args.inspection = str(location.inspection)
    if args.inspection is _NEAREST:
        raise bad_arguments(f"no private records are known beside {args.traces}. Give --inspection DIR.")


def _names(text: str) -> list[str]:
    names = [name.strip().removeprefix(":") for name in text.split(",")]
    if not all(names):
        raise argparse.ArgumentTypeError("must be names with commas between them, such as tool,calls")
    return names


def _settle_formats(args: argparse.Namespace) -> None:
    """Leave the format of stdout in `format`, and that of the last value's document in `document`."""
    if args.private_output == "-":
        raise bad_arguments("--private-output takes a file. For stdout, give --private-unattended.")
    if args.output == "-":
        if args.format == "jsonl":
            message = "--output - and --format jsonl both write to stdout. Leave one out."
            raise bad_arguments(message, "conflicting_arguments")
        args.output = None
        args.format = args.format or "json"
    args.format = args.format or "clojure"
    if args.format in DOCUMENT_FORMATS:
        args.document = args.format
    else:
        path = args.output or args.private_output or ""
        args.document = "csv" if path.lower().endswith(".csv") else "json"
    if args.columns and args.document != "csv":
        raise bad_arguments("--columns needs --format csv.")


def _check_combination(args: argparse.Namespace) -> None:
    given = [name for name, value in vars(args).items() if value not in (None, False) and name != "format"]
    conflicts = {**_CONFLICTS, "describe_profile": [name for name in given if name != "describe_profile"]}
    for name in given:
        for other in conflicts.get(name, ()):
            if other in given:
                message = f"{_flag(name)} and {_flag(other)} do not go together. Leave one out."
                raise bad_arguments(message, "conflicting_arguments")
    for name in given:
        if name in _NEEDS and not any(other in given for other in _NEEDS[name]):
            raise bad_arguments(f"{_flag(name)} needs {' or '.join(map(_flag, _NEEDS[name]))}.")
        if getattr(args, name) == "" or (name == "fail_if" and not all(map(str.strip, args.fail_if))):
            raise bad_arguments(f"{_flag(name)} was given an empty value. Is a shell variable unset?")
    if args.continue_on_error and len(args.eval or ()) < 2:
        raise bad_arguments("--continue-on-error needs two or more -e.")


def _flag(name: str) -> str:
    return "a script" if name == "script" else "--" + name.replace("_", "-")
