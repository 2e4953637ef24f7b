"""`ptc viewer`: serve recorded runs to a browser."""

import argparse
import os
import secrets
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import TYPE_CHECKING

from ...analysis.errors import EvidenceError
from ...analysis.extras import needing_extra
from ...kernel.documents.project import Viewer
from ..options import add_project_or_traces, whole_number
from ..refusal import Refusal, bad_arguments
from ..terminal import complain, counted, note, say

if TYPE_CHECKING:
    from ..viewer.source import Grant

_LOOPBACK = ip_address("127.0.0.1")


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_or_traces(parser)
    parser.add_argument("--private", action="store_true", help="show private runs and a project's records")
    parser.add_argument("--inspection", metavar="DIR", help="the same, with the records in this directory")
    parser.add_argument(
        "--port",
        type=whole_number(0, 65_535),
        metavar="N",
        help="the port (default: a free one)",
    )
    parser.add_argument(
        "--listen",
        type=_address,
        default=_LOOPBACK,
        metavar="ADDRESS",
        help="an IP address other than 127.0.0.1, such as 0.0.0.0; every request then needs the token",
    )
    parser.add_argument("--no-open", action="store_true", help="do not open a browser")
    parser.add_argument("--env-file", help=argparse.SUPPRESS)  # known only so that its refusal can explain


def run(args: argparse.Namespace) -> int:
    args.project = args.project or args.path
    _refuse_live_controls(args)
    from ...analysis.reports.notes import artifact_notes
    from ..viewer.source import ServedEvidence

    try:
        with needing_extra("viewer"):
            from ..viewer.app import create_app
            from ..viewer.server import listen, origin, serve
        grant, settings = _grant(args)
        # The port is taken first, so that a busy one is not found out after a long read.
        with listen(args.listen, settings.port if args.port is None else args.port) as listener:
            source = ServedEvidence(grant)
            is_local = args.listen == _LOOPBACK
            token = secrets.token_urlsafe(24)
            url = f"{origin(listener)}/{token}/"
            # Elsewhere its names are not known, and the token alone keeps other sites out.
            hosts = [str(_LOOPBACK), "localhost"] if is_local else ["*"]
            if source.refusal:
                complain(f"private records are left out: {source.refusal.message}", "warning")
            for text in artifact_notes(source.evidence):
                complain(text, "warning")
            runs = counted(source.evidence.capture["traces"]["run_count"], "run")
            note(f"Serving {runs} from {grant.traces}. Ctrl-C stops.")
            shown = "private evidence" if grant.private else "runs and their labels"
            note(f"Whoever has this address can read the {shown}.")
            if not args.listen.is_loopback:
                complain(
                    f"other machines can reach {args.listen}, and plain HTTP hides nothing from the network.",
                    "warning",
                )
            with suppress(KeyboardInterrupt):
                say(url)
                browse = settings.open and not args.no_open and sys.stdout.isatty()
                app = create_app(source, token, hosts, admits_guests=is_local and not grant.private)
                serve(app, listener, url, browse)
    except EvidenceError as error:
        raise Refusal(f"viewer/{error.code}", error.message) from None
    return 0


def _grant(args: argparse.Namespace) -> "tuple[Grant, Viewer]":
    from ...analysis.locations import locate
    from ..viewer.source import Grant

    location = locate(args.project, args.traces, args.inspection, may_be_empty=True)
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
    named = args.project or args.traces
    return Grant(location, private, named and os.path.abspath(named)), settings


def _address(text: str) -> IPv4Address | IPv6Address:
    try:
        return ip_address(text)
    except ValueError:
        raise argparse.ArgumentTypeError("give an IP address, such as 127.0.0.1 or 0.0.0.0") from None


def _refuse_live_controls(args: argparse.Namespace) -> None:
    if args.env_file is not None:
        message = "the viewer starts no runs, so it takes no --env-file. Give that to `ptc run`."
        raise bad_arguments(message, "live_controls_unsupported")
    if os.environ.get("PTC_VIEWER_TOKEN"):
        message = (
            "PTC_VIEWER_TOKEN is set, but the viewer takes no live reports and makes its own token. Unset it."
        )
        raise Refusal("viewer/live_controls_unsupported", message)
