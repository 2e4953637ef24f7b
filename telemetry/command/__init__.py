"""The command line, which `ptc telemetry` and `python -m ptclisp.telemetry` share."""

from .actions import run
from .arguments import configure

__all__ = ["configure", "run"]
