"""`ptc resume`: decide the calls that a run waits for and go on with it, or list the runs that could."""

import argparse
import os
import sys
from typing import Any

from ...analysis.errors import EvidenceError
from ...analysis.locations import Home, find_home
from ...analysis.running.home_store import home_store
from ...analysis.running.journal.history import JournalRun
from ...analysis.running.project_notes import noted_files
from ...kernel import KernelError, Project
from ...kernel.codes import meaning_of
from ..asking import can_ask
from ..options import add_destinations, add_host_files
from ..refusal import Refusal, bad_arguments
from ..reports.words import moment
from ..screen import Screen
from ..terminal import note, say, say_json
from ..waiting.calls import call_lines
from ..waiting.way_on import commands, in_python

_STILL_WAITING = meaning_of("approval_required").exit_status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run",
        metavar="RUN",
        nargs="?",
        help="a run ID, its start, or latest (default: list those that can be)",
    )
    parser.add_argument(
        "--project", metavar="PATH", help="a project, a manifest or a store (default: nearest)"
    )
    _add_decisions(parser)
    parser.add_argument("--private", action="store_true", help="show a private run's arguments at a terminal")
    parser.add_argument("--private-unattended", action="store_true", help="show any arguments, anywhere")
    parser.add_argument("--json", action="store_true", help="only tell what waits, as one JSON object")
    add_host_files(parser)
    add_destinations(parser)


def _add_decisions(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("decisions, by a call's ID or its start; each is repeatable")
    for flag, metavar, text in (
        ("--approve", "ID", "make the call; if it is in doubt, a second time"),
        ("--deny", "ID[=REASON]", "do not make it: the program gets an error with the reason"),
        ("--answer", "ID=JSON", "do not make it: the program gets this result; ID=@FILE reads a file"),
    ):
        group.add_argument(flag, metavar=metavar, action="append", default=[], help=text)


def run(args: argparse.Namespace) -> int:
    is_deciding = bool(args.approve or args.deny or args.answer)
    if is_deciding and args.run is None:
        raise bad_arguments("a decision needs its run: ptc resume RUN. `ptc resume` lists those that wait.")
    if is_deciding and args.json:
        raise bad_arguments("--json resumes nothing. For a script, give --envelope FILE.")
    home = _home(args.project)
    store = home_store(home, args.journal or args.replay_dir, args.host_config, args.env_file)
    if args.run is None:
        _list(args, store.unfinished())
        return 0
    # This refuses a run that cannot go on before anyone is asked. Nobody holds it while a person thinks.
    with store.claimed(args.run) as (_, history):
        waiting = history.summary()
    if args.json:
        say_json(_as_json(args, waiting))
        return 0
    if lines := in_python(history):
        _show(args, waiting)
        raise KernelError("run_not_resumable", "\n".join(lines))
    if home.project is None:
        message = f"{history.run_id} is a run of a project. Name that project with --project."
        raise KernelError("run_not_resumable", message)
    args.path = args.project or _path_of(home.project)
    _inherit_files(args, noted_files(history.header["notes"], home.project))
    return _resume(args, waiting)


def _resume(args: argparse.Namespace, waiting: JournalRun) -> int:
    from ..running import carry_out, resume_options
    from ..waiting.decisions import given_decisions
    from ..waiting.prompt import ask

    decisions = given_decisions(args, waiting.pending)
    if waiting.pending and not any(decisions):
        if not args.no_prompt and (args.private or not waiting.private) and can_ask():
            decisions = ask(waiting.pending)
        else:
            _show(args, waiting)
        if not any(decisions):
            note("\n".join(commands(waiting.run_id, waiting.pending, resume_options(args))))
            return _STILL_WAITING
    return carry_out(args, {"resume": waiting.run_id, **decisions._asdict()}, seen=waiting.pending)


def _home(path: str | None) -> Home:
    try:
        # A manifest with no project keeps its journals beside it, and no traces.
        return find_home("." if path is None and os.path.exists("ptc.json") else path)
    except EvidenceError as error:
        raise Refusal(f"resume/{error.code}", error.message.replace(", or --traces DIR", "")) from None


def _inherit_files(args: argparse.Namespace, files: dict[str, str]) -> None:
    """An approved call must reach the server that it was meant for, and a private result stay private."""
    has_output = args.output is not None or args.private_output is not None
    for name, path in files.items():
        is_replaced = has_output if name in ("output", "private_output") else getattr(args, name) is not None
        if not is_replaced:
            setattr(args, name, path)


def _path_of(project: Project) -> str:
    file = project.path or project.application
    return "." if str(file) in ("ptc-project.json", "ptc.json") else str(file)


def _shows_arguments(args: argparse.Namespace, run: JournalRun) -> bool:
    return args.private_unattended or (sys.stdout.isatty() and (args.private or not run.private))


def _show(args: argparse.Namespace, run: JournalRun) -> None:
    is_shown = _shows_arguments(args, run)
    for call in run.pending:
        say("\n".join(call_lines(call, arguments=is_shown)))
    sys.stdout.flush()
    if run.pending and not is_shown:
        flag = "--private" if sys.stdout.isatty() else "--private-unattended"
        note(f"The arguments are private records. {flag} shows them.")


def _as_json(args: argparse.Namespace, run: JournalRun) -> dict[str, Any]:
    pending = [call._asdict() for call in run.pending]
    if not _shows_arguments(args, run):
        for call in pending:
            del call["arguments"]
    facts = {"run_id": run.run_id, "status": run.status, "started": run.started, "chain": run.chain}
    return facts | {"pending": pending}


def _list(args: argparse.Namespace, runs: list[JournalRun]) -> None:
    if args.json:
        say_json({"runs": [_as_json(args, run) for run in runs]})
    elif runs:
        Screen().table([_row(run) for run in runs])
        sys.stdout.flush()
        note("`ptc resume RUN` shows the calls of one, and takes your decisions.")
    else:
        note("No run waits, and none was cut off.")


def _row(run: JournalRun) -> dict[str, str]:
    calls = [f"{call.name} (in doubt)" if call.in_doubt else call.name for call in run.pending]
    return {
        "run": run.run_id,
        "started (UTC)": moment(run.started),
        "status": run.status,
        "waits for": ", ".join(dict.fromkeys(calls)),
    }
