"""`ptc telemetry`: the registry's own command line, which also runs without `ptc`."""

import argparse

from ...telemetry import command
from ...telemetry.errors import TelemetryError
from ..refusal import Refusal

configure = command.configure


def run(args: argparse.Namespace) -> int:
    try:
        return command.run(args)
    except TelemetryError as error:
        raise Refusal(f"telemetry/{error.code}", error.message) from None
