"""`ptc init`: copy a shipped example into a new directory."""

import argparse
import shlex
import shutil
from pathlib import Path

from ptclisp.hints import did_you_mean

from ... import examples
from ...analysis.running.envelope import Envelope
from ...analysis.store.files import HIDDEN_PREFIX
from ...analysis.store.publication.destinations import DestinationError
from ...analysis.store.publication.new_file import new_directory
from ..manual import examples_in_place_of
from ..options import add_envelope
from ..refusal import bad_arguments
from ..terminal import say

_EXAMPLES = Path(examples.__file__).parent
_CODES = {
    "destination_exists": "initialization_target_exists",
    "project_directory_missing": "initialization_parent_missing",
    "project_destination_unavailable": "initialization_parent_unusable",
}
_GITIGNORE = f"""\
# Evidence of runs, files that a killed run left half written, and credentials.
.ptc/
{HIDDEN_PREFIX}*
.env
"""
_AGENTS = """\
# Working on this project

This is a PTC-Lisp application. The `.clj` files hold its code, `ptc.json` its entry, input and limits,
and `ptc-project.json` says what each run records under `.ptc/`.

| To | Run |
| --- | --- |
| check a change | `ptc validate` |
| run it | `ptc run` |
| try a form against its code | `ptc repl --project ptc-project.json -e FORM` |
| test the `expression ; => value` examples in its code | `ptc test --coverage` |
| list its runs | `ptc runs` |
| see why the latest failed | `ptc show failed` |
| read the manual | `ptc docs` |
| see every command | `ptc help` |
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIRECTORY", type=Path, help="where to create it; must be new")
    parser.add_argument(
        "--example", metavar="NAME", default="hello", help=f"one of {', '.join(_names())} (default: hello)"
    )
    add_envelope(parser)


def run(args: argparse.Namespace) -> int:
    names = _names()
    if args.example not in names:
        hint = did_you_mean(args.example, names)
        if advice := examples_in_place_of(args.example):
            hint = f" That name is PtcRunner's. Here, {advice}."
        message = f"there is no example {args.example}.{hint}"
        raise bad_arguments(f"{message} The examples: {', '.join(names)}.", "example_unknown")
    with Envelope("init", args.envelope) as report:
        try:
            with new_directory(args.directory, "project") as directory:
                created = _fill(directory, _EXAMPLES / args.example)
        except DestinationError as error:
            code = _CODES.get(error.code, "initialization_failed")
            raise DestinationError(code, error.message) from None
        report.succeed({"created": created})
    say(f"Created {args.directory} with {', '.join(created)}.")
    say(f"Run it with: ptc run {shlex.quote(str(args.directory))}")
    return 0


def _names() -> list[str]:
    return sorted(project.parent.name for project in _EXAMPLES.glob("*/ptc-project.json"))


def _fill(directory: Path, example: Path) -> list[str]:
    for source in example.rglob("*"):
        name = source.relative_to(example)
        # An example that was run in place has evidence and perhaps credentials under hidden names.
        if source.is_file() and not any(part.startswith((".", "__")) for part in name.parts):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, directory / name)
    (directory / ".gitignore").write_text(_GITIGNORE)
    (directory / "AGENTS.md").write_text(_AGENTS)
    return sorted(entry.name for entry in directory.iterdir())
