"""`ptc mcp`: offer `run_ptc_lisp` to an editor, or to any other MCP client."""

import argparse
import os
import re
import secrets
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from ipaddress import IPv4Address
from pathlib import Path
from typing import TYPE_CHECKING

from ...kernel.providers import require_extra
from ..options import whole_number
from ..refusal import Refusal, bad_arguments
from ..signals import ending_in_order
from ..terminal import complain, counted, note, say

if TYPE_CHECKING:
    from ...agents.serving.server import ProgramServer
    from ...kernel import Capability, PendingCall

_TOKEN_VARIABLE = "PTC_MCP_TOKEN"
_LOOPBACK = IPv4Address("127.0.0.1")
_NAMED_GROUPS = 30


def configure(parser: argparse.ArgumentParser) -> None:
    def repeatable(flag: str, metavar: str, text: str) -> None:
        parser.add_argument(flag, metavar=metavar, action="append", default=[], help=f"{text}; repeatable")

    repeatable("--tools", "MODULE:NAME", "a Python function, or a list of them; MODULE may be a .py file")
    repeatable("--servers", "FILE", "an mcpServers file, whose servers programs may call")
    repeatable("--approval", "TOOL", "ask the person before each call of this tool")
    repeatable("--prelude", "FILE", "replace the prelude with this file's namespace, or add it")
    repeatable("--limit", "NAME=N", "set a limit of each program; `ptc docs limits` lists them")
    parser.add_argument("--record", metavar="DIR", help="keep each program's evidence here, such as .ptc")
    parser.add_argument("--traces", metavar="DIR", help="offer analysis/* and explore/* over these runs")
    parser.add_argument("--private", action="store_true", help="let the model read prompts and payloads too")
    parser.add_argument("--inspection", metavar="DIR", help="the same, with the records in this directory")
    parser.add_argument("--http", action="store_true", help="serve on 127.0.0.1, in place of stdio")
    parser.add_argument(
        "--port", type=whole_number(0, 65_535), metavar="N", help="the port for --http (default: a free one)"
    )
    parser.add_argument(
        "--max-chars",
        type=whole_number(100, 1_000_000),
        default=8_192,
        metavar="N",
        help="cut a program's value and prints to this length (default: 8192)",
    )
    parser.add_argument(
        "--start-timeout",
        type=whole_number(1, 60),
        default=20,
        metavar="SECONDS",
        help="leave out a server that takes longer to start (default: 20)",
    )


def run(args: argparse.Namespace) -> int:
    _check(args)
    require_extra("mcp", "mcp")
    import asyncio

    from ...agents.serving import transports, upstream

    if any(map(upstream.is_served_above, args.servers)):
        message = "a `ptc mcp` that serves this file started this one. It would never end, so it stops here."
        raise Refusal(f"mcp/{upstream.ALREADY_SERVED}", message)
    token = _token() if args.http else ""
    pipes = None if args.http else transports.take_stdio()
    with ending_in_order(), ExitStack() as held:
        if args.record is not None:
            _prepare_record(args)
        server = _trace_server(args) if args.traces is not None else _tool_server(args, held)
        if pipes:
            if pipes.requests.isatty():
                note("Waiting for an MCP client on stdin. `ptc docs frameworks` has an editor's settings.")
            asyncio.run(transports.serve_stdio(server, pipes))
            return 0
        from ..viewer.server import listen

        try:
            listener = held.enter_context(listen(_LOOPBACK, args.port or 0))
        except Refusal as refusal:
            raise Refusal(f"mcp/{refusal.code}", refusal.message) from None
        _, port = listener.getsockname()
        url = f"http://{_LOOPBACK}:{port}{transports.HTTP_PATH}"
        asyncio.run(transports.serve_http(server, listener, token, lambda: _announce(url, token)))
    return 0


def _check(args: argparse.Namespace) -> None:
    if args.traces is None and (args.private or args.inspection is not None):
        raise bad_arguments("--private and --inspection are for the runs of --traces DIR. Give that too.")
    if args.traces is not None and (args.tools or args.servers or args.approval):
        message = (
            "--traces offers no other tools, so that evidence cannot leave through one. Run two servers."
        )
        raise bad_arguments(message, "conflicting_arguments")
    if args.port is not None and not args.http:
        raise bad_arguments("--port is for --http. Give that too.")


