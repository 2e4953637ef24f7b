"""`ptc models`: the model aliases that a host file installs. It reads no application or credential."""

import argparse

from ...analysis.running.assembly import installed_models, load_installed
from ...analysis.running.envelope import Envelope
from ...kernel import KernelError, load_project
from ..options import add_envelope, add_path
from ..terminal import say_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    parser.add_argument("--host-config", metavar="FILE", help="list this host file's, and read no project")
    add_envelope(parser)


def run(args: argparse.Namespace) -> int:
    with Envelope("models", args.envelope) as envelope:
        project = None if args.host_config else load_project(args.path)
        if project and not project.host:
            message = f'{project.path or project.application} has no "host" block. Give --host-config FILE.'
            raise KernelError("project_host_undeclared", message)
        listing = {"installations": installed_models(load_installed(project, args.host_config).installations)}
        envelope.succeed(listing)
    say_json(listing)
    return 0
