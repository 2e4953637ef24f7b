"""`--authorize-mcp NAME`: signing in to an MCP server before a command uses it."""

import argparse

from ..analysis.running.assembly import load_kernel
from ..kernel import load_project
from ..kernel.providers.mcp.source import authorize
from .terminal import note


def sign_in(args: argparse.Namespace) -> None:
    """It comes first, so that a person's time counts against no limit of the run."""
    project = load_project(args.path or ".")
    kernel = load_kernel(project, host_config=args.host_config, env_file=args.env_file)
    for alias in args.authorize_mcp:
        authorize(kernel.providers, alias, kernel.limits)
        note(f"Signed in to {alias}.")