def _limits(args: argparse.Namespace) -> dict[str, int]:
    limits = {}
    for setting in args.limit:
        name, _, number = setting.partition("=")
        if not re.fullmatch("[0-9]{1,18}", number):
            raise bad_arguments(f"--limit {setting}: write NAME=N, such as capability_result_bytes=5000000.")
        limits[name.removeprefix("limits.")] = int(number)
    return limits


def _token() -> str:
    """It is taken from the environment, which other users cannot read as they can a command line."""
    token = os.environ.get(_TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if not re.fullmatch("[!-~]{16,}", token):
        message = f"{_TOKEN_VARIABLE} needs 16 or more ASCII characters, and no space. Unset it to get one."
        raise bad_arguments(message)
    return token


def _announce(url: str, token: str) -> None:
    note("Serving run_ptc_lisp to clients that have the token. Ctrl-C stops.")
    say(url)
    if token != os.environ.get(_TOKEN_VARIABLE):
        say(f"Authorization: Bearer {token}")
    sys.stdout.flush()


def _prepare_record(args: argparse.Namespace) -> None:
    """A directory that cannot be written is found out now, and not by the first program."""
    from ...analysis.running.stores import open_store

    root = Path(args.record).resolve()
    if args.traces is not None and Path(args.traces).resolve() in (root, root / "traces"):
        message = "the assistant's programs would turn up among the runs of --traces. --record elsewhere."
        raise bad_arguments(message, "conflicting_arguments")
    open_store(args.record).prepare()


def _trace_server(args: argparse.Namespace) -> "ProgramServer":
    from ...agents.serving.clients import MAX_SESSIONS
    from ...agents.serving.server import ProgramServer
    from ...agents.serving.traces import TraceTool

    tool = TraceTool(
        args.traces,
        private=args.private or args.inspection is not None,
        inspection=args.inspection,
        preludes=args.prelude,
        record=args.record,
        max_conversations=MAX_SESSIONS,
        max_observation_chars=args.max_chars,
        limits=_limits(args),
    )
    for text in tool.notes:
        complain(text, "warning")
    return ProgramServer(tool, tool.lead, _shown, only_reads=True)


def _tool_server(args: argparse.Namespace, held: ExitStack) -> "ProgramServer":
    from ...agents.programs.tool import ProgramTool
    from ...agents.serving.clients import MAX_SESSIONS
    from ...agents.serving.functions import imported_tools
    from ...agents.serving.server import ProgramServer
    from ...agents.serving.upstream import opened_servers

    capabilities = [each for reference in args.tools for each in imported_tools(reference)]
    servers = held.enter_context(opened_servers(args.servers, args.start_timeout))
    for name, reason in servers.failures.items():
        complain(f"the server {name} is left out. {reason}", "warning")
    capabilities += servers.capabilities
    absent = tuple(f"{name}." for name in servers.failures)
    tool = ProgramTool(
        capabilities,
        approval=[name for name in args.approval if not name.startswith(absent)],
        preludes=args.prelude,
        record=args.record,
        max_conversations=MAX_SESSIONS,
        max_observation_chars=args.max_chars,
        limits=_limits(args),
    )
    # A client may skip its own question for a tool that only reads, so no server's word will do for that.
    only_reads = not servers.may_write and all(each.effect == "read" for each in capabilities)
    return ProgramServer(tool, _lead(capabilities, list(servers.failures)), _shown, only_reads=only_reads)


def _lead(capabilities: "Sequence[Capability]", left_out: Sequence[str]) -> str:
    """Enough for a model to find the tools, if its client cuts the description short."""
    lines = ["Compute with a Clojure program, in a sandbox."]
    if capabilities:
        groups = list(dict.fromkeys(re.sub(r"\..*", ".*", each.name) for each in capabilities))
        named = " ".join(f"tool/{group}" for group in groups[:_NAMED_GROUPS])
        lines.append(f"It can call {counted(len(capabilities), 'tool')}, such as {named}")
        lines.append('(find-tools "words") finds them, and (doc tool/NAME) prints how to call one.')
    if left_out:
        lines.append(f"These servers failed to start, and this server's log says why: {', '.join(left_out)}.")
    return "\n".join(lines)


def _shown(call: "PendingCall") -> str:
    from ..waiting.calls import call_lines

    return "\n".join(call_lines(call._replace(mission=None), arguments=True))
