"""Options that several commands share."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

from .refusal import bad_arguments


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


def add_host_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host-config", metavar="FILE", help="the host file that installs the providers")
    parser.add_argument("--env-file", metavar="FILE", help="the dotenv file that holds their credentials")


def add_host(parser: argparse.ArgumentParser) -> None:
    add_host_files(parser)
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


def add_destinations(parser: argparse.ArgumentParser) -> None:
    """Those of a run, whether it is new or goes on."""
    parser.add_argument("--trace-dir", metavar="DIR", help="write the trace into this existing directory")
    parser.add_argument(
        "--inspect", metavar="FILE.ptcins", help="record sources, arguments and results in this private file"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--output", metavar="FILE", help="also write the value to this new file")
    output.add_argument(
        "--private-output", metavar="FILE", help="write the value only to this new private file"
    )
    add_envelope(parser)
    journals = parser.add_mutually_exclusive_group()
    add_journal(journals)
    journals.add_argument(
        "--replay-dir", metavar="DIR", help="keep and find journals in this existing directory"
    )
    parser.add_argument("--no-prompt", action="store_true", help="never ask at the terminal: stop, and wait")


def add_journal(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--journal",
        metavar="URL",
        type=_journal_place,
        help="the journals are at this postgresql:// URL, or in this directory",
    )


def _journal_place(text: str) -> str:
    from ..kernel.documents.journal_address import holds_password

    if holds_password(text):
        raise argparse.ArgumentTypeError(
            "any user can read a command line, so give the password in PGPASSWORD or the host file"
        )
    return text


def repeated_options(args: argparse.Namespace, names: Iterable[str]) -> list[str]:
    """Those of these options that were given, as words for another command."""
    words = []
    for name in names:
        if (value := getattr(args, name, None)) is not None:
            words += ["--" + name.replace("_", "-"), value]
    return words


def add_envelope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--envelope", metavar="FILE", help="describe the outcome in this new JSON file")


def key_values(option: str, pairs: list[str], example: str) -> dict[str, str]:
    """The values of a repeatable `KEY=VALUE` option."""
    found: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise bad_arguments(f"{option} {pair}: write KEY=VALUE, as in {option} {example}.")
        if found.setdefault(key, value) != value:
            raise bad_arguments(f"{option} {key} is given two values. Keep one.", "conflicting_arguments")
    return found


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argument's `type`. Unlike `int`, it takes no sign, space, underscore or other script's digits."""

    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and len(text) < 20 and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse
