"""`ptc run`: the value on stdout; prints and failures on stderr."""

import argparse

from ..options import add_application, add_destinations, application_options, key_values
from ..refusal import bad_arguments
from ..running import carry_out


def configure(parser: argparse.ArgumentParser) -> None:
    add_application(parser)
    parser.add_argument(
        "--tag", metavar="KEY=VALUE", action="append", default=[], help="tag the run; repeatable"
    )
    parser.add_argument(
        "--label", metavar="KEY=VALUE", action="append", default=[], help="a label of your own; repeatable"
    )
    add_destinations(parser)
    parser.add_argument(
        "--record-fixtures", metavar="FILE", help="keep the models' replies in this new file, for llm_replay"
    )
    replay = parser.add_argument_group("replay")
    replay.add_argument(
        "--replay",
        metavar="RUN",
        help="take every answer from this earlier run: latest, an ID or its start, or an artifact",
    )
    replay.add_argument(
        "--live", choices=("model", "tools"), help="but really ask the model, or call the tools that read"
    )
    replay.add_argument("--writes", action="store_true", help="with --live tools, make the writes too")


def run(args: argparse.Namespace) -> int:
    if args.live and args.replay is None:
        raise bad_arguments("--live needs --replay RUN, such as --replay latest.", "conflicting_arguments")
    if args.writes and args.live != "tools":
        raise bad_arguments("--writes needs --replay RUN --live tools.", "conflicting_arguments")
    keywords = {
        "tags": key_values("--tag", args.tag, "cohort=candidate"),
        "labels": key_values("--label", args.label, "customer=acme"),
        "replay": args.replay,
        "live": args.live,
        "writes": args.writes,
    }
    return carry_out(args, application_options(args) | keywords)
