"""Options that several commands share."""

import argparse
from collections.abc import Callable
from typing import Any


def add_path(parser: argparse.ArgumentParser, default: str | None = ".") -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        default=default,
        help="a project file, a manifest, or a directory that holds one (default: this directory)",
    )


def add_project_or_traces(parser: argparse.ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "path", metavar="PROJECT", nargs="?", help="a project file or its directory (default: the nearest)"
    )
    place.add_argument("--project", metavar="PATH", help="the same as PROJECT")
    place.add_argument("--traces", metavar="PATH", help="a directory of traces, or one trace file")


def add_application(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--input", metavar="FILE", help="a JSON object to use in place of the manifest's input; - is stdin"
    )
    source.add_argument("--private-input", metavar="FILE", help="the same, and the run becomes private")
    parser.add_argument(
        "--prelude",
        metavar="FILE",
        action="append",
        default=[],
        help="replace the component with this file's namespace, or add it; repeatable",
    )
    parser.add_argument(
        "--component-override-descriptor",
        metavar="FILE",
        help="replace one component, with both hashes pinned",
    )
    add_host(parser)


def add_host(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host-config", metavar="FILE", help="the host file that installs the providers")
    parser.add_argument("--env-file", metavar="FILE", help="the dotenv file that holds their credentials")
    parser.add_argument(
        "--authorize-mcp",
        metavar="NAME",
        action="append",
        help="first sign in to this MCP server with OAuth, in the browser; repeatable",
    )


def application_options(args: argparse.Namespace) -> dict[str, Any]:
    """What `add_application` parsed, as the keywords of `load_kernel` and `run_project`."""
    return {
        "input": args.input,
        "private_input": args.private_input,
        "preludes": args.prelude,
        "override": args.component_override_descriptor,
        "host_config": args.host_config,
        "env_file": args.env_file,
    }


def add_envelope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--envelope", metavar="FILE", help="describe the outcome in this new JSON file")


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argument's `type`. Unlike `int`, it takes no sign, space, underscore or other script's digits."""

    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and len(text) < 20 and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse
