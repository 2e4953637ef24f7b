"""`ptc validate`: every check that `ptc run` makes of an application, with nothing run or opened."""

import argparse
from typing import Any

from ...analysis.running.assembly import load_kernel, open_project
from ...analysis.running.envelope import Envelope
from ...kernel import Kernel
from ..options import add_application, add_envelope, application_options
from ..terminal import say_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_application(parser)
    add_envelope(parser)


def run(args: argparse.Namespace) -> int:
    with Envelope("validate", args.envelope) as report:
        kernel = load_kernel(open_project(args.path, args.host_config), **application_options(args))
        kernel.check_input()
        summary = _summary(kernel)
        report.succeed(summary)
    say_json(summary)
    return 0


def _summary(kernel: Kernel) -> dict[str, Any]:
    return {
        "entry": kernel.application.entry,
        "artifact_class": "private" if kernel.private else "normal",
        "provider_activity": False,
        "workflow_bundle_hash": kernel.workflow.prelude["hash"],
        "mission_bundle_hashes": {name: mission.prelude["hash"] for name, mission in kernel.missions.items()},
        "installation_config_digests": {
            item.selection.name: item.installation.config_digest for item in kernel.providers
        },
        "mission_grants": {
            name: {
                "data": sorted(f"data/{key}" for key in mission.data),
                "exports": sorted(mission.bundle.exports),
                "providers": sorted(kernel.application.missions[name].providers),
            }
            for name, mission in kernel.missions.items()
        },
    }
