"""`ptc doctor`: whether an application's providers are ready, as one JSON report."""

import argparse
import os

from ...analysis.running.assembly import installed_models, load_installed, load_kernel, open_project
from ...analysis.running.envelope import Envelope
from ...kernel import KernelError
from ...kernel.providers.readiness import Readiness
from ..options import add_envelope, add_host, add_path
from ..terminal import complain, say_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_path(parser, default=None)
    add_host(parser)
    add = parser.add_argument
    add(
        "--connect", action="store_true", help="also read credentials and reach each provider; models bill it"
    )
    add("--show-model-selectors", action="store_true", help="name each model, unless that shows an endpoint")
    add_envelope(parser)


def run(args: argparse.Namespace) -> int:
    readiness = Readiness(args.connect)
    with Envelope("doctor", args.envelope) as envelope:
        models = _examine(args, readiness)
        if not args.show_model_selectors:
            models = [{key: row[key] for key in row if key != "model_selector"} for row in models]
        envelope.document["result"] = report = {**readiness.report(), "model_aliases": models}
        errors = [*envelope.publish(report, readiness.errors), *readiness.errors]
    say_json(report)
    for error in errors:
        complain(f"{error.phase}/{error.code}: {error.message}")
    return errors[0].exit_status if errors else 0


def _examine(args: argparse.Namespace, readiness: Readiness) -> list[dict[str, object]]:
    """Gives the rows of the selected models."""
    if args.path is None and not (args.connect or any(map(os.path.exists, ("ptc-project.json", "ptc.json")))):
        readiness.add("application", "skipped", "not_requested")
        if args.host_config:
            with readiness.check("host", "valid"):
                load_installed(None, args.host_config)
        return []
    try:
        kernel = load_kernel(
            open_project(args.path or ".", args.host_config),
            host_config=args.host_config,
            env_file=args.env_file,
        )
    except KernelError as error:
        readiness.fail(error.phase if error.phase in ("project", "host") else "application", error)
        return []
    readiness.add("application", "pass", "valid")
    readiness.check_providers(kernel)
    return installed_models({item.selection.name: item.installation for item in kernel.providers})
