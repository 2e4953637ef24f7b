"""`ptc viewer`: serve recorded runs to a browser on this machine."""

import argparse
import os
import secrets
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from ...analysis.errors import EvidenceError
from ...analysis.extras import needing_extra
from ...kernel.documents.project import Viewer
from ..options import add_project_or_traces, whole_number
from ..refusal import Refusal, bad_arguments
from ..terminal import complain, counted, note, say

if TYPE_CHECKING:
    from ..viewer.source import Grant


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_or_traces(parser)
    parser.add_argument("--private", action="store_true", help="show private runs and a project's records")
    parser.add_argument("--inspection", metavar="DIR", help="the same, with the records in this directory")
    parser.add_argument(
        "--port",
        type=whole_number(0, 65_535),
        metavar="N",
        help="the port on 127.0.0.1 (default: a free one)",
    )
    parser.add_argument("--no-open", action="store_true", help="do not open a browser")
    for flag in ("--listen", "--env-file"):  # known only so that their refusals can explain
        parser.add_argument(flag, help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    args.project = args.project or args.path
    _refuse_live_controls(args)
    from ...analysis.reports.notes import artifact_notes
    from ..viewer.source import ServedEvidence

    try:
        with needing_extra("viewer"):
            from ..viewer.app import create_app
            from ..viewer.server import LOOPBACK, listen, serve
        grant, settings = _grant(args)
        # The port is taken first, so that a busy one is not found out after a long read.
        with listen(settings.port if args.port is None else args.port) as listener:
            source = ServedEvidence(grant)
            token = secrets.token_urlsafe(24) if grant.private else None
            _, port = listener.getsockname()
            url = f"http://{LOOPBACK}:{port}/"
            if token:
                url += f"{token}/"
            if source.refusal:
                complain(f"private records are left out: {source.refusal.message}", "warning")
            for text in artifact_notes(source.evidence):
                complain(text, "warning")
            runs = counted(source.evidence.capture["traces"]["run_count"], "run")
            note(f"Serving {runs} from {grant.traces}. Ctrl-C stops.")
            if token:
                note("Whoever has this address can read the private evidence.")
            with suppress(KeyboardInterrupt):
                say(url)
                browse = settings.open and not args.no_open and sys.stdout.isatty()
                serve(create_app(source, token), listener, url, browse)
    except EvidenceError as error:
        raise Refusal(f"viewer/{error.code}", error.message) from None
    return 0


def _grant(args: argparse.Namespace) -> "tuple[Grant, Viewer]":
    from ...analysis.locations import locate
    from ..viewer.source import Grant

    location = locate(args.project, args.traces, args.inspection)
    settings = Viewer()
    if project := location.home and location.home.project:
        path = project.path
        settings = project.viewer
        if settings.repl:
            message = (
                f'{path}: the viewer has no REPL. Remove "viewer.repl", and use `ptc repl --traces DIR`.'
            )
            raise Refusal("viewer/repl_unsupported", message)
    if args.inspection is not None and not os.path.isdir(args.inspection):
        raise EvidenceError(
            "source_unavailable", f"{args.inspection} is not a directory. Check --inspection."
        )
    private = args.private or settings.private or args.inspection is not None
    return Grant(location.traces, location.inspection if private else None, private), settings


def _refuse_live_controls(args: argparse.Namespace) -> None:
    if args.env_file is not None:
        message = (
            "the viewer starts no runs, so it takes no --env-file. Give that to `ptc run`, then press Reload."
        )
        raise bad_arguments(message, "live_controls_unsupported")
    if args.listen not in (None, "127.0.0.1"):
        message = "the viewer listens on 127.0.0.1 only. From elsewhere, forward its --port with `ssh -L`."
        raise bad_arguments(message, "listen_unsupported")
    if os.environ.get("PTC_VIEWER_TOKEN"):
        message = (
            "PTC_VIEWER_TOKEN is set, but the viewer takes no live reports and makes its own token. Unset it."
        )
        raise Refusal("viewer/live_controls_unsupported", message)
