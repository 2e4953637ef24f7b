"""The commands and their flags."""

import argparse
import json
from typing import Any

from ..events import CAPTURES, ENDINGS, MODEL_SOURCES, OUTCOMES

HOOKS = ("session-start", "session-end", "prepare-commit-msg", "commit-msg")


def configure(parser: argparse.ArgumentParser) -> None:
    _add_places(parser, None)
    commands = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def command(name: str, summary: str, *, of_run: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        _add_places(added, argparse.SUPPRESS)
        if of_run:
            added.add_argument("run_id", metavar="ID")
        return added

    wrap = command("wrap", "run a command and record it as one run")
    _add_start(wrap)
    wrap.add_argument("--outcome", choices=OUTCOMES, help="by default crashed on failure, killed on an abort")
    wrap.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")

    _add_start(command("start", "open a run and print its id"))
    command("note", "add a note to an open run", of_run=True).add_argument("text", metavar="TEXT")

    add = command("finish", "close a run, with its commits and artifacts", of_run=True).add_argument
    add("--status", choices=ENDINGS, help="by default completed, or as the exit code says")
    add("--outcome", choices=OUTCOMES)
    add("--exit-code", type=int, metavar="N")
    add("--tokens", type=_json, metavar="JSON", help="any of input, output, cache_read, cache_write")
    add("--cost", type=_json, metavar="JSON", help="provider_usd, or estimated_usd with estimate_basis")

    _add_start(command("reconstruct", "record earlier work, marked as reconstructed"))
    add = command("show", "print a folded run and its commits as JSON").add_argument
    add("run_id", metavar="ID", help="a run's id, the beginning of one, or latest")
    command("list", "list the runs").add_argument("--json", action="store_true", help="one folded run a line")
    command("trailer", "print the line that joins a commit to a run", of_run=True)

    add = command("reconcile", "compare the records with the repository").add_argument
    add("--rev-range", metavar="RANGE", help="the commits to scan (default: HEAD)")
    add("--limit", type=int, metavar="N", help="scan the newest N of them (default: 200)")
    add("--require-trailer-since", metavar="REV", help="report commits of REV..HEAD that name no run")
    add("--json", action="store_true", help="print the report as JSON")
    add("--strict", action="store_true", help="exit 1 if there is a defect")

    hooks = command("hooks", "install the session hooks in this worktree, or the git hook")
    modes = hooks.add_mutually_exclusive_group().add_argument
    modes("--status", action="store_true", help="say what is installed")
    modes("--uninstall", action="store_true", help="remove them")
    modes("--replace", action="store_true", help="rewrite telemetry hooks that were installed differently")
    add = hooks.add_argument
    add("--worktree", dest="repo", metavar="DIR", default=argparse.SUPPRESS, help="act on this worktree")
    add("--git-hook", action="store_true", help="act on the hook that adds Run-Id trailers to commits")
    add("--force", action="store_true", help="install the git hook although other worktrees share it")

    add = command("hook", "what the installed hooks call; always exits 0").add_argument
    add("name", choices=HOOKS)
    add("arguments", nargs="*", metavar="ARGUMENT")


def _add_places(parser: argparse.ArgumentParser, default: Any) -> None:
    add = parser.add_argument
    add("--root", metavar="DIR", default=default, help="the registry (default: telemetry/ in the repository)")
    add("--repo", metavar="DIR", default=default, help="the repository (default: the current directory)")


def _add_start(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", metavar="TEXT", help="what the work is; records are public")
    add("--task-ref", metavar="REF", help="where the task is described")
    add("--role", metavar="NAME")
    add("--provider", metavar="NAME", help="by default, the agent harness that the environment shows")
    add("--model", metavar="NAME", help="never detected, only declared")
    add("--model-id", metavar="ID", help="by default the same as --model")
    add("--model-source", choices=MODEL_SOURCES, help=f"by default {MODEL_SOURCES[0]}")
    add("--capture", choices=CAPTURES)
    add("--reconstructed-from", metavar="TEXT", help="what a reconstruction rests on")
    add("--run-id", metavar="UUID", help="use this new id")
    add = parser.add_argument_group("the prompt, from the first of these that is given").add_argument
    add("--prompt-file", metavar="FILE")
    add("--prompt-text", metavar="TEXT")
    add("--prompt-stdin", action="store_true")
    add("--prompt-external", metavar="DIGEST:REF", help="record a prompt that is kept elsewhere")
    parser.add_argument("--prompt-source", metavar="TEXT", help="by default the file's name, or stdin")


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"not a JSON object ({error})") from None
